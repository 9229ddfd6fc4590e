package configfile

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/azhpc"
	"azrig/engine/config/internal/filetree"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/internal/pattern"
)

// Init returns the files that make dir a copy of from, which is a config or
// a folder, with variables set in every config that dir then has. It writes
// nothing. A file's Name is below dir, Path is where it comes from, and Content
// is nil unless its variables change. The result is nil if a diagnostic is an error.
func Init(from, dir string, values map[string]string) ([]config.File, config.Diagnostics) {
	p := newProject(from, dir)
	if len(values) > 0 {
		p.addExisting()
	}
	declared := p.edit(values)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(declared.All, name) && p.readable {
			p.log.Errorf(source.New(from, "").Whole(), "Unknown variable", "No config here has a variable %q. %s", name, source.Suggest(name, declared.All, "Leave it out."))
		}
	}
	if p.log.Errors > 0 {
		return nil, p.log.Diagnostics()
	}
	unchanged := func(file config.File) bool { return file.Content == nil && file.Path == p.target(file.Name) }
	return slices.DeleteFunc(p.files, unchanged), p.log.Diagnostics()
}

// UnsetVariables returns, in order, the names of the variables that still need
// a value in a config, or in the configs below a folder.
func UnsetVariables(from string) ([]string, config.Diagnostics) {
	p := newProject(from, "")
	return p.edit(nil).Unset, p.log.Diagnostics()
}

// project is a folder's files as they will be.
type project struct {
	log *source.Report
	// from is the folder that the files come from, and dir the one that they go
	// to, if any.
	from, dir string
	files     []config.File
	position  map[string]int
	readable  bool
	declared  tree.Declarations
	// single says that the source is one file, which is a config whatever its name.
	single bool
}

func newProject(from, dir string) *project {
	p := &project{log: &source.Report{}, from: from, dir: dir, position: map[string]int{}}
	name := "."
	if info, err := os.Stat(from); err == nil && !info.IsDir() {
		name = filepath.Base(from)
		p.from = filepath.Dir(from)
		p.single = true
	}
	target, _ := os.Stat(dir) // If there is none, it is the same as no folder.
	tree := filetree.Tree{Skip: func(info fs.FileInfo) bool { return isWorkFolder(info.Name()) || os.SameFile(info, target) }}
	if err := tree.Add(name, from, nil); err != nil {
		p.log.Errorf(source.New(from, "").Whole(), "Cannot read a file", "%v. Name a config, or a folder of them, with -c.", err)
		return p
	}
	p.readable = true
	for _, file := range tree.Files {
		p.add(file)
	}
	return p
}

// isWorkFolder recognises what belongs to one copy of a project.
func isWorkFolder(name string) bool {
	return name == ".git" || name == ".azrig" || strings.HasPrefix(name, "azhpc_install_")
}

func (p *project) target(name string) string { return source.Resolve(p.dir, filepath.FromSlash(name)) }

// add keeps the first file of each name.
func (p *project) add(file config.File) {
	if _, taken := p.position[file.Name]; !taken {
		p.position[file.Name] = len(p.files)
		p.files = append(p.files, file)
	}
}

func isConfigName(name string) bool {
	return slices.Contains([]string{".json", ".hcl"}, strings.ToLower(path.Ext(name)))
}

// addExisting adds the configs that the folder has already.
func (p *project) addExisting() {
	_ = fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && isWorkFolder(entry.Name()) {
			return fs.SkipDir
		} else if err == nil && isConfigName(name) {
			p.addFrom(name, p.target(name))
		}
		return nil // A folder that cannot be read has no config to change.
	})
}

func (p *project) addFrom(name, found string) {
	if info, err := os.Stat(found); err == nil && info.Mode().IsRegular() {
		p.add(config.File{Name: name, Mode: info.Mode().Perm(), Path: found})
	}
}

// edit sets the variables in each config.
func (p *project) edit(values map[string]string) tree.Declarations {
	included := map[string]bool{}
	for i := range len(p.files) {
		named := p.single && i == 0
		if !named && !isConfigName(p.files[i].Name) {
			continue
		}
		src := p.read(i, named)
		switch {
		case src == nil:
		case tree.FormatOf(src) == config.HCL:
			p.files[i].Content = hcleval.SetDefaults(src, p.log, values, &p.declared)
		default:
			p.editJSON(i, src, values, included)
		}
	}
	return tree.Declarations{All: list.SortedSet(p.declared.All), Unset: list.SortedSet(p.declared.Unset)}
}

// read returns nil for a file that declares no variables. A folder may hold
// any JSON, so only a file that was named must be text.
func (p *project) read(i int, named bool) *source.File {
	src, err := source.Read(p.files[i].Path, p.files[i].Path)
	if err != nil && named {
		p.log.Errorf(source.New(p.files[i].Path, "").Whole(), "Cannot read the config", "%s: %v. Save it as UTF-8.", p.files[i].Path, err)
	}
	if err != nil || !named && !declaresVariables.MatchString(src.Text) {
		return nil
	}
	return src
}

func (p *project) editJSON(i int, src *source.File, values map[string]string, included map[string]bool) {
	variables := p.parse(src).Member("variables")
	if variables == nil {
		return
	}
	if file, isInclude := strings.CutPrefix(variables.Text, "@"); isInclude {
		name := filepath.ToSlash(source.Resolve(path.Dir(p.files[i].Name), file))
		if included[name] {
			return
		}
		included[name] = true
		i, src = p.readIncluded(name, variables.At)
		if src == nil {
			return
		}
		variables = p.parse(src)
	}
	p.files[i].Content = azhpc.SetVariables(src, variables, values, &p.declared)
}

// parse only warns of a broken file, unless it is the one that was named.
func (p *project) parse(src *source.File) *tree.Value {
	p.log.Lenient = !p.single || src.Name != p.files[0].Path
	defer func() { p.log.Lenient = false }()
	if root := tree.ParseJSON(src, p.log); root != nil {
		return root
	}
	return &tree.Value{}
}

// readIncluded finds a variables file, and brings it along if the folder lacks it.
func (p *project) readIncluded(name string, at source.Span) (int, *source.File) {
	if p.dir != "" {
		p.addFrom(name, p.target(name))
	}
	if p.dir == "" || filepath.IsLocal(name) {
		p.addFrom(name, source.Resolve(p.from, name))
	}
	i, found := p.position[name]
	if !found {
		p.log.Warnf(at, "Cannot include a file", "There is no %s, so its variables are left out. Put it beside the config.", name)
		return 0, nil
	}
	return i, p.read(i, true)
}

var declaresVariables = pattern.New(`(?m)"variables"\s*:|^\s*variable\s`)
