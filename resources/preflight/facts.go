package preflight

import (
	"strings"
	"time"

	"azrig/internal/list"
	"azrig/resources"
)

// Facts is what is known of Azure. Nothing is judged on a fact that is missing.
type Facts struct {
	Now time.Time
	// Sizes are those that the region lists. If it is nil, the embedded table
	// stands in, and nothing that follows from that is an [Error].
	Sizes []Offer
	// Quotas is nil if they are unknown.
	Quotas  []Quota
	Demands []Demand
	// Images are by machine name.
	Images map[string]Image
	// Regions are those of the subscription's cloud. It is empty if they are unknown.
	Regions []string
}

// Offer is a size as one region offers it to one subscription.
type Offer struct {
	// Size has Azure's values, and the embedded table's where Azure gives none.
	resources.Size
	// RetirementListed says that the Retirement is Azure's own.
	RetirementListed bool
	// Zones are those that the subscription may use, and RestrictedZones the others.
	Zones, RestrictedZones []string
	// Restriction is Azure's reason for withholding the size in the whole region, or empty.
	Restriction                                                  string
	RDMA, Spot, TrustedLaunch, EphemeralOSDisk, EncryptionAtHost resources.Support
	// EphemeralPlacements and Controllers (SCSI, NVMe) are empty when unknown.
	EphemeralPlacements, Controllers []string
	// MaxDataDisks is 0 when unknown.
	MaxDataDisks int
}

// NewOffer returns what the embedded table knows of a size, and whether it knows it.
func NewOffer(name string) (Offer, bool) {
	size, known := resources.LookupSize(name)
	if !known {
		return Offer{Size: resources.Size{Name: name, GPUs: -1, IBPorts: -1}}, false
	}
	o := Offer{Size: size}
	if size.IBPorts > 0 || size.IBRateGbps > 0 {
		o.RDMA = resources.Supported
	} else if size.IBPorts == 0 {
		o.RDMA = resources.Unsupported
	}
	return o, true
}

// Retired reports whether the size's retirement date has passed.
func (o Offer) Retired(now time.Time) bool {
	return o.Retirement != "" && o.Retirement < now.UTC().Format(time.DateOnly)
}

// NVMeOnly reports whether the size can boot only an image that is marked for NVMe.
func (o Offer) NVMeOnly() bool {
	return containsFold(o.Controllers, "NVMe") && !containsFold(o.Controllers, "SCSI")
}

// Offer returns what is known of a size, and false if that is nothing.
func (f Facts) Offer(size string) (Offer, bool) {
	if f.Sizes == nil {
		return NewOffer(size)
	}
	return list.Find(f.Sizes, func(o Offer) bool { return strings.EqualFold(o.Name, size) })
}

// Image is what is known of an image. An empty field is unknown.
type Image struct {
	// Name is as a config would have it.
	Name string
	// Generation is V1 or V2, Architecture x64 or Arm64, and OS Linux or Windows.
	Generation, Architecture, OS string
	// Security is Standard, or the image's SecurityType feature.
	Security string
	NVMe     resources.Support
	OSDiskGB int
	// LUNs are those of its data disks. It is nil if they are unknown.
	LUNs []int
	// Deprecation is Azure's state for an image that is on its way out.
	Deprecation string
	// Managed is set for a managed image.
	Managed bool
	// Siblings are other forms of the same image, to suggest if it does not fit.
	Siblings []Image
}
