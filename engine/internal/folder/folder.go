// Package folder holds a command to the cluster that its folder built. It gathers
// the facts that package target judges. Start with [New].
package folder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/state"
	"azrig/engine/internal/target"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// Cloud lists what a cluster has.
type Cloud interface {
	Inventory(context.Context, resources.Cluster) (azure.Inventory, error)
}

// Folder is what a project's folder remembers, beside the command that is run in it.
type Folder struct {
	// Cloud is nil if it cannot be asked.
	Cloud Cloud
	// Changes says that the command applies the whole config, and AsGiven that it goes ahead regardless.
	Changes, AsGiven bool

	config     *config.Config
	state      *state.State
	command    target.Command
	remembered []target.Cluster
	checked    sync.Once
	refusal    error
}

// New says which cluster the config now means, and with which variables.
func New(cfg *config.Config, subscription string, own *state.State, remembered []target.Cluster) *Folder {
	command := target.Command{Given: map[string]string{}, Defaulted: map[string]string{}}
	command.Means = target.Cluster{Subscription: subscription, Group: cfg.Cluster.Group}
	command.Means.Name = cfg.Cluster.Name
	command.Means.Hosts = hostsDigest(cfg)
	for _, v := range cfg.Variables {
		if v.Given {
			command.Given[v.Name] = v.Text
		} else {
			command.Defaulted[v.Name] = v.Text
		}
		if v.Overrides {
			command.Means.Variables = append(command.Means.Variables, v.Name)
		}
	}
	return &Folder{config: cfg, state: own, command: command, remembered: remembered}
}

// hostsDigest covers what decides which hosts a name or a tag stands for. Only a
// VM's count is part of that: Azure is asked for the members of the rest.
func hostsDigest(cfg *config.Config) string {
	members := map[string][]string{}
	for _, m := range cfg.Cluster.Machines {
		members[m.Name] = []string{m.Name}
		if m.Kind == resources.VM {
			members[m.Name] = m.HostNames()
		}
	}
	for _, h := range cfg.Hosts {
		members[h.Name] = []string{h.Name}
	}
	sum := sha256.New()
	fmt.Fprintln(sum, members, cfg.Tags(members), cfg.Hosts, cfg.JumpHost, cfg.Cluster.AdminUser, cfg.Cluster.SSHPort)
	return fmt.Sprintf("%.10x", sum.Sum(nil))
}

// Check refuses a command that means another cluster than the folder built, or
// other settings. The first call decides.
func (f *Folder) Check(ctx context.Context, purpose target.Purpose) error {
	f.checked.Do(func() {
		if f.AsGiven {
			return
		}
		command := f.command
		command.Purpose = purpose
		if f.Changes {
			command.Purpose = target.Change
		}
		f.refusal = command.Check(f.remembered, func(c target.Cluster) bool { return f.mayExist(ctx, c) })
	})
	return f.refusal
}

// mayExist is false only if Azure says that the cluster has nothing.
func (f *Folder) mayExist(ctx context.Context, c target.Cluster) bool {
	if f.Cloud == nil || c.Subscription != f.command.Means.Subscription {
		return true
	}
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	found, err := f.Cloud.Inventory(ctx, resources.Cluster{Name: cmp.Or(c.Name, f.config.Cluster.Name), Group: c.Group})
	return err != nil || len(principals(found)) > 0
}

// principals returns the machines, networks and stores that carry the cluster's name.
func principals(found azure.Inventory) []string {
	var names []string
	for _, r := range found.Resources {
		if name := resources.Principal(r.Type, r.Name); r.Owned && name != "" {
			names = append(names, name)
		}
	}
	return names
}

// declaredPrincipals are those that the config makes. Some names depend on the subscription.
func (f *Folder) declaredPrincipals() []string {
	cluster := f.config.Cluster
	cluster.Subscription = f.command.Means.Subscription
	names, _ := cluster.Principals() // preflight reports a config that has no template
	return names
}

// CheckNamesake refuses to work on what another config of the same name may have
// made. The key that the config's machines accept shows that they are one cluster.
func (f *Folder) CheckNamesake(found azure.Inventory, holdsKey func() bool) error {
	// Kept data is meant to outlast its config, and no command deletes it unnamed.
	found.Resources = list.Filter(found.Resources, func(r azure.Resource) bool { return !r.Keep })
	tagged := principals(found)
	if f.AsGiven || len(tagged) == 0 {
		return nil
	}
	means := f.command.Means
	means.Resources = f.declaredPrincipals()
	own, _ := f.command.Own(f.remembered)
	strangers := target.Strangers(tagged, means, own)
	if own.Name == "" && f.state.LockedOut() && !f.Changes {
		strangers = tagged
	}
	if len(strangers) == 0 || holdsKey() {
		return nil
	}
	return target.Namesake(means, strangers)
}

// Remember notes which cluster the folder is about to build, and how.
func (f *Folder) Remember(found azure.Inventory) error {
	build := f.command.Means.Build
	build.Resources = list.SortedSet(slices.Concat(f.declaredPrincipals(), principals(found)))
	return f.state.Remember(build)
}

// LacksSecrets reports whether a secret that the steps were given is unknown
// now, so that their output could not be masked.
func (f *Folder) LacksSecrets() bool {
	own, _ := f.command.Own(f.remembered)
	forgotten := f.command.Forgotten(own)
	return slices.ContainsFunc(f.config.Variables, func(v config.Variable) bool {
		return v.Missing || v.Secret && slices.Contains(forgotten, v.Name)
	})
}
