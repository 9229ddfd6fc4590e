package arm

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"azrig/internal/pattern"
)

// Tenant is the directory that every subscription belongs to.
const Tenant = "00000000-0000-0000-0000-000000000000"

// Zones returns the availability zones, which are the same in every region.
func Zones() []string { return []string{"1", "2", "3"} }

// Key returns the form in which ids and names are compared and stored.
func Key(id string) string { return strings.ToLower(id) }

// OneOf reports whether text is among the choices, in any letter case.
func OneOf(text string, choices ...string) bool {
	return slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(text, choice) })
}

// CanonicalLocation turns "West Europe" into "westeurope".
func CanonicalLocation(location string) string {
	return strings.ToLower(strings.ReplaceAll(location, " ", ""))
}

// CompareNumbers orders decimal numbers.
func CompareNumbers(a, b string) int {
	a = strings.TrimLeft(a, "0")
	b = strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// The rules for names that several resource providers share.
var (
	PlainName   = pattern.New(`^[a-zA-Z0-9]([-\w.]{0,78}\w)?$`)
	AccountName = pattern.New(`^[a-z0-9]{3,24}$`)
)

var guidPattern = pattern.New(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// IsGUID reports whether text has the form of a GUID.
func IsGUID(text string) bool { return guidPattern.MatchString(text) }

// GUID returns a GUID that depends only on the parts.
func GUID(parts ...string) string {
	b := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	b[6] = b[6]&0x0f | 0x50
	b[8] = b[8]&0x3f | 0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

// NewGUID returns a random GUID.
func NewGUID() string { return GUID(rand.Text()) }
