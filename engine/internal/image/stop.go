package image

import (
	"context"
	"errors"
	"fmt"

	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/internal/list"
	"azrig/resources/azure"
)

// Stop is the part of a stop that concerns VMs whose deprovisioning has begun.
type Stop struct {
	stages stages
	// asked are the VMs whose tags say that they are deprovisioning, and found has their real stages.
	asked []*hosts.Host
	found map[*hosts.Host]azure.Stage
}

// BeginStop finds out how far those of the hosts have come, and changes nothing.
// Without a site, their boot logs alone decide.
func (p *Project) BeginStop(ctx context.Context, site Site, stopping []*hosts.Host) Stop {
	s := Stop{stages: stages{p, site}, found: map[*hosts.Host]azure.Stage{}}
	s.asked = list.Filter(stopping, func(h *hosts.Host) bool { return h.VM.Stage == azure.StageDeprovisioning })
	for _, h := range s.asked {
		limited, cancel := context.WithTimeout(ctx, login.AskTimeout)
		s.found[h] = s.stages.ask(limited, h)
		cancel()
		if s.found[h] == azure.StageDeprovisioned {
			h.VM.Stage = azure.StageDeprovisioned // so that nobody tries to log in
		}
	}
	return s
}

// Busy is true of a VM that is still deprovisioning. Stopping it would lose all that was built on it.
func (s Stop) Busy(h *hosts.Host) bool { return s.found[h] == azure.StageDeprovisioning }

// Finish records the stages of the VMs that have been deallocated, and fails if one was left running.
func (s Stop) Finish(ctx context.Context, prices func() map[string]azure.Price) error {
	var problems []error
	for _, h := range s.asked {
		if !s.Busy(h) {
			problems = append(problems, s.stages.set(ctx, h, s.found[h]))
			continue
		}
		cost := "billed as a " + h.VM.Size
		if price, known := prices()[h.VM.Machine]; known {
			cost += fmt.Sprintf(", at %.2f %s an hour", price.PerHour, price.Currency)
		}
		problems = append(problems, fmt.Errorf("%s may still be deprovisioning, so it is left running and %s; finish its image with azrig build, or delete it with azrig destroy", h.Name, cost))
	}
	return errors.Join(problems...)
}
