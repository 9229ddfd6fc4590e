#!/bin/bash
# Usage: cuda_drivers.sh [BRANCH]
# Installs NVIDIA's driver from one branch, and the fabric manager where the
# machine needs it. A driver that already works is kept, unless another branch
# is named.
# shellcheck source-path=SCRIPTDIR source=azrig-library.sh
source "$(dirname "${BASH_SOURCE[0]}")/azrig-library.sh" || exit
# shellcheck source-path=SCRIPTDIR source=azrig-nvidia.sh
source "$(dirname "${BASH_SOURCE[0]}")/azrig-nvidia.sh" || exit

readonly SYSTEMS='ubuntu-22.04 ubuntu-24.04 debian-12 debian-13 almalinux-8 almalinux-9 rocky-8 rocky-9 rhel-8 rhel-9'
# The oldest supported branch, and the last one for GPUs before Turing.
readonly default_branch=580
# PCI device ids rise with the architecture.
readonly first_maxwell=0x1340 first_turing=0x1e00
# Holds the KIND (a package, or grid) of an install that is not yet verified and held.
readonly unfinished=/var/lib/azrig-driver-unfinished

# Sets STATE (working, gpu-lost, mismatch or absent), ANSWER (what nvidia-smi
# said) and, if the driver works, VERSION and COUNT.
probe_driver() {
	local status=0 versions
	ANSWER=$(timeout -k 10 180 nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>&1) || status=$?
	versions=$(grep -E '^[0-9]+(\.[0-9]+)+$' <<<"$ANSWER" || true)
	VERSION=${versions%%$'\n'*}
	COUNT=$(grep -c . <<<"$versions" || true)
	if ((status == 124 || status == 137)); then
		die "nvidia-smi did not answer in 180s, so a driver is there but hangs. Reboot, and replace the machine if it still hangs."
	elif [[ $VERSION ]] && ((status == 0 || status == 14)); then # 14 only warns of the infoROM
		STATE=working
	elif ((status == 15)) || [[ $ANSWER == *"Unable to determine the device handle"* ]]; then
		STATE=gpu-lost
	elif ((status == 18)) || [[ $ANSWER == *"version mismatch"* ]]; then
		STATE=mismatch
	else
		STATE=absent
	fi
}

# Exits, unless there is an NVIDIA GPU.
require_nvidia_gpu() {
	GPU_ID=$(pci_devices 0x10de '0x030[02]' | sort | sed -n 1p)
	[[ -z $GPU_ID ]] || return 0
	if [[ ${AZRIG_GPU_VENDOR:-} != AMD && -z $(pci_devices 0x1002 '0x(03|1200)') ]]; then
		die "this machine${AZRIG_VM_SIZE:+ ($AZRIG_VM_SIZE)} has no NVIDIA GPU on its PCI bus. Give this step's tag to GPU machines only; if this size should have one, replace the machine."
	fi
	if [[ -e /dev/kfd ]] && PATH=$PATH:/opt/rocm/bin timeout -k 10 180 rocm-smi >/dev/null 2>&1; then
		say "This machine has AMD GPUs and a working ROCm driver: nothing to install."
		exit 0
	fi
	die "this machine has AMD GPUs, which need ROCm, not CUDA. Run rocm_drivers.sh instead."
}

