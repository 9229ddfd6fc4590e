// Package health decides whether a node has the CPUs, memory, working GPUs and
// InfiniBand ports that its size should have.
//
// Run Collector on the node, read its output with Parse, or saved evidence with
// Load, and hand the result to Judge. The package opens nothing itself.
package health

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"azrig/internal/pattern"
)

//go:embed collect.sh
var collector string

// Collector returns a bash script to run as root. It prints all evidence on
// standard output, and exits 0 whenever it could print.
func Collector() []byte { return []byte(collector) }

// The collector takes at most one of these arguments.
const (
	// MeasureBandwidth loads every GPU and InfiniBand port of an idle node for a minute or so.
	MeasureBandwidth = "--bandwidth"
	// Quick ends within 46 seconds, and prints nothing on a node that is still starting.
	Quick = "--quick"
)

// Evidence is what a node's tools said, by the name of the file that each
// answer is saved under: nvidia-smi.xml, infiniband.txt, kernel.log and others.
type Evidence map[string]Output

// Output is one tool's answer.
type Output struct {
	Text string
	// ExitCode is zero also where it is not known, as for a saved file.
	ExitCode int
}

// The evidence files. A check that needs one of the first three is unchecked
// without it. The others are judged if they are there.
const (
	smiFile           = "nvidia-smi.xml"
	infinibandFile    = "infiniband.txt"
	kernelLogFile     = "kernel.log"
	pciFile           = "pci.txt"
	nvlinkFile        = "nvlink.txt"
	driverVersionFile = "driver-version.txt"
	fabricFile        = "fabric-manager.txt"
	fabricServiceFile = "fabric-manager-service.txt"
	diskFile          = "disk.txt"
	systemFile        = "system.txt"
	amdFile           = "amd-smi.json"
	amdECCFile        = "amd-smi-ecc.json"
	rocmFile          = "rocm-smi.json"
	ncclFile          = "nccl.log"
	ibWriteFile       = "ib_write_bw.log"
)

func fileNames() []string {
	return []string{smiFile, infinibandFile, kernelLogFile, pciFile, nvlinkFile, driverVersionFile, fabricFile,
		fabricServiceFile, diskFile, systemFile, amdFile, amdECCFile, rocmFile, ncclFile, ibWriteFile}
}

// The collector's frame, each part on a line of its own.
const (
	firstLine   = "@@azrig evidence 1"
	beginPrefix = "@@azrig begin "
	endPrefix   = "@@azrig end "
	lastLine    = "@@azrig done"
)

// maxEvidence is far above the few hundred kilobytes that eight GPUs give.
const maxEvidence = 64 << 20

// Parse reads the collector's output, passing over any text around its frame.
// Output that is cut off is an error, so that no verdict rests on a part.
func Parse(output io.Reader) (Evidence, error) {
	data, err := io.ReadAll(io.LimitReader(output, maxEvidence))
	if err != nil {
		return nil, fmt.Errorf("reading health evidence: %w", err)
	}
	_, rest, started := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), firstLine+"\n")
	if !started {
		return nil, errors.New("the output holds no health evidence: the collector did not start")
	}
	evidence := Evidence{}
	for rest != "" {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if line == lastLine {
			return evidence, nil
		}
		if name, ok := strings.CutPrefix(line, beginPrefix); ok {
			evidence[name], rest, ok = cutSection(name, rest)
			if !ok {
				return nil, fmt.Errorf("the health evidence is cut off in %s", name)
			}
		}
	}
	return nil, errors.New("the health evidence is cut off before its last line")
}

// cutSection splits text that follows a section's first line at its last line.
func cutSection(name, text string) (section Output, rest string, ok bool) {
	body, rest, _ := strings.Cut(text, "\n"+endPrefix+name+" ")
	status, rest, ended := strings.Cut(rest, "\n")
	code, err := strconv.Atoi(status)
	return Output{Text: body, ExitCode: code}, rest, ended && err == nil
}

var colourCode = pattern.New("\x1b\\[[0-9;]*[A-Za-z]")

// plainText undoes what terminals and editors do to a tool's output: UTF-16, a
// byte order mark, foreign line ends, colours and other control characters.
func plainText(text string) string {
	if decoded, _, err := transform.String(unicode.BOMOverride(transform.Nop), text); err == nil {
		text = decoded
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, colourCode.ReplaceAllString(text, ""))
}

// timedOut and notInstalled read the exit codes of timeout(1).
func (o Output) timedOut() bool { return o.ExitCode == 124 || o.ExitCode == 137 }

func (o Output) notInstalled() bool {
	return o.ExitCode == 127 || o.holds("command not found", "failed to run command")
}

// holds reports whether the answer has any of these phrases.
func (o Output) holds(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(o.Text, phrase) })
}

// describe quotes the answer on one line.
func (o Output) describe() string {
	text := shorten(o.Text)
	switch {
	case o.timedOut():
		return "no answer in time"
	case text == "":
		return fmt.Sprintf("no output, exit %d", o.ExitCode)
	case o.ExitCode != 0:
		return fmt.Sprintf("%s (exit %d)", text, o.ExitCode)
	}
	return text
}

func shorten(text string) string {
	const limit = 240
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return string(runes)
}
