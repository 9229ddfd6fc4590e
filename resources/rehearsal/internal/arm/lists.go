package arm

import (
	"encoding/json"
	"slices"

	"azrig/resources/rehearsal/internal/document"
)

// Primary returns the object that is marked as primary, or else the first.
func Primary(objects []document.Object) document.Object {
	if len(objects) == 0 {
		return nil
	}
	return objects[max(0, slices.IndexFunc(objects, func(o document.Object) bool { return o.Bool("properties.primary") }))]
}

// Named returns the object with this name, or nil.
func Named(objects []document.Object, name string) document.Object {
	for _, object := range objects {
		if object.Is("name", name) {
			return object
		}
	}
	return nil
}

// Map returns what convert makes of each item. The result is never nil, so it is [] in JSON.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Filter returns the items that keep accepts, in a slice of their own that is never nil.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(append([]T{}, items...), func(item T) bool { return !keep(item) })
}

// Same compares JSON values in any letter case.
func Same(a, b any) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && Key(string(x)) == Key(string(y))
}