# Stops, before any change, an install that could not end in a working driver.
refuse_hopeless_install() {
	is_declared_system ||
		die "cuda_drivers.sh cannot install a current driver on $OS_ID $OS_VERSION. Use Ubuntu 22.04 or 24.04, Debian 12 or 13, or AlmaLinux, Rocky Linux or RHEL 8 or 9."
	((BRANCH >= default_branch)) || die "NVIDIA no longer supports driver branch $BRANCH. Use $default_branch or later."
	((GPU_ID >= first_maxwell)) || die "no supported driver branch runs this GPU (PCI device $GPU_ID). Use a newer size."
	if ((GPU_ID < first_turing && BRANCH > default_branch)); then
		die "branch $BRANCH does not run this GPU (PCI device $GPU_ID). The last that does is $default_branch."
	fi
	refuse_secure_boot
	if [[ $KIND == grid ]]; then
		[[ $(grid_url) ]] || die "$AZRIG_VM_SIZE needs Microsoft's GRID driver, which has no branch $BRANCH for it. Leave the branch out."
	elif have nvidia-uninstall; then
		die "a driver from NVIDIA's .run installer is here but does not work, and packages would clash with it. Reinstall it for kernel $(uname -r), or remove it with nvidia-uninstall. nvidia-smi said: $ANSWER"
	fi
}

install_driver_deb() {
	add_cuda_repository_deb
	packages install "nvidia-driver-pinning-$BRANCH" ||
		die "cannot pin branch $BRANCH. Check that NVIDIA publishes it for $OS_ID $OS_VERSION."
	packages install "$KIND"
}

install_driver_el() {
	local stream=$BRANCH-open
	[[ $KIND == nvidia-open ]] || stream=$BRANCH-dkms
	add_cuda_repository_el
	packages module reset nvidia-driver
	packages module enable "nvidia-driver:$stream" ||
		die "cannot pin branch $BRANCH. Check that NVIDIA publishes it for $OS_ID $OS_VERSION."
	packages install "$KIND"
}

unload_nouveau() {
	[[ ! -d /sys/module/nouveau ]] || modprobe -r nouveau ||
		die "the nouveau driver holds the GPU. The install has turned it off for the next boot: reboot, then run this step again."
}

# Prints nothing if Microsoft has no build of the branch for this size.
grid_url() {
	local base=https://download.microsoft.com/download
	case $GRID_GPU-$BRANCH in
	a10-580) say "$base/4efc1974-7b6f-431f-ab2d-b8d99bb8a512/NVIDIA-Linux-x86_64-580.178.04-grid-azure.run" ;;
	*-595) say "$base/a7cb6d36-3bbc-43d6-9e88-e0842e6f9ab9/NVIDIA-Linux-x86_64-595.91.07-grid-azure.run" ;;
	esac
}

# is_genuine_grid FILE. The sum is from Microsoft's repository physical-ai-toolchain, which has none for 580.
is_genuine_grid() {
	[[ $BRANCH != 595 ]] || sha256sum --check <<<"72056e38ee17d86606ebdb97594d01cd1fe64b1fbd7e1a888634fa959529ca0a  $1"
}

install_driver_grid() {
	local folder options=(--silent --dkms)
	[[ $GRID_GPU == a10 ]] || options+=(--kernel-module-type=open)
	packages install gcc make dkms
	mkdir -p /etc/modprobe.d
	say 'blacklist nouveau' >/etc/modprobe.d/azrig-nouveau.conf
	rebuild_initramfs
	unload_nouveau
	folder=$(mktemp -d -p /var/tmp)
	download "$(grid_url)" "$folder/grid.run"
	is_genuine_grid "$folder/grid.run" || {
		rm -rf "$folder"
		die "the GRID installer from $(grid_url) does not have Microsoft's checksum, so it was not run. See whether a proxy has changed it."
	}
	sh "$folder/grid.run" "${options[@]}" </dev/null || {
		rm -rf "$folder"
		die "the GRID installer failed. See /var/log/nvidia-installer.log; a driver from packages must be removed first."
	}
	rm -rf "$folder"
}

# Azure's licence needs these settings.
license_grid() {
	local file=/etc/nvidia/gridd.conf
	[[ -f $file ]] || cp "$file.template" "$file"
	sed -i '/^FeatureType=0/d' "$file"
	set_option "$file" IgnoreSP FALSE
	set_option "$file" EnableUI FALSE
	systemctl restart nvidia-gridd || die "the GRID licence service does not start. See journalctl -u nvidia-gridd."
}

