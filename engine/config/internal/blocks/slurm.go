package blocks

import (
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
	"azrig/scripts"
)

const defaultIdleTime = 5 * time.Minute

// readPartition reads a slurm_partition, which takes the keys of a VM. A build
// makes none of its hosts, so its tags have none.
func (d *Draft) readPartition(o *tree.Object, name source.Field) {
	p := d.readMachineKeys(o, resources.VM, name)
	p.idleTime = readDuration(o, "idle_time", defaultIdleTime, time.Second)
	p.minimum = o.Integer("min_instances", 0, 0, limits.Instances)
	if p.minimum > p.Count {
		d.Log.Errorf(o.ValueAt("min_instances"), "Minimum above maximum", "The partition may have at most %d nodes. Raise instances, or lower this.", p.Count)
	}
	d.hosts.partitions = append(d.hosts.partitions, p)
	d.hosts.readTags(o, name.Text)
	d.hosts.owners.Claim(d.Log, "name", name)
}

func (m *MachineDraft) partition() config.Partition {
	return config.Partition{Machine: m.Machine, Minimum: m.minimum, IdleTime: m.idleTime}
}

// checkPartitionNames keeps Slurm from taking another machine for one of its
// nodes, which it would delete when idle.
func (h *hostSet) checkPartitionNames() {
	for _, p := range h.partitions {
		for _, node := range p.partition().NodeNames() {
			if other, taken := h.hostNames[strings.ToLower(node)]; taken {
				h.Log.Errorf(p.Object.Head, "Duplicate name", "This partition's node %q has the name of the host on line %d. Rename one of them.", node, other.Line())
				break
			}
		}
	}
}

// checkSlurm finds what would otherwise show only once the machines are billed.
func (l *stepList) checkSlurm() {
	if l.Partial {
		return
	}
	var controller *StepDraft
	for _, s := range l.all {
		switch hosts := l.tags[s.Tag]; {
		case !s.Runs(scripts.SlurmController):
		case controller != nil || len(hosts) != 1 || l.hosts.onPartition(s.Tag) != nil:
			l.Log.Errorf(s.Object.ValueAt("tag"), "Not one Slurm controller", "A cluster has one controller. Run %s in one step, with a tag that one host has.", s.Script)
			return
		default:
			controller = s
		}
	}
	for _, s := range l.all {
		if s.Runs(scripts.SlurmNode) || s.Runs(scripts.SlurmLogin) {
			l.checkSlurmNode(s, controller)
		}
	}
	for _, p := range l.hosts.partitions {
		joins := func(s *StepDraft) bool { return s.Runs(scripts.SlurmNode) && l.hosts.hasTag(p.Name, s.Tag) }
		if controller == nil || !slices.ContainsFunc(l.all, joins) {
			p.Object.Refuse([]string{"min_instances", "idle_time"}, "Key has no effect",
				"Slurm is told %q only of a partition that runs "+scripts.SlurmNode+". Add that step, or remove the key.")
		}
	}
}

func (l *stepList) checkSlurmNode(s, controller *StepDraft) {
	if controller == nil {
		if s.Origin == embeddedOrigin {
			l.Log.Errorf(s.Object.ValueAt("script"), "No Slurm controller", "A node takes its key and configuration from the controller. Add a step that runs %s.", scripts.SlurmController)
		}
		return
	}
	head := l.tags[controller.Tag][0]
	if slices.Index(l.all, s) < slices.Index(l.all, controller) && (l.sequential || l.runsOn(s, head)) {
		l.Log.Errorf(s.Object.ValueAt("script"), "Node before controller", "This step would wait for the controller, which waits for this step. Move it below %s.", scripts.SlurmController)
	}
	for _, m := range l.hosts.withPartitions() {
		if l.hosts.hasTag(m.Name, s.Tag) {
			l.checkSlurmImages(s, m, l.hosts.vmOf[strings.ToLower(head)])
		}
	}
	for _, p := range l.hosts.partitions {
		if l.hosts.hasTag(p.Name, s.Tag) {
			l.checkPartitionMaker(p, controller, head)
		}
	}
}

// isHPCImage reports whether a marketplace image takes its Slurm from Microsoft.
func isHPCImage(image resources.Image) bool {
	return strings.EqualFold(image.Offer, "ubuntu-hpc") || strings.EqualFold(image.Offer, "almalinux-hpc")
}

// checkSlurmImages finds a node that cannot have its controller's Slurm. That is
// certain unless a script of the config's own, which may install one, comes first.
func (l *stepList) checkSlurmImages(s *StepDraft, node, head *MachineDraft) {
	if head == nil || head.Image.Publisher == "" || node.Image.Publisher == "" || isHPCImage(head.Image) == isHPCImage(node.Image) {
		return
	}
	report := l.Log.Errorf
	if slices.ContainsFunc(l.all[:slices.Index(l.all, s)+1], func(s *StepDraft) bool { return s.Origin != embeddedOrigin }) {
		report = l.Log.Warnf
	}
	report(node.Object.ValueAt("image"), "Slurm's versions differ",
		"An HPC image takes Microsoft's Slurm, and any other its distribution's. Give both %s and its controller %s an HPC image, or neither.", node.Name, head.Name)
}

// checkPartitionMaker requires the controller to be able to make a partition's nodes.
func (l *stepList) checkPartitionMaker(p *MachineDraft, controller *StepDraft, head string) {
	if !p.TakesKey() {
		l.Log.Errorf(p.Object.KeyAt("password"), "Host takes no key", "azrig could not log in to set up this partition's nodes. Remove the password.")
	}
	// Only an owner can give a node a role, and only within its own scope.
	roles := []resources.Role{resources.Contributor, resources.Owner}
	if p.Identity.GetsRole() {
		roles = roles[1:]
	}
	m := l.hosts.vmOf[strings.ToLower(head)]
	switch {
	case m != nil && m.Identity.UserAssigned() != "": // preflight reads its roles
	case m == nil || m.Identity == nil || !slices.Contains(roles, m.Identity.Role):
		l.Log.Errorf(controller.Object.ValueAt("tag"), "Controller cannot make nodes", "To make the nodes of %q, %s must be a VM with a managed_identity whose role is %q, or with the id of one that has that role.", p.Name, head, roles[0])
	case p.Identity != nil && p.Identity.Scope == resources.SubscriptionScope && m.Identity.Scope != resources.SubscriptionScope:
		l.Log.Errorf(p.Object.KeyAt("managed_identity"), "Controller cannot make nodes", "To give these nodes a role on the subscription, the managed_identity of %s must have that scope too.", head)
	}
}
