package blocks

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
)

const (
	// sharedHomes is where the NFS scripts put the homes.
	sharedHomes = "/share/home"
	// The tags that a slurm block gives to its controller, and to all its hosts.
	controllerTag = "slurm.controller"
	hostsTag      = "slurm.hosts"
)

var (
	homesPath    = naming.NewRule("path", `^(/\w[\w.+-]*)+/?$`, "an absolute path of letters, digits and _.+-, such as /shared/home")
	slurmVersion = naming.NewRule("version", `^\d+\.\d\d\.\d+$`, "a whole version of Slurm, such as 25.05.4")
)

// slurmDraft is the slurm block, until it is expanded into steps.
type slurmDraft struct {
	*Draft
	object *tree.Object
	label  source.Field
	// position is how many steps the config has above the block.
	position int

	controller, nodes, login        source.Field
	homes, version                  string
	accounting, containers, metrics bool
	// settings are lines of slurm.conf.
	settings []string
	// hostless says that the block's hosts are in doubt, so that checks of its steps would only repeat that.
	hostless bool
}

func (r *hclReader) readSlurmBlock(o *tree.Object, b *hcleval.Block) {
	// Each block above it in its name space becomes one step.
	position := slices.Index(r.blocks(func(k kind) bool { return k.space == stepSpace }), b)
	s := &slurmDraft{Draft: r.Draft, object: o, label: b.Label, position: position}
	naming.Step.Check(r.Log, b.Label)
	before := r.Log.Errors
	s.controller = tree.Reference(r.Log, o.Need("controller"), "controller", "vm", "host")
	s.controller.At = o.ValueAt("controller")
	s.nodes = o.RequiredText("nodes")
	s.login = o.Text("login")
	s.homes = path.Clean(cmp.Or(o.Name("homes", homesPath), sharedHomes))
	s.version = o.Name("version", slurmVersion)
	s.accounting = o.Flag("accounting", false)
	s.containers = o.Flag("containers", false)
	s.metrics = o.Flag("metrics", false)
	s.checkController()
	s.checkTag(s.nodes)
	s.checkTag(s.login)
	s.checkLogin()
	s.hostless = r.Log.Errors > before || len(o.Missing) > 0
	general := readSettings(r.Log, o.Entries("settings"), clusterSettings())
	s.checkStateFolder(general)
	s.settings = append(general.lines(), s.readPartitions()...)
	s.addTags()
	r.slurm = s
}

func (b *slurmDraft) checkController() {
	name := b.controller.Text
	switch m := b.hosts.machine(name); {
	case name == "", b.Partial:
	case !slices.Contains(b.hosts.ownerNames, name):
		b.Log.Errorf(b.controller.At, "Unknown controller", "There is no vm or host %q. %s", name, source.Suggest(name, b.hosts.ownerNames, "Declare it."))
	case m != nil && !m.IsSingleVM():
		b.Log.Errorf(b.controller.At, "Not one Slurm controller", "%q is a scale set or has several instances. Name a VM with one instance.", name)
	default:
		b.checkMember(name, b.controller.At)
	}
}

func (b *slurmDraft) checkTag(tag source.Field) {
	rules := b.Config.TagRules[tag.Text]
	if tag.Text != "" && rules == nil && !b.Partial {
		known := slices.Sorted(maps.Keys(b.Config.TagRules))
		b.Log.Errorf(tag.At, "Tag has no hosts", "No machine has the tag %q. %s", tag.Text, source.Suggest(tag.Text, known, "Add it to a machine's tags."))
	}
	for _, rule := range rules {
		b.checkMember(rule.Owner, tag.At)
	}
}

// checkMember refuses a machine that cannot take the block's steps.
func (b *slurmDraft) checkMember(name string, at source.Span) {
	isExisting := slices.ContainsFunc(b.Config.Hosts, func(h config.Host) bool { return h.Name == name })
	switch m := b.hosts.machine(name); {
	case isExisting && !b.Config.ClusterKey:
		b.Log.Errorf(at, "No cluster key", "Slurm's hosts reach each other with the cluster's key, which host blocks do not get unasked. Set cluster_key = true in the cluster block.")
	case m == nil:
	case m.Pool != nil:
		b.Log.Errorf(at, "Not for Slurm", "%q is a pool, whose nodes Azure replaces without telling Slurm. Use a scale_set or a slurm_partition.", name)
	case !m.TakesKey():
		b.Log.Errorf(at, "Host takes no key", "%q runs Windows or has a password, so azrig cannot log in to set up Slurm. Use a Linux machine without a password.", name)
	}
}

