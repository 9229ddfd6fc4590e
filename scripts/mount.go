package scripts

import _ "embed" // for the script's text

const mountName = "azrig-mount.sh"

//go:embed mount/azrig-mount.sh
var mountScript []byte

// Mount returns the script behind a mount block, which no step can name. Its
// first lines say what it takes.
func Mount() Script {
	return Script{Name: mountName, Revision: 2, Files: []File{{Name: mountName, Content: mountScript}, file(library)}}
}
