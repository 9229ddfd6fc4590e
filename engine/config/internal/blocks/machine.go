package blocks

import (
	"net/netip"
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

const (
	placementGroupHosts = 100
	// raisedGroupHosts is what Azure raises that to on request.
	raisedGroupHosts = 300
	maxHostName      = 64
	maxWindowsName   = 15
)

var (
	sizeParts = pattern.New(`^(?i)standard_([a-z]+)([^_]*)(.*?)(_v\d+)?$`)
	// serviceTag is a source such as VirtualNetwork, which Azure takes only alone.
	serviceTag = pattern.New(`^[A-Z][A-Za-z]+\d*(\.[A-Za-z]\w*)*$`)
)

// MachineDraft is a machine, with the object that it was read from.
type MachineDraft struct {
	resources.Machine
	Object *tree.Object
	// minimum and idleTime are a partition's.
	minimum  int
	idleTime time.Duration
}

// IsSingleVM reports whether the machine is a VM with one instance.
func (m *MachineDraft) IsSingleVM() bool { return m.Kind == resources.VM && m.Count == 1 }

func (m *MachineDraft) subnet() source.Field {
	return source.Field{Text: m.Subnet, At: m.Object.ValueAt("subnet")}
}

// addresses counts the fifth more that overprovisioning briefly takes.
func (m *MachineDraft) addresses() int {
	if m.Kind == resources.MLCompute {
		return m.Pool.ML.MaxNodes
	}
	if m.Overprovision {
		return m.Count + (m.Count+4)/5
	}
	return m.Count
}

// machineReader returns the reader of VMs or of scale sets.
func machineReader(kind resources.Kind) func(*Draft, *tree.Object, source.Field) {
	return func(d *Draft, o *tree.Object, name source.Field) {
		m := d.readMachineKeys(o, kind, name)
		if o.Format == config.HCL {
			m.Temporary = o.Flag("temporary", false)
		}
		if name.Text != "" && strings.Trim(name.Text, "0123456789") == "" {
			o.Log.Errorf(name.At, "Invalid VM name", "Azure refuses a host name of digits alone. Add a letter.")
		}
		if m.IsWindows() {
			m.checkWindows(name, m.HostNames())
		}
		d.hosts.addMachine(m, name)
	}
}

func (d *Draft) readMachineKeys(o *tree.Object, kind resources.Kind, name source.Field) *MachineDraft {
	m := &MachineDraft{Object: o, Machine: resources.Machine{
		Kind:                  kind,
		Name:                  name.Text,
		Size:                  readSize(o),
		Image:                 readImage(o),
		Subnet:                o.RequiredName("subnet", naming.Subnet),
		Spot:                  o.Flag(o.Either("spot", "low_priority"), false),
		Zones:                 readZones(o),
		AcceleratedNetworking: o.Flag("accelerated_networking", false),
		InPlacementGroup:      o.Flag("proximity_placement_group", false),
		Identity:              readIdentity(o),
		Password:              d.secrets.readPassword(o, "password"),
		CustomData:            fragmentsOf(d.secrets.deployedPieces(o, "custom_data")),
		Tags:                  readAzureTags(o, o.Either("azure_tags", "resource_tags")),
	}}
	d.Remember(m.Name, o)
	m.readDisks()
	m.readEncryption()
	if o.Format == config.HCL {
		m.TrustedLaunch = o.Flag("trusted_launch", false)
		m.Windows = o.Flag("windows", false)
		m.readSecureBoot()
		m.MaxPrice = readMaxPrice(o, 0)
	}
	if m.InPlacementGroup && d.Config.Cluster.PlacementGroup == "" && !d.placementGroupRefused {
		o.Log.Errorf(o.KeyAt("proximity_placement_group"), "No placement group", "There is no group to join. Name one with proximity_placement_group_name, beside admin_user.")
	}
	if kind == resources.VM {
		m.readVM(name)
	} else {
		m.readScaleSet(name)
	}
	if m.MaxPrice > 0 && !slices.ContainsFunc(m.Choices(), func(c resources.Choice) bool { return c.Spot }) {
		ignoreMaxPrice(o)
	}
	return m
}

func (m *MachineDraft) checkWindows(name source.Field, hosts []string) {
	o := m.Object
	if o.Get("password") == nil {
		o.Log.Errorf(o.ValueAt("image"), "No password", "Windows takes no SSH key. Give this machine a password.")
	}
	if len(hosts) > 0 && len(hosts[0]) > maxWindowsName {
		o.Log.Errorf(name.At, "Invalid VM name", "A Windows host name may have %d characters, and %s has %d. Shorten the name.", maxWindowsName, hosts[0], len(hosts[0]))
	}
}

func (m *MachineDraft) readVM(name source.Field) {
	o := m.Object
	m.Count = o.Integer("instances", 1, 0, limits.Instances)
	m.PublicIP = o.Flag("public_ip", false)
	m.Allow = readServices(o)
	m.AllowFrom = readSources(o)
	label := o.Text("dns_name")
	m.DNSName = naming.DNSLabel.Read(o.Log, source.Field{Text: strings.ToLower(label.Text), At: label.At})
	if o.Body.Member("public_ip") == nil {
		o.Ignore([]string{"dns_name", o.Either("allow", "nsg_allow"), o.Either("allow_from", "nsg_source_ip")},
			"%s is for a public address, and this VM has none. Set public_ip to true, or remove it.")
	}
	m.AvailabilitySet = o.Name("availability_set", naming.Part)
	if m.AvailabilitySet != "" && len(m.Zones) > 0 {
		o.Log.Errorf(o.KeyAt("availability_set"), "Conflicting keys", "Azure puts a VM in an availability set or in a zone, not in both. Remove one.")
	}
	if naming.VM.Check(o.Log, name) && m.Count > 1 && len(name.Text)+4 > maxHostName {
		o.Log.Errorf(name.At, "Invalid VM name", "With its four digits, each host name would be longer than %d characters. Shorten the name.", maxHostName)
	}
}

// readServices returns nil for the default, and an empty list for none.
func readServices(o *tree.Object) []resources.Service {
	key := o.Either("allow", "nsg_allow")
	if o.Get(key) == nil {
		return nil
	}
	services := []resources.Service{}
	for _, name := range o.Texts(key) {
		if service := tree.OneOf(o.Log, name, "A service in "+key, "", resources.Services()); !slices.Contains(services, service) {
			services = append(services, service)
		}
	}
	return services
}

func (m *MachineDraft) readScaleSet(name source.Field) {
	o := m.Object
	naming.ScaleSet.Check(o.Log, name)
	o.Need("instances")
	m.Count = o.Integer("instances", 1, 0, limits.Instances)
	m.Overprovision = o.Flag("overprovision", o.Format == config.JSON)
	m.SinglePlacementGroup = o.Flag("single_placement_group", true)
	m.FaultDomains = o.Integer("fault_domain_count", 1, 0, 5)
	if o.Format == config.HCL {
		m.readMinimum()
		m.readFallback()
	}
	report := o.Log.Warnf
	if m.Count > raisedGroupHosts {
		report = o.Log.Errorf
	}
	if m.SinglePlacementGroup && m.Count > placementGroupHosts {
		report(o.ValueAt("instances"), "Scale set too large",
			"One placement group holds %d instances, or %d if Azure support has raised that, and this has %d. Split the scale set, or set single_placement_group to false, which gives up InfiniBand between its hosts.",
			placementGroupHosts, raisedGroupHosts, m.Count)
	}
}

// readSize returns the size as Azure spells it. For one that the size table
// lacks, that follows from the convention: Standard_, the family in capitals,
// then the features and the version in lower case.
func readSize(o *tree.Object) string {
	written := o.RequiredName(o.Either("size", "vm_type"), naming.Size)
	if size, known := resources.LookupSize(written); known {
		return size.Name
	}
	parts := sizeParts.FindStringSubmatch(written)
	if parts == nil {
		return written
	}
	if strings.ContainsAny(parts[3], "0123456789") { // an accelerator, such as _T4
		parts[3] = strings.ToUpper(parts[3])
	}
	return "Standard_" + strings.ToUpper(parts[1]) + strings.ToLower(parts[2]) + parts[3] + strings.ToLower(parts[4])
}

func readZones(o *tree.Object) []string {
	key := o.Either("zones", "availability_zones")
	var zones []string
	for _, zone := range o.Texts(key) {
		if len(zone.Text) != 1 || zone.Text < "1" || zone.Text > "9" {
			o.Log.Errorf(zone.At, "Invalid zone", "%q is not a zone. Write its number, such as 1, or a list, such as [1, 2].", zone.Text)
		} else if !slices.Contains(zones, zone.Text) {
			zones = append(zones, zone.Text)
		}
	}
	return zones
}

// readSources reads who may reach a public address. Nil means everyone.
func readSources(o *tree.Object) []string {
	key := o.Either("allow_from", "nsg_source_ip")
	if v := o.Get(key); v != nil && v.Kind == tree.List && len(v.Items) == 0 {
		o.Log.Errorf(v.At, "No source addresses", "An empty list would admit nobody. List addresses or ranges, or remove %s to admit everyone.", key)
	}
	var sources []string
	everyone := false
	written := o.Texts(key)
	for _, source := range written {
		_, notAddress := netip.ParseAddr(source.Text)
		_, notRange := netip.ParsePrefix(source.Text)
		if strings.TrimSpace(source.Text) == "*" {
			everyone = true
		} else if o.Format == config.JSON && o.Get(key).IsScalar() && strings.Contains(source.Text, "*") {
			everyone = true
			o.Log.Warnf(source.At, "Open to everyone", "As in azhpc, any text with a * admits every address. Write a range such as 203.0.113.0/24.")
		} else if notAddress != nil && notRange != nil && (len(written) > 1 || !serviceTag.MatchString(source.Text)) {
			o.Log.Errorf(source.At, "Invalid source address", `%q is not an address or a range. Write one such as 203.0.113.7 or 203.0.113.0/24, or "*" for everyone.`, source.Text)
		}
		sources = append(sources, source.Text)
	}
	if everyone {
		return nil
	}
	return sources
}
