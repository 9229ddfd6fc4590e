package preflight

import (
	"slices"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources"
)

const arm64 = "Arm64"

var (
	gen2Mark = pattern.New(`(?i)gen2|gensecond|-g2$`)
	// skuVariant is what tells apart the SKUs of one release.
	skuVariant = pattern.New(`(?i)gen[12]|gensecond|-g[12]$|arm64|[^a-z0-9]`)
)

// misfit says why a size cannot boot an image, and what kind of image it
// needs. Both are empty if it can, as far as is known.
func misfit(o Offer, i Image) (why, needed string) {
	generation := func(v string) string { return strings.Replace(v, "V", "Gen", 1) }
	switch {
	case i.Architecture != "" && o.Architecture != "" && !strings.EqualFold(i.Architecture, o.Architecture):
		return "is " + o.Architecture + ", and " + i.Name + " is for " + i.Architecture, "an " + o.Architecture + " image"
	case i.Generation != "" && len(o.Generations) > 0 && !containsFold(o.Generations, i.Generation):
		only := generation(o.Generations[0])
		return "boots only " + only + " images, and " + i.Name + " is " + generation(i.Generation), "a " + only + " image"
	case o.NVMeOnly() && i.NVMe == resources.Unsupported:
		return "boots only from NVMe, which " + i.Name + " does not declare", "an image that is marked for NVMe; a captured one must be in a gallery"
	}
	return "", ""
}

// Boots reports whether the size can boot the image, as far as is known.
func (o Offer) Boots(i Image) bool {
	why, _ := misfit(o, i)
	return why == ""
}

func (j *judge) boots() {
	i := j.image
	if why, needed := misfit(j.offer, i); why != "" {
		remedy := "use " + needed
		if k := slices.IndexFunc(i.Siblings, j.offer.Boots); k >= 0 {
			remedy = "use " + i.Siblings[k].Name
		}
		j.add(Error, CheckImage, "image", remedy, "%s %s", j.Size, why)
	}
	j.security()
	j.imageDisks()
	if i.OS != "" && strings.EqualFold(i.OS, "Windows") != j.IsWindows() {
		j.add(Error, CheckImage, "image", "use an image for the machine's system; a Windows machine must be marked as one and have a password",
			"%s runs %s, which %s is not set up for", i.Name, i.OS, j.Name)
	}
	if j.OSDiskGB != 0 && j.OSDiskGB < i.OSDiskGB {
		j.add(Error, CheckImage, "os_disk_size", "raise it, or leave it out", "%s needs a boot disk of %d GB, not %d", i.Name, i.OSDiskGB, j.OSDiskGB)
	}
	if next := j.Image.AfterCentOS(); next != "" {
		j.add(Warning, CheckImage, "image", "use "+next+"; azrig convert --replace-centos makes that change",
			"%s is CentOS, which has ended: it gets no fixes, and its package mirrors are gone", j.Image)
	} else if i.Deprecation != "" {
		j.add(Warning, CheckImage, "image", "move to a newer image", "Azure lists %s as %s", i.Name, i.Deprecation)
	}
}

// imageDisks judges a machine that lists data disks. One that lists none gets the image's.
func (j *judge) imageDisks() {
	i := j.image
	if i.LUNs == nil || len(j.DataDisks) == 0 {
		return
	}
	for lun, disk := range j.DataDisks {
		if disk.SizeGB == 0 && !slices.Contains(i.LUNs, lun) {
			j.add(Error, CheckImage, "data_disks", "give that disk a size", "size 0 stands for the image's own disk, and %s has none on LUN %d", i.Name, lun)
		}
	}
	for _, lun := range i.LUNs {
		if lun >= len(j.DataDisks) {
			j.add(Error, CheckImage, "data_disks", "list it with size 0", "%s has a disk on LUN %d, which data_disks leaves out", i.Name, lun)
		}
	}
}

func (j *judge) security() {
	const remedy = "turn Trusted Launch off, or use a Gen2 image that supports it"
	switch security := strings.ToLower(j.image.Security); {
	case j.TrustedLaunch && j.image.Generation == "V1":
		j.add(Error, CheckImage, "trusted_launch", remedy, "Trusted Launch needs Gen2, and %s is Gen1", j.image.Name)
	case j.TrustedLaunch && security != "" && !strings.Contains(security, "trustedlaunch"):
		j.add(Error, CheckImage, "trusted_launch", remedy, "%s does not support Trusted Launch", j.image.Name)
	case !j.TrustedLaunch && security == "trustedlaunch":
		j.add(Error, CheckImage, "image", "set trusted_launch = true", "%s boots only with Trusted Launch", j.image.Name)
	case security == "confidentialvm":
		j.add(Error, CheckImage, "image", "use another image", "%s boots only as a confidential VM, which azrig does not make", j.image.Name)
	}
}

// Siblings returns the other SKUs of a marketplace image's release, such as
// 7_7-gen2 for 7.7. If the offer's SKUs are not known, it guesses the Gen2 one.
func Siblings(image resources.Image, skus []string) []resources.Image {
	if skus == nil && !gen2Mark.MatchString(image.SKU) {
		skus = []string{strings.ReplaceAll(image.SKU, ".", "_") + "-gen2"}
	}
	var siblings []resources.Image
	for _, sku := range skus {
		if !strings.EqualFold(sku, image.SKU) && strings.EqualFold(skuVariant.ReplaceAllString(sku, ""), skuVariant.ReplaceAllString(image.SKU, "")) {
			siblings = append(siblings, resources.Image{Publisher: image.Publisher, Offer: image.Offer, SKU: sku, Version: "latest"})
		}
	}
	return siblings
}

// guessImage returns what an image's name gives away.
func guessImage(image resources.Image) Image {
	i := Image{Name: image.String()}
	switch {
	case strings.Contains(strings.ToLower(image.SKU), "arm64"):
		i.Generation = "V2"
		i.Architecture = arm64
	case gen2Mark.MatchString(image.SKU), strings.EqualFold(image.Offer, "ubuntu-hpc"):
		i.Generation = "V2"
	case strings.EqualFold(image.Publisher, "OpenLogic"):
		i.Generation = "V1"
		i.Architecture = "x64"
		for _, sibling := range Siblings(image, nil) {
			i.Siblings = append(i.Siblings, Image{Name: sibling.String(), Generation: "V2", Architecture: "x64"})
		}
	}
	return i
}
