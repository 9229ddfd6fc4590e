package rehearsal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"azrig/resources/rehearsal/internal/controlplane"
	"azrig/resources/rehearsal/internal/node"
	"azrig/resources/rehearsal/internal/node/spec"
)

// failureHeader marks an answer that holds the text of the transport's error.
const failureHeader = "Azrig-Rehearsal-Failure"

// ErrNotOnNode is what [FromNode] returns anywhere but on a rehearsal node.
var ErrNotOnNode = errors.New("not on a rehearsal node")

// NodeAccess is a node's way to the local cloud that runs it. Give the Azure
// client its Token and Subscription, and the NodeAccess as its transport.
type NodeAccess struct {
	// Subscription is that of the node's own machine.
	Subscription string
	// ClientID chooses one of the machine's user-assigned identities.
	ClientID string

	token     string
	endpoint  *url.URL
	transport http.Transport
}

// FromNode returns what a rehearsal node has in place of its VM's managed
// identity. Any user may, as on Azure. After any error but [ErrNotOnNode] the caller is on
// a node, where there is no other identity to try. The other nodes of the
// network are reached with a plain [net.Dial].
func FromNode() (*NodeAccess, error) {
	if !node.Inside() {
		return nil, ErrNotOnNode
	}
	content, err := os.ReadFile(spec.AccessPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("this rehearsal node's machine has no managed identity")
	} else if err != nil {
		return nil, fmt.Errorf("reading a rehearsal node's managed identity: %w", err)
	}
	var access spec.Access
	if err := json.Unmarshal(content, &access); err != nil {
		return nil, fmt.Errorf("%s: %w", spec.AccessPath, err)
	}
	endpoint, err := url.Parse(access.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.AccessPath, err)
	}
	return &NodeAccess{Subscription: access.Subscription, token: access.Token, endpoint: endpoint}, nil
}

// Token returns the bearer token of the node's machine.
func (a *NodeAccess) Token(context.Context) (string, error) {
	return strings.TrimSuffix(a.token+"/"+a.ClientID, "/"), nil
}

// RoundTrip has the local cloud answer a request to Azure.
func (a *NodeAccess) RoundTrip(r *http.Request) (*http.Response, error) {
	sent := r.Clone(r.Context())
	sent.Host = r.URL.Host
	sent.URL.Scheme = a.endpoint.Scheme
	sent.URL.Host = a.endpoint.Host
	response, err := a.transport.RoundTrip(sent)
	if err != nil {
		return nil, err
	}
	if response.Header.Get(failureHeader) != "" {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body) // any part of it is better than none
		return nil, controlplane.Fatal(errors.New(string(text)))
	}
	response.Request = r
	return response, nil
}

// gateway serves the local cloud to one node. It uses the cloud as a command
// would, and only while the node is connected or its operations are running.
type gateway struct {
	identity spec.Identity

	mu          sync.Mutex // guards the fields below it
	cloud       *Cloud
	connections int
}

func serveNode(ctx context.Context, listener net.Listener, identity spec.Identity) {
	g := &gateway{identity: identity}
	server := &http.Server{Handler: g, ConnState: g.count, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { server.Close() })
	_ = server.Serve(listener) // it ends with the node
}

func (g *gateway) count(_ net.Conn, state http.ConnState) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch state {
	case http.StateNew:
		g.connections++
	case http.StateClosed:
		g.connections--
		go g.release()
	}
}

func (g *gateway) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.connections > 0 || g.cloud == nil:
	case g.cloud.plane.Busy():
		time.AfterFunc(200*time.Millisecond, g.release)
	default:
		_ = g.cloud.Close() // nobody is left to tell, and the next use carries on
		g.cloud = nil
	}
}

func (g *gateway) answer(r *http.Request) (*http.Response, error) {
	g.mu.Lock()
	var err error
	if g.cloud == nil {
		g.cloud, err = open(Options{Home: g.identity.Home}, false)
	}
	cloud := g.cloud
	g.mu.Unlock()
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.URL.Scheme = "https"
	r.URL.Host = r.Host
	return cloud.plane.RoundTripFrom(g.identity.Machine, r)
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	response, err := g.answer(r)
	if err != nil {
		w.Header().Set(failureHeader, "true")
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, err.Error())
		return
	}
	defer response.Body.Close()
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	_, _ = io.Copy(w, response.Body) // the node may have hung up
}
