package hosts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/failure"
	"azrig/internal/list"
)

// Cluster is the hosts that exist now, and how they are reached.
type Cluster struct {
	Config *config.Config
	Hosts  []*Host
	// Jump is nil if every host is reached directly.
	Jump *Host
	// Blocks and Tags map names to host names.
	Blocks, Tags map[string][]string
	Facts        config.Facts
	// Gone names the build machines, and those that boot their images, that have no hosts. Their facts are made up.
	Gone []string
	// Domain is the private DNS zone, if there is one.
	Domain string
	// Resuming says that only nodes which Slurm has asked for take steps.
	Resuming bool

	// byName has the hosts by their names in lower case.
	byName map[string]*Host
	// snapshot is what it was made from.
	snapshot Snapshot
}

// New joins a config to what exists in Azure.
func New(cfg *config.Config, s Snapshot) *Cluster {
	c := &Cluster{Config: cfg, Blocks: map[string][]string{}, Facts: config.Facts{Hosts: map[string][]config.HostFacts{}}, byName: map[string]*Host{}}
	c.snapshot = s
	if cfg.Cluster.Network != nil {
		c.Domain = cfg.Cluster.Network.DNSDomain
	}
	for i, m := range cfg.Cluster.Machines {
		c.Blocks[m.Name] = nil
		c.addGroup(m.Name, groupOf(&cfg.Cluster.Machines[i]))
	}
	for _, vm := range s.Orphans {
		c.addMember(vm.Machine, newVM(cfg, vm, nil))
	}
	for _, block := range cfg.Hosts {
		c.addGroup(block.Name, existing(block))
	}
	for _, p := range cfg.Partitions {
		c.addGroup(p.Name, partition(p))
	}
	c.addOutsideJump(s.OutsideJump)
	c.route()
	c.tag()
	return c
}

// OverSSH returns the hosts on which a build runs steps. It leaves out those that
// Slurm may delete at any moment.
func OverSSH(cfg *config.Config, s Snapshot) *Cluster {
	s.OnDemand = nil
	return New(cfg, s.OverSSH(cfg))
}

// Declared returns the hosts that a build makes, by name only, beside those of another cluster, which may be nil.
func Declared(cfg *config.Config, present *Cluster) *Cluster {
	c := &Cluster{Config: cfg, Blocks: declared.Hosts(cfg), Tags: declared.Tags(cfg), byName: map[string]*Host{}}
	if present == nil {
		return c
	}
	maps.Copy(c.byName, present.byName)
	for _, names := range c.Blocks {
		for _, name := range names {
			c.add(&Host{Name: name})
		}
	}
	return c
}

func (c *Cluster) addGroup(block string, g Group) {
	for _, h := range g.members(c.Config, c.snapshot) {
		h.Traits = g.Traits()
		c.addMember(block, h)
	}
}

func (c *Cluster) addMember(block string, h *Host) {
	h.Block = block
	c.add(h)
	c.Blocks[block] = append(c.Blocks[block], h.Name)
	c.Facts.Hosts[block] = append(c.Facts.Hosts[block], h.facts())
}

func (c *Cluster) add(h *Host) {
	c.Hosts = append(c.Hosts, h)
	if key := strings.ToLower(h.Name); c.byName[key] == nil {
		c.byName[key] = h
	}
}

// tag gives each tag its hosts.
func (c *Cluster) tag() {
	named := maps.Clone(c.Blocks)
	// A build VM is deleted once captured, and one that boots its image made only then, but their steps still name them.
	passing := declared.BuildMachines(c.Config)
	for _, m := range c.Config.Cluster.Machines {
		if len(named[m.Name]) == 0 && (slices.Contains(passing, m.Name) || m.Image.Builder != "") && c.snapshot.Hold(m).Count > 0 {
			named[m.Name] = m.HostNames()
			c.Facts.Hosts[m.Name] = list.Map(m.HostNames(), declared.UnknownHost)
			c.Gone = append(c.Gone, m.Name)
		}
	}
	// A slice of a tag counts all the nodes that Slurm may make, so that it keeps its meaning.
	unmade := map[string]bool{}
	for _, p := range c.Config.Partitions {
		if made := c.Blocks[p.Name]; made != nil {
			named[p.Name] = p.NodeNames()
			for _, name := range named[p.Name] {
				unmade[name] = !slices.Contains(made, name)
			}
		}
	}
	c.Tags = c.Config.Tags(named)
	for tag, names := range c.Tags {
		c.Tags[tag] = slices.DeleteFunc(names, func(name string) bool { return unmade[name] })
	}
}

// Find returns the host of a name, with or without the domain, or nil.
func (c *Cluster) Find(name string) *Host {
	if c.Domain != "" {
		name = strings.TrimSuffix(name, "."+c.Domain)
	}
	return c.byName[strings.ToLower(name)]
}

// Resolve turns names of blocks, hosts and tags, in that order of preference, into host names.
func (c *Cluster) Resolve(names []string) ([]string, error) {
	var hosts []string
	for _, name := range names {
		found, known := c.lookUp(name)
		if !known {
			return nil, failure.Usagef("no resource, host or tag is named %q; the resources are: %s", name, strings.Join(slices.Sorted(maps.Keys(c.Blocks)), ", "))
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no hosts; run azrig build to make them", name)
		}
		hosts = append(hosts, found...)
	}
	return list.Distinct(hosts), nil
}

func (c *Cluster) lookUp(name string) (hosts []string, known bool) {
	if members, ok := c.Blocks[name]; ok {
		return members, true
	}
	if h := c.Find(name); h != nil {
		return []string{h.Name}, true
	}
	hosts, known = c.Tags[name]
	return hosts, known
}

// Linux names the cluster's own hosts that take the operator's key.
func (c *Cluster) Linux() []string {
	return Names(list.Filter(c.Hosts, func(h *Host) bool { return !h.Outside && h.TakesKey }))
}

// Lists returns the files below hostlists/ in each host's working folder.
func (c *Cluster) Lists() map[string][]string {
	lists := maps.Clone(c.Blocks)
	for _, h := range c.Hosts {
		if h.VM == nil {
			delete(lists, h.Block) // a file for each would make every step slower
		}
	}
	lists["linux"] = c.Linux()
	for tag, hosts := range c.Tags {
		lists["tags/"+tag] = hosts
	}
	return lists
}
