//go:build linux

package keys

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/internal/poll"
	"azrig/internal/testenv"
	"azrig/resources/azure"
	"azrig/resources/azure/sdk"
	"azrig/resources/rehearsal"
	"azrig/steps"
	"azrig/steps/remote"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// keyPair returns the same pair for the same seed, so that the desks' clusters can be compared.
func keyPair(t *testing.T, seed byte) (private, public string) {
	block, err := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)), "")
	must(t, err)
	private = string(pem.EncodeToMemory(block))
	public, err = remote.PublicKeyOf(private)
	must(t, err)
	return private, public
}

const operatorSeed, otherSeed = 1, 2

// rsaKey is for Machine Learning, which takes no other kind.
var rsaKey = sync.OnceValues(remote.NewKey)

var probed = sync.OnceValue(rehearsal.Probe)

// newFolder has the files that the suites name.
func newFolder(t *testing.T) string {
	dir := t.TempDir()
	key, _ := keyPair(t, operatorSeed)
	other, otherPublic := keyPair(t, otherSeed)
	for name, text := range map[string]string{
		"ops_id_rsa": key, "other_id_rsa": other, "wrong_hosts": "192.0.2.1 " + otherPublic + "\n",
		"a.txt": "[cluster a]\n", "b.txt": "[cluster b]\n", "scripts/a.sh": "true\n", "scripts/b.sh": ":\n",
	} {
		write(t, filepath.Join(dir, name), text)
	}
	return dir
}

func load(t *testing.T, dir, text string) *config.Config {
	t.Helper()
	path := filepath.Join(dir, "main.hcl")
	write(t, path, text)
	cfg, diagnostics := configfile.Load(path, config.Options{WorkDir: dir})
	if cfg == nil {
		t.Fatalf("%v\n%s", diagnostics, text)
	}
	return cfg
}

// desk is a folder with a local cloud of its own.
type desk struct {
	t     *testing.T
	dir   string
	cloud *rehearsal.Cloud
	nodes bool
	// stop ends the build that is running.
	stop context.CancelCauseFunc
	// These are the messages, the steps and the resources of the last build.
	said, ran, updated []string
	// keepsAll refuses to delete anything.
	keepsAll bool

	// mu guards story, which has the connections and the outcomes of the last build.
	mu    sync.Mutex
	story []string
}

// newDesk starts with the surroundings that the edit names.
func newDesk(t *testing.T, e edit, nodes bool, faults ...string) *desk {
	testenv.Slow(t)
	if err := probed(); err != nil {
		testenv.Lacking(t, err.Error())
	}
	d := &desk{t: t, dir: newFolder(t), nodes: nodes}
	var err error
	d.cloud, err = rehearsal.Open(rehearsal.Options{Home: filepath.Join(d.dir, ".cloud"), Group: "g", NoNodes: !nodes, Faults: faults})
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(d.cloud.Reset(context.Background()), d.cloud.Close())) })
	if strings.Contains(e.before+e.after, "ml_compute") {
		key, err := rsaKey()
		must(t, err)
		write(t, filepath.Join(d.dir, "ops_id_rsa"), key)
	}
	for _, group := range []string{"hub", "hub2"} {
		if strings.Contains(e.before+e.after, `"`+group+`"`) {
			must(t, d.cloud.Deploy(t.Context(), rehearsal.Deployment{Group: group, Template: []byte(surroundings)}))
		}
	}
	if strings.Contains(e.before+e.after, inHub) {
		must(t, d.cloud.Deploy(t.Context(), rehearsal.Deployment{Group: "hub", Template: []byte(prepared)}))
	}
	if strings.Contains(e.before+e.after, "secret(") {
		must(t, d.cloud.SetSecret(t.Context(), "vault", "key", "a2V5a2V5"))
	}
	return d
}

// prepared has two identities and a disk encryption set.
const prepared = `{
  "$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#", "contentVersion": "1.0.0.0",
  "resources": [
    {"type": "Microsoft.ManagedIdentity/userAssignedIdentities", "apiVersion": "2024-11-30", "name": "one", "location": "eastus", "properties": {}},
    {"type": "Microsoft.ManagedIdentity/userAssignedIdentities", "apiVersion": "2024-11-30", "name": "two", "location": "eastus", "properties": {}},
    {"type": "Microsoft.Compute/diskEncryptionSets", "apiVersion": "2025-01-02", "name": "one", "location": "eastus", "properties": {"activeKey": {"keyUrl": "https://vault.example/keys/k/1"}}}
  ]
}`

