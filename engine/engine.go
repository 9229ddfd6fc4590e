// Package engine decides the order of work: plan, build, inspect and destroy. Each
// subject has a package under internal. The engine prints nothing, and reports
// progress as events. Start with [Open].
package engine

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/autoscale"
	"azrig/engine/internal/event"
	"azrig/engine/internal/folder"
	"azrig/engine/internal/heal"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/engine/internal/inspect"
	"azrig/engine/internal/login"
	"azrig/engine/internal/macro"
	"azrig/engine/internal/pools"
	"azrig/engine/internal/rotation"
	"azrig/engine/internal/state"
	"azrig/engine/internal/target"
	"azrig/engine/internal/work"
	"azrig/internal/slowdigest"
	"azrig/resources/azure"
	"azrig/resources/azure/sdk"
	"azrig/steps"
	"azrig/steps/remote"
)

// World is everything outside azrig that the engine touches: Azure and the
// network, or a rehearsal of them.
type World struct {
	// Cloud is nil if the config has no resource group, or if only local state
	// is to be read.
	Cloud   *sdk.Client
	Dial    remote.DialFunc
	Execute steps.Executor
	// Hosts, if set, provides machines in place of the config's existing hosts.
	Hosts HostProvider
	// StateSuffix keeps this world's local state apart from that of others.
	StateSuffix string
	// CallSuffix gives one of Slurm's calls a state of its own.
	CallSuffix string
	// PriceCache is a folder for prices, or empty.
	PriceCache string
}

// HostProvider makes stand-ins for existing hosts.
type HostProvider interface {
	// Start returns known_hosts lines for them.
	Start(ctx context.Context, publicKey string) (string, error)
	Remove(ctx context.Context) error
}

// Options holds what every command that reaches hosts can set.
type Options struct {
	// Emit is called from one goroutine at a time.
	Emit func(Event)
	// WantOutput asks for an [OutputEvent] for all that steps print.
	WantOutput bool
	// Changes says that the command applies the whole config, or shows what that would do.
	Changes bool
	// AsGiven goes ahead although the folder built another cluster, or used other variables.
	AsGiven bool

	// Operator and Command tell others who is at work on the cluster.
	Operator, Command string

	// These say who signs in, and whom they trust. Strict also fails a check that could not judge.
	login.Options
}

// Engine works on one config.
type Engine struct {
	// The inspector gives it Status, History, Diagnose, Cancel, and all that reads logs.
	*inspect.Inspector
	// The scaler gives it Resume, CheckResume and Suspend, which Slurm calls.
	*autoscale.Scaler

	config  *config.Config
	world   World
	options Options
	// cloud is the world's, or else one that is never called.
	cloud *sdk.Client

	state    *state.State
	events   *event.Sink
	folder   *folder.Folder
	macros   macro.Resolver
	operator *login.Operator
	work     *work.Source
	pools    *pools.Service

	// background is the questions whose answers may never be needed.
	background sync.WaitGroup
}

// Open reads the config's local state. It changes nothing.
func Open(cfg *config.Config, world World, options Options) (_ *Engine, err error) {
	e := &Engine{config: cfg, world: world, options: options, cloud: cmp.Or(world.Cloud, &sdk.Client{})}
	owner := state.Owner{Group: cfg.Cluster.Group}
	if world.Cloud != nil {
		owner.Subscription = world.Cloud.Subscription()
	}
	dir := filepath.Join(filepath.Dir(cfg.Path), ".azrig", cfg.Stem+world.StateSuffix)
	e.state, err = state.Open(dir+world.CallSuffix, owner)
	if err != nil {
		return nil, err
	}
	e.folder = folder.New(cfg, owner.Subscription, e.state, state.Remembered(dir))
	e.folder.Changes = options.Changes
	e.folder.AsGiven = options.AsGiven
	e.macros.Config = cfg
	if world.Cloud != nil {
		e.folder.Cloud = world.Cloud
		e.macros.Cloud = world.Cloud
	}
	e.joinSubjects()
	return e, nil
}

func (e *Engine) joinSubjects() {
	o := e.options
	e.events = &event.Sink{Receive: o.Emit, WantOutput: o.WantOutput, Strict: o.Strict}
	e.operator = &login.Operator{
		Config: e.config, State: e.state, Events: e.events, Macros: e.macros, Console: e.cloud, Dial: e.world.Dial, Bastions: e.cloud.Bastions,
		Options: o.Options, Changes: o.Changes, StandIns: e.world.Hosts != nil,
	}
	e.work = &work.Source{
		Config: e.config, State: e.state, Events: e.events, Macros: e.macros, Cloud: e.cloud, Execute: e.world.Execute,
		Suffix: e.world.StateSuffix + e.world.CallSuffix, LacksSecrets: e.folder.LacksSecrets(),
	}
	reach := func(c *hosts.Cluster) (heal.Site, error) { return e.operator.Reach(c, login.Up) }
	e.work.Meter = &heal.Meter{Reach: reach, Ledger: e.state, Events: e.events}
	e.pools = &pools.Service{Config: e.config, Ledger: e.state, Events: e.events, Macros: e.macros, Cloud: e.cloud.Pools}
	e.Scaler = &autoscale.Scaler{Config: e.config, State: e.state, Events: e.events, Cloud: e.cloud, Operator: e.operator, Work: e.work, List: e.list}
	e.Inspector = &inspect.Inspector{
		Config: e.config, State: e.state, Events: e.events, Operator: e.operator, Work: e.work, Pools: e.pools, Images: e.cloud.Images, List: e.list,
	}
}

func (e *Engine) images(existing *hosts.Latest, timeout time.Duration) *image.Project {
	return &image.Project{
		Digester: e.digester(existing), AsGiven: e.options.AsGiven,
		Config: e.config, State: e.state, Events: e.events, Macros: e.macros, Store: e.cloud.Images, Machines: e.cloud, Existing: existing, Timeout: timeout,
	}
}

func (e *Engine) digester(existing *hosts.Latest) rotation.Digester {
	digester := rotation.Digester{Key: func() (slowdigest.Key, error) { return e.operator.DigestKey(existing.Snapshot) }}
	if cluster := e.config.Cluster; len(cluster.AdminKeys) > 0 {
		digester.Team = cluster.Group + "/" + cluster.Name
	}
	return digester
}

// Close ends all connections and gives up the state's lock.
func (e *Engine) Close() error {
	e.background.Wait()
	e.operator.Close()
	if e.world.Cloud != nil {
		e.cloud.Bastions.Close()
	}
	return e.state.Close()
}

// list finds out what exists, once it is sure that the command means the right cluster.
func (e *Engine) list(ctx context.Context) (hosts.Snapshot, error) {
	if err := e.folder.Check(ctx, target.Use); err != nil || e.world.Cloud == nil {
		return hosts.Snapshot{}, err
	}
	return hosts.List(ctx, e.cloud, e.config)
}

func (e *Engine) checkNamesake(ctx context.Context, found azure.Inventory) error {
	return e.folder.CheckNamesake(found, func() bool {
		existing, err := e.list(ctx)
		existing.OutsideJump = nil
		return err == nil && len(existing.Keyed()) > 0 && e.operator.CanSignIn(existing)
	})
}

// lockIfAble is for commands that end charges. Only another azrig stops them:
// a disk that is full or read-only does not.
func (e *Engine) lockIfAble(doing string) error {
	err := e.state.Lock(doing)
	if err == nil || errors.Is(err, state.ErrBusy) {
		return err
	}
	e.events.Warn("Going on without the local state", err.Error())
	return nil
}
