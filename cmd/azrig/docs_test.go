package main

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/crypto/ssh"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/internal/transcript"
)

func manualPages(t *testing.T) []string {
	t.Helper()
	docs, _ := filepath.Glob("../../docs/*.md")
	examples, _ := filepath.Glob("../../examples/*/README.md")
	if len(docs) == 0 || len(examples) == 0 {
		t.Fatal("the manual is missing")
	}
	return slices.Concat(docs, guides(t), examples, []string{"../../README.md"})
}

func guides(t *testing.T) []string {
	t.Helper()
	pages, _ := filepath.Glob("../../docs/guides/*.md")
	if len(pages) == 0 {
		t.Fatal("the guides are missing")
	}
	return pages
}

// TestEveryGuideIsFollowed holds the transcripts to the guides: one of them must
// run all of a guide's commands, in the order of the page.
func TestEveryGuideIsFollowed(t *testing.T) {
	scripts, _ := filepath.Glob("testdata/*/*.txtar")
	follow := regexp.MustCompile(`(?m)^follow \$GUIDES/(\S+) '([^']+)'`)
	followed := map[string][]string{}
	for _, script := range scripts {
		for _, match := range follow.FindAllStringSubmatch(readText(t, script), -1) {
			followed[match[1]] = append(followed[match[1]], match[2])
		}
	}
	for _, page := range guides(t) {
		var headings []string
		for _, section := range transcript.Sections(readText(t, page)) {
			headings = append(headings, section.Heading)
		}
		if have := followed[filepath.Base(page)]; len(headings) == 0 || !slices.Equal(have, headings) {
			t.Errorf("%s has commands under %q, and the transcripts follow %q", page, headings, have)
		}
	}
}

func flagTable(flags *pflag.FlagSet) (table string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(value))
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !strings.Contains(" false true 0 0s [] ", " "+flag.DefValue+" ") && flag.DefValue != "" {
			usage += " (default " + flag.DefValue + ")"
		}
		if !flag.Hidden {
			table += fmt.Sprintf("| `%s` | %s |\n", name, strings.ReplaceAll(usage, "|", `\|`))
		}
	})
	if table != "" {
		table = "\n| Flag | Meaning |\n|---|---|\n" + table
	}
	return table
}

// wrapped matches a line break inside a paragraph.
var wrapped = regexp.MustCompile(`(\S)\n(\S)`)

func commandReference(command *cobra.Command) (text string) {
	if command.Hidden {
		return ""
	}
	if command.HasParent() && (!command.HasSubCommands() || command.LocalNonPersistentFlags().HasFlags()) {
		about := command.Short + "."
		if command.Long != "" {
			about = wrapped.ReplaceAllString(command.Long, "$1 $2")
		}
		text = fmt.Sprintf("\n### %s\n\n    %s\n\n%s\n%s", strings.TrimPrefix(command.CommandPath(), "azrig "), command.UseLine(), about, flagTable(command.LocalNonPersistentFlags()))
	}
	for _, sub := range command.Commands() {
		text += commandReference(sub)
	}
	return text
}

func TestCommandReferenceIsCurrent(t *testing.T) {
	const path, mark = "../../docs/commands.md", "<!-- Generated from here on: go test ./cmd/azrig -run CommandReference -update -->\n"
	root := newRootCommand(newApp(nil, nil, nil))
	have := readText(t, path)
	written, _, _ := strings.Cut(have, mark)
	want := written + mark + "\n## Flags of every command\n" + flagTable(root.PersistentFlags()) + "\n## Each command\n" + commandReference(root)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if have != want {
		t.Error("docs/commands.md is out of date; run this test with -update")
	}
	for _, code := range []int{0, exitFault, exitUsage, exitRefused, exitStepFailed, exitInterrupted} {
		if !strings.Contains(written, fmt.Sprintf("\n| %d | ", code)) || !strings.Contains(rootHelp, fmt.Sprintf(" %d  ", code)) {
			t.Errorf("exit code %d is not in both the manual and the help", code)
		}
	}
}

func TestTheManualGivesEachCommandsJSON(t *testing.T) {
	_, section, _ := strings.Cut(readText(t, "../../docs/commands.md"), "\n## JSON\n")
	section, _, _ = strings.Cut(section, "\n| Event |")
	for _, command := range newRootCommand(newApp(nil, nil, nil)).Commands() {
		if row := regexp.MustCompile("\n\\| [^|]*`" + command.Name() + "[ `]"); !command.Hidden && !row.MatchString(section) {
			t.Errorf("docs/commands.md does not say what %s prints with --json", command.Name())
		}
	}
}

