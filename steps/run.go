package steps

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"azrig/internal/list"
	"azrig/steps/internal/bundle"
	"azrig/steps/internal/clusterkey"
	"azrig/steps/internal/jump"
	"azrig/steps/internal/runner"
	"azrig/steps/internal/script"
	"azrig/steps/remote"
)

// Options says where and how a graph is run.
type Options struct {
	// Cluster names the records on the nodes, and Folder the working folder.
	Cluster string
	Folder  string
	// HostLists maps a path below hostlists/ to its hosts.
	HostLists map[string][]string
	// Library holds files for the scripts folder that count in no step's hash.
	Library []File
	// OwnFilesOnly sends a host the files of no steps but its own. azhpc sent
	// every host all of them, and scripts written for it may count on that.
	OwnFilesOnly bool
	// Domain, if set, follows each host's name in PSSH_HOST and the host lists.
	Domain string

	Fleet *remote.Fleet
	Hosts []Host
	// Jump names the host that expands arguments and supplies Copy files.
	Jump string
	// KeyKeeper names the host, if any, whose key is given to those that take one.
	KeyKeeper string
	// HostsLeftOut says that the cluster may have more than Hosts. The keeper
	// tells those of new host keys, as it does the ones that are not selected.
	HostsLeftOut bool
	// PruneMounts says that the graph has all the config's mounts, so that
	// any other of the cluster's is to be unmounted.
	PruneMounts bool

	// TempFolder takes the Copy files on their way from the jump host.
	TempFolder string
	// LocalFolder is the working folder of local steps, and LocalEnv is added
	// to their environment.
	LocalFolder string
	LocalEnv    map[string]string
	Executor    Executor
	Downloads   Downloads

	// RebootTimeout bounds the wait for a host that was there before, and
	// ReadyTimeout the wait for cloud-init and package locks.
	RebootTimeout time.Duration
	ReadyTimeout  time.Duration

	Selection Selection
	// Strict repeats the checks that an earlier build left unchecked, or passed with warnings.
	Strict bool
	// WithoutLogs keeps a survey from fetching output, whose secrets are not all known.
	WithoutLogs bool
	// Prior is an earlier pass of the same build, whose work is not repeated.
	Prior Report
	// Early is nil unless the cluster is still being made. Handover is for
	// such runs, and the one that follows them.
	Early    *Early
	Handover *Handover
	Ledger   Ledger
	Observer Observer
}

// Selection narrows a run, or widens it to what has passed.
type Selection struct {
	// From is the index of the first step to run.
	From int
	// Only names the one step to run.
	Only string
	// Except names steps to leave out.
	Except []string
	// Hosts names the only hosts to contact. Local steps are then left out.
	Hosts []string
	// Force repeats what has passed. A once step needs Only as well.
	Force     bool
	SkipLocal bool
	// Checks repeats the checks that have passed.
	Checks bool
}

// hasStep is true of azrig's own steps, which have no index.
func (s Selection) hasStep(step *stage) bool {
	if step.Index == 0 {
		return true
	}
	return step.Index >= s.From && (!step.Local || !s.SkipLocal) && (s.Only == "" || s.Only == step.Name) && !slices.Contains(s.Except, step.Name)
}

func (s Selection) hasHost(name string) bool {
	return len(s.Hosts) == 0 || slices.Contains(s.Hosts, name)
}

// forces reports whether a step that has passed is to be repeated.
func (s Selection) forces(step *stage) bool {
	return s.Force && (!step.Once || s.Only == step.Name) || s.Checks && step.Judge != nil
}

// run is one pass over a graph.
type run struct {
	Options
	stages []*stage
	hosts  []*hostRun
	// numberings has one for each tag that has a script.
	numberings []*numbering
	out        *reporter
	keys       *clusterkey.Ring
	// common is the files that every step can count on.
	common []bundle.File
	jump   *jump.Host
	// jumpHost is nil unless a step needs it, and there is one.
	jumpHost *hostRun
	// localTurn is held while a local step runs, because they share a folder.
	localTurn chan struct{}
	stock     *stock
}

// Run brings every host up to date with the graph. When the context ends it
// returns at once, and steps that were started go on running on their hosts.
// The error is for the workstation's own failures; the report has the rest.
func Run(ctx context.Context, graph *Graph, options Options) (Report, error) {
	r, err := newRun(ctx, graph, options)
	if err != nil {
		return Report{}, err
	}
	r.common, err = script.CommonFiles(r.HostLists, r.Domain, r.Library)
	if err != nil {
		return Report{}, err
	}
	r.pack()
	if err := r.pruneLocalFolder(); err != nil {
		return Report{}, err
	}
	r.findJumpHost(ctx)
	defer r.jump.Close()
	if r.Early == nil {
		defer r.stock.depot.Close()
	}

	var workers sync.WaitGroup
	r.shareBulk(&workers)
	for _, s := range r.stages {
		if s.Local {
			workers.Go(func() { r.runLocal(ctx, s) })
		}
	}
	for _, h := range r.hosts {
		workers.Go(func() { h.runAll(ctx) })
	}
	workers.Wait()
	return r.report(), errors.Join(r.out.err, ctx.Err())
}

