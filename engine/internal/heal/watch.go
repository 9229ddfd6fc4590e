package heal

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/internal/list"
	"azrig/steps"
	"azrig/steps/health"
)

//go:embed watch.sh
var watchScript []byte

// watchRevision is raised when hosts should be given a newer judge.
const watchRevision = "1"

// The parts of Slurm's 60 seconds. The scripts keep within them by themselves.
const (
	evidenceTimeout = 48 * time.Second
	slurmTimeout    = 11 * time.Second
)

func bareWatchScript(step config.Step) *steps.Script {
	// A host is told its size once, so another size must run the step again.
	revision := strings.Join(append([]string{watchRevision}, step.Sizes...), " ")
	return &steps.Script{Sudo: true, Files: []steps.File{{Name: "azrig-watch.sh", Content: watchScript, Revision: revision}}}
}

// WatchScript returns what sets hosts to check themselves. The binary is the azrig for them, or empty for this one.
func WatchScript(cfg *config.Config, step config.Step, binary string) *steps.Script {
	own, _ := os.Executable() // reading the script finds it missing
	script := bareWatchScript(step)
	script.Files = append(script.Files, steps.File{Name: "azrig", Path: cmp.Or(binary, own), Revision: watchRevision})
	action := "drain"
	if slices.ContainsFunc(cfg.Steps, func(s config.Step) bool { return s.Name == step.Check && s.WarnOnly }) {
		action = "warn"
	}
	args := []string{cfg.Cluster.Name, strconv.Itoa(int(step.Every.Seconds())), step.Check, action}
	script.Args = list.Map(args, func(arg string) steps.Value { return steps.Value{Text: arg, Fingerprint: arg} })
	return script
}

// Watch is a check that a host makes of itself.
type Watch struct {
	// Journal is the file of the host's records, and Check the name of the config's check.
	Journal, Check string
	Host, Size     string
	// Drain takes an unhealthy host out of Slurm.
	Drain bool
}

// Run judges this machine, and tells its journal and Slurm. The report is unchecked,
// and only says why, when there is nothing to judge.
func (w Watch) Run(ctx context.Context) (health.Report, error) {
	return w.run(ctx, runBash)
}

// bash runs a script with arguments, and returns what it prints.
type bash func(ctx context.Context, limit time.Duration, script string, args ...string) ([]byte, error)

func runBash(ctx context.Context, limit time.Duration, script string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	command := exec.CommandContext(ctx, "bash", append([]string{"--norc", "-c", script, "bash"}, args...)...)
	command.WaitDelay = time.Second / 2
	output, err := command.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(failure.Stderr))
	}
	return output, err
}

func notJudged(why string) health.Report {
	return health.Report{Verdict: health.Unchecked, Summary: why, Findings: []health.Finding{}}
}

func (w Watch) run(ctx context.Context, call bash) (health.Report, error) {
	journal, err := steps.ReadOwnJournal(w.Journal)
	if err != nil {
		return health.Report{}, err
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, no step counts as running
	if step := journal.Running(strings.TrimSpace(string(boot))); step != "" {
		return notJudged("step " + step + " is running"), nil
	}
	if !journal.Has(w.Check + config.WatchSuffix) {
		return notJudged("the config no longer asks for this check"), w.announce(ctx, call, journal, "")
	}
	output, err := call(ctx, evidenceTimeout, string(health.Collector()), health.Quick)
	if err != nil {
		return health.Report{}, fmt.Errorf("collecting evidence: %w", err)
	}
	if len(output) == 0 {
		return notJudged("the machine is still starting"), nil
	}
	evidence, err := health.Parse(bytes.NewReader(output))
	if err != nil {
		return health.Report{}, err
	}
	report := Options{}.Judge(evidence, w.Size)
	// What could not be read may be the very fault that was found before.
	if report.Passes(false) && report.Partial() {
		return report, nil
	}
	return report, w.announce(ctx, call, journal, strings.Join(report.Objections(false), ", "))
}

// announce tells Slurm even if the disk takes no record. No findings end a fault.
func (w Watch) announce(ctx context.Context, call bash, journal *steps.OwnJournal, findings string) error {
	kind := w.Check + config.WatchSuffix
	words := []string{"resume", w.Host, drainer(kind)}
	if findings != "" && w.Drain {
		words = []string{"drain", w.Host, drainer(kind), findings}
	}
	_, err := call(ctx, slurmTimeout, slurmScript+`"$@"`, words...)
	if err != nil {
		err = fmt.Errorf("telling Slurm: %w", err)
	}
	return errors.Join(err, journal.RecordFault(kind, findings, w.Check))
}
