package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/azure"
	"azrig/resources/internal/arm"
)

const policyCode = "RequestDisallowedByPolicy"

// The two forms of a denial's message.
var (
	policyReasons     = pattern.New(`(?s)Reasons: '?(.*?)'?\.? See error details`)
	policyIdentifiers = pattern.New(`(?s)Policy identifiers: '(\[.*\])'`)
)

// violation is the additional information on one policy that denies a resource.
type violation struct {
	Type string
	Info struct {
		PolicyDefinitionDisplayName, PolicyDefinitionID string
		PolicyAssignmentDisplayName, PolicyAssignmentID string
		EvaluationDetails                               struct{ EvaluatedExpressions []expression }
	}
}

// expression is one condition of a policy's rule, as Azure evaluated it. One on no field has no Path.
type expression struct {
	Path, Operator               string
	ExpressionValue, TargetValue json.RawMessage
}

// denials returns a cause for each policy that a fault names, or none if it is no such denial.
func (f fault) denials() (all []cause) {
	if f.Code != policyCode {
		return nil
	}
	for _, v := range f.violations() {
		info := v.Info
		expressions := info.EvaluationDetails.EvaluatedExpressions
		c := cause{code: policyCode, target: f.Target, policy: cmp.Or(info.PolicyDefinitionDisplayName, info.PolicyDefinitionID, info.PolicyAssignmentID)}
		if i := slices.IndexFunc(expressions, func(e expression) bool { return e.Path == "type" }); i >= 0 {
			_ = json.Unmarshal(expressions[i].ExpressionValue, &c.targetType) // it stays unknown
		}
		c.message = fmt.Sprintf("denied by the policy %q", c.policy)
		if assignment := cmp.Or(info.PolicyAssignmentDisplayName, info.PolicyAssignmentID); assignment != "" && assignment != c.policy {
			c.message += fmt.Sprintf(", assigned as %q", assignment)
		}
		if decisive := decisiveOf(expressions); decisive != nil {
			c.path = decisive.Path
			c.message += ", as " + decisive.String()
		}
		if reasons := policyReasons.FindStringSubmatch(string(f.Message)); reasons != nil {
			c.message += fmt.Sprintf("; its owner says %q", reasons[1])
		}
		all = append(all, c)
	}
	return all
}

// violations falls back on the names in the message, which is all that some answers have.
func (f fault) violations() []violation {
	all := slices.DeleteFunc(slices.Clone(f.AdditionalInfo), func(v violation) bool { return v.Type != "PolicyViolation" })
	listed := policyIdentifiers.FindStringSubmatch(string(f.Message))
	if len(all) > 0 || listed == nil {
		return all
	}
	var identifiers []struct{ PolicyAssignment, PolicyDefinition struct{ Name string } }
	_ = json.Unmarshal([]byte(listed[1]), &identifiers) // otherwise the message is shown as it is
	for _, identifier := range identifiers {
		var v violation
		v.Info.PolicyDefinitionDisplayName = identifier.PolicyDefinition.Name
		v.Info.PolicyAssignmentDisplayName = identifier.PolicyAssignment.Name
		all = append(all, v)
	}
	return all
}

// decisiveOf returns the condition that a rule is most likely about, or nil. Those on tags,
// the location and the type may only say to which resources it applies.
func decisiveOf(expressions []expression) *expression {
	rank := func(e expression) int {
		return slices.IndexFunc([]string{"tags", "location", "type"}, func(field string) bool { return HasPrefixFold(e.Path, field) })
	}
	fields := slices.DeleteFunc(slices.Clone(expressions), func(e expression) bool { return e.Path == "" })
	if len(fields) == 0 || len(fields) < len(expressions) && !slices.ContainsFunc(fields, func(e expression) bool { return e.Path != "type" }) {
		return nil
	}
	return new(slices.MinFunc(fields, func(a, b expression) int { return cmp.Compare(rank(a), rank(b)) }))
}

