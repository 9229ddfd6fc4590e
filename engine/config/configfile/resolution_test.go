package configfile

import (
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/resources"
)

// argumentOf evaluates an expression as a step's argument. Azure answers with
// the macro's kind and, for a SAS or another secret, the text given for it.
func argumentOf(t *testing.T, expression, token, sas, secret string) (config.Value, config.Inputs) {
	t.Helper()
	text := `variable "token" { sensitive = true }
locals {
  pair = format("%s:%s",   "user",var.token)
}
` + strings.Replace(keyConfig, "KEYS", "args = ["+expression+"]", 1)
	text = strings.Replace(text, `{ admin_user = "me" }`, "{\nadmin_user = \"me\"\nlocation = \"westeurope\"\nresource_group = \"g\"\n}", 1)
	dir := files{"main.hcl": text, "values.json": `{"token": "` + token + `"}`}.write(t)
	c, diagnostics := Load("main.hcl", config.Options{WorkDir: dir, VarFiles: []string{"values.json"}})
	if c == nil {
		t.Fatal(diagnostics)
	}
	inputs, err := c.Steps[0].Inputs(config.Facts{Lookup: func(lookup resources.Lookup) (string, error) {
		if lookup.Kind == resources.SASKey {
			return sas, nil
		}
		return secret, nil
	}})
	equal(t, err, nil)
	return inputs.Args[0], inputs
}

func TestLayoutIsNoPartOfAFingerprint(t *testing.T) {
	tight, _ := argumentOf(t, `join("a b",[upper(local.pair),var.token])`, "t", "", "")
	loose, _ := argumentOf(t, "join(\"a b\", [ # why\n  upper( local.pair ),\n  var.token\n])", "t", "", "")
	other, _ := argumentOf(t, `join("ab",[upper(local.pair),var.token])`, "t", "", "")
	equal(t, tight.Fingerprint, loose.Fingerprint)
	equal(t, tight.Fingerprint == other.Fingerprint, false)
	equal(t, tight.Former, "@join(\"a b\",[upper(local.pair),var.token])\nlocal.pair = format(\"%s:%s\",   \"user\",var.token)@")
}

func TestSecretsCountByValueAndASASByReference(t *testing.T) {
	const sas, secret = `sas_token("store42", "data")`, `secret("vault", "name")`
	for expression, want := range map[string]string{
		`var.token`:                    "token",
		secret:                         "secret",
		sas:                            "",
		`upper(` + sas + `)`:           "",
		`"${var.token}${` + sas + `}"`: "token",
		`join("", [var.token, ` + sas + `, ` + secret + `])`: "token secret",
	} {
		first, inputs := argumentOf(t, expression, "t1", "a1", "s1")
		var counts []string
		for _, change := range [][4]string{{"token", "t2", "a1", "s1"}, {"sas", "t1", "a2", "s1"}, {"secret", "t1", "a1", "s2"}} {
			second, _ := argumentOf(t, expression, change[1], change[2], change[3])
			equal(t, second.Fingerprint, first.Fingerprint)
			if second.Counted != first.Counted {
				counts = append(counts, change[0])
			}
		}
		if got := strings.Join(counts, " "); got != want || inputs.ByValue == (expression == sas) {
			t.Errorf("in %s, %q count and ByValue is %t; want %q", expression, got, inputs.ByValue, want)
		}
	}
}
