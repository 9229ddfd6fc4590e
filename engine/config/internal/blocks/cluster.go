package blocks

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

// readCluster reads the keys of HCL's cluster block that JSON has at its top level.
func (d *Draft) readCluster(o *tree.Object, inAzure bool) {
	d.Remember("", o)
	if inAzure {
		o.Need("location")
		o.Need("resource_group")
	}
	location := asRegion(o.Text("location"))
	d.adminUser = o.RequiredText("admin_user")

	c := &d.Config.Cluster
	c.Location = naming.Region.Read(d.Log, location)
	c.Group = o.Name("resource_group", naming.Group)
	c.Subscription = strings.ToLower(o.Name("subscription", naming.Subscription))
	c.AdminUser = naming.User.Read(d.Log, d.adminUser)
	c.Tags = readAzureTags(o, o.Either("azure_tags", "global_tags"))
	c.GroupTags = readAzureTags(o, o.Either("group_tags", "resource_tags"))
	if port := o.Integer("ssh_port", 22, 1, 65535); port != 22 {
		c.SSHPort = port
	}
	const placementKey = "proximity_placement_group_name"
	c.PlacementGroup = o.Name(placementKey, naming.Part)
	d.placementGroupRefused = c.PlacementGroup == "" && o.Get(placementKey) != nil

	keyDir := d.Dir
	if o.Format == config.JSON {
		keyDir = d.Options.WorkDir
	}
	d.Config.SSHKey = filepath.Join(keyDir, c.AdminUser+"_id_rsa")
	if d.Options.SSHKey != "" {
		own, _ := source.ExpandHome(d.Options.SSHKey) // without a home, it is reported as missing
		d.Config.OwnKey = source.Resolve(d.Options.WorkDir, own)
	}
}

// asRegion turns the name that the portal shows, such as West Europe, into the region's own.
func asRegion(f source.Field) source.Field {
	f.Text = strings.ToLower(strings.ReplaceAll(f.Text, " ", ""))
	return f
}

func readAzureTags(o *tree.Object, key string) map[string]string {
	entries := o.Entries(key)
	if len(entries) == 0 {
		return nil
	}
	tags := map[string]string{}
	names := naming.Space{}
	for _, entry := range entries {
		text, _ := entry.Value.AsText(o.Log, "An Azure tag")
		claimed := names.ClaimValid(o.Log, naming.AzureTag, "Azure tag", entry.Key)
		switch {
		case !claimed:
		case strings.HasPrefix(strings.ToLower(entry.Key.Text), "azrig-"):
			o.Log.Errorf(entry.Key.At, "Reserved Azure tag", "azrig keeps its own records in tags that start with azrig-. Choose another name.")
		case utf8.RuneCountInString(text.Text) > 256:
			o.Log.Errorf(text.At, "Azure tag too long", "Azure allows 256 characters in a tag's value. Shorten it.")
		}
		tags[entry.Key.Text] = text.Text
	}
	return tags
}

// readPath returns an absolute path for one that is relative to the config or
// starts with ~/. It returns "" if the key is absent.
func (r *hclReader) readPath(o *tree.Object, key string) string {
	f := o.Text(key)
	if f.Text == "" {
		return ""
	}
	path, err := r.PathFrom(f.At, f.Text)
	if err != nil {
		r.Log.Errorf(f.At, "No home folder", "~ cannot be expanded: %v. Write the whole path.", err)
	}
	return path
}

// checkAdminUser applies only to Azure: existing hosts may well use root.
func (d *Draft) checkAdminUser() {
	if name := d.Config.Cluster.AdminUser; len(d.hosts.withPartitions()) > 0 && isRefusedAdmin(name) {
		d.Log.Errorf(d.adminUser.At, "Invalid user name", "Azure refuses %q as a VM's admin. Choose another, such as hpcadmin.", name)
	}
}

func (r *hclReader) readClusterBlock(o *tree.Object, b *hcleval.Block) {
	naming.Cluster.Check(r.Log, b.Label)
	r.Config.Cluster.Name = b.Label.Text
	inAzure := len(r.blocks(func(k kind) bool { return k.inAzure })) > 0
	r.readCluster(o, inAzure)
	jumpHost := o.Get(o.Either("jump_host", "install_from"))
	r.jump.readMacro(jumpHost)
	if r.jump.by == "" {
		r.jump.name = tree.Reference(r.Log, jumpHost, "jump_host", "vm", "host")
	}
	r.steps.sequential = o.Flag("sequential", false)
	r.Partial = r.Partial || jumpHost != nil && r.jump.name.Text == ""
	if key := r.readPath(o, "ssh_key"); key != "" {
		r.Config.SSHKey = key
		r.Config.SSHKeyNamed = true
	}
	r.readAdminKeys(o)
	r.Config.Cluster.Lifetime = readDuration(o, "expires", 0, time.Second)
	if r.Config.Cluster.Lifetime > 0 && !inAzure {
		r.Log.Errorf(o.ValueAt("expires"), "Nothing can expire", "azrig reap stops only machines in Azure, and this config has none. Remove expires.")
	}
	r.Config.KnownHosts = r.readPath(o, "known_hosts")
	r.Config.ClusterKey = o.Flag("cluster_key", false)
}

// isRefusedAdmin reports whether Azure refuses the name for a Linux VM's admin.
func isRefusedAdmin(name string) bool {
	return strings.Contains(name, ".") || slices.Contains(strings.Fields(`administrator admin user user1 test user2 test1 user3 admin1
		a actuser adm admin2 aspnet backup console david guest john owner root server sql support
		support_388945a0 sys test2 test3 user4 user5 video`), strings.ToLower(name))
}
