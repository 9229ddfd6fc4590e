// Package testenv tells tests what the machine offers. A test that lacks
// something skips with the reason, except in CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Lacking ends a test that this machine cannot run.
func Lacking(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI must not skip tests: %s", reason)
	}
	t.Skip(reason)
}

// ReferenceData returns a path below the folder of third-party reference data.
func ReferenceData(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("AZRIG_REFERENCE_DATA")
	if root == "" {
		Lacking(t, "AZRIG_REFERENCE_DATA is not set")
	}
	return filepath.Join(append([]string{root}, elem...)...)
}

// Root requires the test to run as root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lacking(t, "needs root")
	}
}

// Slow skips a test of whole builds, or of many nodes, under -short. With
// AZRIG_TEST_SLOW set, as for the race detector, it runs all the same.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() && os.Getenv("AZRIG_TEST_SLOW") == "" {
		t.Skip("too slow for -short")
	}
}

// FullNodes requires what full rehearsal nodes need, and a run that is not short.
// It returns the packages to build their root file system with: tests that all
// ask for the same share one in the cache.
func FullNodes(t testing.TB) (include []string) {
	t.Helper()
	if testing.Short() {
		t.Skip("full nodes are slow")
	}
	Root(t)
	Programs(t, "apt-get", "mmdebstrap")
	return []string{"munge", "nfs-kernel-server", "slurm-client", "slurmctld", "slurmd"}
}

// Programs requires each program to be installed.
func Programs(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			Lacking(t, name+" is not installed")
		}
	}
}
