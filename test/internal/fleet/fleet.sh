#!/bin/bash
# fleet: a throwaway cluster of real OpenSSH hosts on one Linux machine.
#
#   fleet up N DIR         start "jumpbox" and node001..nodeN (N <= 250)
#   fleet exec DIR CMD...  run CMD on the workstation
#   fleet reboot DIR HOST  power-cycle HOST, wait for its sshd, print the old boot id
#   fleet down DIR         stop everything and discard the hosts' disks
#
#   workstation --203.0.113.0/24-- jumpbox --bridge, 10.77.0.0/24-- nodes
#
# Nothing forwards packets and there is no default route. Each host has its own
# network, UTS, IPC, PID and mount namespaces, and its root is an in-memory
# overlay of this machine's. hpcadmin has passwordless sudo; `sudo reboot` keeps
# the disk, empties /tmp and /run, and changes boot_id. There is no systemd.
# This contains accidents; it is not a sandbox for hostile code.
#
# The workstation sees this machine's files, but its home is DIR/home.
# DIR must hold id_rsa. It gets id_rsa.pub, hosts ("name ip"), known_hosts, ssh_config and log:
#
#   fleet exec DIR ssh -F DIR/ssh_config node001 sudo id
#
# FLEET_BOOT_SECS (read by `up`, default 2) is how long a reboot takes.
# With FLEET_QUICK=true, logins do without a message of the day and OpenSSH's
# post-quantum key exchange, which are most of what they cost.
# Needs root, overlayfs, util-linux, iproute2, openssh-server and sudo, with
# /etc, /usr and /var on the root filesystem. Programs installed after `up`
# may not show on the hosts.
set -euo pipefail

PATH=$PATH:/usr/sbin:/sbin
self=$(readlink -f "${BASH_SOURCE[0]}")
admin=hpcadmin
lan=10.77.0
workstation_ip=203.0.113.1
public_ip=203.0.113.2

die() { echo "fleet: $*" >&2; exit 1; }
usage() { sed -n '4,7s/^# *//p' "$self" >&2; exit 2; }

# await SECONDS CMD...: poll until CMD succeeds.
await() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		((SECONDS < deadline)) || return 1
		sleep 0.05
	done
}

# Sets pid to the fleet's top process, and state to its private tmpfs as seen
# from outside. The start time guards against a recycled process id.
running() {
	local started stat
	{ read -r pid started <"$dir/pid" && read -ra stat <"/proc/$pid/stat"; } 2>/dev/null || return 1
	state=/proc/$pid/root$dir/state
	[[ ${stat[21]} == "$started" && ${stat[2]} != Z ]]
}
stopped() { ! running; }

quick() { [[ ${FLEET_QUICK:-} == true ]]; }

write_client_files() {
	local n=$1 i
	mkdir -p "$dir/state" "$dir/home/.ssh"
	ssh-keygen -y -f "$dir/id_rsa" >"$dir/id_rsa.pub"
	rm -f "$dir/home/.ssh/known_hosts" "$dir/known_hosts" "$dir/pid"
	{
		echo "jumpbox $lan.254"
		for ((i = 1; i <= n; i++)); do printf 'node%03d %s.%d\n' "$i" "$lan" "$i"; done
	} >"$dir/hosts"
	cat >"$dir/ssh_config" <<-END
		Host jumpbox
		  HostName $public_ip
		Host node* $lan.*
		  ProxyJump jumpbox
		Host *
		  User $admin
		  IdentityFile "$dir/id_rsa"
		  IdentitiesOnly yes
		  UserKnownHostsFile "$dir/known_hosts"
		  StrictHostKeyChecking yes
		  BatchMode yes
	END
	! quick || echo '  KexAlgorithms ecdh-sha2-nistp256' >>"$dir/ssh_config"
}

