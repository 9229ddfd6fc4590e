package scripts

import (
	"slices"
	"strings"

	"azrig/internal/pattern"
)

// How a script, or the library, declares what it needs.
var (
	optionalArguments = pattern.New(`\[.*\]`)
	systemsLine       = pattern.New(`(?m)^readonly SYSTEMS='(.*)'$`)
	familyCase        = pattern.New(`(?m)^\t([a-z |]+)\) OS_FAMILY=`)
)

// Needs is what a script refuses to run without, as its own text declares it.
type Needs struct {
	// Root is declared by a line that calls require_root.
	Root bool
	// Arguments counts those outside brackets in the Usage line.
	Arguments int
	// Distributions are the os-release IDs that detect_os takes, if a line calls it.
	Distributions Systems
	// Systems are the narrower SYSTEMS that the script may declare.
	Systems Systems
	// Driver is NVIDIA or AMD for a script that installs that vendor's driver.
	// It keeps one that works, and then does without its Systems.
	Driver string
}

// Systems are os-release IDs, alone or with a version, as in debian or almalinux-9.
type Systems []string

// Admit reports whether a system is among them. An empty list admits every
// system, and an empty version stands for any.
func (s Systems) Admit(id, version string) bool {
	major, _, _ := strings.Cut(version, ".")
	return len(s) == 0 || slices.ContainsFunc(s, func(system string) bool {
		name, release, _ := strings.Cut(system, "-")
		return name == id && (release == "" || version == "" || release == version || release == major)
	})
}

// Needs reads the script's declarations.
func (s Script) Needs() Needs {
	text := string(s.Files[0].Content)
	lines := strings.Split(text, "\n")
	needs := Needs{
		Root:      slices.Contains(lines, "require_root"),
		Arguments: len(strings.Fields(optionalArguments.ReplaceAllString(s.Arguments, ""))),
		Driver:    builtIn[s.Name].driver,
	}
	if slices.Contains(lines, "detect_os") {
		needs.Distributions = distributions()
	}
	if declared := systemsLine.FindStringSubmatch(text); declared != nil {
		needs.Systems = strings.Fields(declared[1])
	}
	return needs
}

// distributions returns the IDs to which detect_os gives a family.
func distributions() Systems {
	var ids Systems
	for _, arm := range familyCase.Regexp().FindAllSubmatch(file(library).Content, -1) {
		ids = append(ids, strings.Split(string(arm[1]), " | ")...)
	}
	return ids
}