func (e expression) String() string {
	value := string(e.ExpressionValue)
	switch lower := strings.ToLower(e.Path); {
	case value == "" || value == "null":
		return e.Path + " is not set"
	case strings.HasSuffix(lower, "password"), strings.HasSuffix(lower, "customdata"), strings.HasSuffix(lower, ".id"):
		return e.Path + " is set"
	case strings.EqualFold(e.Operator, "NotIn"), strings.EqualFold(e.Operator, "NotEquals"):
		return fmt.Sprintf("%s is %s and not %s", e.Path, compact(e.ExpressionValue), compact(e.TargetValue))
	}
	return e.Path + " is " + compact(e.ExpressionValue)
}

func compact(value json.RawMessage) string {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return string(text)
}

// denial returns the failure for a policy's denial. A deployment's is that of the resource which it names.
func (c cause) denial(resourceType, name string) azure.Failure {
	if resourceType == arm.TypeDeployment && c.target != "" {
		resourceType = cmp.Or(c.targetType, "resources")
		name = c.target
	}
	f := azure.Failure{ResourceType: resourceType, ResourceName: name, Code: c.code, Message: c.message, Policy: c.policy}
	f.Key, f.Remedy = satisfyingKey(resourceType, name, c.path)
	return f
}

// satisfyingKey returns the key of the config that governs a path of a resource, if there is one, and what to do.
func satisfyingKey(resourceType, name, path string) (key, remedy string) {
	machines := []string{arm.TypeVM, arm.TypeScaleSet}
	storage := []string{arm.TypeStorageAccount}
	if tag, isTag := strings.CutPrefix(path, "tags"); isTag {
		return "azure_tags", fmt.Sprintf("give the cluster's azure_tags the tag %s, which then goes on the group and on every resource", cmp.Or(strings.Trim(tag, `.[]'`), "that the policy asks for"))
	}
	if path == "type" && (strings.HasSuffix(name, "_nat") || strings.HasSuffix(name, "_nat"+arm.PublicIPSuffix)) {
		return "nat_gateway", "set nat_gateway = false in the network, and give its subnets a route to a firewall"
	}
	for _, known := range []struct {
		types             []string
		part, key, remedy string
	}{
		{[]string{arm.TypeInterface}, "publicipaddress", "public_ip", "remove public_ip, and reach the machines through a bastion block"},
		{[]string{arm.TypePublicIP}, "type", "public_ip", "remove public_ip, and reach the machines through a Bastion that exists, or from a peered network"},
		{[]string{arm.TypeSecurityGroup}, "sourceaddressprefix", "allow_from", "list in allow_from the addresses that may connect"},
		{storage, "allowsharedkeyaccess", "shared_key", "set shared_key = false in the storage_account"},
		{storage, "publicnetworkaccess", "private", "set private = true in the storage_account"},
		{storage, "networkacls", "private", "set private = true in the storage_account"},
		{storage, "sku.name", "sku", "choose a sku that the policy allows"},
		{machines, "encryptionathost", "encryption_at_host", "set encryption_at_host = true on the machine"},
		{machines, "diskencryptionset", "disk_encryption_set", "set disk_encryption_set on the machine to the id of a set in its region"},
		{machines, "securityprofile.securitytype", "trusted_launch", "set trusted_launch = true on the machine"},
		{machines, "vmsize", "size", "choose a size that the policy allows"},
		{machines, "sku.name", "size", "choose a size that the policy allows"},
		{machines, "imagereference", "image", "choose an image that the policy allows"},
	} {
		if ContainsFold(known.types, resourceType) && strings.Contains(strings.ToLower(path), known.part) {
			return known.key, known.remedy
		}
	}
	switch {
	case path == "location":
		return "location", "choose a location that the policy allows"
	case strings.HasPrefix(path, "properties.") && arm.TypeOf(resourceType).Has(arm.Main): // arm does not reach a block's lesser parts
		return "arm", "azrig has no key for that; set it with arm = { ... } in the resource's block, or ask the policy's owner for an exemption"
	}
	return "", azure.PolicyRemedy
}
