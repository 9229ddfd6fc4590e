package main

import (
	"context"
	"errors"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/cmd/azrig/internal/world"
	"azrig/engine"
	"azrig/engine/config"
	"azrig/internal/shell"
	"azrig/resources/rehearsal"
)

// app joins the three things that commands work with. The flags that every
// command takes are stored in the part that reads them.
type app struct {
	console *ui.Console
	project *project.Project
	world   *world.World
	// probe says whether this machine can run a rehearsal's nodes.
	probe func() error

	auth             string
	repin            []string
	asGiven, noColor bool
	// command is the name of the one that is running.
	command string
	// parsed is set once the command line has been accepted.
	parsed bool
}

func newApp(stdin, stdout, stderr *os.File) *app {
	console := &ui.Console{In: ui.NewStream(stdin), Out: ui.NewStream(stdout), Err: ui.NewStream(stderr)}
	notice := func(text string) { console.Notice("rehearsal", text) }
	return &app{console: console, project: &project.Project{Console: console}, world: &world.World{Notice: notice}, probe: rehearsal.Probe}
}

func (a *app) addFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&a.project.File, "config-file", "c", "", "the config (default config.json or main.hcl)")
	flags.StringArrayVar(&a.project.Vars, "var", nil, "set a variable, as `name=value`; repeatable")
	flags.StringArrayVar(&a.project.VarFiles, "var-file", nil, "read variables from a `file`; repeatable")
	flags.BoolVar(&a.asGiven, "as-given", false, "go ahead although this folder built another cluster, or used other variables")
	flags.BoolVar(&a.project.NoVNet, "no-vnet", false, "use the config's network as it is, and do not deploy it")
	flags.BoolVar(&a.world.Local, "local", false, "rehearse on isolated nodes on this machine, instead of Azure")
	flags.StringArrayVar(&a.world.Faults, "fault", nil, "with --local, inject a failure, as `kind[=target]`; repeatable")
	flags.StringVar(&a.world.Rootfs, "rootfs", "", "with --local, boot new machines as full nodes from this folder, tarball or OCI `image` (default $AZRIG_ROOTFS)")
	flags.StringVar(&a.auth, "auth", "", "set to managed-identity to sign in as the machine that azrig runs on")
	flags.StringVar(&a.project.SSHKey, "ssh-key", "", "your private key, as a `file`, in place of the config's")
	flags.StringSliceVar(&a.repin, "repin", nil, "accept the changed keys of these `hosts`")
	flags.BoolVar(&a.project.Strict, "strict", false, "fail on warnings, unchecked hosts and host keys that nothing vouches for")
	flags.BoolVar(&a.console.JSON, "json", false, "print results as JSON")
	flags.BoolVar(&a.console.Debug, "debug", false, "show each request to Azure, and the output of steps")
	flags.BoolVar(&a.noColor, "no-color", false, "print no colours")
}

// acceptFlags refuses the values that no command takes, and passes on what follows from the rest.
func (a *app) acceptFlags(flags *pflag.FlagSet) error {
	var err error
	flags.Visit(func(flag *pflag.Flag) { err = errors.Join(err, checkValue(flag)) })
	switch {
	case err != nil:
		return err
	case len(a.world.Faults) > 0 && !a.world.Local:
		return errors.New("--fault needs --local")
	case a.world.Rootfs != "" && !a.world.Local:
		return errors.New("--rootfs needs --local")
	case a.auth != "" && a.auth != "managed-identity":
		return errors.New("the only value of --auth is managed-identity")
	}
	a.parsed = true
	a.world.ManagedIdentity = a.auth != ""
	a.console.Rehearsal = a.world.Local
	a.console.Flags = a.clusterFlags()
	if a.console.Debug {
		a.world.Debug = func(line string) { a.console.Notice("debug", line) }
	}
	if a.noColor {
		a.console.Out.Colour = false
		a.console.Err.Colour = false
	}
	return nil
}

// clusterFlags returns the flags that a suggested command repeats. The values of
// variables are left out, since they may be secrets.
func (a *app) clusterFlags() (words []string) {
	add := func(given bool, word string) {
		if given {
			words = append(words, word)
		}
	}
	add(a.project.File != "", "-c "+shell.Quote(a.project.File))
	add(a.world.Local, "--local")
	add(a.auth != "", "--auth "+a.auth)
	add(a.project.SSHKey != "", "--ssh-key "+shell.Quote(a.project.SSHKey))
	add(a.asGiven, "--as-given")
	add(a.project.NoVNet, "--no-vnet")
	for _, file := range a.project.VarFiles {
		words = append(words, "--var-file "+shell.Quote(file))
	}
	for _, pair := range a.project.Vars {
		name, _, _ := strings.Cut(pair, "=")
		word := "--var " + name + "=..."
		add(!slices.Contains(words, word), word)
	}
	return words
}

// engineOptions completes a command's options. By default, events become plain lines.
func (a *app) engineOptions(options engine.Options) engine.Options {
	if options.Emit == nil {
		options.Emit = a.console.NewProgress(a.console.Err).Emit
	}
	options.Strict = a.project.Strict
	options.Operator = operator()
	options.Command = a.command
	options.Repin = a.repin
	options.AsGiven = a.asGiven
	options.Passphrase = a.console.Passphrase
	return options
}

// operator names whoever runs azrig to the others, as far as this machine can say.
func operator() string {
	name := "somebody"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
}

func (a *app) open(cfg *config.Config, options engine.Options) (*engine.Engine, error) {
	return a.world.Open(cfg, a.engineOptions(options))
}

func (a *app) openOffline(cfg *config.Config) (*engine.Engine, error) {
	return a.world.OpenOffline(cfg, a.engineOptions(engine.Options{}))
}

// openExisting is for commands on a cluster that has been built.
func (a *app) openExisting() (*engine.Engine, *config.Config, error) {
	cfg, _, err := a.project.Load(project.WithoutScripts)
	if err != nil {
		return nil, nil, err
	}
	opened, err := a.open(cfg, engine.Options{})
	return opened, cfg, err
}

// access loads the config and finds its hosts.
func (a *app) access(ctx context.Context) (*engine.Access, *config.Config, error) {
	opened, cfg, err := a.openExisting()
	if err != nil {
		return nil, nil, err
	}
	access, err := opened.Access(ctx)
	return access, cfg, err
}

// subscription opens the one that a config at hand names, or else the one that is signed in.
func (a *app) subscription() (engine.World, *config.Config, error) {
	cfg, err := a.project.LoadOptional()
	if err != nil {
		return engine.World{}, nil, err
	}
	parts, err := a.world.Subscription(cfg)
	return parts, cfg, err
}

// confirm asks a question about the cluster that was opened.
func (a *app) confirm(ctx context.Context, question string) error {
	return a.console.Confirm(ctx, a.world.Where(), question)
}
