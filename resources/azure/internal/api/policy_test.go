package api

import (
	"fmt"
	"strings"
	"testing"

	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/resources/internal/arm"
)

// The answers here are model-written, in the forms that Azure's documents show.
func TestADenialNamesItsPolicyAndTheKey(t *testing.T) {
	field := func(path, value string) string {
		return fmt.Sprintf(`{"path":%q,"expressionValue":%s,"operator":"Equals"}`, path, value)
	}
	violated := func(expressions ...string) string {
		return `{"type":"PolicyViolation","info":{"policyDefinitionDisplayName":"Rule","policyAssignmentDisplayName":"Site",
			"evaluationDetails":{"evaluatedExpressions":[` + strings.Join(expressions, ",") + `]}}}`
	}
	denial := func(message string, violations ...string) string {
		return fmt.Sprintf(`{"error":{"code":"InvalidTemplateDeployment","message":"See details.","details":[
			{"code":"RequestDisallowedByPolicy","target":"data","message":%q,"additionalInfo":[%s]}]}}`, message, strings.Join(violations, ","))
	}
	account := field("type", `"Microsoft.Storage/storageAccounts"`)
	const by = `denied by the policy "Rule", assigned as "Site"`
	for _, c := range []struct{ name, answer, want string }{
		{
			"a property, beside conditions that say where the rule applies",
			denial("", violated(account, field("tags[exempt]", "null"), field("location", `"eastus"`), field("properties.allowSharedKeyAccess", "true"))),
			"storageAccounts/data shared_key: " + by + ", as properties.allowSharedKeyAccess is true",
		},
		{
			"two policies",
			denial("", violated(field("tags[owner]", "null")), violated(`{"path":"location","expressionValue":"eastus","targetValue":[ "westus" ],"operator":"NotIn"}`)),
			"resources/data azure_tags: " + by + ", as tags[owner] is not set\nresources/data location: " + by + `, as location is "eastus" and not ["westus"]`,
		},
		{
			"a property without a key", denial("", violated(account, field("properties.minimumTlsVersion", `"TLS1_2"`))),
			"storageAccounts/data arm: " + by + `, as properties.minimumTlsVersion is "TLS1_2"`,
		},
		{
			"a property that arm does not reach", denial("", violated(field("type", `"Microsoft.Network/networkInterfaces"`), field("properties.enableIPForwarding", "true"))),
			"networkInterfaces/data : " + by + ", as properties.enableIPForwarding is true",
		},
		{
			"a secret", denial("", violated(field("properties.osProfile.customData", `"c2VjcmV0"`))),
			"resources/data : " + by + ", as properties.osProfile.customData is set",
		},
		{
			"a rule on no field", denial("", violated(account, `{"expression":"[length(field('x'))]","expressionValue":0}`)),
			"storageAccounts/data : " + by,
		},
		{
			"the owner's text", denial("Resource 'data' was disallowed by policy. Reasons: 'Ask the platform team.'. See error details for policy resource IDs.", violated()),
			"resources/data : " + by + `; its owner says "Ask the platform team."`,
		},
		{
			"identifiers alone", denial(`Resource 'data' was disallowed by policy. Policy identifiers: '[{"policyAssignment":{"name":"Site"},"policyDefinition":{"name":"Rule"}}]'.`),
			"resources/data : " + by,
		},
		{"no names at all", denial("Disallowed."), "deployments/d : Disallowed."},
	} {
		got := list.Map(ParseFailures([]byte(c.answer), arm.TypeDeployment, "d"), func(f azure.Failure) string {
			return azure.Label(f.ResourceType, f.ResourceName) + " " + f.Key + ": " + f.Message
		})
		if strings.Join(got, "\n") != c.want {
			t.Errorf("%s:\n got %q\nwant %q", c.name, got, c.want)
		}
	}
}
