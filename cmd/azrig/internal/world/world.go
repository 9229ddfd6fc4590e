// Package world decides, in one place, whether a command acts on Azure or on a
// rehearsal. The two differ only in credential, transport, dialer and executor,
// so the engine cannot tell them apart. Start with [World.Open].
package world

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/resources/azure/sdk"
	"azrig/resources/rehearsal"
	"azrig/steps/local"
)

// World has the flags that say where to act, and owns what is opened there.
type World struct {
	// Local chooses the rehearsal, which Faults and Rootfs are for.
	Local  bool
	Faults []string
	Rootfs string

	ManagedIdentity bool
	// Cloud, ClientID and CallSuffix are set only for Slurm's calls.
	Cloud, ClientID, CallSuffix string

	// Debug, if set, is told of each request to Azure.
	Debug func(line string)
	// Notice is told what the rehearsal has to say.
	Notice func(text string)

	where   string
	closers []io.Closer
}

// Open returns an engine for the config.
func (w *World) Open(cfg *config.Config, options engine.Options) (*engine.Engine, error) {
	parts, cloud, err := w.choose(cfg)
	if err != nil {
		return nil, err
	}
	if cfg.Cluster.Group != "" {
		client, err := sdk.NewClient(cloud)
		if err != nil {
			return nil, err
		}
		parts.Cloud = client
		w.where = fmt.Sprintf("Cluster %s: subscription %s, group %s", cfg.Cluster.Name, client.Subscription(), cfg.Cluster.Group)
	}
	return w.open(cfg, parts, options)
}

// OpenOffline returns an engine that can only read local state.
func (w *World) OpenOffline(cfg *config.Config, options engine.Options) (*engine.Engine, error) {
	return w.open(cfg, engine.World{}, options)
}

// Client is for commands that ask Azure about no cluster in particular.
func (w *World) Client(cfg *config.Config) (*sdk.Client, error) {
	parts, err := w.Subscription(cfg)
	return parts.Cloud, err
}

// Subscription is [World.Client] with the rest of the world.
func (w *World) Subscription(cfg *config.Config) (engine.World, error) {
	parts, cloud, err := w.choose(cfg)
	if err != nil {
		return parts, err
	}
	parts.Cloud, err = sdk.NewClient(cloud)
	return parts, err
}

// Where names the cluster that was opened, with its subscription and group. It is
// empty if there is none on Azure.
func (w *World) Where() string { return w.where }

// Close closes all that was opened, the latest first.
func (w *World) Close() error {
	var err error
	for _, closer := range slices.Backward(w.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

func (w *World) choose(cfg *config.Config) (engine.World, sdk.Options, error) {
	cloud := sdk.Options{Subscription: cfg.Cluster.Subscription, Cloud: w.Cloud, ManagedIdentity: w.ManagedIdentity, ClientID: w.ClientID, Debug: w.Debug}
	if w.Local {
		return w.inRehearsal(cfg, cloud)
	}
	return onAzure(cloud)
}

func onAzure(cloud sdk.Options) (engine.World, sdk.Options, error) {
	parts := engine.World{Dial: new(net.Dialer).DialContext, Execute: local.Run}
	if cache, err := os.UserCacheDir(); err == nil {
		parts.PriceCache = filepath.Join(cache, "azrig", "prices")
	}
	// On a rehearsal's node, as when Slurm calls azrig there, Azure is the local cloud.
	access, err := rehearsal.FromNode()
	if errors.Is(err, rehearsal.ErrNotOnNode) {
		return parts, cloud, nil
	} else if err != nil {
		return parts, cloud, err
	}
	access.ClientID = cloud.ManagedClientID()
	cloud.Subscription = access.Subscription
	cloud.Token = access.Token
	cloud.Transport = access
	cloud.ManagedIdentity = false
	return parts, cloud, nil
}

func (w *World) open(cfg *config.Config, parts engine.World, options engine.Options) (*engine.Engine, error) {
	if w.Local {
		parts.StateSuffix = ".local"
	}
	parts.CallSuffix = w.CallSuffix
	options.AgentSocket = os.Getenv("SSH_AUTH_SOCK")
	options.Home, _ = os.UserHomeDir() // without one, only its keys are not found
	options.OnLargeFleet = limitHeapGrowth
	opened, err := engine.Open(cfg, parts, options)
	if err == nil {
		w.closers = append(w.closers, opened)
	}
	return opened, err
}

// limitHeapGrowth has a heap that is mostly lasting connections grow by only a tenth
// between collections, unless the user has said how much it may.
func limitHeapGrowth() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(10)
	}
}
