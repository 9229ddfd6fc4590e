package scripts_test

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"azrig/engine"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/sdk"
	"azrig/resources/rehearsal"
	"azrig/scripts"
	"azrig/steps/health"
)

// vm is a rehearsal VM, with the hardware of its size and the tools of its image.
type vm struct {
	t      *testing.T
	client *ssh.Client
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// deploy makes a VM named "vm" that lasts as long as the test.
func deploy(t *testing.T, size string, image resources.Image, faults ...string) vm {
	t.Helper()
	return deployIn(t, openCloud(t, faults...), size, image)
}

func deployIn(t *testing.T, cloud *rehearsal.Cloud, size string, image resources.Image) vm {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	client := must(sdk.NewClient(sdk.Options{Subscription: rehearsal.Subscription, Token: cloud.Token, Transport: cloud}))(t)
	cluster := resources.Cluster{Name: "test", Location: "westeurope", Group: "test", AdminUser: "hpcadmin",
		Network:  &resources.Network{Name: "net", Group: "test", AddressPrefix: "10.2.0.0/20", Subnets: []resources.Subnet{{Name: "a", AddressPrefix: "10.2.0.0/24"}}},
		Machines: []resources.Machine{{Kind: resources.VM, Name: "vm", Count: 1, Size: size, Image: image, OSDiskSKU: "StandardSSD_LRS", Subnet: "a", PublicIP: true}}}
	t.Cleanup(func() {
		must(client.Destroy(ctx, cluster, azure.DestroyOptions{WholeGroup: true}, func(azure.Progress) {}))(t)
	})
	key := must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))(t)
	if err := client.Deploy(ctx, cluster, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey()))), func(azure.Progress) {}); err != nil {
		t.Fatal(err)
	}
	address := net.JoinHostPort(must(client.Inventory(ctx, cluster))(t).Hosts[0].PublicIP, "22")
	conn := must(cloud.Dial(ctx, "tcp", address))(t)
	context.AfterFunc(ctx, func() { conn.Close() })
	// Dial reaches only this test's own node, so there is no impostor to detect.
	session, channels, requests, err := ssh.NewClientConn(conn, address,
		&ssh.ClientConfig{User: cluster.AdminUser, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()})
	if err != nil {
		t.Fatal(err)
	}
	return vm{t, ssh.NewClient(session, channels, requests)}
}

