package checks

import (
	"context"
	"errors"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/marketplaceordering/armmarketplaceordering"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

const (
	typeAgreement = "Microsoft.MarketplaceOrdering/agreements"
	vmOffer       = armmarketplaceordering.OfferTypeVirtualmachine
)

// purchase is a plan, and the first machine that needs it.
type purchase struct {
	plan    arm.Plan
	machine string
}

// purchases returns the plans of the machines that are to be written, and of those made on demand.
func purchases(p *plan.Plan, onDemand []resources.Machine) []purchase {
	var all []purchase
	for _, m := range slices.Concat(p.Cluster.Machines, onDemand) {
		if plan := p.Booted[m.Name].Plan; plan != nil && !slices.ContainsFunc(all, func(other purchase) bool { return other.plan == *plan }) {
			all = append(all, purchase{*plan, m.Name})
		}
	}
	return all
}

func (c *Checker) readTerms(ctx context.Context, plan arm.Plan) (armmarketplaceordering.AgreementProperties, error) {
	answer, err := c.API.Agreements.Get(ctx, vmOffer, plan.Publisher.String(), plan.Product.String(), plan.Name.String(), nil)
	return api.Value(answer.Properties), api.Explain(err, typeAgreement, live.FormatPlan(&plan))
}

// checkTerms asks whether the subscription has accepted the terms of each purchase.
func checkTerms(ctx context.Context, in *inspection) []preflight.Finding {
	if !in.wants(preflight.CheckTerms) {
		return nil
	}
	return concurrently(purchases(in.plan, in.partitions()), func(p purchase) []preflight.Finding {
		return at(p.machine, "image", checkPurchase(ctx, in, p.plan))
	})
}

func checkPurchase(ctx context.Context, in *inspection, bought arm.Plan) []preflight.Finding {
	what := "the marketplace terms of " + live.FormatPlan(&bought)
	terms, err := in.checker.readTerms(ctx, bought)
	if err != nil || api.Value(terms.Accepted) {
		return unchecked(preflight.CheckTerms, what, err)
	}
	remedy := "read them, and pass --accept-terms"
	if link := api.Value(terms.LicenseTextLink); link != "" {
		remedy = "read them at " + link + " and pass --accept-terms"
	}
	return refusal(preflight.CheckTerms, "the subscription has not accepted "+what, remedy)
}

// AcceptTerms accepts, for the whole subscription, the marketplace terms that a
// build with these options, or an OnDemand machine, needs. It returns those that
// were not yet accepted. Nothing else in this package accepts terms.
func (c *Checker) AcceptTerms(ctx context.Context, cluster resources.Cluster, o azure.DeployOptions) ([]azure.Terms, error) {
	p, err := c.Planner.Compare(ctx, cluster, o)
	if err == nil {
		err = p.ChooseSources(ctx, cluster.OnDemand)
	}
	if err != nil {
		return nil, err
	}
	var accepted []azure.Terms
	for _, purchase := range purchases(p, cluster.OnDemand) {
		terms, err := c.readTerms(ctx, purchase.plan)
		if err != nil {
			return accepted, err
		}
		if api.Value(terms.Accepted) {
			continue
		}
		plan := resources.Plan{Publisher: purchase.plan.Publisher.String(), Product: purchase.plan.Product.String(), Name: purchase.plan.Name.String()}
		terms.Accepted = new(true)
		answer, err := c.API.Agreements.Create(ctx, vmOffer, plan.Publisher, plan.Product, plan.Name, armmarketplaceordering.AgreementTerms{Properties: &terms}, nil)
		if err == nil && !api.Value(api.Value(answer.Properties).Accepted) {
			err = errors.New("the terms still show as not accepted; accept them in the Azure portal")
		}
		if err != nil {
			return accepted, api.Explain(err, typeAgreement, live.FormatPlan(&purchase.plan))
		}
		accepted = append(accepted, azure.Terms{Plan: plan, Link: api.Value(terms.LicenseTextLink)})
	}
	return accepted, nil
}
