package blocks

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/scripts"
)

// mostLustreTiB is far above what Azure grants unasked, and is a whole number of every SKU's steps.
const mostLustreTiB = 48 * 1024

var lustreName = naming.NewRule("file system name", `^[A-Za-z0-9][\w-]{0,78}[A-Za-z0-9]$`,
	"2 to 80 letters, digits, - and _ that start and end with a letter or digit")

func (d *Draft) readLustre(o *tree.Object, name source.Field) {
	d.storage.claim(o, name, lustreName)
	subnet := o.RequiredText("subnet")
	sku := readLustreSKU(o)
	l := resources.Lustre{Name: name.Text, SKU: sku.Name, SizeTiB: readLustreSize(o, sku), Subnet: naming.Subnet.Read(d.Log, subnet)}
	if zone := o.Integer("zone", 0, 1, 3); zone != 0 {
		l.Zone = strconv.Itoa(zone)
	}
	if l.Subnet != "" {
		d.checkLustreSubnet(subnet)
	}
	d.Config.Cluster.Lustre = append(d.Config.Cluster.Lustre, l)
}

// readLustreSKU returns the zero value if the key is missing or wrong.
func readLustreSKU(o *tree.Object) resources.LustreSKU {
	skus := resources.LustreSKUs()
	o.Need("sku")
	name := tree.Choice(o, "sku", "", list.Map(skus, func(sku resources.LustreSKU) string { return sku.Name })...)
	sku, _ := list.Find(skus, func(sku resources.LustreSKU) bool { return sku.Name == name })
	return sku
}

func readLustreSize(o *tree.Object, sku resources.LustreSKU) int {
	o.Need("size")
	size := o.Integer("size", 0, 1, mostLustreTiB)
	step := sku.StepTiB
	if size == 0 || step == 0 || size%step == 0 {
		return size
	}
	below := size - size%step
	neighbours := strconv.Itoa(below + step)
	if below > 0 {
		neighbours = strconv.Itoa(below) + " or " + neighbours
	}
	o.Log.Errorf(o.ValueAt("size"), "Size between steps", "%s comes in steps of %d TiB, and Azure would round %d up and bill for that. Use %s.", sku.Name, step, size, neighbours)
	return size
}

// checkLustreSubnet requires a subnet that nothing else in the config uses.
func (d *Draft) checkLustreSubnet(subnet source.Field) {
	if d.network != nil {
		d.network.named = append(d.network.named, subnet)
	}
	same := func(name string) bool { return strings.EqualFold(name, subnet.Text) }
	var other string
	switch {
	case same(gatewaySubnet), same(resources.BastionSubnet):
		other = "another service of Azure's"
	case slices.ContainsFunc(d.hosts.subnets(), same):
		other = "machines"
	case slices.ContainsFunc(d.storage.netAppSubnets, func(f source.Field) bool { return same(f.Text) }):
		other = "NetApp"
	case slices.ContainsFunc(d.Config.Cluster.Lustre, func(l resources.Lustre) bool { return same(l.Subnet) }):
		other = "another file system"
	default:
		return
	}
	d.Log.Errorf(subnet.At, "Subnet is shared", "Each Lustre file system needs a subnet of its own, and %q is for %s. Add a /24 for it.", subnet.Text, other)
}

const lustreKind = "lustre"

func readLustreSource(o *tree.Object) mountDraft {
	o.Refuse([]string{"account", "share", "container", "protocol", "key", "server", "export"}, "Conflicting keys", "%s is not for a mount of Lustre. Remove it, or remove lustre.")
	source := tree.Reference(o.Log, o.Get("lustre"), "lustre", "lustre")
	if !isIPv4(source.Text) && o.Get("lustre").Kind == tree.Text {
		lustreName.Check(o.Log, source)
	}
	// Every Managed Lustre file system has this name.
	return mountDraft{kind: lustreKind, lustre: source.Text, share: "/lustrefs"}
}

func isIPv4(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Is4()
}

// prepareLustreMount gives the step the client's script and, unless the config has it, the file system's address.
func (r *hclReader) prepareLustreMount(s *StepDraft, fileSystem string) {
	if !r.Options.SkipScripts {
		s.attachEmbedded(embeddedDep(scripts.LustreClient)[:1])
	}
	switch {
	case isIPv4(fileSystem):
	case r.Config.Cluster.Group == "" && !r.Partial:
		r.Log.Errorf(s.Object.ValueAt("lustre"), "Address needed", "A config without a resource_group does not ask Azure where %q is. Give its address.", fileSystem)
	default:
		lookup := resources.Lookup{Kind: resources.LustreIP, Name: fileSystem}
		s.env = append(s.env, piece.Env("AZRIG_MOUNT_ADDRESS", piece.Lookup(lookup)))
	}
}
