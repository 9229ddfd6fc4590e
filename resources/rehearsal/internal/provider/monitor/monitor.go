// Package monitor is Log Analytics and Application Insights. Start with
// [Provider].
package monitor

import (
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// The types of what Application Insights adds, in the letter case that it gives them.
const (
	typeAlertRule   = "microsoft.alertsmanagement/smartDetectorAlertRules"
	typeActionGroup = "microsoft.insights/actiongroups"
)

const smartDetection = "Application Insights Smart Detection"

var workspaceName = pattern.New(`^[a-zA-Z0-9][-a-zA-Z0-9]{2,61}[a-zA-Z0-9]$`)

// Provider returns Log Analytics workspaces and Application Insights.
func Provider() provider.Provider {
	return provider.Provider{
		Kinds: []provider.Kind{
			{Name: arm.TypeWorkspace, Names: workspaceName, Put: putWorkspace},
			{Name: arm.TypeInsights, Put: putInsights, Erased: eraseInsights},
		},
		Versions: map[string]string{
			arm.TypeWorkspace: "2020-08-01 2020-10-01 2021-06-01 2022-10-01 2023-09-01 2025-02-01",
			arm.TypeInsights:  "2015-05-01 2020-02-02",
		},
		Routes: map[string]provider.Handler{"POST resourceGroups/*/" + arm.TypeWorkspace + "/*/sharedKeys": provider.Revealing(workspaceKeys)},
	}
}

// putInsights adds what Azure adds to a new component: an alert rule, the
// subscription's one action group for such rules and, unless the component has a
// Log Analytics workspace, a group that holds one.
func putInsights(w *provider.Write) error {
	if w.Old != nil {
		return nil
	}
	group := arm.GroupID(w.ID)
	if !w.Body.Has("properties.WorkspaceResourceId") {
		managed, err := w.Cloud.EnsureGroup(arm.LastSegment(arm.SubscriptionID(w.ID)), managedGroup(w.Resource), w.Location())
		if err != nil {
			return err
		}
		managed.Body.Set("managedBy", w.ID)
		workspace := addUnasked(w.Cloud.State, managed.ID, arm.TypeWorkspace, "managed-"+w.Name()+"-ws", w.Location(), nil)
		w.Body.Set("properties.WorkspaceResourceId", workspace.ID)
	}
	actions := state.Matching(w.Cloud.Resources, func(r *state.Resource) bool {
		return r.Is(typeActionGroup) && r.Name() == smartDetection && arm.Within(r.ID, arm.SubscriptionID(w.ID))
	})
	if len(actions) == 0 {
		actions = append(actions, addUnasked(w.Cloud.State, group, typeActionGroup, smartDetection, "global", nil))
	}
	addUnasked(w.Cloud.State, group, typeAlertRule, "Failure Anomalies - "+w.Name(), "global", document.Object{
		"scope": []string{arm.Key(w.ID)}, "actionGroups": document.Object{"groupIds": []string{arm.Key(actions[0].ID)}},
	})
	return nil
}

func managedGroup(component *state.Resource) string {
	const longest = 40
	name := component.Name()
	return "ai_" + strings.ToLower(name[:min(len(name), longest)]) + "_" + component.Seed + "_managed"
}

// addUnasked stores a resource that a service makes by itself.
func addUnasked(s *state.State, group, resourceType, name, location string, properties document.Object) *state.Resource {
	r := state.NewResource(group+"/providers/"+resourceType+"/"+name, resourceType, location, properties)
	r.Seed = arm.NewGUID()
	s.Resources[r.Key()] = r
	return r
}

// eraseInsights takes the managed group along. The rule and the action group stay.
func eraseInsights(c *provider.Change, r *state.Resource) {
	if managed := c.Groups[arm.Key(arm.SubscriptionID(r.ID)+"/resourceGroups/"+managedGroup(r))]; managed != nil {
		c.Erase(managed)
	}
}

func putWorkspace(w *provider.Write) error {
	w.Keep("properties.customerId", arm.NewGUID())
	return nil
}

func workspaceKeys(r *state.Resource) (document.Object, error) {
	return document.Object{"primarySharedKey": r.AccessKey("primary"), "secondarySharedKey": r.AccessKey("secondary")}, nil
}
