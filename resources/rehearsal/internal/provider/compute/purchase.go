package compute

import (
	"cmp"
	"slices"
	"strconv"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/images"
	"azrig/resources/rehearsal/internal/provider/quota"
	"azrig/resources/rehearsal/internal/state"
)

// checkQuota refuses new or resized machines that pass a limit.
func checkQuota(w *provider.Write, machines ...*state.Machine) error {
	r := quota.RegionOf(w.Resource)
	others := slices.DeleteFunc(quota.MachinesIn(w.Cloud.State, r), func(m *state.Machine) bool { return w.Is(arm.TypeVM) && m.Owner == w.ID })
	if why := quota.Shortfall(w.Cloud.View, r, others, machines, fault.Quota, fault.LateQuota); why != "" {
		return arm.NotAllowed("%s", why)
	}
	return nil
}

// checkPurchase refuses machines that the subscription cannot have.
func checkPurchase(w *provider.Write, machines ...*state.Machine) error {
	if len(machines) == 0 {
		return nil
	}
	if why := images.Unaccepted(w.Cloud.State, w.Resource); why != "" {
		return arm.BadRequest("ResourcePurchaseValidationFailed", "User failed validation to purchase resources. Error message: '%s'", why)
	}
	return cmp.Or(quota.CheckOffered(machines[0].Size, w.Location()), checkQuota(w, machines...))
}

// Forecast sketches the machines that a definition would add.
func Forecast(s *state.State, r *state.Resource) []*state.Machine {
	old := s.Resources[r.Key()]
	zones := r.Body.Texts("zones")
	if r.Is(arm.TypeVM) {
		if old != nil {
			return nil
		}
		model := r.Body.Object("properties")
		return []*state.Machine{{Owner: r.ID, Name: model.Text("osProfile.computerName"), Profile: state.Profile{Size: model.Text("hardwareProfile.vmSize"), Spot: isSpot(model), Zones: zones}}}
	}
	count := min(r.Body.Int("sku.capacity"), maxInstances)
	first := 0
	if old != nil {
		count -= len(s.MachinesOf(old))
		first = old.NextInstance
	}
	var machines []*state.Machine
	model := r.Body.Object(modelPath)
	for i := range count {
		machines = append(machines, &state.Machine{
			Owner: r.ID, Instance: strconv.Itoa(first + i), Name: instanceName(model.Text("osProfile.computerNamePrefix"), first+i),
			Profile: state.Profile{Size: r.Body.Text("sku.name"), Spot: isSpot(model), Zones: zones},
		})
	}
	return machines
}
