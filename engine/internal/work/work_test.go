package work

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/macro"
	"azrig/engine/internal/slurm"
	"azrig/engine/internal/state"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
	"azrig/steps/remote"
)

// world has a running VM for each machine of a config, and answers for Azure.
type world struct {
	slurm.Catalogue
	source  *Source
	cluster *hosts.Cluster
	err     error
	lookups int
}

func newWorld(t *testing.T, blocks ...string) *world {
	t.Helper()
	cfg := enginetest.Config(t, "", append(blocks, enginetest.Machine("vm", "head", "public_ip = true"))...)
	var existing hosts.Snapshot
	existing.Hosts = []azure.Host{enginetest.VM("head", "head", "10.0.0.4", "192.0.2.1")}
	w := &world{cluster: hosts.New(cfg, existing)}
	w.source = &Source{Config: cfg, State: &state.State{}, Events: &event.Sink{}, Macros: macro.Resolver{Config: cfg, Cloud: w}, Cloud: w}
	return w
}

func (w *world) Cluster() *hosts.Cluster                { return w.cluster }
func (w *world) Fleet() *remote.Fleet                   { return nil }
func (w *world) Endpoint(h *hosts.Host) remote.Endpoint { return remote.Endpoint{Name: h.Name} }

func (w *world) SubnetRanges(context.Context, resources.Cluster, []string) ([]string, error) {
	return []string{"10.9.0.0/24"}, w.err
}

func (w *world) Lookup(context.Context, resources.Cluster, resources.Lookup) (string, error) {
	w.lookups++
	return "hunter22", nil
}

func (w *world) steps(t *testing.T) []steps.Step {
	t.Helper()
	shapes, err := w.source.Steps(w.cluster, w.cluster.Facts)
	enginetest.Must(t, err)
	return shapes
}

func resolved(t *testing.T, step steps.Step) *steps.Script {
	t.Helper()
	script, err := step.Script.Resolved(t.Context())
	enginetest.Must(t, err)
	return script
}

func hashOf(t *testing.T, step steps.Step) string {
	t.Helper()
	sum, err := step.Script.Hash()
	enginetest.Must(t, err)
	return sum
}

func embedded(name, script string, keys ...string) string {
	return enginetest.Block("step", name, append(keys, `script = "`+script+`"`, `tag = "head"`, "sudo = true")...)
}

func TestAMacroIsAskedForOnlyWhenItsStepRuns(t *testing.T) {
	w := newWorld(t, embedded("controller", "slurm_controller.sh", `env = { TOKEN = secret("vault", "token") }`))
	step := w.steps(t)[0]
	enginetest.Expect(t, []any{w.lookups, step.Marker}, "[0 01-slurm_controller]")
	env := resolved(t, step).Env
	enginetest.Expect(t, []string{env["TOKEN"].Text, env["AZRIG_SLURM_CONTROLLER"].Text}, "[hunter22 10.0.0.4]")
}

func TestSlurmsStepsRunAgainWhenTheControllerIsNew(t *testing.T) {
	w := newWorld(t, embedded("controller", "slurm_controller.sh"), enginetest.Step("other", "head"))
	before := w.steps(t)
	w.cluster.Find("head").VM.VMID = "remade"
	after := w.steps(t)
	enginetest.Expect(t, []bool{hashOf(t, before[0]) == hashOf(t, after[0]), hashOf(t, before[1]) == hashOf(t, after[1])}, "[false true]")
}

func TestTheNFSServerExportsToTheClustersSubnets(t *testing.T) {
	w := newWorld(t, embedded("nfs", "install-nfsserver.sh"), embedded("own", "install-nfsserver.sh", `args = ["clients=10.1.0.0/16"]`),
		enginetest.Block("host", "lab1", `address = "192.0.2.7"`), enginetest.Block("bastion", "door", `address_prefix = "10.0.1.0/26"`))
	clients := func(i int) string { return resolved(t, w.steps(t)[i]).Env[nfsClientsVariable].Text }
	enginetest.Expect(t, clients(0), "10.0.0.0/24,192.0.2.7")
	enginetest.Expect(t, clients(1), "")

	before := hashOf(t, w.steps(t)[0])
	w.source.Config.Cluster.Network.Existing = true
	enginetest.Expect(t, clients(0), "10.9.0.0/24,192.0.2.7")
	enginetest.Expect(t, hashOf(t, w.steps(t)[0]) == before, "false")
	w.err = errors.New("forbidden")
	_, err := w.steps(t)[0].Script.Resolved(t.Context())
	enginetest.ExpectError(t, err, "name them in an argument such as clients=10.2.4.0/22: forbidden")
}