// askHosts visits all hosts at once, and returns their answers in order.
func askHosts[T any](r *run, visit func(*hostRun) T) []T {
	return list.MapAtOnce(r.hosts, func(h *hostRun) T {
		defer h.close()
		return visit(h)
	})
}

func newRun(ctx context.Context, graph *Graph, options Options) (*run, error) {
	options.Observer = options.Handover.begin(options.Observer)
	r := &run{
		Options:   options,
		out:       &reporter{ledger: options.Ledger, observer: options.Observer},
		keys:      clusterkey.NewRing(len(options.Hosts), options.KeyKeeper, options.HostsLeftOut || len(options.Selection.Hosts) > 0),
		localTurn: make(chan struct{}, 1),
		stock:     options.Handover.sharedStock(),
	}
	hosts := map[string]*hostRun{}
	for _, host := range options.Hosts {
		h := newHostRun(r, host)
		hosts[h.name] = h
		r.hosts = append(r.hosts, h)
	}
	stages := map[string]*stage{}
	for _, step := range graph.steps {
		s, err := r.addStage(ctx, step, hosts)
		if err != nil {
			return nil, err
		}
		stages[s.Name] = s
	}
	for _, s := range r.stages {
		for _, name := range s.After {
			s.after = append(s.after, stages[name])
		}
	}
	r.numberStages(ctx, hosts)
	return r, nil
}

func (r *run) addStage(ctx context.Context, step Step, hosts map[string]*hostRun) (*stage, error) {
	s, err := newStage(step)
	if err != nil {
		return nil, err
	}
	r.stages = append(r.stages, s)
	if s.Script != nil {
		r.out.mask(s.Script.Secrets())
		s.resolved = once(func() (*Script, error) { return r.out.resolve(ctx, s.Script) })
	}
	if s.Local {
		return s, nil
	}
	for _, name := range s.Hosts {
		h := hosts[name]
		if h == nil {
			return nil, errors.New("step " + s.Name + " names the unknown host " + name)
		}
		h.history.stages = append(h.history.stages, s)
	}
	return s, nil
}

func (r *run) newSession(host Host) *runner.Session {
	return &runner.Session{
		Conn:           r.Fleet.Host(host.Endpoint),
		Courier:        r.newCourier(host),
		Scope:          runner.Scope{Cluster: r.Cluster, Machine: host.Machine, Folder: r.Folder},
		ConnectTimeout: host.ConnectTimeout, RebootTimeout: r.RebootTimeout, ReadyTimeout: r.ReadyTimeout,
		Provisioned: host.Provisioned, Down: host.Down, Gone: host.Gone,
		Waiting: func(what string) { r.Observer.Waiting(host.Endpoint.Name, what) },
		Notice:  func(text string) { r.Observer.Notice(host.Endpoint.Name, text) },
		Secrets: r.out.knownSecrets,
	}
}

// findJumpHost also tells each stage how to get its inputs.
func (r *run) findJumpHost(ctx context.Context) {
	var needed bool
	for _, s := range r.stages {
		if s.Script == nil || s.Local {
			continue
		}
		needed = needed || jump.Needed(s.Script)
		s.inputs = once(func() (jump.Inputs, error) {
			resolved, err := s.resolved()
			if err != nil {
				return jump.Inputs{}, err
			}
			return r.jump.Inputs(ctx, resolved)
		})
	}
	host, found := list.Find(r.hosts, func(h *hostRun) bool { return h.name == r.Jump && h.Sealed == "" })
	if !needed || !found {
		r.jump = jump.Missing()
		return
	}
	r.jumpHost = host
	// The connection is its own, since the host's steps may restart theirs at any time.
	conn := r.Fleet.Host(r.jumpHost.Endpoint)
	help := func(ctx context.Context, helper runner.Helper) error {
		return helper.Run(ctx, conn, r.out.knownSecrets)
	}
	wait := runner.Wait{What: "the jump host", Timeout: r.RebootTimeout, Booting: true, Tell: r.jumpHost.session.Waiting}
	r.jump = jump.New(help, wait, r.TempFolder)
}
