// Package plain makes text fit to show to people.
package plain

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"azrig/internal/pattern"
)

var escapeSequence = pattern.New("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b\n]*(\a|\x1b\\\\))")

// Text keeps text from a host or a config from controlling a terminal, or the
// direction of what follows it.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(text, ""))
}

// Duration gives tenths of a second only where they matter.
func Duration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Seconds converts a number of seconds.
func Seconds(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
