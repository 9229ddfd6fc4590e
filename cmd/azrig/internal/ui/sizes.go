package ui

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"azrig/internal/list"
	"azrig/internal/plain"
	"azrig/resources"
	"azrig/resources/azure"
)

// listedSize is one size in a region. A count that is unknown is nil.
type listedSize struct {
	Name      string   `json:"name"`
	VCPUs     int      `json:"vcpus"`
	MemoryGiB float64  `json:"memory_gib"`
	GPUs      *int     `json:"gpus"`
	GPUModel  string   `json:"gpu_model,omitempty"`
	RDMA      bool     `json:"rdma"`
	Zones     []string `json:"zones"`
	// Hosts and SpotHosts are how many more the quota allows.
	Hosts     *int   `json:"hosts"`
	SpotHosts *int   `json:"spot_hosts"`
	Available bool   `json:"available"`
	Note      string `json:"note,omitempty"`
}

func newListedSize(size azure.Size) listedSize {
	known := func(n int) *int {
		if n < 0 {
			return nil
		}
		return &n
	}
	listed := listedSize{
		Name: size.Name, VCPUs: size.VCPUs, MemoryGiB: size.MemoryGiB, GPUs: known(size.GPUs), GPUModel: size.GPUModel,
		RDMA: size.RDMA == resources.Supported, Zones: list.OrEmpty(size.Zones),
		Hosts: known(size.Hosts), SpotHosts: known(size.SpotHosts), Available: size.Available,
	}
	switch {
	case size.Retired(time.Now()):
		listed.Note = "retired on " + size.Retirement
	case size.Restriction != "":
		listed.Note = "restricted: " + size.Restriction
	case !size.Available:
		listed.Note = "no quota left in " + size.QuotaFamily
	case size.Retirement != "":
		listed.Note = "retires on " + size.Retirement
	}
	return listed
}

// Sizes prints the sizes that were selected, of all those in a region.
func (c *Console) Sizes(location string, selected []azure.Size, all int) error {
	listed := list.OrEmpty(list.Map(selected, newListedSize))
	if c.JSON {
		return c.PrintJSON(struct {
			Location string       `json:"location"`
			Sizes    []listedSize `json:"sizes"`
		}{location, listed})
	}
	fmt.Fprintf(c.Err, "%d of the %s in %s. ROOM and SPOT are how many more hosts the\nquota allows; Azure may still lack capacity.\n",
		len(listed), Count(all, "size"), plain.Text(location))
	table := c.newTable()
	fmt.Fprintln(table, "SIZE\tVCPUS\tGIB\tGPUS\tRDMA\tZONES\tROOM\tSPOT\tNOTE")
	for _, s := range listed {
		rdma := "no"
		if s.RDMA {
			rdma = "yes"
		}
		table.row(plain.Text(s.Name), fmt.Sprint(s.VCPUs), fmt.Sprint(s.MemoryGiB), cell(strings.TrimSpace(number(s.GPUs)+" "+s.GPUModel)),
			rdma, cell(strings.Join(s.Zones, ",")), number(s.Hosts), number(s.SpotHosts), cell(s.Note))
	}
	return table.Flush()
}

func number(n *int) string {
	if n == nil {
		return "?"
	}
	return strconv.Itoa(*n)
}
