// Package bastion is the endpoint of Azure Bastion that carries tunnels. Start
// with [Endpoint.Serve].
//
// Azure publishes no specification of it. It takes what Azure's CLI sends, and
// its upgrade lacks Sec-WebSocket-Accept, as that of the real one is reported to.
package bastion

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/network"
	"azrig/resources/rehearsal/internal/state"
)

const (
	sessionsPerUnit = 40
	tokenLife       = 3 * time.Minute
	// The fault [fault.TunnelDrop] ends so many tunnels, each after so long.
	droppedTunnels = 4
	dropAfter      = 2 * time.Second
)

// Network connects to a machine's port from inside its network.
type Network interface {
	Connect(ctx context.Context, m *state.Machine, port int) (net.Conn, error)
}

// Endpoint serves every bastion. Its sessions are those of one process, and are
// never stored. It is safe for concurrent use.
type Endpoint struct {
	Backend provider.Backend
	Network Network

	mu       sync.Mutex // guards sessions, and their fields
	sessions []*session
}

type session struct {
	authToken, websocketToken, node string
	// machine is a key of the state.
	machine string
	port    int
	expires time.Time
	// tunnel is nil until it has been opened, which it can be once.
	tunnel io.Closer
	used   bool
}

func refuse(status int, message string) (arm.Reply, error) {
	return arm.Reply{Status: status, Body: document.Object{"message": message}}, nil
}

// Serve answers a request to a host in [network.BastionDomain]. The body of an upgrade is a [net.Conn].
func (e *Endpoint) Serve(r *http.Request) (arm.Reply, error) {
	s, err := e.Backend.View()
	if err != nil {
		return arm.Reply{}, err
	}
	found := state.Matching(s.Resources, func(b *state.Resource) bool {
		return b.Is(network.TypeBastion) && b.Body.Is("properties.dnsName", r.URL.Hostname())
	})
	if len(found) == 0 || found[0].Body.Bool("properties.enablePrivateOnlyBastion") || found[0].Status() == arm.Creating {
		return arm.Reply{}, arm.NoSuchHost(r)
	}
	switch folder, token := path.Split(r.URL.Path); {
	case r.Method == http.MethodPost && r.URL.Path == "/api/tokens":
		return e.create(s, found[0], r)
	case r.Method == http.MethodGet && folder == "/webtunnelv2/":
		return e.open(s, found[0], r, token)
	case r.Method == http.MethodDelete && folder == "/api/tokens/":
		return e.delete(token, r.Header.Get("X-Node-Id"))
	}
	return refuse(http.StatusNotFound, "There is no such path.")
}

func (e *Endpoint) create(s *provider.View, bastion *state.Resource, r *http.Request) (arm.Reply, error) {
	port, _ := strconv.ParseUint(r.PostFormValue("workloadHostPort"), 10, 16) // 0 is refused
	targets := state.Matching(s.Machines, func(m *state.Machine) bool {
		return (arm.IsA(m.Owner, arm.TypeVM) || arm.IsA(m.Owner, arm.TypeScaleSet)) && strings.EqualFold(m.ResourceID(), r.PostFormValue("resourceId"))
	})
	switch {
	case r.PostFormValue("aztoken") != arm.Token:
		return refuse(http.StatusUnauthorized, "The form has no valid aztoken.")
	case !bastion.Body.Bool("properties.enableTunneling"):
		return refuse(http.StatusBadRequest, "Tunnelling is disabled.")
	case r.PostFormValue("protocol") != "tcptunnel" || port == 0:
		return refuse(http.StatusBadRequest, "The form needs the protocol tcptunnel, and a workloadHostPort.")
	case len(targets) == 0:
		return refuse(http.StatusNotFound, "The resourceId is not that of a virtual machine.")
	case !network.Serves(s.State, bastion, targets[0].Network):
		return refuse(http.StatusBadRequest, "The virtual machine is not in the bastion's network, or in one that is peered with it.")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sessions = slices.DeleteFunc(e.sessions, func(old *session) bool { return !old.used && time.Now().After(old.expires) })
	if len(e.sessions) >= sessionsPerUnit*bastion.Body.Int("properties.scaleUnits") {
		return refuse(http.StatusTooManyRequests, "The bastion has as many sessions as its instances can carry.")
	}
	made := &session{
		authToken: rand.Text(), websocketToken: rand.Text(), node: arm.NewGUID(),
		machine: targets[0].ID, port: int(port), expires: time.Now().Add(tokenLife),
	}
	e.sessions = append(e.sessions, made)
	return arm.OK(document.Object{"authToken": made.authToken, "websocketToken": made.websocketToken, "nodeId": made.node}), nil
}

// use returns the session of a token, the first time that it is offered.
func (e *Endpoint) use(token, node string) *session {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, one := range e.sessions {
		if one.websocketToken == token && one.node == node && !one.used && time.Now().Before(one.expires) {
			one.used = true
			return one
		}
	}
	return nil
}

func (e *Endpoint) open(s *provider.View, bastion *state.Resource, r *http.Request, token string) (arm.Reply, error) {
	opened := e.use(token, r.URL.Query().Get("X-Node-Id"))
	if opened == nil {
		return refuse(http.StatusUnauthorized, "The token is invalid or has expired.")
	}
	m := s.Machines[opened.machine]
	if m == nil || m.Power != state.PowerOn || !network.AdmitsBastion(s, bastion, m, opened.port) {
		return refuse(http.StatusGatewayTimeout, "The target machine does not answer.")
	}
	conn, err := e.Network.Connect(r.Context(), m, opened.port)
	if err != nil {
		return refuse(http.StatusBadGateway, "The target machine cannot be reached: "+err.Error())
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	opened.tunnel = conn
	if hits := s.Faults.Count(fault.TunnelDrop, m.Names()...); hits > 0 && hits <= droppedTunnels {
		time.AfterFunc(dropAfter, func() { conn.Close() })
	}
	return upgrade(r, conn)
}

func (e *Endpoint) delete(token, node string) (arm.Reply, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	i := slices.IndexFunc(e.sessions, func(one *session) bool { return one.authToken == token && one.node == node })
	if i < 0 {
		return refuse(http.StatusNotFound, "There is no such session.")
	}
	if tunnel := e.sessions[i].tunnel; tunnel != nil {
		tunnel.Close()
	}
	e.sessions = slices.Delete(e.sessions, i, i+1)
	return arm.Reply{Status: http.StatusNoContent}, nil
}
