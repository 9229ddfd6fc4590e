package compute

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/images"
	"azrig/resources/rehearsal/internal/provider/network"
	"azrig/resources/rehearsal/internal/state"
)

const (
	maxInstances             = 1000
	maxInstancesManagedImage = 600
	maxInstancesOneGroup     = 100
	// overprovisionEvery is how many instances get one spare: 20% in all.
	overprovisionEvery = 5

	modelPath = "properties.virtualMachineProfile"
	nicsPath  = modelPath + ".networkProfile.networkInterfaceConfigurations"
)

func putScaleSet(w *provider.Write) error {
	model := w.Body.Object(modelPath)
	if err := cmp.Or(settleScaleSet(w), usePlacement(w)); err != nil {
		return err
	}
	p, err := scaleSetProfile(w, model)
	if err != nil {
		return err
	}
	subnet, err := joinScaleSet(w, p)
	if err != nil {
		return err
	}
	present := slices.DeleteFunc(w.Cloud.MachinesOf(w.Resource), func(m *state.Machine) bool { return m.Power == state.PowerDeleted })
	capacity := w.Body.Int("sku.capacity")
	next := w.NextInstance
	fresh, err := newInstances(w, p, subnet, capacity-len(present))
	if err != nil {
		return err
	}
	if err := checkPurchase(w, fresh...); err != nil {
		return err
	}
	if refused := allocateTogether(w, fresh); refused != nil { // the capacity stays as it was asked for
		w.Task.Failure = refused
		w.NextInstance = next
		fresh = nil
	}
	model.Delete("osProfile.customData", "osProfile.adminPassword")
	for i, m := range append(present, fresh...) {
		followIdentity(w, m)
		switch {
		case i >= capacity: // Azure's default policy removes the highest ids
			w.Task.Direct(m, state.PowerDeleted, arm.Deleting)
		case m.Status == "" || m.Status == arm.Failed:
			w.Cloud.Boot(w.Task, m, arm.Creating)
		}
	}
	return nil
}

// settleScaleSet fills in Azure's defaults, and checks the set's own settings.
func settleScaleSet(w *provider.Write) error {
	switch {
	case w.Body.Is("properties.orchestrationMode", "Flexible"):
		return arm.NotRehearsed("scale sets in Flexible orchestration mode")
	case w.Body.Object(modelPath) == nil:
		return arm.Missing("virtualMachineProfile")
	case !w.Body.Has("properties.upgradePolicy.mode"):
		return arm.Missing("upgradePolicy")
	}
	w.Body.Default("sku.capacity", w.Was().Int("sku.capacity"))
	w.Body.Default("sku.tier", "Standard")
	w.Body.Default("properties.orchestrationMode", "Uniform")
	w.Body.Default("properties.overprovision", true)
	w.Body.Default("properties.singlePlacementGroup", w.Old == nil || w.Was().Bool("properties.singlePlacementGroup"))
	w.Keep("properties.uniqueId", arm.NewGUID())
	for _, path := range []string{modelPath + ".securityProfile.securityType", "properties.platformFaultDomainCount"} {
		if w.Was().Has(path) {
			w.Body.Default(path, w.Was().Get(path))
		}
	}
	if w.Body.Bool("properties.singlePlacementGroup") && w.Old != nil && !w.Was().Bool("properties.singlePlacementGroup") {
		return arm.ChangeNotAllowed("singlePlacementGroup")
	}
	return cmp.Or(
		w.Fixed(modelPath+".osProfile.", "adminUsername", "computerNamePrefix"),
		w.Fixed(modelPath+".", "priority"), w.Fixed("properties.", "platformFaultDomainCount"))
}

