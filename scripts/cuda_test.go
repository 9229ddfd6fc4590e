package scripts_test

import (
	"slices"
	"strings"
	"testing"

	"azrig/scripts"
)

// Nodes with one GPU and no driver.
const (
	h100      = "kernel 6.8.0; driverless 0x2330; "
	t4        = "kernel 6.8.0; driverless 0x1eb8; "
	v100      = "kernel 6.8.0; driverless 0x1db5; "
	a10       = "kernel 6.8.0; driverless 0x2236; "
	driver595 = `quiet sha256sum true; quiet nvidia-smi '[[ -e /run/loaded ]] && echo 595.91.07'`
	// working is one with a driver.
	working = h100 + "touch /run/loaded; "
)

const (
	nvidia      = "https://developer.download.nvidia.com/compute/cuda/repos/"
	grid580     = "4efc1974-7b6f-431f-ab2d-b8d99bb8a512/NVIDIA-Linux-x86_64-580.178.04-grid-azure.run"
	grid595     = "a7cb6d36-3bbc-43d6-9e88-e0842e6f9ab9/NVIDIA-Linux-x86_64-595.91.07-grid-azure.run"
	a10Size     = "AZRIG_VM_SIZE=standard_nv6ads_a10_v5"
	rtxSize     = "AZRIG_VM_SIZE=Standard_NC144ds_xl_RTXPRO6000BSE_v6"
	withManager = "AZRIG_FABRIC_MANAGER=yes"
	persistence = "systemctl enable --now nvidia-persistenced"
	startFabric = "systemctl enable --now nvidia-fabricmanager"
)

func debRepository(path string) []string {
	return says("curl "+nvidia+path+"/cuda-keyring_1.1-1_all.deb", "dpkg -i cuda-keyring.deb", apt+"update")
}

func debDriver(path, name string) []string {
	return slices.Concat(says(apt+"update", apt+"install linux-headers-6.8.0"), debRepository(path),
		says(apt+"install nvidia-driver-pinning-580", apt+"install "+name, "modprobe nvidia", "apt-mark hold "+held(name), persistence))
}

func debFabricManager() []string {
	return says(apt+"install --allow-downgrades --allow-change-held-packages nvidia-fabricmanager=580.95.05-*",
		"apt-mark hold "+held("nvidia-fabricmanager"), startFabric)
}

// forDKMS is what a distribution, as ID-VERSION, runs before it builds a module.
func forDKMS(distribution string) []string {
	if strings.HasPrefix(distribution, "ubuntu") {
		return says(apt+"update", apt+"install linux-headers-6.8.0")
	}
	return append(says(dnf+"install kernel-devel-6.8.0 kernel-headers"), forEPEL(distribution)...)
}

// forEPEL enables EPEL, and the repository that its packages build on.
func forEPEL(distribution string) []string {
	id, version, _ := strings.Cut(distribution, "-")
	epel, crb := dnf+"install epel-release", "dnf config-manager --set-enabled crb"
	if id == "rhel" {
		epel, crb = dnf+"install https://dl.fedoraproject.org/pub/epel/epel-release-latest-"+version[:1]+".noarch.rpm", "crb enable"
	} else if version[0] == '8' {
		crb = "dnf config-manager --set-enabled powertools"
	}
	return says(dnf+"install dnf-plugins-core", epel, crb)
}

func enterpriseLinuxes() []string {
	return says("almalinux-8.10", "almalinux-9.6", "rocky-8.10", "rocky-9.6", "rhel-8.10", "rhel-9.6")
}

func rpmDriver(distribution, stream, name string) []string {
	_, version, _ := strings.Cut(distribution, "-")
	return append(forDKMS(distribution),
		dnf+"install dnf-plugins-core python3-dnf-plugin-versionlock",
		"dnf config-manager --add-repo "+nvidia+"rhel"+version[:1]+"/x86_64/cuda-rhel"+version[:1]+".repo",
		dnf+"module reset nvidia-driver", dnf+"module enable nvidia-driver:"+stream, dnf+"install "+name,
		"modprobe nvidia", dnf+"versionlock add "+held(name), persistence)
}

