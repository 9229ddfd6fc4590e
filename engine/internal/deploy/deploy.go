// Package deploy brings a cluster's resources in Azure to what its config says: it
// compares them, asks about what would be lost, and writes. Start with [Deployment].
package deploy

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

// Cloud is Azure's Resource Manager.
type Cloud interface {
	Inventory(context.Context, resources.Cluster) (azure.Inventory, error)
	Preflight(context.Context, resources.Cluster, azure.PreflightOptions) ([]preflight.Finding, error)
	Changes(context.Context, resources.Cluster, azure.DeployOptions) ([]azure.Change, error)
	AcceptTerms(context.Context, resources.Cluster, azure.DeployOptions) ([]azure.Terms, error)
	DeployWith(context.Context, resources.Cluster, azure.DeployOptions, func(azure.Progress)) (azure.Deployed, error)
	DeleteInstances(context.Context, resources.Cluster, []azure.Host, func(azure.Progress)) error
	RecordUses(context.Context, resources.Cluster, azure.Uses) error
	Undo(context.Context, resources.Cluster, azure.Deployed, func(azure.Progress)) (azure.Destroyed, error)
}

// Options says what a build may do beyond creating and updating.
type Options struct {
	// Replace names machines, or single VMs of them, to delete and make again.
	Replace []string
	// Prune deletes what has left the config, and Adopt takes over what is nobody's.
	Prune, Adopt bool
	// AcceptTerms accepts the images' marketplace terms for the subscription.
	AcceptTerms bool
	// SkipChecks names preflight checks to leave out, or is "all".
	SkipChecks []string
}

// Skipped returns the checks to leave out.
func (o Options) Skipped() ([]preflight.Check, error) {
	var checks []preflight.Check
	for _, name := range o.SkipChecks {
		if name == "all" {
			return preflight.Checks(), nil
		}
		check, err := preflight.ParseCheck(name)
		if err != nil {
			return nil, failure.Usagef("%v", err)
		}
		checks = append(checks, check)
	}
	if o.AcceptTerms {
		checks = append(checks, preflight.CheckTerms)
	}
	return checks, nil
}

// Check catches a mistyped name.
func (o Options) Check(cfg *config.Config) error {
	for _, name := range o.Replace {
		if !slices.ContainsFunc(cfg.Cluster.Machines, func(m resources.Machine) bool {
			return m.Name == name || m.Kind == resources.VM && slices.Contains(m.HostNames(), name)
		}) {
			return failure.Usagef("--replace takes a machine of the config, or one of its VMs, and %q is neither", name)
		}
	}
	_, err := o.Skipped()
	return err
}

// Deployment is all that one build writes to Azure, but for images.
type Deployment struct {
	Options
	// Resize, if set, changes a machine's count.
	Resize *Resize
	// Timeout bounds each piece of Azure's work.
	Timeout time.Duration
	// Confirm, if set, is shown what is to be deleted or restarted, and may refuse with an error.
	Confirm func(Disruption) error

	Config   *config.Config
	Events   *event.Sink
	Cloud    Cloud
	Existing *hosts.Latest
	Secrets  *Secrets
	// Wanted returns the cluster that is needed now, and PublicKey the key for its new machines.
	Wanted    func() resources.Cluster
	PublicKey func() string
	// Amend, if set, has the last word on the options of a whole deployment.
	Amend func(*azure.DeployOptions)
	// Pending, if set, is told what [Deployment.Run] has yet to write.
	Pending func(azure.Pending)

	// surplus is what a lower count removes.
	surplus []*hosts.Host
	// disruptions are the confirmed changes that delete or restart something.
	disruptions []azure.Change
	// abandoned has the new hosts of a replacement that failed.
	deployed, abandoned azure.Deployed
}

