package arm

import (
	"fmt"
	"strings"
	"time"

	"azrig/internal/list"
)

// String is a string in a template: text or an expression. Only [Text] makes
// one from arbitrary input, so users' text can never be evaluated.
type String struct {
	value      string
	expression bool
}

// Text returns a String that Azure reads as exactly s.
func Text(s string) String { return String{value: s} }

// Call returns the expression that calls a template function.
func Call(function string, args ...String) String {
	operands := list.Map(args, String.operand)
	return String{value: function + "(" + strings.Join(operands, ", ") + ")", expression: true}
}

// Texts applies [Text] to each value.
func Texts(values ...string) []String { return list.Map(values, Text) }

// ResourceID returns the expression for a resource's id. An empty group is the
// one deployed to. A child resource has a name for each level.
func ResourceID(group, resourceType string, names ...string) String {
	args := append([]string{resourceType}, names...)
	if group != "" {
		args = append([]string{group}, args...)
	}
	return Call("resourceId", Texts(args...)...)
}

// GroupID returns the expression for the id of the group deployed to.
func GroupID() String { return Call("resourceGroup").member("id") }

// SubscriptionScope returns the expression for the subscription's resource id.
func SubscriptionScope() String { return Call("subscription").member("id") }

// PrivateAddress returns the expression for a VM's private address. The VM
// need not be in the template.
func PrivateAddress(vm string) String {
	nic := ResourceID("", TypeInterface, vm+InterfaceSuffix)
	return Call("reference", nic, Text(networkAPI)).member("ipConfigurations[0].properties.privateIPAddress")
}

// Principal returns the expression for the id of a machine's own identity. The
// machine need not be in the template.
func Principal(machine Resource) String {
	return Call("reference", machine.ID(), Text(machine.APIVersion), Text("Full")).member("identity.principalId")
}

// Subscription returns the expression for the id of the subscription deployed to.
func Subscription() String { return Call("subscription").member("subscriptionId") }

// Tenant returns the expression for the id of the subscription's directory.
func Tenant() String { return Call("subscription").member("tenantId") }

// Duration writes whole seconds in ISO 8601.
func Duration(d time.Duration) string { return fmt.Sprintf("PT%dS", d/time.Second) }

// EveryZone returns the expression for the zones in which a region offers
// public addresses, which may be none.
func EveryZone(location string) String {
	return Call("pickZones", Text("Microsoft.Network"), Text("publicIPAddresses"), Text(location), String{value: "3", expression: true})
}

func (s String) member(path string) String {
	return String{value: s.value + "." + path, expression: true}
}

// String returns the text, or the expression's source.
func (s String) String() string { return s.value }

func (s String) operand() string {
	if s.expression {
		return s.value
	}
	return "'" + strings.ReplaceAll(s.value, "'", "''") + "'"
}

// MarshalText writes s as a template holds it. Azure evaluates whatever both
// starts and ends with a bracket, and takes the escape off only such strings.
func (s String) MarshalText() ([]byte, error) {
	switch {
	case s.expression:
		return []byte("[" + s.value + "]"), nil
	case strings.HasPrefix(s.value, "[") && strings.HasSuffix(s.value, "]"):
		return []byte("[" + s.value), nil
	}
	return []byte(s.value), nil
}

// UnmarshalText reads a value from one of Azure's answers, where all is text.
func (s *String) UnmarshalText(text []byte) error {
	*s = Text(string(text))
	return nil
}
