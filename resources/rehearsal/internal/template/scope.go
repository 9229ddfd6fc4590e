package template

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
)

// Scope is where a template is deployed. Without a group it is the subscription.
type Scope struct {
	Subscription, Group, Location string
	// Deployment is the deployment's name.
	Deployment string
}

// base returns the id of the group or the subscription.
func (s Scope) base() string {
	if s.Group == "" {
		return "/subscriptions/" + s.Subscription
	}
	return "/subscriptions/" + s.Subscription + "/resourceGroups/" + s.Group
}

// idBelow interleaves a type's segments with the names.
func idBelow(base, resourceType string, names []string) (string, error) {
	types := strings.Split(strings.TrimSuffix(resourceType, "/"), "/")
	if len(types) < 2 || len(types)-1 != len(names) || slices.Contains(names, "") {
		return "", fmt.Errorf("the type '%s' and the name '%s' have incorrect segment lengths",
			resourceType, strings.Join(names, "/"))
	}
	id := base + "/providers/" + types[0]
	for i, name := range names {
		id += "/" + types[i+1] + "/" + name
	}
	return id, nil
}

// function returns the named function, given in lower case.
func (e *evaluator) function(name string) (function, bool) {
	switch name {
	case "parameters":
		return function{"s", func(a []any) (any, error) { return e.named("parameter", a[0].(string), e.parameter) }}, true
	case "variables":
		return function{"s", func(a []any) (any, error) { return e.named("variable", a[0].(string), e.variable) }}, true
	case "resourceid":
		return function{"sss*", e.resourceID}, true
	case "reference":
		return function{"ss*", e.reference}, true
	case "copyindex":
		return function{"a*", e.copyIndex}, true
	}
	f, ok := e.functions[name]
	return f, ok
}

// functions returns those whose result is the same throughout a template.
func (s Scope) functions() map[string]function {
	all := map[string]function{
		"resourcegroup": {"", func([]any) (any, error) {
			if s.Group == "" {
				return nil, errors.New("the template function 'resourceGroup' is not expected in a deployment to a subscription")
			}
			return document.Object{"id": s.base(), "name": s.Group, "location": s.Location}, nil
		}},
		"extensionresourceid": {"ssss*", func(args []any) (any, error) { return idBelow(args[0].(string), args[1].(string), texts(args[2:])) }},
		"subscription": constant(document.Object{
			"id": "/subscriptions/" + s.Subscription, "subscriptionId": s.Subscription, "tenantId": arm.Tenant}),
		"deployment": constant(document.Object{"name": s.Deployment}),
		"subscriptionresourceid": {"sss*", func(args []any) (any, error) {
			parts := texts(args)
			scope := Scope{Subscription: s.Subscription}
			if !strings.Contains(parts[0], "/") {
				scope.Subscription = parts[0]
				parts = parts[1:]
			}
			return idBelow(scope.base(), parts[0], parts[1:])
		}},
	}
	maps.Copy(all, pureFunctions())
	return all
}

// resourceID takes an optional subscription and group, a type, and names.
func (e *evaluator) resourceID(args []any) (any, error) {
	parts := texts(args)
	scope := e.scope
	at := slices.IndexFunc(parts, func(part string) bool { return strings.Contains(part, "/") })
	switch at {
	case 0:
	case 1:
		scope.Group = parts[0]
	case 2:
		scope.Subscription = parts[0]
		scope.Group = parts[1]
	default:
		return nil, errors.New("the template function 'resourceId' needs a fully qualified resource type")
	}
	return idBelow(scope.base(), parts[at], parts[at+1:])
}

func (e *evaluator) reference(args []any) (any, error) {
	target := args[0].(string)
	if e.lookup == nil {
		// An id with an api-version may be of any resource, and implies no order.
		if len(args) == 1 || !strings.HasPrefix(target, "/") {
			e.awaited = append(e.awaited, target)
		}
		return nil, errDeferred
	}
	if found := e.find(target); len(found) > 0 {
		target = e.Resources[found[0]].ID
	}
	body, err := e.lookup(target)
	if err != nil || len(args) > 2 && strings.EqualFold(args[2].(string), "Full") {
		return body, err
	}
	return body.Object("properties"), nil
}

func (e *evaluator) copyIndex(args []any) (any, error) {
	if e.loop.name == "" {
		return nil, errors.New("the template function 'copyIndex' is not expected at this location")
	}
	position := float64(e.loop.index)
	for _, arg := range args {
		if offset, ok := arg.(float64); ok {
			position += offset
		} else if !strings.EqualFold(display(arg), e.loop.name) {
			return nil, fmt.Errorf("the copy loop '%s' is not found", display(arg))
		}
	}
	return position, nil
}
