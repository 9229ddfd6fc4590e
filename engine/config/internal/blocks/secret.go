package blocks

import (
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

// secretReader reads the keys that may hold secrets and cloud macros although
// they are deployed.
type secretReader struct {
	*tree.File
	hosts *hostSet
	// passwords are the ones that the config gives as text.
	passwords map[string]bool
	early     []earlyLookup
}

// earlyLookup is a macro that must be resolved before anything is deployed.
type earlyLookup struct {
	lookup resources.Lookup
	at     source.Span
}

// deployedPieces reads text that is deployed as a secure parameter, and so may
// hold secrets and macros.
func (r *secretReader) deployedPieces(o *tree.Object, key string) []piece.Piece {
	v := o.Get(key)
	if v == nil {
		return nil
	}
	if v.Kind == tree.Bool {
		v.NotAFlag(r.Log, key)
		return nil
	}
	if !v.IsScalar() && v.Pieces == nil {
		v.Mismatch(r.Log, key, "a string")
		return nil
	}
	return r.checkDeployed(v, key)
}

// checkDeployed returns a string's pieces, or nil if one cannot be known before deployment.
func (r *secretReader) checkDeployed(v *tree.Value, key string) []piece.Piece {
	pieces := tree.ArgumentPieces(v)
	for _, p := range pieces {
		if p.Origin == piece.FromMacro && p.Hidden.Compute != nil {
			r.Log.Errorf(v.At, "Value not known yet", "%s is needed before deployment. It may hold secrets and cloud macros, but no host's address, and nothing computed from a macro.", key)
			return nil
		} else if p.Origin == piece.FromMacro {
			r.early = append(r.early, earlyLookup{p.Hidden.Lookup, v.At})
		}
	}
	return pieces
}

// readPassword returns the zero Secret if the key is absent.
func (r *secretReader) readPassword(o *tree.Object, key string) resources.Secret {
	if v := o.Body.Member(key); v != nil && o.Format == config.HCL && strings.HasPrefix(v.At.Text(), `"`) {
		v.At.Hide()
	}
	pieces := r.deployedPieces(o, key)
	switch {
	case !piece.HasOrigin(pieces, piece.FromMacro):
		text := piece.Join(pieces)
		r.passwords[text] = text != ""
		return resources.Secret{Text: text}
	case len(pieces) > 1:
		r.Log.Errorf(o.ValueAt(key), "Invalid password", "%s must be text or a single macro, not a mixture. Keep the whole password in the vault.", key)
		return resources.Secret{}
	}
	return resources.Secret{Lookup: pieces[0].Hidden.Lookup}
}

func fragmentsOf(pieces []piece.Piece) resources.CustomData {
	var data resources.CustomData
	for _, p := range piece.Merge(piece.AsData(pieces)) {
		switch {
		case p.Origin == piece.FromMacro:
			data = append(data, resources.Fragment{Secret: resources.Secret{Lookup: p.Hidden.Lookup}})
		case p.Origin == piece.FromSecret, tree.WebAddress.MatchString(p.Text) && tree.SignedURL.MatchString(p.Text):
			data = append(data, resources.Fragment{Secret: resources.Secret{Text: p.Text}})
		default:
			data = append(data, resources.Fragment{Text: p.Text})
		}
	}
	return data
}

// checkEarlyLookups refuses to deploy a value that only the deployment would make.
func (r *secretReader) checkEarlyLookups() {
	for _, early := range r.early {
		_, ownAccount := storageAccount(r.Config, early.lookup.Name)
		if r.hosts.ownVM(early.lookup) != nil || early.lookup.NeedsSharedKey() && ownAccount {
			r.Log.Errorf(early.at, "Value not known yet", "This is needed before deployment, but %q exists only afterwards. Pass the value to a step instead.", early.lookup.Name)
		}
	}
}
