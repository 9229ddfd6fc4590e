//go:build linux

package keys

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/internal/testenv"
	"azrig/resources/rehearsal"
)

func TestMain(m *testing.M) {
	rehearsal.Main()
	testenv.HoldToSchemas()
	testenv.QuickKeys()
	os.Exit(m.Run())
}

// A suite is the edits to one kind of block or object.
type suite struct {
	// kind is as [configfile.Keys] has it.
	kind string
	// config has %s where the keys go, and usual has those that it needs.
	config, usual string
	proof         func(t *testing.T, e edit)
	// edits has a line for each. Keys are parted by semicolons, and the one that
	// is edited comes first, as KEY = BEFORE => AFTER. A key that goes with one
	// value alone follows it after &. After # comes what a refusal names in
	// place of the key, or what [shows] must see.
	edits string
}

type edit struct {
	key, named    string
	phrase        string
	before, after string
}

var editLine = regexp.MustCompile(`^(\w+) = (.*?) => (.*?)(?:; (.*?))?(?: # (.*))?$`)

func (s suite) parse(t *testing.T) []edit {
	var edits []edit
	for line := range strings.Lines(strings.TrimSpace(s.edits)) {
		parts := editLine.FindStringSubmatch(strings.TrimSpace(line))
		if parts == nil {
			t.Fatalf("%s: cannot read the edit %q", s.kind, line)
		}
		with := func(value string) string {
			return s.render(parts[4] + "; " + parts[1] + " = " + strings.ReplaceAll(value, " & ", "; "))
		}
		e := edit{key: parts[1], named: cmp.Or(parts[5], parts[1]), phrase: parts[5], before: with(parts[2]), after: with(parts[3])}
		edits = append(edits, e)
	}
	return edits
}

// render lays keys over the usual ones, and leaves out those that are null.
func (s suite) render(keys string) string {
	values := map[string]string{}
	for pair := range strings.SplitSeq(s.usual+"; "+keys, "; ") {
		if key, value, ok := strings.Cut(pair, " = "); ok {
			values[key] = value
		}
	}
	var text string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "null" {
			text += "\n" + key + " = " + values[key]
		}
	}
	return fmt.Sprintf(s.config, text+"\n")
}

// TestEveryKeyHasAnEdit asks the loader itself, so that a new key cannot escape.
func TestEveryKeyHasAnEdit(t *testing.T) {
	dir := newFolder(t)
	accepted := map[string][]string{}
	edited := map[string][]string{}
	for _, s := range suites() {
		for _, e := range s.parse(t) {
			edited[s.kind] = append(edited[s.kind], e.key)
			write(t, filepath.Join(dir, "main.hcl"), e.after)
			for kind, keys := range configfile.Keys("main.hcl", config.Options{WorkDir: dir}) {
				accepted[kind] = append(accepted[kind], keys...)
			}
		}
	}
	delete(accepted, "locals")             // whose keys are the user's
	delete(accepted, "cyclecloud_project") // which holds only steps
	for kind, keys := range accepted {
		if len(keys) == 0 {
			t.Errorf("no edit has a %s block; add a suite for it", kind)
		}
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			if !slices.Contains(edited[kind], key) && withoutEffect()[kind+"."+key] == "" {
				t.Errorf("%s takes the key %s, which has no edit; add one to its suite", kind, key)
			}
		}
	}
}

func TestEveryEditIsAppliedOrRefused(t *testing.T) {
	for _, s := range suites() {
		for _, e := range s.parse(t) {
			t.Run(s.kind+"."+e.key, func(t *testing.T) {
				t.Parallel()
				s.proof(t, e)
			})
		}
	}
}
