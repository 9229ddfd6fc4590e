package convert

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"azrig/engine/config/internal/blocks"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
)

// usage is what a value is for, which decides how it is written.
type usage int

const (
	// asSetting is for a key that a block reads. The order of an object's
	// keys may count, which a variable of HCL's does not keep.
	asSetting usage = iota
	// asArgument is for a script: booleans are capitalised, and bash expands.
	asArgument
	// asFreeForm is for Azure tags and CycleCloud parameters, which keep their types.
	asFreeForm
)

// widestInline is the width up to which a list or an object takes one line.
const widestInline = 72

// exactNumber is a number that HCL turns back into the same text.
var exactNumber = pattern.New(`^(0|-?[1-9]\d{0,17}|-?(0|[1-9]\d{0,8})\.\d{0,8}[1-9])$`)

// hclDefault returns what a key of HCL's is when it is absent, or "".
func hclDefault(key string) string {
	switch {
	case strings.HasSuffix(key, "_allow_vnet_access"), strings.HasSuffix(key, "_allow_forwarded_traffic"), key == "single_placement_group", key == "shared_key":
		return "true"
	case strings.HasSuffix(key, "_allow_gateway_transit"), strings.HasSuffix(key, "_remote_gateways"),
		slices.Contains(strings.Fields(`accelerated_networking background encryption_at_host ephemeral_os_disk managed_identity overprovision
			private proximity_placement_group public_ip reboot spot sudo`), key):
		return "false"
	}
	return map[string]string{
		"ssh_port": "22", "fault_domain_count": "1", "os_storage_sku": "Premium_LRS", "storage_sku": "Premium_LRS", "sku": "Standard_LRS",
		"storage_cache": "ReadWrite", "ephemeral_os_disk_placement": "CacheDisk", "protocol": "nfs",
	}[key]
}

// typeOfKey returns "bool" or "number" for the keys that take only those.
func typeOfKey(key string) string {
	switch fallback := hclDefault(key); {
	case key == "managed_identity":
		return ""
	case fallback == "true", fallback == "false":
		return "bool"
	case slices.Contains([]string{"instances", "os_disk_size", "ssh_port", "fault_domain_count"}, key):
		return "number"
	}
	return ""
}

// written returns a value's source and whether that is a string, which it unquotes.
func (c *converter) written(v *tree.Value) (string, bool) {
	if slices.Contains(c.Options.VarFiles, v.At.File.Name) {
		c.findings.Errorf(v.At, "Cannot convert", "This would have to be written into the HCL. Move it from the variable file into the config.")
	}
	raw := v.At.Text()
	if !strings.HasPrefix(raw, `"`) {
		return raw, false
	}
	text, err := tree.Unquote(raw)
	if err != nil {
		return raw, false
	}
	return text, true
}

// isConstant reports whether the value uses no variable, macro or file.
func (c *converter) isConstant(v *tree.Value) bool {
	if written, isText := c.written(v.Force()); isText {
		return v.Kind == tree.Text && v.Macro() == nil && (written == v.Text || strings.HasPrefix(written, "@@") && written[1:] == v.Text)
	}
	return !slices.ContainsFunc(v.Items, func(item *tree.Value) bool { return !c.isConstant(item) }) &&
		!slices.ContainsFunc(v.Members, func(m tree.Member) bool { return !c.isConstant(keyValue(m.Key)) || !c.isConstant(m.Value) })
}

// body is attributes for a whole block, which also takes the comments left in it.
func (c *converter) body(o *tree.Object, skip ...string) []string {
	if o == nil {
		return nil
	}
	return append(c.attributes(o, skip...), c.remarks.within(o.Body.At)...)
}

// attributes returns the lines for an object that has been read. A key
// that does nothing would be an error in HCL, so it becomes a comment.
func (c *converter) attributes(o *tree.Object, skip ...string) []string {
	var lines []string
	for _, m := range o.Body.Members {
		key := m.Key.Text
		name := key
		if slices.Contains(skip, key) || key == "$schema" {
			continue
		}
		for hcl, json := range o.Foreign {
			if json == key {
				name = hcl
			}
		}
		lines = append(lines, c.remarks.take(m.Key.At)...)
		switch {
		case tree.IsComment(key):
			text, _ := c.written(m.Value)
			lines = append(lines, commentLines(text)...)
		case !slices.Contains(o.Asked, key), slices.Contains(o.Ignored, key):
			lines = append(lines, unusedLine(key, m.Value))
		case !c.isDefault(o, name, m.Value):
			if code := c.attribute(name, m.Value); code != "" {
				lines = append(lines, name+" = "+code)
			}
		}
	}
	return lines
}

func unusedLine(key string, v *tree.Value) string {
	return "# Not used: " + strings.Join(strings.Fields(tree.JSONString(key)+": "+v.At.Text()), " ")
}

func (c *converter) isDefault(o *tree.Object, key string, v *tree.Value) bool {
	switch {
	case !c.isConstant(v):
		return false
	case v.Kind == tree.List, v.Kind == tree.Dict:
		return len(v.Items)+len(v.Members) == 0 && key != "allow" && key != "managed_identity" && key != "subnets"
	case key == "public_ip" && slices.ContainsFunc([]string{"dns_name", "nsg_allow", "nsg_source_ip"}, o.IsSet):
		return false // Without it, those would draw a warning.
	}
	return v.Kind == tree.Null || v.Text == "" || strings.EqualFold(v.Text, hclDefault(key))
}

