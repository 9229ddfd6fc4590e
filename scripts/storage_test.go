package scripts_test

import (
	"testing"

	"azrig/internal/testenv"
)

// As on NVMe sizes, the OS disk is among the others, and / is mounted as /dev/root.
const nvme = "installed; disks nvme0n1=system nvme1n1=blank nvme2n1=blank nvme3n1=mounted nvme4n1=data; "

const stripe = "mdadm --create /dev/md10 --run --force --level=0 --raid-devices=2 /dev/nvme1n1 /dev/nvme2n1"

func TestCreateRAID0(t *testing.T) {
	refuses := func(name, args, phrase string) trial {
		return trial{name: name, setup: nvme, args: args, exitCode: 1, output: says(phrase)}
	}
	tryScript(t, "create_raid0.sh", []trial{
		{name: "a pattern takes only blank disks", node: on("ubuntu-24.04"), setup: nvme, args: "/dev/md10 '/dev/nvme*'", afterwards: "cat /etc/mdadm/mdadm.conf",
			output: says("leaving out /dev/nvme0n1, which holds the operating system", "/dev/nvme0n1p14, which is not a whole disk",
				"/dev/nvme3n1, which is mounted on /mnt", "/dev/nvme4n1, which holds data", "ARRAY /dev/md10"),
			commands: says(apt+"update", apt+"install mdadm", stripe, "update-initramfs -u")},
		{name: "azhpc's short names", node: on("almalinux-9.6"), setup: nvme, args: "md10 'nvme1n1 nvme2n1 nvme1n1'",
			commands: says(dnf+"install mdadm", stripe, "dracut -f")},
		{name: "twice", setup: nvme, args: "/dev/md10 '/dev/nvme*n1'", twice: true, output: says("Keeping the array")},
		refuses("the OS disk by name", "/dev/md10 /dev/nvme1n1 /dev/nvme0n1", "/dev/nvme0n1 holds the operating system"),
		refuses("the OS disk by a link", "/dev/md10 /dev/disk/azure/root", "/dev/disk/azure/root holds the operating system"),
		refuses("a blank part of the OS disk", "/dev/md10 /dev/nvme0n1p14", "is not a whole disk"),
		refuses("a pattern of only the OS disk", "/dev/md10 '/dev/nvme0*n1'", "no blank disk matches"),
		refuses("a disk in the array's place", "/dev/nvme0n1 /dev/nvme1n1", "the first argument is the array"),
		refuses("no such disk", "/dev/md10 '/dev/sd[c-d]'", "no device matches /dev/sd[c-d]"),
		{name: "an unknown OS disk", setup: nvme + "quiet findmnt 'exit 1'", args: "/dev/md10 '/dev/nvme*n1'", exitCode: 1, output: says("cannot tell which disk")},
	})
}

func TestMakeFilesystem(t *testing.T) {
	const reload = "systemctl daemon-reload"
	tryScript(t, "make_filesystem.sh", []trial{
		{name: "blank", node: on("almalinux-8.10"), setup: nvme, args: "/dev/nvme1n1", afterwards: "cat /etc/fstab; stat -c mode=%a /share",
			output:   says("UUID=id-nvme1n1 /share xfs defaults,noatime,nofail,x-systemd.device-timeout=5min 0 0", "mode=1777"),
			commands: says(dnf+"install xfsprogs", "mkfs -t xfs /dev/nvme1n1", reload, "mount /share")},
		{name: "twice", setup: nvme, args: "nvme1n1 ext4 /data", twice: true, afterwards: "echo lines=$(grep -c /data /etc/fstab)",
			output: says("Keeping the ext4 file system", "lines=1"), commands: says(reload)},
		{name: "other data", setup: nvme, args: "/dev/nvme4n1", exitCode: 1, output: says("holds data", "not formatted")},
		{name: "the OS disk", setup: nvme, args: "/dev/nvme0n1", exitCode: 1, output: says("holds the operating system")},
		{name: "the boot loader's partition", setup: nvme, args: "/dev/nvme0n1p14 ext4", exitCode: 1, output: says("is a partition of the OS disk")},
		{name: "a folder that the system needs", setup: nvme, args: "/dev/nvme1n1 ext4 /var", exitCode: 1, output: says("would hide /var/lib/azrig")},
		{name: "a folder with files", setup: nvme + "put /share/a", args: "/dev/nvme1n1 ext4", output: says("hides the files that /share has"), anyCommands: true},
		{name: "a mount that only claims success", setup: nvme + "fake mount", args: "/dev/nvme1n1 ext4", exitCode: 1, output: says("cannot mount /share"), anyCommands: true},
		{name: "systemd mounts it first", setup: nvme + "fake mount 'echo $1 >>/run/mounted; exit 32'", args: "/dev/nvme1n1 ext4",
			afterwards: "stat -c mode=%a /share", output: says("mode=1777"), commands: says("mkfs -t ext4 /dev/nvme1n1", reload, "mount /share")},
		{name: "a relative folder", setup: nvme, args: "/dev/nvme1n1 xfs share", exitCode: 1, output: says("must be an absolute path")},
	})
}

