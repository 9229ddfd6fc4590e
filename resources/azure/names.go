package azure

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Label names a resource in a message, as in "virtualMachines/head".
func Label(resourceType, name string) string { return path.Base(resourceType) + "/" + name }

// ListOf writes names for a message, leaving out most of a long list.
func ListOf(names []string) string {
	const shown = 10
	names = slices.Sorted(slices.Values(names))
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// CanonicalRegion turns "West Europe" into "westeurope".
func CanonicalRegion(location string) string {
	return strings.ToLower(strings.ReplaceAll(location, " ", ""))
}

// SameRegion takes "West Europe" and "westeurope" alike.
func SameRegion(a, b string) bool {
	return CanonicalRegion(a) == CanonicalRegion(b)
}

// Digest returns a short hash, in hexadecimal.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:10])
}

// MaxTagValue is the most characters that Azure takes in a tag's value.
const MaxTagValue = 256

// FitTag shortens a value that is too long for a tag, keeping it distinct.
func FitTag(v string) string {
	if len(v) <= MaxTagValue {
		return v
	}
	return Digest([]byte(v)) + "..." + strings.ToValidUTF8(v[len(v)-200:], "")
}
