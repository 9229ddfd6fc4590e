package armschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"azrig/internal/review"
)

// Check returns an error if the schema of the type does not allow the definition.
func (v *Validator) Check(w review.Write) error {
	schema, err := v.schema(w.Type, w.APIVersion)
	if schema == nil {
		return err
	}
	body, err := plain(w.Body)
	if err != nil {
		return err
	}
	present, err := plain(w.Present)
	if err != nil {
		return err
	}
	maps.Copy(body, object{"type": w.Type, "apiVersion": w.APIVersion, "name": w.Name})
	err = schema.Validate(body)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		dropEchoes(invalid, body, present)
		return schema.Validate(body)
	}
	return err
}

// plain returns a copy that has only JSON's own types, and no null, which Azure takes as left out.
func plain(doc object) (object, error) {
	data, err := json.Marshal(doc)
	if err != nil || doc == nil {
		return object{}, err
	}
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	dropNulls(decoded)
	return descend(decoded), err
}

func dropNulls(node any) {
	switch n := node.(type) {
	case []any:
		for _, child := range n {
			dropNulls(child)
		}
	case object:
		maps.DeleteFunc(n, func(_ string, child any) bool { return child == nil })
		for _, child := range n {
			dropNulls(child)
		}
	}
}

// dropEchoes removes from the body each unlisted property that the present resource has too.
func dropEchoes(invalid *jsonschema.ValidationError, body, present object) {
	if unlisted, ok := invalid.ErrorKind.(*kind.AdditionalProperties); ok {
		for _, name := range unlisted.Properties {
			if has(present, append(slices.Clone(invalid.InstanceLocation), name)) {
				delete(objectAt(body, invalid.InstanceLocation), name)
			}
		}
	}
	for _, cause := range invalid.Causes {
		dropEchoes(cause, body, present)
	}
}

// has lets any item of an array stand for the one that the path names.
func has(node any, path []string) bool {
	if len(path) == 0 {
		return node != nil
	}
	if items, isArray := node.([]any); isArray {
		return slices.ContainsFunc(items, func(item any) bool { return has(item, path[1:]) })
	}
	return has(descend(node)[path[0]], path[1:])
}

func objectAt(node any, path []string) object {
	for _, step := range path {
		if items, isArray := node.([]any); isArray {
			index, _ := strconv.Atoi(step) // the validator wrote it
			node = items[index]
		} else {
			node = descend(node)[step]
		}
	}
	return descend(node)
}
