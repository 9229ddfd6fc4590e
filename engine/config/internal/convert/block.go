package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/azhpc"
	"azrig/engine/config/internal/blocks"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/internal/pattern"
)

var (
	notInLabel   = pattern.New(`variables\.|\W`)
	standInValue = pattern.New(standIn + `\d`)
)

func hclBlock(head string, lines []string) string {
	if len(lines) == 0 {
		return head + " {}"
	}
	return head + " {\n" + strings.Join(lines, "\n") + "\n}"
}

// blockWriter writes the blocks of an HCL file from the objects that have been
// read, so it knows each key that their readers do.
type blockWriter struct{ *converter }

// file returns the HCL, not yet indented.
func (w blockWriter) file() string {
	root := w.Places[""][0]
	header := w.remarks.take(root.Body.At)
	blocks := []string{w.clusterBlock(root)}
	blocks = append(blocks, w.section(root, "vnet", w.networkBlocks)...)
	blocks = append(blocks, w.section(root, "resources", w.eachEntry(w.machineBlock))...)
	blocks = append(blocks, w.section(root, "storage", w.eachEntry(w.storageBlock))...)
	blocks = append(blocks, w.section(root, "install", w.stepBlocks)...)
	blocks = append(blocks, w.section(root, "cyclecloud", w.cycleBlocks)...)
	// Only now is it known which variables are used.
	variables := withRemarks(w.remarks.take(root.KeyAt("variables")), w.variableBlocks())
	blocks = slices.Concat([]string{strings.Join(header, "\n")}, variables, blocks)
	blocks = append(blocks, strings.Join(w.remarks.within(w.Source.Span(0, len(w.Source.Text))), "\n"))
	return strings.Join(slices.DeleteFunc(blocks, func(text string) bool { return text == "" }), "\n\n") + "\n"
}

// withRemarks puts comments above the first of the blocks.
func withRemarks(remarks, blocks []string) []string {
	if len(blocks) == 0 {
		return []string{strings.Join(remarks, "\n")}
	}
	blocks[0] = below(remarks, blocks[0])
	return blocks
}

func below(remarks []string, block string) string { return strings.Join(append(remarks, block), "\n") }

func (w blockWriter) section(o *tree.Object, key string, write func(*tree.Value) []string) []string {
	if v := o.Get(key); v != nil {
		return withRemarks(w.remarks.take(o.KeyAt(key)), write(v))
	}
	return nil
}

func (w blockWriter) eachEntry(write func(tree.Member) string) func(*tree.Value) []string {
	return func(v *tree.Value) []string {
		return list.Map(w.known(v).Members, func(entry tree.Member) string { return below(w.remarks.take(entry.Key.At), write(entry)) })
	}
}

// known reports a value that decides what blocks there are, but is missing.
func (w blockWriter) known(v *tree.Value) *tree.Value {
	if standInValue.MatchString(v.Force().Text) {
		w.reportNeeded(v.At)
	}
	return v
}

func (w blockWriter) reportNeeded(at source.Span) {
	w.findings.Errorf(at, azhpc.VariableNotSet, "What the HCL holds depends on this. Pass the variable with --var or --var-file.")
}

// named writes a block that has a name. One that uses variables goes into the
// name key, since a label is plain text.
func (w blockWriter) named(kind string, name *tree.Value, lines []string) string {
	label := name.Text
	if written, _ := w.written(name); written != label {
		label = strings.Join(strings.Fields(notInLabel.ReplaceAllString(written, " ")), "_")
		lines = slices.Insert(lines, 0, "name = "+w.value(name, asSetting))
	}
	return hclBlock(kind+" "+quoteText(label), lines)
}

func keyValue(key source.Field) *tree.Value {
	return &tree.Value{Kind: tree.Text, At: key.At, Text: key.Text}
}

func (w blockWriter) clusterBlock(root *tree.Object) string {
	lines := w.attributes(root, "variables", "vnet", "resources", "storage", "install", "cyclecloud")
	if dir := w.keyFolder(); dir != w.targetDir {
		user, _ := w.written(root.Get("admin_user"))
		lines = append(lines, "ssh_key = "+w.marks.quote(w.fromTarget(dir)+"/"+w.marked(user, root.Head, asSetting)+"_id_rsa"))
	}
	if len(w.draft.Steps()) > 1 {
		lines = append(lines, "", "# Each step waits for the one before it on all hosts, as in azhpc.", "sequential = true")
	}
	return hclBlock("cluster "+quoteText(w.Config.Stem), lines)
}

func hasRanges(vnet *tree.Value) bool {
	return vnet.Member("address_prefix") != nil || vnet.Member("subnets") != nil
}

// networkBlocks says outright whether the network exists, which JSON leaves to
// whether its group is the cluster's.
func (w blockWriter) networkBlocks(v *tree.Value) []string {
	places := w.Places[""]
	if len(places) < 2 || !v.ForceAll(w.findings) {
		return nil
	}
	o := places[1]
	own := places[0].Get("resource_group")
	group := cmp.Or(o.Get("resource_group"), own)
	skip := []string{"name", "resource_group"}
	sameGroup := w.behindAliases(group) == w.behindAliases(own)
	var lines []string
	switch {
	case !hasRanges(o.Body), !sameGroup && w.isConstant(group) && w.isConstant(own) && !strings.EqualFold(group.Text, own.Text):
		o.Ignored = append(blocks.LinkKeys(o), "address_prefix", "subnets")
		lines = []string{"resource_group = " + w.value(group, asSetting)}
	case !sameGroup:
		o.Ignored = nil
		code := w.value(group, asSetting)
		lines = []string{"resource_group = " + code, fmt.Sprintf("existing = lower(%s) != lower(%s)", code, w.value(own, asSetting))}
	}
	return []string{w.named("network", o.Get("name"), append(lines, w.body(o, skip...)...))}
}

