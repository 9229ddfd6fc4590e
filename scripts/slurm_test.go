package scripts_test

import (
	"slices"
	"strings"
	"testing"
)

// inSlurm is a host of a cluster whose controller is head.
func inSlurm(distribution, host string, env ...string) system {
	return on(distribution, append(says("AZRIG_HOST="+host, "AZRIG_ADMIN_USER=root", "AZRIG_SLURM_TIMEOUT=0", "AZRIG_SLURM_CONTROLLER=10.0.0.4",
		"AZRIG_SLURM_CONTROLLER_NAME=head", "AZRIG_SLURM_CLUSTER=test", "AZRIG_SLURM_STAMP=abc"), env...)...)
}

// slurmOf makes a host on which installing a daemon's package gives this version of it.
func slurmOf(version string) string {
	return `installed; absent slurmd slurmctld; quiet scontrol true; quiet sinfo true; quiet ssh 'exit 255'; put /root/.ssh/id_rsa
		quiet daemon 'echo slurm ` + version + `'
		quiet systemctl '[[ $1 == is-* ]] || echo systemctl "$*" >>/run/azrig/stand-ins'
		for tool in apt-get dnf; do fake $tool '[[ $* == *install* ]] || exit 0
			for word; do [[ $word != slurm* ]] || echo "${word%%[-=][0-9]*} 1" >>$RIG/packages; done
			for name in slurmctld slurmd; do [[ $* != *$name* ]] || cp $RIG/bin/{daemon,$name}; done'; done
		`
}

// The repositories that Azure's HPC images have.
const (
	microsoftApt = "put /etc/apt/sources.list.d/slurm.list 'deb [arch=amd64] https://packages.microsoft.com/repos/slurm-ubuntu-noble/ insiders main'; "
	microsoftYum = `put /etc/yum.repos.d/slurm.repo '[slurm]\nbaseurl=https://packages.microsoft.com/yumrepos/slurm-el9-insiders\npriority=10'; `
)

func starting(daemon string) []string {
	return says("systemctl daemon-reload", "systemctl enable "+daemon, "systemctl restart "+daemon)
}

func startingMunge() []string { return says("systemctl enable munge", "systemctl restart munge") }