// serving lists what starts the NFS server: the action is restart at first, and start later.
func serving(action string, before ...string) []string {
	return append(before, "systemctl daemon-reload", "systemctl enable azrig-scratch nfs-server", "systemctl "+action+" nfs-server", "exportfs -ra")
}

const (
	subnets = "AZRIG_NFS_CLIENTS=10.2.1.0/24,10.2.4.0/22"
	// enforcing gives a node SELinux, whose list of rules follows what is added.
	enforcing = `quiet getenforce 'echo Enforcing'; fake setsebool; fake restorecon
		quiet semanage '[[ $2 != -l ]] || exec cat /run/rules; echo "$5 = $4" >>/run/rules; echo semanage "$*" >>/run/azrig/stand-ins'; : >/run/rules; `
)

func TestNFSServer(t *testing.T) {
	const show = "cat /etc/exports.d/*; readlink /apps /scratch; echo threads=$(grep -c ^threads /etc/nfs.conf)"
	const have = "installed 'nfs-utils 2' 'nfs-kernel-server 2'; "
	ubuntu := on("ubuntu-22.04", subnets)
	tryScript(t, "install-nfsserver.sh", []trial{
		{name: "Ubuntu", node: ubuntu, setup: "installed", twice: true, afterwards: show, commands: serving("start", apt+"update", apt+"install nfs-kernel-server"),
			output: says("/share/home 10.2.1.0/24(rw,sync,root_squash,no_subtree_check) 10.2.4.0/22(rw,sync,root_squash,no_subtree_check)\n",
				"/share/apps 10.2.1.0/24(rw,sync,no_root_squash", "/share/apps\n/mnt/resource/scratch\nthreads=1")},
		{name: "AlmaLinux, elsewhere", node: on("almalinux-9.6", subnets), setup: "installed", args: "/srv/nfs/", afterwards: show + "; readlink /share/home",
			output: says("/srv/nfs/data 10.2.1.0/24(", "\n/srv/nfs/home\n"), commands: serving("restart", dnf+"install nfs-utils")},
		{name: "settings", node: ubuntu, setup: have, args: "clients=10.9.0.7 squash=data,scratch", afterwards: show, commands: serving("restart"),
			output: says("/share/data 10.9.0.7(rw,sync,root_squash,no_subtree_check)\n", "/share/home 10.9.0.7(rw,sync,no_root_squash", "scratch 10.9.0.7(rw,sync,root_squash")},
		{name: "a root that all may write in", node: ubuntu, setup: have + "install -d -m 777 /share /share/home", afterwards: "stat -c %a /share /share/home | xargs",
			output: says("1777 1777"), commands: serving("restart")},
		{name: "SELinux", node: on("almalinux-9.6", subnets), setup: have + enforcing, args: "/srv",
			commands: serving("restart", "semanage fcontext -a -e /home /srv/home", "restorecon /srv/home", "restorecon /srv", "restorecon -R /srv/home")},
		{name: "no clients", exitCode: 1, output: says("clients= must list")},
		{name: "options among the clients", args: "'clients=*(rw)'", exitCode: 1, output: says("clients= must list")},
		{name: "an unknown folder", node: ubuntu, args: "squash=homes", exitCode: 1, output: says("squash= takes none")},
		{name: "an unknown setting", node: ubuntu, args: "/srv client=a", exitCode: 1, output: says("not 'client=a'")},
	})
}

func TestNFSServerWithDisks(t *testing.T) {
	const have = "export " + subnets + "; installed 'mdadm 4' 'xfsprogs 5' 'nfs-utils 2'; "
	tryScript(t, "nfsserver.sh", []trial{
		{name: "several", node: on("almalinux-9.6"), setup: nvme + have + "disks nvme5n1=local",
			commands: serving("restart", stripe, "dracut -f", "mkfs -t xfs /dev/md10", "systemctl daemon-reload", "mount /share")},
		{name: "none", node: on("almalinux-9.6"), setup: have + "disks sda=system", twice: true, output: says("/share is on the OS disk"), commands: serving("start")},
		{name: "a disk that an earlier run could not mount", setup: have + "disks sda=system sdb=xfs; put /etc/fstab 'UUID=id-sdb /share xfs nofail 0 0'; fake mount",
			exitCode: 1, output: says("cannot mount /share"), commands: says("mount /share")},
		{name: "another step's array", setup: have + "disks sda=system md10=mounted", exitCode: 1, output: says("/dev/md10 is mounted elsewhere")},
		{name: "an unknown OS disk", setup: nvme + have + "quiet findmnt 'exit 1'", exitCode: 1, output: says("cannot tell which disk")},
	})
}

