package piece

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
	"azrig/internal/list"
	"azrig/resources"
)

// Resolver knows what the config itself says about the pieces of its strings.
type Resolver struct {
	// OwnVM names the config's VM whose address a lookup asks for, or gives "".
	OwnVM func(resources.Lookup) string
	// Passwords are the ones that the config gives as text.
	Passwords map[string]bool
}

// Show returns an argument as a plan shows it.
func (own Resolver) Show(pieces []Piece) string {
	if HasOrigin(own.withPasswordsHidden(pieces), FromSecret) {
		return config.SensitiveText
	}
	return Join(pieces)
}

// Resolution gives pieces their values, with what is known after deployment.
// It keeps the first error, and asks Azure for nothing after that.
type Resolution struct {
	// Own is needed only for arguments and the addresses of VMs.
	Own   Resolver
	Facts config.Facts

	Deferred, sensitive, byValue bool
	// Secrets and Counted are those of the latest argument.
	Secrets []string
	Counted string
	Err     error
}

// argument returns the value that a step runs with.
func (r *Resolution) argument(written []Piece) config.Value {
	pieces := r.WithOwnAddresses(r.Own.withPasswordsHidden(written))
	r.Secrets = nil
	r.Counted = ""
	v, err := shellValue(r.Resolve(pieces))
	stable, stableErr := shellValue(withReferences(pieces, func(h *Hidden) string { return h.Reference }))
	r.Err = cmp.Or(r.Err, err, stableErr)
	v.Fingerprint = stable.Text
	v.Counted = r.Counted
	v.Secrets = r.DistinctSecrets()
	// One that cannot be quoted never ran.
	former, _ := shellValue(withReferences(pieces, func(h *Hidden) string { return cmp.Or(h.Former, h.Reference) }))
	if former.Text != stable.Text {
		v.Former = former.Text
	}
	return v
}

// WithOwnAddresses fills in the addresses of this config's VMs, which need no
// lookup and count as evaluated.
func (r *Resolution) WithOwnAddresses(written []Piece) []Piece {
	pieces := slices.Clone(written)
	for i, p := range pieces {
		if p.Origin != FromMacro {
			continue
		}
		lookup := p.Hidden.Lookup
		if vm := r.Own.OwnVM(lookup); vm != "" {
			pieces[i] = Data(addressOf(r.Facts.Hosts[vm], lookup))
			if pieces[i].Text == "" {
				r.Err = cmp.Or(r.Err, fmt.Errorf("%s has no value: %s is not deployed, or has no such address", p.Text, lookup.Name))
			}
		}
	}
	return Merge(pieces)
}

func addressOf(hosts []config.HostFacts, lookup resources.Lookup) string {
	host, _ := list.Find(hosts, func(host config.HostFacts) bool { return strings.EqualFold(host.Name, lookup.Name) })
	if lookup.Kind == resources.PublicName {
		return host.FQDN
	}
	return host.PrivateIP
}

// Resolve returns the pieces with each macro's value in its place, unless
// that is deferred.
func (r *Resolution) Resolve(written []Piece) []Piece {
	pieces := slices.Clone(written)
	for i, p := range pieces {
		if p.Hidden == nil {
			continue
		}
		r.sensitive = r.sensitive || p.Hidden.Sensitive
		r.byValue = r.byValue || !p.Hidden.minted()
		if p.Origin == FromMacro && r.Facts.Lookup == nil {
			r.Deferred = true
			continue
		}
		value := MacroValue{Text: p.Text, Counted: p.Text}
		if p.Origin == FromMacro {
			value = r.fetch(p)
			pieces[i].Text = value.Text
			pieces[i].Origin = FromSecret
		}
		r.Counted += strconv.Quote(value.Counted)
		r.Secrets = append(r.Secrets, value.Secrets...)
		if p.Hidden.Sensitive {
			r.Secrets = append(r.Secrets, value.Text)
			r.Secrets = append(r.Secrets, p.Hidden.Secrets...)
		}
	}
	return pieces
}