// surroundings gives the blocks that a part of a config may leave out.
func surroundings() map[string]string {
	const machine = " {\nsize = \"Standard_ND96isr_H100_v5\"\nimage = \"Canonical:ubuntu-24_04-lts:server:latest\"\nsubnet = \"compute\"\n"
	return map[string]string{
		`cluster "`:       "docs\" {\nlocation = \"westeurope\"\nresource_group = \"docs\"\nadmin_user = \"hpcadmin\"\n}\n",
		`network "`:       "docs\" {\naddress_prefix = \"10.2.0.0/20\"\nsubnets = { compute = \"10.2.4.0/22\" }\n}\n",
		`vm "head"`:       machine + "public_ip = true\ntags = [\"head\"]\n}\n",
		`vm "builder"`:    machine + "tags = [\"builder\"]\n}\n",
		`vm "login"`:      machine + "tags = [\"login\"]\n}\n",
		`scale_set "gpu"`: machine + "instances = 2\ntags = [\"gpu\", \"compute\"]\n}\n",
	}
}

func TestEveryConfigInTheManualIsValid(t *testing.T) {
	fenced := regexp.MustCompile("(?s)```(hcl|json)\n(.*?)```")
	anyMachine := regexp.MustCompile(`^(vm|scale_set) `)
	public, err := ssh.NewPublicKey(ed25519.PublicKey(make([]byte, ed25519.PublicKeySize)))
	if err != nil {
		t.Fatal(err)
	}
	userKey := ssh.MarshalAuthorizedKey(public)
	var tried int
	for _, page := range manualPages(t) {
		for _, block := range fenced.FindAllStringSubmatch(readText(t, page), -1) {
			text := block[2]
			for start, rest := range surroundings() {
				taken := regexp.MustCompile(anyMachine.ReplaceAllString(start, `(vm|set|compute|pool|partition|host) `))
				if block[1] == "hcl" && !strings.Contains(block[2], `cluster "`) && !taken.MatchString(block[2]) {
					text = start + rest + text
				}
			}
			if strings.HasPrefix(block[2], `user "`) {
				text += "slurm \"main\" {\ncontroller = vm.head\nnodes = \"compute\"\n}\n"
			}
			dir := t.TempDir()
			path := filepath.Join(dir, "docs."+block[1])
			if err := errors.Join(os.WriteFile(path, []byte(text), 0o644), os.WriteFile(filepath.Join(dir, "ada.pub"), userKey, 0o644)); err != nil {
				t.Fatal(err)
			}
			cfg, diagnostics := configfile.Load(path, config.Options{SkipScripts: true})
			if tried++; cfg != nil {
				_, diagnostics = engine.NewPlan(cfg)
			}
			if diagnostics.HasErrors() {
				t.Errorf("%s:\n%s\n%v", page, block[2], diagnostics)
			}
		}
	}
	if tried == 0 {
		t.Error("no config was found")
	}
}

func TestTheManualNamesEveryConfigKey(t *testing.T) {
	var manual string
	for _, page := range manualPages(t) {
		manual += readText(t, page)
	}
	sources, _ := filepath.Glob("../../engine/config/internal/*/*.go")
	read := regexp.MustCompile(`\b(?:o|Object)\.(?:Texts?|Flag|Integer|List|Need|Get|RequiredText|Name|RequiredName|Entries)\("([a-z_]+)"`)
	var keys int
	for _, source := range sources {
		for _, key := range read.FindAllStringSubmatch(readText(t, source), -1) {
			if keys++; !regexp.MustCompile("`[^`\n]*\\b" + key[1] + "\\b").MatchString(manual) {
				t.Errorf("%s reads the key %s, which the manual lacks", filepath.Base(source), key[1])
			}
		}
	}
	if keys < 50 {
		t.Errorf("only %d keys were found; has the loader changed shape?", keys)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	notInAnchor := regexp.MustCompile(`[^\w\n# -]`)
	index := readText(t, "../../README.md")
	for _, page := range manualPages(t) {
		if name, ok := strings.CutPrefix(filepath.ToSlash(page), "../../docs/"); ok && !strings.Contains(index, "(docs/"+name+")") {
			t.Errorf("the README does not list docs/%s", name)
		}
		for _, m := range link.FindAllStringSubmatch(readText(t, page), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if m[2] != "" && !strings.Contains(strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(readText(t, target)), ""), " ", "-"), "#-"+m[2]+"\n") {
				t.Errorf("%s: %s has no heading %s", page, target, m[2])
			}
		}
	}
}
