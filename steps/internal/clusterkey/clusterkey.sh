# shellcheck shell=bash
# shellcheck disable=SC2154 # the caller sets private, public, folder, admin and domain
#
# Gives the admin the cluster's key, under the names that azhpc's scripts expect.
# Hosts may share a home, and two builds may run this at once.

set -e
umask 077
[[ -d ~/.ssh && -d $folder ]] || mkdir -p ~/.ssh "$folder"
cd ~/.ssh

# Prints the private key. Given one, it first installs that, unless there is one.
keep() {
	if [[ $private && ! -e id_rsa ]]; then
		printf '%s' "$private" >"id_rsa.$HOSTNAME.$$"
		ln "id_rsa.$HOSTNAME.$$" id_rsa || [[ -e id_rsa ]]
		rm "id_rsa.$HOSTNAME.$$"
	fi
	printf 'azrig-output\n'
	[[ ! -e id_rsa ]] || cat id_rsa
}

# put FILE TEXT
put() {
	[[ -f $1 && $(<"$1") == "${2%$'\n'}" ]] && return
	printf '%s' "$2" >"$1.$HOSTNAME.$$"
	mv -f "$1.$HOSTNAME.$$" "$1"
}

has() { [[ -f $1 && $(<"$1") == *"$2"* ]]; }

# A private host that is not on the list yet, or is none of the cluster's, is
# trusted at first contact: a script has nobody to ask. CentOS 7 can only refuse it.
configure_ssh() {
	local unknown=accept-new unchecked='# azrig: nodes come and go under the same names'
	# The first release turned the checks off, in these nine lines.
	! has config "$unchecked" || sed -i --follow-symlinks "/^$unchecked/,+8d" config
	! has config '# azrig:' || return 0
	ssh -G -o StrictHostKeyChecking=accept-new localhost &>/dev/null || unknown=yes
	printf '%s\n' '' "# azrig: /etc/ssh/ssh_known_hosts has the keys of the cluster's hosts." \
		"Host * !*.* !*:*" "  StrictHostKeyChecking $unknown" "  NoHostAuthenticationForLocalhost yes" \
		"Host 10.* $(printf '172.%d.* ' {16..31})192.168.* *.internal.cloudapp.net${domain:+ *.$domain}" \
		"  StrictHostKeyChecking $unknown" >>config
}

# A key that azhpc or a person put here stays. One of azrig's gives way to the
# keeper's, which differs only if the keeper is a new machine.
share() {
	if [[ ! -e id_rsa ]] || has id_rsa.pub ' azrig-cluster' || [[ ! -e id_rsa.pub && $(<id_rsa) == "${private%$'\n'}" ]]; then
		put id_rsa.pub "$public azrig-cluster"$'\n'
		put id_rsa "$private"
	fi
	has authorized_keys "$public" || printf '\n%s azrig-cluster\n' "$public" >>authorized_keys
	configure_ssh
	local suffix name
	for suffix in '' .pub; do
		name=$folder/${admin}_id_rsa$suffix
		[[ -e $name || -L $name ]] || ln -sf "$PWD/id_rsa$suffix" "$name"
	done
}
