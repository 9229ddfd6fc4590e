# shellcheck shell=bash
# Shared by azrig's built-in scripts, which must also run under bash 4.2.

set -euo pipefail
# Messages are matched below, and sudo on some systems leaves /usr/sbin out.
export LC_ALL=C DEBIAN_FRONTEND=noninteractive PATH="$PATH:/usr/sbin:/sbin"
# Stops Ubuntu from restarting services, sshd among them, after an install.
export NEEDRESTART_SUSPEND=1

say() { printf '%s\n' "$*"; }
warn() { printf 'warning: %s\n' "$*" >&2; }
die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}
have() { command -v "$1" >/dev/null; }

require_root() {
	((EUID == 0)) || die "${0##*/} must run as root. Set sudo = true on its step."
}

os_release() {
	# shellcheck source=/dev/null
	(source /etc/os-release && say "${!1:-}")
}

# Sets OS_ID, OS_VERSION, OS_MAJOR and OS_FAMILY (deb or el).
detect_os() {
	[[ -r /etc/os-release ]] || die "/etc/os-release is missing, so the distribution is unknown."
	OS_ID=$(os_release ID)
	OS_VERSION=$(os_release VERSION_ID)
	OS_MAJOR=${OS_VERSION%%.*}
	case $OS_ID in
	ubuntu | debian) OS_FAMILY=deb ;;
	almalinux | rocky | rhel | centos) OS_FAMILY=el ;;
	*) die "${0##*/} does not support $OS_ID $OS_VERSION. Use Ubuntu, Debian, AlmaLinux, Rocky Linux or RHEL, or put your own ${0##*/} in scripts/." ;;
	esac
	if [[ $OS_FAMILY$OS_MAJOR == el7 ]]; then
		warn "$OS_ID 7 is end-of-life: it gets no fixes and its package mirrors may be gone. Move to AlmaLinux 9 or Ubuntu 24.04."
	fi
}

# Succeeds if this system is among the SYSTEMS that the script declares. Each is
# an ID from os-release, alone or with a version, as in debian or almalinux-9.
# A plan reads that declaration too, so keep it on one line. Call detect_os first.
is_declared_system() {
	local system
	for system in $SYSTEMS; do
		[[ $system != "$OS_ID" && $system != "$OS_ID-$OS_MAJOR" && $system != "$OS_ID-$OS_VERSION" ]] || return 0
	done
	return 1
}

# Runs a package command. While another program, such as an unattended upgrade,
# holds the lock, it tries again for up to AZRIG_LOCK_TIMEOUT seconds.
when_unlocked() {
	local limit=${AZRIG_LOCK_TIMEOUT:-600} start=$SECONDS log status
	local held='Could not get lock|locked by another process|already locked by|holding the yum lock'
	[[ $limit =~ ^(0|[1-9][0-9]*)$ ]] || die "AZRIG_LOCK_TIMEOUT must be a number of seconds, not '$limit'."
	log=$(mktemp)
	while :; do
		status=0
		"$@" </dev/null 2>&1 | tee "$log" || status=$?
		if ((status == 0)) || ! grep -Eq "$held" "$log"; then
			rm -f "$log"
			return "$status"
		fi
		if ((SECONDS - start >= limit)); then
			rm -f "$log"
			die "another program still holds the package lock after ${limit}s. Let it finish, or raise AZRIG_LOCK_TIMEOUT in the step's env."
		fi
		say "Waiting for another program to release the package lock (at most ${limit}s)."
		sleep 5
	done
}

# Runs apt-get, dnf or yum without questions. Left alone, the last two would
# wait for a lock for ever, and yum would pass over a package that it cannot find.
packages() {
	case $OS_FAMILY$OS_MAJOR in
	deb*) when_unlocked apt-get -y -o DPkg::Lock::Timeout=30 -o Dpkg::Options::=--force-confold "$@" ;;
	el7) when_unlocked yum -y --setopt=exit_on_lock=True --setopt=skip_missing_names_on_install=False "$@" ;;
	*) when_unlocked dnf -y --setopt=exit_on_lock=True "$@" ;;
	esac
}

# dnf and yum refresh their lists by themselves.
refresh_packages() {
	[[ $OS_FAMILY != deb ]] || packages update
}

# Prints "name version" for each installed package.
installed_packages() {
	if [[ $OS_FAMILY == deb ]]; then
		dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' | sed -n 's/^installed //p'
	else
		rpm -qa --qf '%{NAME} %{VERSION}\n'
	fi
}

enable_epel() {
	if [[ $OS_ID == rhel ]]; then
		packages install "https://dl.fedoraproject.org/pub/epel/epel-release-latest-$OS_MAJOR.noarch.rpm"
	else
		packages install epel-release
	fi
}

# Some of EPEL's packages, Slurm and DKMS among them, need those of CodeReady
# Builder, which the rebuilds of version 8 call PowerTools.
enable_epel_and_crb() {
	((OS_MAJOR == 7)) || packages install dnf-plugins-core
	enable_epel
	case $OS_ID-$OS_MAJOR in
	*-7) ;;
	rhel-*) when_unlocked crb enable ;;
	*-8) when_unlocked dnf config-manager --set-enabled powertools ;;
	*) when_unlocked dnf config-manager --set-enabled crb ;;
	esac
}

