package resources

import (
	_ "embed" // for the size table
	"slices"
	"strconv"
	"strings"
	"sync"

	"azrig/internal/list"
)

// sizeTable has a header, then one size a line. No field holds a comma, and an
// empty field is a fact that is not known. The facts come from Azure's
// resource SKU list (August 2026) and Microsoft's pages on each series.
//
//go:embed sizes.csv
var sizeTable string

// Support says whether a size offers a feature. It is empty if that is unknown.
type Support string

// The values of [Support].
const (
	Supported   Support = "yes"
	Unsupported Support = "no"
)

// Size is what is known of a VM size without asking Azure.
type Size struct {
	// Name has Azure's own letter case.
	Name        string
	QuotaFamily string
	// VCPUs is the full count. UsableVCPUs is lower on constrained sizes.
	VCPUs, UsableVCPUs int
	// MemoryGiB is 0 when unknown.
	MemoryGiB float64
	// GPUVendor is "NVIDIA" or "AMD". It and GPUModel are empty without GPUs,
	// and on a few old sizes whose model is unconfirmed.
	GPUVendor, GPUModel string
	// GPUs is -1 when unknown.
	GPUs int
	// When unknown, IBPorts is -1 and IBRateGbps is 0.
	IBPorts, IBRateGbps int
	// Generations holds "V1", "V2" or both, and is empty when unknown.
	Generations []string
	// Architecture is "x64" or "Arm64", and empty when unknown.
	Architecture                          string
	PremiumStorage, AcceleratedNetworking Support
	// FabricManager is set where CUDA needs NVIDIA's fabric manager.
	FabricManager bool
	// Retirement is a past or announced date, as YYYY-MM-DD, or empty.
	Retirement string
}

// sizes is the table, read once.
var sizes = sync.OnceValue(func() (all []Size) {
	_, rows, _ := strings.Cut(sizeTable, "\n")
	for row := range strings.Lines(rows) {
		all = append(all, parseSize(strings.Split(strings.TrimSpace(row), ",")))
	}
	return all
})

// Sizes returns every size that [LookupSize] knows, in the table's order.
func Sizes() []Size { return slices.Clone(sizes()) }

// LookupSize finds a size by name, in any letter case. The table covers the
// HPC and GPU series and some general sizes, so a size that it lacks may well exist.
func LookupSize(name string) (Size, bool) {
	return list.Find(sizes(), func(s Size) bool { return strings.EqualFold(s.Name, name) })
}

func parseSize(f []string) Size {
	memory, _ := strconv.ParseFloat(f[4], 64) // empty is unknown, which is 0
	return Size{
		Name:                  f[0],
		QuotaFamily:           f[1],
		VCPUs:                 countOr(f[2], 0),
		UsableVCPUs:           countOr(f[3], 0),
		MemoryGiB:             memory,
		GPUVendor:             f[5],
		GPUModel:              f[6],
		GPUs:                  countOr(f[7], -1),
		IBPorts:               countOr(f[9], -1),
		IBRateGbps:            countOr(f[10], 0),
		Generations:           strings.Fields(f[11]),
		Architecture:          f[12],
		PremiumStorage:        Support(f[13]),
		AcceleratedNetworking: Support(f[14]),
		FabricManager:         Support(f[15]) == Supported,
		Retirement:            f[16],
	}
}

func countOr(field string, unknown int) int {
	if n, err := strconv.Atoi(field); err == nil {
		return n
	}
	return unknown
}
