// Package convert rewrites the JSON of azhpc and of Batch AI as HCL. Start with
// [JSON].
package convert

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"azrig/engine/config"
	"azrig/engine/config/internal/azhpc"
	"azrig/engine/config/internal/blocks"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// standIn starts the value that a variable without one has while converting.
// It is a valid name for anything in Azure.
const standIn = "notset"

// Result is a JSON config, rewritten as HCL.
type Result struct {
	HCL []byte
	// Unset names the variables that still need a value.
	Unset []string
	// Compared says that the HCL was loaded, and found to say what the JSON does.
	// That takes a valid value for every variable.
	Compared bool
	// BatchAI says that the JSON was a cluster of Azure Batch AI, which cannot be compared.
	BatchAI bool
}

// converter writes the values of a JSON config as HCL's expressions. They are
// translated from their source text, and what they evaluate to decides only
// what that text means.
type converter struct {
	// The file's own log is full of what the stand-ins cause, so findings is
	// what goes to the user.
	*tree.File
	findings *source.Report
	json     *azhpc.Expander
	draft    *blocks.Draft
	// targetDir is the absolute folder that the HCL is for.
	targetDir string
	converted map[string]*convertedVariable
	marks     termList
	remarks   remarks
}

// JSON rewrites the JSON config at path as HCL, to be saved as target or, if
// that is empty, beside it. The values of options.Vars and options.VarFiles
// decide names, but do not become defaults. HCL is nil if a diagnostic is an error.
func JSON(path, target string, options config.Options) (Result, config.Diagnostics) {
	if converted, diagnostics, is := convertBatchAI(path, options); is {
		return converted, diagnostics
	}
	options.SkipScripts = true
	options.NoVNet = options.NoVNet || lacksRanges(path, options)
	file, ok := tree.ReadFile(path, options)
	if ok && file.Config.Format != config.JSON {
		file.Log.Errorf(file.Source.Whole(), "Not JSON", "This config is HCL already. Name an azhpc config with -c.")
	}
	if file.Log.Errors > 0 {
		return Result{}, file.Log.Diagnostics()
	}
	draft := blocks.Load(file)
	filled := excuseVariables(draft.Log)
	if draft.Log.Errors > 0 {
		return Result{}, draft.Log.Diagnostics()
	}
	target = cmp.Or(target, filepath.Join(filepath.Dir(path), draft.Config.Stem+".hcl"))
	c := newConverter(draft, target)
	if c == nil {
		draft.Log.Errorf(draft.Source.Whole(), "Cannot read the config", "It changed while it was read. Try again.")
		return Result{}, draft.Log.Diagnostics()
	}
	w := blockWriter{c}
	text := hclwrite.Format([]byte(w.file()))
	w.checkTarget(target)
	if src := source.New(target, string(text)); !filled {
		hcleval.Parse(src, draft.Log)
	} else if draft.Log.Errors == 0 {
		c.verify(draft, src)
	}
	if draft.Log.Errors > 0 {
		return Result{}, draft.Log.Diagnostics()
	}
	return Result{HCL: text, Unset: w.unsetVariables(), Compared: filled}, draft.Log.Diagnostics()
}

// lacksRanges reports whether a config has a network without ranges, which is taken to exist.
func lacksRanges(path string, options config.Options) bool {
	_, root := peek(path, options)
	if root == nil {
		return false
	}
	vnet := root.Force().Member("vnet")
	return vnet != nil && !hasRanges(vnet.Force())
}

// excuseVariables passes over variables without a value, and only warns of
// those with one such as "my resource group". It reports whether there were none.
func excuseVariables(r *source.Report) bool {
	before := r.Errors
	r.Errors = 0
	r.Findings = slices.DeleteFunc(r.Findings, func(f source.Finding) bool { return f.Summary == azhpc.VariableNotSet })
	for i, f := range r.Findings {
		if f.At.Start >= 0 && strings.HasPrefix(f.Summary, "Invalid ") && f.Summary != "Invalid JSON" && strings.Contains(f.At.Text(), "variables.") {
			r.Findings[i].Severity = config.Warning
		} else if f.Severity == config.Error {
			r.Errors++
		}
	}
	return before == 0
}

