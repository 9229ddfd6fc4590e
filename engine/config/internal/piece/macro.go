package piece

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"azrig/engine/config/internal/naming"
	"azrig/internal/list"
	"azrig/internal/pattern"
	"azrig/resources"
)

const (
	defaultSASLife = 2 * time.Hour
	longestSASLife = 100 * 365 * 24 * time.Hour
)

var sasLife = pattern.New(`^([1-9]\d{0,5})([hdy])$`)

// Form is a cloud macro of JSON, and the HCL function that says the same.
type Form struct {
	Kind     resources.LookupKind
	Function string
	// Parts are the names that it takes. A SAS also takes permissions and a life.
	Parts []*naming.Rule
}

// Forms returns every cloud macro.
func Forms() []Form {
	return []Form{
		{resources.VaultSecret, "secret", []*naming.Rule{&naming.Vault, &naming.Secret}},
		{resources.ImageID, "image_id", []*naming.Rule{&naming.Group, &naming.Image}},
		{resources.PublicName, "fqdn", []*naming.Rule{&naming.Host}},
		{resources.PrivateIP, "ip", []*naming.Rule{&naming.Host}},
		{resources.StorageKey, "storage_key", []*naming.Rule{&naming.StorageAccount}},
		{resources.SASKey, "sas_token", []*naming.Rule{&naming.StorageAccount, &naming.Container}},
		{resources.SASURL, "sas_url", []*naming.Rule{&naming.StorageAccount, &naming.Container}},
		{resources.WorkspaceID, "workspace_id", []*naming.Rule{&naming.Group, &naming.Workspace}},
		{resources.WorkspaceKey, "workspace_key", []*naming.Rule{&naming.Group, &naming.Workspace}},
		{resources.RegistryKey, "registry_key", []*naming.Rule{&naming.Registry}},
	}
}

// IsSAS reports whether the macro mints a shared access signature.
func (f Form) IsSAS() bool { return f.Kind == resources.SASKey || f.Kind == resources.SASURL }

// IsSensitive reports whether the macro gives a secret.
func (f Form) IsSensitive() bool { return resources.Lookup{Kind: f.Kind}.Sensitive() }

// Lookup checks the arguments, of which there must be one for each part.
func (f Form) Lookup(args []string) (resources.Lookup, error) {
	lookup := resources.Lookup{Kind: f.Kind}
	names := append([]string{}, args...)
	if f.IsSAS() {
		names[1], lookup.Path, _ = strings.Cut(args[1], "/")
	}
	for i, rule := range f.Parts {
		if !rule.Matches(names[i]) {
			return lookup, fmt.Errorf("%q is no %s; use %s", names[i], rule.What, rule.Allowed)
		}
	}
	switch {
	case len(f.Parts) == 1:
		lookup.Name = names[0]
	case f.Parts[0] == &naming.Group:
		lookup.Group = names[0]
		lookup.Name = names[1]
	default:
		lookup.Name = names[0]
		lookup.Item = names[1]
	}
	if f.IsSAS() {
		return withSASOptions(lookup, args[2:])
	}
	return lookup, nil
}

func withSASOptions(lookup resources.Lookup, options []string) (resources.Lookup, error) {
	const letters = "racwdxyltfmeopi"
	lookup.Permissions = "r"
	lookup.Life = defaultSASLife
	if len(options) > 2 {
		return lookup, fmt.Errorf("a SAS takes permissions and a life, so %q is one too many", options[2])
	}
	if len(options) > 0 && options[0] != "" {
		lookup.Permissions = options[0]
		if strings.Trim(options[0], letters) != "" {
			return lookup, fmt.Errorf("%q are no SAS permissions; use letters from %s, such as rl", options[0], letters)
		}
	}
	if len(options) < 2 {
		return lookup, nil
	}
	if parts := sasLife.FindStringSubmatch(options[1]); parts != nil {
		count, _ := strconv.Atoi(parts[1])
		unit := map[string]time.Duration{"h": 1, "d": 24, "y": 365 * 24}[parts[2]] * time.Hour
		lookup.Life = time.Duration(count) * unit
		if time.Duration(count) <= longestSASLife/unit {
			return lookup, nil
		}
	}
	return lookup, fmt.Errorf("%q is no life for a SAS; use hours, days or years up to 100y, such as 12h, 7d or 1y", options[1])
}

// FormOfFunction finds the macro that an HCL function stands for.
func FormOfFunction(name string) (Form, bool) {
	return list.Find(Forms(), func(f Form) bool { return f.Function == name })
}
