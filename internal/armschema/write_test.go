package armschema

import (
	"strings"
	"testing"

	"azrig/internal/review"
	"azrig/internal/testenv"
)

func TestAWriteIsHeldToItsSchema(t *testing.T) {
	v := New(testenv.ReferenceData(t, "azure", "arm-schemas", "schemas"))
	group := func(rule object) object {
		properties := object{"access": "Allow", "direction": "Inbound", "protocol": "Tcp", "priority": 100}
		for name, value := range rule {
			properties[name] = value
		}
		return object{"location": "eastus", "properties": object{"securityRules": []object{{"name": "a", "properties": properties}}}}
	}
	for name, test := range map[string]struct {
		version       string
		rule, present object
		want          string
	}{
		"sound":               {},
		"a misspelling":       {rule: object{"priorty": 1}, want: "priorty"},
		"a wrong value":       {rule: object{"access": "Maybe"}, want: "access"},
		"a missing property":  {rule: object{"direction": nil}, want: "direction"},
		"read-only and new":   {rule: object{"provisioningState": "Succeeded"}, want: "provisioningState"},
		"read-only, as read":  {rule: object{"provisioningState": "Succeeded"}, present: group(object{"provisioningState": "Succeeded"})},
		"misspelt, over some": {rule: object{"priorty": 1}, present: group(nil), want: "priorty"},
		"another version":     {version: "2026-04-01", want: "no schema"},
	} {
		w := review.Write{Type: "Microsoft.Network/networkSecurityGroups", APIVersion: "2025-07-01", Name: "n", Body: group(test.rule), Present: test.present}
		if test.version != "" {
			w.APIVersion = test.version
		}
		err := v.Check(w)
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestAFolderWithoutSchemasPassesNothing(t *testing.T) {
	if err := New(t.TempDir()).Check(review.Write{Type: "Microsoft.Compute/images", APIVersion: "2025-11-01"}); err == nil {
		t.Error("it passed")
	}
}
