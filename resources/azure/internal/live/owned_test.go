package live

import (
	"testing"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

func TestWhatADestroyMayDelete(t *testing.T) {
	s := &Survey{Cluster: resources.Cluster{Name: "train"}, Found: map[string]*Existing{}}
	ours := tag.OfCluster(s.Cluster)
	for _, e := range []*Existing{
		{Type: arm.TypeVM, Name: "head", Tags: ours, Disks: []string{"head_osdisk"}},
		{Type: arm.TypeDisk, Name: "head_osdisk"},
		{Type: arm.TypeDisk, Name: "added", Tags: ours},
		{Type: arm.TypeVM, Name: "theirs", Tags: tag.OfCluster(resources.Cluster{Name: "other"})},
		{Type: arm.TypeImage, Name: "cuda", Tags: ours},
		{Type: arm.TypeStorageAccount, Name: "used", Tags: ours, UsedBy: "another cluster"},
		{Type: arm.TypeBatchAccount, Name: "quota", Tags: ours},
		{Type: arm.TypeNetAppAccount, Name: "anf", Tags: ours},
		{Type: arm.TypePool, Name: "anf/theirs"},
	} {
		e.ID = "/" + e.Name
		s.Found[api.Key(e.Type, e.Name)] = e
	}
	equal(t, []string{"head_osdisk", "head"}, list.Map(s.Deletable(s.All()), func(e *Existing) string { return e.Name }))
}
