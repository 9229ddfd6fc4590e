#!/bin/bash
# Makes the host a Slurm node, with the controller's key and configuration.
# shellcheck source-path=SCRIPTDIR source=azrig-library.sh
source "$(dirname "${BASH_SOURCE[0]}")/azrig-library.sh" || exit
# shellcheck source-path=SCRIPTDIR source=azrig-slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/azrig-slurm.sh" || exit

# AZRIG_SLURM_LOGINS names, with spaces, the nodes that are login nodes too.

# check_version NODE CONTROLLER. Slurm allows a node some older releases, and no newer one.
check_version() {
	local difference="$AZRIG_HOST has Slurm $1, and its controller $2. Give both the same image."
	(($(release_of "$1") <= $(release_of "$2"))) || die "$difference"
	(($(release_of "$1") == $(release_of "$2"))) || warn "$difference"
}

gpu_files() {
	local count=$1 device cards=()
	if [[ ${AZRIG_GPU_VENDOR:-} != AMD ]]; then
		# The driver makes its device files on first use.
		nvidia-smi -L >/dev/null || die "this node has $count GPUs, but nvidia-smi does not work. Run cuda_drivers.sh first."
		if ((count > 1)); then say "/dev/nvidia[0-$((count - 1))]"; else say /dev/nvidia0; fi
		return
	fi
	for device in /sys/bus/pci/devices/*/drm/renderD*; do
		[[ ! -e $device || $(<"${device%/drm/*}/vendor") != 0x1002 ]] || cards+=("/dev/dri/${device##*/}")
	done
	((${#cards[@]} == count)) || die "this node should have $count GPUs, but the driver shows ${#cards[@]}. Run rocm_drivers.sh first."
	printf '%s\n' "${cards[@]}"
}

# why_unconfined CONF prints what keeps this machine from confining jobs, if anything does.
why_unconfined() {
	local controller cpus groups=/sys/fs/cgroup
	for controller in cpuset memory; do
		grep -qsw "$controller" "$groups/cgroup.controllers" || [[ -e $groups/$controller/tasks ]] ||
			{ say "its cgroup has no $controller controller" && return; }
	done
	cpus=$(sed -n "s/^NodeName=$AZRIG_HOST .*\bCPUs=\([0-9]*\).*/\1/p" <<<"$1")
	if [[ -e $groups/cgroup.controllers ]] && (($(release_of "$version") < 2205)); then
		say "Slurm $version cannot use cgroup version 2, as 22.05 and later can"
	elif systemd-detect-virt --quiet --private-users 2>/dev/null; then
		say "it is in a user namespace, where no cgroup can keep devices from a job"
	elif (($(nproc --all) < ${cpus:-0})); then
		say "it has $(nproc --all) CPUs, and its size should have $cpus"
	fi
}

# Reads slurm.conf, and replaces the plugins that need cgroups or the size's CPUs.
without_cgroups() {
	sed -E 's|^(ProctrackType=).*cgroup.*|\1proctrack/linuxproc|I; s|^(TaskPlugin=).*cgroup.*|\1task/none|I; s|^(JobAcctGatherType=).*cgroup.*|\1jobacct_gather/linux|I'
}

# A slurmd that does less has a file to itself, since its host may be the
# controller, whose slurm.conf the other nodes take.
write_own_conf() {
	rm -f /etc/slurm/slurmd.{conf,env}
	[[ $own_conf != "$conf" ]] || return 0
	write_file /etc/slurm/slurmd.conf 644 <<<"$own_conf"
	write_file /etc/slurm/slurmd.env 644 <<<SLURM_CONF=/etc/slurm/slurmd.conf
}

# Told to limit swap where the kernel cannot, slurmd would not start.
can_limit_swap() {
	[[ -e /sys/fs/cgroup/system.slice/memory.swap.max || -e /sys/fs/cgroup/memory/memory.memsw.limit_in_bytes ]]
}

# write_cgroup_conf yes|no says whether to confine jobs, and keeps the file's other settings.
write_cgroup_conf() {
	local file=/etc/slurm/cgroup.conf others
	others=$(grep -Esiv '^[[:space:]]*Constrain(Cores=|RAMSpace=|Devices=|SwapSpace=yes)' "$file" || true)
	if [[ $1 == yes ]] && can_limit_swap && ! grep -Eqi '^[[:space:]]*ConstrainSwapSpace=' <<<"$others"; then
		others+=$'\n'ConstrainSwapSpace=yes
	fi
	# Slurm would take a mix of both cgroup versions for version 2, and then stop.
	if (($(release_of "$version") >= 2205)) && grep -qv '^0::' /proc/self/cgroup && ! grep -qi ^CgroupPlugin= <<<"$others"; then
		others+=$'\n'CgroupPlugin=cgroup/v1
	fi
	printf '%s\n' "$others" Constrain{Cores,RAMSpace,Devices}="$1" | grep . | write_file "$file" 644
}

# insert_once FILE PATTERN LINES puts them before the first line that matches, in place of any earlier ones.
insert_once() {
	local text
	text=$(LINES_OF_PAM=$3 awk -v mark="$pam_mark" -v pattern="$2" '
		$0 ~ mark "$" { next }
		!done && $0 ~ pattern { count = split(ENVIRON["LINES_OF_PAM"], own, "\n"); for (done = 1; done <= count; done++) print own[done], mark }
		{ print }' "$1")
	write_file "$(realpath "$1")" 644 <<<"$text"
}

# SSH then admits a user only into a job of theirs. The lines come first, since on EL
# a local user never reaches the end of the stack. pam_systemd would move the login out of the job.
# Without nodename, the module admits everyone on a host whose own name is not its name in Slurm.
admit_only_jobs() {
	local module file exempt=root:$AZRIG_ADMIN_USER
	install_slurm_extra pam "$version"
	module=$(find /lib/security /lib64/security /usr/lib/*/security /usr/local/lib*/security -name pam_slurm_adopt.so -print -quit 2>/dev/null || true)
	if [[ -z $module ]]; then
		warn "this Slurm has no pam_slurm_adopt, so users can log in to $AZRIG_HOST without a job."
		return
	fi
	insert_once /etc/pam.d/sshd '^(-?account|@include common-account)' \
		"account [success=1 default=ignore] pam_succeed_if.so quiet user in $exempt"$'\n'"account required $module nodename=$AZRIG_HOST"
	for file in /etc/pam.d/{common-session,password-auth}; do
		[[ ! -e $file ]] || insert_once "$file" '^-?session.*pam_systemd[.]so' \
			"session [success=1 default=ignore] pam_succeed_if.so quiet service = sshd user notin $exempt"
	done
}

# can_adopt CONF succeeds if a login can be put into a job, and this is no login host.
can_adopt() {
	local pattern
	[[ " ${AZRIG_SLURM_LOGINS:-} $AZRIG_SLURM_CONTROLLER_NAME " != *" $AZRIG_HOST "* ]] || return
	for pattern in 'ProctrackType=.*cgroup' 'TaskPlugin=.*cgroup' 'PrologFlags=.*contain'; do
		grep -qi "^$pattern" <<<"$1" || return
	done
}

write_unit() {
	local options="-N $AZRIG_HOST"
	# Slurm waits for a node that it asked for to report a new boot.
	[[ $AZRIG_SLURM_STAMP ]] || options+=" -b"
	write_file /etc/systemd/system/slurmd.service.d/azrig.conf 644 <<-EOT
		[Service]
		Environment="SLURMD_OPTIONS=$options"
		EnvironmentFile=-/etc/slurm/slurmd.env
		ExecStartPre=-/usr/bin/env sh -c '! command -v nvidia-smi || nvidia-smi -L'
		Restart=on-failure
		RestartSec=5
	EOT
}

# logind would delete a user's shared memory at their last logout, under a running job.
keep_shared_memory() {
	write_file /etc/systemd/logind.conf.d/azrig-slurm.conf 644 <<<$'[Login]\nRemoveIPC=no'
	systemctl try-restart systemd-logind
}

# What the controller heard from an earlier slurmd does not count.
registered() {
	local node
	node=$(SLURM_TIME_FORMAT=%s scontrol show node "$AZRIG_HOST") || return
	say "$node"
	[[ ! $node =~ SlurmdStartTime=([0-9]+) ]] || ((BASH_REMATCH[1] >= began)) || return
	[[ ! $node =~ SlurmdStartTime=None|State=[A-Z_+]*(\*|UNKNOWN|NOT_RESPONDING|INVALID_REG) ]]
}

(($# == 0)) || die "slurm_node.sh takes no arguments. Give settings to slurm_controller.sh."
require_root
require_cluster
detect_os
join_cluster slurmd
wanted=$version
version=$(version_of slurmd)
check_version "$version" "$wanted"
conf=$(current_conf)
own_conf=$conf
lack=$(why_unconfined "$conf")
[[ -z $lack ]] || own_conf=$(without_cgroups <<<"$conf")
gpus=$(awk -v node="NodeName=$AZRIG_HOST" '$1 == node && match($0, /Gres=gpu:[0-9]+/) { print substr($0, RSTART + 9, RLENGTH - 9) }' <<<"$conf")
[[ -z $gpus ]] || files=$(gpu_files "$gpus")

turn_services on
keep_previous_files
write_file /etc/slurm/slurm.conf 644 <<<"$conf"
write_own_conf
write_topology "$conf"
if [[ $gpus ]]; then
	# The controller has the other nodes in this file, and may be a node too.
	others=$(grep -s '^NodeName=' /etc/slurm/gres.conf | grep -v "^NodeName=$AZRIG_HOST " || true)
	awk -v node="$AZRIG_HOST" -v flags="$(gpu_flags "$version" "${AZRIG_GPU_VENDOR:-}")" \
		'/^\// { $0 = "NodeName=" node " Name=gpu File=" $0 flags } NF' <<<"$others"$'\n'"$files" | write_file /etc/slurm/gres.conf 644
fi
if [[ $lack ]]; then write_cgroup_conf no; else write_cgroup_conf yes; fi
install -d /var/lib/slurm/slurmd
keep_shared_memory
write_unit
if can_adopt "$own_conf"; then admit_only_jobs; else admit_all_users; fi
began=$(date +%s)
start_daemon slurmd registered "slurmd on $AZRIG_HOST does not run, or the controller does not accept it."
turn_services off
[[ $own_conf == "$conf" ]] ||
	warn "jobs on $AZRIG_HOST are not confined to their cores, memory and GPUs, and users can log in without a job, because $lack."
say "$AZRIG_HOST is a Slurm node."
