// Package tree is the form that both formats share: an ordered tree of values
// that knows where each was written. Start with [File], which opens a [Value] as
// an [Object] for reading key by key.
package tree

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
)

// File is a config while it is being read: its text, its options, the
// mistakes found so far, and the model that its readers fill.
type File struct {
	Options config.Options
	Log     *source.Report
	Source  *source.File
	// Dir is the config's folder. It and the options' WorkDir are absolute.
	Dir    string
	Config *config.Config
	// Opened are the blocks and objects that have been read, and Places has
	// those of each resource by its name.
	Opened []*Object
	Places map[string][]*Object
	// Partial says that a machine, host or tag could not be read, so that a
	// reference which finds nothing may not be a mistake of its own.
	Partial bool

	fromEnvironment []string
}

// NewFile is for a caller that has the text already.
func NewFile(src *source.File, options config.Options) *File {
	f := &File{Options: options, Source: src, Log: &source.Report{}, Places: map[string][]*Object{}}
	f.Config = &config.Config{Path: src.Name, TagRules: map[string][]config.TagRule{}, Sources: &config.Sources{}}
	f.Config.SetLocator(f.locate)
	return f
}

// ReadFile reads a config's text. If it cannot, the file's log says why.
func ReadFile(path string, options config.Options) (f *File, ok bool) {
	f = NewFile(source.New(path, ""), options)
	var err error
	f.Options.WorkDir, err = filepath.Abs(options.WorkDir)
	absolute := source.Resolve(f.Options.WorkDir, path)
	if err == nil {
		f.Source, err = source.Read(path, absolute)
	}
	if err != nil {
		f.Log.Errorf(source.New(path, "").Whole(), "Cannot read the config", "%s: %v. Name a config, saved as UTF-8, with -c.", path, err)
		return f, false
	}
	f.Dir = filepath.Dir(absolute)
	f.Config.Stem = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	f.Config.Format = FormatOf(f.Source)
	return f, true
}

// FormatOf goes by the extension, or by the first character if that says nothing.
func FormatOf(src *source.File) config.Format {
	extension := strings.ToLower(filepath.Ext(src.Name))
	if extension == ".json" || extension != ".hcl" && strings.HasPrefix(strings.TrimSpace(src.Text), "{") {
		return config.JSON
	}
	return config.HCL
}

// Shown shortens an absolute path that lies below the working directory.
func (f *File) Shown(path string) string {
	if relative, err := filepath.Rel(f.Options.WorkDir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// DirOf returns the folder from which the paths that are written at a place start.
func (f *File) DirOf(at source.Span) string {
	if at.File == nil || at.File.Dir == "" {
		return f.Dir
	}
	return at.File.Dir
}

// PathFrom makes absolute a path that is written at a place, and may start with ~/.
func (f *File) PathFrom(at source.Span, written string) (string, error) {
	expanded, err := source.ExpandHome(written)
	return source.Resolve(f.DirOf(at), expanded), err
}

// Stored returns where a file really is, which in a portable copy of a config may be elsewhere.
func (f *File) Stored(path string) string {
	for written, stored := range f.Options.Moved {
		if source.Resolve(f.Dir, written) == path {
			return source.Resolve(f.Dir, stored)
		}
	}
	return path
}

// TakeEnvironment gives these variables their values from the environment, as
// if by --var, unless that gives them one.
func (f *File) TakeEnvironment(names []string) {
	vars := map[string]string{}
	for _, name := range names {
		text, set := f.Options.Environment[name]
		if _, byFlag := f.Options.Vars[name]; set && !byFlag {
			vars[name] = text
			f.fromEnvironment = append(f.fromEnvironment, name)
		}
	}
	if len(vars) > 0 {
		maps.Copy(vars, f.Options.Vars)
		f.Options.Vars = vars
	}
}

// GivenAs says how the operator set one of the options' Vars.
func (f *File) GivenAs(name string) string {
	if slices.Contains(f.fromEnvironment, name) {
		return config.VariablePrefix + name
	}
	return "--var " + name
}

// Remember keeps an object for [config.Config.Locate]. Of several with one name, the
// first that has a key wins.
func (f *File) Remember(name string, o *Object) {
	f.Places[name] = append(f.Places[name], o)
}

func (f *File) locate(resource, key string) config.Range {
	objects := f.Places[resource]
	for _, o := range objects {
		for _, spelling := range []string{key, o.Foreign[key]} {
			if o.Body.Member(spelling) != nil {
				return o.KeyAt(spelling).Locate()
			}
		}
	}
	if len(objects) == 0 {
		return config.Range{File: f.Config.Path}
	}
	return objects[0].Head.Locate()
}

// Open starts reading v. If v is no object, the result has no keys and
// reports nothing further.
func (f *File) Open(v *Value, what string, head source.Span) *Object {
	if v.Force().Kind != Dict {
		v.Mismatch(f.Log, what, "an object")
		v = &Value{At: v.At}
	}
	v.Reader = &Object{file: f, Log: f.Log, Format: f.Config.Format, What: what, Head: head, Body: v, Foreign: map[string]string{}}
	f.Opened = append(f.Opened, v.Reader)
	return v.Reader
}

// OpenEntry opens one of the entries whose keys the user chooses.
func (f *File) OpenEntry(what string, entry Member) *Object {
	return f.Open(entry.Value, fmt.Sprintf("%s %q", what, entry.Key.Text), entry.Key.At)
}

// FlagNames returns the declared variables that --var sets, and reports the others.
func (f *File) FlagNames(declared []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Options.Vars)), func(name string) bool {
		if slices.Contains(declared, name) {
			return false
		}
		f.Log.Errorf(f.Source.Whole(), "Unknown variable", "--var sets %q, which the config does not declare. %s", name, source.Suggest(name, declared, "Remove it, or declare it."))
		return true
	})
}
