package blocks

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
	"azrig/scripts"
)

const (
	storageDomain = ".core.windows.net"
	keyVariable   = "AZRIG_MOUNT_KEY"
)

// What goes into a line of fstab has no spaces and no escapes.
var (
	mountPath    = naming.NewRule("path", `^/[^\s\\\pC]*$`, "an absolute path without spaces or backslashes, such as /data")
	mountOptions = naming.NewRule("mount options", `^[\w=:./+@-]+(,[\w=:./+@-]+)*$`, "options joined by commas, without spaces, such as noatime,actimeo=60")
)

// mountDraft is what the mount script is told.
type mountDraft struct {
	// kind is smb, nfs, blob or lustre, and share is a share, a container or an export.
	kind, share string
	// account is empty for a plain NFS server and for Lustre.
	account string
	// lustre is a file system's name or address.
	lustre  string
	path    string
	options []string
}

// readMountBlock reads a mount block as a step that runs the mount script.
func (r *hclReader) readMountBlock(o *tree.Object, b *hcleval.Block) {
	s := r.addStep(o, b.Label, config.NodeScript)
	script := scripts.Mount()
	s.Script = script.Name
	s.Origin = embeddedOrigin
	s.Revision = script.Revision
	s.Sudo = true
	if !r.Options.SkipScripts {
		s.attachEmbedded(script.Files)
	}
	s.readTag()
	s.Timeout = readTimeout(o)
	s.Retries = o.Integer("retries", 0, 0, maxRetries)
	s.Tolerate = readTolerance(o)
	m := r.readMountSource(o)
	m.path = r.readMountPath(o)
	s.MountPath = m.path
	mark := r.Config.Cluster.Name + "." + s.Name
	s.Mounts = map[string]string{mark: m.path}
	if o.Flag("read_only", false) {
		m.options = append(m.options, "ro")
	}
	m.options = append(m.options, readMountOptions(o)...)
	s.env = []piece.EnvEntry{
		piece.Env("AZRIG_MOUNT_NAME", piece.Data(mark)),
		piece.Env("AZRIG_MOUNT_ACCOUNT", piece.Data(m.account)),
	}

	// The server and the key are evaluated as any step's inputs are.
	server := r.readMountServer(o, b, m)
	args := []hclsyntax.Expression{b.Literal(m.kind), server, b.Literal(m.share), b.Literal(m.path), b.Literal(strings.Join(m.options, ","))}
	env := map[string]hclsyntax.Expression{}
	if key := r.readMountKey(s, b, m); key != nil {
		env[keyVariable] = key
	}
	if m.kind == lustreKind {
		r.prepareLustreMount(s, m.lustre)
	}
	r.readInputs(s, b.AsStep(args, env))
}

// readMountServer returns the config's server, or else the account's own.
func (r *hclReader) readMountServer(o *tree.Object, b *hcleval.Block, m mountDraft) hclsyntax.Expression {
	if m.kind == lustreKind {
		return b.Literal(m.lustre)
	}
	if server := r.hcl.ReadLateKey(o, b, "server"); server != nil {
		if server.IsScalar {
			naming.Address.Check(r.Log, source.Field{Text: server.Text, At: o.ValueAt("server")})
		}
		return server.Expr
	}
	if m.account == "" && o.Get("account") == nil {
		o.Missing = append(o.Missing, "server")
	}
	service := "file"
	if m.kind == "blob" {
		service = "blob"
	}
	return b.Literal(m.account + "." + service + storageDomain)
}

// readMountKey returns the config's key. Without one, it has Azure asked.
func (r *hclReader) readMountKey(s *StepDraft, b *hcleval.Block, m mountDraft) hclsyntax.Expression {
	if m.kind == lustreKind {
		return nil
	}
	key := r.hcl.ReadLateKey(s.Object, b, "key")
	given := key != nil
	keyless := r.storage.readKeyless(s, m)
	switch at := s.Object.KeyAt("key"); {
	case given && m.kind == "nfs":
		r.Log.Errorf(at, "Conflicting keys", "NFS admits hosts by their network, and takes no key. Remove it.")
	case given && keyless:
		r.hcl.At(key.Expr.Range()).Hide()
		r.Log.Errorf(at, "Account has no keys", "%q takes no key. Remove it, and the mount uses each host's identity.", m.account)
	case keyless:
	case given && key.Clear:
		r.hcl.At(key.Expr.Range()).Hide()
		r.Log.Errorf(at, "Key is not secret", `It would appear in plans and logs. Take key from a sensitive variable or from secret("vault", "name").`)
	case given:
		return key.Expr
	case m.kind == "nfs":
	case r.Config.Cluster.Group == "" && !r.Partial:
		r.Log.Errorf(at, "Missing key", "A config without a resource_group does not ask Azure for the account's key. Set key from a sensitive variable.")
	default:
		lookup := resources.Lookup{Kind: resources.StorageKey, Name: m.account}
		s.env = append(s.env, piece.Env(keyVariable, piece.Lookup(lookup)))
	}
	return nil
}

