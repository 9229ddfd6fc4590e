//go:build linux

package base

import (
	"embed"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/wire"
)

//go:embed tools/*.sh
var scripts embed.FS

// toolbox maps each script to the names that it answers to on this node. Names
// after a semicolon belong in sbin.
func toolbox(d spec.Distribution, h spec.Hardware) map[string]string {
	tools := map[string]string{
		"checksum":    "sha256sum",
		"cloud-init":  "cloud-init",
		"download":    "curl wget",
		"emptymount":  "blobfuse blobfuse2 ; mount.fuse3 mount.nfs mount.nfs4 mount.cifs mount.smb3 mount.lustre",
		"hostnamectl": "hostnamectl",
		"kernel":      "mokutil ; modinfo lsmod sysctl",
		"plain":       "az cyclecloud enroot journalctl mysql promtool sacctmgr salloc scontrol sinfo",
		"power":       "; reboot shutdown poweroff halt",
		"privileged":  "udevadm timedatectl ; modprobe insmod rmmod depmod dkms exportfs nft",
		"report":      "lspci dmesg",
		"su":          "su ; runuser",
		"sync":        "sync",
		"systemctl":   "systemctl ; service",
		"uname":       "uname",
		"waagent":     "; waagent",
	}
	if d.EL() {
		tools["packages"] = "yum yum-config-manager rpm"
		tools["privileged"] += " dracut grubby grub2-mkconfig alternatives chkconfig update-ca-trust"
		tools["selinux"] = "chcon ; getenforce setenforce selinuxenabled sestatus semanage setsebool restorecon"
		if d.Major() != "7" {
			tools["packages"] += " dnf"
		}
	} else {
		tools["packages"] = "apt apt-get apt-mark apt-cache apt-key add-apt-repository dpkg dpkg-query"
		tools["privileged"] += " update-grub update-initramfs dpkg-reconfigure debconf-set-selections"
		tools["lsb_release"] = "lsb_release"
	}
	if OSDiskGB(h) > 0 {
		tools["df"] = "df"
	}
	if h.HasBlankDisks() {
		maps.Copy(tools, diskTools())
	}
	if h.HasNVIDIA() {
		tools["nvidia-smi"] = "nvidia-smi"
		tools["dcgm-exporter"] = "dcgm-exporter"
		tools["plain"] += " nvidia-ctk"
	} else if h.GPUs > 0 {
		tools["report"] += " rocm-smi amd-smi"
	}
	if h.GPUs > 1 {
		tools["benchmark"] += " all_reduce_perf"
	}
	if h.IBPorts > 0 {
		tools["benchmark"] += " ib_write_bw"
	}
	if h.GPUs > 1 && h.IBPorts > 0 {
		tools["mpirun"] = "mpirun"
	}
	if h.HasNVIDIA() && h.FabricManager {
		tools["report"] += " nv-fabricmanager"
	}
	return tools
}

// standIn is one name of a toolbox.
type standIn struct {
	script, name string
	inSbin       bool
}

func standInsOf(box map[string]string) (all []standIn) {
	for script, lists := range box {
		for i, list := range strings.Split(lists, ";") {
			for name := range strings.FieldsSeq(list) {
				all = append(all, standIn{script: script, name: name, inSbin: i > 0})
			}
		}
	}
	return all
}

// script writes one of the embedded scripts.
func (t *Tree) script(name string, mode fs.FileMode, script string) {
	content, err := scripts.ReadFile("tools/" + script + ".sh")
	t.Fail(err)
	t.File(name, mode, string(content))
}

// writeTools installs the stand-ins, and returns their names.
func writeTools(t *Tree, d spec.Distribution, h spec.Hardware) []string {
	hasSbin := slices.Contains(binDirs(), "/usr/sbin")
	installed := []string{"sudo"}
	for _, tool := range standInsOf(toolbox(d, h)) {
		dir := "/usr/bin/"
		if tool.inSbin && hasSbin {
			dir = "/usr/sbin/"
		}
		t.script(dir+tool.name, 0o755, tool.script)
		installed = append(installed, tool.name)
	}
	for _, library := range []string{"stand-in", "pyxis-source", "pbs", "pbs-packages", "slurm-packages"} {
		t.script(ownDir+"/"+library+".sh", 0o644, library)
	}
	t.File("/usr/bin/sudo", 0o755, "#!"+wire.NodeProgram+" "+string(wire.RoleSudo)+"\n")
	for _, name := range []string{"curl", "wget", "df", "sha256sum", "uname"} {
		t.Copy(ownDir+"/host/"+name, "/usr/bin/"+name)
	}
	if h.HasBlankDisks() {
		t.script(ownDir+"/devices.sh", 0o644, "devices")
		writeDiskTable(t, d, h)
		keepRealDiskTools(t)
	}
	packages := "cloud-init\nlinux-azure\nopenssh-server\nsudo\nwalinuxagent\n"
	if d.EL() {
		packages = "WALinuxAgent\ncloud-init\nkernel\nopenssh-server\nsudo\n"
	}
	t.File("/var/lib/rehearsal/packages", 0o644, packages)
	return installed
}
