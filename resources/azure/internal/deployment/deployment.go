// Package deployment starts, follows and cancels a cluster's ARM deployment.
// Start with [New].
package deployment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armdeployments"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

// lagPatience is how long Resource Manager's reads may trail a deployment that it has accepted.
const lagPatience = 2 * time.Minute

// ErrActive says that Azure is running the deployment already.
var ErrActive = errors.New("another process is deploying this cluster; try again when it has finished")

var unsafeInName = pattern.New(`[^A-Za-z0-9_-]`)

// Deployment is a cluster's ARM deployment. Its name never changes, so a later
// process can find it, and Azure never runs two at once.
type Deployment struct {
	api         *api.Client
	group, name string
	report      api.Reporter
}

// New returns the cluster's deployment, which need not exist.
func New(c *api.Client, cluster resources.Cluster, report api.Reporter) *Deployment {
	name := unsafeInName.ReplaceAllString(cluster.Name, "-")
	if name != cluster.Name || len(name) > 58 {
		name = name[:min(len(name), 36)] + "-" + azure.Digest([]byte(cluster.Name))
	}
	return &Deployment{api: c, group: cluster.Group, name: "azrig-" + name, report: report}
}

func (d *Deployment) read(ctx context.Context) (armdeployments.DeploymentPropertiesExtended, error) {
	answer, err := d.api.Deployments.Get(ctx, d.group, d.name, nil)
	return api.Value(answer.Properties), err
}

func (d *Deployment) listOperations(ctx context.Context) ([]*armdeployments.DeploymentOperation, error) {
	return api.Collect(ctx, d.api.Operations.NewListPager(d.group, d.name, nil),
		func(p armdeployments.DeploymentOperationsClientListResponse) []*armdeployments.DeploymentOperation {
			return p.Value
		})
}

// FailureTimes says when each resource that failed in the last run did so, by its key.
func (d *Deployment) FailureTimes(ctx context.Context) (map[string]time.Time, error) {
	operations, err := d.listOperations(ctx)
	times := map[string]time.Time{}
	for _, operation := range operations {
		if o := api.Value(operation.Properties); o.TargetResource != nil && strings.EqualFold(api.Value(o.ProvisioningState), "Failed") {
			times[api.Key(api.Value(o.TargetResource.ResourceType), api.Value(o.TargetResource.ResourceName))] = api.Value(o.Timestamp)
		}
	}
	return times, api.Explain(err, arm.TypeDeployment, d.name)
}

func (d *Deployment) active(ctx context.Context) (bool, error) {
	p, err := d.read(ctx)
	if api.IsNotFound(err) {
		return false, nil
	}
	return err == nil && !api.HasEnded(string(api.Value(p.ProvisioningState))), api.Explain(err, arm.TypeDeployment, d.name)
}

// AwaitEarlier follows a deployment that another process left running. Its
// failure is not an error here: what it failed to make is deployed again.
func (d *Deployment) AwaitEarlier(ctx context.Context) error {
	if active, err := d.active(ctx); !active {
		return err
	}
	_, err := d.follow(ctx, armdeployments.DeploymentPropertiesExtended{})
	return err
}

// Cancel stops a running deployment, which would otherwise make again what is being deleted.
func (d *Deployment) Cancel(ctx context.Context) error {
	if active, err := d.active(ctx); !active {
		return err
	}
	return d.report.Track(arm.TypeDeployment, d.name, "cancelling", "cancelled", func() error {
		_, err := d.api.Deployments.Cancel(ctx, d.group, d.name, nil)
		if err != nil && !api.HasStatus(err, http.StatusConflict) { // a conflict says that it is ending already
			return err
		}
		return api.Poll(ctx, func(ctx context.Context) (bool, error) {
			p, err := d.read(ctx)
			return api.HasEnded(string(api.Value(p.ProvisioningState))), err
		})
	})
}

// Run deploys a template and follows it to its end.
func (d *Deployment) Run(ctx context.Context, request armdeployments.Deployment) error {
	var answer *http.Response
	_, err := d.api.Deployments.BeginCreateOrUpdate(policy.WithCaptureResponse(ctx, &answer), d.group, d.name, request, nil)
	if api.HasCode(err, "DeploymentActive", "DeploymentActiveAndUneditable") {
		return ErrActive
	}
	if failures := api.Refusals(err, arm.TypeDeployment, d.name); len(failures) > 0 {
		d.reportFailures(failures)
		return &azure.DeployError{Failures: failures}
	}
	if err != nil {
		return fmt.Errorf("starting %w", api.Explain(err, arm.TypeDeployment, d.name))
	}
	var accepted armdeployments.DeploymentExtended
	_ = runtime.UnmarshalAsJSON(answer, &accepted) // without it, the first run that is read counts as this one
	failures, err := d.follow(ctx, api.Value(accepted.Properties))
	if len(failures) == 0 {
		return err
	}
	if err != nil {
		return errors.Join(&azure.DeployError{Failures: failures}, err)
	}
	return &azure.DeployError{Failures: failures}
}

func (d *Deployment) reportFailures(failures []azure.Failure) {
	for _, f := range failures {
		d.report(azure.Progress{Type: f.ResourceType, Name: f.ResourceName, State: azure.StateFailed, Failure: &f})
	}
}

// precedes is true of an earlier run under the same name.
func precedes(read, accepted armdeployments.DeploymentPropertiesExtended) bool {
	return api.Value(read.CorrelationID) != api.Value(accepted.CorrelationID) && read.Timestamp != nil && read.Timestamp.Before(api.Value(accepted.Timestamp))
}

