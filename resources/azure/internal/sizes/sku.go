package sizes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/resources"
	"azrig/resources/preflight"
)

// resourceSKU is what azrig reads of an entry in Azure's list. The list has megabytes,
// and the SDK's type takes several times as long to decode.
type resourceSKU struct {
	ResourceType, Name, Family string
	Locations                  []string
	LocationInfo               []struct{ Zones []string }
	Capabilities               []struct{ Name, Value string }
	Restrictions               []struct {
		Type, ReasonCode string
		RestrictionInfo  struct{ Zones []string }
	}
}

// capabilities are a size's, by lower-case name. Any may be absent.
type capabilities map[string]string

func (c capabilities) number(name string) int {
	n, _ := strconv.Atoi(c[name]) // absent is 0
	return n
}

func (c capabilities) support(name string) resources.Support {
	return map[string]resources.Support{"true": resources.Supported, "false": resources.Unsupported}[strings.ToLower(c[name])]
}

func (c capabilities) list(name string) []string {
	return strings.Fields(strings.ReplaceAll(c[name], ",", " "))
}

func (sku resourceSKU) offer() preflight.Offer {
	c := capabilities{}
	for _, capability := range sku.Capabilities {
		c[strings.ToLower(capability.Name)] = capability.Value
	}
	o, _ := preflight.NewOffer(sku.Name)
	o.Name = sku.Name
	o.QuotaFamily = cmp.Or(sku.Family, o.QuotaFamily)
	o.VCPUs = cmp.Or(c.number("vcpus"), o.VCPUs)
	o.UsableVCPUs = cmp.Or(c.number("vcpusavailable"), o.UsableVCPUs, o.VCPUs)
	o.GPUs = cmp.Or(c.number("gpus"), max(o.GPUs, 0))
	memory, _ := strconv.ParseFloat(c["memorygb"], 64) // absent is 0
	o.MemoryGiB = cmp.Or(memory, o.MemoryGiB)
	o.Architecture = cmp.Or(c["cpuarchitecturetype"], o.Architecture)
	o.PremiumStorage = cmp.Or(c.support("premiumio"), o.PremiumStorage)
	o.AcceleratedNetworking = cmp.Or(c.support("acceleratednetworkingenabled"), o.AcceleratedNetworking)
	o.RDMA = cmp.Or(c.support("rdmaenabled"), o.RDMA)
	o.Spot = c.support("lowprioritycapable")
	o.EncryptionAtHost = c.support("encryptionathostsupported")
	o.EphemeralOSDisk = c.support("ephemeralosdisksupported")
	o.EphemeralPlacements = c.list("supportedephemeralosdiskplacements")
	o.Controllers = c.list("diskcontrollertypes")
	o.MaxDataDisks = c.number("maxdatadiskcount")
	if generations := c.list("hypervgenerations"); len(generations) > 0 {
		o.Generations = generations
	}
	if c.support("trustedlaunchdisabled") == resources.Supported {
		o.TrustedLaunch = resources.Unsupported
	}
	if date, err := time.Parse("1/2/2006", c["retirementdateutc"]); err == nil {
		o.Retirement = date.Format(time.DateOnly)
		o.RetirementListed = true
	}
	sku.restrict(&o)
	return o
}

// restrict fills in where the subscription may use the size.
func (sku resourceSKU) restrict(o *preflight.Offer) {
	for _, r := range sku.Restrictions {
		if r.Type == "Zone" {
			o.RestrictedZones = append(o.RestrictedZones, r.RestrictionInfo.Zones...)
		} else {
			o.Restriction = cmp.Or(r.ReasonCode, "no reason given")
		}
	}
	for _, info := range sku.LocationInfo {
		for _, zone := range info.Zones {
			if o.Restriction == "" && !slices.Contains(o.RestrictedZones, zone) {
				o.Zones = append(o.Zones, zone)
			}
		}
	}
	slices.Sort(o.Zones)
	slices.Sort(o.RestrictedZones)
}
