// Package controlplane is the front door of the local cloud. A [Plane] takes an
// HTTP request, checks who sent it, and hands it to a resource provider. Start
// with [Plane.RoundTrip], and with providers.go, which lists the providers.
//
// Its tests drive the whole local cloud, on fake nodes, with azrig's own client.
package controlplane

import (
	"azrig/resources/rehearsal/internal/bastion"
	"azrig/resources/rehearsal/internal/provider/batch"
	"azrig/resources/rehearsal/internal/worker"
	"azrig/resources/rehearsal/internal/workstation"
)

// Plane is one process's use of the local cloud. It is safe for concurrent use.
type Plane struct {
	*worker.Worker
	// Workstation reaches the nodes.
	Workstation *workstation.Workstation

	batch   *batch.Endpoint
	bastion *bastion.Endpoint
}

// New returns a Plane. It touches nothing until it is used.
func New(o worker.Options) *Plane {
	w := worker.New(o, providers())
	station := workstation.New(w)
	return &Plane{
		Worker: w, Workstation: station,
		batch: &batch.Endpoint{Backend: w, Nodes: o.Nodes}, bastion: &bastion.Endpoint{Backend: w, Network: station},
	}
}
