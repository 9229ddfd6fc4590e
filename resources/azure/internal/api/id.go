package api

import (
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/azure"
)

// SubscriptionID returns the subscription's resource id.
func (c *Client) SubscriptionID() string { return "/subscriptions/" + c.Subscription }

// GroupID returns a group's resource id.
func (c *Client) GroupID(group string) string { return c.SubscriptionID() + "/resourceGroups/" + group }

// ResourceID takes a child's name as a template has it: parent/child.
func (c *Client) ResourceID(group, resourceType, name string) string {
	types := strings.Split(resourceType, "/")
	names := strings.SplitN(name, "/", strings.Count(resourceType, "/"))
	id := c.GroupID(group) + "/providers/" + types[0]
	for i, name := range names {
		id += "/" + types[i+1] + "/" + name
	}
	return id
}

// Key identifies a resource within its group, in any letter case.
func Key(resourceType, name string) string { return strings.ToLower(resourceType + "/" + name) }

// TypeAt returns, in lower case, the type that a path of Resource Manager's is about.
func TypeAt(path string) string {
	var types []string
	segments := strings.Split(strings.ToLower(path), "/")
	for i := 1; i < len(segments); i += 2 {
		if segments[i] == "providers" && i+1 < len(segments) {
			types = []string{segments[i+1]}
		} else if types != nil {
			types = append(types, segments[i])
		}
	}
	return strings.Join(types, "/")
}

// topLevelID matches a resource's id as far as its outermost parent.
var topLevelID = pattern.New(`(?i)/subscriptions/([^/]+)/resourceGroups/([^/]+)/providers/([^/]+/[^/]+)/([^/\s]+)`)

// Holder is a resource that has an address in a subnet.
type Holder struct{ Subscription, Group, ResourceType, Name string }

// HolderIn finds a holder's id, or that of one of its parts, in a text.
func HolderIn(text string) (Holder, bool) {
	parts := topLevelID.FindStringSubmatch(text)
	if parts == nil {
		return Holder{}, false
	}
	return Holder{parts[1], parts[2], parts[3], parts[4]}, true
}

func (h Holder) String() string { return azure.Label(h.ResourceType, h.Name) + " in group " + h.Group }
