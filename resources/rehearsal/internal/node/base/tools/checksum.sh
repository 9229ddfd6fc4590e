#!/bin/bash
# Runs the real sha256sum, but stands in for checking the empty file that a download has left.
# shellcheck source-path=SCRIPTDIR source=stand-in.sh
source /.rehearsal/stand-in.sh

[[ $* == -c || $* == --check ]] || exec /.rehearsal/host/sha256sum "$@"
list=$(cat)
file=${list#* [ *]}
if [[ -f $file && ! -s $file ]] && grep -Eqs '^(curl|wget) ' /run/azrig/stand-ins; then
	stand_in
else
	/.rehearsal/host/sha256sum --check <<<"$list"
fi
