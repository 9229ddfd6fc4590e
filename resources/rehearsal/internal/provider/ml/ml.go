// Package ml is Microsoft.MachineLearningServices. Start with [Provider].
package ml

import (
	"cmp"
	"strconv"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/compute"
	"azrig/resources/rehearsal/internal/provider/keyvault"
	"azrig/resources/rehearsal/internal/provider/network"
	"azrig/resources/rehearsal/internal/provider/pools"
	"azrig/resources/rehearsal/internal/provider/quota"
	"azrig/resources/rehearsal/internal/state"
)

const clusterPath = "properties.properties"

var (
	workspaceName = pattern.New(`^[a-zA-Z0-9][-\w]{2,32}$`)
	computeName   = pattern.New(`^[a-zA-Z][-a-zA-Z0-9]{1,22}[a-zA-Z0-9]$`)
)

// Provider returns workspaces and their compute clusters.
func Provider() provider.Provider {
	const (
		versions  = "2022-05-01 2022-10-01 2023-04-01 2023-10-01 2024-04-01 2024-10-01 2025-04-01 2025-06-01"
		workspace = "resourceGroups/*/" + arm.TypeMLWorkspace + "/*"
		locations = "Microsoft.MachineLearningServices/locations"
	)
	return provider.Provider{
		Kinds: []provider.Kind{
			{Name: arm.TypeMLWorkspace, Names: workspaceName, Put: putWorkspace, Erased: retainWorkspace},
			{Name: arm.TypeMLCompute, Names: computeName, Unlisted: true, Put: putCompute, Show: showCompute},
		},
		Versions: map[string]string{arm.TypeMLWorkspace: versions, locations: versions},
		Routes: map[string]provider.Handler{
			"DELETE " + workspace:                         deleteWorkspace,
			"DELETE " + workspace + "/computes/*":         deleteCompute,
			"POST " + workspace + "/computes/*/listNodes": listNodes,
			"GET " + locations + "/*/usages":              provider.Reading(listUsages),
			"GET " + locations + "/*/vmSizes": pools.ListSizes(func(size resources.Size) document.Object {
				return document.Object{"name": size.Name, "family": size.QuotaFamily, "vCPUs": size.VCPUs, "supportedComputeTypes": []string{"AmlCompute"}}
			}),
		},
	}
}

func putWorkspace(w *provider.Write) error {
	for _, needed := range [][2]string{{"storageAccount", arm.TypeAccount}, {"keyVault", arm.TypeVault}, {"applicationInsights", arm.TypeInsights}} {
		if w.Cloud.Visible(w.Body.Text("properties."+needed[0]), needed[1]) == nil {
			return arm.BadRequest("ValidationError", "Missing dependent resources in workspace json: %s was not found.", needed[0])
		}
	}
	switch {
	case !w.Body.Has("identity.type"):
		return arm.BadRequest("ValidationError", "A workspace needs a managed identity.")
	case w.Cloud.Retained[w.Key()]:
		return arm.BadRequest("BadRequest", "Soft-deleted workspace exists. Please purge or recover it.")
	}
	if w.Old == nil {
		admitToVault(w.Cloud.Visible(w.Body.Text("properties.keyVault"), arm.TypeVault), w.Body.Text("identity.principalId"))
	}
	return w.Fixed("properties.", "storageAccount", "keyVault")
}

// admitToVault is how a new workspace lets itself in. A later PUT of the vault that omits the policy drops it.
func admitToVault(vault *state.Resource, principal string) {
	if !vault.Body.Bool("properties.enableRbacAuthorization") {
		policy := document.Object{"tenantId": arm.Tenant, "objectId": principal, "permissions": document.Object{"secrets": []any{"all"}}}
		vault.Body.Set(keyvault.PoliciesPath, append(vault.Body.Objects(keyvault.PoliciesPath), policy))
	}
}

// retainWorkspace keeps the id of a workspace, which Azure deletes only softly unless told otherwise.
func retainWorkspace(c *provider.Change, r *state.Resource) {
	if !r.Purging {
		c.Retained[r.Key()] = true
	}
}

func deleteWorkspace(backend provider.Backend, q *arm.Request) (arm.Reply, error) {
	err := backend.Update(q.Context, func(c *provider.Change) error {
		if r := c.Find(q.Path); r != nil {
			r.Purging = q.Query.Get("forceToPurge") == "true"
		}
		return nil
	})
	if err != nil {
		return arm.Reply{}, err
	}
	return provider.Delete(backend, q)
}

