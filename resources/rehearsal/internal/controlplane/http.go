package controlplane

import (
	"bytes"
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/authorization"
	"azrig/resources/rehearsal/internal/provider/batch"
	"azrig/resources/rehearsal/internal/provider/compute"
	"azrig/resources/rehearsal/internal/provider/keyvault"
	"azrig/resources/rehearsal/internal/provider/manager"
	"azrig/resources/rehearsal/internal/provider/network"
)

// RoundTrip answers a request. It never forwards one: a host that the local
// cloud does not stand in for is an error.
func (p *Plane) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.Faults.Count(fault.NoRoleRights, "") == 0 {
		return p.roundTrip(r, authorization.Operator())
	}
	s, err := p.View()
	if err != nil {
		return nil, transportError{err}
	}
	return p.roundTrip(r, authorization.Contributor(s))
}

// RoundTripFrom is RoundTrip for a request from a machine's node. It takes that
// machine's token and no other, and holds its identity to the roles that it has. A slash
// and a client id after the token choose among the machine's identities.
func (p *Plane) RoundTripFrom(machineID string, r *http.Request) (*http.Response, error) {
	offered, clientID, _ := strings.Cut(r.Header.Get("Authorization"), "/")
	if offered == "" { // each service has its own answer to that
		return p.RoundTrip(r)
	}
	s, err := p.View()
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	m := s.Machines[machineID]
	if m == nil || m.Token == "" || subtle.ConstantTimeCompare([]byte(offered), []byte("Bearer "+m.Token)) != 1 {
		r.Header.Set("Authorization", "Bearer invalid")
		return p.RoundTrip(r)
	}
	r.Header.Set("Authorization", "Bearer "+arm.Token)
	who, err := authorization.CallerOf(s, m, clientID)
	if err != nil {
		return nil, err
	}
	return p.roundTrip(r, who)
}

func (p *Plane) roundTrip(r *http.Request, who authorization.Caller) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	answer, err := p.serve(r, who)
	if refused, isARM := errors.AsType[*arm.Error](err); isARM {
		answer = arm.Reply{Status: refused.Status, Body: map[string]*arm.Error{"error": refused}}
	} else if err != nil {
		return nil, transportError{err}
	}
	return response(answer, r)
}

func (p *Plane) serve(r *http.Request, who authorization.Caller) (arm.Reply, error) {
	if err := r.Context().Err(); err != nil {
		return arm.Reply{}, err
	}
	host := arm.Key(r.URL.Hostname())
	account := batch.Host.FindStringSubmatch(host)
	vault := keyvault.Host.FindStringSubmatch(host)
	switch {
	case r.URL.Scheme != "https":
	case arm.OneOf(host, "management.azure.com", "management.usgovcloudapi.net", "management.chinacloudapi.cn"):
		return p.serveARM(r, who)
	case host == compute.BootLogHost:
		return compute.ServeBootLog(p.Worker, r)
	case host == "prices.azure.com":
		return servePrices(r)
	case account != nil:
		return p.batch.Serve(r, who, account[1])
	case vault != nil:
		return keyvault.Serve(p.Worker, r, who, vault[1], vault[2])
	case strings.HasSuffix(host, network.BastionDomain):
		return p.bastion.Serve(r)
	}
	return arm.Reply{}, fmt.Errorf("the local cloud does not stand in for %s://%s, and a rehearsal contacts no real host", r.URL.Scheme, r.URL.Host)
}

func (p *Plane) serveARM(r *http.Request, who authorization.Caller) (arm.Reply, error) {
	q, err := admit(r)
	if err != nil {
		return arm.Reply{}, err
	}
	if err := cmp.Or(p.Faults.Outage(q), who.Authorize(q), p.Kinds.CheckVersion(q.Path, q.APIVersion())); err != nil {
		return arm.Reply{}, err
	}
	if p.Faults.Throttle(q.Path) {
		return arm.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}, Body: &arm.Error{
			Code:    "OperationNotAllowed",
			Message: "The server rejected the request because too many requests have been received for this subscription.",
			Details: []*arm.Error{{Code: "TooManyRequests", Message: "The local cloud was told to throttle."}},
		}}, nil
	}
	if err := cmp.Or(p.Adopt(q.Context), p.EvictAtFirst(q.Context), p.checkRequestSchema(q)); err != nil {
		return arm.Reply{}, err
	}
	if scope, asked := strings.CutSuffix(arm.Key(q.Path), authorization.PermissionsSuffix); asked && q.Method == http.MethodGet {
		return authorization.ListPermissions(p.Worker, scope, who)
	}
	handle := p.route(q)
	if handle == nil {
		return arm.Reply{}, arm.NotRehearsed(q.Method + " " + q.Path)
	}
	answer, err := handle(p.Worker, q)
	return who.VisibleIn(q, answer), err
}

