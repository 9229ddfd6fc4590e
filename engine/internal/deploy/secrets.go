package deploy

import (
	"context"
	"maps"
	"slices"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/macro"
	"azrig/engine/internal/rotation"
	"azrig/resources"
	"azrig/resources/azure"
)

// Secrets notices that the secrets of a deployment have changed. The digest of
// each is a note, named after its parameter, on the resource that was given it.
type Secrets struct {
	Digester rotation.Digester
	Events   *event.Sink
	Macros   macro.Resolver
	// Head names the machine that makes Slurm's nodes, if any. It has their notes too.
	Head string

	// Rotated names the parameters that have another value than Azure was given.
	Rotated []string
}

// heldSecret is a secret, with the machine or account that has its note.
type heldSecret struct {
	rotation.Secret
	holder string
}

func (s *Secrets) list(ctx context.Context, wanted resources.Cluster) []heldSecret {
	lookup := func(macro resources.Lookup) (string, error) { return s.Macros.Lookup(ctx, macro) }
	var all []heldSecret
	add := func(holder string, part resources.Cluster) {
		parameters := resources.Parameters(part)
		for _, name := range slices.Sorted(maps.Keys(parameters)) {
			all = append(all, heldSecret{rotation.OfParameter(name, parameters[name], lookup), holder})
		}
	}
	for _, m := range wanted.Machines {
		if !hosts.TraitsOf(m).Managed { // a pool notices for itself
			add(m.Name, resources.Cluster{Machines: []resources.Machine{m}})
		}
	}
	for _, account := range wanted.NetAppAccounts {
		add(account.Name, resources.Cluster{NetAppAccounts: []resources.NetAppAccount{account}})
	}
	if s.Head != "" {
		add(s.Head, resources.Cluster{Machines: declared.Partitions(s.Macros.Config)})
	}
	return all
}

// Compare settles which are Rotated. It refuses if that cannot be told of one whose holder is to stay.
func (s *Secrets) Compare(ctx context.Context, wanted resources.Cluster, existing hosts.Snapshot, replace []string) error {
	for _, secret := range s.list(ctx, wanted) {
		rotated, err := s.Digester.Rotated(secret.Secret, existing.Noted(secret.holder, secret.Name)...)
		if err != nil && !slices.Contains(replace, secret.holder) {
			return rotation.Refusal("the secret "+secret.Name, err)
		}
		if rotated {
			s.Rotated = append(s.Rotated, secret.Name)
			s.Events.Inform("The secret "+secret.Name+" has changed since Azure was given it", "If it has been given the new value by other means, add --as-given.")
		}
	}
	return nil
}

// notes passes over a secret that cannot be read, as one cannot that the deployment is yet to make.
func (s *Secrets) notes(ctx context.Context, wanted resources.Cluster) ([]azure.Note, error) {
	var notes []azure.Note
	for _, secret := range s.list(ctx, wanted) {
		if values, err := secret.Values(); err != nil || values == nil {
			continue
		}
		digest, err := s.Digester.Digest(secret.Secret)
		if err != nil {
			return nil, err
		}
		notes = append(notes, azure.Note{Holder: secret.holder, Name: secret.Name, Value: digest})
	}
	return notes, nil
}
