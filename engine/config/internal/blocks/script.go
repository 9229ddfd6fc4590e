package blocks

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"azrig/engine/config"
	"azrig/engine/config/internal/filetree"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/scripts"
)

const (
	executable = 0o755
	// azhpcLibrary is what azhpc's scripts source without naming it in deps.
	azhpcLibrary = "azhpc-library.sh"
)

// The origins of scripts that are no files.
const (
	embeddedOrigin  = "embedded"
	generatedOrigin = "generated"
	inlineOrigin    = "inline"
)

// scriptFinder finds the scripts and deps of steps: in the project, among the
// embedded scripts, or in an azhpc checkout.
type scriptFinder struct {
	*tree.File
	hosts *hostSet
	// checkoutFirst looks for scripts in the order of the first release.
	checkoutFirst bool
}

// projectFolders are the user's own script folders, in lookup order, for a name that is written at a place.
func (f *scriptFinder) projectFolders(at source.Span) []string {
	folders := slices.Compact([]string{filepath.Join(f.DirOf(at), "scripts"), filepath.Join(f.Dir, "scripts"), filepath.Join(f.Options.WorkDir, "scripts")})
	return slices.DeleteFunc(folders, func(folder string) bool { return slices.Contains(f.azhpcFolders(), folder) })
}

func (f *scriptFinder) azhpcFolders() []string {
	if f.Options.AzhpcDir == "" {
		return nil
	}
	return []string{filepath.Join(source.Resolve(f.Options.WorkDir, f.Options.AzhpcDir), "scripts")}
}

// folders are where a name is looked up on disk. In HCL, a name with a slash
// may also be a path relative to the config. An azhpc checkout supplies only
// what azrig lacks, and the library that the checkout's own scripts expect.
func (f *scriptFinder) folders(written source.Field) []string {
	folders := f.projectFolders(written.At)
	if f.Config.Format == config.HCL && strings.Contains(written.Text, "/") {
		folders = append(folders, f.DirOf(written.At))
	}
	name := path.Clean(written.Text)
	if name != azhpcLibrary && !f.checkoutFirst && embeddedDep(name) != nil {
		return folders
	}
	return append(folders, f.azhpcFolders()...)
}

// find returns the first of the folders' files by that name, or "". One that
// is there but unusable, such as a broken link, still hides the later ones.
func find(folders []string, name string) string {
	for _, folder := range folders {
		found := filepath.Join(folder, filepath.FromSlash(name))
		if _, err := os.Lstat(found); err == nil || errors.Is(err, fs.ErrPermission) {
			return found
		}
	}
	return ""
}

// builtIn returns the action that a script name stands for, unless the
// project has a script of its own by that name.
func (f *scriptFinder) builtIn(script source.Field) (config.StepKind, bool) {
	kind, found := builtInKinds[script.Text]
	if !found {
		return "", false
	}
	own := find(f.projectFolders(script.At), script.Text)
	return kind, own == "" || kind == config.Deprovision && isCopyOf(own, scripts.Deprovision())
}

// isCopyOf recognises an unchanged copy of an embedded script, as in azrig's
// own scripts folder. It counts as the embedded one.
func isCopyOf(path string, embedded []byte) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != int64(len(embedded)) {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && bytes.Equal(content, embedded)
}

// embeddedDep finds an embedded script, or a file that one of them sources.
func embeddedDep(name string) []scripts.File {
	if script, found := scripts.Lookup(name); found {
		return script.Files
	}
	if library, found := scripts.Library(name); found {
		return []scripts.File{library}
	}
	return nil
}

// ScriptPath returns a name as it will be below the node's scripts folder, or
// "" if it cannot lie there.
func ScriptPath(log *source.Report, f source.Field) string {
	name := path.Clean(f.Text)
	if name == "." || !fs.ValidPath(name) || !filepath.IsLocal(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		log.Errorf(f.At, "Invalid path", "%q does not name something inside a scripts folder. Move or link it there, and name it from there, with / between folders.", f.Text)
		return ""
	}
	return name
}

