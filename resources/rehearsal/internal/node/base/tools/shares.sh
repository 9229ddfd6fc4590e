# shellcheck shell=bash
# What the NFS stand-ins share. The nodes of a network have one folder in common,
# with a part for each, named after its address:
#   name     its host name
#   files/   what it has ever exported, under the same paths
#   moved    those paths, each of which is bound to its place in files/
#   exports  lines of the path as written, the real path, the client and the options
#   booted   there once its NFS server, if any, has had its turn to start

shares=/run/rehearsal/shares
real_mount=/.rehearsal/host/mount

# share_of SERVER: prints the part of the node with that name or address, if any.
share_of() {
	local address part
	read -r address _ < <(getent ahostsv4 "$1")
	[[ $address != 127.* ]] || address=$(</run/rehearsal/address)
	for part in "$shares/${address:-$1}" "$shares"/*; do
		if [[ -f $part/name && (${part##*/} == @("$address"|"$1") || $(<"$part/name") == "$1") ]]; then
			echo "$part"
			return
		fi
	done
	return 1
}

# bind FOLDER TARGET [OPTIONS]: does nothing if it is bound there already.
bind() {
	[[ $1 -ef $2 ]] || "$real_mount" -o "bind${3:+,$3}" -- "$1" "$2"
}