# The layer that every host shares, and the workstation's view of /etc.
write_layers() {
	local uid=2000 sftp=internal-sftp f
	while getent passwd $uid >/dev/null || getent group $uid >/dev/null; do uid=$((uid + 1)); done
	mkdir -p base/etc/pam.d base/usr/local/sbin ssh home/$admin/.ssh workstation

	{
		grep -v "^$admin:" /etc/passwd
		grep -q '^sshd:' /etc/passwd || echo 'sshd:x:999:65534::/run/sshd:/bin/false'
		echo "$admin:x:$uid:$uid::/home/$admin:/bin/bash"
	} >base/etc/passwd
	{ grep -v "^$admin:" /etc/group; echo "$admin:x:$uid:"; } >base/etc/group
	sed 's/:.*/:*:19000:0:99999:7:::/' base/etc/passwd >base/etc/shadow
	cat >base/etc/sudoers <<-END
		Defaults env_reset
		Defaults secure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
		root ALL=(ALL:ALL) ALL
		$admin ALL=(ALL:ALL) NOPASSWD: ALL
		@includedir /etc/sudoers.d
	END
	printf '%s: files\n' passwd group shadow hosts >base/etc/nsswitch.conf
	{ echo '127.0.0.1 localhost'; awk '{print $2, $1}' "$dir/hosts"; } >base/etc/hosts
	: >base/etc/resolv.conf
	! quick || grep -v pam_motd /etc/pam.d/sshd >base/etc/pam.d/sshd
	printf '#!/bin/sh\nkill -USR1 1\n' >base/usr/local/sbin/reboot
	chmod 600 base/etc/shadow
	chmod 440 base/etc/sudoers
	chmod 755 base/usr/local/sbin/reboot

	for f in /usr/lib/openssh/sftp-server /usr/libexec/openssh/sftp-server; do
		if [[ -x $f ]]; then sftp=$f; fi
	done
	cat >ssh/sshd_config <<-END
		HostKey /etc/ssh/ssh_host_ed25519_key
		PasswordAuthentication no
		KbdInteractiveAuthentication no
		UsePAM yes
		PrintMotd no
		AcceptEnv LANG LC_*
		Subsystem sftp $sftp
	END
	install -m 600 "$dir/id_rsa.pub" home/$admin/.ssh/authorized_keys
	chmod 700 home/$admin/.ssh
	chown -R $uid:$uid home/$admin

	# ssh finds ~ through passwd, not $HOME.
	home=$dir/home awk -F: -v OFS=: '$3 == 0 {$6 = ENVIRON["home"]} 1' /etc/passwd >workstation/passwd
	printf '127.0.0.1 localhost %s\n%s jumpbox\n' "$HOSTNAME" "$public_ip" >workstation/hosts
	cp base/etc/nsswitch.conf workstation/
}

new_netns() {
	touch "$1/net"
	unshare --net="$1/net" ip link set lo up
}

# add_address HOST DEVICE IP
add_address() {
	printf 'addr add %s/24 dev %s\nlink set %s up\n' "$3" "$2" "$2" | nsenter --net="$1/net" ip -batch -
}

create_host() {
	local name=$1 ip=$2 aliases=$1,$2
	mkdir -p "$name"/{upper/etc,work,root,roothome}
	chmod 700 "$name/roothome"
	cp -a ssh home "$name/"
	echo "$name" >"$name/upper/etc/hostname"
	ssh-keygen -q -t ed25519 -N '' -C '' -f "$name/ssh/ssh_host_ed25519_key"
	new_netns "$name"
	ip link add name "$name" up master br0 type veth peer name eth0 netns "$name/net"
	add_address "$name" eth0 "$ip"
	if [[ $name == jumpbox ]]; then
		aliases+=,$public_ip
		# New namespaces inherit this setting from the machine.
		nsenter --net=jumpbox/net sh -c 'echo 0 >/proc/sys/net/ipv4/ip_forward'
		ip link add name eth1 netns jumpbox/net type veth peer name eth0 netns workstation/net
		add_address jumpbox eth1 "$public_ip"
		add_address workstation eth0 "$workstation_ip"
	fi
	echo "$aliases $(<"$name/ssh/ssh_host_ed25519_key.pub")" >>"$dir/known_hosts"
}

# Boots a host, and again whenever it is rebooted or killed once up.
supervise() {
	while :; do
		nsenter --net="$1/net" unshare --uts --ipc --mount --pid --fork "$self" _host "$1" || true
		[[ -s $1/ready ]] || { touch failed; die "$1 did not boot"; }
		: >"$1/ready"
		sleep "${FLEET_BOOT_SECS:-2}"
	done
}

# PID 1 of the whole fleet. It holds the bridge and the tmpfs, so when it ends
# the kernel removes every process, mount and interface.
run_switch() {
	local stat name ip
	read -ra stat </proc/self/stat # still the machine's /proc
	echo "${stat[0]} ${stat[21]}" >"$dir/pid"
	umask 022
	mount -t proc proc /proc
	mount -t tmpfs -o mode=755 fleet "$dir/state"
	cd "$dir/state"
	write_layers
	new_netns workstation
	ip link add name br0 up type bridge
	while read -r name ip; do
		create_host "$name" "$ip"
		supervise "$name" </dev/null &
	done <"$dir/hosts"
	wait
}

# PID 1 of one host: build its root, enter it, and become run_init.
run_host() {
	local name=$1 root=$1/root stat
	read -ra stat </proc/self/stat # still the switch's /proc
	echo "${stat[0]}" >"$name/pid"
	echo "$name" >/proc/sys/kernel/hostname
	cat /proc/sys/kernel/random/uuid >"$name/boot_id"

	mount -t overlay -o "lowerdir=base:/,upperdir=$name/upper,workdir=$name/work" overlay "$root"
	mount --bind "$name/home" "$root/home"
	mount --bind "$name/roothome" "$root/root"
	mount --bind "$name/ssh" "$root/etc/ssh"
	mount -t tmpfs tmp "$root/tmp"
	mount -t tmpfs -o mode=755 run "$root/run"
	mount -t sysfs -o ro sysfs "$root/sys"
	mount -t proc proc "$root/proc"
	mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
	mount --bind -o ro "$name/boot_id" "$root/proc/sys/kernel/random/boot_id"
	[[ ! -e $root/proc/sysrq-trigger ]] || mount --bind /dev/null "$root/proc/sysrq-trigger"
	mount -t tmpfs -o mode=755 dev "$root/dev" # no disks
	cp -a /dev/{null,zero,full,random,urandom,tty,fd,stdin,stdout,stderr} "$root/dev/"
	mkdir "$root"/{dev/pts,dev/shm,run/sshd,run/lock,run/old}
	chmod 1777 "$root"/{dev/shm,run/lock}
	mount -t devpts -o newinstance,gid=5,mode=620,ptmxmode=666 devpts "$root/dev/pts"
	ln -s pts/ptmx "$root/dev/ptmx"

	exec 3>"$name/ready"
	cd "$root"
	pivot_root . run/old
	umount -l /run/old
	exec setpriv --bounding-set -sys_module,-sys_time,-sys_rawio,-sys_boot,-mknod,-syslog \
		env -i --default-signal PATH=/usr/sbin:/usr/bin:/sbin:/bin \
		bash -ec "$(declare -f await run_init); run_init"
}

