#!/bin/bash
# Usage: localuser.sh SERVER [sudo=yes]
# Makes the cluster user, hpcuser, and on the NFS server its home and SSH keys.
# shellcheck source-path=SCRIPTDIR source=azrig-library.sh
source "$(dirname "${BASH_SOURCE[0]}")/azrig-library.sh" || exit
# shellcheck source-path=SCRIPTDIR source=azrig-storage.sh
source "$(dirname "${BASH_SOURCE[0]}")/azrig-storage.sh" || exit

readonly user=hpcuser home=/share/home/hpcuser
readonly sudoers=/etc/sudoers.d/$user rule="$user ALL=(ALL) NOPASSWD: ALL"

# NFS and Slurm go by number, so it must be the same on every host.
make_user() {
	local id=2000
	[[ ! -d $home || $(stat -c %u "$home") == 0 ]] || id=$(stat -c %u "$home")
	! getent passwd "$id" >/dev/null || die "the user id $id is taken on this host. Make $user in an earlier step, with the same id everywhere."
	getent group "$user" >/dev/null || groupadd --gid "$id" "$user"
	useradd --uid "$id" --gid "$user" --no-create-home --home-dir "$home" --shell /bin/bash "$user"
}

# A rule that somebody has edited is theirs, and stays.
set_sudo() {
	if [[ $1 == sudo=yes ]]; then
		write_file "$sudoers" 440 <<<"$rule"
	elif [[ -f $sudoers && $(<"$sudoers") == "$rule" ]]; then
		rm "$sudoers"
		say "$user no longer has sudo. To give it back, add sudo=yes to this step's arguments."
	fi
}

# set_up_ssh KEYS runs as the user, who may have left links for root to follow.
# It admits the keys, and the user's own from every node. The keys are marked as users.sh
# marks them, since the home may outlive the cluster. Revision 1 did not mark them.
set_up_ssh() {
	local unknown=accept-new own
	set -euo pipefail
	umask 077
	mkdir -p .ssh
	cd .ssh
	[[ -e id_rsa ]] || ssh-keygen -q -t rsa -N '' -C hpcuser -f id_rsa
	own=$(grep -Ehsv ' (azrig-admin|azrig-cluster|\(azrig\))$' authorized_keys id_rsa.pub | grep -vxFe "$1" || true)
	{
		echo "$own"
		sed -n '/^[^#]/s/$/ (azrig)/p' <<<"$1"
	} | awk 'NF && !seen[$0]++' >authorized_keys.new
	mv -f authorized_keys.new authorized_keys

	touch config
	# Revision 1 turned the checks off, in these nine lines.
	sed -i --follow-symlinks '/^# Nodes come and go under the same names/,+8d' config
	! grep -q '^# azrig:' config || return 0
	ssh -G -o StrictHostKeyChecking=accept-new localhost &>/dev/null || unknown=yes
	cat >>config <<-EOT

		# azrig: /etc/ssh/ssh_known_hosts has the keys of the cluster's hosts.
		Host * !*.* !*:*
		StrictHostKeyChecking $unknown
		NoHostAuthenticationForLocalhost yes
		Host 10.* $(printf '172.%d.* ' {16..31})192.168.* *.internal.cloudapp.net
		StrictHostKeyChecking $unknown
	EOT
}

# Whoever can log in as the admin can log in as this user.
make_home() {
	local admin keys
	admin=$(getent passwd "${AZRIG_ADMIN_USER:-${SUDO_USER:-root}}" | cut -d: -f6)
	keys=$(grep -hs . "$admin/.ssh/authorized_keys" || true)
	if [[ ! -d $home ]]; then
		mkdir -p "$home"
		[[ ! -d /etc/skel ]] || cp -rT /etc/skel "$home"
	fi
	[[ $(stat -c %u "$home") != 0 ]] || chown -hR "$user:" "$home"
	runuser -u "$user" -- bash -c "$(declare -f set_up_ssh); cd $home && set_up_ssh \"\$1\"" bash "$keys"
	label_homes "${home%/*}" "$home"
}

[[ $# == [12] && $1 =~ ^[A-Za-z0-9][A-Za-z0-9_.-]*$ && ${2:-sudo=no} =~ ^sudo=(yes|no)$ ]] ||
	die "localuser.sh takes the name or address of one NFS server, and optionally sudo=yes, not '$*'."
require_root
getent passwd "$user" >/dev/null || make_user
set_sudo "${2:-sudo=no}"
if is_this_host "$1"; then
	make_home
else
	allow_nfs_homes
fi
say "$user has the id $(id -u "$user") and the home $home."
