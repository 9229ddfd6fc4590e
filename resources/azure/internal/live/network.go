package live

import (
	"cmp"
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

func (c *Reader) listInterfaces(ctx context.Context, group string) ([]*Existing, error) {
	items, err := api.Collect(ctx, c.api.Interfaces.NewListPager(group, nil), func(p armnetwork.InterfacesClientListResponse) []*armnetwork.Interface { return p.Value })
	return list.Map(items, ExistingInterface), err
}

// ExistingInterface describes an interface that the SDK has read.
func ExistingInterface(nic *armnetwork.Interface) *Existing {
	ip := primaryIP(nic)
	return &Existing{
		ID: api.Value(nic.ID), Type: arm.TypeInterface, Name: api.Value(nic.Name), Tags: nic.Tags,
		Provisioning: string(api.Value(api.Value(nic.Properties).ProvisioningState)),
		Address:      api.Value(ip.PrivateIPAddress), PublicIP: api.Value(api.Value(ip.PublicIPAddress).ID),
	}
}

func primaryIP(nic *armnetwork.Interface) (ip armnetwork.InterfaceIPConfigurationPropertiesFormat) {
	for i, config := range api.Value(nic.Properties).IPConfigurations {
		if p := api.Value(api.Value(config).Properties); i == 0 || api.Value(p.Primary) {
			ip = p
		}
	}
	return ip
}

func (c *Reader) listAddresses(ctx context.Context, group string) ([]*Existing, error) {
	items, err := api.Collect(ctx, c.api.Addresses.NewListPager(group, nil), func(p armnetwork.PublicIPAddressesClientListResponse) []*armnetwork.PublicIPAddress {
		return p.Value
	})
	return list.Map(items, ExistingAddress), err
}

// ExistingAddress describes a public address that the SDK has read.
func ExistingAddress(ip *armnetwork.PublicIPAddress) *Existing {
	p := api.Value(ip.Properties)
	return &Existing{
		ID: api.Value(ip.ID), Type: arm.TypePublicIP, Name: api.Value(ip.Name), Tags: ip.Tags,
		Provisioning: string(api.Value(p.ProvisioningState)), Address: api.Value(p.IPAddress), FQDN: api.Value(api.Value(p.DNSSettings).Fqdn),
		DNSLabel: api.Value(api.Value(p.DNSSettings).DomainNameLabel),
	}
}

// NetworkUse is the part of a network that says which addresses it has, and who has taken them.
type NetworkUse struct {
	AddressSpace arm.AddressSpace
	Subnets      []struct {
		ID, Name   string
		Properties SubnetUse
	}
}

// SubnetUse is the part of a subnet that lists who has an address in it.
type SubnetUse struct {
	IPConfigurations []struct{ ID string }
	Delegations      []struct{}
}

// SubnetRanges returns the address ranges of the named subnets of the cluster's network.
func (c *Reader) SubnetRanges(ctx context.Context, cluster resources.Cluster, names []string) ([]string, error) {
	network := cluster.Network
	answer, err := c.api.Networks.Get(ctx, cmp.Or(network.Group, cluster.Group), network.Name, nil)
	if err != nil {
		return nil, api.Explain(err, arm.TypeNetwork, network.Name)
	}
	var ranges []string
	for _, subnet := range api.Value(answer.Properties).Subnets {
		if !api.ContainsFold(names, api.Value(subnet.Name)) {
			continue
		}
		// Azure gives one of the two.
		properties := api.Value(subnet.Properties)
		for _, prefix := range append(properties.AddressPrefixes, properties.AddressPrefix) {
			if prefix != nil {
				ranges = append(ranges, *prefix)
			}
		}
	}
	return ranges, nil
}