func deleteCompute(backend provider.Backend, q *arm.Request) (arm.Reply, error) {
	if !arm.OneOf(q.Query.Get("underlyingResourceAction"), "Delete", "Detach") {
		return arm.Reply{}, arm.BadRequest("BadArgument", "The query parameter underlyingResourceAction must be Delete or Detach.")
	}
	return provider.Delete(backend, q)
}

// putCompute only stores a compute of any other type than AmlCompute.
func putCompute(w *provider.Write) error {
	if err := w.Fixed("properties.", "computeType"); err != nil || !w.Body.Is("properties.computeType", "AmlCompute") {
		return err
	}
	cluster := w.Body.Object(clusterPath).Clone()
	w.Body.Set(clusterPath, cluster)
	p, err := settleCluster(w, cluster)
	if err != nil {
		return err
	}
	subnet, err := pools.Join(w, cluster.Text("subnet.id"))
	if err != nil {
		return err
	}
	next := &state.Pool{Address: cmp.Or(w.Pool, &state.Pool{}).Address, Dedicated: cluster.Int("scaleSettings.minNodeCount")}
	w.Pool = next
	if cluster.Is("vmPriority", "LowPriority") {
		next.Spot = next.Dedicated
		next.Dedicated = 0
	}
	if next.Address == "" && cluster.Bool("enableNodePublicIp") {
		next.Address, err = network.FreePublicAddress(w.Cloud.State)
		if err != nil {
			return err
		}
	}
	plan, err := pools.PlanResize(w, p, subnet)
	at := quota.RegionOf(w.Resource)
	if why := quota.Shortfall(w.Cloud.View, ownQuota(at), nodesIn(w.Cloud.State, at), plan.Fresh, fault.Quota, fault.LateQuota); why != "" {
		return arm.BadRequest("ClusterMinNodesExceedCoreQuota", "%s", why)
	}
	if err == nil {
		pools.Resize(w, plan)
	}
	return err
}

// settleCluster checks the settings, and rewrites them as the service does.
func settleCluster(w *provider.Write, cluster document.Object) (state.Profile, error) {
	p := state.Profile{Size: cluster.Text("vmSize"), AdminUser: cmp.Or(cluster.Text("userAccountCredentials.adminUserName"), "_azbatch")}
	if size, known := resources.LookupSize(p.Size); known {
		p.Size = size.Name
	}
	cluster.Set("vmSize", strings.ToUpper(p.Size))
	cluster.Default("vmPriority", "Dedicated")
	cluster.Default("enableNodePublicIp", true)
	if arm.OneOf(cluster.Text("remoteLoginPortPublicAccess"), "", "NotSpecified") {
		cluster.Set("remoteLoginPortPublicAccess", map[bool]string{false: "Enabled", true: "Disabled"}[cluster.Has("subnet")])
	}
	idle, valid := pools.ParseISO(cmp.Or(cluster.Text("scaleSettings.nodeIdleTimeBeforeScaleDown"), "PT2M"))
	least := cluster.Int("scaleSettings.minNodeCount")
	most := cluster.Int("scaleSettings.maxNodeCount")
	p.Keys = cluster.Texts("userAccountCredentials.adminUserSshPublicKey")
	switch {
	case !valid || !cluster.Has("scaleSettings.maxNodeCount") || least < 0 || least > most:
		return p, arm.BadRequest("InvalidScaleSettings", "Scale settings need a maxNodeCount of at least minNodeCount, and an idle time in ISO 8601.")
	case !arm.OneOf(cluster.Text("vmPriority"), "Dedicated", "LowPriority"):
		return p, arm.BadRequest("BadArgument", "The vmPriority must be Dedicated or LowPriority.")
	case len(p.Keys) > 0 && (!compute.AcceptableKey(p.Keys[0]) || !strings.HasPrefix(p.Keys[0], "ssh-rsa ")):
		return p, arm.BadRequest("InvalidPropertyValue", "The specified AdminUserSshPublicKey is not a base64 encoded valid RSA key.")
	case !cluster.Bool("enableNodePublicIp") && !cluster.Has("subnet"):
		return p, arm.BadRequest("BadArgument", "A compute without public IP addresses needs a subnet.")
	}
	cluster.Set("scaleSettings.nodeIdleTimeBeforeScaleDown", pools.FormatISO(idle))
	cluster.Delete("userAccountCredentials.adminUserPassword")
	return p, cmp.Or(pools.CheckSize(p.Size),
		w.Fixed(clusterPath+".", "vmSize", "vmPriority", "subnet", "enableNodePublicIp", "remoteLoginPortPublicAccess", "userAccountCredentials"))
}

