package script

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"azrig/internal/list"
	"azrig/steps/internal/bundle"
)

// maxText is the size up to which a file is held in memory and may be a text
// script. Larger ones stream from disk.
const maxText = 4 << 20

// Program is a script as it is sent and run.
type Program struct {
	Files []bundle.File
	// Command is the interpreter and the script, without arguments.
	Command   []string
	NeedsExec bool
	Hash      string

	name string
	// formerHash returns the hash that the first release gave the step, had its
	// script that name.
	formerHash func(script string) string
}

// FormerHash returns the hash that the first release gave it.
func (p Program) FormerHash() string { return p.formerHash(p.name) }

// HasHash reports whether any release would have given it this hash under that
// name. In the first, the script's file name counted, and an inline one's is the step's.
func (p Program) HasHash(hash, step string) bool {
	return hash == p.Hash || hash == p.FormerHash() || hash == p.formerHash(step+".sh")
}

// Hash returns a digest that changes exactly when the step counts as changed,
// the values of secrets and cloud macros aside.
func (s *Script) Hash() (string, error) {
	program, err := s.Read()
	return program.Hash, err
}

// FormerHash returns what Hash did in the first release, when the script's name
// and the spaces in an expression counted.
func (s *Script) FormerHash() (string, error) {
	program, err := s.Read()
	if err != nil {
		return "", err
	}
	return program.FormerHash(), nil
}

// WriteFiles puts the script and its deps in a folder, as a host would get them.
func (s *Script) WriteFiles(folder string) error {
	program, err := s.Read()
	if err := cmp.Or(err, s.RefuseKey()); err != nil {
		return err
	}
	for i, file := range s.Files {
		program.Files[i].Name = file.Name
	}
	return bundle.New(program.Files, bundle.Layout{}).Unpack(folder)
}

// RefuseKey is for files that go to nodes which have no key of the cluster.
func (s *Script) RefuseKey() error {
	if key, found := list.Find(s.Files, func(f File) bool { return f.Key != "" }); found {
		return fmt.Errorf("%s is your SSH key, which never leaves this machine; remove it from deps", key.Name)
	}
	return nil
}

// Read reads the files, and works out the hash.
func (s *Script) Read() (Program, error) {
	var p Program
	for i, file := range s.Files {
		sent, err := file.Read(i == 0)
		if err != nil {
			return p, err
		}
		p.Files = append(p.Files, sent)
		p.NeedsExec = p.NeedsExec || i > 0 && sent.Mode&0o100 != 0
	}
	p.Hash = s.hash(p.Files, "", func(v Value) string { return v.Fingerprint })
	p.formerHash = func(script string) string {
		return s.hash(withKeySums(p.Files), script, func(v Value) string { return cmp.Or(v.Former, v.Fingerprint) })
	}
	if len(s.FormerFiles) > 0 {
		former := *s
		former.Files = s.FormerFiles
		former.FormerFiles = nil
		former.Env = maps.Clone(s.Env)
		maps.DeleteFunc(former.Env, func(name string, _ Value) bool { return slices.Contains(s.LaterEnv, name) })
		if sent, err := former.Read(); err == nil { // what cannot be read was never sent
			p.formerHash = sent.formerHash
		}
	}
	if len(p.Files) > 0 {
		p.name = s.Files[0].Name
		p.Command = append(interpreter(p.Files[0].Content), p.Files[0].Name)
		p.NeedsExec = p.NeedsExec || len(p.Command) == 1
	}
	return p, nil
}

// hash takes the files as they are sent, and the name under which the user's own script counts.
func (s *Script) hash(sent []bundle.File, script string, fingerprint func(Value) string) string {
	sum := sha256.New()
	for i, file := range s.Files {
		switch {
		case file.Revision != "":
			fmt.Fprintf(sum, "embedded %q %q\n", file.Name, file.Revision)
		case i == 0:
			fmt.Fprintf(sum, "file %q %x\n", script, sent[i].Sum)
		default:
			fmt.Fprintf(sum, "file %q %x\n", file.Name, sent[i].Sum)
		}
	}
	for _, arg := range s.Args {
		fmt.Fprintf(sum, "arg %q\n", fingerprint(arg))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		fmt.Fprintf(sum, "env %q %q\n", name, fingerprint(s.Env[name]))
	}
	fmt.Fprintf(sum, "copy %q\nsudo %t\n", s.Copy, s.Sudo)
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}

// withKeySums counts the operator's key by its content, as when it was sent.
func withKeySums(files []bundle.File) []bundle.File {
	files = slices.Clone(files)
	for i, file := range files {
		if file.IsLink() {
			content, _ := os.ReadFile(file.Path) // one that is not there was never sent
			files[i].Sum = sha256.Sum256(content)
		}
	}
	return files
}

// Read returns the file as it is sent. main says that it is a step's script.
func (f File) Read(main bool) (bundle.File, error) {
	sent := bundle.File{Name: path.Join("scripts", f.Name), Mode: f.Mode.Perm() | 0o600, Content: f.Content}
	if f.Key != "" {
		link := path.Join(".ssh", f.Key)
		return bundle.File{Name: sent.Name, Link: link, Path: f.Path, Sum: sha256.Sum256([]byte(link))}, nil
	}
	if f.Path != "" {
		if err := readFromDisk(f.Path, &sent); err != nil {
			return sent, err
		}
	}
	if sent.Path == "" {
		if text, ok := plainText(sent.Content); ok && (main || isScript(f.Name, text)) {
			sent.Content = text
		}
		sent = bundle.Text(sent.Name, sent.Mode, sent.Content)
	}
	// Editors on Windows cannot set the executable bit.
	if main || bytes.HasPrefix(sent.Content, []byte("#!")) {
		sent.Mode |= 0o111
	}
	return sent, nil
}

// readFromDisk leaves only the start of a large file in Content.
func readFromDisk(path string, sent *bundle.File) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	sent.Content, err = io.ReadAll(io.TeeReader(io.LimitReader(file, maxText), sum))
	if err != nil {
		return err
	}
	rest, err := io.Copy(sum, file)
	if rest > 0 {
		sent.Path = path
		sent.Size = maxText + rest
		sent.Content = slices.Clone(sent.Content[:1024])
		sum.Sum(sent.Sum[:0])
	}
	return err
}

// plainText undoes what editors do to a script: UTF-16, a byte order mark and
// foreign line ends. Content with a NUL byte, such as a self-extracting
// installer, is not text.
func plainText(content []byte) ([]byte, bool) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || bytes.IndexByte(content, 0) >= 0 {
		return nil, false
	}
	if !bytes.Contains(content, []byte("\n")) {
		return bytes.ReplaceAll(content, []byte("\r"), []byte("\n")), true
	}
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), true
}

func isScript(name string, text []byte) bool {
	return bytes.HasPrefix(text, []byte("#!")) || slices.Contains([]string{".sh", ".bash"}, path.Ext(name))
}

// interpreter reads a #! line as the kernel would, so that a script runs even
// from a noexec mount. A compiled program has none, and plain text gets bash.
func interpreter(content []byte) []string {
	if bytes.HasPrefix(content, []byte("\x7fELF")) {
		return nil
	}
	first, _, _ := bytes.Cut(content, []byte("\n"))
	line, ok := strings.CutPrefix(string(first), "#!")
	line = strings.TrimSpace(line)
	if !ok || line == "" {
		return []string{"bash"}
	}
	if space := strings.IndexAny(line, " \t"); space >= 0 {
		return []string{line[:space], strings.TrimSpace(line[space:])}
	}
	return []string{line}
}
