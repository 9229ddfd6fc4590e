package configfile

import (
	"os"
	"strings"
	"testing"

	"azrig/engine/config"
)

func TestReferenceMatchesTheLoader(t *testing.T) {
	text, err := os.ReadFile("../../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(text), "```hcl\n")
	example, _, _ = strings.Cut(example, "```")
	equal(t, order(files{"main.hcl": example}.mustLoad(t, config.Options{})), []string{"hello", "gpus"})
}
