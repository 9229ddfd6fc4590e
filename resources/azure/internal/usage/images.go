package usage

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// imageWord leaves out the gallery, which a config need not name.
func imageWord(i resources.Image) string {
	i = i.ByName()
	return "image@" + azure.Digest([]byte(strings.ToLower(i.Group + "/" + i.Name + "/" + i.Version)))[:8]
}

// ImageUsers names, by its id in lower case, something in the subscription that boots each of some
// gallery versions. Azure's lists leave out what the caller may not read, so it refuses unless that is nothing.
func ImageUsers(ctx context.Context, c *api.Client, ids []string) (map[string]string, error) {
	granted, err := c.Granted(ctx, c.SubscriptionID())
	if err != nil && !api.IsForbidden(err) {
		return nil, api.Explain(err, "permissions", c.Subscription)
	}
	for _, resourceType := range []string{arm.TypeVM, arm.TypeScaleSet, arm.TypeBatchAccount, arm.TypeBatchPool} {
		if !api.Permits(granted, resourceType+"/read") {
			return nil, api.Refuse("get the role Reader on the subscription", "you may not read all the %s of subscription %s", path.Base(resourceType), c.Subscription)
		}
	}
	search := imageSearch{api: c, ids: ids, users: map[string]string{}}
	for _, look := range []func(context.Context) error{search.inVMs, search.inScaleSets, search.inPools, search.inRecords} {
		if err := look(ctx); err != nil {
			return nil, api.Explain(err, "subscriptions", c.Subscription)
		}
	}
	return search.users, nil
}

type imageSearch struct {
	api   *api.Client
	ids   []string
	users map[string]string
}

// note takes the place of an image reference within a resource.
func (s imageSearch) note(kind string, resource armjson.Object, reference string) {
	id := strings.TrimSuffix(strings.ToLower(armjson.Text(resource, reference+".id")), "/versions/latest")
	if !strings.Contains(id, "/versions/") {
		id += "/versions/" + armjson.Text(resource, reference+".exactVersion")
	}
	group := live.GroupOf(armjson.Text(resource, "id"))
	s.users[id] = fmt.Sprintf("%s %s in group %s", kind, armjson.Text(resource, "name"), group)
}

func (s imageSearch) list(ctx context.Context, resourceType string) ([]armjson.Object, error) {
	return s.api.Raw.List(ctx, s.api.SubscriptionID()+"/providers/"+resourceType, arm.APIVersion(resourceType))
}

const vmImage = "properties.storageProfile.imageReference"

func (s imageSearch) inVMs(ctx context.Context) error {
	vms, err := s.list(ctx, arm.TypeVM)
	for _, vm := range vms {
		s.note("VM", vm, vmImage)
	}
	return err
}

// inScaleSets also looks at the instances of a set that boots a captured image, which may have another
// than its model. Those of a flexible set are VMs.
func (s imageSearch) inScaleSets(ctx context.Context) error {
	const modelImage = "properties.virtualMachineProfile.storageProfile.imageReference"
	sets, err := s.list(ctx, arm.TypeScaleSet)
	for _, set := range sets {
		fromMarketplace := armjson.Text(set, modelImage+".publisher") != ""
		if !fromMarketplace && !strings.EqualFold(armjson.Text(set, "properties.orchestrationMode"), "Flexible") {
			instances, err := s.api.Raw.List(ctx, armjson.Text(set, "id")+"/virtualMachines", arm.APIVersion(arm.TypeScaleSet))
			if err != nil {
				return err
			}
			for _, instance := range instances {
				s.note("instance", instance, vmImage)
			}
		}
		s.note("scale set", set, modelImage)
	}
	return err
}

func (s imageSearch) inPools(ctx context.Context) error {
	accounts, err := s.api.ListOfType(ctx, arm.TypeBatchAccount)
	for _, account := range accounts {
		pools, err := s.api.Raw.List(ctx, api.Value(account.ID)+"/pools", arm.APIVersion(arm.TypeBatchPool))
		if err != nil {
			return err
		}
		for _, pool := range pools {
			s.note("Batch pool", pool, "properties.deploymentConfiguration.virtualMachineConfiguration.imageReference")
		}
	}
	return err
}

func (s imageSearch) inRecords(ctx context.Context) error {
	c := &Client{API: s.api, Reader: live.NewReader(s.api, nil)}
	uses, err := c.readUses(ctx, resources.Cluster{})
	for _, use := range uses {
		i := slices.IndexFunc(s.ids, func(id string) bool { return imageWord(resources.Image{ID: id}) == use.word })
		if i < 0 {
			continue
		}
		cluster, err := c.userOf(ctx, use)
		if err != nil {
			return err
		}
		if cluster != "" {
			s.users[strings.ToLower(s.ids[i])] = "a partition of " + cluster
		}
	}
	return err
}
