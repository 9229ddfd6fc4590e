package resources

import (
	"maps"

	"azrig/resources/internal/arm"
)

// Parameter is the value of one of a template's securestring parameters.
type Parameter struct {
	// Fragments are joined to make the value.
	Fragments []Fragment
	// Encode, if set, is then applied to it.
	Encode func(string) string
}

// Parameters returns the securestring parameters of the cluster's template,
// by name. It serves package sdk, which fills them in.
func Parameters(c Cluster) map[string]Parameter {
	all := map[string]Parameter{}
	for _, m := range c.Machines {
		maps.Copy(all, m.parameters(c))
	}
	for _, a := range c.NetAppAccounts {
		maps.Copy(all, a.parameters())
	}
	return all
}

// MergeParameters is [Parameters] for the secrets in arm and in the bodies of generic resources.
func MergeParameters(c Cluster) map[string]Parameter {
	all := map[string]Parameter{}
	for _, a := range c.additions() {
		maps.Copy(all, c.write(a).parameters)
	}
	return all
}

func (m Machine) parameters(c Cluster) map[string]Parameter {
	if m.HasStartTask() {
		return m.Pool.Batch.parameters(m.Name)
	}
	all := map[string]Parameter{}
	if !m.Password.IsZero() {
		all[m.Name+arm.PasswordSuffix] = m.Password.parameter()
	}
	if m.CustomData.hasSecret() {
		all[m.Name+arm.CustomDataSuffix] = Parameter{Fragments: m.CustomData, Encode: func(text string) string { return m.encodeCustomData(c, text) }}
	}
	return all
}

func (a NetAppAccount) parameters() map[string]Parameter {
	if a.Directory == nil {
		return nil
	}
	return map[string]Parameter{a.Name + arm.DirectorySuffix: a.Directory.Password.parameter()}
}

func (s Secret) parameter() Parameter { return Parameter{Fragments: []Fragment{{Secret: s}}} }

// references describes each parameter's value without its secrets.
func references(parameters map[string]Parameter) map[string]string {
	described := map[string]string{}
	for name, p := range parameters {
		described[name] = CustomData(p.Fragments).String()
		if p.Encode != nil {
			described[name] = p.Encode(described[name])
		}
	}
	return described
}

func parameter(name string) arm.String { return arm.Call("parameters", arm.Text(name)) }