func (w blockWriter) typeOf(entry tree.Member) (*tree.Object, string) {
	o := w.known(entry.Value).Reader
	if o == nil {
		o = w.Open(entry.Value, "", entry.Value.At)
	}
	kind := strings.ToLower(strings.TrimSpace(o.Text("type").Text))
	if blocks.BlockOfJSONType(kind) == "" {
		w.reportNeeded(o.ValueAt("type"))
	}
	return o, kind
}

func (w blockWriter) machineBlock(entry tree.Member) string {
	o, kind := w.typeOf(entry)
	skip := []string{"type"}
	if count := o.Get("instances"); kind != "vmss" && count != nil && count.Text == "1" && w.isConstant(count) {
		skip = append(skip, "instances")
	}
	lines := append(w.body(o, skip...), w.purchasePlan(o)...)
	if kind == "vmss" && o.Get("overprovision") == nil {
		lines = append(lines, "overprovision = true")
	}
	return w.named(cmp.Or(blocks.BlockOfJSONType(kind), kind), keyValue(entry.Key), lines)
}

// purchasePlan says what JSON infers from the image's publisher.
func (w blockWriter) purchasePlan(machine *tree.Object) []string {
	image := blocks.ReadImageName(machine)
	switch written := machine.Get("image"); {
	case image.Plan != nil && w.isConstant(written):
		return []string{"purchase_plan = true"}
	case image.Plan != nil:
		return []string{fmt.Sprintf("purchase_plan = startswith(%s, %s)", w.value(written, asSetting), quoteText(image.Publisher+":"))}
	case image.ID != "" && !blocks.ImageID.MatchString(image.ID): // It is still to be filled in.
		return []string{fmt.Sprintf(`purchase_plan = contains(["%s"], lower(split(":", %s)[0]))`, strings.Join(blocks.PublishersWithPlans(), `", "`), w.value(written, asSetting))}
	}
	return nil
}

func (w blockWriter) storageBlock(entry tree.Member) string {
	o, kind := w.typeOf(entry)
	return w.named(blocks.BlockOfJSONType(kind), keyValue(entry.Key), w.body(o, "type"))
}

func (w blockWriter) stepBlocks(install *tree.Value) []string {
	var blocks []string
	for i, item := range w.known(install).Items {
		blocks = append(blocks, below(w.remarks.take(w.known(item).At), w.stepBlock(w.draft.Steps()[i])))
	}
	return blocks
}

func (w blockWriter) stepBlock(s *blocks.StepDraft) string {
	o := s.Object
	kind := "step"
	if v := o.Get("type"); v != nil {
		w.known(v)
	}
	var lines []string
	switch args := o.List("args"); {
	case s.Kind == config.Capture && len(args) == 4:
		kind = "image"
		lines = append([]string{"from = " + w.vmCode(args[1]), "name = " + w.value(args[2], asSetting),
			"resource_group = " + w.value(args[3], asSetting), "managed = true"}, w.body(o, "type", "script", "args")...)
	case s.Kind == config.HealthCheck && s.Sudo:
		kind = "check"
		lines = w.body(o, "type", "script", "sudo")
	case s.Origin == config.BuiltInOrigin:
		lines = w.body(o, "type", "sudo")
		if !s.Sudo {
			lines = append(lines, "sudo = false")
		}
	case s.Kind == config.LocalScript:
		lines = append([]string{"local = true"}, w.body(o, "type")...)
	default:
		lines = w.body(o, "type")
	}
	if s.Skip != "" {
		lines = append(lines, "skip = "+quoteText(s.Skip))
	}
	return hclBlock(kind+" "+w.stepLabel(s.Step, s.At), lines)
}

func (w blockWriter) stepLabel(s config.Step, at source.Span) string {
	if standInValue.MatchString(s.Name) {
		w.findings.Warnf(at, "Step name not known", "A step is named after its script and tag, and a variable in them has no value. If the cluster is built, convert with the --var that built it.")
	}
	return quoteText(s.Name)
}

func (w blockWriter) cycleBlocks(v *tree.Value) []string {
	o := w.known(v).Reader
	if o == nil {
		return nil
	}
	blocks := slices.Concat(
		w.section(o, "projects", w.eachEntry(w.projectBlock)),
		w.section(o, "clusters", w.eachEntry(func(entry tree.Member) string {
			return w.named("cyclecloud_cluster", keyValue(entry.Key), w.body(w.known(entry.Value).Reader))
		})))
	return withRemarks(w.attributes(o, "projects", "clusters"), blocks)
}

func (w blockWriter) projectBlock(entry tree.Member) string {
	var lines []string
	taken := map[string]int{}
	for i, item := range w.known(entry.Value).Items {
		o := w.known(item).Reader
		if o == nil {
			continue
		}
		if i > 0 {
			lines = append(lines, "")
		}
		s := config.Step{Script: blocks.ScriptPath(w.Log, o.Text("script"))}
		s.Name = blocks.JSONStepName(s, taken)
		lines = append(lines, w.remarks.take(item.At)...)
		lines = append(lines, hclBlock("step "+w.stepLabel(s, item.At), w.body(o)))
	}
	return w.named("cyclecloud_project", keyValue(entry.Key), lines)
}
