package sdk

import (
	"fmt"
	"testing"

	"azrig/resources/azure"
	"azrig/resources/internal/arm"
)

func TestARoleIsPendingOnlyOnceItsMachineIsDone(t *testing.T) {
	role := func(machine string) arm.Resource {
		return arm.NewResource(arm.TypeRoleAssignment, "", arm.RoleAssignment{Machine: machine})
	}
	var told azure.Pending
	report := followBacklog([]arm.Resource{
		arm.NewResource(arm.TypeNetwork, "net", nil), arm.NewResource(arm.TypeVM, "head", nil), role("head"),
		arm.NewResource(arm.TypeScaleSet, "gpu", nil), role("gpu"),
	}, func(azure.Progress) {}, func(p azure.Pending) { told = p })
	for _, c := range []struct{ resourceType, name, state, want string }{
		{arm.TypeNetwork, "net", "creating", "[head gpu] true"},
		{arm.TypeNetwork, "net", "created", "[head gpu] false"},
		{arm.TypeVM, "Head", "updated", "[gpu] true"},
		{arm.TypeNetwork, "net", "created", "[gpu] true"},
		{arm.TypeRoleAssignment, "5f0c", "created", "[gpu] false"},
		{arm.TypeScaleSet, "gpu", "failed", "[gpu] false"},
	} {
		report(azure.Progress{Type: c.resourceType, Name: c.name, State: c.state})
		if got := fmt.Sprint(told.Machines, told.Others); got != c.want {
			t.Errorf("after %s is %s: %s, want %s", c.name, c.state, got, c.want)
		}
	}
}
