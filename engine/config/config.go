// Package config is what a config says once it has been read, in either format.
// Start with [Config]. Package configfile does the reading.
package config

import (
	_ "embed"

	"azrig/resources"
)

// Format is the language that a config is written in.
type Format string

// The config languages.
const (
	HCL  Format = "hcl"
	JSON Format = "json"
)

// Config is one config file, checked and with its variables filled in.
type Config struct {
	// Path is the file as the user named it, and Stem its base name without
	// the extension.
	Path   string
	Stem   string
	Format Format

	// Cluster always has Name and AdminUser. It has Location and Group unless
	// the config holds only existing hosts.
	Cluster resources.Cluster
	// Partitions are Slurm's, of which a build makes nothing.
	Partitions []Partition
	// Hosts are machines that already exist.
	Hosts []Host
	// JumpHost names the single VM or the host through which the others are
	// reached. It is empty if the config names none.
	JumpHost string
	// ExternalJump is set in place of JumpHost when that machine is not one of
	// this config's.
	ExternalJump *ExternalJump
	// SSHKey is the absolute path of the operator's private key. SSHKeyNamed
	// says that the config chose it.
	SSHKey      string
	SSHKeyNamed bool
	// OwnKey is the absolute path of [Options.SSHKey], which is used in its place, or empty.
	OwnKey string
	// KnownHosts is the absolute path of a known_hosts file, or empty.
	KnownHosts string
	// ClusterKey gives existing hosts the key with which hosts reach each other.
	ClusterKey bool

	// Variables are in the order in which they are declared.
	Variables []Variable

	// Steps are in the order in which they are numbered.
	Steps []Step
	// Library lies beside the script of every step, unless the step has a file
	// of the same name. It never counts as a change of a step.
	Library []File
	// CycleCloud is nil if the config has no projects and no clusters for it.
	CycleCloud *CycleCloud

	// TagRules and Sources are for the config's readers to fill.
	TagRules map[string][]TagRule
	Sources  *Sources

	locate  func(resource, key string) Range
	outputs func(Facts) ([]Output, error)
}

// Host is a machine that exists already, anywhere.
type Host struct {
	Name    string
	Address string
	Port    int
	// PortGiven tells a port that the block sets from the default.
	PortGiven bool
}

// ExternalJump is a jump host that the config names but does not declare.
// Exactly one of Local, VM and Address is set.
type ExternalJump struct {
	// Local is "localhost": azrig runs on the jump host itself, and reaches the
	// hosts at their private addresses.
	Local bool
	// VM names a VM in the cluster's group, such as one that another config
	// built. With Public, from a fqdn macro, it is reached by its DNS name, and
	// otherwise, as in azhpc, at its private address.
	VM     string
	Public bool
	// Address is an IP address or a DNS name.
	Address string
}

// Output is an evaluated output block. A sensitive one reads "(sensitive)".
type Output struct {
	Name  string
	Value string
}

// Outputs evaluates the config's output blocks, in file order.
func (c *Config) Outputs(facts Facts) ([]Output, error) {
	if c.outputs == nil {
		return nil, nil
	}
	return c.outputs(facts)
}

// Locate returns the place of a key, by its HCL name, in the named machine,
// storage account or step, or in the cluster or its network if resource is
// empty. It falls back to the resource itself, and then to the file.
func (c *Config) Locate(resource, key string) Range {
	if c.locate == nil {
		return Range{File: c.Path}
	}
	return c.locate(resource, key)
}

// SetLocator is how a config's reader supplies [Config.Locate].
func (c *Config) SetLocator(locate func(resource, key string) Range) { c.locate = locate }

// SetOutputs is how a config's reader supplies [Config.Outputs].
func (c *Config) SetOutputs(evaluate func(Facts) ([]Output, error)) { c.outputs = evaluate }

// Variable says how one of a config's variables got its value.
type Variable struct {
	Name   string
	Secret bool
	// Given says that --var or a variable file set it, and Overrides that this
	// was not to its default.
	Given, Overrides bool
	// Text is its value, given or default, unless that is a secret, a list or an object.
	Text string
	// Missing marks a secret that has no value: see [Options.SecretsOptional].
	Missing bool
}

// Options are what a config depends on besides its own text.
type Options struct {
	// Vars override variables, and win over VarFiles. Of those, later files win.
	Vars     map[string]string
	VarFiles []string
	// Environment has values by the name of their variable, which need not be
	// declared. They come after VarFiles.
	Environment map[string]string `json:"-"`
	// Moved is set in a portable copy. It says where the files lie that were outside
	// the config's folder. Both paths start from that folder.
	Moved map[string]string `json:",omitempty"`
	// SSHKey is a private key that the command line names, or empty. It may start with ~/.
	SSHKey string `json:"-"`
	// NoVNet takes the network to exist already.
	NoVNet bool
	// WorkDir is what relative paths on the command line start from. Empty
	// means the process's own.
	WorkDir string
	// AzhpcDir is an azhpc checkout whose scripts may be used.
	AzhpcDir string
	// SkipScripts leaves scripts and deps unread, for commands that must work
	// when one has gone. Steps then have no Files.
	SkipScripts bool
	// SecretsOptional lets a secret variable have no value, for commands that
	// run no step. It is then [Variable.Missing].
	SecretsOptional bool
}

// VariablePrefix starts the name of an environment variable that sets one of a config's.
const VariablePrefix = "AZRIG_VAR_"

// SensitiveText is shown in place of a secret.
const SensitiveText = "(sensitive)"

//go:embed config.schema.json
var schema string

// Schema returns the JSON Schema of azhpc's format, for editors. It knows keys
// and types; only loading tells whether a config is sound.
func Schema() string { return schema }
