package slurm

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/azure"
)

// Catalogue lists the sizes that a region offers.
type Catalogue interface {
	Sizes(ctx context.Context, location string) ([]azure.Size, error)
}

// sizeOf asks what the region offers only where the embedded table falls short. It
// gives no CPUs to a host that exists, and that the controller must ask.
func sizeOf(n node, location string, offers func() ([]azure.Size, error)) (resources.Size, error) {
	if size, _ := resources.LookupSize(n.size); size.MemoryGiB > 0 && size.GPUs >= 0 {
		return size, nil
	}
	if n.use == "" {
		return resources.Size{}, nil
	}
	offered, err := offers()
	if err != nil {
		return resources.Size{}, err
	}
	size, ok := partitionSize(n.size, offered)
	if !ok {
		return size, fmt.Errorf("%s does not offer the size %s", location, n.size)
	}
	return size, nil
}

// vcpusInName finds a size's vCPUs, and the fewer of a constrained one, as in Standard_E16-4s_v5.
var vcpusInName = pattern.New(`^(?i)Standard_[A-Z]+(?:\d+-)?([1-9]\d*)`)

// partitionSize finds a size among those offered. As for preflight, a list that
// says no more than the embedded table rules out no other size. Such a size has
// the CPUs that its name gives, and its memory is unknown.
func partitionSize(name string, offered []azure.Size) (resources.Size, bool) {
	beyondTable := false
	for _, size := range offered {
		if strings.EqualFold(size.Name, name) && size.VCPUs > 0 {
			return size.Size, true
		}
		_, inTable := resources.LookupSize(size.Name)
		beyondTable = beyondTable || !inTable
	}
	match := vcpusInName.FindStringSubmatch(name)
	if beyondTable || match == nil {
		return resources.Size{}, false
	}
	vcpus, err := strconv.Atoi(match[1])
	return resources.Size{Name: name, VCPUs: vcpus}, err == nil
}
