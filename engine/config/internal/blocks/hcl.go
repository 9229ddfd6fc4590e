package blocks

import (
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// hclReader fills a draft from the blocks of an HCL config.
type hclReader struct {
	*Draft
	hcl *hcleval.Module
	// additions has each arm and arm_resource.
	additions []placed
}

// read reports whether the config could be parsed.
func (r *hclReader) read() bool {
	r.hcl = DeclareHCL(r.File)
	if r.hcl == nil {
		return false
	}
	r.hcl.Start(r.hosts)
	r.checkRequiredBlocks()
	for s := clusterStage; s <= outputStage; s++ {
		r.readStage(s)
	}
	r.checkAdditions()
	r.finder.checkKeyIsNotRead(r.hcl.FilesRead())
	return true
}

// blocks returns the blocks whose kinds pass the test, in file order.
func (r *hclReader) blocks(test func(kind) bool) []*hcleval.Block {
	return r.hcl.OfType(blockTypes(test)...)
}

func (r *hclReader) readStage(s stage) {
	for _, b := range r.blocks(func(k kind) bool { return k.stage == s }) {
		k, _ := list.Find(kinds(), func(k kind) bool { return k.block == b.Type })
		if !k.single || b == r.hcl.Only(b.Type) {
			r.readBlock(k, b)
		}
	}
}

func (r *hclReader) readBlock(k kind, b *hcleval.Block) {
	if k.readNested != nil {
		k.readNested(r, b)
		return
	}
	o := r.hcl.OpenBlock(b)
	if k.readHCL != nil {
		k.readHCL(r, o, b)
	} else {
		k.read(r.Draft, o, b.Label)
	}
	if k.makes != "" {
		r.readARM(k, o, b)
	}
	if k.keeps {
		readKeep(&r.Config.Cluster, o, resources.Ref{Type: k.makes, Name: b.Label.Text})
	}
	o.Finish()
}

func (r *hclReader) checkRequiredBlocks() {
	if len(r.hcl.OfType("cluster")) == 0 {
		r.Log.Errorf(r.Source.Whole(), "Missing block", `Every config needs a cluster block. Add: cluster "name" { ... }, with admin_user and, for Azure, location and resource_group.`)
		r.Partial = true
	}
	machines := r.blocks(func(k kind) bool { return k.onNetwork })
	if len(machines) > 0 && len(r.hcl.OfType("network")) == 0 {
		r.Log.Errorf(machines[0].Label.At, "No network", `The machines need a network. Add: network "name" { ... }, with address_prefix and subnets, or with the resource_group of one that exists.`)
	}
}

func (r *hclReader) readOutputBlock(o *tree.Object, b *hcleval.Block) { r.hcl.ReadOutput(o, b) }