func gridDriver(distribution, installer, options string) []string {
	install, initramfs := dnf, "dracut -f"
	if strings.HasPrefix(distribution, "ubuntu") {
		install, initramfs = apt, "update-initramfs -u"
	}
	return append(forDKMS(distribution), install+"install gcc make dkms", initramfs, "curl https://download.microsoft.com/download/"+installer,
		"grid.run --silent --dkms"+options, "modprobe nvidia", "systemctl restart nvidia-gridd")
}

// held lists a package with the installed ones of the driver's version.
func held(name string) string {
	return map[string]string{
		"cuda-drivers":         "cuda-drivers libnvidia-ml nvidia-kmod",
		"nvidia-fabricmanager": "libnvidia-ml nvidia-fabricmanager nvidia-kmod",
		"nvidia-open":          "libnvidia-ml nvidia-kmod nvidia-open",
	}[name]
}

func TestEachDistributionAndGPUFamily(t *testing.T) {
	var trials []trial
	add := func(distribution, gpu, env, setup string, commands ...[]string) {
		trials = append(trials, trial{name: distribution + ", " + gpu, node: on(distribution, env), setup: setup,
			output: says("works. GPUs found: 1."), commands: slices.Concat(commands...)})
	}
	const noManager = "AZRIG_FABRIC_MANAGER=no"
	for d, path := range map[string]string{"ubuntu-22.04": "ubuntu2204/x86_64", "ubuntu-24.04": "ubuntu2404/x86_64"} {
		add(d, "H100", withManager, h100, debDriver(path, "nvidia-open"), debFabricManager())
		add(d, "T4", noManager, t4, debDriver(path, "nvidia-open"))
		add(d, "V100", noManager, v100, debDriver(path, "cuda-drivers"))
	}
	for _, d := range enterpriseLinuxes() {
		add(d, "H100", withManager, h100, rpmDriver(d, "580-open", "nvidia-open"),
			says(dnf+"install nvidia-fabricmanager-580.95.05", dnf+"versionlock add "+held("nvidia-fabricmanager"), startFabric))
		add(d, "T4", noManager, t4, rpmDriver(d, "580-open", "nvidia-open"))
		add(d, "V100", noManager, v100, rpmDriver(d, "580-dkms", "cuda-drivers"))
	}
	for _, d := range append(enterpriseLinuxes(), "ubuntu-22.04", "ubuntu-24.04") {
		add(d, "A10", a10Size, a10, gridDriver(d, grid580, ""))
		add(d, "RTX PRO 6000", rtxSize, h100+driver595, gridDriver(d, grid595, " --kernel-module-type=open"))
	}
	tryScript(t, "cuda_drivers.sh", trials)
}

