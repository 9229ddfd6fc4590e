// Package project reads and writes the user's own files. It finds the config that
// the command line means, loads it and shows what is wrong with it: start with
// [Project.Load]. [Project.Save] is for the commands that write configs.
package project

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
	"azrig/engine/config"
	"azrig/engine/config/configfile"
)

// ErrInvalid ends a command whose diagnostics have been printed.
var ErrInvalid = errors.New("the config is not valid")

// Project has the flags that say which config is meant, and how to read it.
type Project struct {
	Console *ui.Console
	// File is a config, its folder, or empty for the current folder.
	File           string
	Vars, VarFiles []string
	NoVNet         bool
	// SSHKey is the operator's own private key, or empty.
	SSHKey string
	// Strict makes warnings errors.
	Strict bool
}

// Depth says how much of a config a command needs.
type Depth int

const (
	// WithScripts checks everything, and shows warnings.
	WithScripts Depth = iota + 1
	// WithoutScripts is for commands on a cluster that exists. They must work
	// although a script has gone since, and for whoever lacks a secret.
	WithoutScripts
)

// Loaded is a config with its plan. Both are of use only if no diagnostic is an error.
type Loaded struct {
	Config      *config.Config
	Plan        engine.Plan
	Diagnostics config.Diagnostics
}

// Load reads the config and prints its diagnostics.
func (p *Project) Load(depth Depth) (*config.Config, engine.Plan, error) {
	loaded, err := p.Read(depth)
	if err == nil && (depth == WithScripts || loaded.Diagnostics.HasErrors()) {
		err = p.show(loaded.Diagnostics)
	}
	return loaded.Config, loaded.Plan, err
}

// LoadOptional returns an empty config if none is named and none is at hand.
func (p *Project) LoadOptional() (*config.Config, error) {
	if !p.HasConfig() {
		return &config.Config{}, nil
	}
	cfg, _, err := p.Load(WithoutScripts)
	return cfg, err
}

// Read reads the config, and prints nothing. The error is for a mistake on the command line.
func (p *Project) Read(depth Depth) (Loaded, error) {
	path, err := p.Path()
	if err != nil {
		return Loaded{}, err
	}
	options, err := p.Options()
	if err != nil {
		return Loaded{}, err
	}
	options.SkipScripts = depth == WithoutScripts
	options.SecretsOptional = depth == WithoutScripts
	cfg, diagnostics := configfile.Load(path, options)
	var plan engine.Plan
	if cfg != nil {
		var more config.Diagnostics
		plan, more = engine.NewPlan(cfg)
		diagnostics = append(diagnostics, more...)
	}
	if depth == WithoutScripts {
		return Loaded{cfg, plan, diagnostics}, nil
	}
	if cfg != nil {
		diagnostics = slices.Concat(diagnostics, engine.ExposedSecrets(cfg), engine.RefusedKeys(cfg))
	}
	return Loaded{cfg, plan, p.Graded(diagnostics)}, nil
}

// Graded makes every diagnostic an error, under --strict.
func (p *Project) Graded(diagnostics config.Diagnostics) config.Diagnostics {
	if p.Strict {
		for i := range diagnostics {
			diagnostics[i].Severity = config.Error
		}
	}
	return diagnostics
}

// Judge prints the diagnostics, and returns [ErrInvalid] if they stop the command.
func (p *Project) Judge(diagnostics config.Diagnostics) error { return p.show(p.Graded(diagnostics)) }

func (p *Project) show(diagnostics config.Diagnostics) error {
	p.Console.Diagnostics(diagnostics)
	if diagnostics.HasErrors() {
		return ErrInvalid
	}
	return nil
}

// Options returns the variables and the surroundings that a config is read with.
func (p *Project) Options() (options config.Options, err error) {
	options = config.Options{Vars: map[string]string{}, VarFiles: p.VarFiles, NoVNet: p.NoVNet, AzhpcDir: os.Getenv("azhpc_dir")}
	for i, pair := range p.Vars {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			// The text may be a secret, so it is not shown.
			return options, ui.Usagef("--var number %d is not of the form name=value", i+1)
		}
		options.Vars[name] = value
	}
	options.Environment = map[string]string{}
	for _, pair := range os.Environ() {
		if setting, ok := strings.CutPrefix(pair, config.VariablePrefix); ok {
			name, value, _ := strings.Cut(setting, "=")
			options.Environment[name] = value
		}
	}
	options.SSHKey = p.SSHKey
	options.WorkDir, err = os.Getwd()
	return options, err
}

// HasConfig reports whether a config is named, or the current folder has one.
func (p *Project) HasConfig() bool { return p.File != "" || len(defaultConfigs("")) > 0 }

// NamesFolder reports whether no file, or only a folder, is given.
func (p *Project) NamesFolder() bool {
	info, err := os.Stat(p.File)
	return p.File == "" || err == nil && info.IsDir()
}

// Path returns the config's path. In a folder, it looks for the default names.
func (p *Project) Path() (string, error) {
	if !p.NamesFolder() {
		return p.File, nil
	}
	found := defaultConfigs(p.File)
	switch len(found) {
	case 0:
		return "", ui.Usagef("there is no config.json or main.hcl in %s; name a config with -c\nTo start from an example, run: azrig init", cmp.Or(p.File, "this folder"))
	case 2:
		return "", ui.Usagef("both %s and %s exist; choose one with -c", found[0], found[1])
	}
	return found[0], nil
}

func defaultConfigs(folder string) (found []string) {
	for _, name := range []string{"config.json", "main.hcl"} {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			found = append(found, filepath.Join(folder, name))
		}
	}
	return found
}
