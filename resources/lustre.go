package resources

import "azrig/resources/internal/arm"

// Lustre is an Azure Managed Lustre file system.
type Lustre struct {
	Name string
	// SKU is the name of one of the [LustreSKUs].
	SKU     string
	SizeTiB int
	// Subnet holds its servers, and nothing else.
	Subnet string
	// Zone is empty to leave it to Azure.
	Zone string
}

// LustreSKU is a tier of Managed Lustre. Its name ends in its MB/s for each TiB.
type LustreSKU struct {
	Name string
	// StepTiB is its least size, of which every other is a multiple.
	StepTiB int
}

// LustreSKUs returns the tiers, from the slowest.
func LustreSKUs() []LustreSKU {
	return []LustreSKU{
		{"AMLFS-Durable-Premium-40", 48}, {"AMLFS-Durable-Premium-125", 16}, {"AMLFS-Durable-Premium-250", 8}, {"AMLFS-Durable-Premium-500", 4},
	}
}

type lustreProperties struct {
	TiB         int               `json:"storageCapacityTiB"`
	Subnet      arm.String        `json:"filesystemSubnet"`
	Maintenance maintenanceWindow `json:"maintenanceWindow"`
}

// maintenanceWindow starts the half hour of each week in which Azure may service a file system.
type maintenanceWindow struct {
	Day  string `json:"dayOfWeek"`
	Time string `json:"timeOfDayUTC"`
}

func declareLustre(c Cluster) (all []arm.Resource) {
	for _, l := range c.Lustre {
		r := arm.NewResource(arm.TypeLustre, l.Name, lustreProperties{
			TiB: l.SizeTiB, Subnet: c.subnetReference(l.Subnet).ID, Maintenance: maintenanceWindow{Day: "Sunday", Time: "02:00"},
		})
		r.SKU = &arm.SKU{Name: arm.Text(l.SKU)}
		r.DependsOn = []arm.String{c.networkID()}
		if l.Zone != "" {
			r.Zones.List = arm.Texts(l.Zone)
		}
		all = append(all, r)
	}
	return all
}
