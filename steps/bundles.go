package steps

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/steps/internal/bundle"
	"azrig/steps/internal/script"
)

// maxShared is the size up to which a step's files go to every host, in the one
// bundle that a host normally needs.
const maxShared = 256 << 10

// WriteLocalFolder puts the current host lists and the library in LocalFolder.
func WriteLocalFolder(options Options) error {
	common, err := script.CommonFiles(options.HostLists, options.Domain, options.Library)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(options.LocalFolder, "hostlists")); err != nil {
		return err
	}
	return bundle.New(common, bundle.Layout{}).Unpack(options.LocalFolder)
}

// pack gives each host one bundle, with the files of its steps. A step whose files
// are large, or clash with another's, gets one to itself instead.
func (r *run) pack() {
	onHosts := layout(r.stages, r.common, false)
	if r.Early.lacksLists() {
		r.common = slices.DeleteFunc(r.common, func(file bundle.File) bool { return strings.HasPrefix(file.Name, "hostlists/") })
	}
	merged := bundle.ByName(r.common)
	for _, s := range r.stages {
		own := bundle.ByName(s.Files)
		files := slices.Concat(s.Files, list.Filter(r.common, func(file bundle.File) bool { return own[file.Name].Name == "" }))
		s.needed = bundle.Names(files)
		if s.Local || !fitsIn(merged, s.Files) {
			s.bundle = bundle.New(files, onHosts)
			continue
		}
		maps.Copy(merged, own)
	}
	// Hosts with the same steps share a bundle.
	bundles := map[string]*bundle.Bundle{}
	for _, h := range r.hosts {
		stages := r.stages
		if r.OwnFilesOnly {
			stages = h.history.stages
		}
		key := strings.Join(list.Map(stages, func(s *stage) string { return s.Name }), "/")
		if bundles[key] == nil {
			bundles[key] = bundle.New(sharedFiles(stages, r.common), onHosts)
		}
		h.converger.bundle = bundles[key]
	}
}

// sharedFiles adds those of the stages that have no bundle of their own.
func sharedFiles(stages []*stage, common []bundle.File) []bundle.File {
	files := bundle.ByName(common)
	for _, s := range stages {
		if s.bundle == nil {
			maps.Copy(files, bundle.ByName(s.Files))
		}
	}
	return slices.Collect(maps.Values(files))
}

// layout describes the working folder of the local steps, or of the others. It has
// the files of every host's steps, since hosts may share the folder.
func layout(stages []*stage, common []bundle.File, local bool) bundle.Layout {
	var whole bundle.Layout
	files := slices.Clone(common)
	for _, s := range stages {
		if s.Local == local {
			files = append(files, s.Files...)
			whole.NeedsExec = whole.NeedsExec || s.NeedsExec
		}
	}
	whole.Names = slices.Sorted(maps.Keys(bundle.ByName(files)))
	return whole
}

// pruneLocalFolder removes the files that local steps no longer have.
func (r *run) pruneLocalFolder() error {
	if !slices.ContainsFunc(r.stages, func(s *stage) bool { return s.Local && r.Selection.hasStep(s) }) {
		return nil
	}
	return layout(r.stages, nil, true).Prune(r.LocalFolder)
}

func fitsIn(shared map[string]bundle.File, files []bundle.File) bool {
	var size int64
	for _, file := range files {
		if other, taken := shared[file.Name]; taken && other.Sum != file.Sum {
			return false
		}
		size += file.Size
	}
	return size <= maxShared
}
