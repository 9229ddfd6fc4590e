package sdk

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/resources"
)

func TestCloudIsTheOptionsThenTheEnvironmentsThenTheCLIs(t *testing.T) {
	signOut(t)
	hosts := func(name string) string {
		s := newStub(t)
		c, err := NewClient(Options{Subscription: testSubscription, Cloud: name, Transport: s, Token: func(context.Context) (string, error) { return "t", nil }})
		if err != nil {
			return err.Error()
		}
		_, err = c.Inventory(t.Context(), testCluster())
		must(t, err)
		_, _ = c.Lookup(t.Context(), testCluster(), resources.Lookup{Kind: resources.VaultSecret, Name: "safe", Item: "pw"})
		return strings.Join(s.requests, " ")
	}
	write := func(name, text string) {
		must(t, os.WriteFile(filepath.Join(os.Getenv("AZURE_CONFIG_DIR"), name), []byte(text), 0o600))
	}
	says(t, hosts(""), "//management.azure.com/", "//safe.vault.azure.net/")
	write("config", "[core]\r\nname = x\r\n[cloud]\r\nname = AzureChinaCloud\r\n")
	says(t, hosts(""), "//management.chinacloudapi.cn/", "//safe.vault.azure.cn/")
	write("azureProfile.json", `{"subscriptions":[{"id":"`+testSubscription+`","environmentName":"AzureUSGovernment"}]}`)
	says(t, hosts(""), "//management.usgovcloudapi.net/", "//safe.vault.usgovcloudapi.net/")
	t.Setenv("AZURE_CLOUD_NAME", "azurecloud")
	says(t, hosts(""), "//management.azure.com/")
	says(t, hosts("china"), "//management.chinacloudapi.cn/")
	says(t, hosts("Mars"), `unknown Azure cloud "Mars"`, "AzureUSGovernment")
}
