package live

import (
	"slices"
	"strconv"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

// Deletable picks the cluster's own from the candidates. A VM's disks are the
// cluster's if the VM is, whether or not Azure copied the tags to them.
func (s *Survey) Deletable(candidates []*Existing) []*Existing {
	ownDisks := s.disksOfAll(list.Filter(s.All(), s.Owns))
	return slices.DeleteFunc(candidates, func(e *Existing) bool {
		return e == nil || arm.TypeOf(e.Type).Deletion == 0 && !e.IsGeneric() || (!s.Owns(e) && !ownDisks[e]) || s.ReasonToKeep(e) != ""
	})
}

// ReasonToKeep says why one of the cluster's own resources is not to be deleted, if it is not.
func (s *Survey) ReasonToKeep(e *Existing) string {
	switch {
	case e.Kept != "":
		return e.Kept
	case e.UsedBy != "":
		return "in use by " + e.UsedBy
	case s.holdsOthers(e):
		return "it holds, or is needed for, what is not this cluster's"
	case s.isAddedDisk(e):
		return "it was added outside azrig"
	case e.Is(arm.TypeBatchAccount) && !s.BatchAccountsToo:
		return "its quota would go with it, and it costs nothing; --delete-batch-account deletes it"
	}
	return ""
}

// holdsOthers is true of a resource with a child that is not the cluster's, such as
// a pool or a volume, and of what such a workspace needs. Deleting it would take that along.
func (s *Survey) holdsOthers(e *Existing) bool {
	if name := e.Tags.Get(arm.WorkspaceTag); name != "" {
		e = s.Find(arm.TypeMLWorkspace, name)
	}
	if e == nil || !e.Has(arm.Parent) {
		return false
	}
	for _, other := range s.Found {
		isChild := other.Parent == e || api.HasPrefixFold(other.ID, e.ID+"/")
		if isChild && !s.Owns(other) {
			return true
		}
	}
	return false
}

// IsNetworkPart also counts the public address of a gateway or a bastion.
func (s *Survey) IsNetworkPart(e *Existing) bool {
	if gateway := strings.TrimSuffix(e.Name, arm.PublicIPSuffix); e.Is(arm.TypePublicIP) {
		return s.Find(arm.TypeNATGateway, gateway) != nil || s.Find(arm.TypeVPNGateway, gateway) != nil || s.Find(arm.TypeBastion, gateway) != nil
	}
	return e.Has(arm.NetworkPart)
}

// PartsOfNode returns what the cluster owns of a single VM.
func (s *Survey) PartsOfNode(m resources.Machine) []*Existing {
	vm := s.Find(arm.TypeVM, m.Name)
	parts := []*Existing{
		vm, s.Find(arm.TypeInterface, m.Name+arm.InterfaceSuffix), s.Find(arm.TypeDisk, m.Name+arm.DiskSuffix),
		s.Find(arm.TypePublicIP, m.Name+arm.PublicIPSuffix), s.Find(arm.TypeSecurityGroup, m.Name+arm.SecurityGroupSuffix),
	}
	for lun := range m.DataDisks {
		parts = append(parts, s.Find(arm.TypeDisk, m.Name+arm.DataDiskInfix+strconv.Itoa(lun)))
	}
	var ownDisks []*Existing // whether or not Azure copied the tags to them
	if vm != nil && s.Owns(vm) {
		ownDisks = s.DisksOf(vm)
	}
	parts = slices.DeleteFunc(parts, func(e *Existing) bool { return e == nil || !s.Owns(e) && !slices.Contains(ownDisks, e) })
	return append(parts, s.OwnRolesOf(m.Name)...)
}

// OnDemandResources returns what the OnDemand machines account for.
func (s *Survey) OnDemandResources() map[*Existing]bool {
	found := map[*Existing]bool{}
	for _, m := range s.Cluster.OnDemand {
		for _, e := range append(s.PartsOfNode(m), s.Find(arm.TypeAvailabilitySet, m.AvailabilitySet)) {
			found[e] = true
		}
	}
	return found
}
