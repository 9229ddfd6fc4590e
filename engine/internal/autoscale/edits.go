package autoscale

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

// Comparer says, for each node, which keys of its partition it was not made with.
type Comparer interface {
	NodeEdits(ctx context.Context, cluster resources.Cluster, nodes []resources.Machine, rotated []string) (map[string][]string, error)
}

// JudgeEdits refuses settings that a partition's nodes were not made with. Rotated
// names the secret parameters that have a new value.
func JudgeEdits(ctx context.Context, cloud Comparer, cfg *config.Config, existing hosts.Snapshot, rotated []string) ([]event.DiagnosticEvent, error) {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	var findings []preflight.Finding
	for _, p := range cfg.Partitions {
		nodes := madeNodes(p, existing.NodesOf(p))
		if nodes == nil {
			continue
		}
		edits, err := cloud.NodeEdits(ctx, cfg.Cluster, nodes, rotatedOn(p, nodes, rotated))
		if err != nil {
			return nil, fmt.Errorf("comparing the nodes of partition %s with the config: %w", p.Name, err)
		}
		edited := map[string][]string{}
		for _, node := range nodes {
			for _, key := range edits[node.Name] {
				edited[key] = append(edited[key], node.Name)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(edited)) {
			findings = append(findings, refuseEdit(p, key, edited[key]))
		}
	}
	return event.Findings(cfg, findings), nil
}

func madeNodes(p config.Partition, vms []azure.Host) []resources.Machine {
	return list.Map(vms, func(vm azure.Host) resources.Machine {
		node, _ := p.Node(vm.Machine)
		return node
	})
}

// rotatedOn turns the names of a partition's parameters into those of its nodes'.
func rotatedOn(p config.Partition, nodes []resources.Machine, rotated []string) (names []string) {
	parameters := resources.Parameters(resources.Cluster{Machines: []resources.Machine{p.Machine}})
	for _, node := range nodes {
		for _, name := range rotated {
			if _, own := parameters[name]; own {
				names = append(names, node.Name+strings.TrimPrefix(name, p.Name))
			}
		}
	}
	return names
}

func refuseEdit(p config.Partition, key string, nodes []string) preflight.Finding {
	summary := fmt.Sprintf("the %s of partition %s cannot change while it has nodes that were made otherwise", key, p.Name)
	if key == "size" {
		summary = fmt.Sprintf("the size of partition %s cannot become %s while it has nodes of another", p.Name, p.Size)
	}
	return preflight.Finding{
		Check: preflight.CheckChanges, Severity: preflight.Error, Machine: p.Name, Key: key, Summary: summary,
		Remedy: "build again once they have gone. To have them deleted after their jobs, run on the head node: " +
			"sudo scontrol update nodename=" + strings.Join(nodes, ",") + " state=power_down_asap",
	}
}
