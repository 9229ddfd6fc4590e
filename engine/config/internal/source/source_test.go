package source

import (
	"testing"

	"azrig/engine/config"
)

func TestADiagnosticCountsCharactersAndMasksSecrets(t *testing.T) {
	file := New("f", "first\né = \"hüsh\" # x\n")
	report := &Report{}
	report.Errorf(file.Span(21, 22), "Summary", "Detail")
	file.Span(12, 17).Hide() // Secrets may be found after the mistake.
	want := config.Range{File: "f", Line: 2, Column: 14, EndColumn: 15, Source: `é = "****" # x`}
	if got := report.Diagnostics()[0].Range; got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestSuggest(t *testing.T) {
	candidates := []string{"size", "instances", "public_ip"}
	for name, want := range map[string]string{
		"szie":      `Did you mean "size"?`,
		"Public-IP": `Did you mean "public_ip"?`,
		"instnce":   `Did you mean "instances"?`,
		"zone":      "Choose from: instances, public_ip, size.",
	} {
		if got := Suggest(name, candidates, "fallback"); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	if got := Suggest("zone", nil, "fallback"); got != "fallback" {
		t.Errorf("without candidates, got %q", got)
	}
}

func TestDecodeText(t *testing.T) {
	for saved, want := range map[string]string{
		"é\r\nb\rc":                    "é\nb\nc",
		"\ufeff\ufeffé\ufffd":          "é\ufffd",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é\n",
		"\xfe\xff\x00\xe9":             "é",
		"\xff\xfe":                     "",
		"":                             "",
		"a\x00b\x00":                   "line 1 has a NUL character, as UTF-16 without a byte order mark does",
		"a\ncaf\xe9":                   "line 2 is not UTF-8 or UTF-16 text",
		"\ufeffcaf\xe9":                "line 1 is not UTF-8 or UTF-16 text",
		"\xff\xfea\x00b":               "it is UTF-16 that ends in half a character",
	} {
		got, err := DecodeText([]byte(saved))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", saved, got, want)
		}
	}
}