// peek parses a JSON config afresh. The value is nil if it cannot.
func peek(path string, options config.Options) (*azhpc.Expander, *tree.Value) {
	file, ok := tree.ReadFile(path, options)
	if !ok {
		return nil, nil
	}
	e := azhpc.New(file)
	return e, e.Parse()
}

// newConverter reads the config again, with a stand-in for each missing value.
func newConverter(original *blocks.Draft, target string) *converter {
	path := original.Config.Path
	options := original.Options
	inFile, _ := peek(path, config.Options{WorkDir: options.WorkDir})
	given, root := peek(path, options)
	if inFile == nil || root == nil {
		return nil
	}
	options.NoVNet = false
	options.Vars = map[string]string{}
	maps.Copy(options.Vars, original.Options.Vars)
	for i, name := range given.Names {
		if tree.Placeholder.MatchString(given.Variables[name].Raw.Text) {
			options.Vars[name] = fmt.Sprint(standIn, i)
		}
	}
	e, root := peek(path, options)
	if root == nil || !slices.Equal(e.Names, inFile.Names) || !slices.Equal(e.Names, given.Names) {
		return nil
	}
	draft, parsed := blocks.Read(e.File)
	if !parsed {
		return nil
	}
	c := &converter{
		File: e.File, json: e, draft: draft, findings: original.Log, targetDir: filepath.Dir(source.Resolve(options.WorkDir, target)),
		converted: map[string]*convertedVariable{}, remarks: findRemarks(e.Source),
	}
	for _, name := range e.Names {
		c.converted[name] = c.classify(name, inFile.Variables[name], given.Variables[name].Raw)
	}
	return c
}

// fromTarget returns an absolute path as the HCL must write it.
func (c *converter) fromTarget(path string) string {
	if relative, err := filepath.Rel(c.targetDir, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}

// keyFolder returns the folder that holds the cluster's key, or the target's
// own if there is no key yet.
func (w blockWriter) keyFolder() string {
	for _, dir := range []string{w.Options.WorkDir, w.Dir} {
		if _, err := os.Stat(filepath.Join(dir, filepath.Base(w.Config.SSHKey))); err == nil {
			return dir
		}
	}
	return w.targetDir
}

// checkTarget warns of what depends on a config's name and folder.
func (w blockWriter) checkTarget(target string) {
	whole := w.Source.Whole()
	stem := w.Config.Stem
	if name := filepath.Base(target); name != stem+".hcl" {
		w.findings.Warnf(whole, "Different name", "As %s, steps no longer run in azhpc_install_%s, where earlier ones left their files. If the cluster is built, name it %[2]s.hcl.", name, stem)
	}
	scripts := filepath.Join(w.Dir, "scripts")
	if _, err := os.Stat(scripts); err == nil && w.Dir != w.targetDir {
		w.findings.Warnf(whole, "Different folder", "%s is not beside %s. Move or link it there.", w.Shown(scripts), target)
	}
	if w.Config.CycleCloud == nil || w.targetDir == w.Options.WorkDir {
		return
	}
	for _, cluster := range w.Config.CycleCloud.Clusters {
		if _, err := os.Stat(cluster.TemplateFile); err == nil && !filepath.IsAbs(cluster.Template) {
			w.findings.Warnf(whole, "Different folder", "HCL looks for the template %s beside %s. Move or link it there.", cluster.Template, target)
		}
	}
}

// ReplaceCentOS names AlmaLinux wherever the HCL names an image of CentOS, and describes each change.
func (r *Result) ReplaceCentOS() (changes []string) {
	// This matches a whole string that names an image, whose last two parts may be computed.
	name := regexp.MustCompile(`"([\w.-]+):([\w.-]+):[^"\n]*"`)
	r.HCL = name.ReplaceAllFunc(r.HCL, func(written []byte) []byte {
		parts := name.FindSubmatch(written)
		next := resources.Image{Publisher: string(parts[1]), Offer: string(parts[2])}.AfterCentOS()
		if next == "" {
			return written
		}
		changes = append(changes, fmt.Sprintf("%s with %q", written, next))
		return []byte(quoteText(next))
	})
	return list.SortedSet(changes)
}
