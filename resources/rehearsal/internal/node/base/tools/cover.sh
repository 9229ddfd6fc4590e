#!/bin/bash
# Puts each stand-in in the place of the real tool, which is kept for it to use.
# It runs at each boot, and whenever dpkg has.
set -e

for stand_in in /.rehearsal/tools/*; do
	name=${stand_in##*/}
	for path in {/usr,}/{s,}bin/"$name"; do
		[[ -e $path && ! $path -ef $stand_in ]] || continue
		mkdir -p /.rehearsal/host
		cp -pL --remove-destination "$path" /.rehearsal/host/
		ln -sfn "$stand_in" "$path"
	done
done
