//go:build linux

package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"azrig/internal/mirror"
	"azrig/internal/review"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/wire"
)

// settingsLife is how long the proxy goes without reading apt's settings again.
const settingsLife = time.Minute

// outsideEnvironment is what the keeper needs to find apt, its sources and the
// cache. The hub, and so the nodes, get none of it.
func outsideEnvironment() []string {
	env := []string{}
	for name := range strings.FieldsSeq(review.Variable + " PATH HOME XDG_CACHE_HOME APT_CONFIG SSL_CERT_FILE SSL_CERT_DIR http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY") {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// errands does what the hub cannot, from inside its namespaces.
type errands struct {
	ids   idMap
	hub   int
	cloud spec.CloudServer

	// mu guards proxy, and read, which is when its settings were read.
	mu    sync.Mutex
	proxy *mirror.Proxy
	read  time.Time
}

func (e *errands) run(requests *net.UnixConn) {
	for {
		errand, files, err := wire.Receive[wire.Errand](requests)
		if err != nil {
			return // the hub has ended
		}
		if len(files) > 0 {
			go e.do(errand, files[0], files[1:])
		}
	}
}

func (e *errands) do(errand wire.Errand, socket *os.File, files []*os.File) {
	ctx, end := context.WithCancel(context.Background())
	defer end()
	results, failure := e.begin(ctx, errand, files)
	wire.Close(files...)
	defer wire.Close(results...)
	conn, err := wire.Adopt(socket)
	if err != nil {
		return
	}
	defer conn.Close()
	if wire.Send(conn, wire.Reply{Failure: wire.Fail(failure)}, results...) == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (e *errands) begin(ctx context.Context, errand wire.Errand, files []*os.File) ([]*os.File, error) {
	if errand.Kind == wire.Delegate {
		cgroup, err := delegate(e.hub, e.ids)
		if err != nil {
			return nil, fmt.Errorf("full nodes need a cgroup (version 2) of their own: %w. Run azrig as root, "+
				"or under `systemd-run --user --scope -p Delegate=yes`, while no rehearsal node is running", err)
		}
		return []*os.File{cgroup}, nil
	}
	if len(files) != 1 {
		return nil, errors.New("the errand lacks its socket")
	}
	listener, err := net.FileListener(files[0])
	switch {
	case err != nil:
		return nil, err
	case errand.Kind == wire.ServeCloud:
		go e.cloud(ctx, listener, errand.Identity)
	default:
		server := &http.Server{Handler: http.HandlerFunc(e.servePackages), ReadHeaderTimeout: time.Minute}
		context.AfterFunc(ctx, func() { server.Close() })
		go func() { _ = server.Serve(listener) }() // it ends with the node
	}
	return nil, nil
}

func (e *errands) servePackages(w http.ResponseWriter, r *http.Request) {
	proxy, err := e.currentProxy(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	proxy.ServeHTTP(w, r)
}

func (e *errands) currentProxy(ctx context.Context) (*mirror.Proxy, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.read) > settingsLife {
		settings, unread := mirror.ReadSettings(ctx)
		cache, err := mirror.CacheDir("packages")
		if err := cmp.Or(unread, err); err != nil {
			return nil, err
		}
		e.proxy = mirror.NewProxy(settings, cache)
		e.read = time.Now()
	}
	return e.proxy, nil
}
