# shellcheck shell=bash
# Usage: adminkeys.sh CLUSTER ADMIN ADMITTED REVOKED look|write, with a key on each line of the lists.
# It also revokes the keys that an earlier run admitted and this one does not. It
# runs as root, and is silent if nothing changed. With look, it only says whether there is work to do.

set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin
readonly record=/var/lib/azrig/.admin-keys-$1 admin=$2 admitted=$3 mode=$5
earlier=$(cat "$record" 2>/dev/null || true)
revoked=$(printf '%s\n' "$4" "$earlier" | grep ^ssh- | grep -vxFe "$admitted" || true)

# edit_keys NAME HOME ROLE ADMITTED REVOKED MODE runs as the user, who may have left links for root to follow.
# Other accounts follow the admin's if a script has copied its keys, the cluster's among them.
# Where users.sh has, the lines without its suffix are the user's own. Root only loses keys,
# and any other account only those that were copied with azrig's comment.
edit_keys() {
	local file=$2/.ssh/authorized_keys add=$4 suffix='' old='' new key
	set -euo pipefail
	umask 077
	[[ ! -e $file ]] || old=$(<"$file")
	if [[ $3 == admin ]]; then
		mkdir -p "${file%/*}"
	elif [[ $old == *' azrig-cluster (azrig)'* ]]; then
		suffix=' (azrig)'
	elif [[ $old != *' azrig-cluster'* ]]; then
		[[ $3 == root ]] || suffix=' azrig-admin'
		add=
	fi
	new=$old
	while read -r key; do
		[[ -z $key ]] || new=$(awk -v key="$key" -v suffix="$suffix" '!index($0, key) || (suffix != "" && !index($0, suffix))' <<<"$new")
	done <<<"$5"
	while read -r key; do
		[[ -z $key || $'\n'$new == *$'\n'"$key"* ]] || new+=$'\n'"$key azrig-admin$suffix"
	done <<<"$add"
	[[ $new != "$old" ]] || return 0
	[[ $6 == write ]] || { echo "The operators' keys of $1 are out of date." && return; }
	# Hosts may share the home.
	file=$(realpath "$file")
	printf '%s\n' "$new" >"$file.$HOSTNAME.$$"
	mv -fT "$file.$HOSTNAME.$$" "$file"
	echo "Brought the operators' keys of $1 up to date."
}

# edit NAME HOME ROLE
edit() {
	timeout 60 runuser -u "$1" -- bash --norc -c "$(declare -f edit_keys); edit_keys \"\$@\"" bash "$@" "$admitted" "$revoked" "$mode" </dev/null ||
		{ echo "cannot edit $2/.ssh/authorized_keys as $1" >&2 && return 1; }
}

keep_record() {
	mkdir -p "${record%/*}"
	printf '%s\n' "$@" >"$record.new"
	mv -f "$record.new" "$record"
}

edit_others() {
	local name uid home status=0
	while IFS=: read -r name _ uid _ _ home _; do
		if [[ $name == "$admin" ]]; then
			continue
		elif ((uid == 0)); then
			edit "$name" "$home" root || status=1
		elif ((uid >= 1000 && uid != 65534)); then
			edit "$name" "$home" user || status=1
		fi
	done </etc/passwd
	return "$status"
}

cd /
due=
[[ -e $record && $earlier == "$admitted" ]] || due=yes
[[ -z $due || $mode == write ]] || { echo "Checking the operators' keys of each account." && exit; }
# A run that is cut short must leave no key that the next does not know of.
[[ -z $due ]] || keep_record "$admitted" "$revoked" unfinished
edit "$admin" "$(getent passwd "$admin" | cut -d: -f6)" admin
[[ $due ]] || exit 0
edit_others
keep_record "$admitted"
