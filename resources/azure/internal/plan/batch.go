package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armdeployments"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/lookup"
	"azrig/resources/internal/arm"
)

const (
	// batchBytes leaves room under Azure's 4 MB, which applies once expressions are evaluated.
	batchBytes = 3 << 20
	// lookupBytes is allowed for a value that is not known yet.
	lookupBytes = 4 << 10
)

// Batches splits the writes into deployments, to be run in order. A resource
// goes with or after those that it depends on, and strictly after any that its
// secrets are looked up in.
func (p *Plan) Batches() [][]arm.Resource {
	parameters := p.parameters()
	var all [][]arm.Resource
	for rest := p.Writes; len(rest) > 0; {
		var batch []arm.Resource
		batch, rest = p.nextBatch(rest, parameters)
		all = append(all, batch)
	}
	return all
}

func (p *Plan) parameters() map[string]resources.Parameter {
	all := resources.Parameters(p.Cluster)
	maps.Copy(all, resources.MergeParameters(p.Cluster))
	return all
}

func (p *Plan) nextBatch(writes []arm.Resource, parameters map[string]resources.Parameter) (batch, rest []arm.Resource) {
	unmade := p.unmade(writes)
	heldBack := map[string]bool{}
	used := map[string]bool{arm.KeyParameter: true}
	var size int
	for _, r := range writes {
		lookups := lookupsOf(r, parameters)
		waits := slices.ContainsFunc(r.DependsOn, func(id arm.String) bool { return heldBack[strings.ToLower(id.String())] }) ||
			slices.ContainsFunc(lookups, func(l resources.Lookup) bool { return unmade[lookup.ProviderOf(l)] })
		if full := len(batch) == arm.MaxResources || size >= batchBytes || len(used)+len(r.Secrets) > arm.MaxParameters; waits || full {
			rest = append(rest, r)
			heldBack[strings.ToLower(r.ID().String())] = true
			continue
		}
		batch = append(batch, r)
		size = size + len(api.Marshal(r)) + len(lookups)*lookupBytes
		for name, described := range r.Secrets {
			used[name] = true
			size = size + len(described)
		}
	}
	if len(batch) == 0 { // they wait for each other, which the lookup will report
		return rest[:1], rest[1:]
	}
	return batch, rest
}

// unmade returns the keys of the writes that create something.
func (p *Plan) unmade(writes []arm.Resource) map[string]bool {
	keys := map[string]bool{}
	for _, r := range writes {
		keys[api.Key(r.Type, r.Name.String())] = p.Fresh[r.ID()] || r.Type == arm.TypePublicIP || api.Value(p.Existing(r)).Provisioning == "Failed"
	}
	return keys
}

func lookupsOf(r arm.Resource, parameters map[string]resources.Parameter) []resources.Lookup {
	var all []resources.Lookup
	for name := range r.Secrets {
		for _, f := range parameters[name].Fragments {
			if f.Secret.Lookup.Kind != "" {
				all = append(all, f.Secret.Lookup)
			}
		}
	}
	return all
}

// CheckLookups tries, before any write, each lookup that the writes need and do not provide for.
func (p *Plan) CheckLookups(ctx context.Context, lookUp func(resources.Lookup) (string, error)) error {
	parameters := p.parameters()
	unmade := p.unmade(p.Writes)
	for _, r := range p.Writes {
		for _, l := range lookupsOf(r, parameters) {
			if unmade[lookup.ProviderOf(l)] {
				continue
			}
			if _, err := lookUp(l); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				return api.Refuse("nothing was deployed", "%s: %v", azure.Label(r.Type, r.Name.String()), err)
			}
		}
	}
	return nil
}

// Request returns a batch's template with the values of its parameters.
func (p *Plan) Request(batch []arm.Resource, lookUp func(resources.Lookup) (string, error)) (armdeployments.Deployment, error) {
	template := arm.NewTemplate(batch)
	values := map[string]*armdeployments.DeploymentParameter{arm.KeyParameter: {Value: strings.TrimSpace(p.Options.PublicKey)}}
	for name, parameter := range p.parameters() {
		if _, needed := template.Parameters[name]; !needed {
			continue
		}
		var text string
		for _, f := range parameter.Fragments {
			text += f.Text + f.Secret.Text
			if f.Secret.Lookup.Kind != "" {
				v, err := lookUp(f.Secret.Lookup)
				text += v
				if err != nil {
					return armdeployments.Deployment{}, err
				}
			}
		}
		if parameter.Encode != nil {
			text = parameter.Encode(text)
		}
		values[name] = &armdeployments.DeploymentParameter{Value: text}
	}
	return armdeployments.Deployment{Properties: &armdeployments.DeploymentProperties{
		Mode: new(armdeployments.DeploymentModeIncremental), Template: template, Parameters: values,
	}}, nil
}

// UpdatedIn returns the keys under which a deployment reports the resources that exist already.
func (p *Plan) UpdatedIn(batch []arm.Resource) map[string]bool {
	updated := map[string]bool{}
	for i, written := range arm.NewTemplate(batch).Resources {
		updated[api.Key(written.Type, written.Name.String())] = !p.Fresh[batch[i].ID()] && p.neverProvisioned[p.Existing(batch[i])] == nil
	}
	return updated
}
