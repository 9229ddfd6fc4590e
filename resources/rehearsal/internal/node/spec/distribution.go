package spec

import (
	"cmp"
	"fmt"
	"strings"
)

// HPCSuffix follows a distribution's name, and stands for Azure's HPC image of it.
const HPCSuffix = "-hpc"

// defaultDistribution is what a node pretends to be unless told otherwise.
const defaultDistribution = "ubuntu-24.04"

// Distribution is the system that a node pretends to be.
type Distribution struct {
	// ID, Like, Name, Version and Codename are the fields of os-release.
	ID, Like, Name, Version, Codename string
	key                               string
	// HPC is set for Azure's HPC image of the distribution.
	HPC bool
}

// EL reports whether the distribution is of the Enterprise Linux family.
func (d Distribution) EL() bool { return d.ID != "ubuntu" }

// Major is the version up to its first dot.
func (d Distribution) Major() string {
	major, _, _ := strings.Cut(d.Version, ".")
	return major
}

// LookupDistribution finds a distribution by the name used in a Spec.
func LookupDistribution(name string) (Distribution, error) {
	plain, hpc := strings.CutSuffix(name, HPCSuffix)
	var keys []string
	for _, d := range []Distribution{
		{"ubuntu", "debian", "Ubuntu", "22.04", "jammy", "ubuntu-22.04", hpc},
		{"ubuntu", "debian", "Ubuntu", "24.04", "noble", "ubuntu-24.04", hpc},
		{"almalinux", "rhel centos fedora", "AlmaLinux", "8.10", "", "almalinux-8", hpc},
		{"almalinux", "rhel centos fedora", "AlmaLinux", "9.6", "", "almalinux-9", hpc},
		{"centos", "rhel fedora", "CentOS Linux", "7", "", "centos-7", false},
	} {
		if d.key == cmp.Or(plain, defaultDistribution) {
			return d, nil
		}
		keys = append(keys, d.key)
	}
	return Distribution{}, fmt.Errorf("unknown distribution %q: use one of %s", name, strings.Join(keys, ", "))
}

// Kernel is the release that a light node shows: one that the distribution supports for long.
func (d Distribution) Kernel() string {
	switch d.Major() {
	case "7":
		return "3.10.0-1160.el7.x86_64"
	case "8":
		return "4.18.0-553.el8_10.x86_64"
	case "9":
		return "5.14.0-570.12.1.el9_6.x86_64"
	}
	return "6.8.0-1030-azure"
}

// TemporaryDisk is where Azure's images mount the size's temporary disk.
func (d Distribution) TemporaryDisk() string {
	if d.EL() {
		return "/mnt/resource"
	}
	return "/mnt"
}