func (r *Resolution) fetch(macro Piece) MacroValue {
	var value MacroValue
	switch {
	case r.Err != nil:
		return value
	case macro.Hidden.Compute != nil:
		value, r.Err = macro.Hidden.Compute(r.Facts)
	default:
		value.Text, r.Err = r.Facts.Lookup(macro.Hidden.Lookup)
		if !macro.Hidden.minted() {
			value.Counted = value.Text
		}
	}
	if r.Err == nil && strings.Contains(value.Text, "\x00") {
		r.Err = fmt.Errorf("%s has a NUL character, which no program can be given", macro.Text)
	}
	return value
}

// withReferences returns the pieces as they count in a fingerprint.
func withReferences(written []Piece, reference func(*Hidden) string) []Piece {
	pieces := slices.Clone(written)
	for i, p := range pieces {
		if p.Hidden != nil {
			pieces[i].Text = "@" + reference(p.Hidden) + "@"
		}
	}
	return pieces
}

// DistinctSecrets puts the longest first, so that masking one that holds
// another leaves nothing of it.
func (r *Resolution) DistinctSecrets() []string {
	secrets := slices.DeleteFunc(slices.Clone(r.Secrets), func(secret string) bool { return secret == "" })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}

// Inputs are a step's arguments and environment, before resolution.
type Inputs struct {
	Args [][]Piece
	Env  []EnvEntry
}

// EnvEntry is one variable of a step's environment.
type EnvEntry struct {
	Name   string
	Pieces []Piece
}

// Env returns a variable whose value is the pieces.
func Env(name string, pieces ...Piece) EnvEntry { return EnvEntry{name, pieces} }

// Inputs evaluates what the named step was given.
func (own Resolver) Inputs(step string, written Inputs, facts config.Facts) (config.Inputs, error) {
	r := &Resolution{Own: own, Facts: facts}
	var inputs config.Inputs
	for i, pieces := range written.Args {
		inputs.Args = append(inputs.Args, r.argument(pieces))
		if r.Err != nil {
			return config.Inputs{}, fmt.Errorf("argument %d of step %s: %w", i+1, step, r.Err)
		}
	}
	for _, entry := range written.Env {
		if inputs.Env == nil {
			inputs.Env = map[string]config.Value{}
		}
		inputs.Env[entry.Name] = r.argument(entry.Pieces)
		if r.Err != nil {
			return config.Inputs{}, fmt.Errorf("%s in the environment of step %s: %w", entry.Name, step, r.Err)
		}
	}
	inputs.Deferred = r.Deferred
	inputs.Sensitive = r.sensitive
	inputs.ByValue = r.byValue
	return inputs, nil
}

// CheckArgument reports what would keep an argument from reaching its script.
func CheckArgument(log *source.Report, pieces []Piece, at source.Span) {
	if strings.Contains(Join(pieces), "\x00") {
		log.Errorf(at, "Invalid argument", "No program can be given a NUL character. Remove it.")
	}
	// What Azure will answer is not known, so a plain word stands in for it.
	trial := slices.Clone(pieces)
	for i := range trial {
		if trial[i].Origin == FromMacro {
			trial[i].Text = "x"
		}
	}
	if _, err := shellValue(trial); err != nil {
		log.Errorf(at, "Invalid argument", `bash expands this argument, but %v. Correct that, or write \$ and \`+"`"+` for the characters themselves.`, err)
	}
}

// withPasswordsHidden makes a secret of an argument that repeats the password
// of a machine or a domain.
func (own Resolver) withPasswordsHidden(pieces []Piece) []Piece {
	if len(pieces) == 1 && pieces[0].Hidden == nil && own.Passwords[pieces[0].Text] {
		return []Piece{secretPiece(pieces[0].Text, "password")}
	}
	return pieces
}
