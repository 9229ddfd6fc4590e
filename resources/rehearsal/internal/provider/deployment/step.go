package deployment

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
	"azrig/resources/rehearsal/internal/template"
)

// Advance is [provider.Change.Progress] that also moves the job's deployments
// on, nested ones included, as far as they can go.
func Advance(c *provider.Change, j *state.Job) {
	templates := map[*state.Deployment]*template.Template{}
	for moved := true; moved; {
		c.CompleteTasks(j)
		moved = false
		for _, d := range state.Matching(c.Deployments, func(d *state.Deployment) bool { return d.Job == j.ID && d.Active() }) {
			var err error
			if templates[d] == nil {
				templates[d], err = Parse(c.State, d.ID, d.Request)
			}
			if err != nil {
				d.End(arm.Failed, arm.AsError(err, "InvalidTemplate"))
				moved = true
				continue
			}
			fed := feed(c, j, d, templates[d])
			moved = moved || fed
		}
	}
	c.Progress(j)
}

// feed starts the steps that are ready. When none is left, it ends the deployment.
func feed(c *provider.Change, j *state.Job, d *state.Deployment, t *template.Template) (moved bool) {
	d.Status = arm.Running
	ended, pending := collectNested(c, d)
	ready := readySteps(d, j, c.Kinds)
	for _, i := range ready {
		startStep(c, j, d, t, i)
	}
	if len(ready) > 0 || pending || slices.ContainsFunc(j.Tasks, func(t *state.Task) bool { return c.DeploymentOf(j, t) == d }) {
		return ended || len(ready) > 0
	}
	conclude(c, d, t)
	return true
}

// readySteps returns the steps that can start, last first: ARM promises no order,
// so a template must not get away with relying on its own.
func readySteps(d *state.Deployment, j *state.Job, kinds *provider.Table) []int {
	var ready []int
	busy := map[string]bool{}
	for _, t := range j.Tasks {
		busy[t.Resource] = true
	}
	for i, s := range slices.Backward(d.Steps) {
		written := arm.Key(s.Resource)
		if s.Status != "" || slices.ContainsFunc(s.DependsOn, func(k int) bool { return d.Steps[k].Status != arm.Succeeded }) {
			continue
		}
		if kinds.At(s.Resource).Inline != "" {
			written = arm.ParentID(written)
		}
		if !busy[written] {
			busy[written] = true
			ready = append(ready, i)
		}
	}
	return ready
}

// unordered returns the keys of the resources that the deployment created and
// that step i does not depend on. In Azure it would race with them.
func unordered(d *state.Deployment, i int) map[string]bool {
	before := map[int]bool{}
	var visit func(int)
	visit = func(k int) {
		if !before[k] {
			before[k] = true
			for _, next := range d.Steps[k].DependsOn {
				visit(next)
			}
		}
	}
	visit(i)
	keys := map[string]bool{}
	for k, s := range d.Steps {
		if s.Created && !before[k] {
			keys[arm.Key(s.Resource)] = true
		}
	}
	return keys
}

// racing is unordered, together with the same for the steps that d is nested in.
func racing(c *provider.Change, d *state.Deployment, i int) map[string]bool {
	keys := unordered(d, i)
	if parent := c.Deployments[d.Parent]; parent != nil && parent.Job == d.Job {
		maps.Copy(keys, racing(c, parent, d.ParentStep))
	}
	return keys
}

func startStep(c *provider.Change, j *state.Job, d *state.Deployment, t *template.Template, i int) {
	s := d.Steps[i]
	r := t.Resources[i]
	hidden := racing(c, d, i)
	s.Status = arm.Running
	s.StatusCode = http.StatusOK
	s.Started = time.Now().UTC()
	c.Hidden = func(key string) bool { return hidden[key] }
	defer func() { c.Hidden = nil }()
	body, err := define(c, t, r)
	switch {
	case err != nil:
	case nests(s):
		err = nest(c, j, d, i, body)
	default:
		err = deploy(c, j, d, i, r.APIVersion, body)
	}
	if err != nil {
		s.Refuse(arm.AsError(err, "InvalidTemplate"))
	}
}

