package arm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/resources/internal/armjson"
)

// VersionTag holds the API version of a [Resource.Generic] one, which marks it as such.
const VersionTag = "azrig-api-version"

// MergePrefix starts the name of each securestring parameter that a [Resource.Merge] reads.
const MergePrefix = "_arm_"

// MarshalJSON writes the resource with its Merge laid over it.
func (r Resource) MarshalJSON() ([]byte, error) {
	type plain Resource
	if r.Generic && !r.Tracked() {
		r.Tags = nil // the group keeps them
	}
	data, err := marshalUnescaped(plain(r))
	if err != nil || r.Merge == nil {
		return data, err
	}
	var definition armjson.Object
	if err := json.Unmarshal(data, &definition); err != nil {
		return nil, err
	}
	maps.DeleteFunc(definition, func(_ string, v any) bool { return v == nil })
	return marshalUnescaped(armjson.Merge(definition, r.Merge))
}

// marshalUnescaped leaves the escaping of HTML to the encoder around it.
func marshalUnescaped(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return out.Bytes(), err
}

// Written returns s as a template holds it.
func (s String) Written() string {
	text, _ := s.MarshalText() // which cannot fail
	return string(text)
}

// TakesTags reports whether Azure gives tags and a location to a type that an
// arm_resource names. Few children have them, and nothing that extends another resource.
func TakesTags(resourceType string) bool {
	if t := TypeOf(resourceType); t.Deletion > 0 {
		return !t.Has(Untagged)
	}
	name := strings.ToLower(resourceType)
	extends := slices.ContainsFunc([]string{
		"microsoft.authorization/", "microsoft.consumption/", "microsoft.costmanagement/", "microsoft.eventgrid/eventsubscriptions",
		"microsoft.insights/diagnosticsettings", "microsoft.insights/datacollectionruleassociations", "microsoft.maintenance/configurationassignments",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	ofVM := name == strings.ToLower(TypeVM+"/extensions") || name == strings.ToLower(TypeVM+"/runCommands")
	return ofVM || !extends && strings.Count(name, "/") == 1
}

// IsWriteOnly reports whether a member is one that Azure takes, and leaves out of its answers.
func IsWriteOnly(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "password") || slices.Contains([]string{"userdata", "customdata", "protectedsettings", "protectedparameters"}, name)
}

// MergeRule returns the rule for a change to a member that only a Merge gives.
// Where the table knows of none, Azure is left to take or refuse it.
func MergeRule(resourceType, place string) Rule {
	within := func(path string) bool {
		return strings.HasPrefix(strings.ToLower(place)+".", strings.ToLower(path)+".")
	}
	switch {
	case resourceType == TypeScaleSet && within("properties.virtualMachineProfile"):
		return WhileEmpty
	case resourceType == TypeVM && within("properties.osProfile"):
		return Fixed
	case resourceType == TypeVM && within("properties.hardwareProfile"):
		return Restarts
	case resourceType == TypeStorageAccount && slices.ContainsFunc(at("kind", "properties.isHnsEnabled", "properties.isNfsV3Enabled"), within):
		return Fixed
	}
	return InPlace
}

// Rewrite gives the resource the properties, zones, SKU and identity of a
// decoded definition, which may have members that no type here has.
func (r *Resource) Rewrite(definition map[string]any) error {
	var parts struct {
		Zones      []String
		SKU        *SKU
		Identity   *Identity
		Properties map[string]any // with strings as a template holds them
	}
	data, err := json.Marshal(definition)
	if err == nil {
		err = json.Unmarshal(data, &parts)
	}
	if err != nil {
		return fmt.Errorf("reading the definition of %s: %w", r.Name, err)
	}
	r.Zones = Zones{List: parts.Zones}
	r.SKU = parts.SKU
	r.Identity = parts.Identity
	r.Properties = parts.Properties
	return nil
}
