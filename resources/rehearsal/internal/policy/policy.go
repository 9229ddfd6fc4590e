// Package policy is Azure Policy, with the common built-in definitions that deny.
// Start with [Assign], and then [Assignments.Deny].
package policy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
)

// assignment is a definition that is in force in the subscription.
type assignment struct {
	name, displayName string
	// judge returns the conditions that a resource meets if it is denied, and else none.
	judge     func(r resource) []condition
	readsTags bool
}

// resource is a definition that is to be written. A group has the type [typeGroup].
type resource struct {
	kind string
	body document.Object
}

// typeGroup is what Policy calls a resource group.
const typeGroup = "Microsoft.Resources/subscriptions/resourceGroups"

// condition is one evaluated expression of a rule.
type condition struct {
	Result   string `json:"result"`
	Kind     string `json:"expressionKind"`
	Field    string `json:"expression"`
	Path     string `json:"path"`
	Value    any    `json:"expressionValue,omitempty"`
	Target   any    `json:"targetValue"`
	Operator string `json:"operator"`
}

// meets returns the condition on the member at a path, which a rule names by an alias if it is a property.
func (r resource) meets(path string, value any, operator string, target any) condition {
	field := path
	if strings.HasPrefix(path, "properties.") {
		field = r.kind + "/" + strings.ReplaceAll(path, "properties.", "")
	}
	return condition{Result: "True", Kind: "Field", Field: field, Path: path, Value: value, Target: target, Operator: operator}
}

// ofType puts the test of the resource's type before another condition.
func (r resource) ofType(other condition) []condition {
	return []condition{r.meets("type", r.kind, "Equals", r.kind), other}
}

// Assignments are the policies in force.
type Assignments []assignment

// Assign returns the policies that a fault's target names. Without one, those are all that take no parameter.
func Assign(target string) (Assignments, error) {
	all := fixedPolicies()
	if target == "" {
		return all, nil
	}
	if i := slices.IndexFunc(all, func(a assignment) bool { return a.name == target }); i >= 0 {
		return all[i : i+1], nil
	}
	switch name, parameter, _ := strings.Cut(target, ":"); {
	case parameter == "":
	case name == "location":
		return allowedLocations(strings.Split(parameter, ",")), nil
	case name == "tag":
		return requiredTag(parameter), nil
	case name == "type" && strings.Contains(parameter, "/"):
		return deniedType(parameter), nil
	}
	names := arm.Map(all, func(a assignment) string { return a.name })
	return nil, fmt.Errorf("use one of %s, location:REGION[,REGION], tag:NAME or type:NAMESPACE/TYPE", strings.Join(names, ", "))
}

// OfTags returns those that a change of tags alone is judged by.
func (all Assignments) OfTags() Assignments {
	return arm.Filter(all, func(a assignment) bool { return a.readsTags })
}

// Deny returns Resource Manager's refusal of a resource or a group, with every policy that denies it, or nil.
func (all Assignments) Deny(id string, body document.Object) *arm.Error {
	r := resource{kind: arm.TypeOf(id), body: body}
	if arm.OneOf(id, arm.GroupID(id)) {
		r.kind = typeGroup
	}
	var identifiers, violations []document.Object
	for _, a := range all {
		conditions := a.judge(r)
		if conditions == nil {
			continue
		}
		assignmentID := arm.SubscriptionID(id) + "/providers/Microsoft.Authorization/policyAssignments/" + a.name
		definitionID := "/providers/Microsoft.Authorization/policyDefinitions/" + a.name
		identifiers = append(identifiers, document.Object{
			"policyAssignment": document.Object{"name": a.displayName, "id": assignmentID}, "policyDefinition": document.Object{"name": a.displayName, "id": definitionID},
		})
		violations = append(violations, document.Object{"type": "PolicyViolation", "info": document.Object{
			"policyDefinitionDisplayName": a.displayName, "policyDefinitionId": definitionID, "policyDefinitionName": a.name, "policyDefinitionEffect": "deny",
			"policyAssignmentDisplayName": a.displayName, "policyAssignmentId": assignmentID, "policyAssignmentName": a.name, "policyAssignmentScope": arm.SubscriptionID(id),
			"evaluationDetails": document.Object{"evaluatedExpressions": conditions},
		}})
	}
	if violations == nil {
		return nil
	}
	name := arm.LastSegment(id)
	listed, _ := json.Marshal(identifiers) // they are only strings
	refused := arm.Refusal(http.StatusForbidden, "RequestDisallowedByPolicy", "Resource '%s' was disallowed by policy. Policy identifiers: '%s'.", name, listed)
	refused.AdditionalInfo = violations
	return refused.At(name)
}
