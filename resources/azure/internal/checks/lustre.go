package checks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// checkLustre judges the subnet of each file system that is to be made.
func checkLustre(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	for _, l := range in.plan.Cluster.Lustre {
		if !in.wants(preflight.CheckNetwork) || !in.plan.Fresh[arm.ResourceID("", arm.TypeLustre, l.Name)] {
			continue
		}
		flaw, err := in.flawInLustreSubnet(ctx, l)
		switch {
		case err != nil:
			findings = append(findings, plan.Unchecked(preflight.CheckNetwork, "the size of subnet "+l.Subnet, err))
		case flaw != "":
			findings = append(findings, preflight.Finding{
				Check: preflight.CheckNetwork, Severity: preflight.Error, Machine: l.Name, Key: "subnet",
				Summary: "subnet " + l.Subnet + " " + flaw, Remedy: "give the file system a subnet of its own, such as a /24",
			})
		}
	}
	return findings
}

func (in *inspection) flawInLustreSubnet(ctx context.Context, l resources.Lustre) (string, error) {
	var prefixes []arm.String
	network := in.plan.Cluster.Network
	if in.plan.NetworkIsForeign() {
		live := plan.FindSubnet(*in.plan.Network, l.Subnet)
		switch {
		case live == nil:
			return "is not in network " + network.Name, nil
		case delegationOf(*live) != "":
			return "is delegated to " + delegationOf(*live), nil
		}
		prefixes = append(slices.Clone(live.AddressPrefixes), live.AddressPrefix)
	} else if i := slices.IndexFunc(network.Subnets, func(s resources.Subnet) bool { return strings.EqualFold(s.Name, l.Subnet) }); i >= 0 {
		prefixes = arm.Texts(network.Subnets[i].AddressPrefix)
	}
	var answer struct{ FilesystemSubnetSize int }
	question := map[string]any{"sku": map[string]string{"name": l.SKU}, "storageCapacityTiB": l.SizeTiB}
	err := in.api.Raw.Post(ctx, in.api.SubscriptionID()+"/providers/Microsoft.StorageCache/getRequiredAmlFSSubnetsSize", arm.APIVersion(arm.TypeLustre), question, &answer)
	ranges := parseRanges(prefixes)
	if err != nil || len(ranges) == 0 || answer.FilesystemSubnetSize <= addressesIn(ranges) {
		return "", api.Explain(err, arm.TypeLustre, l.Name)
	}
	return fmt.Sprintf("has %d addresses, and Azure needs %d for %d TiB of %s", addressesIn(ranges), answer.FilesystemSubnetSize, l.SizeTiB, l.SKU), nil
}