// CloudOptions adds a resize, the secrets that have changed and the notes to the operator's options.
func (d *Deployment) CloudOptions() azure.DeployOptions {
	options := azure.DeployOptions{Replace: d.Replace, Prune: d.Prune, Adopt: d.Adopt, Rotated: d.Secrets.Rotated, Notes: hosts.Notes(d.Config)}
	options.Retry = d.setsToRetry()
	if d.Resize != nil {
		options.Holds = map[string]azure.Hold{d.Resize.Machine: {Count: d.Resize.Count}}
	}
	return d.amended(options)
}

func (d *Deployment) amended(options azure.DeployOptions) azure.DeployOptions {
	if d.Amend != nil {
		d.Amend(&options)
	}
	return options
}

// Disrupts reports whether [Deployment.Run] is to delete or restart something that is in use.
func (d *Deployment) Disrupts() bool { return len(d.surplus)+len(d.disruptions)+len(d.Replace) > 0 }

// Run deploys the cluster, and deletes the hosts beyond its counts.
func (d *Deployment) Run(ctx context.Context) error {
	options := d.CloudOptions()
	options.PublicKey = d.PublicKey()
	options.Pending = d.Pending
	options.Restart = slices.ContainsFunc(d.disruptions, func(c azure.Change) bool { return c.Restarts })
	digests, err := d.Secrets.notes(ctx, d.Wanted())
	if err != nil {
		return err
	}
	options.Notes = append(options.Notes, digests...)
	return deadline.Cloud(ctx, d.Timeout, func(limited context.Context) error {
		if err := d.acceptTerms(limited, options); err != nil {
			return err
		}
		d.Existing.Outdate()
		// Azure would try again to make those that failed, and so fail the deployment.
		if err := d.shrink(limited, true); err != nil {
			return err
		}
		deployed, err := d.Cloud.DeployWith(limited, d.Wanted(), options, d.Events.Progress)
		d.deployed = d.deployed.Then(deployed)
		if err != nil {
			return err
		}
		d.Secrets.Rotated = nil
		d.warnOfOrphans()
		if err := d.shrink(limited, false); err != nil {
			return err
		}
		if err := d.noteLateSecrets(limited, len(digests)); err != nil {
			return err
		}
		if err := d.Existing.Refresh(ctx); err != nil {
			return err
		}
		d.recordUses(limited)
		d.remarkOnCounts()
		return nil
	})
}

// Again prepares for another [Deployment.Run], which must not repeat what the last has done.
func (d *Deployment) Again(ctx context.Context) error {
	d.Replace = list.Filter(d.Replace, func(name string) bool { return declared.HasStartTask(d.Config, name) })
	if d.Secrets.Rotated == nil {
		return nil
	}
	d.Secrets.Rotated = nil
	return d.Secrets.Compare(ctx, d.Wanted(), d.Existing.Snapshot, d.Replace)
}

// noteLateSecrets is for those that only the deployment has made, such as the key of a new storage account.
func (d *Deployment) noteLateSecrets(ctx context.Context, noted int) error {
	digests, err := d.Secrets.notes(ctx, d.Wanted())
	if err != nil || len(digests) == noted {
		return err
	}
	_, err = d.Cloud.DeployWith(ctx, d.Wanted(), d.amended(azure.DeployOptions{PublicKey: d.PublicKey(), Notes: digests}), nil)
	return err
}

func (d *Deployment) acceptTerms(ctx context.Context, options azure.DeployOptions) error {
	if !d.AcceptTerms {
		return nil
	}
	accepted, err := d.Cloud.AcceptTerms(ctx, d.Wanted(), options)
	for _, terms := range accepted {
		d.Events.Inform(fmt.Sprintf("Accepted the terms of %s:%s:%s for the subscription", terms.Plan.Publisher, terms.Plan.Product, terms.Plan.Name), terms.Link)
	}
	return err
}

