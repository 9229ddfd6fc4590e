package deployment

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"sync"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/compute"
	"azrig/resources/rehearsal/internal/provider/images"
	"azrig/resources/rehearsal/internal/provider/quota"
	"azrig/resources/rehearsal/internal/state"
	"azrig/resources/rehearsal/internal/template"
)

// validation is how a validation ended.
type validation struct {
	body document.Object
	err  error
}

// validations keeps their results in memory, since they leave no trace in the state.
type validations struct {
	mu      sync.Mutex
	results map[string]validation
}

// start refuses a bad template at once. What the resource
// providers say of a sound one must be polled for.
func (all *validations) start(s *provider.View, q *arm.Request) (arm.Reply, error) {
	d, t, err := newDeployment(s, q.Subject(), q.Body)
	if err != nil {
		return arm.Reply{}, err
	}
	d.Job = arm.NewGUID()
	d.End(arm.Succeeded, nil)
	v := validation{d.Show(), preflight(s, d, t)}
	v.body.Set("properties.validatedResources", v.body.Get("properties.outputResources"))
	v.body.Delete("properties.outputResources")
	all.mu.Lock()
	defer all.mu.Unlock()
	all.results[d.Job] = v
	return arm.Reply{Status: http.StatusAccepted, Header: http.Header{"Location": {q.Link(d.ID + "/operationResults/" + d.Job)}}}, nil
}

func (all *validations) result(_ provider.Backend, q *arm.Request) (arm.Reply, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	v, found := all.results[arm.LastSegment(q.Path)]
	if !found {
		return arm.Reply{}, arm.NotFound("NotFound", "The operation '%s' was not found.", arm.LastSegment(q.Path))
	}
	return arm.OK(v.body), v.err
}

// preflight is what Compute and the marketplace check before ARM accepts a
// deployment: sizes, terms and quota. It changes nothing.
func preflight(s *provider.View, d *state.Deployment, t *template.Template) error {
	if err := cmp.Or(checkPolicies(s, t), checkRegionsOpen(s, d, t)); err != nil {
		return err
	}
	wanted := map[quota.Region][]*state.Machine{}
	for _, r := range t.Resources {
		kind := s.Kinds.At(r.ID).Name
		if kind != arm.TypeVM && kind != arm.TypeScaleSet {
			continue
		}
		body, err := t.Body(r, s.Lookup)
		if err != nil {
			continue // it refers to something that does not exist yet
		}
		owner := &state.Resource{ID: r.ID, Type: kind, Body: body}
		if why := images.Unaccepted(s.State, owner); why != "" {
			return arm.CausedBy(arm.BadRequest("MarketplacePurchaseEligibilityFailed",
				"Marketplace purchase eligibility check returned errors. See inner errors for details."), arm.BadRequest("BadRequest", "%s", why))
		}
		at := quota.RegionOf(owner)
		for _, m := range compute.Forecast(s.State, owner) {
			if err := cmp.Or(quota.CheckOffered(m.Size, at.Location), compute.CheckCapacity(s.Faults, m, at.Location)); err != nil {
				return invalid(d, arm.AsError(err, ""))
			}
			wanted[at] = append(wanted[at], m)
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(wanted), quota.Region.Compare) {
		if why := quota.Shortfall(s, at, quota.MachinesIn(s.State, at), wanted[at], fault.Quota); why != "" {
			return invalid(d, arm.BadRequest("QuotaExceeded", "%s", why))
		}
	}
	return nil
}

func invalid(d *state.Deployment, why ...*arm.Error) error {
	refused := arm.BadRequest("InvalidTemplateDeployment",
		"The template deployment '%s' is not valid according to the validation procedure. See inner errors for details.", arm.LastSegment(d.ID))
	refused.Details = why
	return refused
}

// checkRegionsOpen refuses a deployment for each of its resources that is in a closed region.
func checkRegionsOpen(s *provider.View, d *state.Deployment, t *template.Template) error {
	if !s.Faults.Has(fault.ClosedRegion) {
		return nil
	}
	var refusals []*arm.Error
	for _, r := range t.Resources {
		body, _ := t.Body(r, s.Lookup) // one that cannot be evaluated yet is judged when it is written
		if refused := s.Faults.CloseRegion(r.ID, arm.CanonicalLocation(body.Text("location"))); refused != nil {
			refusals = append(refusals, refused)
		}
	}
	if len(refusals) == 0 {
		return nil
	}
	return invalid(d, refusals...)
}

// checkPolicies refuses a deployment for each of its resources that a policy denies.
func checkPolicies(s *provider.View, t *template.Template) error {
	policies := s.Faults.Policies()
	if len(policies) == 0 {
		return nil
	}
	refused := arm.BadRequest("InvalidTemplateDeployment", "The template deployment failed because of policy violation. Please see details for more information.")
	for _, r := range t.Resources {
		body, err := t.Body(r, s.Lookup)
		if err != nil {
			continue // it refers to something that does not exist yet, and is judged when it is written
		}
		if denied := policies.Deny(r.ID, body); denied != nil {
			refused.Details = append(refused.Details, denied)
		}
	}
	if len(refused.Details) == 0 {
		return nil
	}
	return refused
}
