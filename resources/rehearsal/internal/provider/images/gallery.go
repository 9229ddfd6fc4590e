package images

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// putGallery keeps a name to one gallery in a subscription. Azure documents the
// message, but not its code.
func putGallery(w *provider.Write) error {
	for _, other := range w.Cloud.Below(arm.SubscriptionID(w.ID), arm.TypeGallery) {
		if w.Old == nil && arm.OneOf(other.Name(), w.Name()) {
			return arm.Conflict("Conflict", "The gallery name '%s' is not unique within the subscription '%s'. Please pick another gallery name.",
				w.Name(), arm.LastSegment(arm.SubscriptionID(w.ID)))
		}
	}
	w.Body.Set("properties.identifier.uniqueName", arm.LastSegment(arm.SubscriptionID(w.ID))+"-"+strings.ToUpper(w.Name()))
	return nil
}

const (
	// maxReplicas is the most that a version can have in one region.
	maxReplicas = 100
	// defaultSecuritySince is the first api-version that gives a definition a security type unasked.
	defaultSecuritySince = "2025-03-03"
)

func feature(definition document.Object, name string) string {
	return arm.Named(definition.Objects("properties.features"), name).Text("value")
}

// securityOf is empty for a definition whose images boot only as Standard.
func securityOf(definition document.Object) string {
	security := feature(definition, "SecurityType")
	if arm.OneOf(security, "Standard") {
		return ""
	}
	return security
}

// defaultSecurity gives TrustedLaunchSupported to a Gen2 definition that states no type.
func defaultSecurity(w *provider.Write) {
	if feature(w.Body, "SecurityType") != "" || !w.Body.Is("properties.hyperVGeneration", "V2") {
		return
	}
	security := feature(w.Was(), "SecurityType")
	if w.Old == nil && w.APIVersion >= defaultSecuritySince {
		security = trustedLaunchSupported
	}
	if security != "" {
		w.Body.Set("properties.features", append(w.Body.Objects("properties.features"), document.Object{"name": "SecurityType", "value": security}))
	}
}

func checkFeatures(definition document.Object) error {
	controllers := strings.ReplaceAll(feature(definition, "DiskControllerTypes"), " ", "")
	switch plan := PlanOf(definition.Object("properties.purchasePlan")); {
	case !arm.OneOf(controllers, "", "SCSI", "NVMe", "SCSI,NVMe", "NVMe,SCSI"):
		return arm.InvalidParameter("features", "The value '%s' of the feature DiskControllerTypes is invalid.", controllers)
	case (feature(definition, "SecurityType") != "" || !arm.OneOf(controllers, "", "SCSI")) && !definition.Is("properties.hyperVGeneration", "V2"):
		return arm.InvalidParameter("features", "A SecurityType or an NVMe controller is supported only for gallery images of hyperVGeneration 'V2'.")
	case definition.Has("properties.purchasePlan") && arm.OneOf("", plan.Publisher, plan.Product, plan.Name):
		return arm.InvalidParameter("purchasePlan", "A purchase plan needs a name, a publisher and a product.")
	}
	return nil
}

func putDefinition(w *provider.Write) error {
	for _, path := range []string{"osType", "osState", "identifier.publisher", "identifier.offer", "identifier.sku"} {
		if w.Body.Text("properties."+path) == "" {
			return arm.Missing(path)
		}
	}
	w.Body.Default("properties.hyperVGeneration", "V1")
	w.Body.Default("properties.architecture", "x64")
	if !w.Body.Is("properties.osState", "Generalized") {
		return arm.NotRehearsed("gallery images that are not generalized")
	}
	defaultSecurity(w)
	if err := checkFeatures(w.Body); err != nil {
		return err
	}
	for _, other := range w.Cloud.Below(arm.ParentID(w.ID), arm.TypeDefinition) {
		if other.Key() != w.Key() && arm.Same(other.Body.Get("properties.identifier"), w.Body.Get("properties.identifier")) {
			return arm.Conflict("Conflict", "The gallery image %s already has this publisher, offer and SKU.", other.ID)
		}
	}
	return w.Fixed("properties.", "osType", "osState", "hyperVGeneration", "architecture", "identifier", "features", "purchasePlan")
}

