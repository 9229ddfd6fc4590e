package blocks

import (
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// stage orders the reading of blocks, so that each finds what it builds on.
// The blocks of one stage are read in file order.
type stage int

const (
	// languageStage has the blocks that evaluation reads by itself.
	languageStage stage = iota
	clusterStage
	networkStage
	bastionStage
	machineStage
	storageStage
	lustreStage
	// slurmStage gives tags that any step may use.
	slurmStage
	stepStage
	cycleProjectStage
	cycleClusterStage
	outputStage
)

// stepSpace is the name space of the blocks that become steps, which after can name.
const stepSpace = "step, mount, check or image"

// kind is one type of block.
type kind struct {
	block string
	stage stage
	// space, attributes and nameable are as in [hcleval.Kind].
	space      string
	attributes []string
	nameable   bool
	// single says that a config has at most one.
	single bool
	// inAzure says that the block makes a resource, so that the cluster needs
	// a location and a group. onNetwork says that it needs a network block too.
	inAzure, onNetwork bool
	// makes is the ARM type of the resource that has the block's name, and so says that it takes arm.
	// keeps says that it holds data, and so takes keep.
	makes string
	keeps bool
	// jsonSection and jsonType say how azhpc writes it, if it is one of a section's entries.
	jsonSection, jsonType string

	// A kind has one reader. read is for keys that are all known before
	// deployment, and serves both formats. readHCL also gets the block's syntax.
	// readNested is for a block that holds other blocks in place of keys.
	read       func(d *Draft, o *tree.Object, name source.Field)
	readHCL    func(r *hclReader, o *tree.Object, b *hcleval.Block)
	readNested func(r *hclReader, b *hcleval.Block)
}

// kinds is the one list of the types of block. Declaring, referring, reading,
// [Keys] and conversion all go by it, and tests hold the JSON schema and the
// manual to it. To add a kind, write its reader in a new file and give it a row.
func kinds() []kind {
	named := []string{"name"}
	identified := []string{"name", "id"}
	return []kind{
		{block: "variable", stage: languageStage},
		{block: "locals", stage: languageStage},
		{block: "output", stage: outputStage, readHCL: (*hclReader).readOutputBlock},
		{block: "cluster", stage: clusterStage, single: true, readHCL: (*hclReader).readClusterBlock},
		{
			block: "network", stage: networkStage, single: true, nameable: true, inAzure: true, makes: resources.TypeNetwork,
			attributes: identified, readHCL: (*hclReader).readNetworkBlock,
		},
		{block: "bastion", stage: bastionStage, single: true, nameable: true, inAzure: true, onNetwork: true, makes: resources.TypeBastion, read: (*Draft).readBastion},
		{
			block: "vm", stage: machineStage, space: hcleval.MachineSpace, nameable: true, inAzure: true, onNetwork: true, makes: resources.TypeVM,
			attributes:  []string{"name", "private_ip", "public_ip", "fqdn", "hosts", "private_ips", "id"},
			jsonSection: "resources", jsonType: "vm", read: machineReader(resources.VM),
		},
		{
			block: "scale_set", stage: machineStage, space: hcleval.MachineSpace, nameable: true, inAzure: true, onNetwork: true, makes: resources.TypeScaleSet,
			attributes: []string{"name", "hosts", "private_ips", "id"}, jsonSection: "resources", jsonType: "vmss", read: machineReader(resources.ScaleSet),
		},
		{
			block: "ml_compute", stage: machineStage, space: hcleval.MachineSpace, nameable: true, inAzure: true, makes: resources.TypeMLCompute,
			attributes: []string{"name", "hosts", "private_ips"}, read: (*Draft).readMLCompute,
		},
		{
			block: "batch_pool", stage: machineStage, space: hcleval.MachineSpace, nameable: true, inAzure: true, makes: resources.TypeBatchPool,
			attributes: named, read: (*Draft).readBatchPool,
		},
		{block: "host", stage: machineStage, space: hcleval.MachineSpace, attributes: []string{"name", "address", "private_ip"}, read: (*Draft).readHost},
		{
			block: "slurm_partition", stage: machineStage, space: hcleval.MachineSpace, nameable: true, inAzure: true, onNetwork: true, makes: resources.TypeVM,
			jsonSection: "resources", jsonType: "slurm_partition", read: (*Draft).readPartition,
		},
		{block: "step", stage: stepStage, space: stepSpace, attributes: named, readHCL: (*hclReader).readStepBlock},
		{block: "check", stage: stepStage, space: stepSpace, attributes: named, readHCL: (*hclReader).readCheckBlock},
		{block: "image", stage: stepStage, space: stepSpace, makes: resources.TypeVersion, attributes: named, readHCL: (*hclReader).readImageBlock},
		{block: "mount", stage: stepStage, space: stepSpace, attributes: named, readHCL: (*hclReader).readMountBlock},
		{block: "slurm", stage: slurmStage, space: stepSpace, single: true, attributes: named, readHCL: (*hclReader).readSlurmBlock},
		{block: "user", stage: stepStage, nameable: true, read: (*Draft).readUser},
		{
			block: "storage_account", stage: storageStage, nameable: true, inAzure: true, makes: resources.TypeStorageAccount, keeps: true,
			attributes: identified, jsonSection: "storage", jsonType: "storageaccount", read: (*Draft).readStorageAccount,
		},
		{
			block: "netapp", stage: storageStage, nameable: true, inAzure: true, onNetwork: true, makes: resources.TypeNetAppAccount, keeps: true,
			attributes: identified, jsonSection: "storage", jsonType: "anf", read: (*Draft).readNetApp,
		},
		{
			block: "lustre", stage: lustreStage, nameable: true, inAzure: true, onNetwork: true, makes: resources.TypeLustre, keeps: true,
			attributes: identified, read: (*Draft).readLustre,
		},
		{block: "arm_resource", stage: storageStage, nameable: true, inAzure: true, attributes: identified, readHCL: (*hclReader).readGenericBlock},
		{block: "cyclecloud_project", stage: cycleProjectStage, nameable: true, readNested: (*hclReader).readProjectBlock},
		{block: "cyclecloud_cluster", stage: cycleClusterStage, nameable: true, readHCL: (*hclReader).readCycleClusterBlock},
	}
}

// repeatable reports whether the kind takes for_each.
func (k kind) repeatable() bool {
	return k.space == hcleval.MachineSpace || slices.Contains([]string{"step", "check", "mount", "user", "arm_resource"}, k.block)
}

// blockTypes returns the types of the kinds that pass the test.
func blockTypes(test func(kind) bool) []string {
	return list.Map(list.Filter(kinds(), test), func(k kind) string { return k.block })
}

// jsonTypes returns the types that the entries of one of azhpc's sections may have.
func jsonTypes(section string) []string {
	inSection := list.Filter(kinds(), func(k kind) bool { return k.jsonSection == section })
	return list.Map(inSection, func(k kind) string { return k.jsonType })
}

func kindOfJSONType(jsonType string) (kind, bool) {
	return list.Find(kinds(), func(k kind) bool { return k.jsonSection != "" && k.jsonType == jsonType })
}

// BlockOfJSONType returns the type of block that says what one of azhpc's types does, or "".
func BlockOfJSONType(jsonType string) string {
	k, _ := kindOfJSONType(jsonType)
	return k.block
}

// DeclareHCL parses a file, and declares its blocks without reading them. It
// returns nil if the file cannot be parsed.
func DeclareHCL(file *tree.File) *hcleval.Module {
	var declared []hcleval.Kind
	for _, k := range kinds() {
		declared = append(declared, hcleval.Kind{Type: k.block, Space: k.space, Attributes: k.attributes, Makes: k.makes, Nameable: k.nameable, Repeatable: k.repeatable()})
	}
	return hcleval.Declare(file, declared)
}

// Keys returns the keys that the blocks of an HCL config accept, by the type of block.
func Keys(path string, options config.Options) map[string][]string {
	keys := map[string][]string{}
	for _, k := range kinds() {
		keys[k.block] = nil
	}
	file, ok := tree.ReadFile(path, options)
	if ok {
		Read(file)
	}
	nameable := blockTypes(func(k kind) bool { return k.nameable })
	for _, o := range file.Opened {
		blockType, _, _ := strings.Cut(o.What, " ")
		all := slices.Concat(keys[blockType], o.Asked)
		if slices.Contains(nameable, blockType) {
			all = append(all, "name")
		}
		keys[blockType] = list.SortedSet(all)
	}
	return keys
}