func TestDriverInstall(t *testing.T) {
	noble := debDriver("ubuntu2404/x86_64", "nvidia-open")
	tryScript(t, "cuda_drivers.sh", []trial{
		{name: "GRID is licensed once", node: on("ubuntu-24.04", a10Size), setup: a10, twice: true,
			afterwards: "echo settings: $(cat /etc/nvidia/gridd.conf /etc/modprobe.d/*nouveau*; ls /var/tmp).",
			output:     says("Keeping driver", "settings: IgnoreSP=FALSE EnableUI=FALSE blacklist nouveau.")},
		{name: "a broken GRID is replaced, from another branch", node: on("ubuntu-24.04", a10Size), setup: a10 + driver595 + "; fake nvidia-uninstall",
			args: "595", commands: gridDriver("ubuntu-24.04", grid595, "")},
		{name: "Ubuntu on Arm", node: on("ubuntu-24.04"), setup: h100 + "kernel 6.8.0 aarch64", commands: debDriver("ubuntu2404/sbsa", "nvidia-open")},
		{name: "Debian 12", node: on("debian-12"), setup: t4 + "put /etc/apt/sources.list.d/debian.sources 'Components: main'",
			afterwards: "cat /etc/apt/sources.list.d/debian.sources", output: says("Components: main contrib\n"),
			commands: debDriver("debian12/x86_64", "nvidia-open")},
		{name: "an unknown size with switches", node: on("ubuntu-24.04", "AZRIG_VM_SIZE=Standard_ND_next"), setup: h100 + "pci 0x10de 0x068000 0x22a3",
			commands: slices.Concat(noble, debFabricManager())},
		{name: "the table overrules a switch", node: on("ubuntu-24.04", "AZRIG_FABRIC_MANAGER=no"), setup: h100 + "pci 0x10de 0x068000 0x22a3", commands: noble},
		{name: "another branch", setup: h100 + driver595, args: "595", anyCommands: true,
			afterwards: "cat /run/azrig/stand-ins", output: says("install nvidia-driver-pinning-595\n", "Driver 595.91.07 works")},
		{name: "nouveau is unloaded", setup: h100 + "put /sys/module/nouveau/refcnt",
			commands: slices.Insert(slices.Clone(noble), slices.Index(noble, "modprobe nvidia"), "modprobe -r nouveau")},
		{name: "a module built for another kernel", setup: h100 + `fake dkms 'touch /run/loaded'; fake modprobe '[[ -e /run/loaded ]]'`,
			commands: slices.Insert(slices.Clone(noble), slices.Index(noble, "modprobe nvidia"), "modprobe nvidia", "dkms autoinstall")},
	})
}

func TestAWorkingDriverIsKept(t *testing.T) {
	tryScript(t, "cuda_drivers.sh", []trial{
		{name: "a second run", node: on("ubuntu-24.04", withManager), setup: h100, twice: true, output: says("Keeping driver"), commands: says(startFabric)},
		{name: "an install that stopped for a reboot is finished", output: says("Keeping driver"),
			setup:    h100 + "quiet modprobe 'exit 1'; bash cuda_drivers.sh || touch /run/loaded",
			commands: says("apt-mark hold "+held("nvidia-open"), persistence)},
		{name: "under Secure Boot", setup: working + "quiet mokutil 'echo SecureBoot enabled'", output: says("Keeping driver")},
		{name: "on a GRID size", node: on("ubuntu-22.04", "AZRIG_VM_SIZE=Standard_NV36ads_A10_v5"), setup: working, output: says("Keeping driver")},
		{name: "of any branch, if none is named", setup: working + driver595, output: says("Keeping driver 595")},
		{name: "with a corrupt infoROM", setup: h100 + `quiet nvidia-smi 'echo 580.95.05; echo WARNING; exit 14'`, output: says("GPUs found: 1.")},
		{name: "a GPU short", node: on("ubuntu-24.04", "AZRIG_GPU_COUNT=2"), setup: working, output: says("warning: this size should have 2 GPUs")},
		{name: "its fabric manager is put right", node: on("ubuntu-24.04", withManager), setup: working,
			commands: slices.Concat(debRepository("ubuntu2404/x86_64"), debFabricManager())},
		{name: "ROCm", setup: "pci 0x1002 0x120000 0x74b5; touch /dev/kfd; quiet rocm-smi true", output: says("working ROCm driver")},
		{name: "a lost GPU is left to the check", setup: h100 + "quiet nvidia-smi 'exit 15'", output: says("reports a lost GPU")},
	})
}

// upgradable is a node whose driver, 580, gives way to 595 once its module has been unloaded.
const upgradable = working + `mkdir /sys/module/nvidia{,_uvm}; fake apt-cache; installed 'nvidia-kmod 580.95.05' 'nvidia-driver-pinning-580 1' 'other 1'
	quiet systemctl '[[ $1 == is-active ]] && { [[ $3 == nvidia-persistenced ]]; exit; }; echo systemctl "$*" >>/run/azrig/stand-ins'
	fake modprobe '[[ $* != "-r nvidia" ]] || touch /run/595'
	quiet nvidia-smi '[[ $1 == *apps* ]] || { [[ -e /run/595 ]] && echo 595.91.07 || echo 580.95.05; }'; `

