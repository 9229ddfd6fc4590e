// Package rotation tells whether the secrets that a machine or an image was
// given have new values. Azure never shows them again, and no host need be there
// to keep a digest, so that is kept in a tag. Its key comes from the operator's
// SSH key, and whoever only reads the tag cannot test a guess. A team has no such
// key, and keeps a short checksum. Start at [Digester].
package rotation

import (
	"errors"
	"fmt"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/internal/list"
	"azrig/internal/slowdigest"
	"azrig/resources"
	"azrig/resources/azure"
)

// ErrOtherKey says that a stored digest cannot be compared.
var ErrOtherKey = errors.New("its digest was made with another SSH key")

// Secret is one or more secret values that count together.
type Secret struct {
	Name string
	// Values reads them. It returns none if nothing counts by value.
	Values func() ([]string, error)
}

// Lookup reads a cloud macro.
type Lookup func(resources.Lookup) (string, error)

// OfParameter returns the secret of a deployment's parameter.
func OfParameter(name string, parameter resources.Parameter, lookup Lookup) Secret {
	return Secret{Name: name, Values: func() ([]string, error) {
		var values []string
		for _, fragment := range parameter.Fragments {
			text, err := valueOf(fragment.Secret, lookup)
			if err != nil {
				return nil, err
			}
			if text != "" {
				values = append(values, text)
			}
		}
		return values, nil
	}}
}

// valueOf is empty for a macro that is no secret, and for a SAS, which is another on each use.
func valueOf(secret resources.Secret, lookup Lookup) (string, error) {
	switch kind := secret.Lookup.Kind; {
	case kind == "":
		return secret.Text, nil
	case kind == resources.SASKey, kind == resources.SASURL, !secret.Lookup.Sensitive():
		return "", nil
	}
	return lookup(secret.Lookup)
}

// OfImage returns the secrets in the arguments and environment of an image's steps.
func OfImage(steps []config.Step, facts config.Facts, lookup Lookup) Secret {
	facts.Lookup = func(macro resources.Lookup) (string, error) {
		return valueOf(resources.Secret{Lookup: macro}, lookup)
	}
	return Secret{Name: "image", Values: func() ([]string, error) {
		var values []string
		for _, step := range steps {
			inputs, err := step.Inputs(facts)
			if err != nil {
				return nil, err
			}
			for _, value := range declared.Values(inputs) {
				if value.Counted != "" && len(value.Secrets) > 0 {
					values = append(values, value.Counted)
				}
			}
		}
		return values, nil
	}}
}

// Digester makes and compares digests.
type Digester struct {
	// Key is called only where there is a secret.
	Key func() (slowdigest.Key, error)
	// Team names a cluster whose operators have no key in common. Its new digests take none.
	Team string
}

// Digest returns what to store of a secret, which is empty if it has no values.
func (d Digester) Digest(secret Secret) (string, error) {
	values, err := secret.Values()
	if err != nil || len(values) == 0 {
		return "", err
	}
	if d.Team != "" {
		return slowdigest.Shared(d.Team, secret.Name, joined(values)), nil
	}
	return d.keyed(secret.Name, values)
}

func joined(values []string) []byte { return fmt.Appendf(nil, "%q", values) }

func (d Digester) keyed(name string, values []string) (string, error) {
	key, err := d.Key()
	if err != nil {
		return "", err
	}
	return key.Of(name, joined(values)), nil
}

// like returns a digest that can be compared with a stored one.
func (d Digester) like(stored, name string, values []string) (string, error) {
	if slowdigest.IsShared(stored) {
		return slowdigest.SharedLike(stored, name, joined(values)), nil
	}
	present, err := d.keyed(name, values)
	if err == nil && !slowdigest.SameKey(stored, present) {
		err = ErrOtherKey
	}
	return present, err
}

// Outdated reports whether a stored digest is missing, or is one that only some of the team could compare.
func (d Digester) Outdated(stored string) bool {
	return stored == "" || d.Team != "" && !slowdigest.IsShared(stored)
}

// Rotated reports whether a secret differs from what any of the stored digests
// was made of. Where none is stored, the present value is the baseline. The error
// says why it cannot be told.
func (d Digester) Rotated(secret Secret, stored ...string) (bool, error) {
	stored = list.Filter(stored, func(digest string) bool { return digest != "" })
	if len(stored) == 0 {
		return false, nil
	}
	values, err := secret.Values()
	if err != nil || len(values) == 0 {
		return false, err
	}
	var rotated bool
	for _, digest := range list.SortedSet(stored) {
		present, err := d.like(digest, secret.Name, values)
		if err != nil {
			return false, err
		}
		rotated = rotated || digest != present
	}
	return rotated, nil
}

// Refusal stops a build that cannot tell whether something has changed.
func Refusal(what string, why error) error {
	return &azure.RefusedError{
		Reason: fmt.Sprintf("cannot tell whether %s has changed: %v", what, why),
		Remedy: "That takes the SSH key of the build that set it, and the right to read it. If it has not changed, add --as-given.",
	}
}
