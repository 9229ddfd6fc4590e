// Package pools is Azure Batch and Machine Learning, whose services make and remove
// a machine's hosts. It is the only package here that tells a pool from any other
// machine. Start with [Services], and with [NewPlanner] for how a pool is changed.
package pools

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/sizes"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// Services reads pools and runs tasks on them, in one subscription.
type Services struct {
	api   *api.Client
	sizes *sizes.Client
	ml    *mlService
	batch *batchService
}

// New does not use the network.
func New(c *api.Client, offered *sizes.Client) *Services {
	return &Services{api: c, sizes: offered, ml: newMLService(c), batch: newBatchService(c, offered)}
}

// Kinds returns the kinds of machine that are pools.
func (c *Services) Kinds() map[resources.Kind]live.Kind {
	return map[resources.Kind]live.Kind{resources.MLCompute: poolKind{c.ml}, resources.BatchPool: poolKind{c.batch}}
}

// service is all that this package needs to know of one that runs pools.
type service interface {
	describe() serviceInfo
	readParent(ctx context.Context, group, name string) (*live.Existing, error)
	listPools(ctx context.Context, group string, parent *live.Existing) ([]*live.Existing, error)
	nodes(ctx context.Context, e *live.Existing) ([]azure.Host, error)
	counts(ctx context.Context, e *live.Existing) (map[azure.NodeState]int, error)
	// wanted returns the config's settings, in the form that listPools gives them.
	wanted(p *planner, m resources.Machine, e *live.Existing) poolSettings
	// fit completes a pool that is to be created.
	fit(ctx context.Context, p *planner, m resources.Machine, r *arm.Resource) error
	update(ctx context.Context, u poolUpdate) error
	sizes(ctx context.Context, location string) ([]string, error)
	// quotas is nil if they cannot be known yet.
	quotas(ctx context.Context, s *live.Survey, parent string) ([]preflight.Quota, error)
}

type serviceInfo struct {
	kind                        resources.Kind
	title, poolType, parentType string
	// retags says that a pool's tags change in place.
	retags bool
}

// poolSettings are compared by meaning, since a service rewrites what it is sent.
type poolSettings struct {
	// fixed has what cannot change, by HCL key, in words. See [sameSetting].
	fixed map[string]string
	scale poolScale
}

// poolScale is what decides the number of nodes.
type poolScale struct {
	least, most int
	idleTime    time.Duration

	dedicated, spot int
	formula         string
	interval        time.Duration
}

// livePool is a pool as its service has it.
type livePool struct {
	poolSettings
	azure.Pool
	group, size string
	attached    bool
	// current counts the nodes, and currentSpot those that are spot machines.
	current, currentSpot int
	// For tasks.
	hasStartTask  bool
	slots         int
	containerised bool
	containers    []string
	// For SSH.
	user, publicKey string
	publicSSH       bool
}

// poolOf returns nil for any other resource.
func poolOf(e *live.Existing) *livePool {
	pool, _ := e.Details.(*livePool)
	return pool
}

func (c *Services) serviceOf(m resources.Machine) poolKind { return c.Kinds()[m.Kind].(poolKind) }

// findPool reads one pool without the rest of its group. It is nil if there is none.
func (c *Services) findPool(ctx context.Context, cluster resources.Cluster, m resources.Machine) (*live.Survey, *live.Existing, error) {
	k := c.serviceOf(m)
	s := &live.Survey{Cluster: cluster, Found: map[string]*live.Existing{}}
	err := api.Explain(readPools(ctx, s, k, m.Pool.Parent), k.describe().parentType, m.Pool.Parent)
	if members := s.Members(k, m); len(members) > 0 && members[0].OtherType == "" {
		return s, members[0], err
	}
	return s, nil, err
}

// Pool returns the condition of a machine that has a [resources.Pool], or nil
// if it does not exist. A refusal or a timeout never counts as that.
func (c *Services) Pool(ctx context.Context, cluster resources.Cluster, m resources.Machine) (*azure.Pool, error) {
	s, e, err := c.findPool(ctx, cluster, m)
	if e == nil || err != nil {
		return nil, err
	}
	k := c.serviceOf(m)
	pool := poolOf(e).Pool
	hosts, err := k.Hosts(ctx, s, []*live.Existing{e})
	pool.Hosts = hosts[e]
	if err == nil && !e.Unfinished() {
		pool.Counts, err = k.counts(ctx, e)
		err = api.Explain(err, e.Type, e.Name)
	}
	return &pool, err
}

// sameSetting ignores letter case, which the services rewrite, but not in the names of images and paths.
func sameSetting(key, a, b string) bool {
	if key == "container_images" || key == "mounts" {
		return a == b
	}
	return strings.EqualFold(a, b)
}

// wordsInOrder writes a list whose order matters as a setting's value.
func wordsInOrder(items []string) string { return cmp.Or(strings.Join(items, ", "), "none") }

// wordsFor writes a list as a setting's value, in an order of its own.
func wordsFor(items []string) string {
	slices.SortFunc(items, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return wordsInOrder(items)
}
