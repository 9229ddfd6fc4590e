package compute

import (
	"slices"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// machinesAt returns the machines that an id names, and their VM or scale set.
// For a scale set, instances narrows them unless it is empty or "*".
func machinesAt(s *state.State, id string, instances []string) (*state.Resource, []*state.Machine, error) {
	owner := id
	if arm.IsA(id, arm.TypeInstance) {
		owner = arm.ParentID(id)
		instances = []string{arm.LastSegment(id)}
	}
	r, err := s.Resource(owner)
	if err != nil {
		return nil, nil, err
	}
	all := s.MachinesOf(r)
	if len(instances) == 0 || slices.Contains(instances, "*") {
		return r, all, nil
	}
	var some []*state.Machine
	for _, instance := range instances {
		i := slices.IndexFunc(all, func(m *state.Machine) bool { return m.Instance == instance })
		if i < 0 {
			return nil, nil, arm.NotFound("NotFound", "The provided instanceId %s is not an active Virtual Machine Scale Set VM instanceId.", instance)
		}
		some = append(some, all[i])
	}
	return r, some, nil
}

// machineAt returns the machine of a VM or an instance.
func machineAt(s *state.State, id string) (*state.Resource, *state.Machine, error) {
	r, machines, err := machinesAt(s, id, nil)
	switch {
	case err != nil:
		return nil, nil, err
	case len(machines) == 0:
		return nil, nil, arm.ResourceNotFound(id)
	}
	return r, machines[0], nil
}

// switchPower serves start, restart, powerOff and deallocate.
func switchPower(backend provider.Backend, q *arm.Request) (arm.Reply, error) {
	return provider.Act(backend, q, func(c *provider.Change) (*state.Task, error) {
		r, machines, err := machinesAt(c.State, q.Subject(), q.Body.Texts("instanceIds"))
		if err != nil {
			return nil, err
		}
		if r.Status() == arm.Deleting {
			return nil, arm.NotAllowed("Operation '%s' is not allowed on '%s' since it is marked for deletion.", arm.LastSegment(q.Path), r.Name())
		}
		t := &state.Task{Resource: r.Key()}
		for _, m := range machines {
			if err := switchOne(c, t, m, arm.LastSegment(q.Path)); err != nil {
				return nil, err
			}
		}
		r.SetStatus(arm.Updating)
		return t, nil
	})
}

func switchOne(c *provider.Change, t *state.Task, m *state.Machine, action string) error {
	switch verb := arm.Key(action); {
	case m.Power == state.PowerDeleted:
		return arm.NotAllowed("Operation '%s' is not allowed on VM '%s' since the VM is marked for deletion.", action, m.ResourceName())
	case verb == "deallocate" && m.Ephemeral:
		return arm.NotAllowed("Operation 'deallocate' is not supported for VMs or VM Scale Set instances using an ephemeral OS disk.")
	case verb == "deallocate":
		t.Direct(m, state.PowerDeallocated, arm.Updating)
	case m.Generalized:
		return generalizedError(action, m)
	case verb == "start":
		c.Boot(t, m, arm.Updating)
	case m.Power == state.PowerDeallocated:
		return arm.NotAllowed("Operation '%s' is not allowed on VM '%s' since the VM is either deallocated or marked to be deallocated.", action, m.ResourceName())
	case verb == "restart":
		m.Stale = true
		m.GPUStuck = false
		c.Boot(t, m, arm.Updating)
	default:
		t.Direct(m, state.PowerStopped, arm.Updating)
	}
	return nil
}

// generalize answers at once and without a body, as Azure does.
func generalize(c *provider.Change, q *arm.Request) (arm.Reply, error) {
	_, m, err := machineAt(c.State, q.Subject())
	if err != nil {
		return arm.Reply{}, err
	}
	if m.Power == state.PowerOn || m.Status != arm.Succeeded {
		return arm.Reply{}, arm.NotAllowed("Operation 'generalize' is not allowed on VM '%s' since the VM is not in a stopped or deallocated state.", m.ResourceName())
	}
	m.Generalized = true
	return arm.OK(nil), nil
}
