package blocks

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
	"azrig/resources"
)

var (
	batchPoolName = naming.NewRule("pool name", `^[A-Za-z0-9_][\w-]{0,63}$`,
		"up to 64 letters, digits, underscores and hyphens that do not start with a hyphen")
	batchAccountName = naming.NewRule("Batch account name", `^[a-z0-9]{3,24}$`, "3 to 24 lower-case letters and digits")
	nodeAgentName    = naming.NewRule("node agent", `^batch\.node\.[\w .-]+$`, `a node agent's SKU, such as "batch.node.ubuntu 22.04"`)
	containerImage   = naming.NewRule("container image", `^[A-Za-z0-9][\w.:/@-]*$`, "a name that docker pull takes, such as nvcr.io/nvidia/pytorch:25.01-py3")
	mountName        = naming.NewRule("mount name", naming.FilePattern, naming.FileAllowed)
	nfsSource        = pattern.New(`^[\w.-]+:/([^/\s]\S*)?$`)
)

func (d *Draft) readBatchPool(o *tree.Object, name source.Field) {
	m := d.readManagedPool(o, resources.BatchPool, name)
	batchPoolName.Check(d.Log, name)
	m.Pool.Parent = o.RequiredName("account", batchAccountName)
	m.Image = ReadImageName(o)
	if m.Image.IsShared() {
		d.Log.Errorf(o.ValueAt("image"), "Not supported", "azrig makes no pool from a shared or community gallery. Build an image from it, and use that.")
	}
	b := &resources.BatchSettings{InterNode: o.Flag("inter_node_communication", false), Registry: d.secrets.readRegistry(o)}
	m.Pool.Batch = b
	m.EncryptionAtHost = o.Flag("encryption_at_host", false)
	refuseUnsupported(o, "Batch takes a %s only in user subscription mode, and azrig's accounts are in the other. Remove it, or use a scale_set.", "disk_encryption_set")
	if m.IsWindows() {
		d.Log.Errorf(o.ValueAt("image"), "Not supported", "azrig makes only Linux pools. Choose a Linux image.")
	} else {
		b.Agent = readNodeAgent(o, m.Image)
	}
	m.readBatchScale()
	for _, image := range o.Texts("container_images") {
		if containerImage.Check(d.Log, image) {
			b.Containers = append(b.Containers, image.Text)
		}
	}
	if b.Registry != nil && o.Get("container_images") == nil {
		d.Log.Errorf(o.KeyAt("registry"), "No container images", "A registry is for pulling container_images. List some, or remove it.")
	}
	for _, entry := range o.Entries("mounts") {
		b.Mounts = append(b.Mounts, d.secrets.readPoolMount(entry))
	}
	for _, tag := range o.Texts("tags") {
		if slicedTag.MatchString(tag.Text) {
			d.Log.Errorf(tag.At, "Invalid tag", "Every node of a Batch pool runs the same start task, so a tag cannot take a slice of them. Remove the brackets.")
		}
	}
	d.hosts.addMachine(m, name)
}

func readNodeAgent(o *tree.Object, image resources.Image) string {
	agent := cmp.Or(o.Name("node_agent", nodeAgentName), image.NodeAgent())
	if image.String() != "" && agent == "" && o.Get("node_agent") == nil {
		o.Log.Errorf(o.ValueAt("image"), "No node agent", `The image's name does not show which of Batch's node agents suits it. Add one, such as: node_agent = "batch.node.ubuntu 22.04"`)
	}
	return agent
}

