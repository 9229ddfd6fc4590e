// Package piece takes a config's strings as pieces: text, secrets and cloud
// macros. After deployment it turns them into arguments that are safe for bash,
// and into fingerprints that hold no secret. Start with [Piece] and [Resolver].
package piece

import (
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/resources"
)

// Piece is part of an evaluated string. Both formats reduce their strings to
// pieces, so the same argument has the same fingerprint in either.
type Piece struct {
	// Text is a macro as written, and otherwise the value itself.
	Text   string
	Origin Origin
	// Hidden is set for FromSecret and FromMacro.
	Hidden *Hidden
}

// Origin says where a piece comes from, which decides how it is quoted and shown.
type Origin int

// The origins, from the most exposed to the least.
const (
	// FromUser is text that bash may expand.
	FromUser Origin = iota
	// FromData is the value of a variable or a file, which it may not.
	FromData
	// FromSecret is data that must not be shown.
	FromSecret
	// FromMacro is still to be asked of Azure.
	FromMacro
)

// Hidden describes a piece whose value is no part of a step's hash.
type Hidden struct {
	// Reference counts in the value's place.
	Reference string
	// Former, if set, is the reference as the first release wrote it.
	Former    string
	Sensitive bool
	// Secrets are the texts that the value was computed from.
	Secrets []string
	// A macro has a lookup or, if it is more than a single one, compute.
	Lookup  resources.Lookup
	Compute func(config.Facts) (MacroValue, error)
}

// MacroValue is what a macro comes to.
type MacroValue struct {
	Text string
	// Secrets are the texts that it was computed from.
	Secrets []string
	// Counted is the text or, if that is minted anew on each use, what lasts of its makings.
	Counted string
}

// minted reports whether the piece is only a SAS, which counts by reference.
func (h *Hidden) minted() bool { return Form{Kind: h.Lookup.Kind}.IsSAS() }

// Data returns text that bash may not expand.
func Data(text string) Piece { return Piece{Text: text, Origin: FromData} }

func secretPiece(text, reference string) Piece {
	return Piece{text, FromSecret, &Hidden{Reference: reference, Sensitive: true}}
}

// Macro returns a cloud macro, which is shown as written.
func Macro(written string, lookup resources.Lookup) Piece {
	return Piece{written, FromMacro, &Hidden{Reference: lookup.String(), Sensitive: lookup.Sensitive(), Lookup: lookup}}
}

// Lookup returns a cloud macro that azrig writes itself.
func Lookup(lookup resources.Lookup) Piece { return Macro(lookup.String(), lookup) }

// HasOrigin reports whether any of the pieces has that origin.
func HasOrigin(pieces []Piece, from Origin) bool {
	return slices.ContainsFunc(pieces, func(p Piece) bool { return p.Origin == from })
}

// Join returns the pieces' text, secrets included.
func Join(pieces []Piece) string {
	var text strings.Builder
	for _, p := range pieces {
		text.WriteString(p.Text)
	}
	return text.String()
}

// Merge joins neighbouring plain text of the same origin, and drops what is empty.
func Merge(pieces []Piece) []Piece {
	pieces = slices.DeleteFunc(pieces, func(p Piece) bool { return p.Text == "" && p.Hidden == nil })
	var merged []Piece
	for len(pieces) > 0 {
		first := pieces[0]
		run := 1
		for run < len(pieces) && pieces[run].Origin == first.Origin && first.Hidden == nil {
			run++
		}
		first.Text = Join(pieces[:run])
		merged = append(merged, first)
		pieces = pieces[run:]
	}
	return merged
}

// AsData keeps bash from expanding any of the pieces.
func AsData(pieces []Piece) []Piece {
	data := slices.Clone(pieces)
	for i := range data {
		data[i].Origin = max(data[i].Origin, FromData)
	}
	return data
}

// AsSecret hides the plain text among the pieces behind the reference.
func AsSecret(written []Piece, reference string) []Piece {
	pieces := Merge(AsData(written))
	for i, p := range pieces {
		if p.Hidden == nil {
			pieces[i] = secretPiece(p.Text, reference)
		}
	}
	return pieces
}
