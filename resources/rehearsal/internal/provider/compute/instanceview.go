package compute

import (
	"maps"
	"slices"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

func instanceView(m *state.Machine) document.Object {
	provisioning := document.Object{
		"code": "ProvisioningState/" + arm.Key(m.Status), "level": "Info", "displayStatus": m.Status, "time": m.Changed,
	}
	statuses := []document.Object{provisioning}
	switch m.Status {
	case arm.Succeeded:
		provisioning["displayStatus"] = "Provisioning succeeded"
	case arm.Failed:
		provisioning.Merge(document.Object{"code": "ProvisioningState/failed/" + m.Failure.Code,
			"level": "Error", "displayStatus": "Provisioning failed", "message": m.Failure.Message})
	}
	if m.Generalized {
		statuses = append(statuses, document.Object{"code": "OSState/generalized", "level": "Info", "displayStatus": "VM generalized"})
	}
	if word := powerState(m); word != "" {
		statuses = append(statuses, document.Object{"code": "PowerState/" + word, "level": "Info", "displayStatus": "VM " + word})
	}
	view := document.Object{"computerName": m.Name, "hyperVGeneration": m.Image.Generation, "statuses": statuses}
	if m.Status == arm.Succeeded && m.Power == state.PowerOn {
		view["vmAgent"] = agentView(m)
	}
	return view
}

func powerState(m *state.Machine) string {
	if (m.Status == arm.Succeeded || m.Status == arm.Failed) && m.Power != state.PowerDeleted {
		return string(m.Power)
	}
	return map[state.Power]string{state.PowerOn: "starting", state.PowerStopped: "stopping", state.PowerDeallocated: "deallocating"}[m.Power]
}

// agentView is that of a running machine. The agent is down along with SSH.
func agentView(m *state.Machine) document.Object {
	status := document.Object{"code": "ProvisioningState/succeeded", "level": "Info", "displayStatus": "Ready", "message": "Guest Agent is running", "time": m.Changed}
	if m.SilencedBy != "" {
		status.Merge(document.Object{"code": "ProvisioningState/Unavailable", "level": "Warning", "displayStatus": "Not Ready", "message": "VM Agent is unresponsive."})
	}
	return document.Object{"vmAgentVersion": "Unknown", "statuses": []document.Object{status}}
}

func getInstanceView(s *provider.View, q *arm.Request) (arm.Reply, error) {
	_, m, err := machineAt(s.State, q.Subject())
	if err != nil {
		return arm.Reply{}, err
	}
	return arm.OK(instanceView(m)), nil
}

// getScaleSetView counts a scale set's instances by provisioning state.
func getScaleSetView(s *provider.View, q *arm.Request) (arm.Reply, error) {
	set, machines, err := machinesAt(s.State, q.Subject(), nil)
	if err != nil {
		return arm.Reply{}, err
	}
	counts := map[string]int{}
	for _, m := range machines {
		counts["ProvisioningState/"+arm.Key(m.Status)]++
	}
	return arm.OK(document.Object{
		"statuses": []document.Object{{"code": "ProvisioningState/" + arm.Key(set.Status()), "level": "Info", "displayStatus": set.Status()}},
		"virtualMachine": document.Object{"statusesSummary": arm.Map(slices.Sorted(maps.Keys(counts)), func(code string) document.Object {
			return document.Object{"code": code, "count": counts[code]}
		})},
	}), nil
}
