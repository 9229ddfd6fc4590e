package mask

import (
	"bytes"
	"sort"
	"unicode"
	"unicode/utf8"

	"azrig/internal/pattern"
)

const (
	escape = 0x1b
	// longestSequence bounds how much output a stray escape can hold back.
	longestSequence = 4096
	// wrapWidth is the shortest line at which programs break base64.
	wrapWidth = 64
)

var (
	sequence     = pattern.New(`^\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[ -/]+[0-~])`)
	openSequence = pattern.New(`\x1b(\[[0-?]*[ -/]*|\][^\a\x1b\n]*\x1b?|[ -/]*)$`)
)

// view is the input, or what is left of it when parts are taken out.
type view struct {
	text []byte
	gaps []gap
}

// gap says how many bytes in all were taken out before an index of a view's text.
type gap struct{ at, removed int }

// viewsOf returns the input as it is and, if that differs, as it is read: without
// colours and control characters, and with wrapped base64 joined. Run is how
// many base64 characters came before it.
func viewsOf(input []byte, run int) []view {
	var read view
	copied := 0
	for i := 0; i < len(input); {
		n := unseen(input[i:])
		if input[i] == '\n' && base64Run(input[:i], run) >= wrapWidth {
			n = 1
		}
		if n == 0 {
			i++
			continue
		}
		read.text = append(read.text, input[copied:i]...)
		i += n
		copied = i
		read.gaps = append(read.gaps, gap{at: len(read.text), removed: i - len(read.text)})
	}
	if read.gaps == nil {
		return []view{{text: input}}
	}
	read.text = append(read.text, input[copied:]...)
	return []view{{text: input}, read}
}

// unseen returns the length of the escape sequence or control character that
// text starts with, or 0.
func unseen(text []byte) int {
	switch b := text[0]; {
	case b >= ' ' && b <= '~', b == '\n', b == '\t':
		return 0
	case b == escape:
		return max(1, len(sequence.Regexp().Find(text[:min(len(text), longestSequence)])))
	}
	if r, size := utf8.DecodeRune(text); unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
		return size
	}
	return 0
}

// unfinished returns the length of the escape sequence or character that text
// ends in the middle of, or 0.
func unfinished(text []byte) int {
	end := text[max(0, len(text)-longestSequence):]
	if n := len(openSequence.Regexp().Find(end)); n > 0 {
		return n
	}
	for n := 1; n < utf8.UTFMax && n <= len(end); n++ {
		if !utf8.FullRune(end[len(end)-n:]) {
			return n
		}
	}
	return 0
}

// base64Run counts, up to wrapWidth, the base64 characters that text ends in.
// Before is how many came before text.
func base64Run(text []byte, before int) int {
	for n := range min(len(text), wrapWidth) {
		if !inSignature(text[len(text)-1-n]) {
			return n
		}
	}
	return min(before+len(text), wrapWidth)
}

// source returns the input's index for one of the text's.
func (v view) source(index int) int {
	next := sort.Search(len(v.gaps), func(i int) bool { return v.gaps[i].at > index })
	if next == 0 {
		return index
	}
	return index + v.gaps[next-1].removed
}

// find returns the parts of the input that read as the secret.
func (v view) find(secret []byte) []span {
	var found []span
	for from := 0; ; {
		i := bytes.Index(v.text[from:], secret)
		if i < 0 {
			return found
		}
		start := from + i
		from = start + len(secret)
		found = append(found, span{v.source(start), v.source(from-1) + 1})
	}
}
