// Package relay sends large files over the workstation's link once. The first host
// that needs them holds a copy, and the others fetch it from there. Start with
// [Courier.Deliver]. The host's half is hold.sh.
package relay

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

const (
	// MinSize is the size from which a parcel saves more than its logins cost.
	MinSize = 1 << 20
	// maxFetches is how many hosts fetch a parcel at a time.
	maxFetches = 16
	// maxFutile is how many hosts in a row may be sent a parcel that nobody then
	// fetches, before the hosts are taken to be unable to reach each other.
	maxFutile = 3
)

// Parcel is bytes that many hosts need.
type Parcel struct {
	// Name and Version together identify the content.
	Name, Version string
	Size          int64
	Write         func(io.Writer) error
}

// Depot knows which hosts hold which parcels. The zero value is ready for use.
type Depot struct {
	mu       sync.Mutex // guards supplies, which are by name and then version
	supplies map[string]map[string]*supply
}

// supply is the way to one parcel.
type supply struct {
	fetches chan struct{}
	// wanted ends when the parcel is released. An upload lasts until then, even if
	// the host that asked for it has given up, since the next to ask would begin anew.
	wanted  context.Context
	release func()

	// futile counts the uploads since the last fetch.
	futile atomic.Int32

	// turn guards servers, and is held for as long as an upload lasts.
	turn chan struct{}
	// servers has every host that was sent it. Only the last is still asked.
	servers []*server
}

func (d *Depot) supply(p Parcel) *supply {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.supplies == nil {
		d.supplies = map[string]map[string]*supply{}
	}
	if d.supplies[p.Name] == nil {
		d.supplies[p.Name] = map[string]*supply{}
	}
	if d.supplies[p.Name][p.Version] == nil {
		wanted, release := context.WithCancel(context.Background())
		d.supplies[p.Name][p.Version] = &supply{fetches: make(chan struct{}, maxFetches), wanted: wanted, release: release, turn: make(chan struct{}, 1)}
	}
	return d.supplies[p.Name][p.Version]
}

// Release has the hosts drop the parcels of a name, which none is being delivered.
// It ends any upload of them, and waits for that.
func (d *Depot) Release(name string) {
	d.mu.Lock()
	versions := d.supplies[name]
	delete(d.supplies, name)
	d.mu.Unlock()
	for _, s := range versions {
		s.release()
		s.turn <- struct{}{}
		for _, server := range s.servers {
			server.drop()
		}
		<-s.turn
	}
}

// Close has the hosts drop all parcels. It follows the last delivery.
func (d *Depot) Close() {
	for name := range d.supplies {
		d.Release(name)
	}
}

// Courier delivers parcels to one host.
type Courier struct {
	Depot *Depot
	// Name, User and Address are those by which the cluster's other hosts know it.
	Name, User, Address string
	// Everywhere has it serve on all its addresses, where Address may not be its own or the
	// one that others reach. Jump names the host through which it is reached, if any.
	Everywhere bool
	Jump       string
	// Connect returns a connection that nothing else uses.
	Connect func() Conn
	Notice  func(string)
}

// Deliver puts a parcel on the host, checks its digest, and calls use with a path from
// which the admin or root can read it. If it cannot, or the courier is nil, it returns
// false and the caller must send the bytes itself.
func (c *Courier) Deliver(ctx context.Context, p Parcel, use func(path string) error) (delivered bool, err error) {
	if c == nil || c.Address == "" || p.Size < MinSize {
		return false, nil
	}
	s := c.Depot.supply(p)
	s.fetches <- struct{}{}
	defer func() { <-s.fetches }()
	var failed *server
	var why error
	for ctx.Err() == nil {
		from, isOwn := c.awaitServer(ctx, s, p, failed, why)
		if from == nil {
			break
		}
		if isOwn {
			return true, use(from.path)
		}
		var held *holding
		held, why = c.fetch(ctx, p, from)
		if why == nil {
			s.futile.Store(0)
			err = use(held.path)
			held.drop()
			return true, err
		}
		failed = from
	}
	return false, ctx.Err()
}

// awaitServer returns the host to fetch from, or nil. If there is none but one that has
// failed, the courier's own host takes over, since it must be sent the parcel anyway.
func (c *Courier) awaitServer(ctx context.Context, s *supply, p Parcel, failed *server, why error) (from *server, isOwn bool) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, false
	}
	from, needsUpload := s.serverAfter(failed)
	if !needsUpload {
		<-s.turn
		return from, false
	}
	served := make(chan *server, 1)
	go func() {
		defer func() { <-s.turn }()
		own := c.serve(s.wanted, p, why)
		if own != nil {
			s.servers = append(s.servers, own)
		}
		served <- own
	}()
	select {
	case own := <-served:
		return own, true
	case <-ctx.Done():
		return nil, false
	}
}

// serverAfter returns the last server, unless that has failed. Then it says whether to make another.
func (s *supply) serverAfter(failed *server) (from *server, needsUpload bool) {
	if s.futile.Load() > maxFutile || s.wanted.Err() != nil {
		return nil, false
	}
	if n := len(s.servers); n > 0 && s.servers[n-1] != failed {
		return s.servers[n-1], false
	}
	uploads := s.futile.Add(1)
	return nil, uploads <= maxFutile
}

// serve returns nil if the host cannot hold the parcel. why is its failure to fetch it, if it has tried.
func (c *Courier) serve(ctx context.Context, p Parcel, why error) *server {
	size := fmt.Sprintf("%.0f MB", float64(p.Size)/1e6)
	if why != nil && ctx.Err() == nil {
		c.Notice(fmt.Sprintf("gets %s of files from this workstation: %v", size, why))
	}
	s, err := c.upload(ctx, p)
	if err != nil && why == nil && ctx.Err() == nil {
		c.Notice(fmt.Sprintf("cannot hold %s of files for other hosts: %v", size, err))
	}
	return s
}
