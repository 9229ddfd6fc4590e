package remote

import "sync"

const (
	// maxHandshakes keeps a thousand key exchanges from starving each other
	// past their timeout.
	maxHandshakes = 64
	// From largeFleet hosts on, most of the heap is connections, which live as long as the fleet.
	largeFleet = 256
)

// Fleet is a set of connections that share an identity and their jump hosts.
type Fleet struct {
	// OnLarge, if set before the first host is added, is called once when there are hundreds.
	OnLarge func()

	identity   *Identity
	handshakes chan struct{}

	mu    sync.Mutex // guards the two below
	hosts []*Host
	jumps map[string]*Host
}

// NewFleet returns a fleet with no connections yet.
func NewFleet(identity *Identity) *Fleet {
	return &Fleet{
		identity:   identity,
		handshakes: make(chan struct{}, maxHandshakes),
		jumps:      map[string]*Host{},
	}
}

// Host returns a handle that connects on first use, and again after a drop.
func (f *Fleet) Host(endpoint Endpoint) *Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.add(endpoint)
}

// jump returns the one connection that all hosts behind a jump host share. It is
// kept apart from any on which that machine's own commands run.
func (f *Fleet) jump(endpoint Endpoint) *Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := endpoint.Name + " " + endpoint.User + "@" + endpoint.hostPort()
	if f.jumps[key] == nil {
		f.jumps[key] = f.add(endpoint)
	}
	return f.jumps[key]
}

func (f *Fleet) add(endpoint Endpoint) *Host {
	host := &Host{Endpoint: endpoint, fleet: f, turn: make(chan struct{}, 1)}
	f.hosts = append(f.hosts, host)
	if len(f.hosts) == largeFleet && f.OnLarge != nil {
		f.OnLarge()
	}
	return host
}

// Close ends every connection.
func (f *Fleet) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, host := range f.hosts {
		host.Disconnect()
	}
}
