package configfile

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/azhpc"
	"azrig/engine/config/internal/blocks"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
	"azrig/resources"
)

var listIndex = pattern.New(`\[(\d+)\]`)

// Ask gives the value of a cloud macro. Of the cluster, only Name,
// Subscription and Group are set.
type Ask func(resources.Cluster, resources.Lookup) (string, error)

// Preprocess returns the whole config as JSON, with its variables and macros
// resolved, secrets too. It checks no key. The error is one of ask's; the result
// is nil if there is one, or if a diagnostic is an error.
func Preprocess(path string, options config.Options, ask Ask) (json.RawMessage, config.Diagnostics, error) {
	return readDocument(path, options, ask, (*document).whole)
}

// Get is [Preprocess] for one value, and evaluates nothing that this does not
// need. The query is a dotted path, a macro, or text with {{ }}.
func Get(path string, options config.Options, query string, ask Ask) (json.RawMessage, config.Diagnostics, error) {
	return readDocument(path, options, ask, func(d *document) *tree.Value { return d.find(query) })
}

// document is a config of either format as one tree, evaluated as it is read.
type document struct {
	*tree.File
	// json evaluates queries, which are written as in azhpc for either format.
	json *azhpc.Expander
	root *tree.Value
	// cluster is the object that names the group and the subscription.
	cluster *tree.Value

	ask Ask
	// failure is the first error from ask.
	failure error
}

func readDocument(path string, options config.Options, ask Ask, pick func(*document) *tree.Value) (json.RawMessage, config.Diagnostics, error) {
	file, ok := tree.ReadFile(path, options)
	if !ok {
		return nil, file.Log.Diagnostics(), nil
	}
	d := &document{File: file, json: azhpc.New(file), ask: ask}
	if file.Config.Format == config.HCL {
		d.parseHCL()
	} else {
		d.parseJSON()
	}
	if d.root == nil {
		return nil, d.Log.Diagnostics(), nil
	}
	text := d.render(pick(d))
	if d.Log.Errors > 0 || d.failure != nil {
		text = nil
	}
	return text, d.Log.Diagnostics(), d.failure
}

func (d *document) parseJSON() {
	d.root = d.json.Parse()
	if d.root == nil {
		return
	}
	d.Config.Cluster.Name = d.Config.Stem
	d.json.KeepMarks = true
	d.cluster = d.root.Force()
	if written := d.root.Member("variables"); written != nil {
		*written = *d.json.VariableTree(written.At)
	}
}

// whole passes over mistakes in variables that nothing uses, as [Load] does.
func (d *document) whole() *tree.Value {
	used := *d.root
	used.Members = slices.DeleteFunc(slices.Clone(used.Members), func(m tree.Member) bool { return m.Key.Text == "variables" })
	fits := used.ForceAll(d.Log)
	if fits {
		d.Log.Lenient = true
		d.root.ForceAll(d.Log)
		d.Log.Lenient = false
	}
	return d.root
}

func (d *document) find(query string) *tree.Value {
	v, final := d.json.Query(query)
	if final {
		return v
	}
	path := strings.Split(listIndex.ReplaceAllString(v.Text, ".$1"), ".")
	start := d.root
	if d.Config.Format == config.HCL {
		start = d.startInHCL(path)
	}
	if v.Macro() != nil || v.Text != query && (len(path) == 1 || start.Member(path[0]) == nil) {
		return v
	}
	v = d.walk(start, path)
	if v.Kind == tree.Late && d.failure == nil {
		d.Log.Errorf(v.At, "Value not known yet", "This needs the deployed hosts. Ask for ip.VM or fqdn.VM, or see azrig status.")
	}
	return v
}

func (d *document) walk(v *tree.Value, path []string) *tree.Value {
	for i := 0; i < len(path) && v.Force().Kind != tree.Broken; {
		inner, used := v.Child(path[i:])
		if inner == nil {
			d.reportNoChild(v, path[:i], path[i])
			return &tree.Value{At: v.At}
		}
		v = inner
		i = i + used
	}
	return v.Force()
}