# Prints the device id of each PCI function with this vendor and a class that
# matches this pattern. It reads sysfs, because a plain image may lack lspci.
pci_devices() {
	local vendor=$1 class=$2 device
	for device in /sys/bus/pci/devices/*; do
		if [[ -r $device/vendor && $(<"$device/vendor") == "$vendor" && $(<"$device/class") =~ ^$class ]]; then
			say "$(<"$device/device")"
		fi
	done
}

# Succeeds if the running kernel has this module, built in or loadable.
kernel_has() {
	[[ -d /sys/module/$1 ]] || modinfo "$1" >/dev/null 2>&1 ||
		grep -qs "/$1\.ko" "/lib/modules/$(uname -r)/modules.builtin"
}

# Sets KEY=VALUE in a file of such lines.
set_option() {
	local file=$1 key=$2 value=$3
	if grep -q "^$key=" "$file"; then
		sed -i --follow-symlinks "s/^$key=.*/$key=$value/" "$file"
	else
		printf '\n%s=%s\n' "$key" "$value" >>"$file"
	fi
}

# download URL FILE [ADVICE] leaves no part of a file behind. No redirect leads it off HTTPS,
# which is all that vouches for most of these files.
download() {
	have curl || { refresh_packages && packages install curl ca-certificates; }
	mkdir -p "${2%/*}"
	curl -fsSL --proto =https --retry 5 --max-time 900 -o "$2.part" "$1" || {
		rm -f "$2.part"
		die "cannot download $1. Check that this machine can reach the internet.${3:+ $3}"
	}
	chmod 644 "$2.part"
	mv "$2.part" "$2"
}

secure_boot() {
	local variable=/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
	if [[ -r $variable ]]; then
		[[ $(od -An -tu1 "$variable") == *" 1" ]]
	else
		have mokutil && [[ $(mokutil --sb-state 2>&1) == *"SecureBoot enabled"* ]]
	fi
}

refuse_secure_boot() {
	! secure_boot ||
		die "Secure Boot is on, so the kernel would refuse the modules that this install builds. Turn Secure Boot off for this machine, or use an image with a signed driver."
}

# Installs what DKMS needs to build a module for the running kernel.
prepare_for_dkms() {
	local headers=("linux-headers-$(uname -r)")
	[[ $OS_FAMILY == deb ]] || headers=("kernel-devel-$(uname -r)" kernel-headers)
	refresh_packages
	packages install "${headers[@]}" ||
		die "cannot install the headers of the running kernel, $(uname -r). Mirrors drop old ones: run update_kernel.sh with reboot = true first."
	[[ $OS_FAMILY != el ]] || enable_epel_and_crb
}

# Loads a module that DKMS builds. One installed under an earlier kernel has yet
# to be built for this one.
load_module() {
	local answer cause="See dmesg, and make.log under /var/lib/dkms."
	modprobe "$1" && return
	answer=$(dkms autoinstall 2>&1; modprobe "$1" 2>&1) && return
	say "$answer"
	if [[ $answer == *"Key was rejected"* || $answer == *"key not available"* ]] || secure_boot; then
		cause="Secure Boot is the likely cause: it refuses modules built on the machine. Turn it off."
	fi
	die "the module $1 does not load into kernel $(uname -r). $cause"
}

# The initramfs has its own copy of /etc/modprobe.d.
rebuild_initramfs() {
	if [[ $OS_FAMILY == deb ]]; then update-initramfs -u; else dracut -f; fi
}

warn_of_gpu_count() {
	[[ ${AZRIG_GPU_COUNT:-$1} == "$1" ]] || warn "this size should have $AZRIG_GPU_COUNT GPUs, so a health check will fail."
}

# Installs those of the packages that are missing.
need_packages() {
	local name lacking=() installed
	installed=$'\n'$(installed_packages || true)
	for name; do
		[[ $installed == *$'\n'"$name "* ]] || lacking+=("$name")
	done
	((${#lacking[@]})) || return 0
	refresh_packages
	packages install "${lacking[@]}"
}

# write_file PATH MODE [OWNER] takes standard input, and never leaves part of it.
write_file() {
	mkdir -p "${1%/*}"
	(umask 077 && cat >"$1.azrig")
	chmod "$2" "$1.azrig"
	[[ -z ${3:-} ]] || chown "$3:" "$1.azrig"
	mv -f "$1.azrig" "$1"
}

# Succeeds if a name or an address is this machine's.
is_this_host() {
	local name=${1%%.*} own=${HOSTNAME%%.*}
	[[ ${name,,} == "${own,,}" || $1 == "${AZRIG_HOST:-}" || " $(hostname -I) " == *" $1 "* ]]
}

# await SECONDS COMMAND... repeats a command until it succeeds. If the time runs
# out, it shows what the last try printed.
await() {
	local deadline=$((SECONDS + $1)) answer
	until answer=$("${@:2}" 2>&1); do
		((SECONDS < deadline)) || { say "$answer" >&2 && return 1; }
		sleep 1
	done
}
