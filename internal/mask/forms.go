package mask

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"azrig/internal/pattern"
)

// shortestPart keeps a piece or an encoding of a secret from matching by chance.
const shortestPart = 8

var shellSpecial = pattern.New("[ !\"$&'()*,;<>?[\\\\\\]^`{|}]")

// forms returns a secret as it is, and as scripts commonly print it: quoted by
// set -x or printf %q, in JSON, in a URL, in base64, or line by line.
func forms(secret string) []string {
	escaped := strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`, "\t", `\t`, "\r", `\r`).Replace(secret)
	whole := []string{
		secret, strings.TrimSpace(secret), strings.ReplaceAll(secret, "'", `'\''`), shellSpecial.ReplaceAllString(secret, `\$0`),
		escaped, inOctal(escaped),
		url.QueryEscape(secret), strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"), inJSON(secret, true), inJSON(secret, false),
	}
	parts := slices.Concat(inBase64(base64.RawStdEncoding, secret), inBase64(base64.RawURLEncoding, secret))
	for line := range strings.Lines(secret) {
		parts = append(parts, strings.TrimSpace(line))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestPart })
	return slices.DeleteFunc(append(whole, parts...), func(form string) bool { return form == "" })
}

// inBase64 returns the characters that depend on the secret alone, for each of
// the three places at which it can start in a group, as after a user's name.
func inBase64(encoding *base64.Encoding, secret string) []string {
	var parts []string
	for before := range 3 {
		encoded := encoding.EncodeToString(append(make([]byte, before), secret...))
		first := (8*before + 5) / 6
		end := 8 * (before + len(secret)) / 6
		parts = append(parts, encoded[min(first, end):end])
	}
	return parts
}

// inOctal is how bash writes what is not printable ASCII, in the C locale.
func inOctal(text string) string {
	var written []byte
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' {
			written = fmt.Appendf(written, `\%03o`, b)
		} else {
			written = append(written, b)
		}
	}
	return string(written)
}

func inJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-2]
}
