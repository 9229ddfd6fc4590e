package pools

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
)

// poolKind makes a kind of a service.
type poolKind struct{ service }

func (k poolKind) Type() string { return k.describe().poolType }

func (poolKind) Names(m resources.Machine) []string { return []string{m.PoolName()} }

// List leaves pools to AddTo, since only their parents list them.
func (poolKind) List(context.Context, string) ([]*live.Existing, error) { return nil, nil }

// AddTo adds the pools of every workspace or account in the group.
func (k poolKind) AddTo(ctx context.Context, s *live.Survey) error {
	info := k.describe()
	var parents []string
	for _, m := range s.Cluster.Machines {
		if m.Kind == info.kind && !api.ContainsFold(parents, m.Pool.Parent) {
			parents = append(parents, m.Pool.Parent)
		}
	}
	named := len(parents)
	for _, e := range s.All() {
		if e.Is(info.parentType) && !api.ContainsFold(parents, e.Name) {
			parents = append(parents, e.Name)
		}
	}
	for i, parent := range parents {
		err := readPools(ctx, s, k, parent)
		// What is neither the cluster's nor in its config may be closed to it.
		if err != nil && (i < named || s.Owns(s.Find(info.parentType, parent)) || !api.HasStatus(err, http.StatusForbidden)) {
			return api.Explain(err, info.parentType, parent)
		}
	}
	return nil
}

// readPools takes a parent to be absent only if its service says so.
func readPools(ctx context.Context, s *live.Survey, k service, name string) error {
	poolType := k.describe().poolType
	parentType := k.describe().parentType
	parent, err := k.readParent(ctx, s.Cluster.Group, name)
	if api.IsNotFound(err) {
		delete(s.Found, api.Key(parentType, name))
		return nil
	} else if err != nil {
		return err
	}
	s.Found[api.Key(parentType, name)] = parent
	if strings.EqualFold(parent.Provisioning, "Creating") {
		return nil
	}
	pools, err := k.listPools(ctx, s.Cluster.Group, parent)
	for _, e := range pools {
		e.Parent = parent
		e.Spot = poolOf(e).currentSpot > 0
		e.Subnet = poolOf(e).fixed["subnet"]
		poolOf(e).group = s.Cluster.Group
		poolOf(e).Provisioning = strings.EqualFold(e.Provisioning, "Creating")
		s.Found[api.Key(poolType, e.Name)] = e
	}
	return err
}

func (k poolKind) Hosts(ctx context.Context, s *live.Survey, members []*live.Existing) (map[*live.Existing][]azure.Host, error) {
	hosts := map[*live.Existing][]azure.Host{}
	for _, e := range members {
		if e.OtherType != "" || e.Unfinished() {
			continue
		}
		nodes, err := k.nodes(ctx, e)
		if err != nil {
			return nil, api.Explain(err, e.Type, e.Name)
		}
		for i := range nodes {
			completeNode(s, &nodes[i], e)
		}
		slices.SortFunc(nodes, func(a, b azure.Host) int { return strings.Compare(a.Name, b.Name) })
		hosts[e] = nodes
	}
	return hosts, nil
}

// nodeName is short, where a node's id may have 72 characters.
func nodeName(pool, id string) string { return pool + "-" + azure.Digest([]byte(id))[:8] }

func completeNode(s *live.Survey, h *azure.Host, e *live.Existing) {
	h.Machine = path.Base(e.Name)
	h.ResourceID = e.ID
	h.Size = poolOf(e).size
	if size, known := resources.LookupSize(h.Size); known {
		h.Size = size.Name
	}
	h.VMID = azure.Digest([]byte(h.Node.ID))
	h.Name = nodeName(h.Machine, h.Node.ID)
	if s.Owns(e) && poolOf(e).publicKey != "" {
		h.PublicKeys = []string{poolOf(e).publicKey}
	}
	h.State = map[azure.NodeState]azure.HostState{
		azure.NodeIdle: azure.Running, azure.NodeRunning: azure.Running, azure.NodePreparing: azure.Creating,
		azure.NodeStartTaskFailed: azure.Failed, azure.NodeUnusable: azure.Failed, azure.NodePreempted: azure.Evicted, azure.NodeLeaving: azure.Stopped,
	}[h.Node.State]
	h.Deallocated = h.State == azure.Evicted
	if h.State == azure.Failed && h.Failure == nil {
		h.Failure = new(api.NewFailure(e.Type, h.Name, "Unusable", ""))
	}
}
