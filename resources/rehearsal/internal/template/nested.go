package template

import (
	"errors"
	"fmt"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
)

const innerTemplate = "properties.template"

// definition evaluates a resource. A nested template with a scope of its own
// is left for its own deployment to evaluate.
func (e *evaluator) definition(source document.Object) (document.Object, error) {
	if !source.Is("type", arm.TypeDeployment) || !source.Is("properties.expressionEvaluationOptions.scope", "inner") {
		return e.object(source)
	}
	outer := source.Clone()
	outer.Delete(innerTemplate)
	body, err := e.object(outer)
	if body != nil {
		body.Set(innerTemplate, source.Get(innerTemplate))
	}
	return body, err
}

// scopeOf returns where a resource goes. Only a nested deployment can leave the
// template's own scope.
func (t *Template) scopeOf(body document.Object) (Scope, error) {
	scope := t.scope
	switch moved := body.Has("resourceGroup") || body.Has("subscriptionId"); {
	case !moved:
		return scope, nil
	case !body.Is("type", arm.TypeDeployment):
		return scope, errors.New("only a nested deployment can have a 'resourceGroup' or a 'subscriptionId'")
	case body.Has("subscriptionId"):
		scope.Subscription = body.Text("subscriptionId")
	}
	scope.Group = body.Text("resourceGroup")
	return scope, nil
}

// identify returns a resource's id. With a "scope" it extends another resource.
func (t *Template) identify(body document.Object) (string, error) {
	scope, err := t.scopeOf(body)
	if err != nil {
		return "", err
	}
	base := scope.base()
	switch extended := body.Text("scope"); {
	case !body.Has("scope"):
	case body.Is("type", arm.TypeDeployment):
		return "", unsupported("a nested deployment with a 'scope'")
	case !strings.HasPrefix(extended, "/"):
		base += "/providers/" + extended
	case arm.OneOf(extended, base) || arm.Within(extended, base):
		base = extended
	default:
		return "", fmt.Errorf("its scope '%s' is outside that of the deployment, so it needs a nested deployment", extended)
	}
	return idBelow(base, body.Text("type"), strings.Split(body.Text("name"), "/"))
}
