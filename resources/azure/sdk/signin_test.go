package sdk

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func signOut(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AZURE_") {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("AZURE_CONFIG_DIR", t.TempDir())
}

func TestSubscriptionIsTheConfigsThenTheEnvironmentsThenTheCLIs(t *testing.T) {
	signOut(t)
	id := func(digit string) string { return strings.ReplaceAll(testSubscription, "0", digit) }
	chosen := func(configured string) string {
		c, err := NewClient(Options{Subscription: configured, Token: func(context.Context) (string, error) { return "t", nil }})
		if err != nil {
			return err.Error()
		}
		return c.Subscription()
	}
	says(t, chosen(""), "no Azure subscription", "az login")
	profile := filepath.Join(os.Getenv("AZURE_CONFIG_DIR"), "azureProfile.json")
	must(t, os.WriteFile(profile, []byte("{"), 0o600))
	says(t, chosen(""), profile)
	must(t, os.WriteFile(profile, fmt.Appendf(nil, "\ufeff"+`{"subscriptions":[{"id":%q},{"id":%q,"isDefault":true}]}`, id("1"), id("2")), 0o600))
	equal(t, id("2"), chosen(""))
	t.Setenv("AZURE_SUBSCRIPTION_ID", id("3"))
	equal(t, id("3"), chosen(""))
	equal(t, id("4"), chosen(id("4")))
	says(t, chosen("Pay-As-You-Go"), "is not an id")
}
