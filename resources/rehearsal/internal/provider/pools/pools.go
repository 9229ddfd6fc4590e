// Package pools is what the pools of Batch and Machine Learning share. Start
// with [PlanResize].
package pools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/compute"
	"azrig/resources/rehearsal/internal/provider/network"
	"azrig/resources/rehearsal/internal/provider/quota"
	"azrig/resources/rehearsal/internal/state"
)

// NodeID is the service's name for a pool's machine.
func NodeID(m *state.Machine) string {
	return fmt.Sprintf("tvmps_%x_%s", sha256.Sum256([]byte(m.ID)), map[bool]string{false: "d", true: "p"}[m.Spot])
}

// Resizing is the machines that bring a pool to its target.
type Resizing struct {
	// Fresh are the machines to make, and surplus those to delete.
	Fresh   []*state.Machine
	surplus []*state.Machine
}

// PlanResize works out which nodes come and go. It changes nothing outside w.
func PlanResize(w *provider.Write, p state.Profile, subnet *network.Allocator) (Resizing, error) {
	var plan Resizing
	p.Rootfs = w.ChooseRootfs(p.Image)
	for _, spot := range []bool{false, true} {
		present := slices.DeleteFunc(w.Cloud.MachinesOf(w.Resource), func(m *state.Machine) bool { return m.Power == state.PowerDeleted || m.Spot != spot })
		target := map[bool]int{false: w.Pool.Dedicated, true: w.Pool.Spot}[spot]
		plan.surplus = append(plan.surplus, present[min(target, len(present)):]...)
		p.Spot = spot
		for range target - len(present) {
			m, err := compute.NewInstance(w, p, subnet, strings.ReplaceAll(w.Seed, "-", ""))
			if err != nil {
				return plan, err
			}
			plan.Fresh = append(plan.Fresh, m)
		}
	}
	return plan, nil
}

// Resize moves the nodes in a job of their own: a pool is provisioned before they are.
func Resize(w *provider.Write, plan Resizing) {
	t := &state.Task{}
	for _, m := range plan.surplus {
		t.Direct(m, state.PowerDeleted, arm.Deleting)
	}
	for _, m := range plan.Fresh {
		if !w.Cloud.Faults.Strikes(fault.Allocation, m) {
			w.Cloud.Boot(t, m, arm.Creating)
		} else if len(w.Pool.Errors) == 0 {
			w.Pool.Errors = []*arm.Error{arm.Conflict("AllocationFailed", "Desired number of nodes could not be allocated: there is not enough capacity for the VM size.")}
		}
	}
	if len(t.Machines) > 0 {
		w.Cloud.Assign(w.Cloud.NewJob(), t)
	}
}

// AllocationState is Resizing while nodes come or go.
func AllocationState(nodes []*state.Machine) string {
	if slices.ContainsFunc(nodes, func(m *state.Machine) bool { return m.Status == arm.Creating || m.Status == arm.Deleting }) {
		return "Resizing"
	}
	return "Steady"
}

// Restore gives a pool its preempted nodes back, in a command that evicts none.
func Restore(ctx context.Context, backend provider.Backend, id string) error {
	preempted := func(m *state.Machine) bool {
		return arm.OneOf(m.Owner, id) && m.Power == state.PowerDeallocated && m.Status == arm.Succeeded
	}
	s, err := backend.View()
	if err != nil || len(state.Matching(s.Machines, preempted)) == 0 || s.Faults.Has(fault.Evict) {
		return err
	}
	return backend.Finish(ctx, func(c *provider.Change, t *state.Task) error {
		for _, m := range state.Matching(c.Machines, preempted) {
			t.Direct(m, state.PowerOn, arm.Updating)
		}
		return nil
	})
}

// ParseISO reads the likes of PT1H30M.
func ParseISO(text string) (time.Duration, bool) {
	rest, found := strings.CutPrefix(text, "PT")
	d, err := time.ParseDuration(strings.ToLower(rest))
	return d, found && err == nil
}

// FormatISO is the reverse of [ParseISO].
func FormatISO(d time.Duration) string {
	return "PT" + strings.NewReplacer("H0M0S", "H", "M0S", "M").Replace(strings.ToUpper(d.String()))
}

// Join resolves a pool's subnet. Without one, it has a network to itself.
func Join(w *provider.Write, subnetID string) (*network.Allocator, error) {
	if subnetID != "" {
		return network.Join(w, subnetID)
	}
	return network.Private(w), nil
}

// ListSizes is the sizes that the services take, each in its own form.
func ListSizes(show func(resources.Size) document.Object) provider.Handler {
	return func(provider.Backend, *arm.Request) (arm.Reply, error) {
		return arm.OK(document.Object{"value": arm.Map(slices.DeleteFunc(resources.Sizes(), quota.Retired), show)}), nil
	}
}

// CheckSize refuses a size that is missing or retired.
func CheckSize(name string) error {
	if size, _ := resources.LookupSize(name); name == "" || quota.Retired(size) {
		return arm.BadRequest("InvalidPropertyValue", "The VM size '%s' is not supported.", name)
	}
	return nil
}
