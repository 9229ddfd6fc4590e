package hosts

import (
	"testing"

	"azrig/engine/internal/enginetest"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

func TestRoutesThroughABastion(t *testing.T) {
	bastion := enginetest.Block("bastion", "door", `address_prefix = "10.0.1.0/26"`)
	set := enginetest.Machine("scale_set", "s", "instances = 1")
	a := enginetest.Machine("vm", "a")
	b := enginetest.Machine("vm", "b", "public_ip = true")
	gate := enginetest.VM("", "gate", "10.0.0.9", "192.0.2.9")
	for name, test := range map[string]struct {
		keys, blocks    string
		outside         *azure.Host
		unmade          bool
		want, tunnelled string
	}{
		"the first VM is the jump host": {blocks: set + a, want: "[a=10.0.0.1:22 s0=10.0.0.3:22<a]", tunnelled: "[a]"},
		"a public one stays that":       {blocks: a + b, keys: "ssh_port = 2222", want: "[a=10.0.0.1:22<b b=10.0.0.2:22]", tunnelled: "[b]"},
		"until the bastion is made":     {blocks: a + b, unmade: true, want: "[a=10.0.0.1:22<b b=192.0.2.2:22]", tunnelled: "[]"},
		"a named one":                   {blocks: a + b, keys: "jump_host = vm.a", want: "[a=10.0.0.1:22 b=10.0.0.2:22<a]", tunnelled: "[a]"},
		"another config's":              {blocks: a, keys: `jump_host = ip("gate")`, outside: &gate, want: "[a=10.0.0.1:22<gate gate=10.0.0.9:22]", tunnelled: "[gate]"},
		"no VM that stays":              {blocks: set + a + enginetest.Block("image", "i", "from = vm.a"), want: "[a=10.0.0.1:22 s0=10.0.0.3:22]", tunnelled: "[s0 a]"},
		"a spot VM may go":              {blocks: set + enginetest.Machine("vm", "a", "spot = true"), want: "[a=10.0.0.1:22 s0=10.0.0.3:22]", tunnelled: "[s0 a]"},
		"an existing host is outside":   {blocks: a + enginetest.Block("host", "h", `address = "h.example"`), want: "[a=10.0.0.1:22 h=h.example:22]", tunnelled: "[a]"},
	} {
		t.Run(name, func(t *testing.T) {
			existing := snapshot(enginetest.VM("a", "a", "10.0.0.1", ""), enginetest.VM("b", "b", "10.0.0.2", "192.0.2.2"), enginetest.VM("s", "s0", "10.0.0.3", ""))
			existing.OutsideJump = test.outside
			if !test.unmade {
				existing.Resources = []azure.Resource{{Type: resources.TypeBastion, Name: "door"}}
			}
			c := New(enginetest.Config(t, test.keys, bastion, test.blocks), existing)
			tunnelled := func() []string { return Names(list.Filter(c.Hosts, func(h *Host) bool { return h.Tunnelled })) }
			enginetest.Expect(t, routes(c), test.want)
			enginetest.Expect(t, tunnelled(), test.tunnelled)
			c.RouteFromWithin()
			enginetest.Expect(t, tunnelled(), "[]")
		})
	}
}
