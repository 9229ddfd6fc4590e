package tree

import (
	"strings"

	"azrig/internal/pattern"
)

// MissingSecret stands in for a secret that was not given. It meets Azure's
// rules for passwords, so that the config loads.
const MissingSecret = "Secret-Not-Given-0"

// Placeholder matches the marks that stand for a value still to be filled in.
var Placeholder = pattern.New(`(?i:<NOT[-_]SET\b>?)|^__([A-Z][A-Z0-9_]*|[a-z0-9]+(_[a-z0-9]+)+)__$`)

var (
	wordStart = pattern.New(`([a-z0-9])([A-Z])`)
	// The patterns for names match words in lower case, with _ around each.
	secretWords = pattern.New(`passw(or)?d|passphrase|_(pw|pwd|pass|token|apikey)_|._secret_(value_)?$|` +
		`_(access|account|analytics|api|auth|private|secret|shared|storage|workspace)_key_$`)
	publicWords = pattern.New(`_(name|names|file|path|dir|length|vault|user|username|enabled|count|size|type|owner|port|version)_$|_id_`)
	// SignedURL matches an address that holds a shared access signature.
	SignedURL = pattern.New(`(^|[?&])sig=[\w%+/]{8}`)
	// WebAddress matches the start of an HTTP address.
	WebAddress = pattern.New(`^(?i)https?://`)
)

// IsSecretName reports whether a JSON variable or key of this name holds a
// secret, as db_password does and db_password_secret_name does not.
func IsSecretName(name string) bool {
	words := "_" + strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2")) + "_"
	words = strings.ReplaceAll(words, "-", "_")
	return secretWords.MatchString(words) && !publicWords.MatchString(words)
}

// Declarations holds the names of all variables, and of those without a value.
type Declarations struct{ All, Unset []string }

// Add records a variable.
func (d *Declarations) Add(name string, unset bool) {
	d.All = append(d.All, name)
	if unset {
		d.Unset = append(d.Unset, name)
	}
}
