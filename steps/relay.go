package steps

import (
	"slices"
	"sync"

	"azrig/internal/list"
	"azrig/steps/internal/bundle"
	"azrig/steps/internal/relay"
)

// stock is the large files that hosts hold for each other.
type stock struct {
	depot relay.Depot
	bulks []*bundle.Bulk
}

// bulk returns the same one whenever it is given the same files, since a bulk has a time of its own.
func (s *stock) bulk(files []bundle.File) *bundle.Bulk {
	bulk := bundle.NewBulk(files)
	if known, ok := list.Find(s.bulks, func(known *bundle.Bulk) bool { return known.Name == bulk.Name }); ok {
		return known
	}
	s.bulks = append(s.bulks, bulk)
	return bulk
}

func (r *run) newCourier(host Host) *relay.Courier {
	name := host.Endpoint.Name
	return &relay.Courier{
		Depot: &r.stock.depot, Name: name, User: host.Endpoint.User, Address: host.Peer.Address,
		Everywhere: host.Machine == "", Jump: host.Endpoint.JumpHost(),
		Connect: func() relay.Conn { return r.Fleet.Host(host.Endpoint) },
		Notice:  func(text string) { r.Observer.Notice(name, text) },
	}
}

// courier is nil for a step that has no other host to share its files with.
func (c *converger) courier(s *stage) *relay.Courier {
	if len(s.Hosts) < 2 {
		return nil
	}
	return c.session.Courier
}

// shareBulk has hosts pass on the large files that several need, in one step or in
// several. Each copy is given up once the last of those steps has ended. An early run
// leaves its copies to the next, for the hosts that are late or that it does not know of.
func (r *run) shareBulk(workers *sync.WaitGroup) {
	release := func(name string, stages ...*stage) {
		workers.Go(func() {
			for _, s := range stages {
				<-s.ended
			}
			r.stock.depot.Release(name)
		})
	}
	users := map[*bundle.Bulk][]*stage{}
	for _, s := range r.stages {
		if s.Script == nil || s.Local {
			continue
		}
		release(s.Name, s) // its Copy files
		if s.bundle != nil {
			bulk := r.stock.bulk(bulkOf(s.Files))
			users[bulk] = append(users[bulk], s)
		}
	}
	for bulk, stages := range users {
		if len(stages) == 1 && len(stages[0].Hosts) < 2 && !r.Early.lacksLists() {
			continue
		}
		for _, s := range stages {
			s.bundle.Bulk = bulk
		}
		if r.Early == nil {
			release(bulk.Name, stages...)
		}
	}
}

// bulkOf leaves out a small script, so that steps with the same deps have the same bulk.
func bulkOf(files []bundle.File) []bundle.File {
	if len(files) > 0 && files[0].Size <= maxShared {
		files = files[1:]
	}
	return slices.DeleteFunc(slices.Clone(files), bundle.File.IsLink)
}
