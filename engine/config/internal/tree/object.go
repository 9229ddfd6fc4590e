package tree

import (
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
)

// Object reads an HCL block or a JSON object key by key. Asking for a key is
// what makes it valid: [Object.Finish] reports the ones nobody asked for.
type Object struct {
	file   *File
	Log    *source.Report
	Format config.Format
	// What names the object in messages, and Head is where they point.
	What string
	Head source.Span
	Body *Value

	Asked   []string
	Missing []string
	// Ignored are the keys that were asked for only to say that they do nothing.
	Ignored []string
	// Foreign maps the other format's spelling of a key to this one's.
	Foreign map[string]string
}

// Inner opens v, which stands under the key.
func (o *Object) Inner(v *Value, key string) *Object { return o.file.Open(v, key, o.KeyAt(key)) }

// Either returns this format's name for a key that has two.
func (o *Object) Either(hcl, json string) string {
	if o.Format == config.JSON {
		hcl, json = json, hcl
	}
	o.Foreign[json] = hcl
	return hcl
}

// Spelling returns the key or, if only that is written, its older spelling.
func (o *Object) Spelling(key, older string) string {
	if o.Body.Member(older) == nil {
		return key
	}
	o.Allow(key, older)
	if o.Body.Member(key) != nil {
		return key
	}
	return older
}

// Allow makes keys valid without evaluating them.
func (o *Object) Allow(keys ...string) {
	for _, key := range keys {
		if !slices.Contains(o.Asked, key) {
			o.Asked = append(o.Asked, key)
		}
	}
}

// Get returns the key's value, or nil if it is absent, null or "".
func (o *Object) Get(key string) *Value {
	o.Allow(key)
	v := o.Body.Member(key)
	if v == nil || v.Force().Kind == Null || v.Kind == Text && v.Text == "" {
		return nil
	}
	return v
}

// Need is [Object.Get] for a required key.
func (o *Object) Need(key string) *Value {
	v := o.Get(key)
	if v == nil {
		o.Missing = append(o.Missing, key)
	}
	return v
}

// KeyAt returns the place of a key, or of the object if it lacks that key.
func (o *Object) KeyAt(key string) source.Span {
	if m, found := o.Body.entry(key); found {
		return m.Key.At
	}
	return o.Head
}

// ValueAt is [Object.KeyAt] for the key's value.
func (o *Object) ValueAt(key string) source.Span {
	if v := o.Body.Member(key); v != nil {
		return v.At
	}
	return o.Head
}

// Text takes a number too, but no boolean: availability_set = false would
// otherwise make a set called "false".
func (o *Object) Text(key string) source.Field {
	v := o.Get(key)
	if v == nil {
		return source.Field{At: o.Head}
	}
	if v.Kind == Bool {
		v.NotAFlag(o.Log, key)
		return source.Field{At: v.At}
	}
	f, _ := v.AsText(o.Log, key)
	return f
}

// RequiredText is [Object.Text] for a required key.
func (o *Object) RequiredText(key string) source.Field {
	o.Need(key)
	return o.Text(key)
}

// Name reads a name. It returns "" if the key is absent or breaks the rule.
func (o *Object) Name(key string, rule naming.Rule) string { return rule.Read(o.Log, o.Text(key)) }

// RequiredName is [Object.Name] for a required key.
func (o *Object) RequiredName(key string, rule naming.Rule) string {
	return rule.Read(o.Log, o.RequiredText(key))
}

// Flag reads a boolean, which may be written as a string.
func (o *Object) Flag(key string, fallback bool) bool {
	v := o.Get(key)
	if v == nil {
		return fallback
	}
	switch strings.ToLower(strings.TrimSpace(v.Text)) {
	case "true", "1":
		return true
	case "false", "0":
		return false
	}
	v.Mismatch(o.Log, key, "true or false")
	return fallback
}

// Integer reads a whole number from low to high.
func (o *Object) Integer(key string, fallback, low, high int) int {
	if v := o.Get(key); v != nil {
		if n, ok := v.AsInteger(o.Log, key, low, high); ok {
			return n
		}
	}
	return fallback
}

// Choice reads one of the names, in any letter case.
func Choice[T ~string](o *Object, key string, fallback T, names ...T) T {
	if f := o.Text(key); f.Text != "" {
		return OneOf(o.Log, f, key, fallback, names)
	}
	return fallback
}

// OneOf returns the name that the field spells in any letter case, or reports that it is none.
func OneOf[T ~string](log *source.Report, f source.Field, key string, fallback T, names []T) T {
	var texts []string
	for _, name := range names {
		texts = append(texts, string(name))
		if strings.EqualFold(string(name), strings.TrimSpace(f.Text)) {
			return name
		}
	}
	log.Errorf(f.At, "Invalid value", "%s cannot be %q. %s", key, f.Text, source.Suggest(f.Text, texts, ""))
	return fallback
}