func deploy(c *provider.Change, j *state.Job, d *state.Deployment, i int, apiVersion string, body document.Object) error {
	s := d.Steps[i]
	delete(c.Unregistered, arm.Key(arm.ProviderOf(s.Resource))) // ARM registers what a template names
	if err := c.CheckSchema(s.Resource, apiVersion, body); err != nil {
		return err
	}
	w, err := c.Put(s.Resource, apiVersion, body)
	if err != nil {
		return err
	}
	s.Created = w.Old == nil
	if s.Created {
		s.StatusCode = http.StatusCreated
	}
	w.Task.Deployment = arm.Key(d.ID)
	w.Task.Step = i
	c.Assign(j, w.Task)
	return nil
}

func define(c *provider.Change, t *template.Template, r template.Resource) (document.Object, error) {
	if err := c.Kinds.CheckVersion(r.ID, r.APIVersion); err != nil {
		return nil, err
	}
	return t.Body(r, func(id string) (document.Object, error) {
		if c.Hidden(arm.Key(id)) {
			return nil, arm.ResourceNotFound(id)
		}
		return c.Lookup(id)
	})
}

func conclude(c *provider.Change, d *state.Deployment, t *template.Template) {
	why := arm.BadRequest("DeploymentFailed", "At least one resource deployment operation failed. Please list deployment operations for details.")
	for _, s := range d.Steps {
		if s.Failure != nil {
			why.Details = append(why.Details, s.Failure)
		}
	}
	if len(why.Details) > 0 {
		d.End(arm.Failed, why)
		return
	}
	var err error
	d.Outputs, err = t.Outputs(c.Lookup)
	if err != nil {
		d.End(arm.Failed, arm.BadRequest("DeploymentOutputEvaluationFailed", "Unable to evaluate template outputs: %v", err))
		return
	}
	d.End(arm.Succeeded, nil)
}

func listSteps(d *state.Deployment, q *arm.Request) (arm.Reply, error) {
	started := arm.Filter(d.Steps, func(s *state.Step) bool { return s.Status != "" })
	slices.SortStableFunc(started, func(a, b *state.Step) int { return b.Started.Compare(a.Started) })
	return arm.Page(q, started, func(s *state.Step) document.Object {
		tracking := arm.GUID(d.Job, s.Resource)
		id := strings.ToUpper(strings.ReplaceAll(tracking, "-", ""))[:16]
		properties := state.Timing(s.Status, s.Started, s.Ended)
		properties.Merge(document.Object{"provisioningOperation": "Create", "trackingId": tracking,
			"statusCode": strings.ReplaceAll(http.StatusText(s.StatusCode), " ", ""), "targetResource": s.Target()})
		if s.Failure != nil {
			properties["statusMessage"] = document.Object{"status": arm.Failed, "error": s.Failure}
		}
		return document.Object{"id": d.ID + "/operations/" + id, "operationId": id, "properties": properties}
	})
}

// nests reports whether the step is a deployment of its own.
func nests(s *state.Step) bool { return arm.IsA(s.Resource, arm.TypeDeployment) }

// nest starts a nested deployment, which shares its parent's job.
func nest(c *provider.Change, j *state.Job, parent *state.Deployment, i int, body document.Object) error {
	d, replaced, err := Launch(c, j, parent.Steps[i].Resource, body)
	if err != nil {
		return err
	}
	d.Parent = arm.Key(parent.ID)
	d.ParentStep = i
	if !replaced {
		parent.Steps[i].StatusCode = http.StatusCreated
	}
	return nil
}

// collectNested ends the steps whose deployments have ended. It reports whether
// there were any, and whether others go on.
func collectNested(c *provider.Change, d *state.Deployment) (ended, pending bool) {
	for _, s := range d.Steps {
		if s.Status != arm.Running || !nests(s) {
			continue
		}
		switch nested := c.Deployments[arm.Key(s.Resource)]; {
		case nested == nil || nested.Job != d.Job || nested.Status == arm.Canceled:
			s.Finish(arm.Conflict("DeploymentCanceled", "The nested deployment '%s' was cancelled.", arm.LastSegment(s.Resource)))
		case nested.Active():
			pending = true
			continue
		default:
			s.Finish(nested.Failure)
		}
		ended = true
	}
	return ended, pending
}