// attribute returns the expression for a key of HCL's, or "" to leave it out.
func (c *converter) attribute(key string, v *tree.Value) string {
	written, isText := c.written(v)
	switch {
	case typeOfKey(key) != "" && isText:
		return c.typedCode(typeOfKey(key), written, v)
	case key == "custom_data" && isText:
		return c.marks.heredoc(c.marked(written, v.At, asSetting))
	case key == "managed_identity" && v.Kind == tree.Dict && len(v.Members) == 0:
		return "true"
	case key == "allow_from" && strings.Contains(v.Text, "*") && c.isConstant(v):
		return ""
	}
	return c.codeByKey(key, v)
}

func (c *converter) codeByKey(key string, v *tree.Value) string {
	switch key {
	case "jump_host":
		return c.jumpHostCode(v)
	case "next_hop", "ad_server":
		return c.vmCode(v)
	case "args":
		return c.value(v, asArgument)
	case "azure_tags", "group_tags", "parameters":
		return c.value(v, asFreeForm)
	case "image":
		written, _ := c.written(v)
		if parts := blocks.ImageMacro.FindStringSubmatch(c.interpolateMarks(written, v.At, asSetting)); parts != nil && !strings.Contains(v.Text, ":") {
			return "image(" + c.marks.quote(parts[1]) + ", " + c.marks.quote(parts[2]) + ")"
		}
	}
	return c.value(v, asSetting)
}

// typedCode takes a boolean or a number out of its quotes, or gives its variable that type.
func (c *converter) typedCode(typeName, written string, v *tree.Value) string {
	if plain := strings.ToLower(written); plain == "true" || plain == "false" || exactNumber.MatchString(plain) {
		return plain
	}
	if variable := c.converted[strings.TrimPrefix(written, "variables.")]; variable != nil {
		variable.typeName = typeName
	}
	return c.value(v, asSetting)
}

// value returns the HCL expression for a value.
func (c *converter) value(v *tree.Value, use usage) string {
	written, isText := c.written(v.Force())
	nested := v.Kind == tree.List || v.Kind == tree.Dict
	switch {
	case isText && (!nested || c.canStayVariable(written, v, use)):
		return c.marks.textCode(c.marked(written, v.At, use), use)
	case v.Kind == tree.List:
		return c.list(v, use)
	case v.Kind == tree.Dict:
		return c.object(v, use)
	case v.Kind == tree.Bool && use == asArgument:
		return quoteText(piece.Join(tree.ArgumentPieces(v)))
	case v.Kind == tree.Number && use != asFreeForm && !exactNumber.MatchString(written):
		return quoteText(written)
	}
	return written
}

// canStayVariable reports whether HCL would treat a list or an object from a
// variable as JSON does. If not, it is written out where it is used.
func (c *converter) canStayVariable(written string, v *tree.Value, use usage) bool {
	variable := c.converted[strings.TrimPrefix(written, "variables.")]
	switch {
	case variable == nil || variable.sensitive:
		return false
	case use == asArgument:
		return !variable.local && !slices.ContainsFunc(v.Items, func(item *tree.Value) bool { return item.Force().Kind == tree.Bool || piece.Expands(item.Pieces) })
	}
	return v.Kind == tree.List || use == asFreeForm
}

func (c *converter) list(v *tree.Value, use usage) string {
	var lines []string
	for _, item := range v.Items {
		lines = append(lines, c.remarks.take(item.At)...)
		lines = append(lines, c.value(item, use)+",")
	}
	return enclose("[", lines, " ", "]")
}

func (c *converter) object(v *tree.Value, use usage) string {
	if v.Reader != nil {
		return enclose("{ ", c.body(v.Reader), ", ", " }")
	}
	var lines []string
	for _, m := range v.Members {
		key := c.value(keyValue(m.Key), asSetting)
		if key == quoteText(m.Key.Text) && isBareKey(m.Key.Text) {
			key = m.Key.Text
		} else if !strings.HasPrefix(key, `"`) {
			key = "(" + key + ")"
		}
		lines = append(lines, c.remarks.take(m.Key.At)...)
		lines = append(lines, key+" = "+c.value(m.Value, use))
	}
	return enclose("{ ", lines, ", ", " }")
}

func isBareKey(key string) bool {
	return hclsyntax.ValidIdentifier(key) && !slices.Contains([]string{"for", "null", "true", "false"}, key)
}

// enclose puts the lines on one if they are short, flat and without comments.
func enclose(opener string, lines []string, separator, closer string) string {
	inline := strings.TrimSuffix(strings.Join(lines, separator), ",")
	switch {
	case len(lines) == 0:
		return strings.TrimSpace(opener) + strings.TrimSpace(closer)
	case len(inline) > widestInline, strings.Contains(inline, "\n"), strings.Contains(inline, "= { "),
		slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "#") }):
		return strings.TrimSpace(opener) + "\n" + strings.Join(lines, "\n") + "\n" + strings.TrimSpace(closer)
	}
	return opener + inline + closer
}

// jumpHostCode returns "" for a jump host that azhpc would never have used.
func (c *converter) jumpHostCode(v *tree.Value) string {
	name := c.draft.JumpHost()
	_, notAddress := netip.ParseAddr(name)
	switch m := c.draft.Machine(name); {
	case m != nil && (!m.IsSingleVM() || !m.TakesKey()):
		return ""
	case m != nil || v.Macro() != nil || notAddress == nil || strings.EqualFold(name, "localhost") || strings.Contains(name, "."):
		return c.vmCode(v)
	}
	return "ip(" + c.value(v, asSetting) + ")"
}

// vmCode writes a value that names a VM, as a reference if it can.
func (c *converter) vmCode(v *tree.Value) string {
	if written, _ := c.written(v); c.canReferTo(written) {
		return "vm." + written
	}
	return c.value(v, asSetting)
}

func (c *converter) canReferTo(name string) bool {
	m := c.draft.Machine(name)
	return m != nil && m.IsSingleVM() && hclsyntax.ValidIdentifier(name) && m.Object.Head.Text() == tree.JSONString(name)
}