func TestNFSClient(t *testing.T) {
	mounts := func(before ...string) []string {
		for _, folder := range says("/share/home", "/apps", "/data", "/scratch") {
			before = append(before, "systemctl daemon-reload", "mount "+folder)
		}
		return before
	}
	tryScript(t, "nfsclient.sh", []trial{
		{name: "Ubuntu", node: on("ubuntu-24.04"), setup: "installed; fake mount", args: "head", twice: true, afterwards: "cat /etc/fstab; echo lines=$(grep -c head: /etc/fstab)",
			output: says("head:/share/home /share/home nfs hard,", "head:/mnt/resource/scratch /scratch", "lines=4"), commands: mounts(apt+"update", apt+"install nfs-common")},
		{name: "AlmaLinux", node: on("almalinux-9.6"), setup: "installed; fake mount; fake setsebool; quiet getenforce 'echo Enforcing'", args: "10.0.0.4 /srv",
			commands: append(mounts(dnf+"install nfs-utils"), "setsebool -P use_nfs_home_dirs 1")},
		{name: "on the server", node: on("ubuntu-24.04", "AZRIG_HOST=head"), args: "head", output: says("This is the server")},
		{name: "folders that are taken", node: on("ubuntu-24.04", "AZRIG_NFS_TAKEN=/data /scratch"), setup: "installed 'nfs-common 1'; fake mount", args: "head",
			afterwards: "echo mounts $(awk '/^head:/ { print $2 }' /etc/fstab).", output: says("mounts /share/home /apps."), anyCommands: true},
		{name: "a failed mount", setup: "fake mount 'exit 32'", args: "head", exitCode: 1, output: says("cannot mount head:/share/home on /share/home"), anyCommands: true},
		{name: "an empty host list", args: "''", exitCode: 1, output: says("of one NFS server")},
	})
}

