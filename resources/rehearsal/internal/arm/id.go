// Package arm has the words that every part of the local cloud shares with Azure
// Resource Manager: resource ids and types, requests, replies and errors. Start
// with [Request] and [Error]. It does no I/O.
package arm

import "strings"

// An id splits into "", "subscriptions", one, "resourceGroups", one,
// "providers" and a namespace, followed by pairs of a type and a name.
const (
	SubscriptionSegments = 3
	GroupSegments        = 5
)

// LastSegment returns the end of a path: of an id, the resource's own name.
func LastSegment(id string) string { return id[strings.LastIndex(id, "/")+1:] }

// Leading returns the first count segments of an id, of which the first is empty.
func Leading(id string, count int) string {
	segments := strings.Split(id, "/")
	return strings.Join(segments[:min(count, len(segments))], "/")
}

// SubscriptionID returns the id of the subscription that an id is in.
func SubscriptionID(id string) string { return Leading(id, SubscriptionSegments) }

// GroupID returns the id of the resource group that an id is in.
func GroupID(id string) string { return Leading(id, GroupSegments) }

// ContainerID returns the group that an id is in, or else its subscription.
func ContainerID(id string) string {
	if Within(id, SubscriptionID(id)+"/resourceGroups") {
		return GroupID(id)
	}
	return SubscriptionID(id)
}

// namespaceAt returns the index of an id's last namespace, or its length. Only
// a resource that extends another, such as a role assignment, has two.
func namespaceAt(segments []string) int {
	at := len(segments)
	for i := SubscriptionSegments; i < len(segments); i += 2 {
		if strings.EqualFold(segments[i], "providers") {
			at = i + 1
		}
	}
	return at
}

// ParentID returns the id of a child resource's parent, and otherwise "".
func ParentID(id string) string {
	segments := strings.Split(id, "/")
	if len(segments) <= namespaceAt(segments)+3 {
		return ""
	}
	return Leading(id, len(segments)-2)
}

// Within reports whether id is below ancestor.
func Within(id, ancestor string) bool {
	return len(id) > len(ancestor) && id[len(ancestor)] == '/' && strings.EqualFold(id[:len(ancestor)], ancestor)
}

// TypeAndName splits the id of a resource, or the path of a collection.
func TypeAndName(id string) (resourceType, name string) {
	segments := strings.Split(id, "/")
	namespace := namespaceAt(segments)
	if len(segments) <= namespace {
		return "", ""
	}
	segments = segments[namespace:]
	types := segments[:1:1]
	names := []string{}
	for i, segment := range segments[1:] {
		if i%2 == 0 {
			types = append(types, segment)
		} else {
			names = append(names, segment)
		}
	}
	return strings.Join(types, "/"), strings.Join(names, "/")
}

// TypeOf returns the resource type of an id, as the id spells it.
func TypeOf(id string) string {
	resourceType, _ := TypeAndName(id)
	return resourceType
}

// IsA reports whether an id is that of a resource of the type.
func IsA(id, resourceType string) bool { return strings.EqualFold(TypeOf(id), resourceType) }

// FromEnd returns a function that gives a path's segments, counting back from its last.
func FromEnd(path string) func(int) string {
	segments := strings.Split(path, "/")
	return func(n int) string { return segments[len(segments)-1-n] }
}

// Shape returns a path below a subscription with "*" for each name, and
// without the word "providers".
func Shape(path string) string {
	segments := strings.Split(path, "/")[SubscriptionSegments:]
	var parts []string
	for i, segment := range segments {
		switch {
		case i%2 == 1 && !strings.EqualFold(segments[i-1], "providers"):
			parts = append(parts, "*")
		case i%2 == 1 || !strings.EqualFold(segment, "providers"):
			parts = append(parts, segment)
		}
	}
	return Key(strings.Join(parts, "/"))
}

// ProviderOf returns the id of the provider that a resource or path belongs to.
func ProviderOf(id string) string {
	namespace, _, _ := strings.Cut(TypeOf(id), "/")
	return SubscriptionID(id) + "/providers/" + namespace
}

// TypeAt returns the type whose API version a path is asked with.
func TypeAt(path string) string {
	if strings.HasPrefix(Shape(path), "resourcegroups") && !strings.Contains(Key(path), "/providers/") {
		return TypeGroup
	}
	return TypeOf(path)
}
