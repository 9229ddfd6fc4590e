package worker

import (
	"context"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/hardware"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/state"
)

func (w *Worker) specOf(m *state.Machine, domain string) spec.Spec {
	s := spec.Spec{
		ID: m.ID, Network: m.Network, Hostname: m.Name, Domain: domain, Address: m.Address,
		AdminUser: m.AdminUser, AuthorizedKeys: m.Keys, SSHPort: m.SSHPort, Deallocations: m.Deallocations,
		Distribution: m.Image.Distribution, Image: m.Image.Stored, Rootfs: m.Rootfs,
		Hardware: hardware.Of(m), NoSSH: m.SilencedBy != "",
	}
	if m.Endpoint != "" {
		s.Aliases = []string{m.Endpoint}
	}
	if m.Token != "" {
		s.Identity = spec.Identity{Home: w.Home, Machine: m.ID, Subscription: arm.LastSegment(arm.SubscriptionID(m.Owner)), Token: m.Token}
	}
	return s
}

// drive brings a machine's node to the power that it is meant to have.
func (w *Worker) drive(ctx context.Context, m *state.Machine, domain string) error {
	switch {
	case m.Image.Windows:
		return nil
	case m.Power == state.PowerDeleted:
		return w.Nodes.Delete(ctx, m.ID)
	case m.Power != state.PowerOn:
		return w.Nodes.Stop(ctx, m.ID)
	case m.Stale:
		if err := w.Nodes.Stop(ctx, m.ID); err != nil {
			return err
		}
	}
	return w.Nodes.Start(ctx, w.specOf(m, domain))
}

func (w *Worker) keepImage(ctx context.Context, id, source string) error {
	if source == "" {
		return w.Nodes.DeleteImage(ctx, id)
	}
	return w.Nodes.Capture(ctx, source, id)
}
