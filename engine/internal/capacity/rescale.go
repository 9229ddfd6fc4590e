package capacity

import (
	"context"
	"errors"

	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

// Preflight judges what [Search.Rescale] would do.
func (s *Search) Preflight(ctx context.Context, options azure.DeployOptions) ([]preflight.Finding, error) {
	return s.Deployment.Preflight(ctx, s.withoutShortfalls(options))
}

// Rescale makes a change of counts after the search, such as for hosts in place of unhealthy
// ones. It does not ask again for what the search could not get, and never falls back.
func (s *Search) Rescale(ctx context.Context, options azure.DeployOptions) error {
	growing := list.Filter(s.sets, func(t *set) bool { return options.Spares[t.spec.Name] > 0 })
	options = s.withoutShortfalls(options)
	for _, t := range growing {
		t.establish(s.Existing.Snapshot)
		options.Notes = append(options.Notes, t.noteOfNew())
	}
	err := s.Deployment.Rescale(ctx, options)
	if len(growing) == 0 || !Lacking(err) {
		return err
	}
	if unread := s.Existing.Refresh(ctx); unread != nil {
		return errors.Join(err, unread)
	}
	if undeleted := s.discard(ctx, growing); undeleted != nil {
		return errors.Join(err, undeleted)
	}
	return err
}

func (s *Search) withoutShortfalls(options azure.DeployOptions) azure.DeployOptions {
	for _, t := range s.sets {
		name := t.spec.Name
		if missing := s.Existing.Hold(t.spec).Count - len(s.Existing.HostsOf(name)); missing > 0 {
			options.Spares = with(options.Spares, name, options.Spares[name]-missing)
		}
	}
	return options
}