func TestSlurmController(t *testing.T) {
	const show = "cat /etc/slurm/{gres,slurm}.conf; echo plugins=$(grep -ci ^TaskPlugin /etc/slurm/slurm.conf) key=$(stat -c %a,%s /etc/munge/munge.key)"
	fixed := says("AZRIG_SLURM_NODES=gpu gpu0 10.0.0.5 96 1000 8\nhosts box 10.0.0.6 0 0 0", "AZRIG_SLURM_PARTITIONS=gpu -\nhosts -", "AZRIG_SLURM_AMD_NODES=gpu0")
	mixed := says("AZRIG_SLURM_NODES=cpu cpu0 10.0.0.5 4 1000 0\nb b-0001 - 4 1000 0 keep\nb b-0002 - 4 1000 0 free", "AZRIG_SLURM_PARTITIONS=cpu -\nb 90")
	const box = "quiet ssh 'echo azrig-answer; echo 12 2000 1'"
	twoSockets := slurmOf("23.11.4") + "quiet ssh 'echo azrig-answer; echo 96 2000 8 2 48'; "
	const (
		flat    = "put /etc/slurm/slurm.conf '# azrig-stamp old\\nStateSaveLocation=/var/lib/slurm/slurmctld\\nSelectType=select/cons_tres\\nNodeName=gpu0 CPUs=96 RealMemory=901'; "
		withJob = "quiet squeue 'echo 7'; "
	)
	gpus := says("AZRIG_SLURM_NODES=gpu gpu0 10.0.0.5 96 96000 8\ngpu gpu1 10.0.0.6 96 96000 8\nc c-0001 - 4 1000 0 free", "AZRIG_SLURM_PARTITIONS=gpu -\nc 90",
		"AZRIG_SLURM_FABRICS=ethernet c-0001\nfabric-gpu gpu0,gpu1")
	onGPUs := inSlurm("ubuntu-24.04", "head", gpus...)
	tryScript(t, "slurm_controller.sh", []trial{
		{name: "jobs are confined, to a share of the real layout and to one fabric", node: onGPUs, setup: twoSockets + flat + "quiet squeue true", anyCommands: true,
			args: "'PartitionName=all Nodes=ALL'", afterwards: "cat /etc/slurm/{slurm,topology}.conf",
			output: says("ProctrackType=proctrack/cgroup\nTaskPlugin=task/affinity,task/cgroup\n", "PrologFlags=Contain\nSelectTypeParameters=CR_Core_Memory\nTopologyPlugin=topology/tree\n",
				"NodeName=gpu0 CPUs=96 Sockets=2 CoresPerSocket=24 ThreadsPerCore=2 RealMemory=86401", "State=UP DefMemPerCPU=900 DefCpuPerGPU=12\n",
				"SuspendTime=90 DefMemPerCPU=225\nPartitionName=all Nodes=ALL DefMemPerCPU=225\n", "\nSwitchName=ethernet Nodes=c-0001\nSwitchName=fabric-gpu Nodes=gpu0,gpu1\n")},
		{name: "the config's own defaults, layout and topology win", node: inSlurm("ubuntu-24.04", "head", append(gpus, "AZRIG_SLURM_SETTINGS=KillWait=1\nWaitTime=2")...), anyCommands: true,
			setup: twoSockets + "put /etc/slurm/topology.conf mine", args: "DefMemPerCPU=5 KillWait=3 'PartitionName=gpu DefCpuPerGPU=2' 'NodeName=gpu0 Sockets=4'", afterwards: "cat /etc/slurm/{slurm,topology}.conf",
			output: says("NodeName=gpu0 CPUs=96 RealMemory=86401", "State=UP DefCpuPerGPU=2\n", "SuspendTime=90\nWaitTime=2\nDefMemPerCPU=5\nKillWait=3\nmine\n")},
		{name: "a cluster with unconfined jobs stays as it is", node: onGPUs, setup: twoSockets + flat + withJob, anyCommands: true, afterwards: "cat /etc/slurm/slurm.conf",
			output: says("goes on without confining them", "TaskPlugin=task/none\nSelectTypeParameters=CR_CPU\nResume", "NodeName=gpu0 CPUs=96 RealMemory", "Default=YES MaxTime=INFINITE State=UP\n")},
		{name: "with jobs, only a new node gets a new layout", node: onGPUs, setup: twoSockets + flat + withJob + "echo '# azrig-confines-jobs' >>/etc/slurm/slurm.conf", anyCommands: true,
			afterwards: "cat /etc/slurm/slurm.conf", output: says("proctrack/cgroup", "NodeName=gpu0 CPUs=96 RealMemory", "NodeName=gpu1 CPUs=96 Sockets=2")},
		{name: "nodes that do not answer", node: onGPUs, setup: slurmOf("23.11.4") + "quiet ssh 'exit 255'", anyCommands: true,
			afterwards: "cat /etc/slurm/slurm.conf", output: says("no node of gpu answers", "NodeName=gpu0 CPUs=96 RealMemory")},
		{name: "a service that has left the config is turned off", node: inSlurm("ubuntu-24.04", "head", append(gpus, "AZRIG_SLURM_SERVICES=a.sh")...), anyCommands: true,
			setup: twoSockets + "for name in a b; do put /etc/slurm/azrig-switches/$name.sh \"echo $name is \\$1\"; done", output: says("a is on\nb is off\n")},
		{name: "Ubuntu", node: inSlurm("ubuntu-24.04", "head", fixed...), setup: slurmOf("23.11.4") + box, args: "taskplugin=task/affinity", afterwards: show,
			output: says("NodeName=gpu0 CPUs=96 RealMemory=901 Gres=gpu:8 NodeAddr=10.0.0.5", "NodeName=box CPUs=12 RealMemory=1801 Gres=gpu:1",
				"NodeName=gpu0 Name=gpu File=/dev/nvidia[0-7] Flags=amd_gpu_env\nNodeName=box Name=gpu File=/dev/nvidia0 Flags=nvidia_gpu_env\n",
				`PartitionName=gpu Nodes="gpu0" Default=YES`, "taskplugin=task/affinity\nplugins=1 key=400,128"),
			commands: slices.Concat(says(apt+"update", apt+"install slurm-client slurmctld", apt+"update", apt+"install libpmix-dev", apt+"update", apt+"install munge"),
				startingMunge(), starting("slurmctld"))},
		{name: "ubuntu-hpc", node: inSlurm("ubuntu-24.04", "head", mixed...), setup: slurmOf("25.11.5") + microsoftApt,
			afterwards: "cat /etc/apt/sources.list.d/*slurm.list", output: says("noble/ stable main", "noble/ insiders main"),
			commands: slices.Concat(says(apt+"update", apt+"install slurm-smd=25.11.5-* slurm-smd-client=25.11.5-* slurm-smd-slurmctld=25.11.5-*",
				"apt-mark hold slurm-smd slurm-smd-client slurm-smd-slurmctld", apt+"update", apt+"install munge"), startingMunge(), starting("slurmctld"))},
		{name: "AlmaLinux HPC, at a chosen version", node: inSlurm("almalinux-9.6", "head", append(mixed, "AZRIG_SLURM_VERSION=25.05.4")...), setup: slurmOf("25.05.4") + microsoftYum,
			afterwards: "cat /etc/yum.repos.d/azrig-slurm.repo", output: says("[slurm-stable]\nbaseurl=https://packages.microsoft.com/yumrepos/slurm-el9\npriority=10"),
			commands: slices.Concat(forEPEL("almalinux-9.6"), says(dnf+"install slurm-25.05.4-* slurm-slurmctld-25.05.4-*", dnf+"install python3-dnf-plugin-versionlock",
				dnf+"versionlock add slurm slurm-slurmctld", dnf+"install munge"), startingMunge(), starting("slurmctld"))},
		{name: "a version that cannot be had", node: inSlurm("ubuntu-24.04", "head", append(mixed, "AZRIG_SLURM_VERSION=25.05.4")...), setup: slurmOf("23.11.4"),
			exitCode: 1, output: says("AZRIG_SLURM_VERSION is 25.05.4, but this host has Slurm 23.11.4"), anyCommands: true},
		{name: "AlmaLinux 8, whose Slurm has one idle time", node: inSlurm("almalinux-8.10", "head", mixed...), setup: slurmOf("20.11.9"), afterwards: show,
			output:   says("\nSuspendTime=90\n", "SuspendExcNodes=cpu0,b-0001\n", "NodeName=b-0002 CPUs=4 RealMemory=901 State=CLOUD", "Default=NO MaxTime=INFINITE State=UP DefMemPerCPU=225\n"),
			commands: slices.Concat(forEPEL("almalinux-8.10"), says(dnf+"install slurm slurm-slurmctld", dnf+"install pmix-devel", dnf+"install munge"), startingMunge(), starting("slurmctld"))},
		{name: "two idle times where Slurm has one", node: inSlurm("almalinux-8.10", "head", mixed[0], "AZRIG_SLURM_PARTITIONS=cpu 30\nb 90"), setup: slurmOf("20.11.9"),
			output: says("so cpu gets 90s in place of 30s"), anyCommands: true},
		{name: "settings of a partition and a node are merged into azrig's", node: inSlurm("ubuntu-24.04", "head", mixed...), setup: slurmOf("23.11.4"), anyCommands: true,
			args: "'PartitionName=DEFAULT MaxTime=7' 'partitionname=b maxtime=9 SuspendTime=30' 'NodeName=cpu0 Features=x' 'PartitionName=c Nodes=ALL'", afterwards: show,
			output: says("\nSuspendTime=90\n", "NodeAddr=10.0.0.5 Features=x\n", `PartitionName=cpu Nodes="cpu0" Default=YES State=UP MaxTime=7 DefMemPerCPU=225`+"\n"+
				`PartitionName=b Nodes="b-0001,b-0002" Default=NO State=UP maxtime=9 SuspendTime=30 DefMemPerCPU=225`+"\nPartitionName=DEFAULT MaxTime=7\nPartitionName=c Nodes=ALL DefMemPerCPU=225\nplugins")},
		{name: "a run that was cut off does not make its file the one to go back to", node: inSlurm("ubuntu-24.04", "head", mixed...), anyCommands: true,
			setup: slurmOf("23.11.4") + `put /etc/slurm/previous/slurm.conf worked; put /etc/slurm/slurm.conf untried
				quiet systemctl '[[ $1 != is-active ]] || grep -qx worked /etc/slurm/slurm.conf'`,
			exitCode: 1, afterwards: "echo now $(cat /etc/slurm/slurm.conf); ls /etc/slurm", output: says("It runs again with the configuration that it had", "now worked\nslurm.conf\n")},
		{name: "a package's key is replaced, and its own is kept", node: inSlurm("almalinux-9.6", "head", mixed...), anyCommands: true,
			setup:      slurmOf("22.05.9") + "put /etc/munge/munge.key known",
			afterwards: "cp /etc/munge/munge.key first; bash slurm_controller.sh && cmp first /etc/munge/munge.key && " + show, output: says("State=UP SuspendTime=90", "key=400,128")},
		{name: "a bad setting", args: "'not one'", exitCode: 1, output: says("is not a line of slurm.conf")},
	})
}

