package resources

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/resources/internal/arm"
)

// Template returns the ARM template for the whole cluster, as indented JSON.
// The same cluster always gives the same bytes. The SSH public key is the
// parameter sshPublicKey, and secrets are the [Parameters].
func Template(c Cluster) ([]byte, error) {
	declared, err := Declare(c)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(arm.NewTemplate(declared)); err != nil {
		return nil, fmt.Errorf("writing the template: %w", err)
	}
	return out.Bytes(), nil
}

// Declare returns the resources of the cluster's template, each after those
// that it depends on. It serves package sdk, which deploys only some of
// them; other callers want [Template]. The error is a [ConflictError].
func Declare(c Cluster) ([]arm.Resource, error) {
	all := c.declare()
	if err := checkDistinct(all); err != nil {
		return nil, err
	}
	all, err := c.addTo(all)
	c.label(all, nil)
	c.markKept(all)
	return all, err
}

// label gives resources their location and tags, where their type has them.
func (c Cluster) label(declared []arm.Resource, own map[string]string) {
	for i := range declared {
		r := &declared[i]
		if !r.Tracked() {
			continue
		}
		r.Location = cmp.Or(r.Location, arm.Text(c.Location))
		for _, tags := range []map[string]string{own, c.Tags, {arm.ClusterTag: c.Name}} {
			for _, name := range slices.Sorted(maps.Keys(tags)) {
				r.Tags.Set(name, tags[name])
			}
		}
	}
}

// checkDistinct catches, for one, a VM "a0001" beside a VM "a" with two hosts.
func checkDistinct(declared []arm.Resource) error {
	seen := map[string]bool{}
	for _, r := range declared {
		key := strings.ToLower(r.ID().String())
		if seen[key] {
			return &ConflictError{[]Ref{refOf(r)}, fmt.Sprintf("two resources of type %s would be named %q; rename one of them in the config", r.Type, r.Name)}
		}
		seen[key] = true
	}
	return nil
}