// run requires a command to succeed, and returns what it printed.
func (v vm) run(command string, input []byte) string {
	v.t.Helper()
	session := must(v.client.NewSession())(v.t)
	defer session.Close()
	session.Stdin = strings.NewReader(string(input))
	output, err := session.CombinedOutput(command)
	if err != nil {
		v.t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func (v vm) step(name, says string) {
	v.t.Helper()
	script, _ := scripts.Lookup(name)
	for _, file := range script.Files {
		v.run("cat >"+file.Name, file.Content)
	}
	if output := v.run("sudo bash "+name, nil); !strings.Contains(output, says) {
		v.t.Errorf("%s did not say %q:\n%s", name, says, output)
	}
}

func ubuntuHPC() resources.Image {
	return resources.Image{Publisher: "microsoft-dsvm", Offer: "ubuntu-hpc", SKU: "2404", Version: "latest"}
}

func TestAnImageBuildRehearses(t *testing.T) {
	t.Parallel()
	for _, image := range []resources.Image{ubuntuHPC(), {Publisher: "OpenLogic", Offer: "CentOS", SKU: "7_7-gen2", Version: "latest"}} {
		t.Run(image.Offer, func(t *testing.T) {
			t.Parallel()
			v := deploy(t, "Standard_ND96isr_H100_v5", image)
			v.step("disable-selinux.sh", "SELinux")
			v.step("cndefault.sh", "only stood in")
			v.step("update_kernel.sh", "until the next reboot")
			v.step("install_lis.sh", "nothing was installed")
			v.step("infiniband_drivers.sh", "A health check tells")
			v.step("cuda_drivers.sh", "GPUs found: 8.")
			v.step("container_toolkit.sh", "is set up")
			output := v.run(`sudo env AZRIG_ADMIN_USER=hpcadmin AZRIG_VM_ID=vm-7 bash -c "$(cat)" && ! grep hpcadmin /etc/passwd`, scripts.Deprovision())
			if !strings.HasSuffix(output, finished) {
				t.Errorf("deprovisioning printed:\n%s", output)
			}
		})
	}
}

func TestAnotherDriverBranchRehearses(t *testing.T) {
	t.Parallel()
	plain := resources.Image{Publisher: "Canonical", Offer: "ubuntu-24_04-lts", SKU: "server", Version: "latest"}
	for _, size := range []string{"Standard_ND96isr_H100_v5", "Standard_NV36ads_A10_v5"} {
		t.Run(size, func(t *testing.T) {
			v := deploy(t, size, plain)
			v.step("cuda_drivers.sh", "Keeping driver 580")
			v.run("sudo env AZRIG_VM_SIZE="+size+" bash cuda_drivers.sh 595", nil)
			if report := v.health(size); report.Verdict != health.Healthy || !strings.HasPrefix(report.Driver, "595.") {
				t.Error(report)
			}
		})
	}
}

func TestROCmRehearses(t *testing.T) {
	t.Parallel()
	deploy(t, "Standard_ND96isr_MI300X_v5", ubuntuHPC()).step("rocm_drivers.sh", "GPUs found: 8.")
}

// The health collector is tried here, beside the other scripts that need a
// node, because nothing under steps may import the rehearsal.
func TestHealthCollector(t *testing.T) {
	t.Parallel()
	const ndH100 = "Standard_ND96isr_H100_v5"
	// The collector's three minutes for nvidia-smi become a fifth of a second.
	const hang = `cd /usr/local/bin
		printf '#!/bin/bash\n[[ $1 != -q ]] || sleep 600\n' >nvidia-smi
		printf '#!/bin/bash\nexec /usr/bin/timeout "${@/#180/0.2}"\n' >timeout
		chmod +x nvidia-smi timeout`
	// A port of a machine that has just booted comes up while the collector sleeps.
	const late = `state=/sys/class/infiniband/mlx5_1/ports/1/state
		echo '2: INIT' >$state; echo 30.00 1.00 >/run/uptime; mount --bind /run/uptime /proc/uptime
		printf '#!/bin/bash\necho 4: ACTIVE >%s\n' $state >/usr/local/bin/sleep; chmod +x /usr/local/bin/sleep`
	// until makes a service stay in a state, and a program answer wrongly, until the collector has slept.
	until := func(uptime int, unit, state, program, answer string) string {
		return fmt.Sprintf(`echo %d.00 1.00 >/run/uptime; mount --bind /run/uptime /proc/uptime; cd /usr/local/bin
			printf '#!/bin/bash\ntouch /run/slept\n' >sleep
			printf '#!/bin/bash\n[[ $* == *%s* && ! -e /run/slept ]] && echo %s || exec /usr/bin/systemctl "$@"\n' >systemctl
			printf '#!/bin/bash\n[[ -e /run/slept ]] && exec /usr/bin/%s "$@"; echo "%s"; exit 1\n' >%[4]s
			chmod +x sleep systemctl %[4]s`, uptime, unit, state, program, answer)
	}
	for _, c := range []struct {
		name, size string
		faults     []string
		setup      string
		verdict    health.Verdict
		findings   []string
	}{
		{name: "a lost AMD GPU", size: "Standard_ND96isr_MI300X_v5", faults: says("gpu-lost=vm"), verdict: health.Unhealthy, findings: says("gpu-count")},
		{name: "the only AMD GPU lost", size: "Standard_NV24ads_V710_v5", faults: says("gpu-lost=vm"), verdict: health.Unhealthy, findings: says("gpu-count", "driver-not-loaded")},
		{name: "the only GPU lost", size: "Standard_NC4as_T4_v3", faults: says("gpu-lost=vm"), verdict: health.Unhealthy, findings: says("gpu-lost")},
		{name: "the only port down", size: "Standard_HB176rs_v4", faults: says("ib-down=vm"), verdict: health.Unhealthy, findings: says("ib-port-state")},
		{name: "CPUs and memory short", size: ndH100, setup: "cd /sys/devices/system/node/node0; echo 0-7 >cpulist; echo 'Node 0 MemTotal: 9 kB' >meminfo",
			verdict: health.Unhealthy, findings: says("cpu-count", "memory-size")},
		{name: "a lost GPU", size: ndH100, faults: says("gpu-lost=vm"), verdict: health.Unhealthy, findings: says("gpu-count")},
		{name: "a port down", size: ndH100, faults: says("ib-down=vm"), verdict: health.Unhealthy, findings: says("ib-port-state")},
		{name: "missing tools", size: ndH100, setup: "rm /usr/bin/nvidia-smi /usr/bin/dmesg; ln -s /bin/false /usr/local/bin/dd",
			verdict: health.Unhealthy, findings: says("driver-missing", "disk-unwritable", "kernel-log-unread")},
		{name: "a stopped fabric manager", size: ndH100, setup: "systemctl stop nvidia-fabricmanager",
			verdict: health.Unhealthy, findings: says("fabric-manager-stopped")},
		{name: "a port that is still coming up", size: ndH100, setup: late, verdict: health.Healthy},
		{name: "a port that never did", size: ndH100, setup: late + "; echo 9000.00 1.00 >/run/uptime", verdict: health.Unhealthy, findings: says("ib-port-state")},
		{name: "an image that reloads the driver", size: ndH100, setup: until(30, "sku-customizations", "activating", "nvidia-smi", ""), verdict: health.Healthy},
		{name: "one that never ends", size: ndH100, setup: until(500, "sku-customizations", "activating", "nvidia-smi", ""), verdict: health.Unhealthy, findings: says("driver-failed")},
		{name: "amdgpu still loading", size: "Standard_ND96isr_MI300X_v5", setup: until(1000, "rocmstartup", "active", "amd-smi", ""), verdict: health.Healthy},
		{name: "a licence on its way", size: "Standard_NV36ads_A10_v5", setup: until(9000, "nvidia-gridd", "active", "nvidia-smi", "<license_status>Unlicensed"), verdict: health.Healthy},
		{name: "a tool that hangs", size: ndH100, setup: hang, verdict: health.Unhealthy, findings: says("driver-hung")},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			v := deploy(t, c.size, ubuntuHPC(), c.faults...)
			v.run("sudo bash -e", []byte(c.setup))
			expectHealth(t, v.health(c.size), c.verdict, c.findings...)
		})
	}
}