func admit(r *http.Request) (*arm.Request, error) {
	q := arm.NewRequest(r)
	subscription := arm.LastSegment(arm.SubscriptionID(q.Path))
	switch offered := r.Header.Get("Authorization"); {
	case offered == "":
		return nil, arm.Refusal(http.StatusUnauthorized, "AuthenticationFailed", "Authentication failed. The 'Authorization' header is missing.")
	case offered != "Bearer "+arm.Token:
		return nil, arm.Refusal(http.StatusUnauthorized, "InvalidAuthenticationToken", "The access token is invalid.")
	case q.APIVersion() == "":
		return nil, arm.BadRequest("MissingApiVersionParameter", "The api-version query parameter (?api-version=) is required for all requests.")
	case !arm.Within(q.Path, "/subscriptions") || strings.Contains(q.Path, "//"):
		return nil, arm.NotRehearsed(q.Method + " " + q.Path)
	case !arm.IsGUID(subscription):
		return nil, arm.BadSubscription(subscription)
	}
	return q, q.Decode(r.Body)
}

func response(a arm.Reply, r *http.Request) (*http.Response, error) {
	header := http.Header{"X-Ms-Request-Id": {arm.NewGUID()}, "Date": {time.Now().UTC().Format(http.TimeFormat)}}
	maps.Copy(header, a.Header)
	if upgraded, ok := a.Body.(net.Conn); ok {
		return &http.Response{StatusCode: a.Status, Header: header, Body: upgraded, Request: r}, nil
	}
	raw, isRaw := a.Body.([]byte)
	if !isRaw && a.Body != nil {
		var err error
		raw, err = json.Marshal(a.Body)
		if err != nil {
			return nil, transportError{err}
		}
		header.Set("Content-Type", "application/json; charset=utf-8")
	}
	header.Set("Content-Length", strconv.Itoa(len(raw)))
	return &http.Response{
		Status: fmt.Sprintf("%d %s", a.Status, http.StatusText(a.Status)), StatusCode: a.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: io.NopCloser(bytes.NewReader(raw)), ContentLength: int64(len(raw)), Request: r,
	}, nil
}

// transportError is a failure of this machine rather than an answer from ARM.
type transportError struct{ error }

func (e transportError) Unwrap() error { return e.error }

// NonRetriable tells the Azure SDK that trying again will not help.
func (transportError) NonRetriable() {}

// Fatal marks an error of the transport as one that the Azure SDK must not retry.
func Fatal(err error) error { return transportError{err} }

// route returns the handler of a request, or nil.
func (p *Plane) route(q *arm.Request) provider.Handler {
	switch own := p.Kinds.Route(q); {
	case own != nil:
		return own
	case strings.HasSuffix(arm.Key(q.Path), manager.TagsSuffix):
		return manager.ServeTags
	case arm.IsA(q.Path, arm.TypeAssignment):
		return authorization.AssignmentRoute(q)
	}
	return manager.Fallback(p.Kinds, q)
}

// checkRequestSchema is [provider.View.CheckSchema] for a PUT of a resource, or for what a PATCH would make of it.
func (p *Plane) checkRequestSchema(q *arm.Request) error {
	resourceType := arm.TypeOf(q.Path)
	isResource := arm.Within(q.Path, arm.GroupID(q.Path)+"/providers") && !arm.Within(resourceType, "Microsoft.Resources") || arm.OneOf(resourceType, arm.TypeAssignment)
	if p.Schemas == nil || !isResource || !strings.HasSuffix(arm.Shape(q.Path), "/*") {
		return nil
	}
	s, err := p.View()
	if err != nil {
		return err
	}
	switch q.Method {
	case http.MethodPut:
		return s.CheckSchema(q.Path, q.APIVersion(), q.Body)
	case http.MethodPatch:
		r, err := s.Resource(q.Path)
		if err != nil {
			return err
		}
		body := r.Body.Clone()
		body.Merge(q.Body)
		return s.CheckSchema(q.Path, q.APIVersion(), body)
	}
	return nil
}

// servePrices is the retail price API. It knows no price, and makes none up.
func servePrices(r *http.Request) (arm.Reply, error) {
	if r.Method != http.MethodGet || r.URL.Path != "/api/retail/prices" {
		return arm.Reply{}, arm.NotRehearsed(r.Method + " " + r.URL.Path)
	}
	return arm.OK(document.Object{
		"BillingCurrency": "USD", "CustomerEntityId": "Default", "CustomerEntityType": "Retail",
		"Items": []document.Object{}, "NextPageLink": nil, "Count": 0,
	}), nil
}
