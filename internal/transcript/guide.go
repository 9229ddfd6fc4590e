package transcript

import (
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"azrig/internal/pattern"
)

var (
	fencedBlock  = pattern.New("(?ms)^```(sh|text)\n(.*?)^```$")
	expectedExit = pattern.New(`# exits with (\d+)$`)
)

// Section is a part of a guide, from one heading to the next.
type Section struct {
	Heading string
	// Blocks are its fenced blocks of commands and of output, in order.
	Blocks []Block
}

// Block is either commands, or lines that the commands before it print.
type Block struct {
	IsOutput bool
	Lines    []string
}

// Sections returns the parts of a Markdown page that have blocks of sh or text.
func Sections(page string) []Section {
	var sections []Section
	for part := range strings.SplitSeq(page, "\n## ") {
		heading, body, _ := strings.Cut(part, "\n")
		section := Section{Heading: strings.TrimPrefix(heading, "# ")}
		for _, match := range fencedBlock.FindAllStringSubmatch(body, -1) {
			lines := strings.Split(strings.TrimSuffix(match[2], "\n"), "\n")
			section.Blocks = append(section.Blocks, Block{IsOutput: match[1] == "text", Lines: lines})
		}
		if len(section.Blocks) > 0 {
			sections = append(sections, section)
		}
	}
	return sections
}

func follow(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) != 2 && len(args) != 4 {
		ts.Fatalf("usage: follow PAGE HEADING [OLD NEW]")
	}
	page := ts.ReadFile(args[0])
	if len(args) == 4 {
		page = strings.ReplaceAll(page, args[2], args[3])
	}
	for _, section := range Sections(page) {
		if section.Heading == args[1] {
			followSection(ts, section)
			return
		}
	}
	ts.Fatalf("%s has no commands under %q", args[0], args[1])
}

func followSection(ts *testscript.TestScript, section Section) {
	var printed string
	for _, block := range section.Blocks {
		if block.IsOutput {
			expectLines(ts, printed, block.Lines)
			continue
		}
		printed = ""
		for _, line := range block.Lines {
			printed += typeLine(ts, line)
		}
	}
}

func expectLines(ts *testscript.TestScript, printed string, lines []string) {
	for _, line := range lines {
		if !strings.Contains(printed, line) {
			ts.Fatalf("the page shows %q, which was not printed", line)
		}
	}
}

// typeLine runs a line as a reader's shell would, and returns what it printed.
func typeLine(ts *testscript.TestScript, line string) string {
	ts.Logf("$ %s", line)
	if folder, ok := strings.CutPrefix(line, "cd "); ok {
		ts.Check(ts.Chdir(folder))
		return ""
	}
	if assignment, ok := strings.CutPrefix(line, "export "); ok {
		name, _, _ := strings.Cut(assignment, "=")
		ts.Check(ts.Exec("sh", "-ec", assignment+`; printf %s "$`+name+`"`))
		ts.Setenv(name, ts.ReadFile("stdout"))
		return ""
	}
	code := "0"
	if match := expectedExit.FindStringSubmatch(line); match != nil {
		code = match[1]
	}
	exits(ts, false, []string{code, "sh", "-c", line})
	return ts.ReadFile("stdout") + ts.ReadFile("stderr")
}
