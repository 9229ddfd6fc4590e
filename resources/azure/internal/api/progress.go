package api

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"azrig/resources/azure"
)

// Reporter is a progress function that is safe for concurrent use.
type Reporter func(azure.Progress)

// NewReporter accepts nil, which reports nothing.
func NewReporter(report func(azure.Progress)) Reporter {
	var mu sync.Mutex
	return func(p azure.Progress) {
		mu.Lock()
		defer mu.Unlock()
		if report != nil {
			report(p)
		}
	}
}

// Updating tells of some resources, by key, as updated. A deployment says "create" of every write.
func (report Reporter) Updating(updated map[string]bool) Reporter {
	return func(p azure.Progress) {
		state := map[string]string{azure.StateCreating: azure.StateUpdating, azure.StateCreated: azure.StateUpdated}[p.State]
		if state != "" && updated[Key(p.Type, p.Name)] {
			p.State = state
		}
		report(p)
	}
}

// Track runs an action on a resource, reporting its start and its end.
func (report Reporter) Track(resourceType, name, during, after string, action func() error) error {
	start := time.Now()
	report(azure.Progress{Type: resourceType, Name: name, State: during})
	err := Explain(action(), resourceType, name)
	if failure, ok := errors.AsType[*azure.Failure](err); ok {
		report(azure.Progress{Type: resourceType, Name: name, State: azure.StateFailed, Elapsed: time.Since(start), Failure: failure})
		return err
	}
	if err != nil {
		return fmt.Errorf("%s %w", during, err)
	}
	report(azure.Progress{Type: resourceType, Name: name, State: after, Elapsed: time.Since(start)})
	return nil
}
