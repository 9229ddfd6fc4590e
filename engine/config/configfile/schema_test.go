package configfile

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"azrig/engine/config"
	"azrig/engine/config/internal/blocks"
	"azrig/engine/config/internal/tree"
)

func validator(t *testing.T) func(text string) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(config.Schema()))
	equal(t, err, nil)
	equal(t, compiler.AddResource("config.schema.json", document), nil)
	compiled, err := compiler.Compile("config.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		instance, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(instance)
	}
}

func TestSchemaTakesRealConfigs(t *testing.T) {
	validate := validator(t)
	for _, c := range soundCases(t) {
		text, err := os.ReadFile(filepath.Join(c.options.WorkDir, "config.json"))
		equal(t, err, nil)
		if err := validate(string(text)); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

func TestSchemaFindsMistakes(t *testing.T) {
	validate, full := validator(t), fullText(t, "config.json")
	marked := edit(full, "{", `{"$schema": "azrig.schema.json", "//": "a remark",`)
	equal(t, validate(marked), nil)
	files{"config.json": marked}.mustLoad(t, config.Options{})
	for old, wrong := range map[string]string{
		`"low_priority"`: `"low_priorty"`, `"install_from"`: `"instal_from"`, `"mount"`: `"mnt"`, `"sudo"`: `"Sudo"`, `"role"`: `"roles"`,
		`"peer_allow_gateway_transit"`: `"transit"`, `"public_ip": true`: `"public_ip": "maybe"`, `"instances": 2`: `"instances": [2]`, `"admin_user": "hpcadmin",`: "",
	} {
		if validate(edit(full, old, wrong)) == nil {
			t.Errorf("%s passes in place of %s", wrong, old)
		}
	}
}

type schemaNode struct {
	Ref                  string `json:"$ref"`
	AllOf                []*schemaNode
	Items                *schemaNode
	AdditionalProperties json.RawMessage
	Properties           map[string]*schemaNode
	Definitions          map[string]*schemaNode
}

// pairUp finds the objects that the loader read for each part of the schema.
func (root *schemaNode) pairUp(t *testing.T, node *schemaNode, v *tree.Value, found map[*schemaNode][]*tree.Object) {
	if len(node.AllOf) > 0 {
		node = node.AllOf[0]
	}
	if node.Ref != "" {
		node = root.Definitions[strings.TrimPrefix(node.Ref, "#/definitions/")]
	}
	if v.Reader != nil {
		found[node] = append(found[node], v.Reader)
	}
	for _, item := range v.Items {
		if node.Items != nil {
			root.pairUp(t, node.Items, item, found)
		}
	}
	for _, m := range v.Members {
		inner := node.Properties[m.Key.Text]
		if node.Properties == nil && node.AdditionalProperties != nil {
			equal(t, json.Unmarshal(node.AdditionalProperties, &inner), nil)
		}
		if inner != nil {
			root.pairUp(t, inner, m.Value, found)
		}
	}
}

func TestSchemaHasTheLoadersKeys(t *testing.T) {
	root, found := &schemaNode{}, map[*schemaNode][]*tree.Object{}
	equal(t, json.Unmarshal([]byte(config.Schema()), root), nil)
	file, ok := tree.ReadFile("config.json", config.Options{WorkDir: files{"config.json": fullText(t, "config.json")}.write(t)})
	equal(t, ok, true)
	blocks.Load(file)
	equal(t, file.Log.Diagnostics(), nil)
	root.pairUp(t, root, file.Places[""][0].Body, found)
	for name, node := range root.Definitions {
		if node.Properties != nil && found[node] == nil {
			t.Errorf("the full config has no %s to compare the schema with", name)
		}
	}
	full := fullText(t, "config.json")
	for node, objects := range found {
		unread := maps.Clone(node.Properties)
		for _, o := range objects {
			for _, key := range o.Asked {
				if delete(unread, key); node.Properties[key] == nil {
					t.Errorf("%s takes %q; add it to config.schema.json", o.What, key)
				}
			}
		}
		// The loader asks for some keys only when they are written.
		for key := range unread {
			inside := objects[0].Body.At.Start + 1
			_, diagnostics := files{"config.json": full[:inside] + tree.JSONString(key) + ": true," + full[inside:]}.load(t, config.Options{})
			if slices.ContainsFunc(diagnostics, func(d config.Diagnostic) bool { return d.Summary == "Unknown key" }) {
				t.Errorf("%s does not take %q; remove it from config.schema.json", objects[0].What, key)
			}
		}
	}
}
