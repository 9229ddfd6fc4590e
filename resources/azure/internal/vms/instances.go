package vms

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
)

// setOf returns the name of a host's scale set, which is empty for a single VM.
func setOf(h azure.Host) string {
	if parent := path.Dir(path.Dir(h.ResourceID)); strings.HasSuffix(strings.ToLower(path.Dir(parent)), strings.ToLower(arm.TypeScaleSet)) {
		return path.Base(parent)
	}
	return ""
}

// bySet groups hosts by [setOf].
func bySet(hosts []azure.Host) map[string][]azure.Host {
	sets := map[string][]azure.Host{}
	for _, h := range hosts {
		sets[setOf(h)] = append(sets[setOf(h)], h)
	}
	return sets
}

// DeleteInstances deletes these very instances of scale sets, which lowers
// each set's capacity by as many.
func (c *Client) DeleteInstances(ctx context.Context, cluster resources.Cluster, hosts []azure.Host, report func(azure.Progress)) (err error) {
	sets := bySet(hosts)
	track := api.NewReporter(report)
	if vms := sets[""]; vms != nil {
		return api.Refuse("name instances of a scale set", "%s is a single VM", vms[0].Name)
	}
	for set, instances := range sets {
		err = errors.Join(err, c.shrink(ctx, cluster.Group, set, instances, track))
	}
	return err
}

// ShrinkBack deletes, by name, the instances that scale sets did not have before.
func (c *Client) ShrinkBack(ctx context.Context, s *live.Survey, before map[string][]azure.Host, report api.Reporter) (deleted []azure.Resource, err error) {
	for _, set := range s.All() {
		had, grew := before[set.Name]
		if !grew || !set.Is(arm.TypeScaleSet) {
			continue
		}
		hosts, failed := c.Reader.InstancesOf(ctx, s.Cluster.Group, set)
		added := slices.DeleteFunc(hosts, func(h azure.Host) bool {
			return slices.ContainsFunc(had, func(old azure.Host) bool { return strings.EqualFold(old.ResourceID, h.ResourceID) })
		})
		if failed == nil && len(added) > 0 {
			failed = c.shrink(ctx, s.Cluster.Group, set.Name, added, report)
		}
		err = errors.Join(err, failed)
		if failed == nil {
			deleted = append(deleted, list.Map(added, func(h azure.Host) azure.Resource {
				return azure.Resource{ID: h.ResourceID, Type: arm.TypeScaleSet + "/virtualMachines", Name: h.Name, Owned: true}
			})...)
		}
	}
	return deleted, err
}

func (c *Client) shrink(ctx context.Context, group, set string, hosts []azure.Host, report api.Reporter) error {
	ids := armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{InstanceIDs: list.Map(hosts, instanceID)}
	return report.Track(arm.TypeScaleSet, set, "shrinking", "shrunk", func() error {
		return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachineScaleSetsClientDeleteInstancesResponse], error) {
			return c.API.ScaleSets.BeginDeleteInstances(ctx, group, set, ids, nil)
		})
	})
}

func instanceID(h azure.Host) *string { return new(path.Base(h.ResourceID)) }
