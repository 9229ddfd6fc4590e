package blocks

import (
	"slices"
	"strings"

	"azrig/engine/config/internal/azhpc"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

// jsonReader fills a draft from an azhpc config.
type jsonReader struct{ *Draft }

// read reads an azhpc config, and reports whether it could be parsed.
func (r *jsonReader) read() bool {
	e := azhpc.New(r.File)
	root := e.Parse()
	if root == nil {
		return false
	}
	o := r.Open(root, "The config", r.Source.Span(root.At.Start, root.At.Start+1))
	o.Allow("variables")
	r.Config.Cluster.Name = r.Config.Stem
	r.steps.sequential = true
	r.readCluster(o, true)
	for _, entry := range o.Entries("resources") {
		r.readResource(entry)
	}
	if v := o.Get("resources"); v != nil && v.Kind != tree.Dict {
		r.Partial = true
	}
	for _, entry := range o.Entries("storage") {
		r.readStorage(entry)
	}
	r.readVNet(o)
	r.readInstall(o.List("install"))
	r.readInstallFrom(o)
	r.readCycleCloud(o)
	o.Ignore([]string{"post_install"}, "azhpc never ran %q, and neither does azrig. Move it into install, or remove it.")
	o.Finish()
	e.CheckUnused()
	return true
}

func (r *jsonReader) readInstallFrom(o *tree.Object) {
	key := o.Either("jump_host", "install_from")
	v := o.Get(key)
	if v == nil {
		r.steps.skipNodeSteps()
		return
	}
	r.jump.readMacro(v)
	if r.jump.by == "" {
		r.jump.name = o.Text(key)
	}
}

func (r *jsonReader) readVNet(top *tree.Object) {
	v := top.Get("vnet")
	if v == nil || v.Kind == tree.Dict && len(v.Members) == 0 {
		if len(r.hosts.withPartitions())+len(r.storage.netAppSubnets) > 0 {
			r.Log.Errorf(top.KeyAt("vnet"), "No network", `The machines need a network. Give "vnet" a name, an address_prefix and subnets; for one that exists, give its name and pass --no-vnet.`)
		}
		return
	}
	if v.Kind == tree.Text {
		v = &tree.Value{Kind: tree.Dict, At: v.At, Members: []tree.Member{{Key: source.Field{Text: "name", At: v.At}, Value: v}}}
	}
	r.readVNetKeys(top.Inner(v, "vnet"))
}

func (r *jsonReader) readVNetKeys(o *tree.Object) {
	group := o.Name("resource_group", naming.Group)
	own := r.Config.Cluster.Group
	existing := r.Options.NoVNet || group != "" && own != "" && !strings.EqualFold(group, own)
	if !existing && o.Body.Member("name") != nil && o.Body.Member("address_prefix") == nil && o.Body.Member("subnets") == nil {
		r.Log.Errorf(o.Head, "No address ranges", "This network cannot be created. Give it an address_prefix and subnets, or pass --no-vnet if it exists.")
		existing = true
	}
	if existing && !r.Options.NoVNet && group != "" {
		o.Ignore(LinkKeys(o), "A network in another group is never changed, so %s makes nothing. Move it to that network's config.")
	}
	r.readNetwork(o, o.RequiredText("name"), group, existing)
	o.Finish()
}

func (r *jsonReader) readResource(entry tree.Member) {
	o := r.OpenEntry("Resource", entry)
	k, found := readKind(o, "resources")
	if !found {
		r.Partial = true
		return
	}
	k.read(r.Draft, o, entry.Key)
	if k.jsonType == "vmss" {
		o.Ignore([]string{"public_ip", "dns_name", "nsg_allow", "nsg_source_ip", "availability_set"}, "%s applies only to a vm. Remove it.")
	}
	if !slices.Contains(o.Asked, "overprovision") {
		o.Ignore([]string{"fault_domain_count", "single_placement_group", "overprovision"}, "%s applies only to a vmss. Remove it.")
	}
	o.Ignore([]string{"disk_perfoptlevel"}, "azhpc never read %q, and neither does azrig. Remove it.")
	o.Finish()
}

func (r *jsonReader) readStorage(entry tree.Member) {
	o := r.OpenEntry("Storage", entry)
	if k, found := readKind(o, "storage"); found {
		k.read(r.Draft, o, entry.Key)
		o.Finish()
	}
}

// readKind returns the kind that the type of a section's entry names.
func readKind(o *tree.Object, section string) (kind, bool) {
	types := jsonTypes(section)
	if o.Body.Kind == tree.Dict && o.Get("type") == nil {
		o.Log.Errorf(o.Head, "Missing key", `%s needs a value for "type". Choose from: %s.`, o.What, strings.Join(types, ", "))
	}
	written := tree.Choice(o, "type", "", types...)
	return kindOfJSONType(written)
}
