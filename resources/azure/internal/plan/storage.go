package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// checkStorage refuses what Azure would refuse of an account only after other
// resources had been made, and finds the shares that have left the config.
func checkStorage(ctx context.Context, p *Plan) error {
	checkStorageEndpoints(p)
	for _, r := range p.Declared {
		e := p.Existing(r)
		if r.Type != arm.TypeStorageAccount || r.Generic || e == nil || !p.Survey.Owns(e) || e.Unfinished() {
			continue
		}
		if e.AccountKind != "" && !strings.EqualFold(e.AccountKind, r.Kind) {
			p.Problem(preflight.CheckChanges, "", "", "keep premium and NFS shares in an account of their own, and remove that whole when they go",
				"%s is of the kind %s, and Azure cannot make it %s", azure.Label(r.Type, e.Name), e.AccountKind, r.Kind)
		}
		if err := findDroppedShares(ctx, p, e.Name); err != nil {
			return err
		}
	}
	return nil
}

func checkStorageEndpoints(p *Plan) {
	if !p.NetworkIsForeign() {
		return
	}
	for _, account := range p.Cluster.StorageAccounts {
		for _, name := range account.Subnets {
			if !reachesStorage(api.Value(FindSubnet(*p.Network, name))) {
				p.Problem(preflight.CheckChanges, "", "", "have the network's owner add the service endpoint "+arm.StorageService+" to it",
					"storage account %s cannot admit subnet %s of network %s, which is not this cluster's to change", account.Name, name, p.Cluster.Network.Name)
			}
		}
	}
}

// reachesStorage also counts the endpoint for all regions, Microsoft.Storage.Global.
func reachesStorage(s arm.Subnet) bool {
	return slices.ContainsFunc(s.ServiceEndpoints, func(e arm.ServiceEndpoint) bool { return api.HasPrefixFold(e.Service.String(), arm.StorageService) })
}

// findDroppedShares reads each undeclared share, since a list leaves out the
// metadata that tells the cluster's own from those that somebody added.
func findDroppedShares(ctx context.Context, p *Plan, account string) error {
	items, err := api.Collect(ctx, p.api.Shares.NewListPager(p.Cluster.Group, account, nil),
		func(page armstorage.FileSharesClientListResponse) []*armstorage.FileShareItem { return page.Value })
	if api.HasCode(err, "FeatureNotSupportedForAccount") {
		return nil // it serves no files
	}
	for _, item := range items {
		name := account + "/default/" + api.Value(item.Name)
		if slices.ContainsFunc(p.Declared, func(r arm.Resource) bool { return r.Type == arm.TypeShare && r.Name.String() == name }) {
			continue
		}
		actual, err := api.ReadProperties[arm.Share](ctx, p.api, p.Cluster.Group, arm.TypeShare, name)
		if err != nil {
			return err
		}
		if api.Value(actual).Metadata.Cluster.String() == p.Cluster.Name {
			p.droppedShares = append(p.droppedShares, &live.Existing{
				ID: p.api.ResourceID(p.Cluster.Group, arm.TypeShare, name), Type: arm.TypeShare, Name: name, Tags: tag.OfCluster(p.Cluster),
			})
		}
	}
	return api.Explain(err, arm.TypeStorageAccount, account)
}
