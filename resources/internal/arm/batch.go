package arm

import (
	"maps"
	"slices"
	"strings"
)

// StartTaskTag holds, on a pool, the hash of the start task that azrig gave it.
const StartTaskTag = "azrig-start-task"

// BatchAccount is a Batch account whose nodes are in the service's subscription.
type BatchAccount struct {
	Allocation string `json:"poolAllocationMode"`
}

// BatchPool is a pool of a [BatchAccount].
type BatchPool struct {
	Size       String `json:"vmSize"`
	Deployment struct {
		Machine BatchMachine `json:"virtualMachineConfiguration"`
	} `json:"deploymentConfiguration"`
	// Scale has one of its fields.
	Scale struct {
		Fixed *FixedScale `json:"fixedScale,omitempty"`
		Auto  *AutoScale  `json:"autoScale,omitempty"`
	} `json:"scaleSettings"`
	InterNode string `json:"interNodeCommunication"`
	Network   struct {
		Subnet String `json:"subnetId"`
	} `json:"networkConfiguration,omitzero"`
	Mounts    []BatchMount `json:"mountConfiguration,omitempty"`
	StartTask *StartTask   `json:"startTask,omitempty"`
	// Metadata holds the resource's tags. Unlike a pool's own tags, it can
	// change while there are nodes.
	Metadata []Pair `json:"metadata,omitempty"`
}

// BatchMachine is what a [BatchPool]'s nodes are made from.
type BatchMachine struct {
	Image      ImageReference `json:"imageReference"`
	Agent      String         `json:"nodeAgentSkuId"`
	Containers *Containers    `json:"containerConfiguration,omitempty"`
	Security   struct {
		EncryptionAtHost bool `json:"encryptionAtHost"`
	} `json:"securityProfile,omitzero"`
}

// Containers are the images that each node pulls.
type Containers struct {
	Type       string     `json:"type"`
	Images     []String   `json:"containerImageNames"`
	Registries []Registry `json:"containerRegistries,omitempty"`
}

// Registry is where private [Containers] come from.
type Registry struct {
	Server   String `json:"registryServer"`
	Username String `json:"username"`
	Password String `json:"password"`
}

// FixedScale is a number of nodes of each kind.
type FixedScale struct {
	Dedicated int `json:"targetDedicatedNodes"`
	Spot      int `json:"targetLowPriorityNodes"`
}

// AutoScale is a formula for those numbers.
type AutoScale struct {
	Formula  String `json:"formula"`
	Interval string `json:"evaluationInterval"`
}

// BatchMount has one of its fields.
type BatchMount struct {
	Files *Mount `json:"azureFileShareConfiguration,omitempty"`
	Blobs *Mount `json:"azureBlobFileSystemConfiguration,omitempty"`
	NFS   *Mount `json:"nfsMountConfiguration,omitempty"`
}

// Mount has the fields of every kind of [BatchMount], each of which takes only some.
type Mount struct {
	Path        String `json:"relativeMountPath"`
	Account     String `json:"accountName,omitzero"`
	Key         String `json:"accountKey,omitzero"`
	Share       String `json:"azureFileUrl,omitzero"`
	Container   String `json:"containerName,omitzero"`
	Source      String `json:"source,omitzero"`
	Options     String `json:"mountOptions,omitzero"`
	BlobOptions String `json:"blobfuseOptions,omitzero"`
}

// StartTask runs on each node whenever it boots.
type StartTask struct {
	Command String `json:"commandLine"`
	Env     []Pair `json:"environmentSettings"`
	User    struct {
		Auto AutoUser `json:"autoUser"`
	} `json:"userIdentity"`
	WaitForSuccess bool `json:"waitForSuccess"`
}

// AutoUser is an account that the service makes on the node.
type AutoUser struct {
	Scope     string `json:"scope"`
	Elevation string `json:"elevationLevel"`
}

// Pair is a variable, or an item of metadata.
type Pair struct {
	Name  String `json:"name"`
	Value String `json:"value"`
}

// Pairs lists values in the order of their names.
func Pairs(values map[String]String) []Pair {
	var pairs []Pair
	for _, name := range slices.SortedFunc(maps.Keys(values), func(a, b String) int { return strings.Compare(a.value, b.value) }) {
		pairs = append(pairs, Pair{name, values[name]})
	}
	return pairs
}

// withMetadata returns r as Azure takes it, if it is a pool.
func withMetadata(r Resource) Resource {
	if pool, ok := r.Properties.(BatchPool); ok {
		pool.Metadata = Pairs(r.Tags)
		r.Properties = pool
		r.Tags = nil
		r.Location = String{}
	}
	return r
}
