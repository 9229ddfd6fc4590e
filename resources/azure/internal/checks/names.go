package checks

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// uniqueNames returns those that the build is to take.
func (in *inspection) uniqueNames() (names []api.UniqueName) {
	for _, a := range in.plan.Cluster.StorageAccounts {
		if in.plan.Makes(arm.TypeStorageAccount, a.Name) {
			names = append(names, api.UniqueName{What: "storage account name", Name: a.Name, Machine: a.Name, Key: "name", Remedy: api.ChooseAnother, IsFree: in.api.StorageNameIsFree})
		}
	}
	for _, m := range in.plan.Cluster.Machines {
		names = append(names, in.checker.Pools.AccountNames(in.plan, m)...)
		if !m.PublicIP || m.DNSName == "" {
			continue
		}
		for _, host := range m.HostNames() {
			dnsName := m.DNSName + strings.TrimPrefix(host, m.Name)
			ours := slices.ContainsFunc(in.survey.All(), func(e *live.Existing) bool { return e.DNSLabel == dnsName && in.releasesOrKeeps(e, host) })
			if in.writes(arm.TypePublicIP, host+arm.PublicIPSuffix) && !ours {
				names = append(names, api.UniqueName{What: "DNS name", Name: dnsName, Machine: m.Name, Key: "dns_name", Remedy: api.ChooseAnother, IsFree: in.api.DNSLabelIsFree})
			}
		}
	}
	return append(names, in.checker.Pools.VaultNames(in.plan)...)
}

// releasesOrKeeps is true of a public address that is the host's own, or is to be deleted first.
func (in *inspection) releasesOrKeeps(address *live.Existing, host string) bool {
	return strings.EqualFold(address.Name, host+arm.PublicIPSuffix) || in.plan.Options.Prune && slices.Contains(in.plan.Orphans, address)
}

// checkNames asks whether the names that a build is to take are free.
func checkNames(ctx context.Context, in *inspection) []preflight.Finding {
	if !in.wants(preflight.CheckNames) {
		return nil
	}
	return concurrently(in.uniqueNames(), func(n api.UniqueName) []preflight.Finding {
		free, err := n.IsFree(ctx, azure.CanonicalRegion(in.plan.Cluster.Location), n.Name)
		if free || err != nil {
			return unchecked(preflight.CheckNames, "the "+n.What+" "+n.Name, err)
		}
		return at(n.Machine, n.Key, refusal(preflight.CheckNames, "the "+n.What+" "+n.Name+" is taken", n.Remedy))
	})
}

// checkFilePaths asks whether another volume in its subnet has the path of a new one.
// Only a subnet that is delegated already can have any.
func checkFilePaths(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	for _, account := range in.plan.Cluster.NetAppAccounts {
		if !in.wants(preflight.CheckNames) || delegationOf(api.Value(plan.FindSubnet(api.Value(in.plan.Network), account.Subnet))) == "" {
			continue
		}
		for _, name := range in.newFilePaths(account) {
			free, err := in.filePathIsFree(ctx, account.Subnet, name)
			if err != nil {
				findings = append(findings, plan.Unchecked(preflight.CheckNames, "the path of volume "+name, api.Explain(err, arm.TypeVolume, name)))
			} else if !free {
				findings = append(findings, preflight.Finding{
					Check: preflight.CheckNames, Severity: preflight.Error, Machine: account.Name, Key: "pools",
					Summary: "another NetApp volume in subnet " + account.Subnet + " is exported as " + name, Remedy: "give this volume another name",
				})
			}
		}
	}
	return findings
}

// newFilePaths leaves out those of orphans, which the plan has dealt with.
func (in *inspection) newFilePaths(account resources.NetAppAccount) (names []string) {
	for _, r := range in.plan.Writes {
		if r.Type != arm.TypeVolume || !in.plan.Fresh[r.ID()] || !strings.HasPrefix(r.Name.String(), account.Name+"/") {
			continue
		}
		name := path.Base(r.Name.String())
		if !slices.ContainsFunc(in.plan.InTheWay, func(e *live.Existing) bool { return e.Is(arm.TypeVolume) && path.Base(e.Name) == name }) {
			names = append(names, name)
		}
	}
	return names
}

func (in *inspection) filePathIsFree(ctx context.Context, subnet, name string) (bool, error) {
	n := in.plan.Cluster.Network
	action := in.api.SubscriptionID() + "/providers/Microsoft.NetApp/locations/" + azure.CanonicalRegion(in.plan.Cluster.Location) + "/checkFilePathAvailability"
	question := map[string]string{"name": name, "subnetId": in.api.ResourceID(cmp.Or(n.Group, in.plan.Cluster.Group), arm.TypeSubnet, n.Name+"/"+subnet)}
	var verdict struct{ IsAvailable bool }
	err := in.api.Raw.Post(ctx, action, arm.APIVersion(arm.TypeVolume), question, &verdict)
	return verdict.IsAvailable, err
}
