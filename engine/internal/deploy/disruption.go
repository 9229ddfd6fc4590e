package deploy

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// Change is what a build would do with one resource.
type Change struct {
	Type string `json:"type"`
	Name string `json:"name"`
	// Action is create, update, unchanged, needs-replace, replace, orphan,
	// delete, foreign or adopt.
	Action  string   `json:"action"`
	Reasons []string `json:"reasons"`
	// Restarts is set on an update that restarts a VM, or a pool's nodes.
	Restarts bool `json:"restarts,omitempty"`
	// Shrinks is set on an update by which a pool may lose nodes.
	Shrinks bool `json:"shrinks,omitempty"`
}

func newChange(c azure.Change) Change {
	change := Change{Type: c.Type, Name: c.Name, Action: string(c.Action), Reasons: list.OrEmpty(c.Reasons), Restarts: c.Restarts, Shrinks: c.Shrinks}
	if c.Kept != "" {
		change.Reasons = append(change.Reasons, costOfOrphan(c.Type)+"; --prune leaves it, since "+c.Kept)
	} else if c.Action == azure.Orphan {
		change.Reasons = append(change.Reasons, costOfOrphan(c.Type)+"; --prune deletes it")
	}
	return change
}

// Disruption is what a build does only once it has been confirmed.
type Disruption struct {
	Deleted []event.Resource
	// Kept are the orphans that pruning leaves.
	Kept []event.Resource
	// Restarted are the updates that restart a VM, or a pool's nodes.
	Restarted []Change
	// Shrunk are the updates by which a pool may lose nodes.
	Shrunk []Change
}

// Changes compares a cluster with what exists.
func (d *Deployment) Changes(ctx context.Context, cluster resources.Cluster) ([]azure.Change, error) {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	options := d.CloudOptions()
	options.Foresee = true
	return d.Cloud.Changes(ctx, cluster, options)
}

// Describe lists the changes for a plan, with the hosts that a lower count removes.
func (d *Deployment) Describe(changes []azure.Change) []Change {
	described := list.Map(changes, newChange)
	for _, h := range d.surplus {
		described = append(described, Change{Type: "host", Name: h.Name, Action: string(azure.Delete), Reasons: []string{"it is beyond the count of " + h.Block}})
	}
	return list.OrEmpty(described)
}

// Ask has those of the changes confirmed that delete or restart something.
func (d *Deployment) Ask(changes []azure.Change) error {
	var asked Disruption
	for _, h := range d.surplus {
		asked.Deleted = append(asked.Deleted, event.Resource{Type: "host", Name: h.Name, Owned: true})
	}
	// Unless told to, a build replaces only what holds nothing.
	told := len(d.Replace) > 0 || d.Prune
	for _, change := range changes {
		deletes := told && (change.Action == azure.Replace || change.Action == azure.Delete) && !slices.Contains(declared.Temporary(d.Config), change.Machine)
		if deletes {
			asked.Deleted = append(asked.Deleted, event.Resource{Type: change.Type, Name: change.Name, Owned: true})
		}
		if change.Restarts {
			asked.Restarted = append(asked.Restarted, newChange(change))
		}
		if change.Shrinks {
			asked.Shrunk = append(asked.Shrunk, newChange(change))
		}
		if deletes || change.Restarts {
			d.disruptions = append(d.disruptions, change)
		}
	}
	if len(asked.Deleted)+len(asked.Restarted)+len(asked.Shrunk) == 0 || d.Confirm == nil {
		return nil
	}
	asked.Kept = d.keptFromPruning(changes)
	return d.Confirm(asked)
}

func (d *Deployment) keptFromPruning(changes []azure.Change) (kept []event.Resource) {
	for _, change := range changes {
		if d.Prune && change.Kept != "" {
			kept = append(kept, event.Resource{Type: change.Type, Name: change.Name, Owned: true, Keep: true, Reason: change.Kept})
		}
	}
	return kept
}

// confirmLateRestarts asks about a start task that has changed only with the hosts
// which this build made or deleted, and so could not be foreseen.
func (d *Deployment) confirmLateRestarts(ctx context.Context, cluster resources.Cluster, options azure.DeployOptions) error {
	if d.Confirm == nil || !slices.ContainsFunc(d.Existing.Hosts, func(h azure.Host) bool { return slices.Contains(options.Only, h.Machine) }) {
		return nil
	}
	changes, err := d.Cloud.Changes(ctx, cluster, options)
	var asked Disruption
	for _, change := range changes {
		confirmed := slices.ContainsFunc(d.disruptions, func(c azure.Change) bool { return c.Type == change.Type && c.Name == change.Name })
		if change.Restarts && !confirmed {
			asked.Restarted = append(asked.Restarted, newChange(change))
		}
	}
	if asked.Restarted == nil {
		return err
	}
	if d.Confirm(asked) != nil {
		return fmt.Errorf("the new start task of %s was not confirmed, so it keeps its old one; run azrig build again, with --yes if there is no terminal", asked.Restarted[0].Name)
	}
	return nil
}

// Disrupted returns the hosts that [Deployment.Run] is to delete or restart, and a cluster
// that has them all. That is nil if the deployment disrupts nothing.
func (d *Deployment) Disrupted(ctx context.Context) (*hosts.Cluster, []*hosts.Host, error) {
	if len(d.surplus)+len(d.disruptions) == 0 {
		return nil, nil, nil
	}
	orphans, err := d.prunedHosts(ctx)
	if err != nil {
		return nil, nil, err
	}
	existing := d.Existing.Snapshot
	existing.Orphans = orphans
	c := hosts.New(d.Config, existing)
	surplus := hosts.Names(d.surplus)
	return c, list.Filter(c.Hosts, func(h *hosts.Host) bool {
		id := strings.ToLower(h.Azure().ResourceID) + "/"
		return slices.Contains(surplus, h.Name) || slices.ContainsFunc(d.disruptions, func(change azure.Change) bool {
			return strings.Contains(id, strings.ToLower("/"+change.Type+"/"+change.Name+"/"))
		})
	}), nil
}

// prunedHosts lists those of the machines that have left the config and are to be deleted.
func (d *Deployment) prunedHosts(ctx context.Context) ([]azure.Host, error) {
	kinds := map[string]resources.Kind{"virtualmachines": resources.VM, "virtualmachinescalesets": resources.ScaleSet}
	orphans := d.Config.Cluster
	orphans.Machines = nil
	for _, change := range d.disruptions {
		if kind, ok := kinds[strings.ToLower(path.Base(change.Type))]; ok && change.Action == azure.Delete {
			orphans.Machines = append(orphans.Machines, resources.Machine{Kind: kind, Name: change.Name, Count: 1})
		}
	}
	if orphans.Machines == nil {
		return nil, nil
	}
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	found, err := d.Cloud.Inventory(ctx, orphans)
	return found.Hosts, err
}
