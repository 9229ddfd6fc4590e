// Package template evaluates ARM templates. It does no I/O, and refuses by name
// whatever it cannot evaluate. Start with [Parse].
package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
)

// ARM's limits.
const (
	maxResources     = 800
	maxParameters    = 256
	maxVariables     = 256
	maxOutputs       = 64
	maxExpression    = 24576
	maxTemplateBytes = 4 << 20
	maxResourceBytes = 1 << 20
)

// Template is a checked template with its parameters. It is for one goroutine.
type Template struct {
	// Resources are in template order, with loops expanded, and without those
	// whose condition is false.
	Resources []Resource
	// Parameters are as a deployment's history shows them, without secrets.
	Parameters document.Object

	scope             Scope
	source, arguments document.Object
	functions         map[string]function
	bindings          map[string]binding
	// omitted are the resources whose condition is false.
	omitted []Resource
}

// Lookup returns a deployed resource for reference(). Its error is passed on.
type Lookup func(id string) (document.Object, error)

// Parse checks all that can be known before anything is deployed. The
// arguments are a deployment's "parameters".
func Parse(source, arguments document.Object, scope Scope) (*Template, error) {
	t := &Template{
		Parameters: document.Object{},
		scope:      scope, source: source, arguments: arguments,
		functions: scope.functions(), bindings: map[string]binding{},
	}
	for _, stage := range []func() error{t.checkOutline, t.bind, t.expand, t.link, t.checkCycles, t.checkOutputs} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *Template) checkOutline() error {
	required := []string{"$schema", "contentVersion", "resources"}
	known := append([]string{"parameters", "variables", "outputs", "metadata"}, required...)
	for _, name := range t.source.Keys() {
		if !slices.Contains(known, name) {
			return unsupported(fmt.Sprintf("the template element '%s'", name))
		}
	}
	for _, name := range required {
		if !t.source.Has(name) {
			return fmt.Errorf("required property '%s' not found in the template", name)
		}
	}
	if items, ok := t.source.Get("resources").([]any); !ok || len(items) != len(t.source.Objects("resources")) {
		return errors.New("the template's 'resources' must be an array of objects")
	}
	return errors.Join(
		limit("parameters", len(t.source.Object("parameters")), maxParameters),
		limit("variables", len(t.source.Object("variables")), maxVariables),
		limit("outputs", len(t.source.Object("outputs")), maxOutputs),
		limit("bytes", len(encode(t.source)), maxTemplateBytes))
}

func limit(what string, count, most int) error {
	if count > most {
		return fmt.Errorf("the number of template %s limit exceeded. Limit: '%d' and actual: '%d'", what, most, count)
	}
	return nil
}

func (t *Template) checkOutputs() error {
	e := &evaluator{Template: t}
	if _, err := e.object(t.source.Object("outputs")); err != nil && !errors.Is(err, errDeferred) {
		return err
	}
	_, err := t.resolve(e.awaited)
	return err
}

// Outputs evaluates the outputs, once every resource is deployed.
func (t *Template) Outputs(lookup Lookup) (document.Object, error) {
	outputs, err := (&evaluator{Template: t, lookup: lookup}).object(t.source.Object("outputs"))
	if err != nil {
		return nil, err
	}
	for _, name := range outputs.Keys() {
		output := document.AsObject(outputs[name])
		if !hasType(output.Get("value"), output.Text("type")) {
			return nil, fmt.Errorf("the template output '%s' is not of type '%s'", name, output.Text("type"))
		}
		outputs[name] = typed(output.Text("type"), output.Get("value"))
	}
	return outputs, nil
}

// Body evaluates a resource's definition, once its dependencies are deployed.
func (t *Template) Body(r Resource, lookup Lookup) (document.Object, error) {
	body, err := (&evaluator{Template: t, loop: r.loop, lookup: lookup}).definition(r.source)
	body = body.Clone() // values of variables are shared between resources
	body.Delete("apiVersion", "dependsOn", "condition", "comments", "scope", "resourceGroup", "subscriptionId")
	return body, err
}

func (t *Template) checkCycles() error {
	done := make([]bool, len(t.Resources))
	var visit func(path []int, i int) error
	visit = func(path []int, i int) error {
		if at := slices.Index(path, i); at >= 0 {
			names := arm.Map(append(path[at:], i), func(member int) string { return t.Resources[member].Name })
			return fmt.Errorf("circular dependency detected: %s", strings.Join(names, " -> "))
		}
		for _, next := range t.Resources[i].DependsOn {
			if done[next] {
				continue
			}
			if err := visit(append(path, i), next); err != nil {
				return err
			}
		}
		done[i] = true
		return nil
	}
	for i := range t.Resources {
		if err := visit(nil, i); err != nil {
			return err
		}
	}
	return nil
}
