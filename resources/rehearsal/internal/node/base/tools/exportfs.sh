#!/bin/bash
# Stands in for an NFS server. An exported folder moves to where the nodes of
# this network can bind it, and stays at its path.
# shellcheck source-path=SCRIPTDIR source=stand-in.sh
source /.rehearsal/stand-in.sh
# shellcheck source-path=SCRIPTDIR source=shares.sh
source /.rehearsal/shares.sh

shopt -s nullglob
set -o pipefail
own=$shares/$(</run/rehearsal/address)

restore() {
	local path
	: >"$own/exports"
	[[ ! -f $own/moved ]] || while IFS= read -r path; do
		# What was on the temporary disk may have gone with it.
		[[ ! -d $own/files$path ]] || { mkdir -p "$path" && bind "$own/files$path" "$path"; }
	done <"$own/moved"
}

# publish PATH CLIENT OPTIONS
publish() {
	local real
	if ! real=$(realpath -qe -- "$1") || [[ ! -d $real ]]; then
		echo "exportfs: Failed to stat $1: No such file or directory" >&2
		return 1
	fi
	[[ $real != / ]] || fail 1 'a rehearsal node cannot export /'
	if [[ ! $real -ef $own/files$real ]]; then
		mkdir -p "$own/files$real" || return
		tar -cC "$real" --one-file-system . | tar -xpC "$own/files$real" --numeric-owner || return
		bind "$own/files$real" "$real" || return
		grep -qsxF -- "$real" "$own/moved" || echo "$real" >>"$own/moved"
	fi
	printf '%s\t%s\t%s\t%s\n' "${1%/}" "$real" "${2:-*}" "$3" >>"$own/exports.new"
}

publish_configured() {
	local line words entry options status=0
	# shellcheck disable=SC2162 # a backslash continues a line here too
	while read line; do
		read -ra words <<<"${line%%#*}"
		((${#words[@]} != 1)) || words+=('*')
		for entry in "${words[@]:1}"; do
			options=
			[[ $entry != *\(* ]] || options=${entry#*\(}
			publish "${words[0]//\"/}" "${entry%%\(*}" "${options%\)}" || status=1
		done
	done < <(awk 1 /dev/null /etc/export[s] /etc/exports.d/*.exports)
	return "$status"
}

change() {
	local option flags='' options='' entry status=0
	while getopts :aruvsfio: option; do
		[[ $option != o ]] || options=$OPTARG
		flags+=$option
	done
	shift $((OPTIND - 1))
	if [[ $flags != *[ar]* && $# == 0 ]]; then
		[[ $flags == *f* ]] || awk -F '\t' '{ print $1 "\t" $3 "(" $4 ")" }' "$own/exports"
		return
	fi
	need_root
	exec 9>"$own/lock" && flock 9
	: >"$own/exports.new"
	[[ $flags != *[ar]* || $flags == *u* ]] || publish_configured || status=1
	[[ $flags == *[ar]* ]] || awk -F '\t' -v named=" $* " '!index(named, " " $3 ":" $1 " ")' "$own/exports" >"$own/exports.new"
	for entry; do
		[[ $flags == *u* ]] || publish "${entry#*:}" "${entry%%:*}" "$options" || status=1
	done
	mv "$own/exports.new" "$own/exports"
	return "$status"
}

showmount() {
	local server=localhost word part
	for word; do
		[[ $word == -* ]] || server=$word
	done
	part=$(share_of "$server") || fail 1 'clnt_create: RPC: Unknown host'
	[[ " $* " == *" --no-headers "* ]] || echo "Export list for $server:"
	cut -f 1,3 --output-delimiter=' ' "$part/exports"
}

case $tool:${1:-} in
exportfs:--boot) restore ;;
exportfs:*) stand_in && change "$@" ;;
showmount:*) record && showmount "$@" ;;
*) need_root && stand_in ;;
esac
