# shellcheck shell=bash
# munge and Slurm, for azrig's built-in scripts. It needs azrig-library.sh.

readonly munge_key=/etc/munge/munge.key
# The key that a package makes may be in an image, and so known to other clusters.
readonly key_mark=/etc/munge/made-by-azrig
# While a daemon is tried on new files, those that it had are in this folder.
readonly previous=/etc/slurm/previous
readonly written_files=(slurm.conf slurmd.conf slurmd.env gres.conf cgroup.conf topology.conf)
# Each file here turns one service on or off, and has the name of that service's script.
readonly switches=/etc/slurm/azrig-switches
# It ends each line that a node's step adds to PAM's files.
readonly pam_mark='# azrig-slurm'
# The version that a controller takes from Microsoft, unless its step names another.
readonly microsoft_slurm=25.11.5
readonly patience=${AZRIG_SLURM_TIMEOUT:-900}

require_cluster() {
	[[ $patience =~ ^(0|[1-9][0-9]*)$ ]] || die "AZRIG_SLURM_TIMEOUT must be a number of seconds, not '$patience'."
	[[ ${AZRIG_SLURM_CONTROLLER:-} ]] ||
		die "${0##*/} needs a controller. Add a step that runs slurm_controller.sh on one host, and name both scripts directly in their steps."
}

# as_admin_on ADDRESS COMMAND logs in by way of the cluster's key. The host's key
# is in /etc/ssh/ssh_known_hosts, unless azrig reached it after this step began.
as_admin_on() {
	local home unlisted=accept-new
	[[ ${OS_FAMILY:-}${OS_MAJOR:-} != el7 ]] || unlisted=yes # its ssh is too old
	home=$(getent passwd "$AZRIG_ADMIN_USER" | cut -d: -f6)
	[[ -e $home/.ssh/id_rsa ]] || die "this host lacks the cluster's key. For host blocks, set cluster_key = true in the cluster block."
	timeout 60 ssh -n -F /dev/null -i "$home/.ssh/id_rsa" -o BatchMode=yes -o ConnectTimeout=10 -o LogLevel=ERROR \
		-o StrictHostKeyChecking="$unlisted" -o UserKnownHostsFile=/dev/null -l "$AZRIG_ADMIN_USER" -- "$1" \
		"echo; echo azrig-answer; $2" | sed '0,/^azrig-answer$/d'
}

# on_host ADDRESS COMMAND runs it as root.
on_host() { as_admin_on "$1" "sudo -n bash -c $(printf %q "$2")"; }

# system_user NAME HOME [ID]
system_user() {
	getent passwd "$1" >/dev/null && return
	getent group "$1" >/dev/null || groupadd --system ${3:+--gid "$3"} "$1"
	useradd --system ${3:+--uid "$3"} --gid "$1" --no-create-home --home-dir "$2" --shell /usr/sbin/nologin "$1"
}

# enable_unit NAME. Enabling one that also has an init script reloads systemd three times, even if it is enabled.
enable_unit() { [[ $(systemctl is-enabled "$1" 2>/dev/null) == enabled ]] || systemctl enable "$1"; }

# start_munge takes the key on standard input, in base64.
start_munge() {
	local key action=start
	key=$(cat)
	[[ $key ]] || die "there is no munge key."
	[[ $OS_FAMILY$OS_MAJOR != el7 ]] || enable_epel
	need_packages munge
	system_user munge /nonexistent
	install -d -m 700 -o munge -g munge "${munge_key%/*}"
	if [[ ! -s $munge_key || $(base64 "$munge_key") != "$key" ]]; then
		base64 -d <<<"$key" | write_file "$munge_key" 400 munge
		action=restart
	fi
	touch "$key_mark"
	enable_unit munge
	systemctl "$action" munge || die "munge does not start. See journalctl -u munge."
}

# The key passes through a private file in memory, since sudo may record what its command prints.
read_controller_key() {
	local copy="test -e $key_mark && dd status=none conv=nocreat if=$munge_key of=\$1"
	as_admin_on "$AZRIG_SLURM_CONTROLLER" \
		"file=\$(mktemp -p /dev/shm) && trap 'rm -f \$file' EXIT && sudo -n bash -c '$copy' bash \$file && base64 \$file"
}

controller_has_key() { read_controller_key >/dev/null; }

# The controller makes the key, and the other hosts fetch it through a pipe.
set_up_munge() {
	if [[ $AZRIG_HOST != "$AZRIG_SLURM_CONTROLLER_NAME" ]]; then
		await "$patience" controller_has_key || die "$AZRIG_SLURM_CONTROLLER_NAME gave no munge key in ${patience}s. Its step must pass first."
		read_controller_key | start_munge
	elif [[ -s $munge_key && -e $key_mark ]]; then
		base64 "$munge_key" | start_munge
	else
		head -c 128 /dev/urandom | base64 | start_munge
	fi
}