// controllerOf answers a node as a controller with this version of Slurm would.
func controllerOf(version string) string {
	return `quiet ssh 'echo from a profile; echo azrig-answer
		case $* in *munge*) echo a2V5 ;; *slurmctld*) echo slurm ` + version + ` ;; *) printf "# azrig-stamp abc\nNodeName=gpu0 CPUs=4 Gres=gpu:8\n" ;; esac'; `
}

func TestSlurmNode(t *testing.T) {
	controller := controllerOf("23.11.4")
	startingNode := append(says("systemctl try-restart systemd-logind"), starting("slurmd")...)
	// confining is a node with both controllers, whose Slurm asks for confinement.
	confining := func(version string) string {
		return slurmOf(version) + strings.Replace(controllerOf(version), "NodeName=gpu0", `ProctrackType=proctrack/cgroup\nTaskPlugin=task/affinity,task/cgroup\nPrologFlags=Contain\nNodeName=cpu0`, 1) + `
			put /sys/fs/cgroup/cgroup.controllers 'cpuset cpu memory'; quiet nproc 'echo 4'; quiet systemd-detect-virt 'exit 1'; quiet nvidia-smi true
			quiet find 'echo /lib/security/pam_slurm_adopt.so'; put /etc/slurm/cgroup.conf 'ConstrainCores=no\nAllowedSwapSpace=5'
			put /etc/pam.d/sshd '@include common-auth\n@include common-account'; put /etc/pam.d/common-session 'session optional pam_systemd.so'; `
	}
	const (
		confinement = "echo files; cat /etc/slurm/slurmd.* /etc/pam.d/{sshd,common-session} 2>/dev/null; grep -v Plugin /etc/slurm/cgroup.conf"
		countsSwap  = "put /sys/fs/cgroup/system.slice/memory.swap.max max; "
		openToAll   = "@include common-auth\n@include common-account\nsession optional pam_systemd.so\n"
	)
	cpu0 := inSlurm("ubuntu-24.04", "cpu0", "AZRIG_ADMIN_USER=ops")
	const ops = "useradd -M -d /root ops; "
	tryScript(t, "slurm_node.sh", []trial{
		{name: "confined, and open only to the admin and to jobs", node: cpu0, setup: ops + confining("23.11.4"), twice: true, anyCommands: true, afterwards: confinement,
			output: says("files\n@include common-auth\naccount [success=1 default=ignore] pam_succeed_if.so quiet user in root:ops # azrig-slurm\n" +
				"account required /lib/security/pam_slurm_adopt.so nodename=cpu0 # azrig-slurm\n@include common-account\n" +
				"session [success=1 default=ignore] pam_succeed_if.so quiet service = sshd user notin root:ops # azrig-slurm\nsession optional pam_systemd.so\n" +
				"AllowedSwapSpace=5\nConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainDevices=yes\n")},
		{name: "swap is limited too", node: cpu0, setup: ops + confining("23.11.4") + countsSwap, twice: true, anyCommands: true, afterwards: confinement,
			output: says("AllowedSwapSpace=5\nConstrainSwapSpace=yes\nConstrainCores=yes\n")},
		{name: "a site lets jobs swap", node: cpu0, setup: ops + confining("23.11.4") + countsSwap + "put /etc/slurm/cgroup.conf ConstrainSwapSpace=no",
			anyCommands: true, afterwards: confinement, output: says("ConstrainSwapSpace=no\nConstrainCores=yes\n")},
		{name: "the PAM module comes from where Slurm did", node: inSlurm("ubuntu-24.04", "cpu0"), setup: confining("25.05.4") + microsoftApt, anyCommands: true,
			afterwards: "cat /run/azrig/stand-ins", output: says("install slurm-smd-libpam-slurm-adopt=25.05.4-*\napt-mark hold slurm-smd-libpam-slurm-adopt\n")},
		{name: "a node that becomes a login node is opened", node: inSlurm("ubuntu-24.04", "cpu0", "AZRIG_SLURM_LOGINS=cpu0"), anyCommands: true,
			setup: confining("23.11.4") + "AZRIG_SLURM_LOGINS= bash slurm_node.sh; grep -q adopt /etc/pam.d/sshd", afterwards: confinement, output: says("files\n"+openToAll, "ConstrainCores=yes")},
		{name: "no memory controller", node: inSlurm("ubuntu-24.04", "cpu0"), setup: confining("23.11.4") + "put /sys/fs/cgroup/cgroup.controllers cpuset", anyCommands: true, afterwards: confinement,
			output: says("are not confined", "has no memory controller", "ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\n", "SLURM_CONF=/etc/slurm/slurmd.conf\n"+openToAll, "ConstrainCores=no")},
		{name: "a Slurm too old for its cgroup", node: inSlurm("ubuntu-22.04", "cpu0"), setup: confining("21.08.5"), anyCommands: true, output: says("Slurm 21.08.5 cannot use cgroup version 2")},
		{name: "fewer CPUs than the size", node: inSlurm("ubuntu-24.04", "cpu0"), setup: confining("23.11.4") + "quiet nproc 'echo 2'", anyCommands: true, output: says("it has 2 CPUs, and its size should have 4")},
		{name: "AlmaLinux, with GPUs", node: inSlurm("almalinux-9.6", "gpu0"), setup: slurmOf("22.05.9") + controllerOf("22.05.8") + "quiet nvidia-smi true",
			afterwards: "cat /etc/munge/munge.key /etc/slurm/gres.conf /etc/systemd/logind.conf.d/*; id -u slurm",
			output:     says("keyNodeName=gpu0 Name=gpu File=/dev/nvidia[0-7] Flags=nvidia_gpu_env\n[Login]\nRemoveIPC=no\n64030"),
			commands: slices.Concat(says(dnf+"install munge"), startingMunge(), forEPEL("almalinux-9.6"),
				says(dnf+"install slurm-22.05.* slurm-slurmd-22.05.*", dnf+"install pmix-devel"), startingNode)},
		{name: "ubuntu-hpc takes the controller's version", node: inSlurm("ubuntu-24.04", "cpu0"), setup: slurmOf("25.05.4") + controllerOf("25.05.4") + microsoftApt,
			commands: slices.Concat(says(apt+"update", apt+"install munge"), startingMunge(), says(apt+"update",
				apt+"install slurm-smd=25.05.4-* slurm-smd-client=25.05.4-* slurm-smd-slurmd=25.05.4-*", "apt-mark hold slurm-smd slurm-smd-client slurm-smd-slurmd"), startingNode)},
		{name: "AMD", node: inSlurm("ubuntu-24.04", "gpu0", "AZRIG_GPU_VENDOR=AMD"), anyCommands: true,
			setup:      slurmOf("23.11.4") + controller + "for n in {0..7}; do pci 0x1002 0x120000 $n; put /sys/bus/pci/devices/0x1002-$n/drm/renderD13$n; done",
			afterwards: "cat /etc/slurm/gres.conf", output: says("NodeName=gpu0 Name=gpu File=/dev/dri/renderD137 Flags=amd_gpu_env\n")},
		{name: "a Slurm from before Flags", node: inSlurm("almalinux-8.10", "gpu0"), setup: slurmOf("20.11.9") + controllerOf("20.11.9") + "quiet nvidia-smi true", anyCommands: true,
			afterwards: "cat /etc/slurm/gres.conf", output: says("File=/dev/nvidia[0-7]\n")},
		{name: "newer than the controller", node: inSlurm("ubuntu-24.04", "cpu0"), setup: slurmOf("23.11.4") + controllerOf("21.08.5"), anyCommands: true,
			exitCode: 1, output: says("cpu0 has Slurm 23.11.4, and its controller 21.08.5")},
		{name: "no driver", node: inSlurm("ubuntu-24.04", "gpu0"), setup: slurmOf("23.11.4") + controller, exitCode: 1, output: says("Run cuda_drivers.sh first"), anyCommands: true},
		{name: "a controller that is behind", node: inSlurm("ubuntu-24.04", "cpu0", "AZRIG_SLURM_STAMP=new"), setup: slurmOf("23.11.4") + controller,
			exitCode: 1, output: says("head still does not know the cluster as it is now"), anyCommands: true},
		{name: "a controller that is down", node: inSlurm("ubuntu-24.04", "cpu0"), setup: slurmOf("23.11.4") + "quiet ssh 'echo refused >&2; exit 255'",
			exitCode: 1, output: says("refused", "head gave no munge key"), anyCommands: true},
		{name: "no controller", exitCode: 1, output: says("needs a controller")},
	})
}

