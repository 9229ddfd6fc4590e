package pools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/batch/azbatch"

	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
)

// maxNodeFile is how much of a file on a node is read.
const maxNodeFile = 64 << 20

// batchNode is how a node of a Batch pool is reached.
type batchNode struct {
	plane          *azbatch.Client
	pool, affinity string
	runningSlots   int
}

func batchOf(n *azure.Node) batchNode {
	node, _ := n.Details.(batchNode)
	return node
}

// audience gets tokens for one scope, whichever is asked for.
type audience struct {
	azcore.TokenCredential
	scope string
}

func (a audience) GetToken(ctx context.Context, o policy.TokenRequestOptions) (azcore.AccessToken, error) {
	o.Scopes = []string{a.scope}
	return a.TokenCredential.GetToken(ctx, o)
}

// plane returns a client of the account's own endpoint. The SDK knows only the
// public cloud's audience.
func (k *batchService) plane(e *live.Existing) (*azbatch.Client, error) {
	endpoint := api.Value(accountOf(e.Parent).AccountEndpoint)
	if endpoint == "" {
		return nil, errors.New("its account has no endpoint yet")
	}
	credential := audience{k.api.Credential, "https://" + k.api.Cloud.BatchAudience + "//.default"}
	return azbatch.NewClient("https://"+strings.TrimPrefix(endpoint, "https://"), credential, &azbatch.ClientOptions{ClientOptions: k.api.Pipeline.ClientOptions})
}

func (k *batchService) nodes(ctx context.Context, e *live.Existing) ([]azure.Host, error) {
	plane, err := k.plane(e)
	if err != nil {
		return nil, err
	}
	pool := path.Base(e.Name)
	options := &azbatch.ListNodesOptions{SelectParam: []string{"id", "state", "ipAddress", "affinityId", "runningTaskSlotsCount", "startTaskInfo", "errors"}}
	all, err := api.Collect(ctx, plane.NewListNodesPager(pool, options), func(p azbatch.ListNodesResponse) []*azbatch.Node { return api.Pointers(p.Value) })
	return list.Map(all, func(n *azbatch.Node) azure.Host {
		h := azure.Host{PrivateIP: api.Value(n.IPAddress), Image: e.Source.String(), Node: &azure.Node{
			ID: api.Value(n.ID), State: batchState(api.Value(n.State)), StartTaskBegan: api.Value(api.Value(n.StartTaskInfo).StartTime),
			Details: batchNode{plane, pool, api.Value(n.AffinityID), int(api.Value(n.RunningTaskSlotsCount))},
		}}
		switch start := api.Value(n.StartTaskInfo); {
		case h.Node.State == azure.NodeStartTaskFailed:
			h.Failure = new(api.NewFailure(e.Type, e.Name, "StartTaskFailed", taskFailure(start.FailureInfo, start.ExitCode)))
		case h.Node.State == azure.NodeUnusable && len(n.Errors) > 0:
			h.Failure = new(api.NewFailure(e.Type, e.Name, api.Value(n.Errors[0].Code), withDetails(n.Errors[0].Message, n.Errors[0].ErrorDetails)))
		case h.Node.State == azure.NodeUnusable:
			h.Failure = new(api.NewFailure(e.Type, e.Name, "Unusable", "its state is "+string(api.Value(n.State))))
		}
		return h
	}), err
}

// taskFailure says why a task failed, which an exit code alone may do.
func taskFailure(why *azbatch.TaskFailureInfo, exitCode *int32) string {
	if code := api.Value(api.Value(why).Code); exitCode != nil && (code == "" || code == "FailureExitCode") {
		return fmt.Sprintf("it ended with exit %d", *exitCode)
	}
	return cmp.Or(api.Value(api.Value(why).Code), "Failed") + ": " + withDetails(api.Value(why).Message, api.Value(why).Details)
}

func withDetails(message *string, details []azbatch.NameValuePair) string {
	text := cmp.Or(api.Value(message), "Azure gave no reason")
	for _, detail := range details {
		text += fmt.Sprintf("; %s: %s", api.Value(detail.Name), api.Value(detail.Value))
	}
	return text
}

func batchState(state azbatch.NodeState) azure.NodeState {
	switch azbatch.NodeState(strings.ToLower(string(state))) {
	case azbatch.NodeStateIdle:
		return azure.NodeIdle
	case azbatch.NodeStateRunning:
		return azure.NodeRunning
	case azbatch.NodeStateStartTaskFailed:
		return azure.NodeStartTaskFailed
	case azbatch.NodeStatePreempted:
		return azure.NodePreempted
	case azbatch.NodeStateLeavingPool:
		return azure.NodeLeaving
	case azbatch.NodeStateUnusable, azbatch.NodeStateUnknown, azbatch.NodeStateOffline, azbatch.NodeStateDeallocated, azbatch.NodeStateDeallocating:
		return azure.NodeUnusable
	}
	return azure.NodePreparing
}

func (k *batchService) counts(ctx context.Context, e *live.Existing) (map[azure.NodeState]int, error) {
	plane, err := k.plane(e)
	if err != nil {
		return nil, err
	}
	name := path.Base(e.Name)
	pager := plane.NewListPoolNodeCountsPager(&azbatch.ListPoolNodeCountsOptions{Filter: new("poolId eq '" + name + "'")})
	pools, err := api.Collect(ctx, pager, func(p azbatch.ListPoolNodeCountsResponse) []*azbatch.PoolNodeCounts { return api.Pointers(p.Value) })
	counts := map[azure.NodeState]int{}
	for _, pool := range pools {
		if !strings.EqualFold(api.Value(pool.PoolID), name) {
			continue
		}
		for _, part := range []*azbatch.NodeCounts{pool.Dedicated, pool.LowPriority} {
			byState, failed := api.Convert[map[azbatch.NodeState]int](part)
			for state, n := range api.Value(byState) {
				if state != "total" {
					counts[batchState(state)] += n
				}
			}
			err = errors.Join(err, failed)
		}
	}
	return counts, err
}

// StartTaskFile returns a file from the folder of a Batch node's start task,
// such as stderr.txt or wd/name. It is nil if the node has none, or none to show now.
func (c *Services) StartTaskFile(ctx context.Context, h azure.Host, name string) ([]byte, error) {
	n := batchOf(h.Node)
	file, err := n.plane.GetNodeFile(ctx, n.pool, h.Node.ID, "startup/"+name, nil)
	if api.HasStatus(err, http.StatusNotFound, http.StatusConflict) {
		return nil, nil
	} else if err != nil {
		return nil, api.Explain(err, "nodes", h.Name)
	}
	defer file.Body.Close()
	return io.ReadAll(io.LimitReader(file.Body, maxNodeFile))
}

// RestartNode has a Batch node restart once its tasks have ended, and so run
// the pool's start task again. It does not wait.
func (c *Services) RestartNode(ctx context.Context, h azure.Host) error {
	n := batchOf(h.Node)
	when := &azbatch.RebootNodeContent{NodeRebootOption: new(azbatch.NodeRebootOptionTaskCompletion)}
	_, err := n.plane.RebootNode(ctx, n.pool, h.Node.ID, &azbatch.RebootNodeOptions{Parameters: when})
	return api.Explain(err, "nodes", h.Name)
}
