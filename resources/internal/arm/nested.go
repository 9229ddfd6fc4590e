package arm

import (
	"crypto/sha256"
	"fmt"
	"path"
)

const (
	groupSchema        = "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#"
	subscriptionSchema = "https://schema.management.azure.com/schemas/2018-05-01/subscriptionDeploymentTemplate.json#"
	contentVersion     = "1.0.0.0"
	// nestedAPI is not in the table of types, since the SDK's own stands for requests.
	nestedAPI = "2025-04-01"
)

// deployment is a nested deployment. Its expressions are evaluated in the
// template around it.
type deployment struct {
	Mode     string   `json:"mode"`
	Template Template `json:"template"`
}

// nest returns r, or the deployment that takes it out of the group deployed to.
func nest(r Resource) Resource {
	if r.Group == (String{}) && r.Scope == (String{}) {
		return r
	}
	inner := r
	inner.Group = String{}
	inner.DependsOn = nil
	t := Template{Schema: groupSchema, ContentVersion: contentVersion, Resources: []Resource{inner}}
	if r.Scope != (String{}) {
		t.Schema = subscriptionSchema
	}
	sum := sha256.Sum256([]byte(r.Name.value))
	outer := NewResource(TypeDeployment, fmt.Sprintf("azrig-%s-%x", path.Base(r.Type), sum[:6]), deployment{Mode: "Incremental", Template: t})
	outer.APIVersion = nestedAPI
	outer.Group = r.Group
	outer.DependsOn = r.DependsOn
	if r.Scope != (String{}) {
		// A subscription ties a deployment's name to its first location, for all its groups.
		outer.Location = Call("resourceGroup").member("location")
		outer.Name = Call("concat", outer.Name, Text("-"), Call("uniqueString", GroupID(), outer.Location))
		outer.Subscription = Subscription()
	}
	return outer
}