// warnOfOrphans leaves out a build VM, which its capture deletes.
func (d *Deployment) warnOfOrphans() {
	builders := declared.BuildMachines(d.Config)
	byCost := map[string][]string{}
	var resting []string
	for _, orphan := range d.deployed.Orphans {
		name := path.Base(orphan.Type) + " " + orphan.Name
		switch {
		case slices.ContainsFunc(builders, func(vm string) bool { return image.IsPartOf(vm, orphan.Name) }):
		// The config still has it for the sake of its build VMs. Such is their NAT gateway.
		case len(builders) > 0 && d.Config.Cluster.Declares(orphan.Type, orphan.Name):
			resting = append(resting, name)
		default:
			cost := costOfOrphan(orphan.Type)
			byCost[cost] = append(byCost[cost], name)
		}
	}
	for _, cost := range slices.Sorted(maps.Keys(byCost)) {
		d.Events.Warn("No longer in the config, and "+cost, strings.Join(byCost[cost], ", ")+". Add --prune to delete them.")
	}
	if kept := list.Map(d.deployed.Kept, func(r azure.Resource) string { return path.Base(r.Type) + " " + r.Name }); len(kept) > 0 {
		d.Events.Warn("No longer in the config, but kept and still billed", strings.Join(kept, ", ")+". To delete kept data, put its block back with keep = false.")
	}
	if len(resting) > 0 {
		d.Events.Warn("Needed only while an image is built, and still billed", strings.Join(resting, ", ")+". Add --prune to delete them until then.")
	}
}

func costOfOrphan(resourceType string) string {
	if slices.Contains([]string{"subnets", "virtualNetworkPeerings", "routes", "roleAssignments"}, path.Base(resourceType)) {
		return "still in effect"
	}
	return "still billed"
}

// recordUses lets the owners of what the cluster uses see that it does.
func (d *Deployment) recordUses(ctx context.Context) {
	uses := declared.Uses(d.Config)
	uses.Accounts = slices.DeleteFunc(uses.Accounts, d.Existing.OwnsNamed)
	uses.Servers = slices.DeleteFunc(uses.Servers, d.Existing.OwnsNamed)
	if err := d.Cloud.RecordUses(ctx, d.Config.Cluster, uses); err != nil {
		d.Events.Warn("What this cluster uses of others' could not be recorded, so their destroy may not spare it", err.Error())
	}
}

// Preflight judges a change of counts.
func (d *Deployment) Preflight(ctx context.Context, options azure.DeployOptions) ([]preflight.Finding, error) {
	skip, _ := d.Skipped() // checked already
	return d.Cloud.Preflight(ctx, d.Wanted(), azure.PreflightOptions{DeployOptions: options, Skip: skip})
}

// Rescale makes a change of counts.
func (d *Deployment) Rescale(ctx context.Context, options azure.DeployOptions) error {
	options.PublicKey = d.PublicKey()
	deployed, err := d.Cloud.DeployWith(ctx, d.Wanted(), options, d.Events.Progress)
	if err != nil {
		d.abandoned = deployed
	}
	return err
}

// RunLate deploys some machines of a cluster that is complete only now, as with its start tasks.
func (d *Deployment) RunLate(ctx context.Context, cluster resources.Cluster, only []string) error {
	options := d.CloudOptions()
	options.Prune = false
	options.PublicKey = d.PublicKey()
	options.Only = only
	if err := d.confirmLateRestarts(ctx, cluster, options); err != nil {
		return err
	}
	options.Restart = true
	d.Existing.Outdate()
	deployed, err := d.Cloud.DeployWith(ctx, cluster, options, d.Events.Progress)
	d.deployed.Created = append(d.deployed.Created, deployed.Created...)
	return err
}

// Undo deletes what the build created, after it has failed.
func (d *Deployment) Undo(ctx context.Context) {
	d.Events.Inform("Deleting what this build created", "")
	d.Existing.Outdate()
	for _, deployed := range []azure.Deployed{d.abandoned, d.deployed} {
		if _, err := d.Cloud.Undo(ctx, d.Config.Cluster, deployed, d.Events.Progress); err != nil {
			d.Events.Fail(err)
		}
	}
}
