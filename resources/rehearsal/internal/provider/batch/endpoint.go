package batch

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/authorization"
	"azrig/resources/rehearsal/internal/state"
)

var (
	// Host matches the host name of an account's endpoint, and gives the account's name.
	Host      = pattern.New(`^([a-z0-9]+)\.[a-z0-9]+\.batch\.azure\.com$`)
	errNoPool = arm.NotFound("PoolNotFound", "The specified pool does not exist.")
)

// Dialer reaches a node that is running.
type Dialer interface {
	Dial(ctx context.Context, id string, port int) (net.Conn, error)
}

// Endpoint serves what each Batch account has at its own host name: its nodes, jobs and tasks.
type Endpoint struct {
	Backend provider.Backend
	Nodes   Dialer
}

// request is a request to an account's own endpoint.
type request struct {
	*arm.Request
	state   *state.State
	account *state.Resource
	// names are every second segment of the path.
	names []string
}

// Serve is Batch's data plane, which writes its errors in a form of its own.
func (e *Endpoint) Serve(r *http.Request, who authorization.Caller, name string) (arm.Reply, error) {
	answer, err := e.route(r, who, name)
	if refused, ok := errors.AsType[*arm.Error](err); ok {
		return arm.Reply{Status: refused.Status, Body: document.Object{"code": refused.Code, "message": document.Object{"lang": "en-US", "value": refused.Message}}}, nil
	}
	return answer, err
}

func (e *Endpoint) route(r *http.Request, who authorization.Caller, name string) (arm.Reply, error) {
	b := &request{Request: arm.NewRequest(r)}
	if err := cmp.Or(e.Backend.Adopt(b.Context), b.Decode(r.Body)); err != nil {
		return arm.Reply{}, err
	}
	s, err := e.Backend.View()
	if err != nil {
		return arm.Reply{}, err
	}
	b.state = s.State
	b.account = s.Global(arm.TypeBatchAccount, name)
	switch {
	case b.account == nil:
		return arm.Reply{}, arm.NoSuchHost(r)
	case r.Header.Get("Authorization") != "Bearer "+arm.Token:
		return arm.Reply{}, arm.Refusal(http.StatusUnauthorized, "AuthenticationFailed", "Server failed to authenticate the request.")
	case b.APIVersion() == "":
		return arm.Reply{}, arm.BadRequest("MissingRequiredQueryParameter", "The query parameter api-version is required.")
	}
	if err := who.AuthorizeBatch(r.Method, b.account); err != nil {
		return arm.Reply{}, err
	}
	segments := strings.Split(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")
	for i := 1; i < len(segments); i += 2 {
		name, _ := url.PathUnescape(segments[i]) // it was parsed as a URL
		b.names = append(b.names, name)
		segments[i] = "*"
	}
	serve := map[string]func(*request) (arm.Reply, error){
		"GET nodecounts": e.countNodes, "GET pools/*/nodes": e.listNodes,
		"GET pools/*/nodes/*/files/*": e.getNodeFile, "POST pools/*/nodes/*/reboot": e.rebootNode,
		"POST jobs": e.addJob, "DELETE jobs/*": e.deleteJob,
		"POST jobs/*/tasks": e.addTask, "GET jobs/*/tasks": e.listTasks, "DELETE jobs/*/tasks/*": e.deleteTask, "GET jobs/*/tasks/*/files/*": e.getTaskFile,
	}[r.Method+" "+strings.Join(segments, "/")]
	if serve == nil {
		return arm.Reply{}, arm.NotRehearsed(r.Method + " " + b.Path + " on a Batch account")
	}
	return serve(b)
}

func (b *request) pool(name string) (*state.Resource, error) {
	if pool := b.state.Find(b.account.ID + "/pools/" + name); pool != nil {
		return pool, nil
	}
	return nil, errNoPool
}

// poolOfJob finds the job that the request's first name means.
func (b *request) poolOfJob(s *state.State) (*state.Resource, error) {
	for _, pool := range s.Below(b.account.ID, arm.TypeBatchPool) {
		if _, found := pool.BatchJobs[b.names[0]]; found {
			return pool, nil
		}
	}
	return nil, arm.NotFound("JobNotFound", "The specified job does not exist.")
}