func (d *document) reportNoChild(v *tree.Value, parent []string, key string) {
	owner := strings.Join(parent, ".")
	at := v.At
	if owner == "" {
		owner = "The config"
		at = d.Source.Whole()
	}
	switch v.Kind {
	case tree.Dict:
		d.Log.Errorf(at, "No such value", "%s has no key %q. %s", owner, key, source.Suggest(key, v.Keys(), "azrig preprocess shows what it has."))
	case tree.List:
		d.Log.Errorf(at, "No such value", "%s is a list of %d. Name an item by its position from 0, not %q.", owner, len(v.Items), key)
	default:
		d.Log.Errorf(at, "No such value", "%s is a single value, so it has no %q. Shorten the path.", owner, key)
	}
}

// render evaluates the rest of a value, and asks Azure only if that has no mistake.
func (d *document) render(v *tree.Value) []byte {
	if d.Log.Errors == 0 {
		v.ForceAll(d.Log)
	}
	if d.Log.Errors > 0 {
		return nil
	}
	r := &piece.Resolution{Facts: config.Facts{Lookup: d.lookUpInAzure}}
	text := (&tree.Renderer{Unknown: tree.AsWritten, Text: func(_ string, v *tree.Value) string {
		return piece.Join(r.Resolve(tree.ArgumentPieces(v)))
	}}).Render(v)
	if r.Err != nil && d.Log.Errors == 0 {
		d.failure = r.Err
	}
	return text
}

func (d *document) lookUpInAzure(lookup resources.Lookup) (string, error) {
	cluster := resources.Cluster{Name: d.Config.Cluster.Name, Subscription: d.setting(naming.Subscription, "subscription")}
	if lookup.Kind == resources.PrivateIP || lookup.Kind == resources.PublicName {
		cluster.Group = d.setting(naming.Group, "resource_group")
		if cluster.Group == "" && d.Log.Errors == 0 {
			d.Log.Errorf(d.Source.Whole(), "Missing key", `%s needs the VM's group. Give the config a "resource_group".`, lookup)
		}
	}
	if err := d.Log.Err(); err != nil {
		return "", err
	}
	return d.ask(cluster, lookup)
}

// setting returns a key of the cluster, or "".
func (d *document) setting(rule naming.Rule, key string) string {
	return rule.Read(d.Log, d.Open(d.cluster, "The cluster", d.cluster.At).Text(key))
}

// parseHCL makes a tree of the variables, the locals, and then the blocks by
// type and name.
func (d *document) parseHCL() {
	f := blocks.DeclareHCL(d.File)
	if f == nil {
		return
	}
	for _, m := range f.VariableValues() {
		d.json.Define(m.Key.Text, m.Value)
	}
	at := d.Source.Whole()
	d.cluster = &tree.Value{Kind: tree.Dict, At: at}
	if b := f.Only("cluster"); b != nil {
		d.Config.Cluster.Name = b.Label.Text
		d.cluster = f.OfflineBody(b) // Asking Azure needs the cluster.
	}
	d.root = &tree.Value{Kind: tree.Dict, At: at}
	d.root.Add(source.Field{Text: "variables", At: at}, d.json.VariableTree(at))
	f.Expose(d.root, d.askFromHCL)
}

func (d *document) askFromHCL(lookup resources.Lookup) (string, error) {
	text, err := d.lookUpInAzure(lookup)
	if err != nil && d.Log.Errors == 0 {
		d.failure = cmp.Or(d.failure, err)
	}
	return text, err
}

// startInHCL returns where a path starts. It may begin with var or local, as a
// reference does, or with a key of the cluster, as in JSON.
func (d *document) startInHCL(path []string) *tree.Value {
	path[0] = cmp.Or(map[string]string{"var": "variables", "local": "locals"}[path[0]], path[0])
	if d.root.Member(path[0]) == nil && d.cluster.Member(path[0]) != nil {
		return d.root.Member("cluster").Members[0].Value
	}
	return d.root
}
