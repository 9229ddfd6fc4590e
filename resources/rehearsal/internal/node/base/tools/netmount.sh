#!/bin/bash
# Stands in for an NFS or SMB mount with a bind mount: of what a node exports,
# or of a storage service's folder. Either is the same on every node.
# shellcheck source-path=SCRIPTDIR source=stand-in.sh
source /.rehearsal/stand-in.sh
# shellcheck source-path=SCRIPTDIR source=shares.sh
source /.rehearsal/shares.sh

words=() options=''
while (($#)); do
	case $1 in
	-o) options+=,${2:-} && shift ;;
	-t | -N) shift ;;
	-*) ;;
	*) words+=("$1") ;;
	esac
	shift
done
((${#words[@]} == 2)) || fail 1 "usage: $tool SHARE FOLDER [-o OPTIONS]"
share=${words[0]} target=${words[1]} mode=rw
[[ $options, != *,ro,* ]] || mode=ro
need_root
stand_in
[[ -d $target ]] || fail 32 "mount point $target does not exist"

mount_service() {
	local folder
	folder=$(azure_files "$share") || folder=$shares/services/$server$path
	[[ $server == *.* ]] || fail 32 "Failed to resolve server $server: Name or service not known"
	[[ -d $folder ]] || { mkdir -p "$folder" && chmod 777 "$folder"; }
	bind "$folder" "$target" "$mode"
}

# When a cluster starts, its server may be a little behind.
await_server() {
	local i
	for ((i = 0; i < 300; i++)); do
		[[ ! -e $part/booted ]] || ! getent hosts "${part##*/}" >/dev/null || return 0
		sleep 0.2
	done
	fail 32 "Connection timed out while mounting $share"
}

# number ADDRESS
number() {
	local a b c d
	IFS=. read -r a b c d <<<"$1"
	echo $((a << 24 | b << 16 | c << 8 | d))
}

# admits CLIENT succeeds if a client of /etc/exports covers this node.
admits() {
	local own bits=32
	own=$(</run/rehearsal/address)
	if [[ $1 =~ ^[0-9]+(\.[0-9]+){3}(/[0-9]+)?$ ]]; then
		[[ $1 != */* ]] || bits=${1#*/}
		((($(number "$own") ^ $(number "${1%/*}")) >> (32 - bits) == 0))
	else
		true # names, netmasks and groups are not checked
	fi
}

mount_export() {
	local written real client granted
	while IFS=$'\t' read -r written real client granted; do
		[[ $path/ == "$written"/* ]] || continue
		admits "$client" || continue
		real+=${path#"$written"}
		[[ -d $part/files$real ]] || continue
		[[ ,$granted, == *,rw,* ]] || mode=ro
		bind "$part/files$real" "$target" "$mode"
		exit
	done < <(sort -r "$part/exports")
}

if [[ $tool == mount.nfs* ]]; then
	[[ $share == ?*:/* ]] || fail 1 "remote share not in 'host:dir' format"
	server=${share%%:*} path=${share#*:}
else
	[[ $share == //?*/?* ]] || fail 1 "bad UNC ($share)"
	server=${share#//} path=/${server#*/} server=${server%%/*}
fi
path=$(realpath -ms -- "$path")
if [[ $tool != mount.nfs* ]] || ! part=$(share_of "$server"); then
	mount_service
	exit
fi
await_server
mount_export
fail 32 "access denied by server while mounting $share"