// attachScript finds the step's script.
func (f *scriptFinder) attachScript(s *StepDraft, script source.Field) {
	if script.Text == "" {
		return
	}
	s.Script = ScriptPath(f.Log, script)
	if s.Script == "" {
		return
	}
	if f.attachMountScript(s, s.Script) {
		s.Origin = generatedOrigin
		s.Revision = mountRevision
		s.MayNotMount = false
		return
	}
	embedded, isEmbedded := scripts.Lookup(s.Script)
	// Whoever's script it is, one by this name formats disks.
	s.Once = isEmbedded && embedded.Once && s.Kind == config.NodeScript
	s.OnceByDefault = s.Once
	if f.Options.SkipScripts {
		return
	}
	found := find(f.folders(script), s.Script)
	switch info, err := os.Stat(found); {
	case err == nil && info.IsDir():
		f.Log.Errorf(script.At, "Script is a folder", "%s is a folder. Name a script in it, and list the folder in deps.", f.Shown(found))
	case found != "" && (!isEmbedded || !isCopyOf(found, embedded.Files[0].Content)):
		s.Origin = f.Shown(found)
		f.attachPath(s, source.Field{Text: s.Script, At: script.At}, found)
		if len(s.Files) > 0 {
			s.Files[0].Mode |= 0o111
		}
	case isEmbedded:
		s.Origin = embeddedOrigin
		s.Revision = embedded.Revision
		s.attachEmbedded(embedded.Files)
	default:
		f.reportMissing("Script", script)
	}
}

// attachDeps finds the files that are staged beside the script. One that is
// named with its folder also lies there without it, as in azhpc.
func (f *scriptFinder) attachDeps(s *StepDraft) {
	var flat []config.File
	for _, dep := range s.Object.Texts("deps") {
		name := ScriptPath(f.Log, dep)
		if name == "" || f.attachMountScript(s, name) || f.Options.SkipScripts {
			continue
		}
		if found := find(f.folders(dep), name); found != "" {
			f.attachPath(s, source.Field{Text: name, At: dep.At}, found)
			if last := len(s.Files) - 1; last >= 0 && s.Files[last].Name == name && path.Base(name) != name {
				alias := s.Files[last]
				alias.Name = path.Base(name)
				flat = append(flat, alias)
			}
		} else if embedded := embeddedDep(name); embedded != nil {
			s.attachEmbedded(embedded)
		} else {
			f.reportMissing("Dependency", dep)
		}
	}
	for _, file := range flat {
		if !slices.ContainsFunc(s.Files, func(other config.File) bool { return isWithin(other.Name, file.Name) }) {
			s.Files = append(s.Files, file)
		}
	}
	s.Files = distinctFiles(s.Files)
	f.checkKeyDeps(s)
	if f.Options.AzhpcDir != "" && !f.checkoutFirst && len(s.Files) > 0 {
		s.FormerFiles = f.formerFiles(s)
	}
}

// formerFiles finds a step's files again with the azhpc checkout first. It
// returns nil if they are the same.
func (f *scriptFinder) formerFiles(s *StepDraft) []config.File {
	quiet := *f.File
	quiet.Log = &source.Report{}
	former := &scriptFinder{File: &quiet, hosts: f.hosts, checkoutFirst: true}
	draft := &StepDraft{Step: config.Step{Kind: s.Kind}, Object: s.Object}
	if s.Origin == inlineOrigin {
		draft.Files = slices.Clone(s.Files[:1])
	} else {
		former.attachScript(draft, s.Object.Text("script"))
	}
	former.attachDeps(draft)
	if former.Log.Errors > 0 || slices.EqualFunc(draft.Files, s.Files, func(a, b config.File) bool { return a.Path == b.Path }) {
		return nil
	}
	return draft.Files
}

// findLibrary finds what lies beside every step's script.
func (f *scriptFinder) findLibrary() {
	if f.Options.SkipScripts {
		return
	}
	library := &StepDraft{}
	if found := find(f.folders(source.Field{Text: azhpcLibrary}), azhpcLibrary); found != "" {
		f.attachPath(library, source.Field{Text: azhpcLibrary, At: f.Source.Whole()}, found)
	} else {
		library.attachEmbedded(embeddedDep(azhpcLibrary))
	}
	f.Config.Library = slices.DeleteFunc(library.Files, func(file config.File) bool { return file.Name != azhpcLibrary })
}

// distinctFiles keeps the first file of each name, except that a dep on disk
// replaces what an embedded script brought along.
func distinctFiles(files []config.File) []config.File {
	var distinct []config.File
	position := map[string]int{}
	for _, file := range files {
		if i, seen := position[file.Name]; !seen {
			position[file.Name] = len(distinct)
			distinct = append(distinct, file)
		} else if i > 0 && distinct[i].Path == "" {
			distinct[i] = file
		}
	}
	return distinct
}

func (s *StepDraft) attachEmbedded(files []scripts.File) {
	for _, file := range files {
		s.Files = append(s.Files, config.File{Name: file.Name, Mode: executable, Content: file.Content})
	}
}

