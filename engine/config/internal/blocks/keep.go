package blocks

import (
	"azrig/engine/config"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

// readKeep reads HCL's keep for the resource that an object makes. Unlike other
// flags, it counts whether it is stated: only a stated false lets a destroy delete kept data.
func readKeep(cluster *resources.Cluster, o *tree.Object, made resources.Ref) {
	if o.Format != config.HCL || o.Get("keep") == nil {
		return
	}
	if cluster.Keep == nil {
		cluster.Keep = map[resources.Ref]bool{}
	}
	cluster.Keep[made] = o.Flag("keep", true)
}
