package rehearsal_test

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"azrig/internal/testenv"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/sdk"
	"azrig/resources/rehearsal"
)

// victimVariable has the test binary deploy to a home, for a test to kill.
const victimVariable = "AZRIG_TEST_VICTIM_HOME"

func TestMain(m *testing.M) {
	rehearsal.Main()
	testenv.HoldToSchemas()
	if action := os.Getenv(onNodeVariable); action != "" {
		mainOnNode(action)
	}
	if home := os.Getenv(victimVariable); home != "" {
		w, err := connect(rehearsal.Options{Home: home, Faults: []string{"hang=gpu000001"}})
		if err == nil {
			err = w.client.Deploy(context.Background(), cluster(), publicKey(), func(p azure.Progress) { fmt.Fprintln(os.Stdout, p.Name, p.State) })
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func signer() ssh.Signer {
	s, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))) // cannot fail for this type
	return s
}

func publicKey() string { return string(ssh.MarshalAuthorizedKey(signer().PublicKey())) }

func cluster() resources.Cluster {
	image := resources.Image{Publisher: "microsoft-dsvm", Offer: "ubuntu-hpc", SKU: "2404", Version: "latest"}
	return resources.Cluster{
		Name: "test", Location: "westeurope", Group: "rg", AdminUser: "hpcadmin",
		Network: &resources.Network{Name: "net", AddressPrefix: "10.2.0.0/20", Subnets: []resources.Subnet{{Name: "s", AddressPrefix: "10.2.4.0/22"}}},
		Machines: []resources.Machine{
			{Kind: resources.VM, Name: "head", Count: 1, Size: "Standard_D4s_v3", Image: image, Subnet: "s", PublicIP: true},
			{Kind: resources.ScaleSet, Name: "gpu", Count: 2, Size: "Standard_ND96isr_H100_v5", Image: image, Subnet: "s"},
		},
	}
}

// workstation is the Azure client on a local cloud with real nodes.
type workstation struct {
	*testing.T
	cloud  *rehearsal.Cloud
	client *sdk.Client
	ctx    context.Context
}

func connect(o rehearsal.Options) (*workstation, error) {
	o.Group = "rg"
	cloud, err := rehearsal.Open(o)
	if err != nil {
		return nil, err
	}
	client, err := sdk.NewClient(sdk.Options{Subscription: rehearsal.Subscription, Token: cloud.Token, Transport: cloud})
	return &workstation{cloud: cloud, client: client}, err
}

func open(t *testing.T, home string, faults ...string) *workstation {
	return openWith(t, rehearsal.Options{Home: home, Faults: faults})
}

func openWith(t *testing.T, o rehearsal.Options) *workstation {
	w, err := connect(o)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	w.T, w.ctx = t, ctx
	t.Cleanup(func() { cancel(); w.must(w.cloud.Close()) })
	return w
}

var probed = sync.OnceValue(rehearsal.Probe)

// newHome returns a home that is emptied at the end of the test, and must then
// hold nothing but the state file.
func newHome(t *testing.T) string {
	testenv.Slow(t)
	if err := probed(); err != nil {
		testenv.Lacking(t, err.Error())
	}
	home := t.TempDir()
	t.Cleanup(func() {
		w := open(t, home)
		w.must(w.cloud.RemoveHosts(w.ctx, "lab"))
		w.deleteGroups("rg", "images")
		w.must(w.cloud.Close())
		w.must(filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
			if path != home && path != filepath.Join(home, "state.json") {
				t.Errorf("%s is left", path)
			}
			return err
		}))
	})
	return home
}

func (w *workstation) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// deleteGroups goes round the client, which never deletes an image.
func (w *workstation) deleteGroups(names ...string) {
	for _, name := range names {
		w.call("DELETE", name)
	}
}

// call makes a request about a path that starts with a group, and awaits its end.
func (w *workstation) call(method, path string) {
	token, err := w.cloud.Token(w.ctx)
	w.must(err)
	for link := "https://management.azure.com/subscriptions/" + rehearsal.Subscription + "/resourceGroups/" + path + "?api-version=2025-04-01"; link != ""; {
		request, err := http.NewRequestWithContext(w.ctx, method, link, nil)
		w.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := w.cloud.RoundTrip(request)
		w.must(err)
		w.must(response.Body.Close())
		method, link = "GET", response.Header.Get("Location")
	}
}

func (w *workstation) bootLog(h azure.Host) string {
	w.Helper()
	log, err := w.client.BootLog(w.ctx, h)
	w.must(err)
	return log
}

func (w *workstation) build(c resources.Cluster) []azure.Host {
	w.Helper()
	w.must(w.client.Deploy(w.ctx, c, publicKey(), nil))
	inventory, err := w.client.Inventory(w.ctx, c)
	w.must(err)
	return inventory.Hosts
}

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// login connects to a server whose key is in the text of trusted.
func (w *workstation) login(dial dialer, address, trusted string) *ssh.Client {
	w.Helper()
	conn, err := dial(w.ctx, "tcp", address)
	w.must(err)
	w.Cleanup(func() { conn.Close() })
	context.AfterFunc(w.ctx, func() { conn.Close() })
	c, channels, requests, err := ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		User: "hpcadmin", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer())},
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if !strings.Contains(trusted, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))) {
				return fmt.Errorf("the host key is not in %q", trusted)
			}
			return nil
		},
	})
	w.must(err)
	return ssh.NewClient(c, channels, requests)
}

