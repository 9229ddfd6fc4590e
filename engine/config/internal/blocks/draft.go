// Package blocks reads the blocks of a config into the model, and checks them
// against each other. Start with the table in kinds.go, which names the reader
// of each kind, and with [Draft], which those readers fill.
package blocks

import (
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// Draft holds a config between its text and its model. Each format's reader
// fills its parts through the readers that both formats share. It is then
// checked as a whole, with the place of everything still at hand.
type Draft struct {
	*tree.File
	hosts   *hostSet
	secrets *secretReader
	storage *storageReader
	finder  *scriptFinder
	steps   *stepList
	jump    *jumpDraft
	// network is nil if the config has none.
	network  *networkDraft
	resolver piece.Resolver
	// slurm is nil if the config has no such block.
	slurm *slurmDraft
	users userList

	adminKeysAt           source.Span
	adminUser             source.Field
	placementGroupRefused bool
}

// Load reads a file and, if that could be parsed, checks the whole.
func Load(file *tree.File) *Draft {
	d, parsed := Read(file)
	if parsed {
		d.check()
	}
	return d
}

// Read decodes a file, and reports whether it could be parsed.
func Read(file *tree.File) (*Draft, bool) {
	d := &Draft{File: file, hosts: newHostSet(file), jump: &jumpDraft{File: file}}
	d.secrets = &secretReader{File: file, hosts: d.hosts, passwords: map[string]bool{}}
	d.storage = &storageReader{File: file, hosts: d.hosts, secrets: d.secrets, storageNames: naming.Space{}, exports: naming.Space{}}
	d.finder = &scriptFinder{File: file, hosts: d.hosts}
	d.steps = &stepList{File: file, hosts: d.hosts}
	d.resolver = piece.Resolver{OwnVM: d.hosts.ownVMName, Passwords: d.secrets.passwords}
	if d.Config.Format == config.JSON && !naming.Cluster.Matches(d.Config.Stem) || strings.Trim(d.Config.Stem, ".") == "" {
		d.Log.Errorf(d.Source.Whole(), "Invalid file name", "%q would name the cluster's folders. Rename the file, using %s.", d.Config.Stem, naming.FileAllowed)
	}
	if d.Config.Format == config.JSON {
		return d, (&jsonReader{d}).read()
	}
	return d, (&hclReader{Draft: d}).read()
}

// Machine returns nil if there is none by that name.
func (d *Draft) Machine(name string) *MachineDraft { return d.hosts.machine(name) }

// Steps returns the steps that have been read.
func (d *Draft) Steps() []*StepDraft { return d.steps.all }

// JumpHost is empty if the config names no jump host.
func (d *Draft) JumpHost() string { return d.jump.name.Text }

// ExpectedHosts gives the hosts that each machine and host block should have.
func (d *Draft) ExpectedHosts() map[string][]string { return d.hosts.hostsOf }

// check judges what no single block or object can.
func (d *Draft) check() {
	d.expandSlurm()
	d.steps.tags = d.Config.Tags(d.hosts.hostsOf)
	d.checkAdminUser()
	d.checkAdminKeys()
	d.jump.check(d.hosts, d.steps.hasNodeSteps())
	d.checkBastion()
	d.hosts.checkHostAddresses()
	d.network.check(d.storage.netAppSubnets)
	d.checkAzureRules()
	d.hosts.checkAddressed()
	d.secrets.checkEarlyLookups()
	d.steps.check(d.JumpHost() != "")
	d.steps.checkMounts()
	d.hosts.checkPartitionNames()
	d.steps.checkSlurm()
	d.steps.order()
	d.steps.checkPoolSteps()
	captureCheck{d.steps}.check()
	d.finder.findLibrary()
}

// cluster returns the cluster with its network and machines as they stand.
func (d *Draft) cluster() resources.Cluster {
	c := d.Config.Cluster
	if d.network != nil {
		c.Network = &d.network.Network
	}
	c.Machines = list.Map(d.hosts.machines, func(m *MachineDraft) resources.Machine { return m.Machine })
	return c
}

// Finish returns the model of a draft that has no errors.
func (d *Draft) Finish() *config.Config {
	c := d.Config
	c.Sources.Options = d.Options
	c.Sources.Dir = d.Dir
	c.Cluster = d.cluster()
	for _, m := range d.hosts.partitions {
		c.Partitions = append(c.Partitions, m.partition())
		c.Cluster.OnDemand = append(c.Cluster.OnDemand, m.partition().Nodes()...)
	}
	for _, s := range d.steps.all {
		d.Remember(s.Name, s.Object)
		s.Range = s.At.Locate()
		c.Steps = append(c.Steps, s.Step)
	}
	return c
}