func (r *hclReader) readMountSource(o *tree.Object) mountDraft {
	if o.Get("lustre") != nil {
		return readLustreSource(o)
	}
	if o.Get("account") == nil {
		o.Refuse([]string{"share", "container", "protocol"}, "Missing key", "%s is for a storage account. Set account, or name an NFS server with server and export.")
		return mountDraft{kind: "nfs", share: o.RequiredName("export", mountPath)}
	}
	o.Refuse([]string{"export"}, "Conflicting keys", "%s is for a plain NFS server. With account, name a share or a container.")
	m := mountDraft{account: naming.StorageAccount.Read(r.Log, tree.Reference(r.Log, o.Get("account"), "account", "storage_account"))}
	own, _ := storageAccount(r.Config, m.account)
	if o.Get("container") != nil {
		o.Refuse([]string{"share", "protocol"}, "Conflicting keys", "%s is for Azure Files, and this mounts a container. Remove one of the two.")
		m.kind = "blob"
		m.share = o.Name("container", naming.Container)
		if own.Name != "" && m.share != "" && !slices.Contains(own.Containers, m.share) {
			r.Log.Errorf(o.ValueAt("container"), "Unknown container", "%q has no container %q. %s", own.Name, m.share, source.Suggest(m.share, own.Containers, "Add it to containers."))
		}
		return m
	}
	m.share = o.RequiredName("share", shareName)
	m.kind = readShareProtocol(o, own, m.share)
	if m.kind == "nfs" {
		m.share = "/" + m.account + "/" + m.share
		m.options = []string{"vers=4,minorversion=1,sec=sys,nconnect=4"}
	}
	return m
}

// readShareProtocol goes by the share itself if the config makes it.
func readShareProtocol(o *tree.Object, own resources.StorageAccount, name string) string {
	written := tree.Choice(o, "protocol", "", "smb", "nfs")
	var names []string
	for _, share := range own.Shares {
		names = append(names, share.Name)
		if share.Name != name {
			continue
		}
		actual := "smb"
		if share.NFS {
			actual = "nfs"
		}
		if written != "" && written != actual {
			o.Log.Errorf(o.ValueAt("protocol"), "Conflicting keys", "The share %q is served over %s alone. Remove protocol, or change the share's.", name, actual)
		}
		return actual
	}
	if own.Name != "" && name != "" {
		o.Log.Errorf(o.ValueAt("share"), "Unknown share", "%q has no share %q. %s", own.Name, name, source.Suggest(name, names, "Add it to shares."))
	}
	return cmp.Or(written, "smb")
}

func readMountOptions(o *tree.Object) []string {
	var options []string
	for _, item := range o.Texts("options") {
		if !mountOptions.Check(o.Log, item) {
			continue
		}
		for option := range strings.SplitSeq(item.Text, ",") {
			if option == "bg" || option == "nofail" {
				o.Log.Errorf(item.At, "Invalid mount options", "With %s, a mount that failed would pass. Remove it: no mount holds up a boot.", option)
			}
			options = append(options, option)
		}
	}
	return options
}

func (r *hclReader) readMountPath(o *tree.Object) string {
	written := o.RequiredText("path")
	if mountPath.Read(r.Log, written) == "" {
		return ""
	}
	folder := path.Clean(written.Text)
	hides := func(needed string) bool { return folder == "/" || isWithin(needed, folder) }
	needed := []string{"/home/" + r.Config.Cluster.AdminUser, "/var/lib/azrig", "/etc", "/usr/bin", "/run", "/dev", "/proc", "/sys"}
	if i := slices.IndexFunc(needed, hides); i >= 0 {
		r.Log.Errorf(written.At, "Invalid mount point", "A mount on %s would hide %s, and shut azrig out of the host. Choose another, such as /shared.", folder, needed[i])
	} else if len(r.hosts.machines) > 0 && isWithin(folder, "/mnt") {
		r.Log.Warnf(written.At, "Mount on the temporary disk", "Azure puts its temporary disk on /mnt, which can hide this mount after a restart. Choose another path, such as /shared.")
	}
	return folder
}

// checkMounts refuses a mount that would hide an earlier one on some host.
func (l *stepList) checkMounts() {
	var earlier []*StepDraft
	for _, s := range l.all {
		if s.MountPath == "" || s.Skip != "" {
			continue
		}
		for _, other := range earlier {
			shared := func(host string) bool { return l.runsOn(other, host) }
			if isWithin(other.MountPath, s.MountPath) && (s.Tag == other.Tag || slices.ContainsFunc(l.tags[s.Tag], shared)) {
				l.Log.Errorf(s.Object.ValueAt("path"), "Mounts overlap", "This would hide mount %q on %s. Choose another path, or put the outer mount first.", other.Name, other.MountPath)
			}
		}
		earlier = append(earlier, s)
	}
}
