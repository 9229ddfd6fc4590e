package blocks

import (
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
	"azrig/resources"
)

var (
	marketplaceImage = pattern.New(`^([\w.-]+):([\w.-]+):([\w.-]+):([\w.-]+)$`)
	// ImageID matches the resource id of an image.
	ImageID = pattern.New(`^(?i)/subscriptions/[\w-]+/resourceGroups/[^/\s]+/providers/Microsoft\.Compute/` +
		`(images/[\w.-]+|galleries/[\w.]+/images/[\w.-]+(/versions/(latest|[\d.]+))?)$`)
	// sharedImageID matches the id of an image in a shared or community gallery.
	sharedImageID = pattern.New(`^(?i)/(shared|community)Galleries/[\w.-]+/images/[\w.-]+(/versions/(latest|\d+\.\d+\.\d+))?$`)
	// ImageMacro matches azhpc's image.GROUP.NAME.
	ImageMacro = pattern.New(`^image\.([^.]+)\.(.+)$`)
	// imageCall is the string that HCL's image function returns: its own call.
	imageCall = pattern.New(`^image\("([^"]*)", *"([^"]*)"(?:, *"([^"]*)")?(?:, *"([^"]*)")?\)$`)
)

// readImage reads what a machine boots from. Of an image block it returns only
// the name, as the Builder, for [stepList.linkImages].
func readImage(o *tree.Object) (image resources.Image) {
	if v := o.Get("image"); v != nil && v.Kind == tree.Dict && o.Format == config.HCL {
		image.Builder = tree.Reference(o.Log, v, "image", "image").Text
	} else {
		image = ReadImageName(o)
	}
	if o.Format == config.HCL {
		image.Plan = readPlan(o, image)
	}
	return image
}

// readPlan reads HCL's purchase_plan, where true stands for the image's own names.
func readPlan(machine *tree.Object, image resources.Image) *resources.Plan {
	const key = "purchase_plan"
	switch v := machine.Get(key); {
	case v != nil && v.Kind == tree.Dict:
		o := machine.Inner(v, key)
		defer o.Finish()
		return &resources.Plan{Publisher: o.RequiredText("publisher").Text, Product: o.RequiredText("product").Text, Name: o.RequiredText("name").Text}
	case !machine.Flag(key, false):
		return nil
	case image.Publisher == "":
		machine.Log.Errorf(v.At, "Incomplete purchase plan", "Only a marketplace image names its own plan. Write { publisher = ..., product = ..., name = ... }.")
	}
	return &resources.Plan{Publisher: image.Publisher, Product: image.Offer, Name: image.SKU}
}

// ReadImageName reads the key image, which is required.
func ReadImageName(o *tree.Object) resources.Image {
	v := o.Need("image")
	if v == nil {
		return resources.Image{}
	}
	if lookup := v.Lookup(); lookup.Kind == resources.ImageID {
		return resources.Image{Group: lookup.Group, Name: lookup.Name}
	}
	if parts := ImageMacro.FindStringSubmatch(v.Text); parts != nil && !strings.Contains(v.Text, ":") {
		return capturedImage(o.Log, v.At, resources.Image{Group: parts[1], Name: parts[2]})
	}
	f := o.Text("image")
	if parts := imageCall.FindStringSubmatch(f.Text); parts != nil {
		return capturedImage(o.Log, f.At, resources.Image{Group: parts[1], Name: parts[2], Gallery: parts[3], Version: parts[4]})
	}
	if parts := marketplaceImage.FindStringSubmatch(f.Text); parts != nil {
		return listedImage(o, resources.Image{Publisher: parts[1], Offer: parts[2], SKU: parts[3], Version: parts[4]})
	}
	if f.Text != "" && !ImageID.MatchString(f.Text) && !sharedImageID.MatchString(f.Text) {
		o.Log.Errorf(f.At, "Invalid image", "%q names no image. Write publisher:offer:sku:version, an image's resource id, or %s.",
			f.Text, o.Either(`image("group", "name")`, "image.GROUP.NAME"))
	}
	return resources.Image{ID: f.Text}
}

func capturedImage(log *source.Report, at source.Span, image resources.Image) resources.Image {
	naming.Group.Check(log, source.Field{Text: image.Group, At: at})
	naming.Image.Check(log, source.Field{Text: image.Name, At: at})
	naming.Gallery.Read(log, source.Field{Text: image.Gallery, At: at})
	if strings.EqualFold(image.Version, "latest") {
		image.Version = "latest"
	} else {
		readVersion(log, source.Field{Text: image.Version, At: at})
	}
	return image
}

func listedImage(o *tree.Object, image resources.Image) resources.Image {
	if strings.EqualFold(image.Version, "latest") {
		image.Version = "latest"
	}
	if o.Format == config.JSON && slices.Contains(PublishersWithPlans(), strings.ToLower(image.Publisher)) {
		image.Plan = &resources.Plan{Publisher: image.Publisher, Product: image.Offer, Name: image.SKU}
	}
	return image
}

// PublishersWithPlans is all there is to go by offline. A build asks Azure instead.
func PublishersWithPlans() []string {
	return []string{"azurecyclecloud", "azhpc", "almalinux", "erockyenterprisesoftwarefoundationinc1653071250513"}
}
