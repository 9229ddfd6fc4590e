package piece

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/internal/pattern"
)

var (
	// InertText means the same to bash inside and outside any quotes.
	InertText = pattern.New(`^[\w./:@%+=,-]*$`)
	// openName ends in a variable's name, which even inert text would lengthen.
	openName = pattern.New(`\$\w*$`)
)

// Expands reports whether bash reads an argument: whether the user wrote $ or a backquote in it.
func Expands(pieces []Piece) bool {
	return slices.ContainsFunc(pieces, func(p Piece) bool { return p.Origin == FromUser && strings.ContainsAny(p.Text, "$`") })
}

// shellValue turns an argument into data or, if it expands, into one double-quoted word of bash.
func shellValue(pieces []Piece) (config.Value, error) {
	if !Expands(pieces) {
		text := Join(pieces)
		return config.Value{Text: text, Fingerprint: text}, nil
	}
	var word shellWord
	var code strings.Builder
	for _, p := range pieces {
		if p.Origin == FromUser {
			code.WriteString(p.Text)
			continue
		}
		word.writeCode(code.String())
		code.Reset()
		if err := word.writeData(p.Text, p.Hidden != nil); err != nil {
			return config.Value{}, err
		}
	}
	word.writeCode(code.String())
	if len(word.open) > 0 {
		return config.Value{}, fmt.Errorf("its %s is never closed", word.open[0])
	}
	text := `"` + word.text.String() + `"`
	return config.Value{Text: text, Expand: true, Fingerprint: text}, nil
}

// shellWord builds the inside of a double-quoted word. It follows bash's
// nesting far enough to know how data must be quoted at each point.
type shellWord struct {
	text strings.Builder
	// open holds the openers of the constructs that are not yet closed.
	open []string
}

func (w *shellWord) inside() string {
	if len(w.open) == 0 {
		return ""
	}
	return w.open[len(w.open)-1]
}

func (w *shellWord) writeCode(code string) {
	for code != "" {
		token := w.next(code)
		code = code[len(token):]
		if token == `"` && w.inside() == "" || token == `\` && w.inside() != "'" {
			token = `\` + token
		} else {
			w.nest(token)
		}
		w.text.WriteString(token)
	}
}

// next returns the token with which code starts.
func (w *shellWord) next(code string) string {
	if w.inside() != "'" && len(code) > 1 && (code[0] == '\\' || code[:2] == "$(" || code[:2] == "${" || code[:2] == "$$") {
		return code[:2]
	}
	return code[:1]
}

func (w *shellWord) nest(token string) {
	closer := ""
	openers := []string{"$(", "${", "`"}
	switch inside := w.inside(); inside {
	case "'", "`":
		closer = inside
		openers = nil
	case `"`:
		closer = inside
	case "${":
		closer = "}"
		openers = append(openers, `"`)
	case "$(", "(":
		closer = ")"
		openers = append(openers, "(", `"`, "'")
	}
	if token == closer {
		w.open = w.open[:len(w.open)-1]
	} else if slices.Contains(openers, token) {
		w.open = append(w.open, token)
	}
}

// writeData lets a variable complete a name, as in ${{variables.name}}, but
// not a secret or a macro.
func (w *shellWord) writeData(data string, hidden bool) error {
	quoted := "'" + strings.ReplaceAll(data, "'", `'\''`) + "'"
	// In these, bash takes quotes away and reads the text a second time.
	rereads := slices.ContainsFunc(w.open, func(opener string) bool { return opener == "`" || opener == "${" || opener == "(" })
	switch inside := w.inside(); {
	case InertText.MatchString(data) && (!hidden || !openName.MatchString(w.text.String())):
		w.text.WriteString(data)
	case rereads, inside == "$(" && strings.HasSuffix(w.text.String(), "$"):
		return errors.New("a value with special characters cannot be quoted inside backquotes, ${ } or nested parentheses")
	case inside == "$(":
		w.text.WriteString(quoted)
	case inside == "'":
		w.text.WriteString("'" + quoted + "'")
	default:
		w.text.WriteString(`"` + quoted + `"`)
	}
	return nil
}
