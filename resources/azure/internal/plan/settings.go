package plan

import (
	"slices"
	"strconv"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// wantedWithHidden returns a resource as the config has it. Secrets count by reference.
func wantedWithHidden(p *Plan, r arm.Resource) diff.Wanted {
	w := p.Wanted(r)
	if m, ok := p.Machines[r.ID()]; ok {
		w.Hidden["password"] = m.Password.String()
		w.Hidden["custom_data"] = m.CustomData.String()
		if port := secondSSHPort(p.Cluster, m); port != 0 {
			w.Hidden["ssh_port"] = strconv.Itoa(port)
		}
	}
	if r.Type == arm.TypeNetAppAccount {
		w.Hidden["ad_password"] = r.Secrets[r.Name.String()+arm.DirectorySuffix]
	}
	return w
}

func secondSSHPort(c resources.Cluster, m resources.Machine) int {
	if c.SSHPort == 22 || m.IsWindows() {
		return 0
	}
	return max(c.SSHPort, 0)
}

// historyOf returns what is known of the config that e was last written from.
func historyOf(p *Plan, r arm.Resource, e *live.Existing) diff.History {
	if record, ok := e.Tags.Record(); ok {
		return record
	}
	return firstFormatHistory(p, r, e)
}

// rotation adds to a history the keys whose secrets have new values under their old references.
type rotation struct {
	diff.History
	keys []string
}

func (h rotation) Edited(name diff.Name, value string) (edited, known bool) {
	if slices.Contains(h.keys, name.Key) {
		return true, true
	}
	return h.History.Edited(name, value)
}

func rotatedKeys(p *Plan, r arm.Resource) (keys []string) {
	for suffix, key := range map[string]string{arm.PasswordSuffix: "password", arm.CustomDataSuffix: "custom_data", arm.DirectorySuffix: "ad_password"} {
		for parameter := range r.Secrets {
			if strings.HasSuffix(parameter, suffix) && slices.Contains(p.Options.Rotated, parameter) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// compareSettings finds no difference in a resource whose definition was not read.
func compareSettings(p *Plan, r arm.Resource, e *live.Existing) diff.Result {
	if p.Definitions[e] == nil {
		return diff.Result{}
	}
	result := diff.Compare(wantedWithHidden(p, r), diff.Live{
		Definition: escaped(p.Definitions[e]),
		Empty:      e.Is(arm.TypeScaleSet) && e.Capacity == 0,
		History:    rotation{historyOf(p, r, e), rotatedKeys(p, r)},
	})
	return withAdminKeys(p, result, e)
}

// blockers returns the edits that Azure would reject, or on a scale set accept
// and then not apply to any instance that exists.
func blockers(all []diff.Difference) []diff.Difference {
	return slices.DeleteFunc(slices.Clone(all), func(d diff.Difference) bool { return d.Rule != arm.Fixed || d.Outside })
}

func describe(all []diff.Difference) []string {
	return slices.Compact(list.Map(all, diff.Difference.String))
}

// stamp gives r the tags by which a later build tells an edit from a change made outside.
func stamp(p *Plan, r *arm.Resource) {
	record := diff.NewRecord(wantedWithHidden(p, *r))
	for name := range r.Tags {
		tag.AddName(record, name.String())
	}
	for _, child := range p.children[r.ID()] {
		record.Add(child)
	}
	tag.WriteRecord(r.Tags, record)
	if m, ok := p.Machines[r.ID()]; ok {
		r.Tags.Set(tag.Image, azure.FitTag(m.Image.String()))
		tag.WriteNotes(r.Tags, m.Name, p.Options.Notes...)
	}
	if r.Type == arm.TypeNetAppAccount {
		tag.WriteNotes(r.Tags, r.Name.String(), p.Options.Notes...)
	}
}

// modelKeys is where a scale set has the keys of its future instances. A VM's cannot change.
const modelKeys = "properties.virtualMachineProfile.osProfile.linuxConfiguration.ssh.publicKeys"

// withAdminKeys gives a scale set's model the cluster's admin keys in place of earlier
// ones. Its other keys stay, unless it has no instances and so takes the template's.
func withAdminKeys(p *Plan, result diff.Result, e *live.Existing) diff.Result {
	listed := p.Cluster.AdminKeys
	var had []string
	var wanted []any
	present := armjson.Items(escaped(p.Definitions[e]), modelKeys)
	for _, key := range present {
		text := strings.TrimSpace(armjson.Text(key, "keyData"))
		if strings.HasSuffix(text, resources.AdminKeyMark) {
			had = append(had, text)
		} else if !slices.Contains(listed, resources.BareKey(text)+resources.AdminKeyMark) {
			wanted = append(wanted, key)
		}
	}
	if len(present) == 0 || slices.Equal(slices.Sorted(slices.Values(had)), listed) {
		return result
	}
	result.Differences = append(result.Differences, diff.Difference{Key: "admin_keys"})
	if e.Capacity > 0 {
		entry := func(key string) any { return armjson.Object{"path": present[0]["path"], "keyData": key} }
		armjson.Set(result.Update, modelKeys, append(wanted, list.Map(listed, entry)...))
	}
	return result
}

// withoutAdminKey keeps a template from giving a machine one key twice.
func withoutAdminKey(cluster resources.Cluster, key string) resources.Cluster {
	cluster.AdminKeys = slices.DeleteFunc(slices.Clone(cluster.AdminKeys), func(listed string) bool { return listed == key })
	return cluster
}
