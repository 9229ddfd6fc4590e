package convert

import (
	"strings"

	"azrig/engine/config/internal/source"
	"azrig/internal/pattern"
)

// jsonToken matches a string, a comment, or any other character but a space.
var jsonToken = pattern.New(`"(?:[^"\\]|\\.)*"|(?://|#).*|(?s:/\*.*?\*/)|\S`)

// remarks holds a JSON config's comments until each has found its place in the
// HCL. Those of included files are left behind.
type remarks struct {
	file string
	// byLine has each comment under the line of code that it follows or precedes.
	byLine map[int][]string
}

func findRemarks(src *source.File) remarks {
	r := remarks{src.Name, map[int][]string{}}
	var waiting []string
	codeLine := 0
	for _, match := range jsonToken.Regexp().FindAllStringIndex(src.Text, -1) {
		at := src.Span(match[0], match[1])
		text, isRemark := remarkText(at.Text())
		switch {
		case !isRemark:
			codeLine = at.Line()
			if waiting != nil {
				r.byLine[codeLine] = append(r.byLine[codeLine], waiting...)
				waiting = nil
			}
		case at.Line() == codeLine:
			r.byLine[codeLine] = append(r.byLine[codeLine], commentLines(text)...)
		default:
			waiting = append(waiting, commentLines(text)...)
		}
	}
	last := src.Span(len(src.Text), len(src.Text)).Line()
	r.byLine[last] = append(r.byLine[last], waiting...)
	return r
}

func remarkText(token string) (string, bool) {
	if inner, found := strings.CutPrefix(token, "/*"); found {
		return strings.TrimSuffix(inner, "*/"), true
	}
	if text, found := strings.CutPrefix(token, "//"); found {
		return text, true
	}
	return strings.CutPrefix(token, "#")
}

func commentLines(text string) []string {
	var lines []string
	for line := range strings.SplitSeq(strings.TrimSpace(strings.ReplaceAll(text, "\r", "\n")), "\n") {
		lines = append(lines, strings.TrimSpace("# "+strings.TrimSpace(line)))
	}
	return lines
}

// take returns the comments of the line on which the span starts.
func (r remarks) take(at source.Span) []string {
	return r.within(source.Span{File: at.File, Start: at.Start, End: at.Start})
}

// within returns the comments of all the span's lines that nothing has taken.
func (r remarks) within(at source.Span) []string {
	if at.File.Name != r.file {
		return nil
	}
	var lines []string
	last := at.File.Span(at.End, at.End).Line()
	for line := at.Line(); line <= last; line++ {
		lines = append(lines, r.byLine[line]...)
		delete(r.byLine, line)
	}
	return lines
}
