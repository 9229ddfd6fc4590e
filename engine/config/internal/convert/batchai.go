package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
	"azrig/resources"
)

const (
	currentImage = "microsoft-dsvm:ubuntu-hpc:2204:latest"
	// placeholderForms are <NAME>, {NAME}, {{NAME}}, ${NAME}, $(NAME), $NAME, %NAME%,
	// #NAME#, __NAME__, YOUR_NAME, and ARM's [parameters('NAME')].
	placeholderForms = `<[^<>]*>|\$?\{\{?[^{}]*\}\}?|\$\(\w+\)|\$\w+|%[A-Za-z_]\w{2,}%|#\w+#|__\w+?__|\b(?i:your)[_-][\w-]+|\[(?:parameters|variables)\('\w+'\)\]`
)

var (
	batchAIPlaceholder = pattern.New(placeholderForms)
	// barePlaceholder stands where JSON has a number, and so makes the file no JSON.
	barePlaceholder = pattern.New(`(?m)("\w+"\s*:\s*)(<[\w -]+>|\{\{ *\w+ *\}\}|\$?\{ *\w+ *\}|\$\(\w+\)|\$\w+|%\w+%|__\w+__)`)
	placeholderWord = pattern.New(`(?i)^\[(parameters|variables)\(|^your[_-]`)
	batchAISecret   = pattern.New(`(?i)key|password|secret|credentials`)
	notInName       = pattern.New(`[^a-z0-9]+`)
)

// batchAI writes the cluster JSON of Azure Batch AI as a Batch pool, which alone
// takes its image and its mounts. It asks only for what it writes, so no key
// and no password can reach the HCL.
type batchAI struct {
	*tree.File
	// unset are the variables that stand for what the JSON lacks.
	unset []string
	// remarks go above the next line.
	remarks []string
	// secrets are the file's keys and passwords, and steps the blocks that follow the pool.
	secrets, steps []string
}

// convertBatchAI reports whether the file is such a cluster.
func convertBatchAI(path string, options config.Options) (Result, config.Diagnostics, bool) {
	file, ok := tree.ReadFile(path, options)
	c := &batchAI{File: file}
	if !ok || c.Config.Format != config.JSON {
		return Result{}, nil, false
	}
	root := tree.ParseJSON(c.Source, &source.Report{})
	if root == nil {
		c.Source = source.New(c.Source.Name, barePlaceholder.ReplaceAllString(c.Source.Text, `$1"$2"`))
		root = tree.ParseJSON(c.Source, &source.Report{})
	}
	if root == nil || !isBatchAI(root) {
		return Result{}, nil, false
	}
	root = tree.ParseJSON(c.Source, c.Log) // now with its warnings
	c.hideSecrets(root, false)
	text := hclwrite.Format([]byte(c.file(root)))
	if c.Log.Errors > 0 {
		return Result{}, c.Log.Diagnostics(), true
	}
	return Result{HCL: text, Unset: c.unset, BatchAI: true}, c.Log.Diagnostics(), true
}

// isBatchAI also takes a fragment, since Batch AI's command line gave the size and the count as flags.
func isBatchAI(root *tree.Value) bool {
	properties := cmp.Or(root.Member("properties"), root)
	keys := []string{"vmSize", "nodeSetup", "scaleSettings", "virtualMachineConfiguration", "userAccountSettings"}
	return root.Member("resources") == nil && slices.ContainsFunc(keys, func(key string) bool { return properties.Member(key) != nil })
}

// hideSecrets keeps them, and commands that may hold some, out of the lines that diagnostics show.
func (c *batchAI) hideSecrets(v *tree.Value, secret bool) {
	if v.Kind == tree.Text && (secret || tree.SignedURL.MatchString(v.Text)) {
		v.At.Hide()
		c.secrets = append(c.secrets, v.Text)
	}
	for _, m := range v.Members {
		if m.Value.Kind == tree.Text && slices.Contains([]string{"commandLine", "mountCommand", "mountOptions", "value"}, m.Key.Text) {
			m.Value.At.Hide()
		}
		// The name of a task's secret is no secret, and a command may use it.
		c.hideSecrets(m.Value, m.Key.Text != "name" && (secret || batchAISecret.MatchString(m.Key.Text)))
	}
	for _, item := range v.Items {
		c.hideSecrets(item, secret)
	}
}

// inside opens an object, which may be absent.
func (c *batchAI) inside(o *tree.Object, key string) *tree.Object {
	return c.Open(cmp.Or(o.Get(key), &tree.Value{Kind: tree.Dict, At: o.Head}), key, o.KeyAt(key))
}

// flag tells the user now, and whoever reads the HCL later.
func (c *batchAI) flag(at source.Span, summary, detail string, args ...any) {
	c.Log.Warnf(at, summary, detail, args...)
	c.remarks = append(c.remarks, "# "+strings.Join(strings.Fields(fmt.Sprintf(detail, args...)), " ")+"\n")
}

