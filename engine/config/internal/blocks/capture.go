package blocks

import (
	"cmp"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

const (
	// maxReplicas is Azure's limit for a gallery version in one region.
	maxReplicas = 100
	// maxCapturedTags leaves azrig ten of the 50 tags that Azure allows a VM.
	maxCapturedTags = 40
)

// readImageBlock reads HCL's image block.
func (r *hclReader) readImageBlock(o *tree.Object, b *hcleval.Block) {
	s := r.addStep(o, b.Label, config.Capture)
	vm := tree.Reference(r.Log, o.Need("from"), "from", "vm")
	name := o.Text("name")
	if name.Text == "" {
		name = b.Label
	}
	s.Script = captureScript
	s.Origin = config.BuiltInOrigin
	s.vmAt = vm.At
	s.Target = &resources.Capture{
		VM:    vm.Text,
		Group: cmp.Or(o.Name("resource_group", naming.Group), r.Config.Cluster.Group),
		Name:  naming.Image.Read(r.Log, name),
	}
	if o.Flag("managed", false) {
		o.Refuse([]string{"gallery", "version", "replicas", "regions", "subscription", "promote_after", "keep_versions", "end_of_life"}, "Conflicting keys", "A managed image has no %s. Remove it, or remove managed.")
		return
	}
	s.Target.Subscription = strings.ToLower(o.Name("subscription", naming.Subscription))
	s.readLife()
	s.Target.Gallery = cmp.Or(o.Name("gallery", naming.Gallery), resources.DefaultGallery(s.Target.Group))
	s.Target.Version = readVersion(r.Log, o.Text("version"))
	s.Target.Replicas = o.Integer("replicas", 0, 1, maxReplicas)
	for _, region := range o.Texts("regions") {
		if region := asRegion(region); naming.Region.Check(r.Log, region) {
			s.Target.Regions = append(s.Target.Regions, region.Text)
		}
	}
}

func readVersion(log *source.Report, version source.Field) string {
	if naming.GalleryVersion.Read(log, version) == "" {
		return ""
	}
	if part := naming.HugePart(version.Text); part != "" {
		log.Errorf(version.At, "Invalid gallery version", "%s is too large. Keep each number below 2147483648.", part)
	}
	return version.Text
}

// readCaptureArgs reads the arguments of JSON's create_image.sh.
func (r *jsonReader) readCaptureArgs(s *StepDraft) {
	s.Target = &resources.Capture{}
	items := s.Object.List("args")
	if len(items) != 4 {
		r.Log.Errorf(s.Object.KeyAt("args"), "Wrong arguments", "%s takes four arguments, not %d. Give the resource group, the VM, the image's name and the image's resource group.", captureScript, len(items))
		return
	}
	var args [4]source.Field
	for i, item := range items {
		var ok bool
		args[i], ok = item.AsText(r.Log, "An argument of "+captureScript)
		if !ok {
			return
		}
	}
	if group := r.Config.Cluster.Group; group != "" && !strings.EqualFold(args[0].Text, group) {
		r.Log.Errorf(args[0].At, "Cannot capture", "Only a VM of this config can be captured, and those are in the group %q, not %q. Name that group.", group, args[0].Text)
	}
	naming.VM.Check(r.Log, args[1])
	naming.Image.Check(r.Log, args[2])
	naming.Group.Check(r.Log, args[3])
	s.Target = &resources.Capture{VM: args[1].Text, Name: args[2].Text, Group: args[3].Text}
	s.vmAt = args[1].At
}

// captureCheck judges captures and deprovisioning against the other steps and the machines.
type captureCheck struct{ *stepList }

func (c captureCheck) check() {
	captured := map[string]source.Span{}
	targets := naming.Space{}
	for i, s := range c.all {
		if s.Kind == config.Deprovision {
			c.checkDeprovision(s, c.all[i+1:])
		}
		if s.Kind != config.Capture || s.Target.VM == "" || !c.checkCapturedVM(s) {
			continue
		}
		if first, twice := captured[s.Target.VM]; twice {
			c.Log.Errorf(s.vmAt, "Cannot capture", "%q is already captured on %s, and a VM can be captured only once. Remove one capture, or add a second VM.", s.Target.VM, first.SeenFrom(s.vmAt))
			continue
		}
		captured[s.Target.VM] = s.vmAt
		targets.Claim(c.Log, "image", source.Field{Text: s.Target.Image().String(), At: s.At})
		c.checkGalleryName(s, c.all[:i])
		if c.Config.Format == config.JSON {
			c.checkDeprovisioned(s, c.all[:i])
		} else {
			c.checkImageBlock(s, c.all[i+1:])
		}
	}
}

func (c captureCheck) checkGalleryName(capture *StepDraft, before []*StepDraft) {
	t := capture.Target
	for _, s := range before {
		if s.Kind == config.Capture && t.Gallery != "" && s.Target.Subscription == t.Subscription && strings.EqualFold(s.Target.Gallery, t.Gallery) && !strings.EqualFold(s.Target.Group, t.Group) {
			c.Log.Errorf(capture.Object.ValueAt("gallery"), "Duplicate name",
				"Line %d puts a gallery %q in the group %q, and Azure allows that name only once in a subscription. Rename one, or use one group.", s.At.Line(), t.Gallery, s.Target.Group)
			return
		}
	}
}

// checkCapturedVM reports whether the capture names a single VM.
func (c captureCheck) checkCapturedVM(s *StepDraft) bool {
	name := s.Target.VM
	m := c.hosts.machine(name)
	switch {
	case m == nil && c.Partial:
	case m == nil:
		vms := list.Map(list.Filter(c.hosts.machines, (*MachineDraft).IsSingleVM), func(m *MachineDraft) string { return m.Name })
		c.Log.Errorf(s.vmAt, "Cannot capture", "This config has no VM %q. %s", name, source.Suggest(name, vms, "Add it."))
	case !m.IsSingleVM():
		c.Log.Errorf(s.vmAt, "Cannot capture", "%q is a scale set or has several instances. Capture a VM with one instance.", name)
	case !m.TakesKey():
		c.Log.Errorf(s.vmAt, "Cannot capture", "%q runs Windows or has a password, so azrig cannot log in to deprovision it. Capture a Linux VM without a password.", name)
	case m.EphemeralOSDisk != "":
		c.Log.Errorf(s.vmAt, "Cannot capture", "Azure cannot capture an ephemeral OS disk. Remove ephemeral_os_disk from %q.", name)
	case len(c.Config.Cluster.Tags) > maxCapturedTags:
		c.Log.Errorf(s.vmAt, "Cannot capture", "Azure allows 50 tags on a VM, and a capture needs ten of them. Keep the cluster's Azure tags to %d.", maxCapturedTags)
	case m.DiskEncryptionSet != "" && !s.Target.StaysIn(c.Config.Cluster.Subscription, c.Config.Cluster.Location):
		c.Log.Errorf(s.vmAt, "Cannot capture", "The image keeps the disk_encryption_set of %q, which serves only its own subscription and region. Capture into a gallery, without regions or subscription.", name)
	case m.TrustedLaunch && s.Target.Gallery == "":
		c.Log.Errorf(s.Object.KeyAt("managed"), "Cannot capture", "%q uses Trusted Launch, so it cannot become a managed image. Remove managed to capture into a gallery.", name)
	default:
		return true
	}
	return false
}

func (c captureCheck) checkImageBlock(capture *StepDraft, later []*StepDraft) {
	vm := capture.Target.VM
	c.checkNotJumpHost(vm, capture.vmAt)
	for _, s := range later {
		if c.sequential && c.runsOn(s, vm) {
			c.Log.Errorf(s.Object.ValueAt("tag"), "Step after deprovisioning", "This step would run on %q once it is captured, when nobody can sign in. Move it before line %d.", vm, capture.At.Line())
		}
	}
	for _, s := range c.all {
		i := slices.IndexFunc(s.after, func(f source.Field) bool { return f.Text == capture.Name })
		if i >= 0 && c.runsOn(s, vm) {
			c.Log.Errorf(s.after[i].At, "Step after deprovisioning", "This step would run on %q once it is captured, when nobody can sign in. Remove this from after, or take the tag %q off that VM.", vm, s.Tag)
		}
	}
}

func (c captureCheck) checkDeprovisioned(capture *StepDraft, before []*StepDraft) {
	remedy := "Before this step, run " + deprovisionScript + " on one of its tags."
	for _, s := range before {
		if s.Script == deprovisionScript && c.runsOn(s, capture.Target.VM) {
			if s.Kind == config.Deprovision {
				return
			}
			remedy = "Capture needs the built-in " + deprovisionScript + ": remove the project's own."
		}
	}
	if !c.Partial {
		c.Log.Errorf(capture.vmAt, "Cannot capture", "Nothing deprovisions %q. %s", capture.Target.VM, remedy)
	}
}

func (c captureCheck) checkDeprovision(deprovision *StepDraft, later []*StepDraft) {
	gone := map[string]bool{}
	for _, host := range c.tags[deprovision.Tag] {
		gone[host] = true
		c.checkNotJumpHost(host, deprovision.Object.ValueAt("tag"))
	}
	for _, s := range later {
		if i := slices.IndexFunc(c.tags[s.Tag], func(host string) bool { return gone[host] }); i >= 0 {
			c.Log.Errorf(s.Object.ValueAt("tag"), "Step after deprovisioning", "This step would run on %q once it is deprovisioned, when nobody can sign in. Move it before line %d.", c.tags[s.Tag][i], deprovision.At.Line())
			if s.Kind == config.Deprovision {
				return // That step reports the ones behind it.
			}
		}
	}
}

func (c captureCheck) checkNotJumpHost(host string, at source.Span) {
	if host == c.Config.JumpHost && len(c.hosts.hostNames) > 1 {
		c.Log.Errorf(at, "Cannot deprovision the jump host", "The other hosts are reached through %q, and nobody can sign in to it afterwards. Build the image on another VM.", host)
	}
}