func (b *slurmDraft) checkLogin() {
	if p := b.hosts.onPartition(b.login.Text); p != nil {
		b.Log.Errorf(b.login.At, "Login node would be deleted", "%q has this tag, and Slurm deletes its nodes when they are idle. Give the tag to a vm or a scale_set.", p.Name)
	}
}

// checkStateFolder keeps the queue off the disks that Azure erases, since Slurm would lose every job.
func (b *slurmDraft) checkStateFolder(general settings) {
	m := b.hosts.machine(b.controller.Text)
	erased := []string{"/tmp", "/run", "/var/run", "/dev/shm"}
	if m != nil {
		erased = append(erased, "/mnt", "/scratch")
	}
	folder, given := general["StateSaveLocation"]
	switch {
	case given && slices.ContainsFunc(erased, func(top string) bool { return isWithin(path.Clean(folder.Text), top) }):
		b.Log.Errorf(folder.At, "Queue would not last", "A restart or a stop erases %s, and every job with it. Leave the setting out, or name a folder on a data disk.", folder.Text)
	case !given && m != nil && m.EphemeralOSDisk != "":
		b.Log.Errorf(b.controller.At, "Queue would not last",
			"%q has an ephemeral boot disk, which Azure may erase, and every job with it. Remove ephemeral_os_disk, or set StateSaveLocation to a folder on a data disk.", m.Name)
	}
}

func isWithin(folder, top string) bool { return strings.HasPrefix(folder+"/", top+"/") }

// addTags gives the block's steps their hosts.
func (b *slurmDraft) addTags() {
	rules := b.Config.TagRules
	if rules[controllerTag] != nil || rules[hostsTag] != nil {
		b.Log.Errorf(b.label.At, "Reserved name", "This block gives the tags %s and %s itself. Remove them from the machines.", controllerTag, hostsTag)
	}
	own := config.TagRule{Tag: controllerTag, Owner: b.controller.Text}
	rules[controllerTag] = []config.TagRule{own}
	for _, rule := range slices.Concat(rules[controllerTag], rules[b.login.Text], rules[b.nodes.Text]) {
		rule.Tag = hostsTag
		if !slices.Contains(rules[hostsTag], rule) {
			rules[hostsTag] = append(rules[hostsTag], rule)
		}
	}
}

// partitionNames are those that azrig gives: see [config.HostPartition].
func (b *slurmDraft) partitionNames() []string {
	var names []string
	for _, rule := range b.Config.TagRules[b.nodes.Text] {
		name := rule.Owner
		if slices.ContainsFunc(b.Config.Hosts, func(h config.Host) bool { return h.Name == name }) {
			name = config.HostPartition
		}
		names = append(names, name)
	}
	return list.SortedSet(names)
}

// readPartitions returns a line of slurm.conf for each entry, DEFAULT's first.
func (b *slurmDraft) readPartitions() []string {
	var lines []string
	names := b.partitionNames()
	for _, entry := range b.object.Entries("partitions") {
		name := entry.Key
		if entry.Value.Force().Kind != tree.Dict {
			entry.Value.Mismatch(b.Log, "A partition", "an object in { }")
			continue
		}
		own := readSettings(b.Log, entry.Value.Members, partitionSettings())
		_, hasNodes := own["Nodes"]
		line := strings.Join(append([]string{"PartitionName=" + name.Text}, own.lines()...), " ")
		switch {
		case strings.EqualFold(name.Text, "default"):
			lines = slices.Insert(lines, 0, line)
		case hasNodes && naming.Part.Check(b.Log, name), slices.Contains(names, name.Text):
			lines = append(lines, line)
		case !hasNodes && !b.hostless && !b.Partial:
			b.Log.Errorf(name.At, "Unknown partition", "No machine named %q has the tag %q. %s To add a partition, set its Nodes.", name.Text, b.nodes.Text, source.Suggest(name.Text, names, "Correct the name."))
		}
	}
	return lines
}