run_init() {
	trap 'sleep 0.2; exit' USR1 # like systemd, let `reboot` return first
	/usr/sbin/sshd -E /var/log/sshd.log 3>&-
	await 60 test -s /run/sshd.pid # written once sshd listens
	cat /proc/sys/kernel/random/boot_id >&3
	exec 3>&- >/dev/null 2>&1
	while :; do
		sleep infinity &
		wait $! || true
	done
}

# Succeeds once every host is up, or as soon as that can no longer happen.
settled() {
	local name
	[[ -s $dir/pid ]] || return 1 # first, or a fleet that starts just now would count as one that has died
	running || return 0
	[[ ! -e $state/failed ]] || return 0
	while read -r name _; do [[ -s $state/$name/ready ]] || return 1; done <"$dir/hosts"
}

cmd_up() {
	local n=$1 tool
	if ! [[ $n =~ ^[1-9][0-9]{0,2}$ ]] || ((n > 250)); then die "N must be from 1 to 250"; fi
	# ssh hands its -F path to ProxyJump unquoted.
	[[ $dir =~ ^[[:alnum:]/._+,@-]+$ ]] || die "DIR must not contain spaces or shell characters"
	for tool in /usr/sbin/sshd ssh-keygen sudo ip unshare nsenter setpriv pivot_root flock; do
		command -v $tool >/dev/null || die "$tool is not installed"
	done
	mkdir -p "$dir"
	exec 9<"$dir"
	flock 9
	stopped || die "already up in $dir"
	write_client_files "$n"
	trap cmd_down EXIT
	setsid --fork unshare --net --mount --pid --fork "$self" _switch "$dir" </dev/null >"$dir/log" 2>&1 9<&-
	if ! await $((30 + n)) settled || stopped || [[ -e $state/failed ]]; then
		tail "$dir/log" >&2
		die "could not start; see $dir/log"
	fi
	trap - EXIT
}

cmd_exec() {
	running || die "not up in $dir"
	# shellcheck disable=SC2016
	exec nsenter --net="$state/workstation/net" unshare --mount bash -ec '
		mount -t tmpfs etc "$1/state"
		for f in hosts passwd nsswitch.conf; do
			cp "$2/workstation/$f" "$1/state/"
			mount --bind "$1/state/$f" "/etc/$f"
		done
		HOME=$1/home; shift 2; unset SSH_AUTH_SOCK; exec "$@"' fleet "$dir" "$state" "$@"
}

# The file is read once, since it is emptied when the host goes down.
rebooted() {
	local boot
	boot=$(<"$state/$1/ready")
	[[ $boot && $boot != "$2" ]]
}

cmd_reboot() {
	local name=$1 boot
	running || die "not up in $dir"
	[[ -f $state/$name/boot_id ]] || die "no such host: $name"
	await 120 test -s "$state/$name/ready" || die "$name is down"
	boot=$(<"$state/$name/ready")
	nsenter -t "$pid" --pid bash -c "kill -KILL $(<"$state/$name/pid")"
	await 120 rebooted "$name" "$boot" || die "$name did not come back; see $dir/log"
	echo "$boot"
}

cmd_down() {
	local p
	if running; then
		# Anything left on the workstation, such as ControlPersist masters.
		for p in /proc/[0-9]*; do
			if [[ $p/ns/net -ef $state/workstation/net && ${p#/proc/} != "$$" ]]; then
				kill -KILL "${p#/proc/}" 2>/dev/null || true
			fi
		done
		kill -KILL "$pid"
		await 60 stopped || die "process $pid did not stop"
	fi
	rm -f "$dir/pid"
}

case ${1:-}:$# in
_switch:2) (($$ == 1)) || usage; dir=$2; run_switch; exit ;;
_host:2) (($$ == 1)) || usage; run_host "$2" ;;
up:3) dir=$3; set -- up "$2" ;;
exec:[12]) usage ;;
exec:* | reboot:3 | down:2) dir=$2; set -- "$1" "${@:3}" ;;
*) usage ;;
esac
((EUID == 0)) || die "must run as root"
dir=$(readlink -m "$dir") || die "DIR is empty"
"cmd_$1" "${@:2}"