func TestAnotherBranchIsInstalledOrRefused(t *testing.T) {
	const old = "nvidia-driver-pinning-580 nvidia-kmod"
	repository := debRepository("ubuntu2404/x86_64")
	refusals := failing([]trial{
		{name: "an HPC image", setup: upgradable + "mkdir -p /opt/azurehpc", args: "595", output: says("but driver 580.95.05 is running, and this HPC image")},
		{name: "a .run install", setup: upgradable + "fake nvidia-uninstall", args: "595", output: says("Remove it with nvidia-uninstall")},
		{name: "Secure Boot", setup: upgradable + "quiet mokutil 'echo SecureBoot enabled'", args: "595", output: says("Secure Boot is on")},
		{name: "a job is running", setup: upgradable + "quiet nvidia-smi '[[ $1 == *apps* ]] && echo 4411 || echo 580.95.05'", args: "595", output: says("programs are using it")},
		{name: "no such branch", setup: upgradable + "quiet apt-cache false", args: "999", output: says("does not publish"), commands: repository},
		{name: "a module in use", setup: upgradable + "quiet apt-cache true; quiet modprobe false", args: "595", output: says("nvidia_uvm is in use"),
			commands: append(slices.Clone(repository), "systemctl stop nvidia-persistenced", "systemctl start nvidia-persistenced")},
	}, false)
	tryScript(t, "cuda_drivers.sh", append(refusals,
		trial{name: "Ubuntu", setup: upgradable, args: "595", output: says("Driver 595.91.07 works"), commands: slices.Concat(repository,
			says("apt-cache show nvidia-driver-pinning-595", "systemctl stop nvidia-persistenced", "modprobe -r nvidia_uvm", "modprobe -r nvidia",
				"apt-mark unhold "+old, apt+"purge "+old), forDKMS("ubuntu-24.04"), repository,
			says(apt+"install nvidia-driver-pinning-595", apt+"install nvidia-open", "modprobe nvidia", "apt-mark hold nvidia-open", persistence))},
		trial{name: "the GPUs' exporter lets go, and comes back", setup: upgradable + "sed -i s/nvidia-persistenced/nvidia-dcgm-exporter/ bin/systemctl", args: "595", anyCommands: true,
			afterwards: "cat /run/azrig/stand-ins", output: says("systemctl stop nvidia-dcgm-exporter\nmodprobe -r", "systemctl start nvidia-dcgm-exporter\n")},
		trial{name: "AlmaLinux", node: on("almalinux-9.6"), setup: upgradable, args: "595", anyCommands: true, afterwards: "cat /run/azrig/stand-ins",
			output: says("module list nvidia-driver:595-open\n", "versionlock delete "+old+"\n"+dnf+"remove "+old+"\n", "Driver 595.91.07 works")}))
}

// A step counts by its script's revision, so a new default must come with a new
// one, or images would keep the old driver. Add a row; never change one.
func TestADefaultVersionBelongsToItsRevision(t *testing.T) {
	for name, defaults := range map[string]map[int]string{
		"cuda_drivers.sh": {1: "default_branch=580"},
		"rocm_drivers.sh": {1: "default_release=6.4.4"},
	} {
		script, _ := scripts.Lookup(name)
		if want := "readonly " + defaults[script.Revision] + "\n"; !strings.Contains(string(script.Files[0].Content), want) {
			t.Errorf("revision %d of %s lacks %q", script.Revision, name, want)
		}
	}
}

