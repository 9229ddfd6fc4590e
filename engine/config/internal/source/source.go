// Package source holds the text of config files, places in that text, and the
// mistakes found there. Start with [Read], [Span] and [Report].
package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
	"azrig/internal/pattern"
)

// File is a file's text: UTF-8, with no byte order mark and only \n line ends.
type File struct {
	Name string
	Text string
	// Dir is where the paths in an included file start from, and is empty in any other.
	Dir   string
	lines []int // offset of each line
	// continuations are the offsets of the bytes that start no character.
	continuations []int
	// hidden marks the bytes that no diagnostic may show. It is nil if there are none.
	hidden []bool
	// maskedLines caches lines by their offset.
	maskedLines sync.Map
}

// Span is a stretch of a source, in bytes. A negative start means the whole file.
type Span struct {
	File       *File
	Start, End int
}

// New takes text that has been decoded already.
func New(name, text string) *File {
	s := &File{Name: name, Text: text, lines: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' {
			s.lines = append(s.lines, i+1)
		} else if !utf8.RuneStart(text[i]) {
			s.continuations = append(s.continuations, i)
		}
	}
	return s
}

// Whole stands for the file as a whole.
func (s *File) Whole() Span { return Span{s, -1, -1} }

// Span returns as much of a stretch of bytes as the file has.
func (s *File) Span(start, end int) Span {
	start = min(start, len(s.Text))
	return Span{s, start, min(max(start, end), len(s.Text))}
}

// Text returns what is written there.
func (s Span) Text() string { return s.File.Text[s.Start:s.End] }

// Hide keeps the span out of every diagnostic.
func (s Span) Hide() {
	if s.File.hidden == nil {
		s.File.hidden = make([]bool, len(s.File.Text))
	}
	for i := s.Start; i < s.End; i++ {
		s.File.hidden[i] = true
	}
	s.File.maskedLines.Clear()
}

// IsHidden reports whether the text inside a quoted string has been hidden.
func (s Span) IsHidden() bool {
	return s.Start >= 0 && s.File.hidden != nil && s.File.hidden[s.Start+1]
}

// Line returns the number of the line on which the span starts.
func (s Span) Line() int { return sort.SearchInts(s.File.lines, s.Start+1) }

// SeenFrom names the span's line for a message about another span, with its file if that differs.
func (s Span) SeenFrom(other Span) string {
	if s.File != other.File {
		return fmt.Sprintf("line %d of %s", s.Line(), s.File.Name)
	}
	return fmt.Sprintf("line %d", s.Line())
}

// Locate returns the span as a diagnostic shows it.
func (s Span) Locate() config.Range {
	if s.Start < 0 {
		return config.Range{File: s.File.Name}
	}
	from := s.File.lines[s.Line()-1]
	to := len(s.File.Text)
	if s.Line() < len(s.File.lines) {
		to = s.File.lines[s.Line()] - 1
	}
	column := 1 + s.File.characters(from, s.Start)
	width := max(s.File.characters(s.Start, min(s.End, to)), 1)
	return config.Range{File: s.File.Name, Line: s.Line(), Column: column, EndColumn: column + width, Source: s.File.masked(from, to)}
}

func (s *File) characters(from, to int) int {
	return to - from - sort.SearchInts(s.continuations, to) + sort.SearchInts(s.continuations, from)
}

// masked returns a line without its secrets. A minified file is one long line,
// so it is masked only once.
func (s *File) masked(from, to int) string {
	if s.hidden == nil {
		return s.Text[from:to]
	}
	cached, _ := s.maskedLines.Load(from)
	if line, ok := cached.(string); ok {
		return line
	}
	var out strings.Builder
	for i, r := range s.Text[from:to] {
		if s.hidden[from+i] {
			r = '*'
		}
		out.WriteRune(r)
	}
	s.maskedLines.Store(from, out.String())
	return out.String()
}

// Read reads the file at path, which diagnostics will call name.
func Read(name, path string) (*File, error) {
	data, err := ReadCapped(path)
	if err != nil {
		return nil, err
	}
	text, err := DecodeText(data)
	if err != nil {
		return nil, err
	}
	return New(name, text), nil
}

// ReadCapped returns errors that do not repeat the path.
func ReadCapped(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, WithoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limits.FileBytes+1))
	if len(data) > limits.FileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limits.FileBytes>>20)
	}
	return data, WithoutPath(err)
}

// WithoutPath returns the cause of a file's error, for a message that names the file itself.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// DecodeText takes UTF-8, or UTF-16 with a byte order mark, with any line ends.
func DecodeText(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(string(decoded), "\ufeff"))
	for i, r := range text {
		if r == 0 {
			return "", fmt.Errorf("line %d has a NUL character, as UTF-16 without a byte order mark does", 1+strings.Count(text[:i], "\n"))
		}
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			return "", fmt.Errorf("line %d is not UTF-8 or UTF-16 text", 1+strings.Count(text[:i], "\n"))
		}
	}
	if len(data)%2 != 0 && !utf8.Valid(data) {
		return "", errors.New("it is UTF-16 that ends in half a character")
	}
	return text, nil
}

// ExpandHome replaces a leading ~/ with the user's home folder.
func ExpandHome(path string) (string, error) {
	rest, found := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if !found {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}

// Of returns the place of a range of HCL's.
func (s *File) Of(r hcl.Range) Span { return s.Span(r.Start.Byte, r.End.Byte) }

// Subject returns the place of a diagnostic of HCL's.
func (s *File) Subject(d *hcl.Diagnostic) Span {
	if d.Subject == nil {
		return s.Whole()
	}
	return s.Of(*d.Subject)
}

// HideMatches hides what the first group of secret matches.
func HideMatches(src *File, secret *pattern.Pattern) {
	for _, match := range secret.FindAllStringSubmatchIndex(src.Text, -1) {
		src.Span(match[2], match[3]).Hide()
	}
}

// Resolve returns a path that may be relative to dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Replacement is new text for a span.
type Replacement struct {
	At   Span
	Text string
}

// Replace takes replacements in the order of the source, which keeps the rest
// of its layout and its comments.
func (s *File) Replace(replacements []Replacement) []byte {
	var text []byte
	last := 0
	for _, r := range replacements {
		text = append(text, s.Text[last:r.At.Start]...)
		text = append(text, r.Text...)
		last = r.At.End
	}
	text = append(text, s.Text[last:]...)
	if string(text) == s.Text {
		return nil
	}
	return text
}

// Field is a string and its place. Its text is empty if it is absent or was
// refused, so later checks pass over empty fields.
type Field struct {
	Text string
	At   Span
}