func putVersion(w *provider.Write) error {
	definition := w.Parent()
	if err := settlePublishing(w); err != nil {
		return err
	}
	if exists, err := unchangedSource(w, "storageProfile.source"); exists {
		describeDisks(*w.Image, w.Body, "dataDiskImages")
		return err
	}
	trusted, err := versionSource(w, securityOf(definition.Body))
	if err != nil {
		return err
	}
	w.Image.Version = w.Name()
	w.Image.Security = securityOf(definition.Body)
	describeDisks(*w.Image, w.Body, "dataDiskImages")
	if definition.Body.Has("properties.purchasePlan") {
		w.Image.Plan = PlanOf(definition.Body.Object("properties.purchasePlan"))
	}
	architecture := definition.Body.Text("properties.architecture")
	w.Image.Architecture = cmp.Or(w.Image.Architecture, architecture)
	switch generation := definition.Body.Text("properties.hyperVGeneration"); {
	case !strings.EqualFold(generation, w.Image.Generation):
		return arm.Conflict("Conflict", "The source has a different Hypervisor generation ['%s'] than the parent gallery image Hypervisor generation ['%s'].", w.Image.Generation, generation)
	case !strings.EqualFold(architecture, w.Image.Architecture):
		return arm.Conflict("Conflict", "The source has a different architecture ['%s'] than the parent gallery image ['%s'].", w.Image.Architecture, architecture)
	case !definition.Body.Is("properties.osType", OSType(*w.Image)):
		return arm.Conflict("Conflict", "The source has a different OS type ['%s'] than the parent gallery image.", OSType(*w.Image))
	case trusted != (w.Image.Security == TrustedLaunch):
		return arm.Conflict("Conflict", "The source's security type does not suit the parent gallery image's SecurityType '%s'. "+
			"A Trusted Launch source needs 'TrustedLaunch', and no other source may have it.", w.Image.Security)
	}
	return nil
}

func settlePublishing(w *provider.Write) error {
	for part := range strings.SplitSeq(w.Name(), ".") {
		if _, err := strconv.ParseInt(part, 10, 32); err != nil {
			return arm.InvalidParameter("name", "Each part of the version %s must fit a 32-bit integer.", w.Name())
		}
	}
	w.Body.Default("properties.publishingProfile.targetRegions", []document.Object{{"name": w.Location()}})
	w.Body.Default("properties.publishingProfile.excludeFromLatest", false)
	w.Keep("properties.publishingProfile.publishedDate", time.Now().UTC())
	if all := regionsOf(w.Resource); slices.Index(all, w.Location()) == len(all)-1 {
		return arm.InvalidParameter("targetRegions", "The target regions must include the location of the gallery image version, '%s'.", w.Location())
	}
	return cmp.Or(checkEndOfLife(w), checkEncryptionSets(w), checkDroppedRegions(w), settleReplicas(w.Body.Object("properties.publishingProfile")))
}

const endOfLife = "properties.publishingProfile.endOfLifeDate"

func isFuture(date string) bool {
	at, err := time.Parse(time.RFC3339, date)
	return err == nil && at.After(time.Now())
}

// checkEndOfLife refuses a new date that has passed.
func checkEndOfLife(w *provider.Write) error {
	if date := w.Body.Text(endOfLife); date != "" && date != w.Was().Text(endOfLife) && !isFuture(date) {
		return arm.InvalidParameter("endOfLifeDate", "The end of life date must be set to a future date.")
	}
	return nil
}

func checkDeleteVersion(_ *provider.View, version *state.Resource) error {
	if version.Body.Bool("properties.safetyProfile.blockDeletionBeforeEndOfLife") && isFuture(version.Body.Text(endOfLife)) {
		return arm.Conflict("DeleteGalleryImageVersionBlockedBeforeEndOfLife", "The gallery image version %s cannot be deleted before its end of life.", version.Name())
	}
	return nil
}

// checkDroppedRegions refuses to delete a version's copy in a region unless told to.
func checkDroppedRegions(w *provider.Write) error {
	if w.Old == nil || w.Body.Bool("properties.safetyProfile.allowDeletionOfReplicatedLocations") {
		return nil
	}
	for _, region := range regionsOf(w.Old) {
		if !slices.Contains(regionsOf(w.Resource), region) {
			return arm.NotAllowed("Removing the replicated region '%s' needs 'safetyProfile.allowDeletionOfReplicatedLocations' to be true.", region)
		}
	}
	return nil
}

func settleReplicas(publishing document.Object) error {
	publishing.Default("replicaCount", 1)
	publishing.Default("storageAccountType", "Standard_LRS")
	seen := map[string]bool{}
	for _, region := range publishing.Objects("targetRegions") {
		region.Default("regionalReplicaCount", publishing.Get("replicaCount"))
		region.Default("storageAccountType", publishing.Get("storageAccountType"))
		name := arm.CanonicalLocation(region.Text("name"))
		count := region.Int("regionalReplicaCount")
		switch {
		case name == "" || seen[name]:
			return arm.InvalidParameter("targetRegions", "The target region '%s' has no name, or is given twice.", name)
		case count < 1 || count > maxReplicas:
			return arm.InvalidParameter("regionalReplicaCount", "The replica count %d in '%s' must be between 1 and %d.", count, name, maxReplicas)
		}
		seen[name] = true
	}
	return nil
}