func TestDriverRefusalsChangeNothing(t *testing.T) {
	const efi = `put /sys/firmware/efi/efivars/x; printf '\6\0\0\0\1' >/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c`
	trials := []trial{
		{name: "no GPU", node: on("ubuntu-24.04", "AZRIG_VM_SIZE=Standard_D4s_v5"), output: says("(Standard_D4s_v5) has no NVIDIA GPU")},
		{name: "Secure Boot, by its variable", setup: h100 + efi, output: says("Secure Boot is on")},
		{name: "Secure Boot, by mokutil", setup: h100 + "quiet mokutil 'echo SecureBoot enabled'", output: says("Secure Boot is on")},
		{name: "Secure Boot and GRID", node: on("ubuntu-22.04", a10Size), setup: a10 + efi, output: says("Secure Boot is on")},
		{name: "no such GRID", node: on("ubuntu-24.04", rtxSize), setup: h100, args: "580", output: says("has no branch 580 for it")},
		{name: "AMD", setup: "pci 0x1002 0x120000 0x74b5; quiet rocm-smi true", output: says("need ROCm")},
		{name: "CentOS 7", node: on("centos-7"), setup: h100, output: says("cannot install a current driver on centos 7")},
		{name: "V100 on a later branch", setup: v100, args: "595", output: says("The last that does is 580")},
		{name: "K80", setup: "driverless 0x102d", output: says("no supported driver branch")},
		{name: "an ended branch", setup: h100, args: "570", output: says("no longer supports driver branch 570")},
		{name: "not a branch", setup: h100, args: "latest", output: says("not 'latest'")},
		{name: "a broken .run install", setup: h100 + "fake nvidia-uninstall", output: says("packages would clash")},
		{name: "upgraded under the module", setup: h100 + "quiet nvidia-smi 'exit 18'", output: says("Reboot, then run this step again")},
		{name: "a driver that hangs", setup: h100 + "quiet nvidia-smi 'exit 124'", output: says("did not answer")},
	}
	tryScript(t, "cuda_drivers.sh", failing(trials, false))
}

func TestDriverInstallFailures(t *testing.T) {
	trials := []trial{
		{name: "no headers", node: on("almalinux-9.6"), setup: h100 + `quiet dnf '[[ $* != *kernel-devel* ]]'`, output: says("run update_kernel.sh")},
		{name: "no internet", setup: h100 + "quiet curl 'exit 28'", output: says("cannot download")},
		{name: "no such branch", setup: h100 + `quiet apt-get '[[ $* != *pinning* ]]'`, args: "999", output: says("cannot pin branch 999")},
		{name: "the module does not load", setup: h100 + "quiet modprobe 'exit 1'", output: says("does not load into kernel 6.8.0")},
		{name: "its signature is refused", setup: h100 + "quiet modprobe 'echo Key was rejected by service >&2; exit 1'", output: says("Secure Boot is the likely cause")},
		{name: "the GRID installer fails", node: on("ubuntu-24.04", a10Size), setup: a10 + "downloads 'exit 1'", output: says("nvidia-installer.log")},
		{name: "the GRID installer is another", node: on("ubuntu-24.04", rtxSize), setup: h100,
			afterwards: "echo ran $(grep -c ^grid.run /run/azrig/stand-ins) times", output: says("does not have Microsoft's checksum", "ran 0 times")},
		{name: "the driver does not answer", setup: h100 + "quiet modprobe true", output: says("does not work", "nvidia-smi said: no driver")},
		{name: "the pin did not hold", setup: h100, args: "595", output: says("branch 595 was pinned, but driver 580.95.05")},
		{name: "the wrong fabric manager", node: on("ubuntu-24.04", withManager), setup: h100 + "quiet nv-fabricmanager 'echo is : 580.95.051'",
			output: says("is not version 580.95.05")},
		{name: "the fabric manager does not start", node: on("ubuntu-24.04", withManager), setup: h100 + "quiet systemctl 'exit 1'",
			output: says("journalctl -u nvidia-fabricmanager")},
	}
	tryScript(t, "cuda_drivers.sh", failing(trials, true))
}

func failing(trials []trial, anyCommands bool) []trial {
	for i := range trials {
		trials[i].exitCode, trials[i].anyCommands = 1, anyCommands
	}
	return trials
}
