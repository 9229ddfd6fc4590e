package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/ui"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/sdk"
)

// askTimeout bounds a question that a command puts to Azure itself.
const askTimeout = 5 * time.Minute

type sizesOptions struct {
	location, pool       string
	gpu, rdma, available bool
}

func newSizesCommand(a *app) *cobra.Command {
	var options sizesOptions
	command := &cobra.Command{
		Use: "sizes", Short: "List the VM sizes that the subscription can get in a region", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runSizes(command.Context(), a, options) },
	}
	flags := command.Flags()
	flags.StringVarP(&options.location, "location", "l", "", "the `region` (default the config's)")
	flags.BoolVar(&options.gpu, "gpu", false, "only sizes with GPUs")
	flags.BoolVar(&options.rdma, "rdma", false, "only sizes with InfiniBand")
	flags.BoolVar(&options.available, "available", false, "only sizes that are not restricted, retired or out of quota")
	flags.StringVar(&options.pool, "for", "", "the sizes and quota of the service that runs this `pool` of the config")
	return command
}

func runSizes(ctx context.Context, a *app, options sizesOptions) error {
	cfg, err := a.project.LoadOptional()
	if err != nil {
		return err
	}
	location := strings.ToLower(strings.ReplaceAll(cmp.Or(options.location, cfg.Cluster.Location), " ", ""))
	if location == "" {
		return ui.Usagef("name a region with --location, or a config that has one")
	}
	client, err := a.world.Client(cfg)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cfg.Cluster.Location = location
	sizes, err := options.ask(ctx, client, cfg.Cluster)
	if err != nil {
		return err
	}
	return a.console.Sizes(location, list.Filter(sizes, options.wants), len(sizes))
}

func (o sizesOptions) ask(ctx context.Context, client *sdk.Client, cluster resources.Cluster) ([]azure.Size, error) {
	if o.pool == "" {
		return client.Sizes(ctx, cluster.Location)
	}
	for _, m := range cluster.Machines {
		if m.Name == o.pool && m.Pool != nil {
			return client.Pools.PoolSizes(ctx, cluster, m)
		}
	}
	return nil, ui.Usagef("--for takes a pool of the config, and %q is none", o.pool)
}

func (o sizesOptions) wants(size azure.Size) bool {
	hasGPUs := size.GPUs > 0 || size.GPUVendor != ""
	return (!o.gpu || hasGPUs) && (!o.rdma || size.RDMA == resources.Supported) && (!o.available || size.Available)
}
