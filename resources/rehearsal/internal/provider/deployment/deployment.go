// Package deployment validates and runs template deployments. Start with
// [Launch], which hands one to a job, and [Advance], which starts each of its
// steps in turn.
package deployment

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
	"azrig/resources/rehearsal/internal/template"
)

// Provider returns the routes of deployments, to a group or to a subscription.
func Provider() provider.Provider {
	validated := &validations{results: map[string]validation{}}
	routes := map[string]provider.Handler{"GET resourceGroups/*/deployments/*/operations": watching(listSteps)}
	for _, all := range []string{arm.TypeDeployment, "resourceGroups/*/" + arm.TypeDeployment} {
		one := all + "/*"
		maps.Copy(routes, map[string]provider.Handler{
			"GET " + all:                          provider.Reading(listDeployments),
			"PUT " + one:                          putDeployment,
			"GET " + one:                          watching(getDeployment),
			"HEAD " + one:                         watching(headDeployment),
			"DELETE " + one:                       provider.Editing(deleteDeployment),
			"POST " + one + "/cancel":             provider.Editing(cancelDeployment),
			"POST " + one + "/validate":           provider.Reading(validated.start),
			"GET " + one + "/operationResults/*":  validated.result,
			"GET " + one + "/operations":          watching(listSteps),
			"GET " + one + "/operationStatuses/*": watching(getDeploymentStatus),
		})
	}
	return provider.Provider{Versions: map[string]string{arm.TypeDeployment: arm.ManagerVersions}, Routes: routes}
}

// Azure prunes a group's history from pruneAbove deployments to pruneTo.
const (
	pruneAbove = 700
	pruneTo    = 600
)

// Parse reads the template and the arguments of a deployment's properties.
func Parse(s *state.State, id string, request document.Object) (*template.Template, error) {
	group, err := s.OpenContainer(id)
	if err != nil {
		return nil, err
	}
	scope := template.Scope{Subscription: arm.LastSegment(arm.SubscriptionID(group.ID)), Deployment: arm.LastSegment(id)}
	if group.Is(arm.TypeGroup) {
		scope.Group = group.Name()
		scope.Location = group.Location()
	}
	t, err := template.Parse(request.Object("template"), request.Object("parameters"), scope)
	if err != nil {
		return nil, arm.BadRequest("InvalidTemplate", "Deployment template validation failed: '%v'.", err)
	}
	return t, nil
}

var deploymentName = pattern.New(`^[-\w.()]{1,64}$`)

// newDeployment checks a request as ARM does before accepting it.
func newDeployment(s *provider.View, id string, body document.Object) (*state.Deployment, *template.Template, error) {
	request := body.Object("properties")
	switch {
	case !deploymentName.MatchString(arm.LastSegment(id)):
		return nil, nil, arm.BadRequest("InvalidDeployment", "The provided deployment name '%s' is invalid. It must match %s.", arm.LastSegment(id), deploymentName)
	case body.Has("location") != (arm.ContainerID(id) == arm.SubscriptionID(id)):
		return nil, nil, arm.BadRequest("InvalidDeployment", "The 'location' property must be specified for a deployment to a subscription, and is not allowed for one to a resource group.")
	case request.Has("templateLink") || request.Has("parametersLink"):
		return nil, nil, arm.NotRehearsed("linked templates and parameters")
	case request.Is("mode", "Complete"):
		return nil, nil, arm.NotRehearsed("deployments in Complete mode")
	case !request.Is("mode", "Incremental"):
		return nil, nil, arm.BadRequest("InvalidRequestContent", "The deployment's 'mode' is missing or invalid.")
	}
	t, err := Parse(s.State, id, request)
	err = cmp.Or(err, s.Kinds.At(id).CheckTags(body))
	if err != nil {
		return nil, nil, err
	}
	container, _ := s.Container(id) // parse has found it
	return &state.Deployment{
		ID: container.ID + "/providers/" + arm.TypeDeployment + "/" + arm.LastSegment(id), Location: arm.CanonicalLocation(body.Text("location")),
		Tags: body.Object("tags"), Status: arm.Accepted, Started: time.Now().UTC(), Request: request, Parameters: t.Parameters,
		Steps: arm.Map(t.Resources, func(r template.Resource) *state.Step { return &state.Step{Resource: r.ID, DependsOn: r.DependsOn} }),
	}, t, nil
}

func putDeployment(backend provider.Backend, q *arm.Request) (arm.Reply, error) {
	answer := arm.Reply{Status: http.StatusCreated}
	_, err := backend.Submit(q.Context, func(c *provider.Change, j *state.Job) error {
		d, replaced, err := Launch(c, j, q.Path, q.Body)
		if err != nil {
			return err
		}
		if replaced {
			answer.Status = http.StatusOK
		}
		j.Deployment = arm.Key(d.ID)
		answer.Body = d.Show()
		answer.Header = http.Header{"Azure-Asyncoperation": {q.Link(d.ID + "/operationStatuses/" + j.ID)}}
		return nil
	})
	return answer, err
}

