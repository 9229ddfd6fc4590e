//go:build linux

package test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"azrig/internal/testenv"
	"azrig/test/internal/fleet"
)

func TestOutputOfAnySizeStreamsToDisk(t *testing.T) {
	const size, mostMemory = 300_000_000, 100_000_000
	azrig := binary(t)
	testenv.Programs(t, "time")
	t.Parallel()
	hosts, err := fleet.StartQuick(1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := hosts.Stop(); err != nil {
			t.Error(err)
		}
	})
	dir := t.TempDir()
	config := hosts.Config("test", fleet.JumpAddress, 22) + "step \"loud\" {\n  inline = \"head -c 300000000 /dev/zero; exit 3\"\n  tag = \"node\"\n}\n"
	if err := os.WriteFile(filepath.Join(dir, "main.hcl"), []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	peakFile := filepath.Join(dir, "peak")
	// What Linux tells a parent of its child's peak includes the parent's own, so that must be small.
	build := hosts.Command("env", "-u", "GOGC", "time", "-q", "-f", "%M", "-o", peakFile, azrig, "build", "-c", dir)
	if out, _ := build.CombinedOutput(); build.ProcessState.ExitCode() != 4 || len(out) > 10_000 {
		t.Fatalf("exit code %d with %d bytes of output: %.2000s", build.ProcessState.ExitCode(), len(out), out)
	}
	if log, err := os.Stat(filepath.Join(dir, ".azrig/main/logs/01-loud/node001.1.log")); err != nil || log.Size() != size {
		t.Errorf("log: %+v, %v; want %d bytes", log, err, size)
	}
	kilobytes, _ := os.ReadFile(peakFile) // without it there is no number
	peak, err := strconv.Atoi(strings.TrimSpace(string(kilobytes)))
	if err != nil || peak*1024 > mostMemory {
		t.Errorf("azrig took %d MB for one line of %d MB: %v", peak/1000, size/1_000_000, err)
	}
}
