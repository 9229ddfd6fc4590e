package image

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/internal/deadline"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// versionType is the ARM type of a gallery's versions.
const versionType = "Microsoft.Compute/galleries/images/versions"

// surplus returns, of a gallery's versions, those that the config no longer keeps, were its own promoted.
// They are the ones that failed their test, and those older than the promoted ones that it keeps.
// Other clusters' versions neither count nor go.
func (c *capture) surplus(versions []azure.Image, cluster resources.Cluster) (surplus []azure.Image) {
	var kept int
	if c.image == nil {
		kept++
	}
	for _, v := range slices.Backward(list.Filter(versions, isRebuildable)) {
		madeHere := v.Cluster == cluster.Name && strings.EqualFold(v.SourceGroup, cluster.Group)
		if !madeHere && !c.isOwn(v) {
			continue
		}
		failed := v.Exclusion == azure.Untested
		old := c.target.KeepVersions > 0 && kept >= c.target.KeepVersions
		if (failed || old) && !c.protects(v) {
			surplus = append(surplus, v)
		} else if c.promotes(v) {
			kept++
		}
	}
	slices.Reverse(surplus)
	return surplus
}

// isRebuildable is false of a version that azrig did not make, made of a VM that no config describes, or is still making.
func isRebuildable(v azure.Image) bool {
	return v.Recipe != "" && !isManual(v.Recipe) && !strings.EqualFold(v.State, "Creating")
}

func (c *capture) isOwn(v azure.Image) bool { return c.image != nil && v.Version == c.image.Version }

// protects is true of the config's own version, and of "latest" unless that is about to move on.
func (c *capture) protects(v azure.Image) bool {
	return c.isOwn(v) || v.Latest && c.image != nil && !c.awaitsPromotion()
}

// promotes is true of a version that is promoted once the build has succeeded.
func (c *capture) promotes(v azure.Image) bool {
	return v.Exclusion == "" && !strings.EqualFold(v.State, "Failed") || c.isOwn(v) && c.awaitsPromotion()
}

// prunable returns the surplus versions that nothing uses, and says why the others stay.
func (p *Project) prunable(ctx context.Context, c *capture) ([]azure.Image, error) {
	if c.target.KeepVersions == 0 && len(c.target.PromoteAfter) == 0 {
		return nil, nil
	}
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	versions, err := p.Store.Versions(ctx, c.target)
	surplus := c.surplus(versions, p.Config.Cluster)
	if err != nil || surplus == nil {
		return nil, err
	}
	users, err := p.Store.Users(ctx, c.target, surplus)
	if refused, ok := errors.AsType[*azure.RefusedError](err); ok {
		p.Events.Warn("No version of image "+c.target.Name+" is deleted, since "+refused.Reason, "Any of them may be in use. To have them deleted, "+refused.Remedy+".")
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("finding out what uses image %s: %w", c.target.Name, err)
	}
	for _, v := range surplus {
		if user := users[v.Version]; user != "" {
			p.Events.Inform("Image "+c.target.Name+" "+v.Version+" is kept, since "+user+" uses it", "")
		}
	}
	return list.Filter(surplus, func(v azure.Image) bool { return users[v.Version] == "" }), nil
}

// Prune deletes the versions that the config no longer keeps. It is for a build that has succeeded.
func (m Maker) Prune(ctx context.Context) error {
	var problems []error
	for _, c := range m.Plan.inOrder() {
		if c.image == nil { // nothing has taken the place of "latest"
			continue
		}
		versions, err := m.prunable(ctx, c)
		problems = append(problems, err)
		for _, v := range versions {
			problems = append(problems, deadline.Cloud(ctx, m.Timeout, func(ctx context.Context) error {
				return m.Store.DeleteVersion(ctx, c.target, v.Version, m.Events.Progress)
			}))
		}
	}
	return errors.Join(problems...)
}

// Changes returns the versions that a build would test, promote and delete.
func (p *Planner) Changes(ctx context.Context) (changes []azure.Change, err error) {
	for _, c := range p.plan.inOrder() {
		change := azure.Change{Type: versionType, Name: c.target.Name, Action: azure.Create, Reasons: []string{"it is tested"}}
		if c.awaitsPromotion() {
			change.Reasons = []string{"latest finds it once it has passed its test"}
		}
		if c.image != nil {
			change.Name += "/" + c.image.Version
			change.Action = azure.Update
		}
		if c.awaitsTests() && c.target.Gallery != "" {
			changes = append(changes, change)
		}
		versions, err := p.prunable(ctx, c)
		if err != nil {
			return nil, err
		}
		for _, v := range versions {
			reason := fmt.Sprintf("keep_versions is %d", c.target.KeepVersions)
			if v.Exclusion == azure.Untested {
				reason = "it has not passed its test"
			}
			changes = append(changes, azure.Change{Type: versionType, Name: v.Name + "/" + v.Version, Action: azure.Delete, Reasons: []string{reason, "only if the build succeeds"}})
		}
	}
	return changes, nil
}