// follow reports each resource's progress until the deployment ends. Without
// failures or an error, it succeeded. For a while after accepting a run, Azure
// may show none, or the one before.
func (d *Deployment) follow(ctx context.Context, accepted armdeployments.DeploymentPropertiesExtended) ([]azure.Failure, error) {
	var whole armdeployments.DeploymentPropertiesExtended
	w := watch{report: d.report, reported: map[string]string{}}
	visibleBy := time.Now().Add(lagPatience)
	err := api.Poll(ctx, func(ctx context.Context) (done bool, err error) {
		// In this order, the operations are complete whenever the deployment has ended.
		whole, err = d.read(ctx)
		if lags := api.HasCode(err, "DeploymentNotFound") || precedes(whole, accepted); lags && time.Now().Before(visibleBy) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		operations, err := d.listOperations(ctx)
		if err == nil {
			w.update(operations)
		}
		return api.HasEnded(string(api.Value(whole.ProvisioningState))), err
	})
	state := api.Value(whole.ProvisioningState)
	switch {
	case err != nil:
		return w.failures, fmt.Errorf("waiting for %s, which Azure goes on with: %w", w.awaited(), api.Explain(err, arm.TypeDeployment, d.name))
	case strings.EqualFold(string(state), "Succeeded"):
		return nil, nil
	case len(w.failures) == 0:
		w.failures = failuresIn(whole.Error, arm.TypeDeployment, d.name, string(state))
		d.reportFailures(w.failures)
	}
	return w.failures, nil
}

// failuresIn returns at least one failure, falling back on the given code.
func failuresIn(e *armdeployments.ErrorResponse, resourceType, name, code string) []azure.Failure {
	data, _ := json.Marshal(e) // it was decoded from JSON
	if failures := api.ParseFailures(data, resourceType, name); len(failures) > 0 {
		return failures
	}
	return []azure.Failure{api.NewFailure(resourceType, name, code, "")}
}

// watch turns successive lists of a deployment's operations into progress.
type watch struct {
	report   api.Reporter
	reported map[string]string // the last state, by resource key
	// failures and pending are as of the latest list.
	failures []azure.Failure
	pending  []string
}

func (w *watch) update(operations []*armdeployments.DeploymentOperation) {
	w.failures = nil
	w.pending = nil
	slices.SortStableFunc(operations, func(a, b *armdeployments.DeploymentOperation) int {
		return api.Value(api.Value(a.Properties).Timestamp).Compare(api.Value(api.Value(b.Properties).Timestamp))
	})
	for _, operation := range operations {
		o := api.Value(operation.Properties)
		if o.TargetResource == nil || cmp.Or(api.Value(o.ProvisioningOperation), "Create") != "Create" {
			continue
		}
		p := azure.Progress{Type: api.Value(o.TargetResource.ResourceType), Name: api.Value(o.TargetResource.ResourceName), State: azure.StateCreating}
		switch state := api.Value(o.ProvisioningState); {
		case !api.HasEnded(state):
			w.pending = append(w.pending, azure.Label(p.Type, p.Name))
		case strings.EqualFold(state, "Succeeded"):
			p.State = azure.StateCreated
			p.Elapsed = api.ParseDuration(api.Value(o.Duration))
		default:
			failures := failuresIn(api.Value(o.StatusMessage).Error, p.Type, p.Name, cmp.Or(api.Value(o.StatusCode), state))
			p.State = azure.StateFailed
			p.Elapsed = api.ParseDuration(api.Value(o.Duration))
			p.Failure = &failures[0]
			w.failures = append(w.failures, failures...)
		}
		if k := api.Key(p.Type, p.Name); w.reported[k] != p.State {
			w.reported[k] = p.State
			w.report(p)
		}
	}
}

func (w *watch) awaited() string {
	if len(w.pending) == 0 {
		return "the deployment"
	}
	return azure.ListOf(w.pending)
}

// OfNodes is named after its first node, so that those of different
// nodes can run at once and yet be found again.
func OfNodes(c *api.Client, cluster resources.Cluster, first string, report api.Reporter) *Deployment {
	cluster.Name += "--" + first
	return New(c, cluster, report)
}

// ReportingTo returns the same deployment with another reporter.
func (d *Deployment) ReportingTo(report api.Reporter) *Deployment {
	other := *d
	other.report = report
	return &other
}

// Validate returns Resource Manager's reasons for refusing a request, and creates
// nothing. An error means that it has given no verdict.
func (d *Deployment) Validate(ctx context.Context, request armdeployments.Deployment) ([]azure.Failure, error) {
	name := "check-" + strings.TrimPrefix(d.name, "azrig-") // the real one may be running
	answer, err := api.Finish(ctx, func(ctx context.Context) (*runtime.Poller[armdeployments.DeploymentsClientValidateResponse], error) {
		return d.api.Deployments.BeginValidate(ctx, d.group, name, request, nil)
	})
	failures := api.Refusals(err, arm.TypeDeployment, name)
	if err == nil && answer.Error != nil {
		failures = failuresIn(answer.Error, arm.TypeDeployment, name, "InvalidTemplate")
	}
	if err != nil && (len(failures) == 0 || api.IsTransient(err)) {
		return nil, api.Explain(err, arm.TypeDeployment, name)
	}
	return failures, nil
}
