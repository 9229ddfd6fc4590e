#!/bin/bash
# Tells the node's own kernel release, and everything else as it is.

read -r release </proc/sys/kernel/osrelease
if [[ $* == -r ]]; then
	echo "$release"
	exit
fi
answer=$(/.rehearsal/host/uname "$@") || exit
printf '%s\n' "${answer/"$(/.rehearsal/host/uname -r)"/$release}"
