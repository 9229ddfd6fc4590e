package script

import (
	"fmt"
	"maps"
	"slices"
)

// A step's hash is no secret: it is in tags and images. So it has only the
// references of secrets and cloud macros. Their values count through a digest,
// which is slow to guess at and lies only in each host's journal.

// Counted returns what that digest is made from.
func (s *Script) Counted() []byte {
	var text []byte
	for i, arg := range s.Args {
		if arg.Counted != "" {
			text = fmt.Appendf(text, "%d %q\n", i, arg.Counted)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if s.Env[name].Counted != "" {
			text = fmt.Appendf(text, "%q %q\n", name, s.Env[name].Counted)
		}
	}
	return text
}
