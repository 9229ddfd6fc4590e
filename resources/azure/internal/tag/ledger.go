package tag

import (
	"strings"

	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

const (
	ledgerPrefix = "azrig-arm-"
	// Body is a digest of the body of a generic resource that has no tags of its own.
	Body = "azrig-body"
)

// Entry stands, in a tag of the group, for the tags of a generic resource that can have none.
type Entry struct {
	Type, Name string
	Tags       Set
}

// entryTags are those that an entry holds, in its order.
func entryTags() []string {
	return []string{arm.ClusterTag, arm.VersionTag, Body, arm.KeepTag, arm.NeedsTag}
}

// Tag returns the one tag that holds the entry, and whether Azure has room for its value.
func (e Entry) Tag() (Set, bool) {
	value := strings.Join(append(list.Map(entryTags(), e.Tags.Get), e.Type, e.Name), "|")
	return Set{ledgerPrefix + azure.Digest([]byte(api.Key(e.Type, e.Name)))[:10]: &value}, len(value) <= azure.MaxTagValue
}

// Ledger reads the entries in a group's tags.
func (t Set) Ledger() (entries []Entry) {
	count := len(entryTags())
	for name, v := range t {
		fields := strings.SplitN(api.Value(v), "|", count+2)
		if !api.HasPrefixFold(name, ledgerPrefix) || len(fields) != count+2 {
			continue
		}
		e := Entry{Type: fields[count], Name: fields[count+1], Tags: Set{}}
		for i, own := range entryTags() {
			e.Tags.Put(own, fields[i])
		}
		entries = append(entries, e)
	}
	return entries
}
