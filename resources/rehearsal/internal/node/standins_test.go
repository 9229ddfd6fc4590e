//go:build linux

package node

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"azrig/internal/testenv"
	"azrig/resources/rehearsal/internal/node/spec"
)

func TestStandInsRecordTheirCallsAndSaySo(t *testing.T) {
	output, result := newRig(t).script(t, Command{}, `sudo apt-get -y install jq; az $'two\nlines'; lspci >/dev/null; apt-get update; cloud-init status`)
	equal(t, strings.Join(result.StandIns, "\n"), "apt-get -y install jq\naz two lines\nlspci")
	equal(t, output, `azrig: apt-get only stood in: a rehearsal node cannot really run it
azrig: az only stood in: a rehearsal node cannot really run it
apt-get: Permission denied: this needs root
status: done`)
}

func TestStandInsFollowTheDistribution(t *testing.T) {
	r := newRig(t)
	for name, want := range map[string]string{
		"":             "ubuntu 24.04 apt-get dpkg lsb_release",
		"ubuntu-22.04": "ubuntu 22.04 apt-get dpkg lsb_release",
		"almalinux-8":  "almalinux 8.10 dnf yum rpm getenforce",
		"almalinux-9":  "almalinux 9.6 dnf yum rpm getenforce",
		"centos-7":     "centos 7 yum rpm getenforce",
	} {
		output, _ := r.script(t, Command{Distribution: name}, `. /etc/os-release; echo -n $ID $VERSION_ID
			for tool in apt-get dpkg dpkg-deb lsb_release dnf yum rpm getenforce nvidia-smi nv-fabricmanager; do type $tool &>/dev/null && echo -n " $tool"; done`)
		equal(t, output, want)
	}
}

// Scripts that look at either must rehearse alike on every workstation.
func TestANodeShowsItsOwnKernelAndDisk(t *testing.T) {
	output, result := newRig(t).script(t, Command{Distribution: "almalinux-8", Hardware: spec.Hardware{Disks: someDisks()[:1]}},
		`uname -sr; cat /proc/sys/kernel/osrelease; ls /usr/lib/modules; df --output=avail,target -B G /opt /usr/bin | xargs
		df --output=target /tmp | xargs; df -h --output=size,target | grep ' /$' | xargs; df /none 2>/dev/null; echo $?`)
	const kernel = "4.18.0-553.el8_10.x86_64\n"
	equal(t, output, "Linux "+kernel+kernel+kernel+"Avail Mounted on 30G / 30G /\nMounted on /tmp\n30G /\n1")
	equal(t, strings.Join(result.StandIns, "\n"), "")
}

func TestStandInsOfUbuntu(t *testing.T) {
	newRig(t).check(Command{Root: true}, []transcript{
		{"packages", `dpkg -s jq; apt-get -o A=b install -y jq=1 git; apt-get purge git
			dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}${Other}\n' 'j*' git; dpkg -l jq`,
			"package jq is not installed\ninstalled jq 1.0\npackage git is not installed\nii  jq 1.0"},
		{"the first release's Slurm", `echo slurmd >>/var/lib/rehearsal/packages; dpkg -s slurmd || apt-get install -y slurmd; slurmd -V | cut -c -8`,
			"package slurmd is not installed\nslurm 23"},
		{"release", "lsb_release -cs; lsb_release --release", "noble\nRelease:\t24.04"},
		{"services", `systemctl is-active x; echo $?; systemctl enable --now x.service; systemctl is-active x; systemctl is-enabled x
			service x stop; systemctl is-active --quiet x; echo $?; journalctl -u x`, "inactive\n3\nactive\nenabled\n3"},
		{"kernel", `modprobe x && depmod && dkms status && mokutil --sb-state; modinfo nvidia; lsmod | grep -c ^hv_; sysctl -w vm.x=1 && sysctl -n kernel.ostype`,
			"SecureBoot disabled\nmodinfo: ERROR: Module nvidia not found.\n4\nLinux"},
		{"host name", "hostnamectl set-hostname new; hostname; cat /etc/hostname", "new\nnew"},
		{"downloads", `u=https://example.test; curl -fsSL --retry 5 -o a $u/x; curl -sOH 'A: b' "$u/b?q"; curl -sSoc $u; curl $u/none
			wget -q $u/d; wget -qO- $u/none; wget -P e $u/f; wget --output-document=g $u; find . -type f -empty | sort | xargs`, "./a ./b ./c ./d ./e/f ./g"},
		{"checksums", `cd "$(mktemp -d)"; echo 1 >real; sum=$(sha256sum real); sha256sum -c <<<"$sum"; echo 2 >real; sha256sum -c <<<"$sum" >/dev/null 2>&1; echo $?
			curl -so got https://example.test; sha256sum --check <<<"${sum% *} got"; echo $?`, "real: OK\n1\n0"},
	})
}

