package config

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Sources is what loading a config depended on, besides scripts.
type Sources struct {
	Options Options
	Dir     string
	// VarFiles are those of the options, as absolute paths.
	VarFiles []string
	// Read has the absolute path of each file that the config includes.
	Read sync.Map
	// Included has the folders of the files that it includes by a relative path.
	Included []string
}

// Portable returns the files that load as this config does on another machine,
// the config first, and the options to load them with from their folder. The
// operator's key is never among them.
func (c *Config) Portable() ([]File, Options, error) {
	options := c.Sources.Options
	name := filepath.Base(c.Path)
	files := map[string]File{}
	for _, step := range append([]Step{{Files: c.Library}}, c.Steps...) {
		for _, file := range step.Files {
			file.Name = path.Join("scripts", file.Name)
			if other := files[file.Name].Path; other != "" && file.Path != "" && other != file.Path {
				return nil, Options{}, fmt.Errorf("%s and %s would both be its %s", other, file.Path, file.Name)
			}
			if file.Path != "" && file.Key == "" {
				files[file.Name] = file
			} else if file.Path != "" {
				files[file.Name] = File{Name: file.Name, Mode: file.Mode}
			}
		}
	}
	moved, err := c.Sources.addRead(files)
	if err != nil {
		return nil, Options{}, err
	}
	portable := Options{Vars: options.Vars, NoVNet: options.NoVNet, Moved: moved}
	for i, read := range c.Sources.VarFiles {
		file := File{Name: fmt.Sprintf(".variables/%d-%s", i+1, filepath.Base(read)), Mode: 0o600, Path: read}
		files[file.Name] = file
		portable.VarFiles = append(portable.VarFiles, file.Name)
	}
	all := []File{{Name: name, Mode: 0o600, Path: filepath.Join(c.Sources.Dir, name)}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		all = append(all, files[name])
	}
	return all, portable, nil
}

// addRead adds the files that the config read. Those that lie outside its folder,
// with a file that it includes, are moved inside.
func (s *Sources) addRead(files map[string]File) (moved map[string]string, err error) {
	moved = map[string]string{}
	for key := range s.Read.Range {
		read := key.(string)
		relative, _ := filepath.Rel(s.Dir, read) // one that fails is not local
		name := filepath.ToSlash(relative)
		if !filepath.IsLocal(relative) {
			if !slices.ContainsFunc(s.Included, func(dir string) bool { return strings.HasPrefix(read, dir+string(filepath.Separator)) }) {
				return nil, fmt.Errorf("it reads %s, which is outside its folder", read)
			}
			moved[name] = ".included/" + strings.ReplaceAll(name, "../", "up/")
			name = moved[name]
		}
		files[name] = File{Name: name, Mode: 0o600, Path: read}
	}
	return moved, nil
}