func (f *scriptFinder) attachPath(s *StepDraft, name source.Field, found string) {
	if len(s.Files) > 0 && s.Origin == inlineOrigin && s.Files[0].Name == name.Text {
		f.Log.Errorf(name.At, "Duplicate name", "The inline script is saved as %q too. Rename the step or the file.", name.Text)
	}
	tree := filetree.Tree{Files: s.Files, Keys: f.operatorKeys()}
	if err := tree.Add(name.Text, found, nil); err != nil {
		f.Log.Errorf(name.At, "Cannot read a file", "%v. Repair it or remove it.", err)
	}
	s.Files = tree.Files
}

func (f *scriptFinder) reportMissing(what string, name source.Field) {
	if strings.HasPrefix(name.Text, mountScriptStem) {
		f.Log.Errorf(name.At, what+" not found", "azrig writes %q only for NetApp volumes of this config, and it has none by that name. "+
			"To mount another config's volume, use nfsclient.sh or a mount block, with the address and path that that config's hosts have in /etc/fstab.", name.Text)
		return
	}
	candidates := append(scripts.Names(), checkGPUScript, healthScript, deprovisionScript, captureScript)
	var places []string
	for _, folder := range f.folders(name) {
		places = append(places, f.Shown(folder)+string(filepath.Separator))
		entries, _ := os.ReadDir(folder) // A folder that is not there suggests nothing.
		for _, entry := range entries {
			candidates = append(candidates, entry.Name())
		}
	}
	remedy := "Put it in " + places[0] + "."
	if near := source.Nearest(name.Text, candidates); near != "" && near != name.Text {
		remedy = fmt.Sprintf("Did you mean %q?", near)
	} else if near := source.Nearest(name.Text+".sh", candidates); near != "" {
		remedy = fmt.Sprintf("Did you mean %q?", near)
	}
	if f.Options.AzhpcDir == "" {
		remedy += " If azhpc ships it, set azhpc_dir to an azhpc checkout."
	}
	f.Log.Errorf(name.At, what+" not found", "%q is not in %s, nor among the embedded scripts. %s", name.Text, strings.Join(places, " or "), remedy)
}

// operatorKeys includes those that ssh would try, where azrig would fall back on them.
func (f *scriptFinder) operatorKeys() filetree.Keys {
	keys := filetree.Keys{f.Config.SSHKey}
	if f.Config.OwnKey != "" {
		keys = append(keys, f.Config.OwnKey)
	}
	home, err := os.UserHomeDir()
	if err != nil || len(f.Config.Cluster.AdminKeys) == 0 && (f.Config.SSHKeyNamed || len(f.hosts.machines) > 0) {
		return keys
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		keys = append(keys, filepath.Join(home, ".ssh", name))
	}
	return keys
}

// checkKeyDeps lets the public key travel, unless it is half of a pair.
func (f *scriptFinder) checkKeyDeps(s *StepDraft) {
	private := slices.IndexFunc(s.Files, func(file config.File) bool { return file.Key == filetree.ClusterKeyFile })
	if private >= 0 {
		if s.Kind == config.NodeScript {
			f.Log.Warnf(s.Object.ValueAt("deps"), "Your key stays here", "%q is your SSH key, which never leaves this machine. Hosts get a link to the cluster's own key in its place.", s.Files[private].Name)
		}
		return
	}
	for i, file := range s.Files {
		if file.Key == "" {
			continue
		}
		s.Files[i].Key = ""
		if _, err := os.Stat(file.Path); err != nil {
			f.Log.Errorf(s.Object.ValueAt("deps"), "Cannot read a file", "%q is your public key, which the first build makes. Make it now, with: ssh-keygen -t rsa -f %s", file.Name, f.Shown(f.Config.SSHKey))
		}
	}
}

// checkKeyIsNotRead refuses a config that puts the private key in a value, which
// could then go anywhere.
func (f *scriptFinder) checkKeyIsNotRead(filesRead []string) {
	keys := f.operatorKeys()
	for _, path := range filesRead {
		info, _ := os.Stat(path) // it has been read
		if key, _ := keys.Find(path, info); key.Key == filetree.ClusterKeyFile {
			f.Log.Errorf(f.Source.Whole(), "Your key stays here", "file() reads %s, which is your SSH key and never leaves this machine. On hosts, use the cluster's own key, ~/.ssh/id_rsa.", f.Shown(path))
		}
	}
}