func (m *MachineDraft) readBatchScale() {
	o := m.Object
	b := m.Pool.Batch
	b.Formula = strings.TrimSpace(o.Text("autoscale_formula").Text)
	b.SpotNodes = o.Integer("spot_nodes", 0, 0, limits.Instances)
	m.Count = b.SpotNodes + o.Integer("dedicated_nodes", 0, 0, limits.Instances)
	m.Spot = b.SpotNodes > 0 && b.SpotNodes == m.Count
	m.Pool.WaitFor = o.Integer("wait_for_nodes", m.Count, 0, 2*limits.Instances)
	counted := o.Get("dedicated_nodes") != nil || o.Get("spot_nodes") != nil
	switch {
	case b.Formula != "":
		b.Interval = readDuration(o, "autoscale_interval", 15*time.Minute, 5*time.Minute)
		o.Refuse([]string{"dedicated_nodes", "spot_nodes"}, "Conflicting keys", "The formula decides the number of nodes. Remove %s, or autoscale_formula.")
		return
	case !counted:
		o.Log.Errorf(o.Head, "Missing key", "%s needs dedicated_nodes, spot_nodes or autoscale_formula. Add one.", o.What)
	case m.Pool.WaitFor > m.Count:
		o.Log.Errorf(o.ValueAt("wait_for_nodes"), "Conflicting keys", "The pool has %d nodes, so %d would never come. Wait for fewer.", m.Count, m.Pool.WaitFor)
	}
	o.Refuse([]string{"autoscale_interval"}, "Conflicting keys", "%s is for an autoscale_formula. Add one, or remove it.")
}

func (r *secretReader) readRegistry(pool *tree.Object) *resources.Registry {
	v := pool.Get("registry")
	if v == nil {
		return nil
	}
	o := pool.Inner(v, "registry")
	defer o.Finish()
	o.Need("password")
	return &resources.Registry{Server: o.RequiredText("server").Text, Username: o.RequiredText("username").Text, Password: r.readPassword(o, "password")}
}

func (r *secretReader) readPoolMount(entry tree.Member) resources.Mount {
	o := r.OpenEntry("Mount", entry)
	defer o.Finish()
	mountName.Check(r.Log, entry.Key)
	source := o.RequiredText("source")
	mount := resources.Mount{Name: entry.Key.Text, Source: strings.TrimSuffix(source.Text, "/"), Options: o.Text("options").Text, Key: r.readPassword(o, "key")}
	switch account, _, _ := mount.Storage(); {
	case account != "", source.Text == "":
	case nfsSource.MatchString(source.Text):
		mount.Source = source.Text
		o.Refuse([]string{"key"}, "Conflicting keys", "NFS takes no %s. Remove it.")
	default:
		r.Log.Errorf(source.At, "Invalid source", "Write https://ACCOUNT.file.core.windows.net/SHARE, https://ACCOUNT.blob.core.windows.net/CONTAINER, or HOST:/PATH for NFS.")
	}
	return mount
}

// checkStartStep refuses what a node cannot do by itself.
func (l *stepList) checkStartStep(s *StepDraft, pool string) {
	if s.Kind != config.NodeScript {
		l.Log.Errorf(s.Object.ValueAt("tag"), "Not for a start task", "%q has the tag %q, and its nodes run steps by themselves, with nobody to judge a check or take an image. Give the pool another tag.", pool, s.Tag)
		return
	}
	s.Object.Refuse([]string{"copy"}, "Not for a start task", "A Batch pool's nodes have no jump host to %s from. Send the files with deps.")
	s.Object.Refuse([]string{"download"}, "Not for a start task", "A Batch pool's nodes take no SSH to %s over. Have the script write to one of the pool's mounts.")
	s.Object.Refuse([]string{"max_parallel"}, "Not for a start task", "A Batch pool's nodes run steps by themselves, and cannot take turns. Remove %s, or give the pool another tag.")
	if s.StartTaskOnly {
		s.Object.Refuse([]string{"tolerate"}, "Not for a start task", "On a Batch pool, wait_for_nodes says how many nodes must pass. Remove %s.")
	}
}

// checkStartOrder marks the steps that run only in start tasks, which come last.
func (l *stepList) checkStartOrder() {
	var last []string
	for _, s := range l.all {
		s.StartTaskOnly = s.Skip == "" && l.hosts.allOwners(s.Tag, (*MachineDraft).HasStartTask)
		if s.StartTaskOnly {
			last = append(last, s.Name)
		}
	}
	for _, s := range l.all {
		if i := slices.IndexFunc(s.After, func(name string) bool { return slices.Contains(last, name) }); i >= 0 && !s.StartTaskOnly {
			l.Log.Errorf(s.Object.KeyAt("after"), "Step waits for a start task",
				"This waits for step %q, which runs on a Batch pool, and those are made after all other steps. Move it above that step, or leave that out of its after.", s.After[i])
		}
	}
}
