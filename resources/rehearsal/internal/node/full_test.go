//go:build linux

package node

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"azrig/internal/testenv"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/rootfs"
)

// rootVariable gives a run as an ordinary user its root file system.
const rootVariable = "AZRIG_TEST_ROOTFS"

func testRoot(t testing.TB) string {
	t.Helper()
	if path := os.Getenv(rootVariable); path != "" {
		return path
	}
	if os.Getenv(mapVariable) != "" {
		t.Skip("this run as an ordinary user has no root file system")
	}
	path, err := rootfs.Build(t.Context(), testenv.FullNodes(t), false, io.Discard)
	if err != nil {
		testenv.Lacking(t, err.Error())
	}
	return path
}

// fullRig is a rig whose nodes are full ones.
type fullRig struct {
	*rig
	root string
}

// TestFullNodes takes its tests in turn through one pool, which copies the root only once.
func TestFullNodes(t *testing.T) {
	root := testRoot(t)
	shared := newRig(t)
	t.Cleanup(func() { must(t, shared.Purge(context.Background())) })
	for _, tc := range []struct {
		name string
		test func(*testing.T, fullRig)
	}{
		{"a real system", isARealSystem},
		{"packages", installsPackages},
		{"images", makesImagesOfFullNodes},
		{"NFS", sharesAFolder},
		{"Slurm", runsSlurm},
		{"no room", refusesANodeBeyondTheRoom},
	} {
		t.Run(tc.name, func(t *testing.T) {
			own := *shared
			own.t = t
			tc.test(t, fullRig{&own, root})
		})
	}
}

func (r fullRig) spec(name string, host byte) spec.Spec {
	s := r.rig.spec(name, host)
	s.Rootfs = r.root
	return s
}

// reboot runs reboot on a node, and logs in to its next boot.
func (r fullRig) reboot(id string, l login) login {
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := l.run(bootID)
	_, _ = l.try("sudo reboot") // it may not live to say how that went
	_ = l.Wait()
	eventually(r.t, "the reboot", func() bool {
		next, err := r.login(id, admin, r.key)
		if l = next; err != nil {
			return false
		}
		session, err := l.NewSession()
		if err != nil {
			return false
		}
		after, err := session.Output(bootID)
		return err == nil && strings.TrimSpace(string(after)) != before
	})
	return l
}

const standInsUsed = "cut -d' ' -f1 /run/azrig/stand-ins | uniq | xargs; : >/run/azrig/stand-ins"

func isARealSystem(t *testing.T, r fullRig) {
	s := r.spec("vm", 1)
	s.Hardware, s.SSHPort = spec.Hardware{GPUs: 2, GPUModel: "H100", IBPorts: 1, Disks: someDisks()}, 2222
	l := r.boot(s)
	equal(t, l.run(`cat /proc/1/comm; systemctl is-system-running --wait; hostname; sudo id -u; stat -c %U /etc/munge /usr/bin/sudo
		head -c 15 </dev/tcp/vm/2222; echo; : >/run/azrig/stand-ins`), "systemd\nrunning\nvm\n0\nmunge\nroot\nSSH-2.0-OpenSSH")
	log, err := r.Console("vm")
	must(t, err)
	if key := l.run("cut -d' ' -f2 /etc/ssh/ssh_host_ed25519_key.pub"); !strings.Contains(log, key) || !strings.Contains(log, "Reached target") {
		t.Errorf("the boot log lacks the host key or systemd's lines:\n%s", log)
	}
	equal(t, l.run(`nvidia-smi -L | wc -l; ls /sys/class/infiniband | xargs; exec 2>/dev/null; sudo modprobe nvidia; sudo mkfs -t ext4 /dev/sdc
		printf '/dev/sdc /mnt ext4 defaults\nnone /opt tmpfs defaults\n' | sudo tee -a /etc/fstab >/dev/null
		sudo mount /mnt; sudo mount -a; findmnt -no FSTYPE /opt; `+standInsUsed), "2\nmlx5_0 mlx5_1\ntmpfs\nnvidia-smi modprobe mkfs mount")

	l.run(`printf '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStop=/bin/sh -c "echo stopped >>/var/stops"\n[Install]\nWantedBy=basic.target\n' |
		sudo tee /etc/systemd/system/mine.service; sudo systemctl enable --now mine`)
	l = r.reboot("vm", l)
	equal(t, l.run("systemctl is-system-running --wait; systemctl is-active mine; cat /var/stops; findmnt -no SOURCE /mnt"), "running\nactive\nstopped\n/dev/sdc")
	must(t, r.Stop(t.Context(), "vm"))
	equal(t, r.boot(s).run("cat /var/stops"), "stopped\nstopped")
}

