package scriptcheck

import (
	"slices"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources"
)

// system is what the name of a marketplace image gives away.
type system struct {
	// id and version are as in os-release. Each is empty if it is unknown.
	id, version string
	// plain marks a distribution's own image, which has no GPU driver.
	plain bool
}

func (s system) String() string { return strings.TrimSpace(s.id + " " + s.version) }

var (
	ubuntuRelease = pattern.New(`(?:^|\D)([12]\d)[._]?(04|10)(?:\D|$)`)
	leadingNumber = pattern.New(`^\d+`)
)

func systemOf(image resources.Image) system {
	offer := strings.ToLower(image.Offer)
	sku := strings.ToLower(image.SKU)
	vendors := []string{"canonical", "debian", "openlogic", "almalinux", "resf", "redhat"}
	s := system{
		id:    distributionOf(offer),
		plain: slices.Contains(vendors, strings.ToLower(image.Publisher)) && !strings.Contains(offer+sku, "hpc"),
	}
	switch s.id {
	case "ubuntu":
		if release := ubuntuRelease.FindStringSubmatch(sku + " " + offer); release != nil {
			s.version = release[1] + "." + release[2]
		}
	case "debian":
		s.version = leadingNumber.FindString(sku)
	case "centos", "almalinux", "rocky", "rhel":
		s.version = enterpriseRelease(sku)
	}
	return s
}

func distributionOf(offer string) string {
	for _, mark := range []struct{ text, id string }{
		{"ubuntu", "ubuntu"}, {"debian", "debian"}, {"centos", "centos"}, {"almalinux", "almalinux"}, {"rocky", "rocky"}, {"rhel", "rhel"},
		{"sles", "sles"}, {"azurelinux", "azurelinux"}, {"azure-linux", "azurelinux"}, {"mariner", "mariner"}, {"oracle-linux", "ol"},
	} {
		if strings.Contains(offer, mark.text) {
			return mark.id
		}
	}
	return ""
}

// enterpriseRelease returns the major version. A SKU may run it together with
// the minor one, as in 94-gen2 and 810-gen2.
func enterpriseRelease(sku string) string {
	number := leadingNumber.FindString(sku)
	if strings.HasPrefix(number, "1") {
		return number[:min(2, len(number))]
	}
	return number[:min(1, len(number))]
}