# Prints the installed packages that have the running driver's version.
driver_packages() {
	installed_packages | sed -nE "s/^([^ ]+) ([0-9]+:)?${VERSION//./\\.}(-.*)?\$/\\1/p"
}

# Holds the named packages and all others of the driver's version. An upgrade of
# only some of them, or of any under a loaded module, would break CUDA.
hold_packages() {
	local names
	mapfile -t names < <({
		printf '%s\n' "$@"
		driver_packages
	} | sort -u)
	if [[ $OS_FAMILY == deb ]]; then
		when_unlocked apt-mark hold "${names[@]}"
	else
		packages versionlock add "${names[@]}"
	fi
}

is_published() {
	local stream=$BRANCH-open
	[[ $KIND == nvidia-open ]] || stream=$BRANCH-dkms
	"add_cuda_repository_$OS_FAMILY"
	if [[ $OS_FAMILY == deb ]]; then
		apt-cache show "nvidia-driver-pinning-$BRANCH" >/dev/null
	else
		packages module list "nvidia-driver:$stream"
	fi
}

# Leaves the driver running unless all its modules can be unloaded.
unload_driver() {
	local name stopped=()
	for name in nvidia-dcgm-exporter nvidia-dcgm nvidia-gridd nvidia-fabricmanager nvidia-persistenced; do
		systemctl is-active --quiet "$name" || continue
		systemctl stop "$name"
		stopped+=("$name")
		[[ $name != nvidia-dcgm* ]] || MONITORS+=" $name"
	done
	for name in nvidia_peermem nvidia_drm nvidia_modeset nvidia_uvm nvidia; do
		[[ -d /sys/module/$name ]] || continue
		modprobe -r "$name" && continue
		((${#stopped[@]} == 0)) || systemctl start "${stopped[@]}"
		die "$1, and its module $name is in use. End what uses the GPUs, then run this step again."
	done
}

remove_driver_packages() {
	local names
	mapfile -t names < <({
		driver_packages
		installed_packages | grep -o '^nvidia-driver-pinning-[^ ]*' || true
	} | sort -u)
	((${#names[@]})) || return 0
	if [[ $OS_FAMILY == deb ]]; then
		when_unlocked apt-mark unhold "${names[@]}"
		packages purge "${names[@]}"
	else
		packages versionlock delete "${names[@]}" || true # none may be locked
		packages remove "${names[@]}"
	fi
}

# Takes a working driver away only once nothing known stands in the way of the new one.
remove_other_branch() {
	local conflict="branch $BRANCH was asked for, but driver $VERSION is running"
	[[ ! -d /opt/azurehpc ]] ||
		die "$conflict, and this HPC image's other software is built for it. Leave the branch out, or start from a plain image."
	[[ $KIND == grid ]] || ! have nvidia-uninstall ||
		die "$conflict, from NVIDIA's .run installer. Remove it with nvidia-uninstall, or leave the branch out."
	refuse_hopeless_install
	[[ -z $(timeout -k 10 180 nvidia-smi --query-compute-apps=pid --format=csv,noheader) ]] ||
		die "$conflict, and programs are using it. Let them end, then run this step again."
	[[ $KIND == grid ]] || is_published ||
		die "$conflict, and NVIDIA does not publish that branch for $OS_ID $OS_VERSION."
	say "Removing driver $VERSION."
	unload_driver "$conflict"
	remove_driver_packages
}

install_driver() {
	refuse_hopeless_install
	say "Installing the driver ($KIND) from branch $BRANCH."
	say "$KIND" >"$unfinished"
	prepare_for_dkms
	if [[ $KIND == grid ]]; then
		install_driver_grid
	else
		"install_driver_$OS_FAMILY"
		REPOSITORY_ADDED=yes
		unload_nouveau
	fi
	load_module nvidia
	probe_driver
	[[ $STATE == working ]] || die "the driver is installed but does not work. Reboot, then run this step again. nvidia-smi said: $ANSWER"
}

# Also completes an earlier run that had to stop for a reboot.
finish_install() {
	[[ $VERSION == "$BRANCH".* ]] || die "branch $BRANCH was pinned, but driver $VERSION is running. Remove the other driver's packages, or start from a plain image."
	if [[ $(<"$unfinished") == grid ]]; then
		license_grid
	else
		hold_packages "$(<"$unfinished")"
		systemctl enable --now nvidia-persistenced || warn "nvidia-persistenced did not start, so each CUDA program will be slower to start."
	fi
	rm "$unfinished"
}

# The size table knows best. For a size that it lacks, look for NVSwitches.
needs_fabric_manager() {
	case ${AZRIG_FABRIC_MANAGER:-} in
	yes) return 0 ;;
	no) return 1 ;;
	*) [[ $(pci_devices 0x10de 0x0680) ]] ;;
	esac
}

fabric_manager_matches() {
	have nv-fabricmanager && [[ $(nv-fabricmanager --version) == *" $VERSION" ]]
}

install_fabric_manager() {
	local package=nvidia-fabricmanager branch=${VERSION%%.*} request
	if [[ $OS_FAMILY == deb ]]; then
		((branch >= default_branch)) || package+=-$branch
		request=(--allow-downgrades --allow-change-held-packages "$package=$VERSION-*")
	else
		((branch >= default_branch)) || package=nvidia-fabric-manager
		request=("$package-$VERSION")
	fi
	[[ $REPOSITORY_ADDED ]] || "add_cuda_repository_$OS_FAMILY"
	packages install "${request[@]}" || die "cannot install fabric manager $VERSION, which must equal the driver's version."
	fabric_manager_matches || die "the installed fabric manager is not version $VERSION, as the driver is."
	hold_packages "$package"
}

ensure_fabric_manager() {
	fabric_manager_matches || install_fabric_manager
	systemctl enable --now nvidia-fabricmanager ||
		die "the fabric manager does not start, and CUDA cannot run without it. See journalctl -u nvidia-fabricmanager."
}

# These sizes have virtual GPUs, which only Microsoft's build of GRID runs.
size=${AZRIG_VM_SIZE:-}
case ${size,,} in
*_a10_*) GRID_GPU=a10 BRANCH=${1:-$default_branch} ;;
*rtxpro6000*) GRID_GPU=rtx BRANCH=${1:-595} ;;
*) GRID_GPU='' BRANCH=${1:-$default_branch} ;;
esac
REPOSITORY_ADDED=
MONITORS=
[[ $# -le 1 && $BRANCH =~ ^[1-9][0-9]{2}$ ]] || die "cuda_drivers.sh takes one optional argument, a driver branch such as $default_branch, not '$*'."
require_root
detect_os
require_nvidia_gpu
KIND=nvidia-open
((GPU_ID >= first_turing)) || KIND=cuda-drivers
[[ -z $GRID_GPU ]] || KIND=grid

probe_driver
case $STATE in
working)
	if [[ $# == 0 || $VERSION == "$BRANCH".* ]]; then
		say "Keeping driver $VERSION, which works."
	else
		remove_other_branch
		install_driver
	fi
	;;
gpu-lost)
	# Failing here would keep the machine from the check that can replace it.
	warn "keeping the installed driver, which reports a lost GPU. No install mends that, and a health check will fail. nvidia-smi said: $ANSWER"
	exit 0
	;;
mismatch) die "the driver's packages were upgraded under its loaded module. Reboot, then run this step again. nvidia-smi said: $ANSWER" ;;
absent) install_driver ;;
esac

if [[ -f $unfinished ]]; then
	finish_install
fi
if needs_fabric_manager; then
	ensure_fabric_manager
fi
for monitor in $MONITORS; do
	systemctl start "$monitor" || warn "$monitor does not start with this driver. See journalctl -u $monitor."
done
warn_of_gpu_count "$COUNT"
say "Driver $VERSION works. GPUs found: $COUNT."