func scaleSetProfile(w *provider.Write, model document.Object) (state.Profile, error) {
	reference := model.Object("storageProfile.imageReference")
	boots, err := images.Find(w, reference)
	if err != nil {
		return state.Profile{}, err
	}
	if before := w.Was().Object(modelPath + ".storageProfile.imageReference"); w.Old != nil && before.Has("id") != reference.Has("id") {
		return state.Profile{}, arm.ChangeNotAllowed("imageReference")
	}
	limit := maxInstances
	if w.Body.Bool("properties.singlePlacementGroup") {
		limit = maxInstancesOneGroup
	} else if arm.IsA(reference.Text("id"), arm.TypeImage) {
		limit = maxInstancesManagedImage
	}
	if capacity := w.Body.Int("sku.capacity"); capacity < 0 || capacity > limit {
		return state.Profile{}, arm.InvalidParameter("sku.capacity", "The capacity %d is out of range. With this image and singlePlacementGroup setting it must be between 0 and %d.", capacity, limit)
	}
	p, err := newProfile(w, model, w.Body.Text("sku.name"), boots)
	prefix := model.Text("osProfile.computerNamePrefix")
	if prefix == "" {
		return p, arm.Missing("computerNamePrefix")
	}
	return p, cmp.Or(err, checkComputerName(instanceName(prefix, 0), p.Image.Windows))
}

func joinScaleSet(w *provider.Write, p state.Profile) (*network.Allocator, error) {
	nics := w.Body.Objects(nicsPath)
	configs := arm.Primary(nics).Objects("properties.ipConfigurations")
	switch {
	case len(configs) == 0:
		return nil, arm.InvalidParameter("networkProfile", "A scale set needs a network interface configuration with an IP configuration.")
	case len(nics) > 1 || len(configs) > 1 || configs[0].Has("properties.publicIPAddressConfiguration"):
		return nil, arm.NotRehearsed("scale set instances with several addresses or a public one")
	}
	subnet, err := network.Join(w, configs[0].Text("properties.subnet.id"))
	return subnet, cmp.Or(err, checkAcceleration(nics[0], p.Size),
		w.UseOptional(nics[0], "properties.networkSecurityGroup", arm.TypeSecurityGroup))
}

// instanceName returns the computer name of a scale set's instance.
func instanceName(prefix string, number int) string {
	return fmt.Sprintf("%s%06s", prefix, strings.ToUpper(strconv.FormatInt(int64(number), 36)))
}

// newInstances makes count machines. Overprovisioning makes spares too, which
// need addresses and use up ids, but are never booted here.
func newInstances(w *provider.Write, p state.Profile, subnet *network.Allocator, count int) ([]*state.Machine, error) {
	prefix := w.Body.Text(modelPath + ".osProfile.computerNamePrefix")
	var fresh []*state.Machine
	for i := range count {
		m, err := NewInstance(w, p, subnet, prefix)
		if err == nil && w.Body.Bool("properties.overprovision") && i%overprovisionEvery == 0 {
			_, err = NewInstance(w, p, subnet, prefix)
		}
		if err != nil {
			return nil, err
		}
		fresh = append(fresh, m)
	}
	return fresh, nil
}

// NewInstance returns a machine with the next id of a scale set or a pool, and the next address of its subnet.
func NewInstance(w *provider.Write, p state.Profile, subnet *network.Allocator, prefix string) (*state.Machine, error) {
	place, err := subnet.Next()
	if err != nil {
		return nil, err
	}
	number := w.NextInstance
	w.NextInstance++
	return &state.Machine{ID: arm.NewGUID(), Owner: w.ID, Instance: strconv.Itoa(number), Name: instanceName(prefix, number), Attachment: place, Profile: p}, nil
}

// deleteInstances serves the deletion of one instance, or of a list of them.
func deleteInstances(backend provider.Backend, q *arm.Request) (arm.Reply, error) {
	id := q.Path
	instances := q.Body.Texts("instanceIds")
	if strings.EqualFold(arm.LastSegment(id), "delete") {
		id = q.Subject()
		if len(instances) == 0 {
			return arm.Reply{}, arm.Missing("instanceIds")
		}
	}
	return provider.Act(backend, q, func(c *provider.Change) (*state.Task, error) {
		set, machines, err := machinesAt(c.State, id, instances)
		if err != nil {
			return nil, err
		}
		if set.Status() == arm.Deleting {
			return nil, provider.CheckIdle(set)
		}
		t := &state.Task{Resource: set.Key()}
		for _, m := range machines {
			if m.Power != state.PowerDeleted {
				set.Body.Set("sku.capacity", set.Body.Int("sku.capacity")-1)
			}
			t.Direct(m, state.PowerDeleted, arm.Deleting)
		}
		set.SetStatus(arm.Updating)
		return t, nil
	})
}
