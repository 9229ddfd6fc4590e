package tree

import (
	"slices"
	"strconv"
	"strings"

	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/internal/list"
	"azrig/resources"
)

// Value is a config's content in the form that both formats share: an ordered
// tree that knows where each part was written.
type Value struct {
	Kind Kind
	At   source.Span
	// Text is a scalar as written. Booleans read true or false.
	Text string
	// Pieces make up an evaluated JSON string, or a secret or unknown HCL one.
	Pieces  []piece.Piece
	Items   []*Value
	Members []Member
	// Lazy stands in for all of the above until the value is first needed, so
	// that what nothing reads causes no errors. See [Value.Force].
	Lazy func() *Value
	// Reader is what read an object key by key, if anything has.
	Reader *Object
}

// Kind is the type of a [Value].
type Kind int

// The kinds of value.
const (
	// Broken could not be evaluated, and that has been reported.
	Broken Kind = iota
	Null
	Text
	Number
	Bool
	List
	Dict
	// Late is known only after deployment.
	Late
	Sensitive
)

// Member is one key of an object, and its value.
type Member struct {
	Key   source.Field
	Value *Value
}

// Force evaluates a lazy value, and returns it.
func (v *Value) Force() *Value {
	if v.Lazy != nil {
		*v = *v.Lazy()
	}
	return v
}

// MovedTo returns a copy of the value for use at another place.
func (v *Value) MovedTo(at source.Span) *Value {
	moved := *v.Force()
	moved.At = at
	return &moved
}

// Member returns the value under a key, or nil.
func (v *Value) Member(key string) *Value {
	m, _ := v.entry(key)
	return m.Value
}

func (v *Value) entry(key string) (Member, bool) {
	return list.Find(v.Members, func(m Member) bool { return m.Key.Text == key })
}

// Add appends a key to an object.
func (v *Value) Add(key source.Field, inner *Value) {
	v.Members = append(v.Members, Member{key, inner})
}

// Branch returns the object under the key, and adds it if there is none.
func (v *Value) Branch(key string) *Value {
	if v.Member(key) == nil {
		v.Add(source.Field{Text: key, At: v.At}, &Value{Kind: Dict, At: v.At})
	}
	return v.Member(key)
}

// Keys returns an object's keys in order.
func (v *Value) Keys() []string {
	return list.Map(v.Members, func(m Member) string { return m.Key.Text })
}

// IsScalar reports whether the value is a string, a number or a boolean.
func (v *Value) IsScalar() bool {
	return v.Kind == Text || v.Kind == Number || v.Kind == Bool
}

// Macro returns the first cloud macro in a string, or nil.
func (v *Value) Macro() *piece.Piece {
	if i := slices.IndexFunc(v.Pieces, func(p piece.Piece) bool { return p.Origin == piece.FromMacro }); i >= 0 {
		return &v.Pieces[i]
	}
	return nil
}

// Lookup returns what a string asks for if it is a single macro, and nothing else.
func (v *Value) Lookup() resources.Lookup {
	if len(v.Pieces) == 1 && v.Pieces[0].Origin == piece.FromMacro {
		return v.Pieces[0].Hidden.Lookup
	}
	return resources.Lookup{}
}

// Mismatch reports that the value of key is not what is wanted.
func (v *Value) Mismatch(log *source.Report, key, wanted string) {
	switch {
	case v.Kind == Broken:
	case v.Macro() != nil && (v.Kind == Text || v.Macro().Hidden.Compute == nil):
		log.Errorf(v.At, "Macro not allowed", "%s must be known without asking Azure, so it cannot use %s. %s", key, v.Macro().Text, v.macroRemedy())
	case v.Kind != Sensitive && piece.HasOrigin(v.Pieces, piece.FromSecret):
		log.Errorf(v.At, "Sensitive value not allowed", "%s would be stored or shown in clear text, and this variable is named like a secret. If it is none, rename it.", key)
	case v.Kind == Sensitive:
		log.Errorf(v.At, "Sensitive value not allowed", "%s would be stored or shown in clear text. Pass sensitive values only in args, env, passwords and custom_data.", key)
	case v.Kind == Late:
		log.Errorf(v.At, "Value not known yet", "%s is needed before deployment, but this value is known only afterwards. Use it in a step's args or env, or in an output.", key)
	default:
		log.Errorf(v.At, "Wrong type", "%s must be %s, not %s.", key, wanted, v.describe())
	}
}

// NotAFlag reports a boolean where the key takes text.
func (v *Value) NotAFlag(log *source.Report, key string) {
	log.Errorf(v.At, "Wrong type", "%s takes text, not true or false. Give it that text, or leave it out.", key)
}

// macroRemedy says how to fetch a value before the config is read.
func (v *Value) macroRemedy() string {
	lookup := v.Lookup()
	if lookup.Kind == "" {
		return "Write the value itself, or pass it with --var."
	}
	return "Write the value itself, or put it in a variable and fetch it first: --var NAME=\"$(azrig get " + lookup.String() + " | cut -d' ' -f3-)\"."
}

func (v *Value) describe() string {
	switch v.Kind {
	case Text:
		return strconv.Quote(v.Text)
	case List:
		return "a list"
	case Dict:
		return "an object"
	case Null:
		return "null"
	}
	return v.Text
}

// AsText reads any scalar as a string.
func (v *Value) AsText(log *source.Report, key string) (source.Field, bool) {
	v.Force()
	if !v.IsScalar() || v.Macro() != nil || piece.HasOrigin(v.Pieces, piece.FromSecret) {
		v.Mismatch(log, key, "a string")
		return source.Field{At: v.At}, false
	}
	return source.Field{Text: v.Text, At: v.At}, true
}

// AsInteger reads a whole number, which may be written as a string.
func (v *Value) AsInteger(log *source.Report, key string, low, high int) (int, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(v.Force().Text), 64)
	if err != nil || n < float64(low) || n > float64(high) || n != float64(int(n)) {
		v.Mismatch(log, key, "a whole number from "+strconv.Itoa(low)+" to "+strconv.Itoa(high))
		return 0, false
	}
	return int(n), true
}

// Child returns what the start of the path names, and how many of its parts
// that takes, since a key may hold dots.
func (v *Value) Child(path []string) (*Value, int) {
	if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(v.Items) {
		return v.Items[i], 1
	}
	for used := len(path); used > 0; used-- {
		if inner := v.Member(strings.Join(path[:used], ".")); inner != nil {
			return inner, used
		}
	}
	return nil, 0
}

// ArgumentPieces returns a scalar as text. azhpc capitalises booleans.
func ArgumentPieces(v *Value) []piece.Piece {
	switch {
	case v.Pieces != nil:
		return v.Pieces
	case v.Kind == Bool:
		return []piece.Piece{piece.Data(strings.ToUpper(v.Text[:1]) + v.Text[1:])}
	}
	return []piece.Piece{piece.Data(v.Text)}
}

// TextOf returns the string that the pieces make up.
func TextOf(at source.Span, pieces ...piece.Piece) *Value {
	return &Value{Kind: Text, At: at, Text: piece.Join(pieces), Pieces: pieces}
}

// OneOrMany returns a list's items, and any other value as the only item.
func (v *Value) OneOrMany() []*Value {
	if v.Kind == List {
		return v.Items
	}
	return []*Value{v}
}