func (c *batchAI) line(key, expression string) string {
	text := strings.Join(c.remarks, "") + key + " = " + expression
	c.remarks = nil
	return text
}

func (c *batchAI) variable(name string) string {
	if !slices.Contains(c.unset, name) {
		c.unset = append(c.unset, name)
	}
	return "var." + name
}

// expression turns each placeholder into a variable. Text that is absent becomes the one named.
func (c *batchAI) expression(f source.Field, absent string) string {
	if f.Text == "" {
		return c.variable(absent)
	}
	return c.filled(f, batchAIPlaceholder, absent)
}

// filled quotes a text, with a variable for each match of a pattern.
func (c *batchAI) filled(f source.Field, placeholder *pattern.Pattern, absent string) string {
	var inner strings.Builder
	rest := 0
	for _, at := range placeholder.Regexp().FindAllStringIndex(f.Text, -1) {
		written := f.Text[at[0]:at[1]]
		name := strings.TrimLeft(strings.Trim(notInName.ReplaceAllString(strings.ToLower(placeholderWord.ReplaceAllString(written, "")), "_"), "_"), "0123456789_")
		reference := c.variable(cmp.Or(name, absent))
		c.flag(f.At, "Placeholder", "%s was never filled in. Give %s a value.", written, reference)
		if written == f.Text {
			return reference
		}
		inner.WriteString(escapeText(f.Text[rest:at[0]], true) + "${" + reference + "}")
		rest = at[1]
	}
	return `"` + inner.String() + escapeText(f.Text[rest:], false) + `"`
}

// count is a number, or a placeholder for one.
func (c *batchAI) count(o *tree.Object, key string) string {
	if f := o.RequiredText(key); batchAIPlaceholder.MatchString(f.Text) {
		return c.expression(f, "nodes")
	}
	return fmt.Sprint(o.Integer(key, 0, 0, limits.Instances))
}

// leave flags each key that nothing has asked for, and reports those that are missing.
func (c *batchAI) leave(o *tree.Object) {
	for _, m := range o.Body.Members {
		if !slices.Contains(o.Asked, m.Key.Text) && o.IsSet(m.Key.Text) {
			c.flag(m.Key.At, "Not converted", "%s has no counterpart here, and was left out.", m.Key.Text)
		}
	}
	o.Finish()
}

func (c *batchAI) file(root *tree.Value) string {
	top := c.Open(root, "The cluster", c.Source.Whole())
	p := top
	if top.Get("properties") != nil {
		p = c.inside(top, "properties")
	}
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(cmp.Or(top.Text("name").Text, c.Config.Stem)), "-"), "-")
	name = cmp.Or(name[:min(len(name), 60)], "cluster")
	cluster := hclBlock("cluster "+quoteText(name), slices.Concat([]string{
		c.line("location", c.expression(top.Text("location"), "location")),
		c.line("resource_group", quoteText(name+"-rg")),
		c.adminUser(c.inside(p, "userAccountSettings")),
	}, c.azureTags(top)))
	network, subnet := c.network(c.inside(p, "subnet"))
	lines := slices.Concat([]string{c.line("account", c.variable("account")), c.size(p)}, c.image(p), subnet, c.scale(p), c.nodeSetup(c.inside(p, "nodeSetup"), name))
	p.Allow("$schema")
	c.leave(p)
	pool := hclBlock("batch_pool "+quoteText(name), append(lines, strings.Join(c.remarks, "")+"tags = ["+quoteText(name)+"]"))
	blocks := []string{"# A Batch AI cluster, as a pool of Azure Batch."}
	for _, variable := range c.unset {
		blocks = append(blocks, hclBlock("variable "+quoteText(variable), []string{"type = string"}))
	}
	return strings.Join(slices.Concat(blocks, []string{cluster}, network, []string{pool}, c.steps), "\n\n") + "\n"
}

func (c *batchAI) azureTags(top *tree.Object) []string {
	var tags []string
	for _, entry := range top.Entries("tags") {
		value, _ := entry.Value.AsText(c.Log, "A tag")
		tags = append(tags, c.line(quoteText(entry.Key.Text), c.filled(value, batchAIPlaceholder, "tag")))
	}
	if tags == nil {
		return nil
	}
	return []string{hclBlock("azure_tags =", tags)}
}