func TestSlurmLogin(t *testing.T) {
	const noClient = "absent sbatch; "
	tryScript(t, "slurm_login.sh", []trial{
		{name: "ubuntu-hpc", node: inSlurm("ubuntu-24.04", "door"), setup: noClient + slurmOf("25.05.4") + controllerOf("25.05.4") + microsoftApt,
			afterwards: "cat /etc/slurm/slurm.conf", output: says("NodeName=gpu0"),
			commands: slices.Concat(says(apt+"update", apt+"install munge"), startingMunge(),
				says(apt+"update", apt+"install slurm-smd=25.05.4-* slurm-smd-client=25.05.4-*", "apt-mark hold slurm-smd slurm-smd-client"))},
		{name: "one that was a node lets users in again", node: inSlurm("ubuntu-24.04", "door"), anyCommands: true,
			setup:      slurmOf("23.11.4") + controllerOf("23.11.4") + `put /etc/pam.d/sshd 'first\naccount required pam_slurm_adopt.so nodename=cpu0 # azrig-slurm\nlast'`,
			afterwards: "cat /etc/pam.d/sshd", output: says("first\nlast\n")},
		{name: "on a node", node: inSlurm("ubuntu-24.04", "cpu0", "AZRIG_SLURM_LOGINS=cpu0"), output: says("cpu0 runs a daemon of Slurm")},
		{name: "on the controller", node: inSlurm("ubuntu-24.04", "head"), output: says("head runs a daemon of Slurm")},
	})
}

func TestMunge(t *testing.T) {
	const key = "abcdefghijklmnopqrstuvwxyz123456"
	tryScript(t, "munge.sh", []trial{
		{name: "azhpc's argument", setup: "installed 'munge 1'", args: key, twice: true, afterwards: "cat /etc/munge/munge.key", output: says(key),
			commands: says("systemctl is-enabled munge", "systemctl start munge")},
		{name: "a unit that is not enabled", setup: "installed 'munge 1'", args: key,
			commands: says("systemctl is-enabled munge", "systemctl enable munge", "systemctl restart munge")},
		{name: "a short key", args: "short", exitCode: 1, output: says("at least 32 characters")},
	})
}
