// Package configfile reads HCL and azhpc JSON configs into one model, and rewrites
// them. Start with [Load]. It reads files, and uses no network and no credentials.
package configfile

import (
	"azrig/engine/config"
	"azrig/engine/config/internal/blocks"
	"azrig/engine/config/internal/convert"
	"azrig/engine/config/internal/tree"
)

// Load reads and checks the config at path. The extension decides the format.
// All mistakes are reported together; if any is an error, the Config is nil.
func Load(path string, options config.Options) (*config.Config, config.Diagnostics) {
	file, ok := tree.ReadFile(path, options)
	if !ok {
		return nil, file.Log.Diagnostics()
	}
	draft := blocks.Load(file)
	if draft.Log.Errors > 0 {
		return nil, draft.Log.Diagnostics()
	}
	return draft.Finish(), draft.Log.Diagnostics()
}

// Convert rewrites the JSON config at path as HCL, to be saved as target or, if
// that is empty, beside it. The values of options.Vars and options.VarFiles
// decide names, but do not become defaults. HCL is nil if a diagnostic is an error.
func Convert(path, target string, options config.Options) (convert.Result, config.Diagnostics) {
	return convert.JSON(path, target, options)
}

// Keys returns the keys that the blocks of an HCL config accept, by the type of
// block. An object within a block is listed as messages name it, such as
// "Route". A type of block that the config lacks has no keys.
func Keys(path string, options config.Options) map[string][]string { return blocks.Keys(path, options) }