func TestStepsAroundABuildVMThatIsGone(t *testing.T) {
	w := newWorld(t, enginetest.Machine("vm", "builder"), enginetest.Block("check", "sound", `tag = "head"`),
		enginetest.Step("tell", "head", "args = [vm.builder.private_ip]"), enginetest.Block("image", "node", "from = vm.builder"))
	shapes := w.steps(t)
	enginetest.Expect(t, []any{shapes[0].Judge != nil, shapes[0].Timeout, shapes[2].Script == nil}, "[true 45m0s true]")
	enginetest.Expect(t, shapes[1].Skip, "it takes the address of builder, which runs only while an image is built")
	targets := w.source.Options(w).Hosts
	enginetest.Expect(t, []string{targets[0].Sealed, targets[1].Sealed}, "[ "+Captured+"]")
}

func TestAConfigThatOnlyDeploysVisitsNoHost(t *testing.T) {
	w := newWorld(t)
	options := w.source.Options(w)
	enginetest.Expect(t, []any{len(options.Hosts), options.Jump, options.KeyKeeper}, "[1 head head]")
	w.source.Config.Format = config.JSON
	options = w.source.Options(w)
	enginetest.Expect(t, []any{len(options.Hosts), options.KeyKeeper}, "[0 ]")
}

func TestAMachineGetsLongerToAnswerThanAnExistingHost(t *testing.T) {
	w := newWorld(t, enginetest.Block("host", "lab1", `address = "192.0.2.7"`))
	allowed := func(p Patience) []string {
		targets := w.source.Options(w).Hosts
		p.Allow(w.cluster, targets)
		return list.Map(targets, func(h steps.Host) string { return fmt.Sprint(h.ConnectTimeout, " new=", h.New) })
	}
	enginetest.Expect(t, allowed(Patience{}), "[10m0s new=true 1m0s new=false]")
	enginetest.Expect(t, allowed(Patience{Connect: time.Second, Before: map[string]bool{"id-head": true}}), "[1s new=false 1s new=false]")
}

func TestScriptsAreToldOfTheirMachine(t *testing.T) {
	for size, want := range map[string]string{"Standard_ND96isr_H100_v5": "[NVIDIA 8 yes]", "Standard_D2s_v5": "[none 0 no]", "Standard_Unlisted": "[  ]"} {
		env := MachineEnv("ops", size)
		enginetest.Expect(t, []string{env["AZRIG_GPU_VENDOR"], env["AZRIG_GPU_COUNT"], env["AZRIG_FABRIC_MANAGER"]}, want)
	}
}

func TestAddedResultsTakeTheirStepsPlace(t *testing.T) {
	report := steps.Report{Results: []steps.Result{{Index: 1, Step: "a"}, {Index: 2, Step: "b", Host: "head"}, {Index: 3, Step: "c"}}}
	AddResults(&report, steps.Result{Index: 2, Step: "b", Host: "node"}, steps.Result{Index: 1, Step: "a", Host: "node"})
	enginetest.Expect(t, list.Map(report.Results, func(r steps.Result) string { return r.Step + ":" + r.Host }), "[a:node b:head b:node c:]")
}

func TestTheLocalFolderLinksToTheKeyAndKeepsACopyThatIsThere(t *testing.T) {
	w := newWorld(t)
	w.source.Config.Format = config.JSON
	options := w.source.Options(w)
	options.LocalFolder = t.TempDir()
	key := filepath.Join(options.LocalFolder, "ops_id_rsa")
	enginetest.Must(t, os.WriteFile(key+".pub", []byte("copy"), 0o600))
	enginetest.Must(t, w.source.FillLocalFolder(options, "key"))
	link, _ := os.Readlink(key)
	kept, _ := os.ReadFile(key + ".pub")
	enginetest.Expect(t, link+" "+string(kept), "key copy")
}
