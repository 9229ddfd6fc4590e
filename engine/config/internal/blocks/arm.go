package blocks

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

var (
	armType = naming.NewRule("resource type", `^[A-Za-z][A-Za-z0-9]*(\.[A-Za-z0-9]+)+(/[A-Za-z0-9][\w.-]*)+$`,
		"a provider and a type, as in Microsoft.KeyVault/vaults")
	armVersion = naming.NewRule("API version", `^\d{4}-\d\d-\d\d(-[A-Za-z]+)?$`, "a date, as in 2025-06-01 or 2025-06-01-preview")
	armName    = naming.NewRule("resource name", `^[\w$@*(][\w.$@*()~-]{0,259}(/[\w$@*(][\w.$@*()~-]{0,259})*$`,
		"letters, digits, underscores, hyphens and dots, with a slash after the name of each parent")
)

// definitionReader turns the value of arm or body into a definition.
type definitionReader struct {
	*secretReader
	// key is the config's, and resourceType is empty for a body.
	key, resourceType string
}

// readDefinition returns nil if there is no value. As everywhere, null counts as absent.
func (r *secretReader) readDefinition(v *tree.Value, key, resourceType string) resources.Definition {
	if v == nil || v.Force().Kind == tree.Null {
		return nil
	}
	if v.Kind != tree.Dict {
		v.Mismatch(r.Log, key, "an object in { }")
		return nil
	}
	return definitionReader{r, key, resourceType}.object(v, "")
}

func (r definitionReader) object(v *tree.Value, prefix string) resources.Definition {
	object := resources.Definition{}
	for _, member := range v.Members {
		path := prefix + member.Key.Text
		value := r.value(member.Value, path)
		if value == nil {
			continue
		}
		if prefix == "" && strings.Contains(path, ".") {
			r.Log.Errorf(member.Key.At, "Cannot be set", "%s cannot set %q: a key is no path. Write each level as an object in { }.", r.key, path)
		} else if why := resources.CheckMember(r.resourceType, path, value); why != "" {
			r.Log.Errorf(member.Key.At, "Cannot be set", "%s cannot set %s: %s", r.key, path, why)
		}
		if strings.EqualFold(prefix, "tags.") {
			naming.AzureTag.Check(r.Log, member.Key)
			text, _ := member.Value.AsText(r.Log, "An Azure tag")
			value = text.Text
		}
		object[member.Key.Text] = value
	}
	return object
}

// value returns nil for null, and for what has been reported.
func (r definitionReader) value(v *tree.Value, path string) any {
	switch v.Force().Kind {
	case tree.Null, tree.Broken:
		return nil
	case tree.Dict:
		return r.object(v, path+".")
	case tree.List:
		items := []any{}
		for _, item := range v.Items {
			items = append(items, r.value(item, path))
		}
		return slices.DeleteFunc(items, func(item any) bool { return item == nil })
	case tree.Bool:
		return v.Text == "true"
	case tree.Number:
		number, _ := strconv.ParseFloat(v.Text, 64) // HCL's own
		return number
	case tree.Text:
		return v.Text
	}
	if r.resourceType == resources.TypeVersion {
		v.Mismatch(r.Log, "An image's arm", "plain text")
		return nil
	}
	if v.Pieces == nil {
		r.Log.Errorf(v.At, "Value not usable", "%s holds a secret, or what is known only after deployment, inside a computed object or list. Write that member out where it belongs.", r.key)
		return nil
	}
	if fragments := fragmentsOf(r.checkDeployed(v, r.key)); fragments != nil {
		return fragments
	}
	return nil
}

// readARM reads a block's arm, for the resource that it makes.
func (r *hclReader) readARM(k kind, o *tree.Object, b *hcleval.Block) {
	o.Allow("arm")
	definition := r.secrets.readDefinition(r.hcl.Definition(b, "arm"), "arm", k.makes)
	made := resources.Ref{Type: k.makes, Name: b.Label.Text}
	if definition == nil {
		return
	}
	r.additions = append(r.additions, placed{made, o.KeyAt("arm")})
	switch m, isMachine := list.Find(r.hosts.withPartitions(), func(m *MachineDraft) bool { return m.Object == o }); {
	case isMachine:
		m.ARM = definition
	case k.makes == resources.TypeVersion:
		capture, _ := list.Find(r.steps.all, func(s *StepDraft) bool { return s.Object == o })
		capture.Target.ARM = definition
	case slices.Contains(o.Asked, "resource_group") && o.Get("resource_group") != nil && o.Body.Member("existing") == nil:
		o.Log.Errorf(o.KeyAt("arm"), "Conflicting keys", "With resource_group, the %s exists already and is never changed. Remove arm.", b.Type)
	case k.space != hcleval.MachineSpace:
		addARM(&r.Config.Cluster, made, definition)
	}
}

// readInnerARM reads the arm of an object inside a block, where no id is known.
func (r *secretReader) readInnerARM(o *tree.Object, made resources.Ref) {
	if o.Format != config.HCL {
		return
	}
	if definition := r.readDefinition(o.Get("arm"), "arm", made.Type); definition != nil {
		addARM(&r.Config.Cluster, made, definition)
	}
}

func addARM(cluster *resources.Cluster, made resources.Ref, definition resources.Definition) {
	if cluster.ARM == nil {
		cluster.ARM = map[resources.Ref]resources.Definition{}
	}
	cluster.ARM[made] = definition
}

func (r *hclReader) readGenericBlock(o *tree.Object, b *hcleval.Block) {
	g := resources.GenericResource{
		Ref:        resources.Ref{Type: o.RequiredName("type", armType), Name: armName.Read(r.Log, b.Label)},
		APIVersion: o.RequiredName("api_version", armVersion),
		Body:       r.secrets.readDefinition(r.hcl.Definition(b, "body"), "body", ""),
	}
	o.Allow("body")
	if b.Label.Text == "" {
		armName.Check(r.Log, b.Label)
	}
	readKeep(&r.Config.Cluster, o, g.Ref)
	levels := strings.Count(g.Type, "/")
	switch why := resources.CheckGenericType(g.Type); {
	case g.Type == "" || g.Name == "":
	case why != "":
		r.Log.Errorf(o.ValueAt("type"), "Type not allowed", "arm_resource cannot make %s: %s", g.Type, why)
	case strings.Count(g.Name, "/")+1 != levels:
		r.Log.Errorf(b.Label.At, "Invalid resource name", "The name of a %s has one part for each level of that type, which is %d. Set name to those parts, with slashes between them.", g.Type, levels)
	default:
		r.Config.Cluster.Generic = append(r.Config.Cluster.Generic, g)
		r.additions = append(r.additions, placed{g.Ref, b.Label.At})
	}
}

// placed is where the config adds to a resource, or to a machine of that name.
type placed struct {
	resources.Ref
	at source.Span
}

// checkAdditions finds the references that go in a circle, and the resources that are made twice.
func (r *hclReader) checkAdditions() {
	if len(r.additions) == 0 || r.Log.Errors > 0 {
		return
	}
	_, err := resources.Declare(r.cluster())
	mistake, found := errors.AsType[*resources.ConflictError](err) // any other is not about these
	if !found {
		return
	}
	i := slices.IndexFunc(r.additions, func(p placed) bool {
		return slices.ContainsFunc(mistake.Among, func(ref resources.Ref) bool { return strings.EqualFold(ref.Type+ref.Name, p.Type+p.Name) })
	})
	r.Log.Errorf(r.additions[max(i, 0)].at, "Resources conflict", "%s.", strings.ToUpper(mistake.Reason[:1])+mistake.Reason[1:])
}
