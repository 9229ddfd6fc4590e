package provider

import (
	"context"
	"net/http"
	"strings"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/state"
)

// Backend is what a handler needs of the local cloud: its state, and jobs
// that have the nodes follow it.
type Backend interface {
	// View returns the state as it is now.
	View() (*View, error)
	// Update edits the state. An error from edit discards all its changes, and
	// edit may be called again on a fresh state.
	Update(ctx context.Context, edit func(*Change) error) error
	// Submit is Update with a new job, which then runs in the background.
	Submit(ctx context.Context, edit func(*Change, *state.Job) error) (*state.Job, error)
	// Await waits until a job has ended or hangs, or patience runs out.
	Await(ctx context.Context, job string, patience time.Duration) error
	// Finish submits work on machines alone, and waits for its end.
	Finish(ctx context.Context, edit func(*Change, *state.Task) error) error
	// Adopt carries on the jobs that their owners left unfinished.
	Adopt(ctx context.Context) error
	// Wake gets a machine's node running.
	Wake(ctx context.Context, used *state.Machine) error
	// Notice passes a remark on to the user.
	Notice(text string)
	// Console returns what a machine has written to its serial console.
	Console(machine string) (string, error)
}

// PollPatience is how long a poll waits for its job. A poll that waits spares
// the client its own, much longer, pause.
const PollPatience = 5 * time.Second

// Handler answers a request to Resource Manager.
type Handler func(Backend, *arm.Request) (arm.Reply, error)

// Reading adapts a handler that only looks at the state.
func Reading(read func(*View, *arm.Request) (arm.Reply, error)) Handler {
	return func(backend Backend, q *arm.Request) (arm.Reply, error) {
		s, err := backend.View()
		if err != nil {
			return arm.Reply{}, err
		}
		return read(s, q)
	}
}

// Editing adapts a handler that changes the state at once, without a job.
func Editing(edit func(*Change, *arm.Request) (arm.Reply, error)) Handler {
	return func(backend Backend, q *arm.Request) (answer arm.Reply, err error) {
		err = backend.Update(q.Context, func(c *Change) (err error) {
			answer, err = edit(c, q)
			return err
		})
		return answer, err
	}
}

// Revealing adapts an action that answers with a resource's keys.
func Revealing(keys func(*state.Resource) (document.Object, error)) Handler {
	return Reading(func(s *View, q *arm.Request) (arm.Reply, error) {
		r, err := s.Resource(q.Subject())
		if err != nil {
			return arm.Reply{}, err
		}
		body, err := keys(r)
		return arm.OK(body), err
	})
}

// Get is the GET of any resource.
func Get(backend Backend, q *arm.Request) (arm.Reply, error) {
	s, err := backend.View()
	if err != nil {
		return arm.Reply{}, err
	}
	body, err := s.Lookup(q.Path)
	return arm.OK(body), err
}

// Put is the PUT of any resource.
func Put(backend Backend, q *arm.Request) (arm.Reply, error) {
	return Replace(backend, q, func(*Change) (document.Object, error) { return q.Body, nil })
}

// Patch merges into a definition. Tags are replaced as a whole.
func Patch(backend Backend, q *arm.Request) (arm.Reply, error) {
	return Replace(backend, q, func(c *Change) (document.Object, error) {
		r, err := c.Resource(q.Path)
		if err != nil {
			return nil, err
		}
		body := r.Body.Clone()
		if q.Body.Has("tags") {
			body.Delete("tags")
		}
		body.Merge(q.Body)
		return body, nil
	})
}

// Replace writes the definition that define returns, and answers as a PUT does.
func Replace(backend Backend, q *arm.Request, define func(*Change) (document.Object, error)) (arm.Reply, error) {
	var answer arm.Reply
	_, err := backend.Submit(q.Context, func(c *Change, j *state.Job) error {
		body, err := define(c)
		if err != nil {
			return err
		}
		answer.Status = http.StatusOK
		if _, err := c.Lookup(q.Path); err != nil {
			answer.Status = http.StatusCreated
		}
		w, err := c.Put(q.Path, q.APIVersion(), body)
		if err != nil {
			return err
		}
		c.Assign(j, w.Task)
		c.Progress(j)
		answer.Header = polling(q, w.Resource, j, answer.Status)
		answer.Body, err = c.Lookup(q.Path)
		return err
	})
	return answer, err
}

// Act runs the task that plan returns, if any, and answers as a long-running action.
func Act(backend Backend, q *arm.Request, plan func(*Change) (*state.Task, error)) (arm.Reply, error) {
	var r *state.Resource
	j, err := backend.Submit(q.Context, func(c *Change, j *state.Job) error {
		t, err := plan(c)
		r = nil
		if t != nil {
			r = c.Subject(t)
			c.Assign(j, t)
		}
		c.Progress(j)
		return err
	})
	switch {
	case err != nil:
		return arm.Reply{}, err
	case r == nil:
		return arm.Reply{Status: http.StatusNoContent}, nil
	}
	if header := polling(q, r, j, http.StatusAccepted); header != nil {
		return arm.Reply{Status: http.StatusAccepted, Header: header}, nil
	}
	return arm.OK(nil), nil
}

// CheckName returns the handler that says whether an account's name, which must be unique, is free.
func CheckName(resourceType string) Handler {
	return Reading(func(s *View, q *arm.Request) (arm.Reply, error) {
		name := q.Body.Text("name")
		switch {
		case !q.Body.Is("type", resourceType):
			return arm.Reply{}, arm.BadRequest("InvalidRequestContent", "The type must be %s.", resourceType)
		case !arm.AccountName.MatchString(name):
			return arm.OK(document.Object{"nameAvailable": false, "reason": "Invalid", "message": name + " is not a valid account name."}), nil
		case s.Global(resourceType, name) != nil:
			return arm.OK(document.Object{"nameAvailable": false, "reason": "AlreadyExists", "message": "The account named " + name + " is already taken."}), nil
		}
		return arm.OK(document.Object{"nameAvailable": true}), nil
	})
}

// polling returns the headers that lead a client to a job on a resource. Only
// types with behaviour take time, so others have none.
func polling(q *arm.Request, r *state.Resource, j *state.Job, status int) http.Header {
	namespace, _, _ := strings.Cut(r.Type, "/")
	if namespace != "Microsoft.Compute" && namespace != "Microsoft.Network" || r.Location() == "" {
		if j.Finished() {
			return nil
		}
		return http.Header{"Location": {q.Link(arm.SubscriptionID(r.ID) + "/operationresults/" + j.ID)}}
	}
	link := q.Link(arm.SubscriptionID(r.ID) + "/providers/" + namespace + "/locations/" + r.Location() + "/operations/" + j.ID)
	header := http.Header{"Azure-Asyncoperation": {link}}
	if status == http.StatusAccepted {
		header.Set("Location", link+"&monitor=true")
	}
	return header
}
