package ui

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"azrig/internal/plain"
	"azrig/steps"
)

// maxNamed is how many hosts are named before the rest are only counted.
const maxNamed = 6

// Indent returns plain text as whole lines, each after the prefix.
func Indent(text, prefix string) string {
	text = plain.Text(text)
	if text == "" {
		return ""
	}
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix) + "\n"
}

// HostList joins names, and only counts those that would make it long.
func HostList(hosts []string) string {
	if len(hosts) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(hosts[:maxNamed-1], ", "), len(hosts)-maxNamed+1)
	}
	return strings.Join(hosts, ", ")
}

// Count gives a number with its noun, in the singular or the plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func duration(seconds float64) string { return plain.Duration(plain.Seconds(seconds)) }

// ShortPath makes a path below the current folder relative.
func ShortPath(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}

// outcomeWords gives an outcome as it reads in a sentence.
func outcomeWords(outcome steps.Outcome) string { return strings.ReplaceAll(string(outcome), "_", " ") }

// cell gives plain text for a table, and a dash for none.
func cell(text string) string { return cmp.Or(plain.Text(text), "-") }

// groups gathers names by key, so that what many hosts have in common is shown
// once. The zero value is empty.
type groups[K comparable] struct {
	keys  []K
	names map[K][]string
}

func (g *groups[K]) add(key K, name string) {
	if g.names == nil {
		g.names = map[K][]string{}
	}
	if g.names[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.names[key] = append(g.names[key], name)
}

// all yields the groups in the order in which they began.
func (g *groups[K]) all(yield func(K, []string) bool) {
	for _, key := range g.keys {
		if !yield(key, g.names[key]) {
			return
		}
	}
}
