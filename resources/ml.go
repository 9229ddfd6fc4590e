package resources

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"azrig/resources/internal/arm"
)

// MLSettings are those of an [MLCompute], whose Count is its least number of nodes.
type MLSettings struct {
	MaxNodes int
	// IdleTime is how long a node beyond the least number may be idle.
	IdleTime time.Duration
	// SSHUser is empty for the cluster's admin.
	SSHUser string
	// PublicSSH opens a port for each node on the service's public address.
	PublicSSH bool
	// PublicSSHUnset says that the config leaves that at its default.
	PublicSSHUnset bool
	// PublicIP is false for a compute that has no such address.
	PublicIP bool
}

// partsName names what a workspace needs. For two of those it must be unique in all of Azure.
func partsName(c Cluster, workspace string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(c.Subscription + "/" + c.Group + "/" + workspace)))
	return fmt.Sprintf("azrig%x", sum[:8])
}

// WorkspaceParts returns, for each of a cluster's workspaces, the name that azrig
// gives to its storage account, its vault and its Application Insights component.
func WorkspaceParts(c Cluster) []string {
	var names []string
	for _, m := range c.Machines {
		if m.Kind == MLCompute {
			names = append(names, partsName(c, m.Pool.Parent))
		}
	}
	return names
}

// declareWorkspace returns a workspace after what it needs.
func declareWorkspace(c Cluster, name string) []arm.Resource {
	unique := partsName(c, name)
	storage := StorageAccount{Name: unique}.declare(c)
	vault := arm.NewResource(arm.TypeVault, unique, arm.Vault{Tenant: arm.Tenant(), SKU: arm.VaultSKU{Family: "A", Name: "standard"}, Policies: []struct{}{}, SoftDelete: true})
	insights := arm.NewResource(arm.TypeInsights, unique, arm.Insights{Application: "web"})
	insights.Kind = "web"
	workspace := arm.NewResource(arm.TypeMLWorkspace, name, arm.MLWorkspace{Storage: storage.ID(), Vault: vault.ID(), Insights: insights.ID()})
	workspace.Identity = arm.NewIdentity(true)
	parts := []arm.Resource{storage, vault, insights}
	for i, part := range parts {
		parts[i].PartOf = workspace.ID()
		workspace.DependsOn = append(workspace.DependsOn, part.ID())
		part.Tags.Set(arm.WorkspaceTag, name)
	}
	return append(parts, workspace)
}

func declareMLCompute(c Cluster, m Machine) arm.Resource {
	ml := m.Pool.ML
	cluster := arm.MLCluster{
		Size: arm.Text(m.Size), Priority: "Dedicated", OS: "Linux", PublicIP: ml.PublicIP, PublicSSH: enabled(ml.PublicSSH),
		Scale: arm.MLScale{Min: m.Count, Max: ml.MaxNodes, IdleTime: arm.Duration(ml.IdleTime)},
		User:  arm.MLUser{Name: arm.Text(cmp.Or(ml.SSHUser, c.AdminUser)), Key: parameter(arm.KeyParameter)},
	}
	if m.Spot {
		cluster.Priority = "LowPriority"
	}
	if m.Subnet != "" {
		cluster.Subnet = new(c.subnetReference(m.Subnet))
	}
	r := arm.NewResource(arm.TypeMLCompute, m.PoolName(), arm.MLCompute{Type: "AmlCompute", Cluster: cluster})
	r.DependsOn = []arm.String{arm.ResourceID("", arm.TypeMLWorkspace, m.Pool.Parent)}
	return r
}
