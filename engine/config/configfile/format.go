package configfile

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

// FormatHCL returns an HCL file in the standard layout, or nil if it has that
// layout already or a diagnostic is an error. The result is UTF-8. It keeps a
// byte order mark, which Windows programs go by, and Windows line ends.
func FormatHCL(path string) ([]byte, config.Diagnostics) {
	log := &source.Report{}
	data, err := source.ReadCapped(path)
	var text string
	if err == nil {
		text, err = source.DecodeText(data)
	}
	src := source.New(path, text)
	switch {
	case err != nil:
		log.Errorf(src.Whole(), "Cannot read the file", "%s: %v. Name an HCL file, saved as UTF-8.", path, err)
	case tree.FormatOf(src) == config.JSON:
		log.Errorf(src.Whole(), "Not HCL", "Only HCL is formatted. azrig convert turns JSON into HCL.")
	default:
		hcleval.Parse(src, log)
	}
	if log.Errors > 0 {
		return nil, log.Diagnostics()
	}
	formatted := string(hclwrite.Format([]byte(src.Text)))
	if formatted == text {
		return nil, nil
	}
	if bytes.Contains(data, []byte("\r")) {
		formatted = strings.ReplaceAll(formatted, "\n", "\r\n")
	}
	wasUTF16 := !utf8.Valid(data)
	if wasUTF16 || bytes.HasPrefix(data, []byte("\ufeff")) {
		formatted = "\ufeff" + formatted
	}
	return []byte(formatted), nil
}
