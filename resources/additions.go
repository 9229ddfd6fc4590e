package resources

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// Additions are what a config says of any of its resources, whatever their kind.
type Additions struct {
	// Keep has each keep that the config states.
	Keep map[Ref]bool
	// ARM has what is merged into the definitions of all but the machines.
	ARM     map[Ref]Definition
	Generic []GenericResource
}

// Ref names a resource of the cluster's group as a template does.
type Ref struct{ Type, Name string }

// The types that a config's blocks name in a [Ref].
const (
	TypeNetwork        = arm.TypeNetwork
	TypeVM             = arm.TypeVM
	TypeScaleSet       = arm.TypeScaleSet
	TypeMLCompute      = arm.TypeMLCompute
	TypeBatchPool      = arm.TypeBatchPool
	TypeStorageAccount = arm.TypeStorageAccount
	TypeShare          = arm.TypeShare
	TypeNetAppAccount  = arm.TypeNetAppAccount
	TypePool           = arm.TypePool
	TypeVolume         = arm.TypeVolume
	TypeVersion        = arm.TypeVersion
	TypeLustre         = arm.TypeLustre
)

func refOf(r arm.Resource) Ref { return Ref{r.Type, r.Name.String()} }

// ID returns the resource's id. The name must have a part for each level of the type.
func (r Ref) ID(subscription, group string) string {
	types := strings.Split(r.Type, "/")
	id := "/subscriptions/" + subscription + "/resourceGroups/" + group + "/providers/" + types[0]
	for i, name := range strings.SplitN(r.Name, "/", len(types)-1) {
		id += "/" + types[i+1] + "/" + name
	}
	return id
}

// GenericResource is one of a type that the config names, and azrig need not know.
type GenericResource struct {
	Ref
	APIVersion string
	Body       Definition
}

// ConflictError is a mistake that shows only among all of a cluster's resources.
type ConflictError struct {
	// Among are the resources that it is about.
	Among  []Ref
	Reason string
}

func (e *ConflictError) Error() string { return e.Reason }

// declareGeneric leaves each body to [Cluster.addTo].
func declareGeneric(c Cluster) (all []arm.Resource) {
	for _, g := range c.Generic {
		r := arm.NewResource(cmp.Or(arm.TypeOf(g.Type).Name, g.Type), g.Name, struct{}{})
		r.APIVersion = g.APIVersion
		r.Generic = true
		if arm.TakesTags(g.Type) {
			r.Location = arm.Text(cmp.Or(armjson.Text(g.Body, "location"), c.Location))
		}
		r.Tags.Set(arm.ClusterTag, c.Name)
		r.Tags.Set(arm.VersionTag, g.APIVersion)
		all = append(all, r)
	}
	return all
}

// addition is the part of a definition that the config gives for some resources.
type addition struct {
	// owner names it among the template's parameters.
	owner      string
	to         []Ref
	definition Definition
	// untagged says that its location and tags, if any, are members like the rest.
	untagged bool
}

func (c Cluster) additions() (all []addition) {
	for _, m := range c.Machines {
		if m.ARM != nil {
			all = append(all, addition{owner: m.Name, to: m.refs(), definition: m.ARM})
		}
	}
	for ref, definition := range c.ARM {
		all = append(all, addition{owner: ref.Type + "/" + ref.Name, to: []Ref{ref}, definition: definition})
	}
	for _, g := range c.Generic {
		ref := Ref{cmp.Or(arm.TypeOf(g.Type).Name, g.Type), g.Name}
		all = append(all, addition{owner: ref.Type + "/" + ref.Name, to: []Ref{ref}, definition: g.Body, untagged: !arm.TakesTags(g.Type)})
	}
	return all
}

