//go:build linux

package keys

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/resources"
	"azrig/resources/rehearsal"
)

// A view is something that azrig makes of a config, as text.
type view func(t *testing.T, text string) string

// shows is for a key that leaves nothing behind, and says only how a command goes
// about its work. The view must have the edit's phrase after it, and not before.
func shows(look view) func(*testing.T, edit) {
	return func(t *testing.T, e edit) {
		before := look(t, e.before)
		after := look(t, e.after)
		if e.phrase == "" || strings.Contains(before, e.phrase) || !strings.Contains(after, e.phrase) {
			t.Errorf("the edit should bring about %q.\nBefore:\n%s\nAfter:\n%s", e.phrase, before, after)
		}
	}
}

// plan has the plan, and a line for each wait in its graph.
func plan(t *testing.T, text string) string {
	planned, diagnostics := engine.NewPlan(load(t, newFolder(t), text))
	data, err := json.Marshal(planned)
	must(t, err)
	return fmt.Sprintf("%s\n%v\n%+v", data, diagnostics, planned.Edges)
}

func template(t *testing.T, text string) string {
	return templateOf(t, load(t, newFolder(t), text))
}

// nodeTemplate has the first node of a partition in place of the machines.
func nodeTemplate(t *testing.T, text string) string {
	cfg := load(t, newFolder(t), text)
	node, _ := cfg.Partitions[0].Node(cfg.Partitions[0].Name + "-0001")
	cfg.Cluster.Machines = []resources.Machine{node}
	return templateOf(t, cfg)
}

func templateOf(t *testing.T, cfg *config.Config) string {
	data, err := engine.Template(cfg)
	must(t, err)
	return strings.Join(strings.Fields(string(data)), " ")
}

func outputs(t *testing.T, text string) string {
	all, err := load(t, newFolder(t), text).Outputs(config.Facts{})
	must(t, err)
	return fmt.Sprint(all)
}

// deployment tells how a build goes up to its first connection.
func deployment(faults ...string) view {
	return func(t *testing.T, text string) string {
		return newDesk(t, edit{after: text}, false, faults...).storyOf(text)
	}
}

// firstBuild tells how a whole build goes.
func firstBuild(faults ...string) view {
	return func(t *testing.T, text string) string {
		return newDesk(t, edit{after: text}, true, faults...).storyOf(text)
	}
}

// secondBuild tells how the next build goes, for which "edition 1" becomes "edition 2".
func secondBuild(t *testing.T, text string) string {
	d := newDesk(t, edit{after: text}, true)
	d.mustBuild(text)
	return d.storyOf(strings.ReplaceAll(text, "edition 1", "edition 2"))
}

// onExistingHost tells how a build goes that finds a host at 192.0.2.1.
func onExistingHost(t *testing.T, text string) string {
	d := newDesk(t, edit{after: text}, true)
	_, public := keyPair(t, operatorSeed)
	_, err := d.cloud.StartHosts(t.Context(), "c", "ops", []string{public}, []rehearsal.Host{{Name: "m", Address: "192.0.2.1", Port: 22}})
	must(t, err)
	return d.storyOf(text)
}

func (d *desk) storyOf(text string) string {
	ending := "the build passed"
	if err := d.build(text); err != nil {
		ending = "the build failed: " + err.Error()
	}
	return strings.Join(d.story, "") + strings.Join(append(d.said, ending), "\n")
}

// reachesNewNodes is for the machines of a partition, which the head node makes.
// The edit must change the next node, and be refused while an older one is left.
func reachesNewNodes(t *testing.T, e edit) {
	first := newDesk(t, e, false)
	second := newDesk(t, e, false)
	before := first.withANode(e.before)
	after := second.withANode(e.after)
	if slices.Equal(before, after) {
		t.Errorf("a new node is the same after the edit:\n%s", e.after)
	}
	if !first.refuses(e.after, e.named, before) {
		t.Errorf("the build succeeded, but the node stays as it was:\n%s\n%s", strings.Join(first.said, "\n"), e.after)
	}
}

func (d *desk) withANode(text string) []string {
	d.mustBuild(text)
	must(d.t, d.resume(text))
	return d.azure()
}
