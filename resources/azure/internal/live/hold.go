package live

import (
	"fmt"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
)

const holdFormat = "%d hosts, %d dropped, %d configured"

// Hold returns the count that a scale set is held at, if it is.
func (e *Existing) Hold(m resources.Machine) (h azure.Hold, ok bool) {
	var configured int
	_, err := fmt.Sscanf(api.Value(e).Tags.Get(tag.Count), holdFormat, &h.Count, &h.Dropped, &configured)
	return h, err == nil && configured == m.Count
}

func (s *Survey) holds(kinds map[resources.Kind]Kind) (holds map[string]azure.Hold) {
	for _, m := range s.Cluster.Machines {
		k := kinds[m.Kind]
		names := k.Names(m)
		if len(names) == 0 { // a vm without instances
			continue
		}
		if hold, ok := s.Find(k.Type(), names[0]).Hold(m); ok {
			if holds == nil {
				holds = map[string]azure.Hold{}
			}
			holds[m.Name] = hold
		}
	}
	return holds
}

// HoldTag returns the hold as its tag has it, for a machine of a configured count.
func HoldTag(h azure.Hold, configured int) string {
	return fmt.Sprintf(holdFormat, h.Count, h.Dropped, configured)
}
