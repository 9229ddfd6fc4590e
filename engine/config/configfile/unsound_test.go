package configfile

import (
	"testing"

	"azrig/engine/config"
)

// The template relies on the loader to refuse these.
func TestSettingsThatMakeNoTemplate(t *testing.T) {
	const netApp = `"storage": {"n": {"type": "anf", "subnet": "compute", "pools": {}`
	checkMistakes(t, "unsound", config.Options{}, []mistake{
		{"no image", hclWith("", `image     = "pub:offer:sku:latest"`, "")},
		{"negative count", hclWith("", "instances = 2", "instances = -1")},
		{"unknown kind", jsonWith("", "", `"vmss"`, `"pool"`)},
		{"unknown scope", withHead(`"managed_identity": {"scope": "all"}`)},
		{"SSH port", withTop(`"ssh_port": 70000`)},
		{"new network in another group", hclWith("", `network "net" {`, "network \"net\" {\nresource_group = \"other\"\nexisting = false")},
		{"domain without a password", withTop(netApp + `, "joindomain": "hpc.local", "ad_server": "head", "ad_username": "ops"}}`)},
		{"NetApp without a network", files{"config.json": `{"location": "westeurope", "resource_group": "rg", "admin_user": "hpcadmin", ` + netApp + `}}}`}},
		{"private account with arm and no network", files{"main.hcl": `cluster "c" {
			location = "westeurope"
			resource_group = "rg"
			admin_user = "hpcadmin"
		}
		storage_account "store" {
			private = true
			arm = { properties = { isHnsEnabled = true } }
		}
		`}},
	})
}