// refs names the machine's VMs, or its scale set or pool.
func (m Machine) refs() []Ref {
	switch m.Kind {
	case ScaleSet:
		return []Ref{{arm.TypeScaleSet, m.Name}}
	case MLCompute:
		return []Ref{{arm.TypeMLCompute, m.PoolName()}}
	case BatchPool:
		return []Ref{{arm.TypeBatchPool, m.PoolName()}}
	}
	return list.Map(m.HostNames(), func(name string) Ref { return Ref{arm.TypeVM, name} })
}

// addTo gives the declared resources what the config adds to them, and returns
// them in an order that suits the references in that.
func (c Cluster) addTo(declared []arm.Resource) ([]arm.Resource, error) {
	additions := c.additions()
	if len(additions) == 0 {
		return declared, nil
	}
	for _, a := range c.StorageAccounts {
		if err := c.checkStillMountable(a); err != nil {
			return nil, err
		}
	}
	for _, a := range additions {
		for i := range declared {
			if r := &declared[i]; slices.Contains(a.to, refOf(*r)) {
				c.merge(r, a, declared)
			}
		}
	}
	for _, r := range declared {
		if len(strings.Fields(r.Tags[arm.Text(arm.NeedsTag)].String())) > arm.MaxNeeds {
			return nil, &ConflictError{[]Ref{refOf(r)}, fmt.Sprintf("%s refers to more than the %d resources that azrig can record", r.Name, arm.MaxNeeds)}
		}
	}
	return inOrder(declared)
}

func (c Cluster) merge(r *arm.Resource, a addition, declared []arm.Resource) {
	written := c.write(a)
	r.Merge = written.merge
	for name, v := range written.tags {
		r.Tags.Set(name, "")
		r.Tags[arm.Text(name)] = v
	}
	r.Kind = cmp.Or(armjson.Text(r.Merge, "kind"), r.Kind)
	if len(written.parameters) > 0 {
		secrets := references(written.parameters)
		maps.Copy(secrets, r.Secrets)
		r.Secrets = secrets
	}
	var needs []arm.String
	for _, ref := range written.refers {
		other := arm.Resource{Type: ref.Type, Name: arm.Text(ref.Name)}
		if !strings.EqualFold(other.ID().String(), r.ID().String()) && !r.Holds(other) {
			needs = append(needs, other.ID())
		}
	}
	r.Tags.RecordNeeds(needs)
	for _, parent := range declared {
		if r.Generic && parent.Holds(*r) {
			needs = append(needs, parent.ID())
		}
	}
	r.DependsOn = slices.Clone(r.DependsOn)
	for _, id := range needs {
		if !slices.ContainsFunc(r.DependsOn, func(had arm.String) bool { return strings.EqualFold(had.String(), id.String()) }) {
			r.DependsOn = append(r.DependsOn, id)
		}
	}
}

// sorter puts each resource after those that it depends on, and otherwise keeps their order.
type sorter struct {
	byID   map[string]arm.Resource
	placed map[string]bool
	sorted []arm.Resource
}

func inOrder(declared []arm.Resource) ([]arm.Resource, error) {
	s := sorter{byID: map[string]arm.Resource{}, placed: map[string]bool{}}
	for _, r := range declared {
		s.byID[strings.ToLower(r.ID().String())] = r
	}
	for _, r := range declared {
		if err := s.place(r.ID(), nil); err != nil {
			return nil, err
		}
	}
	return s.sorted, nil
}

func (s *sorter) place(id arm.String, waiting []Ref) error {
	key := strings.ToLower(id.String())
	r, declared := s.byID[key]
	if !declared || s.placed[key] {
		return nil
	}
	if i := slices.Index(waiting, refOf(r)); i >= 0 {
		var circle string
		for _, ref := range waiting[i:] {
			circle += ref.Name + " needs "
		}
		return &ConflictError{waiting[i:], "these cannot be made in any order: " + circle + r.Name.String()}
	}
	for _, needed := range r.DependsOn {
		if err := s.place(needed, append(slices.Clip(waiting), refOf(r))); err != nil {
			return err
		}
	}
	s.placed[key] = true
	s.sorted = append(s.sorted, r)
	return nil
}
