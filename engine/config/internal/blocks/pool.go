package blocks

import (
	"time"

	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

var (
	mlComputeName = naming.NewRule("compute name", `^[A-Za-z][A-Za-z0-9-]{1,22}[A-Za-z0-9]$`,
		"3 to 24 letters, digits and hyphens that start with a letter and do not end in a hyphen")
	mlWorkspaceName = naming.NewRule("workspace name", `^[A-Za-z0-9][\w-]{2,32}$`,
		"3 to 33 letters, digits, underscores and hyphens that start with a letter or digit")
)

// readManagedPool reads the keys that all blocks have whose nodes a service makes.
func (d *Draft) readManagedPool(o *tree.Object, kind resources.Kind, name source.Field) *MachineDraft {
	m := &MachineDraft{Object: o, Machine: resources.Machine{
		Kind: kind, Name: name.Text, Size: readSize(o), Subnet: o.Name("subnet", naming.Subnet),
		Tags: readAzureTags(o, "azure_tags"), Pool: &resources.Pool{},
	}}
	d.Remember(m.Name, o)
	if m.Subnet != "" && d.network == nil {
		d.Log.Errorf(o.KeyAt("subnet"), "No network", `A subnet needs a network. Add: network "name" { ... }, or remove subnet to let the service provide one.`)
	}
	for _, id := range o.Texts("user_identities") {
		if !identityID.Matches(id.Text) {
			d.Log.Errorf(id.At, "Invalid identity", "%q is not the resource id of a user-assigned identity. Write the id that `az identity show` prints.", id.Text)
		}
		m.Pool.UserIdentities = append(m.Pool.UserIdentities, id.Text)
	}
	return m
}

func (d *Draft) readMLCompute(o *tree.Object, name source.Field) {
	m := d.readManagedPool(o, resources.MLCompute, name)
	mlComputeName.Check(d.Log, name)
	m.Pool.Parent = o.RequiredName("workspace", mlWorkspaceName)
	m.Count = o.Integer("min_nodes", 0, 0, limits.Instances)
	m.Spot = o.Flag("spot", false)
	m.Identity = readIdentity(o)
	if m.Identity.UserAssigned() != "" {
		d.Log.Errorf(o.ValueAt("managed_identity"), "Not supported", "A pool takes identities that exist in user_identities. Move the id there.")
	}
	refuseUnsupported(o, "Machine Learning chooses the disks of its nodes, and has no %s. Remove it, or use a scale_set.", "encryption_at_host", "disk_encryption_set")
	o.Need("max_nodes")
	ml := &resources.MLSettings{
		MaxNodes: o.Integer("max_nodes", limits.Instances, 1, limits.Instances), IdleTime: readDuration(o, "idle_time", 2*time.Minute, time.Second),
		SSHUser: o.Name("ssh_user", naming.User), PublicSSH: o.Flag("ssh_public_access", false),
		PublicSSHUnset: o.Get("ssh_public_access") == nil,
	}
	ml.PublicIP = o.Flag("public_ip", !d.hasBastion() || m.Subnet == "" || ml.PublicSSH)
	m.Pool.ML = ml
	m.Pool.WaitFor = o.Integer("wait_for_nodes", m.Count, 0, limits.Instances)
	if m.Count > ml.MaxNodes {
		d.Log.Errorf(o.ValueAt("min_nodes"), "Conflicting keys", "min_nodes is %d, which is more than max_nodes, %d. Change one.", m.Count, ml.MaxNodes)
	}
	if m.Pool.WaitFor > m.Count {
		d.Log.Errorf(o.ValueAt("wait_for_nodes"), "Conflicting keys", "Without jobs the service keeps only min_nodes, which is %d, so %d would never come. Raise min_nodes, or wait for fewer.", m.Count, m.Pool.WaitFor)
	}
	if !ml.PublicIP && (m.Subnet == "" || ml.PublicSSH) {
		d.Log.Errorf(o.KeyAt("public_ip"), "Conflicting keys", "Without a public address, a compute needs a subnet and cannot have ssh_public_access. Change those, or remove public_ip.")
	}
	if isRefusedAdmin(ml.SSHUser) {
		d.Log.Errorf(o.ValueAt("ssh_user"), "Invalid user name", "Azure refuses %q as a node's admin. Choose another, such as hpcadmin.", ml.SSHUser)
	}
	d.hosts.addMachine(m, name)
}

// readDuration reads a whole number of seconds.
func readDuration(o *tree.Object, key string, fallback, least time.Duration) time.Duration {
	f := o.Text(key)
	if f.Text == "" {
		return fallback
	}
	d, err := time.ParseDuration(f.Text)
	if err != nil || d < least || d%time.Second != 0 {
		o.Log.Errorf(f.At, "Invalid length of time", `%s must be whole seconds, and %s or more. Write it with its unit, such as "20m" or "1h30m".`, key, least)
	}
	return d
}

// checkPoolSteps refuses the steps that a pool's nodes cannot take.
func (l *stepList) checkPoolSteps() {
	l.checkStartOrder()
	for _, s := range l.all {
		for _, m := range l.hosts.poolsOf(s.Tag) {
			switch {
			case s.Skip != "":
			case m.HasStartTask():
				l.checkStartStep(s, m.Name)
			case m.Subnet == "" && !m.Pool.ML.PublicSSH:
				l.Log.Errorf(s.Object.ValueAt("tag"), "Nodes take no SSH", "%q has the tag %q, but neither a subnet nor ssh_public_access, so azrig cannot log in to run this. Give it a subnet, or set ssh_public_access = true, which opens its SSH to the internet.", m.Name, s.Tag)
			}
		}
	}
}
