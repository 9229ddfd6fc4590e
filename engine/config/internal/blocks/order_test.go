package blocks

import (
	"slices"
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

func TestOrder(t *testing.T) {
	onHosts := func(name, tag string) config.Step { return config.Step{Kind: config.NodeScript, Name: name, Tag: tag} }
	local := config.Step{Kind: config.LocalScript, Name: "local"}
	capture := config.Step{Kind: config.Capture, Name: "image", Target: &resources.Capture{VM: "builder"}}
	for name, test := range map[string]struct {
		sequential bool
		steps      []config.Step
		want       []string
	}{
		"steps on hosts wait for nothing": {false, []config.Step{onHosts("a", "head"), onHosts("b", "build")}, []string{"a<", "b<"}},
		"sequential":                      {true, []config.Step{onHosts("a", "head"), onHosts("b", "build"), local}, []string{"a<", "b<a", "local<b"}},
		"a local step is a barrier": {
			false, []config.Step{onHosts("a", "head"), onHosts("b", "build"), local, onHosts("c", "head")}, []string{"a<", "b<", "local<a,b", "c<local"},
		},
		"a capture moves behind the steps on its VM": {
			false, []config.Step{capture, onHosts("a", "build"), onHosts("b", "head")}, []string{"a<", "image<a", "b<"},
		},
	} {
		file := &tree.File{Config: &config.Config{}}
		list := &stepList{File: file, hosts: newHostSet(file), sequential: test.sequential, tags: map[string][]string{"head": {"head"}, "build": {"builder"}}}
		for _, s := range test.steps {
			list.all = append(list.all, &StepDraft{Step: s})
		}
		list.order()
		var got []string
		for _, s := range list.all {
			got = append(got, s.Name+"<"+strings.Join(s.After, ","))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