func nodeState(m *state.Machine) string {
	switch {
	case m.Power == state.PowerDeleted:
		return "leaving"
	case m.Status == arm.Failed:
		return "unusable"
	case m.Power != state.PowerOn:
		return "preempted"
	case m.Status != arm.Succeeded:
		return "preparing"
	}
	return "idle"
}

func showCompute(s *provider.View, r *state.Resource, body document.Object) {
	if r.Pool == nil {
		return
	}
	nodes := s.MachinesOf(r)
	counts := document.Object{}
	for _, name := range []string{"idle", "running", "preparing", "unusable", "leaving", "preempted"} {
		counts[name+"NodeCount"] = len(arm.Filter(nodes, func(m *state.Machine) bool { return nodeState(m) == name }))
	}
	body.Object(clusterPath).Merge(document.Object{
		"currentNodeCount": len(nodes), "targetNodeCount": r.Pool.Dedicated + r.Pool.Spot, "nodeStateCounts": counts, "allocationState": pools.AllocationState(nodes),
		"errors": arm.Map(r.Pool.Errors, func(e *arm.Error) document.Object { return document.Object{"error": e} }),
	})
}

func listNodes(backend provider.Backend, q *arm.Request) (arm.Reply, error) {
	if err := pools.Restore(q.Context, backend, q.Subject()); err != nil {
		return arm.Reply{}, err
	}
	return provider.Reading(showNodes)(backend, q)
}

func showNodes(s *provider.View, q *arm.Request) (arm.Reply, error) {
	r, err := s.Resource(q.Subject())
	if err != nil {
		return arm.Reply{}, err
	}
	if r.Pool == nil {
		return arm.Reply{}, arm.BadRequest("BadArgument", "Only a compute of the type AmlCompute lists its nodes.")
	}
	return arm.OK(document.Object{"nodes": arm.Map(s.MachinesOf(r), func(m *state.Machine) document.Object {
		node := document.Object{"nodeId": pools.NodeID(m), "nodeState": nodeState(m), "privateIpAddress": m.Address.String()}
		if r.Pool.Address != "" {
			node["publicIpAddress"] = r.Pool.Address
			node["port"] = nodePort(m)
		}
		return node
	})}), nil
}

// ownQuota is the same place in Machine Learning's own quota.
func ownQuota(r quota.Region) quota.Region {
	return quota.Region{Subscription: r.Subscription + "/ml", Location: r.Location}
}

func nodesIn(s *state.State, at quota.Region) (machines []*state.Machine) {
	for _, r := range s.Below(at.Subscription, arm.TypeMLCompute) {
		if r.Location() == at.Location {
			machines = append(machines, s.MachinesOf(r)...)
		}
	}
	return machines
}

func listUsages(s *provider.View, q *arm.Request) (arm.Reply, error) {
	at := quota.RegionAt(q.Path)
	names := map[string]string{quota.RegionalCores: "TotalDedicatedCores", quota.SpotCores: "TotalLowPriorityCores"}
	types := map[string]string{quota.RegionalCores: "dedicatedCores", quota.SpotCores: "lowPriorityCores"}
	return arm.OK(document.Object{"value": arm.Map(quota.Usages(s, ownQuota(at), nodesIn(s.State, at)), func(u quota.Usage) document.Object {
		return document.Object{
			"type":  "Microsoft.MachineLearningServices/" + cmp.Or(types[u.Quota], "vmFamily") + "/usages",
			"limit": u.Limit, "unit": "Count", "currentValue": u.Used, "name": document.Object{"value": cmp.Or(names[u.Quota], u.Quota)},
		}
	})}), nil
}

// firstNodePort is the port of a pool's first node at its public address.
const firstNodePort = 50000

func nodePort(m *state.Machine) int {
	number, _ := strconv.Atoi(m.Instance) // it was made from one
	return firstNodePort + number
}

// NodeAt returns the node behind a pool's public address, and whether there is such an address.
func NodeAt(s *state.State, host string, port int) (*state.Machine, bool) {
	for _, r := range s.Resources {
		if r.Pool == nil || r.Pool.Address == "" || r.Pool.Address != host {
			continue
		}
		for _, m := range s.MachinesOf(r) {
			if nodePort(m) == port && r.Body.Is(clusterPath+".remoteLoginPortPublicAccess", "Enabled") {
				return m, true
			}
		}
		return nil, true
	}
	return nil, false
}
