package blocks

import (
	"strconv"

	"azrig/engine/config"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
)

var slicedTag = pattern.New(`^(.*)\[ *(?:(-?\d{1,9})|(-?\d{1,9})? *: *(-?\d{1,9})?) *\]$`)

func (h *hostSet) readTags(o *tree.Object, owner string) {
	before := h.Log.Errors
	written := map[string]bool{}
	for _, f := range o.Texts("tags") {
		rule := parseTag(f.Text)
		rule.Owner = owner
		if !written[f.Text] && naming.Tag.Check(h.Log, source.Field{Text: rule.Tag, At: f.At}) {
			h.Config.TagRules[rule.Tag] = append(h.Config.TagRules[rule.Tag], rule)
		}
		written[f.Text] = true
	}
	h.Partial = h.Partial || h.Log.Errors > before
}

// parseTag reads t, t[1] and t[1:3]. Anything else is taken as a tag's name.
func parseTag(text string) config.TagRule {
	parts := slicedTag.FindStringSubmatch(text)
	if parts == nil {
		return config.TagRule{Tag: text}
	}
	rule := config.TagRule{Tag: parts[1]}
	rule.From, _ = strconv.Atoi(parts[2] + parts[3])
	if to, err := strconv.Atoi(parts[4]); err == nil {
		rule.To = &to
	} else if parts[2] != "" && rule.From != -1 {
		rule.To = new(rule.From + 1)
	}
	return rule
}
