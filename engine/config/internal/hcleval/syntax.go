package hcleval

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/source"
	"azrig/internal/pattern"
)

var (
	hugeExponent = pattern.New(`[eE][+-]?0*[1-9]\d{3}`)
	// anyDefault finds defaults in a file that is too broken to say which are sensitive.
	anyDefault = pattern.New(`default[ \t]*[=:]?[ \t]*(.+)`)
)

// blanksAfterMarker finds those that end the first line of a heredoc. Nobody can see them, and HCL refuses them.
var blanksAfterMarker = pattern.New(`(?m)([=(\[,:][ \t]*)(<<-?[A-Za-z_][\w-]*)([ \t]+)$`)

// Parse returns the file's body, or nil if its syntax is wrong. It may move blanks within a line of the source.
func Parse(src *source.File, log *source.Report) *hclsyntax.Body {
	if withinLimits(src, log, hclsyntax.LexConfig) {
		file, diagnostics := hclsyntax.ParseConfig([]byte(src.Text), src.Name, hcl.InitialPos)
		if body, ok := file.Body.(*hclsyntax.Body); ok && !diagnostics.HasErrors() {
			meterLoops(body)
			return body
		}
		if blanksAfterMarker.MatchString(src.Text) {
			src.Text = blanksAfterMarker.ReplaceAllString(src.Text, "$1$3$2")
			return Parse(src, log)
		}
		for _, d := range diagnostics {
			log.Errorf(src.Subject(d), d.Summary, "%s", d.Detail)
		}
	}
	if strings.Contains(src.Text, "sensitive") {
		source.HideMatches(src, anyDefault)
	}
	return nil
}

// withinLimits refuses what would overflow the parser's stack, which cannot be
// recovered from, and numbers that would take for ever to print.
func withinLimits(src *source.File, log *source.Report, lex func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)) bool {
	tokens, _ := lex([]byte(src.Text), src.Name, hcl.InitialPos) // The parser repeats these diagnostics.
	var awaited []hclsyntax.TokenType
	operators := 0
	for _, token := range tokens {
		if closer, opens := closers[token.Type]; opens {
			awaited = append(awaited, closer)
		} else if len(awaited) > 0 && token.Type == awaited[len(awaited)-1] {
			awaited = awaited[:len(awaited)-1]
		}
		if isOperator(token.Type) {
			operators++
		}
		switch at := src.Of(token.Range); {
		case len(awaited) > limits.Nesting:
			log.Errorf(at, "Nested too deeply", "Brackets and blocks may be nested %d deep. Flatten this, or close the ones before it.", limits.Nesting)
		case operators > limits.Operators:
			log.Errorf(at, "Too many operators", "A file may have %d operators. Split the config.", limits.Operators)
		case token.Type == hclsyntax.TokenNumberLit && hugeExponent.Regexp().Match(token.Bytes):
			log.Errorf(at, "Number out of range", "This exponent is too large. If it is text, put it in quotes.")
		default:
			continue
		}
		return false
	}
	return true
}

// closers has the token that ends what each opening token starts.
var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// isOperator finds the tokens that nest an expression without brackets.
func isOperator(token hclsyntax.TokenType) bool {
	return slices.Contains([]hclsyntax.TokenType{
		hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
		hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenTemplateControl,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
		hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq,
	}, token)
}

// AttributesInOrder returns a body's attributes as they are written.
func AttributesInOrder(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int { return a.SrcRange.Start.Byte - b.SrcRange.Start.Byte })
}
