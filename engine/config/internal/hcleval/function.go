package hcleval

import (
	"encoding/base64"
	"path"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"azrig/internal/list"
)

// standardFunctions are the ones that depend on nothing but their arguments.
func standardFunctions() map[string]function.Function {
	return map[string]function.Function{
		"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc,
		"max": stdlib.MaxFunc, "min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc,

		"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc,
		"indent": stdlib.IndentFunc, "join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "upper": stdlib.UpperFunc,
		"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "regex_replace": stdlib.RegexReplaceFunc,
		"replace": stdlib.ReplaceFunc, "split": stdlib.SplitFunc, "strlen": stdlib.StrlenFunc, "substr": stdlib.SubstrFunc,
		"title": stdlib.TitleFunc, "trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc,
		"trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc,
		"startswith": predicate(strings.HasPrefix), "endswith": predicate(strings.HasSuffix), "strcontains": predicate(strings.Contains),
		"basename": mapping(path.Base), "dirname": mapping(path.Dir),

		"chunklist": stdlib.ChunklistFunc, "coalesce": stdlib.CoalesceFunc, "coalescelist": stdlib.CoalesceListFunc,
		"compact": stdlib.CompactFunc, "concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc,
		"distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc,
		"keys": stdlib.KeysFunc, "length": stdlib.LengthFunc, "lookup": stdlib.LookupFunc, "merge": stdlib.MergeFunc,
		"range": stdlib.RangeFunc, "reverse": stdlib.ReverseListFunc, "slice": stdlib.SliceFunc, "sort": stdlib.SortFunc,
		"values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc, "setintersection": stdlib.SetIntersectionFunc,
		"setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc,

		"csvdecode": stdlib.CSVDecodeFunc, "jsondecode": stdlib.JSONDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc,
		"base64encode": mapping(func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }),

		"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
		"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		"tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)), "can": tryfunc.CanFunc, "try": tryfunc.TryFunc,

		"image": imageFunction(),
	}
}

// ofStrings makes a function whose parameters are all strings. The last may
// be given any number of times if its name ends in dots.
func ofStrings(result cty.Type, call func([]string) (cty.Value, error), parameters ...string) function.Function {
	spec := &function.Spec{Type: function.StaticReturnType(result)}
	for _, name := range parameters {
		if parameter := (function.Parameter{Name: name, Type: cty.String}); strings.HasSuffix(name, "...") {
			spec.VarParam = &parameter
		} else {
			spec.Params = append(spec.Params, parameter)
		}
	}
	spec.Impl = func(args []cty.Value, _ cty.Type) (cty.Value, error) { return call(list.Map(args, cty.Value.AsString)) }
	return function.New(spec)
}

func mapping(change func(string) string) function.Function {
	return ofStrings(cty.String, func(args []string) (cty.Value, error) { return cty.StringVal(change(args[0])), nil }, "text")
}

func predicate(test func(string, string) bool) function.Function {
	return ofStrings(cty.Bool, func(args []string) (cty.Value, error) { return cty.BoolVal(test(args[0], args[1])), nil }, "text", "part")
}

// imageFunction returns its own call as a string, so that it can stand
// wherever a marketplace image's name can. See imageCall in package blocks.
func imageFunction() function.Function {
	return ofStrings(cty.String, func(args []string) (cty.Value, error) {
		if len(args) > 4 {
			return cty.NilVal, function.NewArgErrorf(4, "image takes a group, a name, a gallery and a version, and no more")
		}
		return cty.StringVal("image(" + strings.Join(list.Map(args, strconv.Quote), ", ") + ")"), nil
	}, "group", "name", "gallery and version...")
}