# Debian's number, on every distribution: Slurm requires the same one on all hosts.
slurm_user() {
	system_user slurm /var/lib/slurm 64030
	install -d -o slurm -g slurm /var/lib/slurm /var/log/slurm
}

# Prints the file in which Azure's HPC images name Microsoft's repository of Slurm.
microsoft_repository() {
	local file=/etc/apt/sources.list.d/slurm.list
	[[ $OS_FAMILY == deb ]] || file=/etc/yum.repos.d/slurm.repo
	grep -ls '^[^#]*packages\.microsoft\.com/[a-z]*repos/slurm-' "$file"
}

# The images have only the channel "insiders". It stays, since a controller may
# have its version from there.
add_stable_channel() {
	local file
	file=$(microsoft_repository)
	grep -q insiders "$file" || return 0
	sed 's/ insiders / stable /; s/-insiders//; s/^\[.*\]/[slurm-stable]/' "$file" | write_file "${file%/*}/azrig-${file##*/}" 644
}

# install_from_microsoft PART VERSION
install_from_microsoft() {
	local daemon=${1#client} separator='='
	local names=(slurm-smd slurm-smd-client ${daemon:+"slurm-smd-$daemon"})
	add_stable_channel
	if [[ $OS_FAMILY == el ]]; then
		names=(slurm ${daemon:+"slurm-$daemon"})
		separator=-
		enable_epel_and_crb
	fi
	refresh_packages
	packages install "${names[@]/%/$separator$2-*}" ||
		die "cannot install Slurm $2 from Microsoft's repository. A node takes its controller's version, so give both an HPC image. AZRIG_SLURM_VERSION chooses the controller's."
}

# install_from_distribution PART [VERSION]. EPEL keeps only its newest build,
# so it is asked for the release.
install_from_distribution() {
	local daemon=${1#client} release=${2:+-${2%.*}.*}
	if [[ $OS_FAMILY == deb ]]; then
		need_packages slurm-client ${daemon:+"$daemon"}
		return
	fi
	enable_epel_and_crb
	packages install "slurm$release" ${daemon:+"slurm-$daemon$release"} ||
		die "cannot install Slurm${2:+ $2} from EPEL. A node takes its controller's release, so give both the same image."
}

# Prints the installed packages of Slurm. On Debian and Ubuntu, "slurm" is another program.
slurm_packages() {
	installed_packages | awk -v family="$OS_FAMILY" '$1 ~ /^slurm(-|ctld$|dbd$|d$)/ || $1 == "slurm" && family == "el" { print $1 }'
}

# Microsoft's repository has many releases, and an upgrade of the system would take the newest.
hold_slurm() {
	if [[ $OS_FAMILY == deb ]]; then
		when_unlocked apt-mark hold "$@"
	else
		need_packages python3-dnf-plugin-versionlock
		packages versionlock add "$@"
	fi
}

# The distributions' Slurm opens libpmix.so, which only these packages have.
install_pmix() {
	if [[ $OS_FAMILY == deb ]]; then need_packages libpmix-dev; else need_packages pmix-devel; fi
}

# install_slurm slurmctld|slurmd|slurmdbd|client [VERSION] keeps a Slurm that is there.
install_slurm() {
	local names
	[[ $OS_FAMILY == deb ]] || ! have firewall-cmd || ! firewall-cmd --state >/dev/null 2>&1 ||
		die "firewalld is on, and would block the ports that srun and MPI choose. Turn it off in an earlier step."
	slurm_user
	if have "${1/client/sbatch}" && have scontrol; then
		say "Keeping the installed $1."
	elif microsoft_repository >/dev/null; then
		install_from_microsoft "$1" "${2:-$microsoft_slurm}"
	else
		install_from_distribution "$1" "${2:-}"
	fi
	mapfile -t names < <(slurm_packages)
	((${#names[@]})) || return 0 # built from source
	if microsoft_repository >/dev/null; then hold_slurm "${names[@]}"; else install_pmix; fi
}

# install_slurm_extra dev|pam VERSION adds the headers or the PAM module to a
# Slurm that came from packages.
install_slurm_extra() {
	local -A debian=([dev]=libslurm-dev [pam]=libpam-slurm-adopt) microsoft=([dev]=dev [pam]=libpam-slurm-adopt) el=([dev]=devel [pam]=pam_slurm)
	local name=slurm-${el[$1]} separator=-
	[[ $(slurm_packages) ]] || return 0
	if [[ $OS_FAMILY == deb ]]; then
		microsoft_repository >/dev/null || { need_packages "${debian[$1]}" && return; } || return
		name=slurm-smd-${microsoft[$1]}
		separator='='
	fi
	[[ $'\n'$(slurm_packages)$'\n' != *$'\n'$name$'\n'* ]] || return 0
	refresh_packages
	packages install "$name$separator$2-*" || die "cannot install $name for Slurm $2."
	! microsoft_repository >/dev/null || hold_slurm "$name"
}

# Reads what a daemon's -V prints, and prints 22.05.8. The clients cannot be
# asked, since they load slurm.conf first.
parse_version() { grep -Eom 1 '[0-9]+\.[0-9]{2}\.[0-9]+'; }

# version_of DAEMON
version_of() { "$1" -V | parse_version || die "$1 -V tells no version."; }

# release_of 22.05.8 prints 2205.
release_of() { say "${1%.*}" | tr -d .; }

controller_version() { on_host "$AZRIG_SLURM_CONTROLLER" "slurmctld -V" | parse_version; }

# join_cluster slurmd|client gives a host the controller's key and its version of
# Slurm. It sets version to the controller's.
join_cluster() {
	set_up_munge
	await "$patience" controller_version || die "$AZRIG_SLURM_CONTROLLER_NAME has no slurmctld after ${patience}s. Its slurm_controller.sh step must pass first."
	version=$(controller_version)
	install_slurm "$1" "$version"
}

# A file that the controller is still trying is for no other host.
read_conf() { on_host "$AZRIG_SLURM_CONTROLLER" "cat $previous/slurm.conf 2>/dev/null || cat /etc/slurm/slurm.conf"; }

# A node that Slurm asked for has no stamp, and takes whatever Slurm is using.
controller_is_current() { [[ $(read_conf) == *"# azrig-stamp $AZRIG_SLURM_STAMP"* ]]; }

# Prints the controller's slurm.conf, once that describes the cluster as it is now.
current_conf() {
	await "$patience" controller_is_current ||
		die "after ${patience}s, $AZRIG_SLURM_CONTROLLER_NAME still does not know the cluster as it is now. Its slurm_controller.sh step must pass first."
	read_conf
}

# write_topology CONF. The switches travel in slurm.conf, as comments, so that the
# two files always agree. A topology.conf that azrig did not write stays.
write_topology() {
	local file=/etc/slurm/topology.conf header='# Written by azrig, unless this line is removed.'
	[[ $1 == *'# azrig-switch '* ]] || return 0
	[[ ! -e $file ]] || grep -qxF "$header" "$file" || return 0
	{ say "$header" && sed -n 's/^# azrig-switch //p' <<<"$1"; } | write_file "$file" 644
}

# write_switch reads the bash that turns this script's service on or off, as $1 says.
write_switch() { write_file "$switches/${0##*/}" 644; }

# turn_services on|off turns on those whose scripts the config runs, or turns off the others.
turn_services() {
	local file state
	for file in "$switches"/*.sh; do
		state=off
		[[ " ${AZRIG_SLURM_SERVICES:-} " != *" ${file##*/} "* ]] || state=on
		[[ ! -e $file || $state != "$1" ]] || bash -eu "$file" "$1" || die "cannot turn $1 what ${file##*/} set up."
	done
}

admit_all_users() {
	local file
	for file in /etc/pam.d/{sshd,common-session,password-auth}; do
		! grep -qs "$pam_mark$" "$file" || sed -i --follow-symlinks "/$pam_mark$/d" "$file"
	done
}

# gpu_flags VERSION VENDOR. Without them Slurm sets every vendor's variable for
# a job, and ROCm then hides devices twice over.
gpu_flags() {
	(($(release_of "$1") >= 2108)) || return 0
	if [[ $2 == AMD ]]; then say " Flags=amd_gpu_env"; else say " Flags=nvidia_gpu_env"; fi
}

# Those that an interrupted run put aside are the last that worked, and stay.
keep_previous_files() {
	local file
	[[ ! -e $previous && -e /etc/slurm/slurm.conf ]] || return 0
	rm -rf "$previous.new"
	mkdir "$previous.new"
	for file in "${written_files[@]/#//etc/slurm/}"; do
		[[ ! -e $file ]] || cp -p "$file" "$previous.new"
	done
	mv "$previous.new" "$previous"
}

# restart_daemon NAME CHECK. Jobs outlast a restart of either daemon.
restart_daemon() {
	systemctl restart "$1" && await 120 ready_or_dead "$@" && systemctl is-active --quiet "$1" && "$2" >/dev/null
}

ready_or_dead() { ! systemctl is-active --quiet "$1" || "$2"; }

# start_daemon NAME CHECK COMPLAINT follows keep_previous_files and the writing
# of new ones. Unless CHECK then succeeds, the daemon goes back to those it had.
start_daemon() {
	systemctl daemon-reload
	enable_unit "$1"
	if restart_daemon "$1" "$2"; then
		rm -rf "$previous"
		return
	fi
	journalctl --no-pager --output=cat --lines=10 --unit="$1" >&2 || true
	tail -n 10 "/var/log/slurm/$1.log" >&2 2>/dev/null || true
	[[ -e $previous ]] || die "$3"
	rm -f "${written_files[@]/#//etc/slurm/}"
	cp -p "$previous"/* /etc/slurm
	rm -rf "$previous"
	systemctl reset-failed "$1" || true
	restart_daemon "$1" "$2" || die "$3 It does no better with the configuration that it had."
	die "$3 It runs again with the configuration that it had."
}