// getVersion can add the state of replication, which takes no time here.
func getVersion(s *provider.View, q *arm.Request) (arm.Reply, error) {
	body, err := s.Lookup(q.Path)
	if err == nil && q.Expands("ReplicationStatus") {
		overall := "InProgress"
		each := "Replicating"
		percent := 0
		switch body.Text("properties.provisioningState") {
		case arm.Succeeded:
			overall = "Completed"
			each = "Completed"
			percent = 100
		case arm.Failed:
			overall = arm.Failed
			each = arm.Failed
		}
		body.Set("properties.replicationStatus", document.Object{
			"aggregatedState": overall,
			"summary": arm.Map(body.Objects("properties.publishingProfile.targetRegions"), func(region document.Object) document.Object {
				return document.Object{"region": region.Text("name"), "state": each, "progress": percent}
			}),
		})
	}
	return arm.OK(body), err
}

// versionSource sets w's image, and reports whether it is of Trusted Launch.
func versionSource(w *provider.Write, security string) (bool, error) {
	source := w.Body.Object("properties.storageProfile.source")
	if id := source.Text("virtualMachineId"); id != "" {
		if strings.HasSuffix(arm.Key(security), "supported") {
			return false, arm.InvalidParameter("storageProfile.source.virtualMachineId", "The security type '%s' is not supported for the source id '%s'. "+
				"Currently only Vhd Blob, User Image and Gallery Image Version sources are supported for '%[1]s' images.", security, id)
		}
		m, err := imageOfVM(w, id)
		return err == nil && m.TrustedLaunch, err
	}
	id := source.Text("id")
	switch {
	case arm.IsA(id, arm.TypeVM):
		return false, arm.InvalidParameter("storageProfile.source.id", "A virtual machine source must be given in 'storageProfile.source.virtualMachineId'.")
	case !arm.IsA(id, arm.TypeImage) && !arm.IsA(id, arm.TypeVersion):
		return false, arm.NotRehearsed("gallery versions from anything but a VM, a managed image or another version")
	}
	r, err := capturedImage(w.Cloud, id, w.Location())
	if err != nil {
		return false, err
	}
	shared := *r.Image
	w.Image = &shared
	return shared.Security == TrustedLaunch, nil
}

// excludedIn reports whether latest passes over a version in a region, whose own flag wins.
func excludedIn(version *state.Resource, location string) bool {
	publishing := version.Body.Object("properties.publishingProfile")
	for _, region := range publishing.Objects("targetRegions") {
		if arm.CanonicalLocation(region.Text("name")) == location && region.Has("excludeFromLatest") {
			return region.Bool("excludeFromLatest")
		}
	}
	return publishing.Bool("excludeFromLatest")
}

// latestVersion returns the highest version of a definition that a region may use, or nil.
func latestVersion(c *provider.Change, definition, location string) *state.Resource {
	if c.Visible(definition, arm.TypeDefinition) == nil {
		return nil
	}
	versions := slices.DeleteFunc(c.Below(definition, arm.TypeVersion), func(r *state.Resource) bool {
		return c.Visible(r.ID, arm.TypeVersion) == nil || r.Status() != arm.Succeeded || excludedIn(r, location)
	})
	if len(versions) == 0 {
		return nil
	}
	return slices.MaxFunc(versions, func(a, b *state.Resource) int { return compareVersions(a.Name(), b.Name()) })
}

func compareVersions(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), arm.CompareNumbers)
}

// checkEncryptionSets requires each copy's keys to be in its own region, and in the version's subscription.
func checkEncryptionSets(w *provider.Write) error {
	for _, region := range w.Body.Objects("properties.publishingProfile.targetRegions") {
		for _, disk := range append(region.Objects("encryption.dataDiskImages"), region.Object("encryption.osDiskImage")) {
			id := disk.Text("diskEncryptionSetId")
			set := w.Cloud.Visible(id, arm.TypeOf(id))
			if id != "" && (set == nil || set.Location() != arm.CanonicalLocation(region.Text("name")) || !arm.Within(id, arm.SubscriptionID(w.ID))) {
				return arm.InvalidParameter("encryption", "The disk encryption set '%s' is not in this subscription and in '%s'.", id, region.Text("name"))
			}
		}
	}
	return nil
}
