package provider

import (
	"cmp"
	"slices"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/hardware"
	"azrig/resources/rehearsal/internal/state"
)

// Change is the state while it is being edited.
type Change struct {
	*View
	// Session names the user of the cloud that makes the change.
	Session string
	// Rootfs, if set, is the root file system of new machines.
	Rootfs string
	// Notices are remarks for the user, which are passed on even after an error.
	Notices []string
	// ErasedShares names, as ACCOUNT/SHARE, the shares whose files are to go once the change is saved.
	ErasedShares []string
	// Hidden reports the resources that a deployment's current step may not
	// count on, because it does not depend on them.
	Hidden func(key string) bool
}

// Notice adds a remark for the user.
func (c *Change) Notice(text string) { c.Notices = append(c.Notices, text) }

// Visible returns the resource of a type that a definition refers to, or nil.
func (c *Change) Visible(id, resourceType string) *state.Resource {
	r := c.Find(id)
	if r == nil || !r.Is(resourceType) || r.Status() == arm.Deleting || c.Hidden != nil && c.Hidden(r.Key()) {
		return nil
	}
	return r
}

// NewJob records a job without tasks, which belongs to the change's session.
func (c *Change) NewJob() *state.Job {
	j := &state.Job{ID: arm.NewGUID(), Owner: c.Session, Started: time.Now().UTC()}
	c.Jobs[j.ID] = j
	return j
}

// CompleteTasks completes those of a job's tasks that have no work left.
func (c *Change) CompleteTasks(j *state.Job) {
	j.Tasks = slices.DeleteFunc(j.Tasks, func(t *state.Task) bool {
		if len(t.Machines) > 0 || len(t.Images) > 0 || c.hangs(j, t) {
			return false
		}
		c.complete(j, t)
		return true
	})
}

// Progress completes the tasks that have no work left, and ends the job if that was all.
func (c *Change) Progress(j *state.Job) {
	c.CompleteTasks(j)
	if len(j.Tasks) == 0 {
		j.Ended = time.Now().UTC()
	}
}

// hangs reports whether the hang fault names the resource that a task creates.
func (c *Change) hangs(j *state.Job, t *state.Task) bool {
	r := c.Subject(t)
	return r != nil && r.Job == j.ID && r.Status() == arm.Creating && c.Faults.Count(fault.Hang, r.Name()) > 0
}

func (c *Change) complete(j *state.Job, t *state.Task) {
	switch r := c.Subject(t); {
	case t.Resource == "", t.Remove && (r == nil || r.Status() != arm.Deleting): // another job deleted it
	case t.Remove && t.Failure == nil:
		c.Erase(r)
	case r == nil || r.Job != j.ID:
		t.Failure = arm.Conflict("OperationPreempted", "Operation execution has been preempted by a more recent operation.")
	case t.Failure != nil:
		r.Job = ""
		r.SetStatus(arm.Failed)
	default:
		r.Job = ""
		r.SetStatus(arm.Succeeded)
	}
	j.Failure = cmp.Or(j.Failure, t.Failure)
	if d := c.DeploymentOf(j, t); d != nil {
		d.Steps[t.Step].Finish(t.Failure)
	}
}

// Boot allocates a machine and has it started.
func (c *Change) Boot(t *state.Task, m *state.Machine, status string) {
	c.Machines[m.ID] = m
	if m.Owner != "" && m.Power != state.PowerOn && m.Power != state.PowerStopped && c.Faults.Strikes(fault.Allocation, m) {
		m.Fail(allocationFailure(m))
		t.Failure = m.Failure
		return
	}
	if m.Status == arm.Failed && m.Image.Stored == "" { // it may have no disk yet, for want of a root that works
		m.Rootfs = cmp.Or(c.Rootfs, m.Rootfs)
	}
	c.ApplyFaults(m)
	t.Direct(m, state.PowerOn, status)
}

func allocationFailure(m *state.Machine) *arm.Error {
	const message = "Allocation failed. We do not have sufficient capacity for the requested VM size in this %s."
	if len(m.Zones) > 0 {
		return arm.Conflict("ZonalAllocationFailed", message, "zone")
	}
	return arm.Conflict("AllocationFailed", message, "region")
}

// breakParts applies the faults that last for a machine's life.
func (c *Change) breakParts(m *state.Machine, hasGPUs, hasInfiniBand bool) {
	m.GPULost = hasGPUs && c.Faults.Strikes(fault.GPULost, m) || m.GPULost
	m.IBDown = hasInfiniBand && c.Faults.Strikes(fault.IBDown, m) || m.IBDown
	m.SlowLink = hasInfiniBand && c.Faults.Strikes(fault.SlowLink, m) || m.SlowLink
}

// ApplyFaults puts this command's faults on a machine.
func (c *Change) ApplyFaults(m *state.Machine) {
	before := *m
	fitted := hardware.Of(m)
	c.breakParts(m, fitted.GPUs > 0, fitted.IBPorts > 0)
	if fitted.HasNVIDIA() && m.StuckBy != c.Session && c.Faults.Strikes(fault.GPUStuck, m) {
		m.GPUStuck = true
		m.StuckBy = c.Session
		m.Stale = m.Stale || m.Power == state.PowerOn
	}
	if c.Faults.Strikes(fault.NoSSH, m) {
		m.SilencedBy = c.Session
	}
	changed := m.GPULost != before.GPULost || m.IBDown != before.IBDown || m.SlowLink != before.SlowLink || m.SilencedBy != before.SilencedBy
	m.Stale = m.Stale || changed && m.Power == state.PowerOn
}