func installsPackages(t *testing.T, r fullRig) {
	l := r.boot(r.spec("vm", 1))
	const install = `install() { sudo DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $1 &>log || cat log; }; `
	equal(t, l.run(install+`: >/run/azrig/stand-ins; sudo apt-get update >/dev/null; install cron
		systemctl is-active cron; `+standInsUsed), "active")
	// The package's own tool gives way to the stand-in.
	equal(t, l.run(install+`install cifs-utils
		sudo mount -t cifs //files.example.test/share /mnt; touch /mnt/file; `+standInsUsed),
		"azrig: mount.cifs only stood in: a rehearsal node cannot really run it\nmount.cifs")
}

func makesImagesOfFullNodes(t *testing.T, r fullRig) {
	const identity = "cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub"
	l := r.boot(r.spec("builder", 1))
	before := strings.Fields(l.run(identity))
	l.run("echo built | sudo tee /opt/file; sudo rm /usr/bin/rsync; sudo waagent -deprovision+user -force")
	r.capture("builder", "image")
	must(t, r.Delete(t.Context(), "builder"))

	s := r.rig.spec("copy", 2)
	s.Image, s.AdminUser, s.Aliases = "image", "other", []string{"box.example.test:2201", "192.168.7.7:2202"}
	l = r.boot(s)
	equal(t, l.run("cat /proc/1/comm /opt/file; hostname; ls /home; ! command -v rsync"), "systemd\nbuilt\ncopy\nother")
	if after := strings.Fields(l.run(identity)); after[0] == before[0] || after[2] == before[2] {
		t.Errorf("the copy has the builder's identity: %q", after)
	}
	jump := r.boot(r.spec("jump", 3))
	for _, alias := range s.Aliases {
		conn, err := jump.Dial("tcp", alias)
		must(t, err)
		_, err = r.loginOver(conn, "copy", "other", r.key)
		must(t, err)
	}
}

func sharesAFolder(t *testing.T, r fullRig) {
	apart := r.spec("apart", 3)
	apart.Network = "other"
	head, client := r.boot(r.spec("head", 1)), r.boot(r.spec("client", 2))
	head.run(`sudo install -d -o hpcadmin /share/home; echo before >/share/home/file
		printf '/share/home *(rw,sync)\n/share 10.2.0.0/16(ro)\n' | sudo tee -a /etc/exports; sudo systemctl restart nfs-server`)
	equal(t, client.run(`sudo mkdir /rw /ro; echo 'head:/share/home /rw nfs defaults 0 0' | sudo tee -a /etc/fstab >/dev/null; : >/run/azrig/stand-ins
		{ sudo mount -a; sudo mount -a; sudo mount -t nfs 10.2.1.4:/share /ro; } 2>/dev/null; findmnt -n /rw | wc -l
		echo client >>/rw/file; cat /ro/home/file; ! sudo touch /ro/file; sudo mount head:/etc /mnt 2>&1 | tail -1; `+standInsUsed),
		"1\nbefore\nclient\ntouch: cannot touch '/ro/file': Read-only file system\nmount.nfs: access denied by server while mounting head:/etc\nmount.nfs")

	r.reboot("head", head).run("echo rebooted >>/share/home/file")
	equal(t, client.run("cat /rw/file"), "before\nclient\nrebooted")
	equal(t, r.reboot("client", client).run("cat /rw/file"), "before\nclient\nrebooted")
	output, _ := r.boot(apart).try("sudo mount -t nfs head:/share/home /mnt")
	if !strings.Contains(output, "Failed to resolve server head") {
		t.Errorf("a node of another network got: %s", output)
	}
}

