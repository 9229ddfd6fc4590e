package tree

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"

	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/source"
	"azrig/internal/pattern"
)

const curlyQuotes = "“”„‘’«»"

var (
	jsonWord   = pattern.New(`^[\w.+-]+`)
	jsonNumber = pattern.New(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
	// jsonPassword finds passwords by their key, even in text that does not parse.
	jsonPassword = pattern.New(`(?i)password\w*["”']?\s*:?\s*["“']((?:[^"\\\n]|\\.)+)`)
)

// jsonParser reads JSON with comments and trailing commas, keeping the order
// and the place of everything. It stops at the first mistake of syntax.
type jsonParser struct {
	src    *source.File
	log    *source.Report
	pos    int
	failed bool
}

// ParseJSON returns the file's top-level object, or nil if there is none.
func ParseJSON(src *source.File, log *source.Report) *Value {
	source.HideMatches(src, jsonPassword)
	p := &jsonParser{src: src, log: log}
	root := p.value(0)
	p.skipBlank()
	if p.rest() != "" {
		p.unexpected("the end of the file", "Remove it, or check that the braces before it match.")
	}
	if p.failed {
		return nil
	}
	if root.Kind != Dict {
		root.Mismatch(log, "The file", "one object in { }")
		return nil
	}
	return root
}

func (p *jsonParser) rest() string { return p.src.Text[p.pos:] }

func (p *jsonParser) fail(start, end int, summary, detail string, args ...any) {
	if !p.failed {
		p.log.Errorf(p.src.Span(start, end), summary, detail, args...)
	}
	p.failed = true
	p.pos = len(p.src.Text)
}

func (p *jsonParser) unexpected(wanted, remedy string) {
	r, width := utf8.DecodeRuneInString(p.rest())
	switch {
	case width == 0:
		end := len(strings.TrimRightFunc(p.src.Text, unicode.IsSpace))
		p.fail(end, end, "Invalid JSON", "The file ends where %s should follow. Check that it is complete, and that every bracket is closed.", wanted)
	case strings.ContainsRune(curlyQuotes, r):
		p.fail(p.pos, p.pos+width, "Curly quote", `%c is a typographic quote, as word processors write them. Replace each with ".`, r)
	default:
		p.fail(p.pos, p.pos+max(width, len(jsonWord.FindString(p.rest()))), "Invalid JSON", "Expected %s here. %s", wanted, remedy)
	}
}

func (p *jsonParser) skipBlank() {
	for {
		p.pos = len(p.src.Text) - len(strings.TrimLeftFunc(p.rest(), unicode.IsSpace))
		switch rest := p.rest(); {
		case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#"):
			line, _, _ := strings.Cut(rest, "\n")
			p.pos += len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				p.fail(p.pos, p.pos+2, "Invalid JSON", "This comment never ends. Close it with */.")
				return
			}
			p.pos += len(comment) + 4
		default:
			return
		}
	}
}

// next returns the next character that is no space and no comment, or 0 at the end.
func (p *jsonParser) next() byte {
	p.skipBlank()
	if p.rest() == "" {
		return 0
	}
	return p.rest()[0]
}

func (p *jsonParser) value(depth int) *Value {
	first := p.next()
	start := p.pos
	v := &Value{}
	switch {
	case depth > limits.Nesting:
		p.fail(start, start+1, "Nested too deeply", "Lists and objects may be nested %d deep. Flatten this one.", limits.Nesting)
	case first == '{':
		v.Kind = Dict
		seen := source.Keys{}
		p.sequence('}', func() { p.member(v, seen, depth) })
	case first == '[':
		v.Kind = List
		p.sequence(']', func() { v.Items = append(v.Items, p.value(depth+1)) })
	case first == '"':
		v.Kind = Text
		v.Text = p.text()
	default:
		p.literal(v)
	}
	v.At = p.src.Span(start, p.pos)
	return v
}

// sequence reads a list or an object, from its opening bracket.
func (p *jsonParser) sequence(closer byte, element func()) {
	p.pos++
	for !p.failed && p.next() != closer {
		element()
		switch p.next() {
		case ',':
			p.pos++
		case closer:
		default:
			p.unexpected("a comma or "+string(closer), "Add the one that is missing before this.")
		}
	}
	if !p.failed {
		p.pos++
	}
}

func (p *jsonParser) member(object *Value, seen source.Keys, depth int) {
	if p.next() != '"' {
		p.unexpected("a key in double quotes, or }", "Quote the key, or remove a stray comma.")
		return
	}
	start := p.pos
	key := source.Field{Text: p.text()}
	key.At = p.src.Span(start, p.pos)
	if p.next() == ':' {
		p.pos++
	} else {
		p.unexpected("a colon", "Put one between the key and its value.")
	}
	v := p.value(depth + 1)
	isNew := seen.Add(p.log, key)
	if isNew {
		object.Add(key, v)
	}
}

// text reads a string, from its opening quote.
func (p *jsonParser) text() string {
	start := p.pos
	p.pos++
	all := p.src.Text
	for ; p.pos < len(all) && all[p.pos] != '"' && all[p.pos] != '\n'; p.pos++ {
		if all[p.pos] == '\\' && p.pos+1 < len(all) {
			p.pos++
		}
	}
	if !strings.HasPrefix(p.rest(), `"`) {
		if i := strings.LastIndexAny(all[start:p.pos], curlyQuotes); i >= 0 {
			p.pos = start + i
			p.unexpected("", "")
		}
		p.fail(start, p.pos, "Invalid JSON", `This string does not end on its line. Close it with ", and write a line break as \n.`)
		return ""
	}
	p.pos++
	text, err := Unquote(all[start:p.pos])
	if err != nil {
		p.fail(start, p.pos, "Invalid JSON", `This string has a control character or an unknown escape. Write a backslash as \\.`)
	}
	return text
}

// Unquote reads a JSON string, in which a tab may stand as it is.
func Unquote(quoted string) (text string, err error) {
	err = json.Unmarshal([]byte(strings.ReplaceAll(quoted, "\t", `\t`)), &text)
	return text, err
}

func (p *jsonParser) literal(v *Value) {
	v.Text = jsonWord.FindString(p.rest())
	switch {
	case v.Text == "true", v.Text == "false":
		v.Kind = Bool
	case jsonNumber.MatchString(v.Text):
		v.Kind = Number
	case v.Text == "null":
		v.Kind = Null
	default:
		p.unexpected("a value", "Put text in double quotes, and write true and false in lower case.")
		return
	}
	p.pos += len(v.Text)
}
