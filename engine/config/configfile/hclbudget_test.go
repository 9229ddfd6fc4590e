package configfile

import (
	"strings"
	"testing"

	"azrig/engine/config"
)

func TestHugeExpressionsAreRefusedBeforeTheyAreMade(t *testing.T) {
	const locals = "locals {\nmib = format(\"%1000000s\", \"a\")\nthousand = range(1000)\n"
	for _, expression := range []string{
		`format("%3000000000s", "a")`,
		`format("%.3000000000f", 1)`,
		`format("` + strings.Repeat("%[1]s", 2000) + `", local.mib)`,
		`formatlist("%s%s", local.mib, local.thousand)`,
		`indent(3000000000, "a\nb")`,
		`join(local.mib, local.thousand)`,
		`replace(local.mib, " ", local.mib)`,
		`regex_replace(local.mib, " ", local.mib)`,
		strings.Repeat("jsonencode(", 50) + `"\""` + strings.Repeat(")", 50),
		`"` + strings.Repeat("${local.mib}", 5000) + `"`,
		`[for a in local.thousand : [for b in local.thousand : [for c in local.thousand : a]]]`,
		`[for a in local.thousand : "${a}${local.mib}"]`,
		`"%{for a in local.thousand}%{for b in local.thousand}${local.mib}%{endfor}%{endfor}"`,
		`try(format("%3000000000s", "a"), "small")`,
	} {
		_, diagnostics := hclWith(locals+"huge = "+expression+"\n}").load(t, config.Options{})
		if len(diagnostics) != 1 || diagnostics[0].Summary != "Value too large" {
			t.Errorf("%.80s: %.300v", expression, diagnostics)
		}
	}
}

func TestLargeExpressionsWithinTheLimitAreExact(t *testing.T) {
	c := hclWith(stepWith(`args = [
		length(flatten([for a in range(100) : [for b in range(100) : format("%03d-%03d", a, b) if b % 2 == 0]])),
		strlen(indent(1000, join("\n", formatlist("%4d", range(1000))))),
	]`)).mustLoad(t, config.Options{})
	equal(t, c.Steps[0].Args, []string{"5000", "1003999"})
}
