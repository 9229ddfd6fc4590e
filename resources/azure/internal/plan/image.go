package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// resolution is what came of looking for an image.
type resolution struct {
	live.Source
	err error
}

func resolveImage(ctx context.Context, p *Plan, image resources.Image) (live.Source, error) {
	if image.StandsFor != nil {
		image = *image.StandsFor
	}
	if exact, known := p.Cluster.ResolvedImages[image.String()]; known {
		return live.ResolvedSource(exact), nil
	}
	r, ok := p.sources[image.String()]
	if !ok {
		r.Source, r.err = p.planner.Images.Resolve(ctx, p.Cluster, image)
		p.sources[image.String()] = r
	}
	return r.Source, r.err
}

// ChooseSources finds the images of machines that are in no template.
func (p *Plan) ChooseSources(ctx context.Context, machines []resources.Machine) (err error) {
	for _, m := range machines {
		p.Booted[m.Name], _, err = p.ChooseSource(ctx, m, nil)
		if err != nil {
			return err
		}
	}
	return nil
}

// ChooseSource keeps a machine on the version that it was first built from,
// for as long as the config names its image in the same way, unless it means the one that
// its own build has made. An image that cannot be found or read is a problem rather than an error.
func (p *Plan) ChooseSource(ctx context.Context, m resources.Machine, e *live.Existing) (src live.Source, found bool, err error) {
	keeps := func(e *live.Existing) bool { return keepsVersion(m, e) }
	if keeps(e) {
		return e.Source, true, nil
	}
	if src, chosen := p.Booted[m.Name]; chosen {
		return src, true, nil
	}
	if len(p.Survey.Found) > 0 {
		members := p.Survey.Members(p.planner.Reader.Kinds[m.Kind], m)
		if i := slices.IndexFunc(members, keeps); i >= 0 {
			return members[i].Source, true, nil
		}
	}
	src, err = resolveImage(ctx, p, m.Image)
	if refused, ok := errors.AsType[*azure.RefusedError](err); ok {
		p.Problem(preflight.CheckImage, m.Name, "image", refused.Remedy, "%s", refused.Reason)
		return src, false, nil
	}
	if err != nil && !api.IsForbidden(err) {
		return src, false, fmt.Errorf("the image of %s: %w", m.Name, err)
	}
	if err != nil { // the deployment may still be allowed to use it, as the config names it
		if f := Unchecked(preflight.CheckImage, "the image of "+m.Name, err); !slices.Contains(p.Warnings, f) {
			p.Warnings = append(p.Warnings, f)
		}
		return src, false, nil
	}
	if src.Plan == nil && m.Image.Publisher == "" && m.Image.Plan != nil {
		// An image captured by other means may not record the plan that it needs.
		src.Plan = live.NewPlan(m.Image.Plan.Publisher, m.Image.Plan.Product, m.Image.Plan.Name)
	}
	return src, true, nil
}

func keepsVersion(m resources.Machine, e *live.Existing) bool {
	exact := m.Image.StandsFor != nil && m.Image.Round == 0
	return e != nil && !exact && e.Tags.Get(tag.Image) == azure.FitTag(m.Image.String())
}

// withImage puts a change of image ahead of a machine's other differences.
func withImage(ctx context.Context, p *Plan, others []diff.Difference, m resources.Machine, e *live.Existing) ([]diff.Difference, error) {
	if m.Image.Round > 0 { // whoever asks has settled that it is replaced
		return others, nil
	}
	src, found, err := p.ChooseSource(ctx, m, e)
	if found && e.Is(arm.TypeScaleSet) && !src.IsVersionOf(m.Image) { // as the set's own, which ChooseSource keeps, may not be
		return append(others, diff.Difference{Key: "image", From: src.String(), To: m.Image.String(), Rule: arm.Fixed, Outside: true}), err
	}
	if !found || strings.EqualFold(e.Source.String(), src.String()) {
		return others, err
	}
	image := diff.Difference{Key: "image", From: e.Source.String(), To: src.String(), Rule: arm.Fixed}
	sameForm := (e.Source.Image.ID == arm.String{}) == (src.Image.ID == arm.String{})
	if e.Is(arm.TypeScaleSet) && e.Capacity == 0 && sameForm && live.FormatPlan(e.Source.Plan) == live.FormatPlan(src.Plan) {
		image.Rule = arm.InPlace
	}
	return append([]diff.Difference{image}, others...), err
}