func (v vm) health(size string) health.Report {
	v.t.Helper()
	evidence := must(health.Parse(strings.NewReader(v.run("sudo bash", health.Collector()))))(v.t)
	return engine.HealthOptions{}.Judge(evidence, size)
}

func expectHealth(t *testing.T, report health.Report, verdict health.Verdict, findings ...string) {
	t.Helper()
	named := func(f health.Finding, name string) bool { return f.Name == name }
	if report.Verdict != verdict || !slices.EqualFunc(report.Findings, findings, named) {
		t.Errorf("want %s with findings %v, got %s", verdict, findings, report)
	}
}

// Retired sizes are left out: the local cloud refuses them, as Azure does.
func TestEverySizeWithFullFactsRehearsesHealthy(t *testing.T) {
	t.Parallel()
	rows := strings.Split(strings.TrimSpace(string(must(os.ReadFile("../resources/sizes.csv"))(t))), "\n")[1:]
	cloud := openCloud(t)
	for _, row := range rows {
		name, _, _ := strings.Cut(row, ",")
		size, _ := resources.LookupSize(name)
		retired := size.Retirement != "" && size.Retirement <= time.Now().Format(time.DateOnly)
		if size.GPUs < 0 || size.IBPorts < 0 || retired {
			continue
		}
		image := ubuntuHPC()
		if size.Architecture == "Arm64" {
			image = resources.Image{Publisher: "Canonical", Offer: "ubuntu-24_04-lts", SKU: "server-arm64", Version: "latest"}
		} else if slices.Equal(size.Generations, says("V1")) {
			image = resources.Image{Publisher: "Canonical", Offer: "ubuntu-24_04-lts", SKU: "server-gen1", Version: "latest"}
		}
		t.Run(name, func(t *testing.T) { expectHealth(t, deployIn(t, cloud, name, image).health(name), health.Healthy) })
	}
}