// Launch hands a deployment to a job, and reports whether it replaces another.
func Launch(c *provider.Change, j *state.Job, id string, body document.Object) (d *state.Deployment, replaced bool, err error) {
	d, t, err := newDeployment(c.View, id, body)
	if err != nil {
		return nil, false, err
	}
	old := c.Deployments[arm.Key(d.ID)]
	switch {
	case old == nil:
	case old.Active():
		return nil, false, arm.Conflict("DeploymentActive", "Unable to edit or replace deployment '%s': previous deployment from '%s' is still active.",
			arm.LastSegment(d.ID), old.Started.Format(time.RFC3339))
	case old.Location != d.Location:
		return nil, false, arm.Conflict("InvalidDeploymentLocation", "Invalid deployment location '%s'. The deployment '%s' already exists in location '%s'.", d.Location, arm.LastSegment(d.ID), old.Location)
	}
	if err := preflight(c.View, d, t); err != nil {
		return nil, false, err
	}
	pruneHistory(c.State, arm.ContainerID(d.ID))
	d.Job = j.ID
	c.Deployments[arm.Key(d.ID)] = d
	return d, old != nil, nil
}

// history returns a group's deployments, newest first.
func history(s *state.State, group string) []*state.Deployment {
	history := state.Matching(s.Deployments, func(d *state.Deployment) bool { return arm.OneOf(arm.ContainerID(d.ID), group) })
	slices.SortStableFunc(history, func(a, b *state.Deployment) int { return b.Started.Compare(a.Started) })
	return history
}

func pruneHistory(s *state.State, group string) {
	if history := history(s, group); len(history) > pruneAbove {
		for _, d := range slices.DeleteFunc(history[pruneTo:], (*state.Deployment).Active) {
			delete(s.Deployments, arm.Key(d.ID))
		}
	}
}

func listDeployments(s *provider.View, q *arm.Request) (arm.Reply, error) {
	group, err := s.Container(q.Path)
	if err != nil {
		return arm.Reply{}, err
	}
	history := history(s.State, group.ID)
	if filter := q.Query.Get("$filter"); filter != "" {
		status, found := strings.CutPrefix(filter, "provisioningState eq ")
		if !found {
			return arm.Reply{}, arm.NotRehearsed("the filter " + filter)
		}
		history = slices.DeleteFunc(history, func(d *state.Deployment) bool { return "'"+d.Status+"'" != status })
	}
	return arm.Page(q, history, (*state.Deployment).Show)
}

// watching adapts a handler that looks at a deployment, after a wait for it.
func watching(read func(*state.Deployment, *arm.Request) (arm.Reply, error)) provider.Handler {
	return func(backend provider.Backend, q *arm.Request) (arm.Reply, error) {
		d, err := currentDeployment(backend, q)
		if err == nil && d.Active() {
			if err := backend.Await(q.Context, d.Job, provider.PollPatience); err != nil {
				return arm.Reply{}, err
			}
			d, err = currentDeployment(backend, q)
		}
		if err != nil {
			return arm.Reply{}, err
		}
		return read(d, q)
	}
}

func currentDeployment(backend provider.Backend, q *arm.Request) (*state.Deployment, error) {
	s, err := backend.View()
	if err != nil {
		return nil, err
	}
	return find(s.State, q.Path)
}

func getDeployment(d *state.Deployment, _ *arm.Request) (arm.Reply, error) {
	return arm.OK(d.Show()), nil
}

func headDeployment(*state.Deployment, *arm.Request) (arm.Reply, error) {
	return arm.Reply{Status: http.StatusNoContent}, nil
}

func getDeploymentStatus(d *state.Deployment, _ *arm.Request) (arm.Reply, error) {
	body := document.Object{"status": d.Status}
	if d.Failure != nil {
		body["error"] = d.Failure
	}
	return arm.OK(body), nil
}

// cancelDeployment starts no more steps. Those under way go on, as in Azure.
func cancelDeployment(c *provider.Change, q *arm.Request) (arm.Reply, error) {
	d, err := find(c.State, q.Path)
	if err != nil {
		return arm.Reply{}, err
	}
	if !d.Active() {
		return arm.Reply{}, arm.Conflict("DeploymentCannotBeCancelled", "The deployment '%s' cannot be cancelled because it has provisioning state '%s'.", arm.LastSegment(d.ID), d.Status)
	}
	d.End(arm.Canceled, nil)
	return arm.Reply{Status: http.StatusNoContent}, nil
}

func deleteDeployment(c *provider.Change, q *arm.Request) (arm.Reply, error) {
	d, err := find(c.State, q.Path)
	if err != nil {
		return arm.Reply{}, err
	}
	if d.Active() {
		return arm.Reply{}, arm.Conflict("DeploymentActiveAndUneditable", "The deployment '%s' cannot be deleted because it is still active.", arm.LastSegment(d.ID))
	}
	delete(c.Deployments, arm.Key(d.ID))
	return arm.Reply{Status: http.StatusNoContent}, nil
}

// find finds the one that a path is about.
func find(s *state.State, path string) (*state.Deployment, error) {
	_, rest, _ := strings.Cut(arm.Key(path[len(arm.ContainerID(path)):]), "/deployments/") // the SDK's path to operations has no provider
	name, _, _ := strings.Cut(path[len(path)-min(len(rest), len(path)):], "/")
	id := arm.ContainerID(path) + "/providers/" + arm.TypeDeployment + "/" + name
	if d := s.Deployments[arm.Key(id)]; d != nil {
		return d, nil
	}
	if _, err := s.Container(id); err != nil {
		return nil, err
	}
	return nil, arm.NotFound("DeploymentNotFound", "Deployment '%s' could not be found.", arm.LastSegment(id))
}
