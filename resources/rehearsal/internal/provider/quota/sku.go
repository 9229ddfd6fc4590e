package quota

import (
	"strconv"
	"strings"
	"time"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
)

var locationFilter = pattern.New(`(?i)^location eq '([^']+)'$`)

// listSKUs lists every size of the table in every zone. Any location exists,
// so the list cannot be had for all of them.
func listSKUs(_ provider.Backend, q *arm.Request) (arm.Reply, error) {
	filter := locationFilter.FindStringSubmatch(q.Query.Get("$filter"))
	if filter == nil {
		return arm.Reply{}, arm.NotRehearsed("listing resource SKUs without a filter on the location")
	}
	location := arm.CanonicalLocation(filter[1])
	return arm.OK(document.Object{"value": arm.Map(resources.Sizes(), func(size resources.Size) document.Object {
		tier, name, _ := strings.Cut(size.Name, "_")
		return document.Object{
			"resourceType": "virtualMachines", "name": size.Name, "tier": tier, "size": name, "family": size.QuotaFamily,
			"locations":    []string{location},
			"locationInfo": []document.Object{{"location": location, "zones": arm.Zones(), "zoneDetails": []document.Object{}}},
			"capabilities": capabilities(size), "restrictions": restrictions(size, location),
		}
	})}), nil
}

// Retired reports whether Azure has withdrawn a size.
func Retired(size resources.Size) bool {
	return size.Retirement != "" && size.Retirement < time.Now().UTC().Format(time.DateOnly)
}

func restrictions(size resources.Size, location string) []document.Object {
	if !Retired(size) {
		return []document.Object{}
	}
	return []document.Object{{
		"type": "Location", "values": []string{location}, "reasonCode": "NotAvailableForSubscription",
		"restrictionInfo": document.Object{"locations": []string{location}},
	}}
}

// CheckOffered refuses a size that has been retired.
func CheckOffered(sizeName, location string) error {
	if size, _ := resources.LookupSize(sizeName); Retired(size) {
		return arm.Conflict("SkuNotAvailable", "The requested VM size '%s' is currently not available in location '%s'. It was retired on %s.", size.Name, location, size.Retirement)
	}
	return nil
}

// capabilities leaves out what the table does not know, as Azure may too.
func capabilities(size resources.Size) []document.Object {
	var all []document.Object
	add := func(known bool, name, value string) {
		if known && value != "" {
			all = append(all, document.Object{"name": name, "value": value})
		}
	}
	truth := map[resources.Support]string{resources.Supported: "True", resources.Unsupported: "False"}
	retirement, err := time.Parse(time.DateOnly, size.Retirement)
	add(size.VCPUs > 0, "vCPUs", strconv.Itoa(size.VCPUs))
	add(size.UsableVCPUs > 0, "vCPUsAvailable", strconv.Itoa(size.UsableVCPUs))
	add(size.MemoryGiB > 0, "MemoryGB", strconv.FormatFloat(size.MemoryGiB, 'f', -1, 64))
	add(size.GPUs > 0, "GPUs", strconv.Itoa(size.GPUs))
	add(true, "HyperVGenerations", strings.Join(size.Generations, ","))
	add(true, "CpuArchitectureType", size.Architecture)
	add(true, "PremiumIO", truth[size.PremiumStorage])
	add(true, "AcceleratedNetworkingEnabled", truth[size.AcceleratedNetworking])
	add(size.IBPorts > 0 || size.IBRateGbps > 0, "RdmaEnabled", "True")
	add(size.IBPorts == 0, "RdmaEnabled", "False")
	add(err == nil, "RetirementDateUtc", retirement.Format("01/02/2006"))
	return all
}
