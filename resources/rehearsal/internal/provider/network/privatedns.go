package network

import (
	"cmp"
	"slices"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

const linkedPath = "properties.virtualNetwork.id"

var zoneName = pattern.New(`^[-\w]{1,63}(\.[-\w]{1,63})+$`)

func checkGlobal(w *provider.Write) error {
	if w.Location() != "global" {
		return arm.BadRequest("LocationNotAvailableForResourceType", "The provided location '%s' is not available for resource type '%s'. "+
			"List of available regions for the resource type is 'global'.", w.Location(), w.Type)
	}
	return nil
}

func putZoneLink(w *provider.Write) error {
	network := w.Cloud.Visible(w.Body.Text(linkedPath), arm.TypeNetwork)
	if network == nil {
		return w.BadReference(w.Body.Text(linkedPath))
	}
	if !w.Body.Has("properties.registrationEnabled") {
		return arm.BadRequest("BadRequest", "The property 'registrationEnabled' is required.")
	}
	if err := cmp.Or(checkGlobal(w), w.Fixed("properties.", "virtualNetwork.id"), checkOtherLinks(w, network)); err != nil {
		return err
	}
	w.Body.Set("properties.virtualNetworkLinkState", "Completed")
	if registers(w.Resource) != (w.Old != nil && registers(w.Old)) {
		rename(w.Cloud.State, w.Task, network.Key())
	}
	return nil
}

func registers(link *state.Resource) bool { return link.Body.Bool("properties.registrationEnabled") }

func linksOf(s *state.State, network string) []*state.Resource {
	return state.Matching(s.Resources, func(r *state.Resource) bool { return r.Is(arm.TypeZoneLink) && r.Body.Is(linkedPath, network) })
}

func checkOtherLinks(w *provider.Write, network *state.Resource) error {
	for _, other := range linksOf(w.Cloud.State, network.ID) {
		switch zone := arm.LastSegment(arm.ParentID(other.ID)); {
		case other.Key() == w.Key():
		case arm.OneOf(zone, arm.LastSegment(arm.ParentID(w.ID))):
			return arm.Conflict("Conflict", "A private zone '%s' is already linked to the virtual network '%s'.", zone, network.ID)
		case registers(other) && registers(w.Resource):
			return arm.Conflict("Conflict", "A virtual network can only be linked to 1 Private DNS zone(s) with auto-registration enabled; conflicting Private DNS zone is '%s'.", zone)
		}
	}
	return nil
}

// Domains maps each network to the zone in which its machines are registered.
func Domains(s *state.State) map[string]string {
	domains := map[string]string{}
	for _, r := range s.Resources {
		if r.Is(arm.TypeZoneLink) && registers(r) && r.Status() != arm.Deleting {
			domains[arm.Key(r.Body.Text(linkedPath))] = arm.LastSegment(arm.ParentID(r.ID))
		}
	}
	return domains
}

// rename has a network's running nodes learn their domain, without a restart.
func rename(s *state.State, t *state.Task, network string) {
	for _, m := range s.Machines {
		if m.Network == network && m.Power == state.PowerOn && !slices.Contains(t.Machines, m.ID) {
			t.Direct(m, state.PowerOn, m.Status)
		}
	}
}

func unlinkZone(s *state.State, link *state.Resource, t *state.Task) {
	rename(s, t, arm.Key(link.Body.Text(linkedPath)))
}