func (d *desk) build(text string) error {
	d.t.Helper()
	return d.work(load(d.t, d.dir, text), func(ctx context.Context, opened *engine.Engine) error {
		return opened.Build(ctx, engine.BuildOptions{
			DeployOptions: engine.DeployOptions{Prune: true, AcceptTerms: true},
			NodeBinary:    "/bin/true", // or hosts would be given this test, and run it
			CloudTimeout:  engine.DefaultCloudTimeout, RebootTimeout: engine.DefaultRebootTimeout, ReadyTimeout: engine.DefaultReadyTimeout,
		})
	})
}

// resume makes the first node of a config's partition, from the files that the head node is given.
func (d *desk) resume(text string) error {
	d.t.Helper()
	files, options, err := load(d.t, d.dir, text).Portable()
	must(d.t, err)
	options.WorkDir = newFolder(d.t)
	for _, file := range files {
		content, err := os.ReadFile(file.Path)
		must(d.t, err)
		write(d.t, filepath.Join(options.WorkDir, file.Name), string(content))
	}
	cfg, diagnostics := configfile.Load(filepath.Join(options.WorkDir, files[0].Name), options)
	if cfg == nil {
		d.t.Fatal(diagnostics)
	}
	d.keepsAll = true // or the node would go again, since it runs no step
	defer func() { d.keepsAll = false }()
	return d.work(cfg, func(ctx context.Context, opened *engine.Engine) error {
		_, err := opened.Resume(ctx, cfg.Partitions[0].Name+"-0001", engine.ResumeOptions{Timeout: patience})
		return err
	})
}

const patience = 5 * time.Minute

// work runs one command.
func (d *desk) work(cfg *config.Config, command func(context.Context, *engine.Engine) error) error {
	d.t.Helper()
	limited, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	ctx, stop := context.WithCancelCause(limited)
	defer stop(nil)
	d.stop = stop
	d.said = nil
	d.ran = nil
	d.updated = nil
	d.story = nil
	opened, err := engine.Open(cfg, d.world(cfg), engine.Options{Emit: d.note, Changes: true})
	must(d.t, err)
	defer opened.Close()
	err = command(ctx, opened)
	if errors.Is(context.Cause(ctx), errDeployed) {
		return nil
	}
	return err
}

func (d *desk) tell(words ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.story = append(d.story, fmt.Sprintln(words...))
}

// errDeployed ends a build without nodes where it turns from Azure to its hosts.
var errDeployed = errors.New("all is deployed")

func (d *desk) RoundTrip(r *http.Request) (*http.Response, error) {
	if !d.nodes && strings.HasSuffix(r.URL.Path, "/retrieveBootDiagnosticsData") {
		d.stop(errDeployed)
	}
	if d.keepsAll && r.Method == http.MethodDelete {
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody, Request: r}, nil
	}
	return d.cloud.RoundTrip(r)
}

func (d *desk) dial(ctx context.Context, network, address string) (net.Conn, error) {
	d.tell("dialled", address)
	if !d.nodes {
		d.stop(errDeployed)
	}
	return d.cloud.Dial(ctx, network, address)
}

func (d *desk) world(cfg *config.Config) engine.World {
	subscription := cfg.Cluster.Subscription
	if subscription == "" {
		subscription = rehearsal.Subscription
	}
	client, err := sdk.NewClient(sdk.Options{Subscription: subscription, Cloud: "public", Transport: d, Token: d.cloud.Token})
	must(d.t, err)
	if cfg.Cluster.Group == "" {
		client = nil
	}
	return engine.World{Cloud: client, Dial: d.dial, Execute: func(ctx context.Context, c steps.LocalCommand) (int, []string, error) {
		result, err := d.cloud.Run(ctx, rehearsal.Command{Dir: c.Dir, Args: c.Args, Env: c.Env, Output: c.Output})
		return result.ExitCode, nil, err
	}}
}

func (d *desk) note(event engine.Event) {
	switch e := event.(type) {
	case engine.DiagnosticEvent:
		d.said = append(d.said, e.Severity+": "+e.Summary+": "+e.Detail)
	case engine.ResourceEvent:
		if e.State == "updated" {
			d.updated = append(d.updated, e.Name)
		}
	case engine.HostEvent:
		if strings.Contains(e.Message, "reboot") { // which a step that has passed gets without its script
			d.ran = append(d.ran, e.Message)
		}
	case engine.StepEvent:
		if !e.Earlier {
			d.tell(e.Step, "on", e.Host, e.Outcome, "attempt", e.Attempt, e.Reason)
		}
		switch e.Outcome {
		case steps.Running:
			d.ran = append(d.ran, e.Step)
		case steps.Failed:
			d.said = append(d.said, e.Step+": "+e.Reason+strings.Join(e.Tail, "\n"))
		}
	}
}

