package configfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/engine/config"
)

const keyConfig = `cluster "c" { admin_user = "me" }
host "h" {
  address = "h.example.test"
  tags    = ["t"]
}
step "s" {
  inline = "true"
  tag    = "t"
  KEYS
}
`

func TestTheOperatorsKeyIsKnownByAnyName(t *testing.T) {
	const private, public = "made-up private key", "made-up public key"
	made := files{"me_id_rsa": private, "me_id_rsa.pub": public}
	for name, c := range map[string]struct {
		keys  string
		files files
		links map[string]string
		want  string
	}{
		"a link":              {`deps = ["k"]`, made, map[string]string{"scripts/k": "../me_id_rsa"}, "k=id_rsa"},
		"before it is made":   {`deps = ["k", "p"]`, nil, map[string]string{"scripts/k": "../me_id_rsa", "scripts/p": "../me_id_rsa.pub"}, "k=id_rsa p=id_rsa.pub"},
		"a chain in a folder": {`deps = ["d"]`, nil, map[string]string{"scripts/d/k": "../../other", "other": "me_id_rsa"}, "d/k=id_rsa"},
		"also without folder": {`deps = ["d/k"]`, made, map[string]string{"scripts/d/k": "../../me_id_rsa"}, "d/k=id_rsa k=id_rsa"},
		"a copy":              {`deps = ["k"]`, files{"me_id_rsa": private, "scripts/k": private}, nil, "k=id_rsa"},
		"another key":         {`deps = ["k"]`, files{"me_id_rsa": private, "scripts/k": strings.ToUpper(private)}, nil, "k="},
		"the public half":     {`deps = ["p"]`, made, map[string]string{"scripts/p": "../me_id_rsa.pub"}, "p="},
		"read into a value":   {`args = [base64encode(file("me_id_rsa"))]`, made, nil, "refused: Your key stays here"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := c.files.write(t)
			put(t, filepath.Join(dir, "main.hcl"), strings.Replace(keyConfig, "KEYS", c.keys, 1))
			for link, target := range c.links {
				equal(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, link)), 0o755), nil)
				equal(t, os.Symlink(target, filepath.Join(dir, link)), nil)
			}
			config, diagnostics := Load("main.hcl", config.Options{WorkDir: dir})
			if config == nil {
				equal(t, "refused: "+diagnostics[0].Summary, c.want)
				return
			}
			var got []string
			for _, file := range config.Steps[0].Files[1:] {
				got = append(got, file.Name+"="+file.Key)
			}
			equal(t, strings.Join(got, " "), c.want)
		})
	}
}