// enter logs in to the last host, through the first, trusting their boot logs.
func (w *workstation) enter(hosts ...azure.Host) (client *ssh.Client) {
	w.Helper()
	dial, address := dialer(w.cloud.Dial), hosts[0].PublicIP
	for i, h := range hosts {
		if i > 0 {
			dial, address = client.DialContext, h.PrivateIP
		}
		client = w.login(dial, address+":22", w.bootLog(h))
	}
	return client
}

func (w *workstation) expect(client *ssh.Client, command, want string) {
	w.Helper()
	session, err := client.NewSession()
	w.must(err)
	if out, err := session.Output(command); err != nil || strings.TrimSpace(string(out)) != want {
		w.Errorf("%s: got %q, %v; want %q", command, out, err, want)
	}
}

func TestACapturedFileIsOnTheNodesOfItsImage(t *testing.T) {
	for _, gallery := range []string{"", "gallery"} {
		w, c := open(t, newHome(t)), cluster()
		c.Machines = c.Machines[:1]
		head := w.build(c)[0]
		w.expect(w.enter(head), "echo baked | sudo tee /opt/mark", "baked")
		w.must(w.client.Images.SetStage(w.ctx, head, azure.StageDeprovisioned))
		_, err := w.client.Images.Capture(w.ctx, c, head, resources.Capture{VM: "head", Group: "images", Gallery: gallery, Name: "golden"}, "recipe", nil)
		w.must(err)
		w.must(w.client.DeleteVM(w.ctx, c, "head", nil))

		c = cluster()
		c.Machines[1].Image = resources.Image{Group: "images", Name: "golden"}
		hosts := w.build(c)
		w.expect(w.enter(hosts[0], hosts[2]), "echo $(hostname) $(cat /opt/mark) $(nvidia-smi -L | grep -c H100)", "gpu000001 baked 8")
		w.expect(w.enter(hosts[0]), "ls /opt/mark 2>/dev/null || echo absent", "absent")
	}
}

func TestAKilledDeploymentIsFinishedByTheNextProcess(t *testing.T) {
	home := newHome(t)
	w := open(t, home)
	victim := exec.CommandContext(w.ctx, os.Args[0])
	victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+home), os.Stderr
	progress, err := victim.StdoutPipe()
	w.must(err)
	w.must(victim.Start())
	for lines := bufio.NewScanner(progress); lines.Scan() && lines.Text() != "gpu creating"; {
		t.Log(lines.Text())
	}
	w.must(victim.Process.Kill())
	if err := victim.Wait(); victim.ProcessState.Exited() {
		t.Fatalf("the deployment ended by itself: %v", err)
	}
	hosts := w.build(cluster())
	w.expect(w.enter(hosts[0], hosts[2]), "hostname", "gpu000001")
}

func TestAHardwareFaultReachesARunningNode(t *testing.T) {
	home := newHome(t)
	w := open(t, home)
	hosts := w.build(cluster())
	w.expect(w.enter(hosts[0], hosts[1]), "echo kept | tee mark", "kept")
	faulty := open(t, home, "ib-down=gpu000000")
	const command = "echo $(cat mark 2>/dev/null) $(cat /sys/class/infiniband/*/ports/1/state | grep -c DOWN)"
	faulty.expect(faulty.enter(hosts[0], hosts[1]), command, "kept 1")
	faulty.expect(faulty.enter(hosts[0], hosts[2]), command, "0")
}

func TestHostsAreReachedAtTheirOwnAddresses(t *testing.T) {
	w := open(t, newHome(t))
	start := func() string {
		known, err := w.cloud.StartHosts(w.ctx, "lab", "hpcadmin", []string{publicKey()},
			[]rehearsal.Host{{Name: "gate", Address: "gate.invalid", Port: 2222}, {Name: "inner", Address: "192.0.2.9", Port: 22}})
		w.must(err)
		return known
	}
	known := start()
	gate := w.login(w.cloud.Dial, "gate.invalid:2222", known)
	w.expect(w.login(gate.DialContext, "192.0.2.9:22", known), "hostname", "inner")
	head := w.build(cluster())[0]
	if again := start(); again != known {
		t.Errorf("the host keys changed from %q to %q", known, again)
	}
	w.expect(w.login(w.enter(head).DialContext, "192.0.2.9:22", known), "hostname", "inner")
}

func TestRunWorksOnACopy(t *testing.T) {
	w, dir := open(t, newHome(t)), t.TempDir()
	w.must(os.WriteFile(filepath.Join(dir, "file"), []byte("text "), 0o600))
	var out strings.Builder
	result, err := w.cloud.Run(w.ctx, rehearsal.Command{Dir: dir, Env: []string{"A=b"}, Output: &out, Args: []string{"bash", "-c", "cat file; echo $A; rm file; exit 3"}})
	w.must(err)
	if _, err := os.Stat(filepath.Join(dir, "file")); err != nil || result.ExitCode != 3 || out.String() != "text b\n" {
		t.Errorf("got %v, %+v, %q", err, result, out.String())
	}
}

func TestBadFaults(t *testing.T) {
	for fault, want := range map[string]string{"qouta": "use one of quota, allocation", "hang=": "after the ="} {
		_, err := rehearsal.Open(rehearsal.Options{Home: t.TempDir(), Faults: []string{"throttle", fault}})
		if !errors.Is(err, rehearsal.ErrBadFault) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", fault, err)
		}
	}
}

func TestTheHomeIsMadeOnlyByAWrite(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	t.Setenv("AZRIG_REHEARSAL_HOME", home)
	w, c := open(t, ""), cluster()
	_, err := w.client.Inventory(w.ctx, c)
	w.must(err)
	if _, err := os.Stat(home); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after reading: %v", err)
	}
	c.Machines = nil
	w.build(c)
	_, err = os.Stat(filepath.Join(home, "state.json"))
	w.must(err)
}
