package resources

import "azrig/resources/internal/arm"

// declareScaleSet returns a uniform set, the mode that InfiniBand needs.
// Upgrades are manual, so a changed model never restarts a working host.
func declareScaleSet(c Cluster, m Machine) arm.Resource {
	ip := arm.Named[arm.IPConfig]{Name: arm.Text(m.Name + arm.IPConfigSuffix), Properties: arm.IPConfig{Subnet: c.subnetReference(m.Subnet)}}
	p := m.profile(c, "Delete")
	p.OS.ComputerNamePrefix = arm.Text(m.Name)
	p.Network.Configurations = []arm.Named[arm.Interface]{{
		Name:       arm.Text(m.Name + arm.InterfaceSuffix),
		Properties: arm.Interface{Primary: true, AcceleratedNetworking: m.AcceleratedNetworking, IPConfigurations: []arm.Named[arm.IPConfig]{ip}},
	}}
	set := arm.ScaleSet{
		OrchestrationMode:    "Uniform",
		Overprovision:        m.Overprovision,
		SinglePlacementGroup: m.SinglePlacementGroup,
		FaultDomains:         m.FaultDomains,
		Profile:              p,
		Hosting:              m.hosting(c),
	}
	set.UpgradePolicy.Mode = "Manual"
	r := arm.NewResource(arm.TypeScaleSet, m.Name, set)
	r.SKU = &arm.SKU{Name: arm.Text(m.Size), Capacity: new(m.Count)}
	r.Zones.List = arm.Texts(m.Zones...)
	r.DependsOn = []arm.String{c.networkID()}
	return r
}
