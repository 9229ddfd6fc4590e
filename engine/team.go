package engine

import (
	"fmt"
	"path"
	"slices"

	"azrig/engine/internal/failure"
	"azrig/engine/internal/team"
	"azrig/internal/list"
	"azrig/resources/azure"
)

// admission is the part of a build that judges what becomes of the operators whom the hosts admit.
type admission struct{ *build }

func (a admission) team() team.Team { return a.engine.operator.Team(a.existing.Snapshot) }

// rekeys reports whether the config changes whom the existing hosts admit.
func (a admission) rekeys() bool { return len(a.existing.Hosts) > 0 && a.team().Changes() }

// judge lets admin_keys change only in a build that reaches every host, and keeps its own way in.
func (a admission) judge() error {
	t := a.team()
	if !a.rekeys() {
		return nil
	}
	if a.SkipDeploy || a.narrowed() {
		return failure.Usagef("admin_keys differs from that of the cluster's last build, and only a whole build changes it; run azrig build, or bring this config up to date")
	}
	if !a.engine.operator.CanSignIn(a.existing.Snapshot) { // which is reported where it is needed
		return nil
	}
	if !a.engine.operator.Holds(t.Keys()) {
		return failure.Usagef("admin_keys no longer has the key that you are using, so this build would lock you out; put it back, or have another operator remove it")
	}
	if left, ok := list.Find(a.existing.Resources, a.hasLeftConfig); ok && t.Revokes() && !a.Prune {
		return &azure.RefusedError{Reason: left.Name + " is no longer in the config, so no key can be revoked there", Remedy: "Add --prune to delete it, or put it back."}
	}
	t.Announce(a.events)
	return nil
}

// hasLeftConfig is true of a machine of the cluster's that a build no longer visits.
func (a admission) hasLeftConfig(r azure.Resource) bool {
	isNode := slices.ContainsFunc(a.existing.OnDemand, func(vm azure.Host) bool { return vm.ResourceID == r.ID })
	isMachine := slices.Contains([]string{"virtualMachines", "virtualMachineScaleSets"}, path.Base(r.Type))
	return r.Owned && isMachine && !isNode && !a.config.Cluster.Declares(r.Type, r.Name)
}

// checkStoppedNodes fails if a node that Slurm has made, and that does not run, may admit a revoked key.
func (a admission) checkStoppedNodes(stopped []string) error {
	for _, vm := range a.existing.OnDemand {
		if slices.Contains(stopped, vm.Name) && a.team().MayHoldRevoked(vm) {
			return fmt.Errorf("%s is %s in Azure, so the keys that have left admin_keys are not revoked there; build again once it runs, or has gone", vm.Name, vm.State)
		}
	}
	return nil
}
