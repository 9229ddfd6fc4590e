//go:build linux

package base

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"azrig/resources/rehearsal/internal/node/spec"
)

const (
	// SharesDir is where a full node finds what its network has in common.
	SharesDir = "/run/rehearsal/shares"
	// ReadyPipe is written to once a full node has booted.
	ReadyPipe = "/run/rehearsal/ready"
	// ProxyPort is that of the package proxy, at the address of NameServer.
	ProxyPort = 3142
)

// fullToolbox is toolbox for a full node. Cloud images have the tools in
// always. Those in installed take the place of the real ones once they are there.
func fullToolbox(h spec.Hardware) (always, installed map[string]string) {
	always = toolbox(spec.Distribution{ID: "ubuntu"}, h)
	for script := range strings.FieldsSeq("checksum df disklist disks download hostnamectl lsb_release mpirun packages power su systemctl uname") {
		delete(always, script)
	}
	packaged := strings.Fields("debconf-set-selections dpkg-reconfigure exportfs journalctl mysql nft promtool sacctmgr salloc scontrol sinfo")
	for script, lists := range always {
		always[script] = strings.Join(slices.DeleteFunc(strings.Fields(lists), func(name string) bool {
			return slices.Contains(packaged, name)
		}), " ")
	}
	always["emptymount"] = "blobfuse blobfuse2 ; mount.fuse3 mount.lustre"
	installed = map[string]string{
		"download": "curl wget",
		"exportfs": "exportfs showmount rpc.nfsd",
		"netmount": "mount.nfs mount.nfs4 mount.cifs mount.smb3",
	}
	maps.Copy(installed, diskTools())
	return always, installed
}

// WriteFull writes the layer that a full node has besides its distribution:
// stand-ins, simulated hardware, and the way to the package proxy.
func WriteFull(dir string, s spec.Spec) error {
	t := NewTree(dir, false)
	always, installed := fullToolbox(s.Hardware)
	for _, tool := range standInsOf(always) {
		dir := "/usr/bin/"
		if tool.inSbin {
			dir = "/usr/sbin/"
		}
		t.script(ownDir+"/tools/"+tool.name, 0o755, tool.script)
		t.Link(dir+tool.name, ownDir+"/tools/"+tool.name)
	}
	for _, tool := range standInsOf(installed) {
		t.script(ownDir+"/tools/"+tool.name, 0o755, tool.script)
	}
	for _, library := range []string{"stand-in", "devices", "shares", "cover", "pyxis-source"} {
		t.script(ownDir+"/"+library+".sh", 0o755, library)
	}
	writeKernel(t, s.Hardware, hostKernel())
	writeReports(t, s, hostKernel())
	writeDiskTable(t, spec.Distribution{ID: "ubuntu"}, s.Hardware)
	t.File("/etc/dpkg/dpkg.cfg.d/rehearsal", 0o644, "post-invoke="+ownDir+"/cover.sh\n")
	t.File("/etc/apt/apt.conf.d/99zz-rehearsal", 0o644,
		fmt.Sprintf("Acquire::http::Proxy \"http://%s:%d\";\nAcquire::http::Timeout \"900\";\n", NameServer, ProxyPort))
	t.File("/etc/hosts", 0o644, "127.0.0.1 localhost\n::1 ip6-localhost\n")
	if ports := sshPorts(s); len(ports) > 1 {
		t.File("/etc/ssh/sshd_config.d/rehearsal.conf", 0o644, "Port "+strings.Join(ports, "\nPort ")+"\n")
	}
	return t.Err()
}

func sshPorts(s spec.Spec) []string {
	ports := []string{"22", strconv.Itoa(cmp.Or(s.SSHPort, 22))}
	for _, alias := range s.Aliases {
		ports = append(ports, alias[strings.LastIndex(alias, ":")+1:])
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// WriteUnits tells the systemd that is about to start what differs from a VM.
func WriteUnits(s spec.Spec) error {
	own := SharesDir + "/" + s.Address.String()
	t := NewTree("/run/systemd/system", false)
	t.Fail(os.RemoveAll(own + "/booted"))
	t.Fail(os.WriteFile("/run/rehearsal/address", []byte(s.Address.String()+"\n"), 0o644))
	// These would fail, undo the node's network, or take apt's lock.
	masked := `console-getty.service getty-static.service modprobe@.service systemd-modules-load.service systemd-sysctl.service
		systemd-udevd.service systemd-udevd-control.socket systemd-udevd-kernel.socket systemd-udev-trigger.service
		systemd-networkd.service systemd-networkd.socket systemd-networkd-wait-online.service systemd-resolved.service
		systemd-remount-fs.service systemd-firstboot.service systemd-journald-audit.socket e2scrub_reap.service
		sys-kernel-debug.mount sys-kernel-tracing.mount apt-daily.timer apt-daily-upgrade.timer`
	if s.NoSSH {
		masked += " ssh.service ssh.socket sshd.service"
	}
	for unit := range strings.FieldsSeq(masked) {
		t.Link(unit, "/dev/null")
	}
	// These are about boot devices and the kernel's command line, which a node lacks, and would run at every reload.
	for generator := range strings.FieldsSeq("cryptsetup debug getty gpt-auto hibernate-resume integritysetup run system-update veritysetup") {
		t.Link("../system-generators/systemd-"+generator+"-generator", "/dev/null")
	}
	// These parts of NFS need its kernel side. Skipped, they keep nothing else from starting.
	for unit := range strings.FieldsSeq(`proc-fs-nfsd.mount var-lib-nfs-rpc_pipefs.mount run-rpc_pipefs.mount nfs-mountd.service
		nfs-idmapd.service nfs-blkmap.service nfsdcld.service fsidd.service rpc-statd.service rpc-statd-notify.service`) {
		t.File(unit+".d/rehearsal.conf", 0o644, "[Unit]\nConditionVirtualization=!container\n")
	}
	// A keyring for each service would use up the host user's quota of keys.
	t.File("service.d/rehearsal.conf", 0o644, "[Service]\nKeyringMode=inherit\n")
	oneshot := func(name, target, unit, commands string) {
		t.File(name, 0o644, "[Unit]\n"+unit+"\n[Service]\nType=oneshot\nRemainAfterExit=yes\n"+commands+"\n")
		t.Link(target+".wants/"+name, "../"+name)
	}
	// The NFS server does not wait for sysinit.target, and its real programs fail here.
	oneshot("rehearsal-stand-ins.service", "sysinit.target", "DefaultDependencies=no\nAfter=local-fs.target\nBefore=sysinit.target nfs-server.service",
		"ExecStart="+ownDir+"/cover.sh\nExecStart="+ownDir+"/tools/mount --boot\nExecStart="+ownDir+"/tools/exportfs --boot")
	oneshot("rehearsal-exports.service", "multi-user.target", "After=nfs-server.service", "ExecStart=/bin/touch "+own+"/booted")
	oneshot("rehearsal-ready.service", "multi-user.target", "After=ssh.service sshd.service systemd-user-sessions.service",
		"ExecStart=/bin/sh -c 'echo >"+ReadyPipe+"'")
	if s.Hardware.HasNVIDIA() && s.Hardware.FabricManager {
		oneshot("nvidia-fabricmanager.service", "multi-user.target", "Before=rehearsal-ready.service", "ExecStart="+ownDir+"/tools/nv-fabricmanager")
	}
	return t.Err()
}