func (d *desk) mustBuild(text string) {
	d.t.Helper()
	if err := d.build(text); err != nil {
		d.t.Fatalf("%v\n%s\n%s", err, strings.Join(d.said, "\n"), text)
	}
}

// refuses builds, and holds a refusal to naming the edit and changing nothing.
func (d *desk) refuses(text, named string, before []string) bool {
	d.t.Helper()
	err := d.build(text)
	if err == nil {
		return false
	}
	said := strings.Join(append(d.said, err.Error()), "\n")
	_, refused := errors.AsType[*azure.RefusedError](err)
	_, misused := errors.AsType[*engine.UsageError](err)
	switch {
	case !refused && !misused && !errors.Is(err, engine.ErrRefused):
		d.t.Errorf("the build failed, where it should have been refused:\n%s\n%s", said, text)
	case !strings.Contains(said, named):
		d.t.Errorf("the refusal does not name %s:\n%s", named, said)
	case !slices.Equal(before, d.azure()):
		d.t.Errorf("a refused build changed Azure:\n%s", cmp.Diff(before, d.azure()))
	}
	return true
}

var (
	guid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}`)
	// incidental is what Azure chooses, what azrig notes for itself, and how a pool was resized.
	// configured are those of azrig's tags that are the whole effect of a key. Lustre's interfaces only copy them once.
	configured = regexp.MustCompile(`\.azrig-(keep[^.]*|api-version)$`)
	incidental = regexp.MustCompile(`\.(azrig-[^.]*|privateIPAddress|ipAddress|\w*(Time|On|Date)|etag|nodeDeallocationOption)$|\[azrig-[^\]]*\]\.`)
)

type storedResource struct {
	Body       any
	CustomData string `json:"custom_data"`
}

// storedJob is zero until the job has ended.
type storedJob struct{ Ended string }

type storedCloud struct {
	Groups, Resources map[string]storedResource
	Machines          map[string]map[string]any
	Jobs              map[string]storedJob
}

// settled waits for what goes on after a build, such as a pool's resize.
func (d *desk) settled() storedCloud {
	var stored struct{ State storedCloud }
	schedule := poll.Schedule{Interval: 10 * time.Millisecond, Deadline: time.Now().Add(patience)}
	must(d.t, poll.Until(d.t.Context(), schedule, func(*poll.Try) (bool, error) {
		data, err := os.ReadFile(filepath.Join(d.cloud.Home(), "state.json"))
		if err != nil {
			return false, err
		}
		stored.State = storedCloud{}
		err = json.Unmarshal(data, &stored)
		return !slices.Contains(slices.Collect(maps.Values(stored.State.Jobs)), storedJob{}), err
	}))
	return stored.State
}

// azure returns all that the local cloud holds, its machines too, as a line for each value.
func (d *desk) azure() []string {
	stored := d.settled()
	var lines []string
	for _, all := range []map[string]storedResource{stored.Groups, stored.Resources} {
		for id, r := range all {
			lines = append(lines, flatten(id, map[string]any{"": r.Body, "custom_data": guid.ReplaceAllStringFunc(r.CustomData, func(s string) string { return s[:8] })})...)
		}
	}
	for _, m := range stored.Machines {
		for _, key := range []string{"name", "size", "image", "admin_user", "ssh_port", "spot", "subnet", "data_disks"} {
			lines = append(lines, flatten(fmt.Sprint(m["owner"], ".", key), m[key])...)
		}
	}
	slices.Sort(lines)
	return lines
}

// flatten passes over what means the same as no value, and over the order of lists.
func flatten(at string, v any) (lines []string) {
	switch v := v.(type) {
	case map[string]any:
		for name, member := range v {
			lines = append(lines, flatten(at+"."+name, member)...)
		}
	case []any:
		for _, item := range v {
			object, _ := item.(map[string]any)
			lines = append(lines, flatten(fmt.Sprint(at, "[", object["name"], "]"), item)...)
		}
	default:
		text := fmt.Sprint(v)
		if strings.HasSuffix(at, ".allowSharedKeyAccess") || strings.HasSuffix(at, ".publicNetworkAccess") { // both are on by default
			text = map[string]string{"false": "off", "Disabled": "off"}[text]
		}
		if !slices.Contains([]string{"<nil>", "", "false", "None", "Allow"}, text) && counts(at) {
			lines = []string{strings.ToLower(guid.ReplaceAllStringFunc(at+" = "+text, func(s string) string { return keepRoles(at, s) }))}
		}
	}
	return lines
}

func counts(at string) bool {
	return !incidental.MatchString(at) || configured.MatchString(at) && !strings.Contains(at, "-snic.")
}

func keepRoles(at, id string) string {
	if strings.HasSuffix(at, ".roleDefinitionId") {
		return id
	}
	return "guid"
}