// Container returns the key's list or object, or an empty value if it has none.
func (o *Object) Container(key string, kind Kind, wanted string) *Value {
	v := o.Get(key)
	if v != nil && v.Kind == kind {
		return v
	}
	if v != nil {
		v.Mismatch(o.Log, key, wanted)
	}
	return &Value{}
}

// List returns the items of a list, which are not yet evaluated.
func (o *Object) List(key string) []*Value {
	return o.Container(key, List, "a list in [ ]").Items
}

// Texts reads a list of strings. One string counts as a list of it.
func (o *Object) Texts(key string) []source.Field {
	var items []*Value
	if v := o.Get(key); v != nil && v.IsScalar() {
		items = []*Value{v}
	} else {
		items = o.List(key)
	}
	var fields []source.Field
	for _, item := range items {
		if f, ok := item.AsText(o.Log, "Each item of "+key); ok {
			fields = append(fields, f)
		}
	}
	return fields
}

// Entries reads an object whose keys the user chooses.
func (o *Object) Entries(key string) []Member {
	return o.Container(key, Dict, "an object in { }").Members
}

// Refuse reports each of the keys that is set to anything but false or empty.
func (o *Object) Refuse(keys []string, summary, detail string) {
	for _, key := range keys {
		if o.IsSet(key) {
			o.Log.Errorf(o.KeyAt(key), summary, detail, key)
		}
	}
}

// Ignore is [Object.Refuse] for keys that azhpc passes over.
func (o *Object) Ignore(keys []string, detail string) {
	for _, key := range keys {
		if !slices.Contains(o.Asked, key) {
			o.Ignored = append(o.Ignored, key)
		}
		if o.IsSet(key) {
			o.Log.Warnf(o.KeyAt(key), "Key has no effect", detail, key)
		}
	}
}

// IsSet reports whether the key has a value other than false or an empty one.
func (o *Object) IsSet(key string) bool {
	v := o.Get(key)
	switch {
	case v == nil, v.Kind == Broken:
		return false
	case v.Kind == List, v.Kind == Dict:
		return len(v.Items)+len(v.Members) > 0
	}
	return !strings.EqualFold(v.Text, "false")
}

// Finish reports unknown and missing keys. A misspelt key is reported once,
// and not again as missing.
func (o *Object) Finish() {
	if o.Body.Kind != Dict {
		return
	}
	var meant []string
	for _, m := range o.Body.Members {
		if !slices.Contains(o.Asked, m.Key.Text) && (o.Format == config.HCL || !IsComment(m.Key.Text)) {
			meant = append(meant, o.unknown(m.Key))
		}
	}
	for _, key := range o.Missing {
		if !slices.Contains(meant, key) {
			o.Log.Errorf(o.KeyAt(key), "Missing key", "%s needs a value for %q. Add one.", o.What, key)
		}
	}
}

// IsComment recognises the keys that people use for remarks in strict JSON.
func IsComment(key string) bool {
	return key == "$schema" || strings.HasPrefix(key, "//") || strings.HasPrefix(key, "#") ||
		strings.HasPrefix(strings.TrimLeft(key, "_"), "comment")
}

// unknown reports a key, and returns the one that was probably meant.
func (o *Object) unknown(key source.Field) string {
	meant := o.Foreign[key.Text]
	if meant == "" {
		meant = source.Nearest(key.Text, o.Asked)
	}
	switch {
	case meant != "":
		o.Log.Errorf(key.At, "Unknown key", "%s has no key %q. Did you mean %q?", o.What, key.Text, meant)
	case o.Format == config.JSON:
		o.Log.Warnf(key.At, "Unknown key", "%s has no key %q, so it is ignored. Remove it, or use the nearest one, %q.", o.What, key.Text, source.Closest(key.Text, o.Asked))
	default:
		o.Log.Errorf(key.At, "Unknown key", "%s has no key %q. %s", o.What, key.Text, source.Suggest(key.Text, o.Asked, "Remove it."))
	}
	return meant
}

// Reference reads a reference to a block of one of the types, or that block's
// name as a string. v may be nil.
func Reference(log *source.Report, v *Value, key string, types ...string) source.Field {
	if v == nil {
		return source.Field{}
	}
	if v.Force().Kind == Text {
		return source.Field{Text: v.Text, At: v.At}
	}
	wanted := strings.Join(types, ".NAME or ") + ".NAME"
	kind := v.Member("kind")
	name := v.Member("name")
	switch {
	case kind == nil || name == nil:
		v.Mismatch(log, key, wanted)
	case !slices.Contains(types, kind.Text):
		log.Errorf(v.At, "Wrong kind of reference", "%s must be %s, not a %s.", key, wanted, kind.Text)
	default:
		return source.Field{Text: name.Text, At: v.At}
	}
	return source.Field{At: v.At}
}