func TestStandInsOfEL(t *testing.T) {
	newRig(t).check(Command{Distribution: "almalinux-9"}, []transcript{
		{"packages", `rpm -q jq; sudo dnf -y --setopt=a=b install jq; rpm -q --qf '%{NAME} %{VERSION}\n' jq; rpm -E %rhel; rpm -qa | grep -c ^kernel`,
			"package jq is not installed\njq 1.0\n9\n1"},
		{"SELinux", "getenforce; sudo setenforce 0; getenforce; grep ^SELINUX= /etc/selinux/config", "Enforcing\nPermissive\nSELINUX=enforcing"},
		{"labels", "sudo semanage fcontext -a -e /home /srv && restorecon /srv && selinuxenabled && sestatus | xargs", "SELinux status: enabled Current mode: enforcing"},
		{"accounts", "sudo adduser -m -d /srv/ann ann && ls -d ~ann; sudo bash -c 'type -p deluser addgroup'", "/srv/ann"},
		{"the shell", `sh -c '[[ $BASH ]] && echo bash'`, "bash"},
		{"sudo's path", "sudo printenv PATH", "/sbin:/bin:/usr/sbin:/usr/bin"},
	})
}

func TestCurlIsRealWithinTheNetwork(t *testing.T) {
	testenv.Programs(t, "/usr/bin/curl")
	output, result := newRig(t).script(t, Command{}, "curl -s http://localhost:1/; echo $?; curl -s file:///etc/hostname")
	equal(t, fmt.Sprint(output, result.StandIns), "7\nlocal\n[]")
}

func eightH100s() spec.Hardware {
	return spec.Hardware{GPUVendor: "NVIDIA", GPUModel: "H100", GPUs: 8, IBPorts: 8, IBRateGbps: 400, FabricManager: true}
}

const countPorts = `for p in /sys/class/infiniband/*/ports/1; do cat $p/{link_layer,state,phys_state,rate,counters/link_downed} | xargs; done | sort | uniq -c | sed 's/^ *//'`

func TestHealthyHardware(t *testing.T) {
	newRig(t).check(Command{Hardware: eightH100s()}, []transcript{
		{"GPUs", "nvidia-smi | grep -c H100; nvidia-smi -L | grep -c '^GPU .: NVIDIA H100'; nvidia-smi nvlink -s | grep -c GB/s; ls /dev/nvidia? | wc -l", "8\n8\n144\n8"},
		{"queries", `nvidia-smi -i 1,7 --query-gpu=index,gpu_name,memory.total,other --format=csv; nvidia-smi --query-gpu=memory.total,driver_version --format=csv,noheader,nounits | uniq`,
			"index, name, memory.total [MiB], other\n1, NVIDIA H100 80GB HBM3, 81559 MiB, [N/A]\n7, NVIDIA H100 80GB HBM3, 81559 MiB, [N/A]\n81559, 580.105.08"},
		{"one driver version", "{ nv-fabricmanager --version; dmesg; modinfo -F version nvidia; } | grep -c 580.105.08; systemctl is-active nvidia-fabricmanager", "3\nactive"},
		{"bus", "lspci | grep -c '3D controller'; lspci -nn -d 15b3: | grep -c 0207; lspci -d 10de::0680 | wc -l; cat /sys/bus/pci/devices/*/vendor | sort | uniq -c | xargs", "8\n8\n4\n12 0x10de 9 0x15b3"},
		{"ports", countPorts, "1 Ethernet 4: ACTIVE 5: LinkUp 100 Gb/sec (4X EDR) 0\n8 InfiniBand 4: ACTIVE 5: LinkUp 400 Gb/sec (4X NDR) 0"},
	})
}

func TestTheSizesCPUsAndMemoryAreShownAsANUMANode(t *testing.T) {
	output, _ := newRig(t).script(t, Command{Hardware: spec.Hardware{CPUs: 44, MemoryMiB: 1000}}, "cat /sys/devices/system/node/node0/{cpulist,cpumap,meminfo}")
	equal(t, output, "0-43\nfff,ffffffff\nNode 0 MemTotal:       1005000 kB\nNode 0 MemFree:        980000 kB")
}

func TestFaultyHardware(t *testing.T) {
	r, hardware := newRig(t), eightH100s()
	hardware.GPULost, hardware.IBDown = true, true
	output, _ := r.script(t, Command{Hardware: hardware}, "nvidia-smi -q -x")
	var report struct {
		Attached int      `xml:"attached_gpus"`
		Names    []string `xml:"gpu>product_name"`
	}
	if err := xml.Unmarshal([]byte(output), &report); err != nil || report.Attached != 7 || len(report.Names) != 7 {
		t.Errorf("got %+v, %v", report, err)
	}
	output, _ = r.script(t, Command{Hardware: hardware}, countPorts+" | grep InfiniBand")
	equal(t, output, "1 InfiniBand 1: DOWN 2: Polling 10 Gb/sec (4X SDR) 0\n7 InfiniBand 4: ACTIVE 5: LinkUp 400 Gb/sec (4X NDR) 0")

	if _, result := r.script(t, Command{Hardware: spec.Hardware{GPUVendor: "NVIDIA", GPUs: 1, GPULost: true}}, "nvidia-smi"); result.ExitCode != 15 {
		t.Errorf("losing the only GPU gave %v", result)
	}
	output, _ = r.script(t, Command{Hardware: spec.Hardware{GPUVendor: "AMD", GPUModel: "MI300X", GPUs: 8, GPULost: true}}, "lspci | grep -c AMD; rocm-smi | wc -l; type -p nvidia-smi")
	equal(t, output, "7\n7")
}