// network returns the block of the network that exists, and the pool's line, if the cluster has a subnet.
func (c *batchAI) network(o *tree.Object) (block, line []string) {
	id := o.Text("id")
	if id.Text == "" {
		return nil, nil
	}
	part := func(before, variable string) string {
		segments := strings.Split(id.Text, "/")
		i := slices.IndexFunc(segments[:len(segments)-1], func(segment string) bool { return strings.EqualFold(segment, before) })
		if i < 0 {
			return c.variable(variable)
		}
		return c.expression(source.Field{Text: segments[i+1], At: id.At}, variable)
	}
	keys := []string{c.line("name", part("virtualNetworks", "network")), c.line("resource_group", part("resourceGroups", "network_group"))}
	return []string{hclBlock(`network "existing"`, keys)}, []string{c.line("subnet", part("subnets", "subnet"))}
}

func (c *batchAI) adminUser(o *tree.Object) string {
	for _, key := range []string{"adminUserPassword", "adminUserSshPublicKey"} {
		if o.Get(key) != nil {
			c.flag(o.KeyAt(key), "Not copied", "%s was not copied. Commands reach the nodes through azrig run, which needs none.", key)
		}
	}
	user := o.Text("adminUserName")
	return c.line("admin_user", c.expression(source.Field{Text: cmp.Or(user.Text, "hpcadmin"), At: user.At}, "admin_user"))
}

func (c *batchAI) size(p *tree.Object) string {
	f := p.Text("vmSize")
	if size, known := resources.LookupSize(f.Text); known {
		f.Text = size.Name
		if size.Retirement != "" && size.Retirement < time.Now().UTC().Format(time.DateOnly) {
			c.flag(f.At, "Retired size", "%s was retired on %s. Choose another from azrig sizes --gpu.", size.Name, size.Retirement)
		}
	}
	return c.line("size", c.expression(f, "size"))
}

func (c *batchAI) image(p *tree.Object) []string {
	o := c.inside(c.inside(p, "virtualMachineConfiguration"), "imageReference")
	image := resources.Image{ID: o.Text("virtualMachineImageId").Text}
	if image.ID == "" && o.Get("publisher") == nil {
		c.flag(p.Head, "No image", "The cluster names no image, and Batch AI's own is gone. This is a current one.")
		return []string{c.line("image", quoteText(currentImage))}
	} else if image.ID == "" {
		image = resources.Image{Publisher: o.Text("publisher").Text, Offer: o.RequiredText("offer").Text, SKU: o.RequiredText("sku").Text, Version: cmp.Or(o.Text("version").Text, "latest")}
	}
	lines := []string{c.line("image", c.expression(source.Field{Text: image.String(), At: o.Head}, "image"))}
	o.Finish()
	if image.NodeAgent() == "" {
		c.flag(o.Head, "Old image", "No current node agent is known for this image. Use one such as %s, or name the agent that suits it.", currentImage)
		lines = append(lines, c.line("node_agent", quoteText("batch.node.ubuntu 22.04")))
	}
	return lines
}

// priority returns what writes a count of nodes, and the same in a formula.
func (c *batchAI) priority(p *tree.Object) (counts func(string) []string, target string) {
	if f := p.Text("vmPriority"); batchAIPlaceholder.MatchString(f.Text) {
		spot := c.expression(f, "priority") + ` == "lowpriority"`
		return func(n string) []string {
			return []string{c.line("dedicated_nodes", spot+" ? null : "+n), c.line("spot_nodes", spot+" ? "+n+" : null")}
		}, "${" + spot + ` ? "$TargetLowPriorityNodes" : "$TargetDedicatedNodes"}`
	}
	if tree.Choice(p, "vmPriority", "dedicated", "dedicated", "lowpriority") == "lowpriority" {
		return func(n string) []string { return []string{c.line("spot_nodes", n)} }, "$TargetLowPriorityNodes"
	}
	return func(n string) []string { return []string{c.line("dedicated_nodes", n)} }, "$TargetDedicatedNodes"
}

func (c *batchAI) scale(p *tree.Object) []string {
	counts, target := c.priority(p)
	if p.Get("scaleSettings") == nil {
		return counts(c.variable("nodes"))
	}
	settings := c.inside(p, "scaleSettings")
	if settings.Get("autoScale") == nil {
		manual := c.inside(settings, "manual")
		manual.Allow("nodeDeallocationOption")
		defer c.leave(manual)
		return counts(c.count(manual, "targetNodeCount"))
	}
	auto := c.inside(settings, "autoScale")
	number := func(key string) string {
		text := c.count(auto, key)
		if strings.HasPrefix(text, "var.") {
			return "${" + text + "}"
		}
		return text
	}
	formula := fmt.Sprintf("<<-END\n    %s = max(%s, min(%s, max($PendingTasks.GetSample(1))));\n    $NodeDeallocationOption = taskcompletion;\n  END",
		target, number("minimumNodeCount"), number("maximumNodeCount"))
	c.leave(auto)
	return []string{c.line("autoscale_formula", formula), c.line("autoscale_interval", `"5m"`)}
}