const slurmConf = `ClusterName=test
SlurmctldHost=head
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
ReturnToService=2
GresTypes=gpu
NodeName=gpu[1-2] CPUs=96 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
`

func runsSlurm(t *testing.T, r fullRig) {
	var head login
	for i, name := range []string{"gpu1", "gpu2", "head"} {
		s, daemon := r.spec(name, byte(i+1)), "slurmctld"
		if name != "head" {
			s.Hardware, daemon = spec.Hardware{CPUs: 96, MemoryMiB: 1 << 20, GPUs: 2}, "slurmd"
		}
		head = r.boot(s)
		head.run(fmt.Sprintf(`sudo bash -ec 'cd /etc/slurm; echo "%s" >slurm.conf; echo CgroupPlugin=cgroup/v1 >cgroup.conf
			echo "Name=gpu File=/dev/nvidia[0-1]" >gres.conf; printf "%%032d" 7 >/etc/munge/munge.key; systemctl restart munge %s'`, slurmConf, daemon))
	}
	equal(t, head.run(`timeout 90 srun --quiet -N2 hostname | sort; timeout 60 srun --quiet --gres=gpu:2 printenv CUDA_VISIBLE_DEVICES`), "gpu1\ngpu2\n0,1")
}

func TestFullNodesAsAnOrdinaryUser(t *testing.T) {
	root := testRoot(t)
	needsRoot(t)
	// The delegated cgroup is what systemd-run would make.
	own, err := exec.Command("bash", "-c", `echo -n $(findmnt -nft cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)`).Output()
	must(t, err)
	cgroup, err := os.MkdirTemp(string(own), "azrig-test-")
	must(t, err)
	t.Cleanup(func() { eventually(t, "an empty cgroup", func() bool { return os.Remove(cgroup) == nil }) })
	setUp := fmt.Sprintf("touch root.tar; mount --bind '%s' root.tar; export %s=$PWD/root.tar\n", root, rootVariable)
	const test = "TestFullNodes$/real"
	for _, tc := range []struct{ setUp, want string }{
		{"", "full nodes need real users: run azrig as root, or install newuidmap"},
		{subordinate, "full nodes need a cgroup (version 2) of their own"},
	} {
		if output, err := rerun(t, subordinateIDs(), setUp+tc.setUp, "any", test); err == nil || !strings.Contains(output, tc.want) {
			t.Errorf("%v\n%s", err, output)
		}
	}
	output, err := rerun(t, subordinateIDs(), setUp+subordinate+fmt.Sprintf("; chown -R %d '%s'; echo $$ >'%[2]s/cgroup.procs'", unusedID, cgroup), "any", test)
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestRoomIsTheTightestLimit(t *testing.T) {
	for want, change := range map[string]map[string]string{
		"10 full nodes, limited by the kernel setting fs.inotify.max_user_instances = 128": {"sys/fs/inotify/max_user_instances": "128"},
		"16 full nodes, limited by its 2048 MiB of memory":                                 {"meminfo": "MemTotal:  2097152 kB"},
		"0 full nodes, limited by the kernel setting user.max_cgroup_namespaces = 0":       {"sys/user/max_cgroup_namespaces": "0"},
		"40 full nodes, limited by ulimit -u = 4096":                                       {"sys/kernel/pid_max": "32768"},
	} {
		files := fstest.MapFS{}
		for name, value := range change {
			files["proc/"+name] = &fstest.MapFile{Data: []byte(value + "\n")}
		}
		equal(t, host{files: files}.room(28, 4096).String(), "this machine has room for "+want)
	}
}

func refusesANodeBeyondTheRoom(t *testing.T, r fullRig) {
	usual := r.room
	t.Cleanup(func() { r.room = usual })
	r.room = func() (spec.Room, error) { return spec.Room{Nodes: 1, Limit: "a test"}, nil }
	silent := r.spec("silent", 1)
	silent.NoSSH = true
	r.start(silent)
	_, err := r.Dial(t.Context(), "silent", 22)
	failsWith(t, err, "connection refused")
	failsWith(t, r.Start(t.Context(), r.spec("second", 2)), "no more full nodes can run: this machine has room for 1 full node, limited by a test")
}
