package work

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/internal/list"
	"azrig/steps"
)

// nfsClientsVariable tells the scripts of the NFS server whom to export to.
const nfsClientsVariable = "AZRIG_NFS_CLIENTS"

// nfsClients is who may mount what the built-in NFS server exports.
type nfsClients struct {
	// known has the config's own subnets, and the addresses of its host blocks.
	known []string
	// subnets names those that its machines use in a network that exists
	// already, whose ranges only Azure has.
	subnets []string
}

func newNFSClients(cfg *config.Config) nfsClients {
	var clients nfsClients
	for _, host := range cfg.Hosts {
		clients.known = append(clients.known, host.Address)
	}
	switch network := cfg.Cluster.Network; {
	case network == nil:
	case network.Existing:
		for _, machine := range slices.Concat(cfg.Cluster.Machines, cfg.Cluster.OnDemand) {
			if machine.Subnet != "" {
				clients.subnets = append(clients.subnets, machine.Subnet)
			}
		}
	default:
		for _, subnet := range network.Subnets {
			if !network.LeadsIn(subnet.Name) {
				clients.known = append(clients.known, subnet.AddressPrefix)
			}
		}
	}
	return nfsClients{known: list.SortedSet(clients.known), subnets: list.SortedSet(clients.subnets)}
}

// wantsNFSClients reports whether a step has the NFS server's scripts, embedded
// or copied, and leaves its clients to azrig.
func wantsNFSClients(step config.Step) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(step.Files, func(file config.File) bool { return file.Name == name })
	}
	named := slices.ContainsFunc(step.Args, func(arg string) bool { return strings.HasPrefix(arg, "clients=") })
	return !named && has("azrig-storage.sh") && (has("install-nfsserver.sh") || has("nfsserver.sh"))
}

// describeNFSClients tells the NFS server's scripts of the cluster's subnets. They count in
// an embedded script's hash, so that it exports to a new one. Azure is asked when the step runs.
func (s *Source) describeNFSClients(step config.Step, script *steps.Script) {
	clients := newNFSClients(s.Config)
	if step.Revision > 0 {
		script.Env[nfsClientsVariable] = steps.Value{Fingerprint: fmt.Sprintf("%q %q", clients.known, clients.subnets)}
	}
	addLateEnv(script, func(ctx context.Context) (map[string]string, error) {
		ranges, err := s.subnetRanges(ctx, clients.subnets)
		if err != nil {
			return nil, fmt.Errorf("cannot read the subnets to export to, so name them in an argument such as clients=10.2.4.0/22: %w", err)
		}
		return map[string]string{nfsClientsVariable: strings.Join(slices.Concat(ranges, clients.known), ",")}, nil
	})
}

func (s *Source) subnetRanges(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	return s.Cloud.SubnetRanges(ctx, s.Config.Cluster, names)
}
