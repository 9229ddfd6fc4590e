package azhpc

import (
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

func TestWhatAStringComesTo(t *testing.T) {
	for written, want := range map[string]struct {
		text   string
		origin piece.Origin
	}{
		"variables.name":                  {"kv", piece.FromData},
		"{{variables.on}}":                {"True", piece.FromData},
		"variables.db_password":           {"hush", piece.FromSecret},
		"secret.{{variables.name}}.admin": {"secret.kv.admin", piece.FromMacro},
		"ip.txt":                          {"ip.txt", piece.FromUser},
		"{{other}}":                       {"{{other}}", piece.FromUser},
		"@@file.txt":                      {"@file.txt", piece.FromUser},
	} {
		src := source.New("config.json", `{"variables": {"name": "kv", "on": true, "db_password": "hush"}, "x": "`+written+`"}`)
		file := tree.NewFile(src, config.Options{})
		got := New(file).Parse().Force().Member("x").Force()
		if len(got.Pieces) != 1 || got.Text != want.text || got.Pieces[0].Origin != want.origin || file.Log.Errors > 0 {
			t.Errorf("%s: got %+v and %v, want %+v", written, got.Pieces, file.Log.Diagnostics(), want)
		}
	}
}
