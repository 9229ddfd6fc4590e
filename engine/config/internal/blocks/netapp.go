package blocks

import (
	"fmt"
	"math"
	"net/netip"
	"path"
	"strconv"
	"strings"
	"unicode"

	"azrig/engine/config"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

const maxPoolTiB = 2048

func (d *Draft) readNetApp(o *tree.Object, name source.Field) {
	d.storage.claim(o, name, naming.NetAppAccount)
	subnet := o.RequiredText("subnet")
	account := resources.NetAppAccount{Name: name.Text, Subnet: naming.Subnet.Read(d.Log, subnet), Directory: d.storage.readDirectory(o)}
	d.storage.netAppSubnets = append(d.storage.netAppSubnets, source.Field{Text: account.Subnet, At: subnet.At})
	names := naming.Space{}
	for _, entry := range o.Entries("pools") {
		names.ClaimValid(d.Log, naming.NetAppPool, "pool name", entry.Key)
		account.Pools = append(account.Pools, d.storage.readPool(entry, account))
	}
	d.Config.Cluster.NetAppAccounts = append(d.Config.Cluster.NetAppAccounts, account)
}

func (r *storageReader) readDirectory(o *tree.Object) *resources.ActiveDirectory {
	key := o.Either("join_domain", "joindomain")
	if o.Get(key) == nil {
		o.Ignore([]string{"ad_server", "ad_username", "ad_password"}, "%s is not used without "+key+". Name the domain, or remove it.")
		return nil
	}
	o.Need("ad_password")
	server := readVMOrAddress(o, "ad_server")
	r.hosts.addressed = append(r.hosts.addressed, server)
	return &resources.ActiveDirectory{
		Domain:   o.Name(key, naming.Address),
		Server:   server.Text,
		Username: o.RequiredText("ad_username").Text,
		Password: r.secrets.readPassword(o, "ad_password"),
	}
}

// readVMOrAddress reads a required key that gives a VM's private address: by
// the VM's name, an ip macro or the address itself.
func readVMOrAddress(o *tree.Object, key string) source.Field {
	v := o.Need(key)
	switch {
	case v == nil:
		return source.Field{At: o.Head}
	case v.Lookup().Kind == resources.PrivateIP:
		return source.Field{Text: v.Lookup().Name, At: v.At}
	case v.Kind == tree.Dict && o.Format == config.HCL:
		return tree.Reference(o.Log, v, key, "vm")
	}
	f := o.Text(key)
	if _, err := netip.ParseAddr(f.Text); err != nil {
		f.Text = naming.VM.Read(o.Log, f)
	}
	return f
}

func (r *storageReader) readPool(entry tree.Member, account resources.NetAppAccount) resources.NetAppPool {
	o := r.OpenEntry("Pool", entry)
	o.Need("size")
	o.Need("service_level")
	pool := resources.NetAppPool{
		Name:         entry.Key.Text,
		SizeTiB:      o.Integer("size", maxPoolTiB, 1, maxPoolTiB),
		ServiceLevel: tree.Choice(o, "service_level", "", "Standard", "Premium", "Ultra"),
	}
	name := account.Name + "/" + pool.Name
	readKeep(&r.Config.Cluster, o, resources.Ref{Type: resources.TypePool, Name: name})
	r.secrets.readInnerARM(o, resources.Ref{Type: resources.TypePool, Name: name})
	total := 0
	for _, inner := range o.Entries("volumes") {
		volume := r.readVolume(inner, name, account.Directory != nil)
		pool.Volumes = append(pool.Volumes, volume)
		total = total + volume.SizeGiB
	}
	if total > pool.SizeTiB*1024 {
		r.Log.Errorf(o.ValueAt("size"), "Pool too small", "Its volumes take %g TiB, and it has %d. Enlarge the pool, or shrink them.", float64(total)/1024, pool.SizeTiB)
	}
	o.Finish()
	return pool
}

func (r *storageReader) readVolume(entry tree.Member, pool string, hasDirectory bool) resources.NetAppVolume {
	o := r.OpenEntry("Volume", entry)
	r.exports.ClaimValid(r.Log, naming.Volume, "volume name", entry.Key)
	mount := o.Text("mount")
	protocol := o.Either("protocol", "type")
	volume := resources.NetAppVolume{
		Name: entry.Key.Text, SizeGiB: readVolumeSize(o), Mount: mount.Text,
		CIFS: tree.Choice(o, protocol, "nfs", "nfs", "smb", "cifs") != "nfs",
	}
	made := resources.Ref{Type: resources.TypeVolume, Name: pool + "/" + volume.Name}
	readKeep(&r.Config.Cluster, o, made)
	r.secrets.readInnerARM(o, made)
	switch {
	case volume.CIFS && !hasDirectory:
		r.Log.Errorf(o.ValueAt(protocol), "No domain", "An SMB volume needs its account to join a domain. Give the account %s, or use nfs.", o.Either("join_domain", "joindomain"))
	case volume.CIFS, mount.Text == "":
	case !path.IsAbs(mount.Text) || path.Clean(mount.Text) == "/" || strings.ContainsFunc(mount.Text, unicode.IsControl):
		r.Log.Errorf(mount.At, "Invalid mount point", "%q is not a folder to mount on. Write an absolute path, such as /data.", mount.Text)
	}
	o.Finish()
	return volume
}

// readVolumeSize returns GiB for a size in TiB, which may be a fraction.
func readVolumeSize(o *tree.Object) int {
	const leastGiB = 50
	v := o.Need("size")
	if v == nil {
		return 0
	}
	tib, err := strconv.ParseFloat(strings.TrimSpace(v.Text), 64)
	if err == nil && tib*1024 >= leastGiB && tib <= maxPoolTiB {
		return int(math.Round(tib * 1024))
	}
	v.Mismatch(o.Log, "size", fmt.Sprintf("a number of TiB from 0.05 to %d", maxPoolTiB))
	return 0
}
