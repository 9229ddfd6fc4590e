package resources

import (
	"fmt"
	"strings"

	"azrig/resources/internal/arm"
)

// Pool is what a [Machine] has if a service makes and removes its hosts, which
// are then called nodes. Its Subnet may be empty.
type Pool struct {
	// Parent names the workspace or account, in the cluster's group. It is made
	// if it is absent.
	Parent string
	// WaitFor is how many nodes must be ready for a build to succeed.
	WaitFor int
	// UserIdentities are the ids of user-assigned identities for the nodes.
	UserIdentities []string
	// ML is set for an [MLCompute], and Batch for a [BatchPool].
	ML    *MLSettings
	Batch *BatchSettings
}

// PoolName returns a pool's name in a template, which starts with its parent's.
func (m Machine) PoolName() string { return m.Pool.Parent + "/" + m.Name }

// Resized returns a machine with another Count, and what follows from that in a pool.
func (m Machine) Resized(count int) Machine {
	if m.Pool != nil {
		pool := *m.Pool
		if pool.WaitFor == m.Count || pool.WaitFor > count {
			pool.WaitFor = count
		}
		if pool.ML != nil {
			pool.ML = new(*pool.ML)
			pool.ML.MaxNodes = max(pool.ML.MaxNodes, count)
		}
		if pool.Batch != nil {
			pool.Batch = new(*pool.Batch)
			pool.Batch.SpotNodes = min(pool.Batch.SpotNodes, count)
			if m.Spot {
				pool.Batch.SpotNodes = count
			}
		}
		m.Pool = &pool
	}
	m.Count = count
	return m
}

// nodeNames stand for nodes that are still to come, whose names nobody can foresee.
// A start task is for whatever nodes may come, so it has at least one.
func (m Machine) nodeNames() []string {
	names := make([]string, m.Count)
	if m.HasStartTask() && m.Count == 0 {
		names = make([]string, 1)
	}
	for i := range names {
		names[i] = fmt.Sprintf("%s-new%d", m.Name, i+1)
	}
	return names
}

// declareParents returns each workspace and account once, however many pools share it.
func declareParents(c Cluster) (all []arm.Resource) {
	seen := map[string]bool{}
	for _, m := range c.Machines {
		if m.Pool == nil {
			continue
		}
		if key := strings.ToLower(string(m.Kind) + "/" + m.Pool.Parent); !seen[key] {
			seen[key] = true
			all = append(all, declareParent(c, m)...)
		}
	}
	return all
}

func declareParent(c Cluster, m Machine) []arm.Resource {
	if m.Kind == BatchPool {
		return []arm.Resource{arm.NewResource(arm.TypeBatchAccount, m.Pool.Parent, arm.BatchAccount{Allocation: "BatchService"})}
	}
	return declareWorkspace(c, m.Pool.Parent)
}

// completePool is [Machine.complete] for a pool.
func (m Machine) completePool(c Cluster, r arm.Resource) []arm.Resource {
	if m.Subnet != "" {
		r.DependsOn = append(r.DependsOn, c.networkID())
	}
	r.Identity = arm.NewIdentity(m.Identity != nil, m.Pool.UserIdentities...)
	if m.Identity == nil {
		return []arm.Resource{r}
	}
	return []arm.Resource{r, m.Identity.declareRole(c, r)}
}

func enabled(on bool) string {
	if on {
		return "Enabled"
	}
	return "Disabled"
}
