package images

import (
	"slices"
	"strconv"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// marketplaceVersions returns the versions that an image lists, in the order of
// their text. Any other that is asked for by number exists too.
func marketplaceVersions(publisher, offer, sku string) []string {
	if arm.OneOf(publisher+":"+offer+":"+sku, "almalinux:almalinux-x86_64:8-gen2") {
		return []string{"8.10.0", "8.8.0", "8.9.0"}
	}
	return []string{"1.0.0"}
}

var (
	referencePart      = pattern.New(`^[a-zA-Z0-9][-\w.]*$`)
	armSKU             = pattern.New(`arm64|-gb`)
	marketplaceNumbers = pattern.New(`^\d+(\.\d+){2}$`)
)

// marketplaceImage returns what the local cloud knows or assumes of an image.
func marketplaceImage(publisher, offer, sku, version string) (state.Image, error) {
	if strings.EqualFold(version, "latest") {
		version = slices.MaxFunc(marketplaceVersions(publisher, offer, sku), compareVersions)
	}
	if !referencePart.MatchString(publisher) || !referencePart.MatchString(offer) || !referencePart.MatchString(sku) || !marketplaceNumbers.MatchString(version) {
		return state.Image{}, arm.NotFound("PlatformImageNotFound", "The platform image '%s:%s:%s:%s' is not available. Verify that all fields in the storage profile are correct.",
			publisher, offer, sku, version).At("imageReference")
	}
	name := arm.Key(publisher + ":" + offer + ":" + sku)
	i := state.Image{Version: version, Generation: marketplaceGeneration(name), Distribution: distribution(name), Windows: strings.HasPrefix(name, "microsoftwindows")}
	i.Assumed = i.Generation == ""
	if i.Generation != "V1" {
		i.Security = trustedLaunchSupported
	}
	if !i.Assumed {
		i.Architecture = map[bool]string{true: "Arm64", false: "x64"}[armSKU.MatchString(arm.Key(sku))]
	}
	if slices.Contains([]string{"azurecyclecloud", "azhpc", "almalinux", "erockyenterprisesoftwarefoundationinc1653071250513"}, arm.Key(publisher)) {
		i.Plan = PlanOf(document.Object{"publisher": publisher, "product": offer, "name": sku})
	}
	return i, nil
}

// marketplaceGeneration takes "publisher:offer:sku" in lower case.
func marketplaceGeneration(name string) string {
	switch sku := name[strings.LastIndex(name, ":")+1:]; {
	case strings.Contains(sku, "gen2"), strings.HasPrefix(name, "microsoft-dsvm:ubuntu-hpc:"), name == "canonical:ubuntu-24_04-lts:server":
		return "V2"
	case strings.HasPrefix(name, "openlogic:") && strings.Contains(sku, "."):
		return "V1"
	}
	return ""
}

var (
	enterpriseLinux = pattern.New(`centos|almalinux|rocky|rhel|redhat|oracle|cyclecloud`)
	olderUbuntu     = pattern.New(`(16|18|20|22)[._]?04`)
)

// distribution picks the node distribution that is nearest to an image.
func distribution(name string) string {
	if strings.HasPrefix(name, "microsoft-dsvm:ubuntu-hpc:") || strings.HasPrefix(name, "almalinux:almalinux-hpc:") {
		return plainDistribution(name) + spec.HPCSuffix
	}
	return plainDistribution(name)
}

func plainDistribution(name string) string {
	switch sku := name[strings.LastIndex(name, ":")+1:]; {
	case !enterpriseLinux.MatchString(name):
		if olderUbuntu.MatchString(name) {
			return "ubuntu-22.04"
		}
		return "ubuntu-24.04"
	case strings.HasPrefix(sku, "7"):
		return "centos-7"
	case strings.HasPrefix(sku, "8"):
		return "almalinux-8"
	}
	return "almalinux-9"
}

func findMarketplaceImage(c *provider.Change, reference document.Object) (state.Image, error) {
	publisher := reference.Text("publisher")
	offer := reference.Text("offer")
	sku := reference.Text("sku")
	i, err := marketplaceImage(publisher, offer, sku, reference.Text("version"))
	switch name := publisher + ":" + offer + ":" + sku; {
	case i.Windows:
		c.Notice(name + " is Windows: the local cloud records its machines but does not boot them")
	case i.Assumed:
		noticeAssumed(c, name)
	}
	return i, err
}

func noticeAssumed(c *provider.Change, image string) {
	c.Notice("the local cloud does not know the image " + image + ", and assumes that it exists and suits the size")
}

// marketplaceEntry reads a path that ends in publishers/P/artifacttypes/vmimage/offers/O/skus/S/versions/V.
func marketplaceEntry(path string) (state.Image, document.Object, error) {
	back := arm.FromEnd(path)
	i, err := marketplaceImage(back(8), back(4), back(2), back(0))
	return i, document.Object{"id": path, "name": back(0), "location": back(10)}, err
}

// listMarketplaceSKUs lists the best-known SKUs of an offer, or none.
func listMarketplaceSKUs(_ provider.Backend, q *arm.Request) (arm.Reply, error) {
	back := arm.FromEnd(q.Path)
	names := map[string]string{
		"openlogic:centos":           "7.6 7.7 7_6-gen2 7_7-gen2 7_8-gen2 7_9-gen2",
		"openlogic:centos-hpc":       "7.6 7.7 7_6gen2 7_7-gen2 7_8-gen2 7_9-gen2",
		"microsoft-dsvm:ubuntu-hpc":  "2204 2204-rocm 2204-v100 2404 2404-rocm",
		"almalinux:almalinux-hpc":    "8_10-hpc-gen2 8_10-hpc-v100-gen2 9-hpc-gen2",
		"canonical:ubuntu-24_04-lts": "server",
	}[arm.Key(back(5)+":"+back(1))]
	return arm.OK(arm.Map(strings.Fields(names), func(name string) document.Object {
		return document.Object{"id": q.Path + "/" + name, "name": name, "location": back(7)}
	})), nil
}

// listMarketplaceVersions sorts as text, as Azure does, so that 8.9 is above 8.10.
func listMarketplaceVersions(_ provider.Backend, q *arm.Request) (arm.Reply, error) {
	back := arm.FromEnd(q.Path)
	var entries []document.Object
	for _, version := range marketplaceVersions(back(7), back(3), back(1)) {
		_, entry, err := marketplaceEntry(q.Path + "/" + version)
		if err != nil {
			return arm.Reply{}, arm.NotFound("NotFound", "Artifact: VMImage was not found.")
		}
		entries = append(entries, entry)
	}
	if arm.OneOf(q.Query.Get("$orderby"), "name desc") {
		slices.Reverse(entries)
	}
	if top, err := strconv.Atoi(q.Query.Get("$top")); err == nil && top >= 0 {
		entries = entries[:min(top, len(entries))]
	}
	return arm.OK(entries), nil
}

func getMarketplaceImage(_ provider.Backend, q *arm.Request) (arm.Reply, error) {
	i, entry, err := marketplaceEntry(q.Path)
	switch {
	case strings.EqualFold(arm.LastSegment(q.Path), "latest"):
		return arm.Reply{}, arm.InvalidValue("version")
	case err != nil:
		return arm.Reply{}, arm.NotFound("NotFound", "Artifact: VMImage was not found.")
	}
	entry["properties"] = document.Object{
		"osDiskImage": document.Object{"operatingSystem": OSType(i)}, "dataDiskImages": []document.Object{},
		"imageDeprecationStatus": document.Object{"imageState": "Active"},
	}
	if !i.Assumed {
		entry.Set("properties.hyperVGeneration", i.Generation)
		entry.Set("properties.architecture", i.Architecture)
	}
	if strings.Contains(arm.Key(q.Path), "/publishers/openlogic/") { // CentOS has ended, but its images still deploy
		entry.Set("properties.imageDeprecationStatus.imageState", "ScheduledForDeprecation")
	}
	if i.Generation == "V2" {
		entry.Set("properties.features", []document.Object{
			{"name": "SecurityType", "value": i.Security}, {"name": "IsAcceleratedNetworkSupported", "value": "True"},
			{"name": "DiskControllerTypes", "value": map[bool]string{true: "SCSI", false: "SCSI, NVMe"}[i.Distribution == "centos-7"]},
		})
	}
	if i.Plan != nil {
		entry.Set("properties.plan", i.Plan)
	}
	return arm.OK(entry), nil
}