func TestLocalUser(t *testing.T) {
	testenv.Programs(t, "ssh", "ssh-keygen")
	const smallKeys = `quiet ssh-keygen 'exec /usr/bin/ssh-keygen -b 1024 "$@"'; mv bin/ssh-keygen /usr/local/bin; ` // which take a twentieth of the time
	const admin = smallKeys + "useradd -m boss; put /home/boss/.ssh/authorized_keys 'ssh-rsa operator'; "
	const hadSudo = "put /etc/sudoers.d/hpcuser 'hpcuser ALL=(ALL) NOPASSWD: ALL'"
	const rule = `echo "rule: $(cat /etc/sudoers.d/hpcuser 2>/dev/null)."`
	const unchecked = `StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR`
	server := on("ubuntu-24.04", "AZRIG_HOST=head", "AZRIG_ADMIN_USER=boss")
	tryScript(t, "localuser.sh", []trial{
		{name: "on the server", node: server, setup: admin, args: "head", twice: true,
			afterwards: "cd ~hpcuser/.ssh; echo keys=$(wc -l <authorized_keys); tail -1 authorized_keys; echo blocks=$(grep -c azrig: config)",
			output:     says("has the id 2000", "keys=2\nssh-rsa operator (azrig)\nblocks=1")},
		{name: "a home that has outlived its operators", node: server, args: "head",
			setup:      admin + `put /share/home/hpcuser/.ssh/authorized_keys 'ssh-rsa gone azrig-admin\nssh-rsa own'`,
			afterwards: "echo keys: $(grep -v hpcuser ~hpcuser/.ssh/authorized_keys).", output: says("keys: ssh-rsa own ssh-rsa operator (azrig).")},
		{name: "a home that has outlived its cluster", node: server, args: "head",
			setup: admin + `put ~boss/.ssh/authorized_keys 'ssh-rsa founder\nssh-rsa old azrig-cluster'; bash localuser.sh head
				echo ssh-rsa own >>~hpcuser/.ssh/authorized_keys; put ~boss/.ssh/authorized_keys 'ssh-rsa operator'`,
			afterwards: "echo keys: $(grep -v hpcuser ~hpcuser/.ssh/authorized_keys).", output: says("keys: ssh-rsa own ssh-rsa operator (azrig).")},
		{name: "copies that were not marked", node: server, args: "head",
			setup:      admin + `put /share/home/hpcuser/.ssh/authorized_keys 'ssh-rsa operator\nssh-rsa old azrig-cluster'`,
			afterwards: "echo keys: $(grep -v hpcuser ~hpcuser/.ssh/authorized_keys).", output: says("keys: ssh-rsa operator (azrig).")},
		{name: "on a client", args: "head", afterwards: "ls /share/home || " + rule, output: says("has the id 2000", "rule: .")},
		{name: "with sudo", args: "head sudo=yes", afterwards: rule, output: says("rule: hpcuser ALL=(ALL) NOPASSWD: ALL.")},
		{name: "sudo is taken back", setup: hadSudo, args: "head", afterwards: rule, output: says("no longer has sudo", "rule: .")},
		{name: "a site's own rule", setup: "put /etc/sudoers.d/hpcuser 'hpcuser ALL=/bin/id'", args: "head", afterwards: rule, output: says("rule: hpcuser ALL=/bin/id.")},
		{name: "host keys were not checked", node: server, args: "head",
			setup: admin + `put /share/home/hpcuser/.ssh/config '# Nodes come and go under the same names, so their keys are not kept.\n` +
				`Host * !*.* !*:*\n` + unchecked + `\nHost 10.*\n` + unchecked + `\nHost mine\nPort 2222'`,
			afterwards: "ssh -G -F ~hpcuser/.ssh/config mine", output: says("\nport 2222\n", "stricthostkeychecking accept-new", "userknownhostsfile /root/.ssh/known_hosts")},
		{name: "a link in the home gives no power", node: server, args: "head",
			setup:      admin + "bash localuser.sh head; put /etc/target intact; ln -s /etc/target ~hpcuser/.ssh/authorized_keys.new; chmod 444 /etc/target",
			afterwards: `echo "target: $(</etc/target)."`, exitCode: 1, output: says("target: intact.")},
		{name: "SELinux on the server", node: server, setup: admin + enforcing, args: "head",
			commands: says("semanage fcontext -a -e /home /share/home", "restorecon /share/home", "restorecon /share", "restorecon -R /share/home/hpcuser")},
		{name: "SELinux has the rule already", node: server, setup: admin + enforcing, args: "head", twice: true,
			commands: says("restorecon /share/home", "restorecon /share", "restorecon -R /share/home/hpcuser")},
		{name: "SELinux on a client", setup: enforcing, args: "head", commands: says("setsebool -P use_nfs_home_dirs 1")},
		{name: "a taken id", setup: "useradd -u 2000 other", args: "head", exitCode: 1, output: says("the user id 2000 is taken")},
		{name: "two servers", args: "head other", exitCode: 1, output: says("optionally sudo=yes")},
	})
}

func TestInstallAzureCLI(t *testing.T) {
	const later = `absent az; downloads; installed; for tool in apt-get dnf; do fake $tool 'ln -sf /bin/true $RIG/bin/az'; done`
	tryScript(t, "install-azcli.sh", []trial{
		{name: "Ubuntu", node: on("ubuntu-24.04"), setup: later + "; echo VERSION_CODENAME=noble >>/etc/os-release", afterwards: "cat /etc/apt/sources.list.d/azure-cli.list",
			output: says("/repos/azure-cli/ noble main"), commands: says("curl https://packages.microsoft.com/keys/microsoft.asc", apt+"update", apt+"install azure-cli")},
		{name: "AlmaLinux", node: on("almalinux-9.6"), setup: later, afterwards: "cat /etc/yum.repos.d/azure-cli.repo", output: says("/rhel/9/prod/"), commands: says(dnf + "install azure-cli")},
		{name: "twice", setup: later, twice: true, output: says("Keeping the installed")},
	})
}

func TestDockerSetup(t *testing.T) {
	const ready, start = "absent dockerd; installed; downloads; useradd ann", "systemctl enable --now docker"
	tryScript(t, "docker_setup.sh", []trial{
		{name: "Ubuntu", node: on("ubuntu-24.04"), setup: ready, args: `acr 'p$ w' ann`, twice: true, commands: says(apt+"update", apt+"install docker.io", start),
			afterwards: `f=/etc/profile.d/azhpc_docker.sh; . $f; echo "$DOCKER_PASSWORD $(stat -c %a $f)"; getent group docker`, output: says("p$ w 640", ":ann")},
		{name: "AlmaLinux", node: on("almalinux-8.10", "AZRIG_ADMIN_USER=ann"), setup: ready,
			commands: says("curl https://download.docker.com/linux/centos/docker-ce.repo", dnf+"install docker-ce", start)},
		{name: "no such user", args: "nobody-here", exitCode: 1, output: says("no user of that name")},
	})
}
