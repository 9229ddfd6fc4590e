package lookup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

func (c *Client) publicName(ctx context.Context, group, vm string) (string, error) {
	address, err := c.api.Addresses.Get(ctx, group, vm+arm.PublicIPSuffix, nil)
	name := live.ExistingAddress(&address.PublicIPAddress).FQDN
	if api.IsNotFound(err) {
		var h azure.Host
		h, err = c.reader.FindVM(ctx, group, vm)
		name = h.FQDN
	} else {
		err = api.Explain(err, arm.TypePublicIP, vm+arm.PublicIPSuffix)
	}
	if err == nil && name == "" {
		err = fmt.Errorf("VM %s has no public address with a DNS name; give it public_ip, or use its private address", vm)
	}
	return name, err
}

// privateAddress asks the interface first, which exists before its VM does.
func (c *Client) privateAddress(ctx context.Context, group, vm string) (string, error) {
	nic, err := c.api.Interfaces.Get(ctx, group, vm+arm.InterfaceSuffix, nil)
	if api.IsNotFound(err) {
		h, err := c.reader.FindVM(ctx, group, vm)
		return h.PrivateIP, err
	}
	return live.ExistingInterface(&nic.Interface).Address, api.Explain(err, arm.TypeInterface, vm+arm.InterfaceSuffix)
}

func volumeName(l resources.Lookup) string { return l.Name + "/" + l.Item + "/" + l.Path }

func (c *Client) mountAddress(ctx context.Context, group, volume string) (string, error) {
	type properties struct{ MountTargets []struct{ IPAddress string } }
	found, err := api.ReadProperties[properties](ctx, c.api, group, arm.TypeVolume, volume)
	switch {
	case err != nil:
		return "", err
	case found == nil:
		return "", fmt.Errorf("there is no NetApp volume %s in group %s; build the cluster first", volume, group)
	case len(found.MountTargets) == 0:
		return "", fmt.Errorf("NetApp volume %s has no address yet; build again", volume)
	}
	return found.MountTargets[0].IPAddress, nil
}

// lustreAddress finds a file system in the group or, if it is not there, in the subscription.
// The mount command that Azure gives beside the address holds a placeholder, and is not used.
func (c *Client) lustreAddress(ctx context.Context, group, name string) (string, error) {
	version := arm.APIVersion(arm.TypeLustre)
	own, err := c.api.Raw.Get(ctx, c.api.ResourceID(group, arm.TypeLustre, name), version)
	found := []armjson.Object{own}
	if own == nil && err == nil {
		found, err = c.api.Raw.List(ctx, c.api.SubscriptionID()+"/providers/"+arm.TypeLustre, version)
		found = slices.DeleteFunc(found, func(o armjson.Object) bool { return !strings.EqualFold(armjson.Text(o, "name"), name) })
	}
	switch {
	case err != nil:
		return "", api.Explain(err, arm.TypeLustre, name)
	case len(found) == 0:
		return "", fmt.Errorf("the subscription has no Lustre file system %s; build the config that makes it, or give its address", name)
	case len(found) > 1:
		return "", fmt.Errorf("%d groups have a Lustre file system %s; give the address of the one that you mean", len(found), name)
	}
	address := armjson.Text(found[0], "properties.clientInfo.mgsAddress")
	if address == "" {
		return "", fmt.Errorf("the Lustre file system %s has no address yet; build again once Azure has made it", name)
	}
	return address, nil
}
