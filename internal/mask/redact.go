package mask

import (
	"strings"

	"azrig/internal/pattern"
	"azrig/internal/plain"
)

var (
	privateKey = pattern.New(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)
	labelled   = pattern.New(`(?i)((?:password|passwd|secret|token|(?:account|api|access)[_-]?key)"? *[=:] *|bearer +|authorization: *basic +)("[^"\n]*"|'[^'\n]*'|[^\s;&,]+)`)
)

// Redact is for text that is to be shared. Besides the secrets that are known,
// it hides whatever looks like one.
func Redact(text string, secrets []string) string {
	text = privateKey.ReplaceAllString(plain.Text(String(text, secrets)), Replacement)
	var masked strings.Builder
	_, _ = Signatures(&masked).Write([]byte(labelled.ReplaceAllString(text, "${1}"+Replacement))) // a Builder cannot fail
	return masked.String()
}
