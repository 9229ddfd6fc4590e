package configfile

import (
	"errors"
	"io/fs"
	"slices"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

// Merge joins JSON blocks into the config at base, which need not exist, and
// returns the result. Objects merge, the blocks' install lists are joined, and
// any other value replaces the one before it. The variables in the last file
// then override the config's. Nothing is evaluated. The result is nil if a
// diagnostic is an error.
func Merge(base string, blocks []string, variables string) ([]byte, config.Diagnostics) {
	log := &source.Report{}
	merged := readBlock(log, base, true)
	install := &tree.Value{Kind: tree.List}
	for _, path := range blocks {
		block := readBlock(log, path, false)
		if steps := block.Member("install"); steps != nil && steps.Kind != tree.List && steps.Kind != tree.Null {
			steps.Mismatch(log, "install", "a list in [ ], to be joined with others")
		} else if steps != nil {
			install.Items = append(install.Items, steps.Items...)
		}
		merged = mergeObjects(merged, block, true)
	}
	overrides := readBlock(log, variables, false)
	if inner := overrides.Member("variables"); inner != nil {
		overrides = inner
	}
	own := merged.Branch("variables")
	for _, v := range []*tree.Value{own, overrides} {
		if v.Kind != tree.Dict && v.Kind != tree.Null {
			log.Errorf(v.At, "Wrong type", "Variables can be merged only as an object. Write them out here, in { }.")
		}
	}
	if log.Errors > 0 {
		return nil, log.Diagnostics()
	}
	*own = *mergeObjects(own, overrides, false)
	*merged.Branch("install") = *install
	writer := &tree.Renderer{Text: func(_ string, v *tree.Value) string { return v.Text }}
	return append(writer.Render(merged), '\n'), log.Diagnostics()
}

// readBlock returns an empty object for a file that cannot be used. An
// optional file may be missing or empty.
func readBlock(log *source.Report, path string, optional bool) *tree.Value {
	switch src, err := source.Read(path, path); {
	case optional && (errors.Is(err, fs.ErrNotExist) || err == nil && src.Text == ""):
	case err != nil:
		log.Errorf(source.New(path, "").Whole(), "Cannot read a file", "%s: %v. Check its path.", path, err)
	default:
		if root := tree.ParseJSON(src, log); root != nil {
			return root
		}
	}
	return &tree.Value{Kind: tree.Dict}
}

// mergeObjects keeps each key where it first appeared.
func mergeObjects(earlier, later *tree.Value, deep bool) *tree.Value {
	merged := &tree.Value{Kind: tree.Dict, At: later.At, Members: slices.Clone(earlier.Members)}
	position := map[string]int{}
	for i, m := range merged.Members {
		position[m.Key.Text] = i
	}
	for _, m := range later.Members {
		switch i, found := position[m.Key.Text]; {
		case !found:
			merged.Members = append(merged.Members, m)
		case deep && m.Value.Kind == tree.Dict && merged.Members[i].Value.Kind == tree.Dict:
			merged.Members[i].Value = mergeObjects(merged.Members[i].Value, m.Value, true)
		default:
			merged.Members[i] = m
		}
	}
	return merged
}
