package lock

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armdeployments"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// deployments keeps each record as the tags of a deployment that makes nothing. That is
// no resource, costs nothing, and needs only the right to deploy. Resource Manager answers
// 201 to the request that creates a name. To any other it answers 409 or, later, 200.
type deployments struct {
	api           *api.Client
	group, prefix string
}

// New returns a claim on a cluster, and uses no network.
func New(c *api.Client, cluster resources.Cluster, holder Holder) *Lock {
	return newLock(cluster.Name, deployments{c, cluster.Group, "azrig.lock." + azure.Digest([]byte(cluster.Name))[:8] + "."}, holder)
}

func (d deployments) name(number int) string { return d.prefix + strconv.Itoa(number) }

func (d deployments) explain(err error) error {
	if api.HasCode(err, "ResourceGroupNotFound", "ResourceGroupBeingDeleted") {
		return errNoGroup
	}
	return api.Explain(err, arm.TypeDeployment, d.prefix+"*")
}

func (d deployments) list(ctx context.Context) ([]record, error) {
	var all []record
	for pager := d.api.Deployments.NewListByResourceGroupPager(d.group, nil); pager.More(); {
		var answer *http.Response
		page, err := pager.NextPage(policy.WithCaptureResponse(ctx, &answer))
		if err != nil {
			return nil, d.explain(err)
		}
		now, _ := http.ParseTime(answer.Header.Get("Date")) // without it, no record is old
		for _, found := range page.Value {
			if number, ours := strings.CutPrefix(api.Value(found.Name), d.prefix); ours {
				all = append(all, parse(number, found, now))
			}
		}
	}
	slices.SortFunc(all, func(a, b record) int { return cmp.Compare(a.number, b.number) })
	return all, nil
}

// parse leaves at zero what somebody has made unreadable.
func parse(number string, found *armdeployments.DeploymentExtended, now time.Time) record {
	tags := tag.Set(found.Tags)
	r := record{Holder: Holder{Operator: tags.Get("operator"), Command: tags.Get("command")}, process: tags.Get("process"), released: tags.Has("released")}
	r.number, _ = strconv.Atoi(number)
	r.beat, _ = strconv.Atoi(tags.Get("beat"))
	r.Since, _ = time.Parse(time.RFC3339, tags.Get("since"))
	r.age = now.Sub(api.Value(api.Value(found.Properties).Timestamp))
	return r
}

// put returns the status of the answer.
func (d deployments) put(ctx context.Context, r record) (int, error) {
	tags := tag.Set{}
	tags.Put("operator", r.Operator)
	tags.Put("command", r.Command)
	tags.Put("since", r.Since.UTC().Format(time.RFC3339))
	tags.Put("process", r.process)
	tags.Put("beat", strconv.Itoa(r.beat))
	if r.released {
		tags.Put("released", "true")
	}
	template := map[string]any{"$schema": arm.NewTemplate(nil).Schema, "contentVersion": "1.0.0.0", "resources": []string{}}
	request := armdeployments.Deployment{Tags: tags, Properties: &armdeployments.DeploymentProperties{Mode: new(armdeployments.DeploymentModeIncremental), Template: template}}
	var answer *http.Response
	_, err := d.api.Deployments.BeginCreateOrUpdate(policy.WithCaptureResponse(ctx, &answer), d.group, d.name(r.number), request, nil)
	if api.HasCode(err, "DeploymentActive", "DeploymentActiveAndUneditable") {
		return http.StatusConflict, nil
	}
	if err != nil {
		return 0, d.explain(err)
	}
	return answer.StatusCode, nil
}

func (d deployments) create(ctx context.Context, r record) (bool, error) {
	status, err := d.put(ctx, r)
	return status == http.StatusCreated, err
}

// update waits for the last write, which Azure takes a moment to finish.
func (d deployments) update(ctx context.Context, r record) error {
	return api.Poll(ctx, func(ctx context.Context) (bool, error) {
		status, err := d.put(ctx, r)
		return status != http.StatusConflict, err
	})
}

func (d deployments) remove(ctx context.Context, number int) {
	_, _ = d.api.Deployments.BeginDelete(ctx, d.group, d.name(number), nil) // the next holder tries again
}

func (d deployments) closing(ctx context.Context) bool {
	group, _ := d.api.ReadGroup(ctx, d.group) // one that cannot be read is taken to stay
	return strings.EqualFold(api.Value(api.Value(api.Value(group).Properties).ProvisioningState), "Deleting")
}
