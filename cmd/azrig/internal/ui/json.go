package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"azrig/engine"
	"azrig/internal/list"
)

// formatVersion changes only if a field is removed or changes its meaning.
const formatVersion = 1

// Field returns an object with one field.
func Field[T any](name string, value T) map[string]T { return map[string]T{name: value} }

// List returns an object with one list, which is never null.
func List[T any](name string, items []T) map[string][]T { return Field(name, list.OrEmpty(items)) }

// withFields encodes an object as a line, with more fields in front of its own.
func withFields(fields string, object any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, `{"format_version":%d,%s%s`, formatVersion, fields, encoded.Bytes()[1:]), nil
}

// PrintJSON prints a command's one result, which must encode as an object.
func (c *Console) PrintJSON(object any) error {
	compact, err := withFields("", object)
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, compact, "", "  "); err != nil {
		return err
	}
	_, err = indented.WriteTo(c.Out)
	return err
}

// Events returns what prints the engine's events: asText, unless --json asks for
// one event on each line.
func (c *Console) Events(asText func(engine.Event)) func(engine.Event) {
	if !c.JSON {
		return asText
	}
	return (&eventStream{out: c.Out, split: map[[2]string]string{}}).emit
}

// eventStream prints one event on each line.
type eventStream struct {
	out io.Writer
	// split has the first bytes of a character whose rest is still to come.
	split map[[2]string]string
}

func (s *eventStream) emit(event engine.Event) {
	if output, ok := event.(engine.OutputEvent); ok {
		output.Text = s.wholeCharacters(output)
		if output.Text == "" {
			return
		}
		event = output
	}
	fields := fmt.Sprintf(`"time":%q,"type":%q,`, time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), event.EventType())
	if line, err := withFields(fields, event); err == nil {
		_, _ = s.out.Write(line) // a build goes on although nobody reads
	}
}

func (s *eventStream) wholeCharacters(output engine.OutputEvent) string {
	source := [2]string{output.Step, output.Host}
	text := s.split[source] + output.Text
	delete(s.split, source)
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax+1); i-- {
		if !utf8.RuneStart(text[i]) {
			continue
		}
		if !utf8.FullRuneInString(text[i:]) {
			s.split[source] = text[i:]
			text = text[:i]
		}
		break
	}
	return text
}
