// Package script says what a step runs, and what counts as a change to that.
// Start with [Script] and [Script.Read].
package script

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/internal/shell"
)

// Script is what a step runs.
type Script struct {
	// Files holds the script first, then its deps.
	Files []File
	// FormerFiles, if set, are those that the first release sent in their place.
	FormerFiles []File
	Args        []Value
	Env         map[string]Value
	// LaterEnv names the variables that the first release did not give to the FormerFiles.
	LaterEnv []string
	// Copy lists files, or patterns, in the jump host's working folder.
	Copy []string
	Sudo bool

	// Resolve, if set, gives the values to run with in place of Args and Env,
	// which then supply only fingerprints. It is called at most once, and only
	// when the step's turn has come or its log must be masked.
	Resolve func(context.Context) (args []Value, env map[string]Value, err error)
	// Sensitive says that Resolve will return secrets.
	Sensitive bool
	// ByValue says that some values have, or will get, a Counted.
	ByValue bool
}

// File is a file in the scripts folder of a host's working folder.
type File struct {
	Name string
	Mode fs.FileMode
	// Path is where to read it, unless Content is given.
	Path    string
	Content []byte
	// Revision, if set, counts instead of the content in deciding whether the
	// step has changed.
	Revision string
	// Key says that Path is the operator's key, which never leaves the
	// workstation. Hosts get a link to this file of the admin's ~/.ssh instead.
	Key string
}

// Value is an argument, or the value of a variable.
type Value struct {
	Text string
	// Expand makes Text the bash source of a word, evaluated once on the jump
	// host or, for a local step, on the workstation. Arguments only.
	Expand bool
	// Fingerprint counts instead of Text in deciding whether the step has changed.
	Fingerprint string
	// Former, if set, is the fingerprint that the first release gave it.
	Former string
	// Counted has the hidden values that count as well. Only a slow digest of it is kept.
	Counted string
	// Secrets are masked in every log.
	Secrets []string
}

// Resolved returns a copy of the script with the values that it runs with.
func (s *Script) Resolved(ctx context.Context) (resolved *Script, err error) {
	resolved = new(*s)
	if s.Resolve != nil {
		resolved.Args, resolved.Env, err = s.Resolve(ctx)
	}
	return resolved, err
}

// Secrets returns those of its values' secrets that are known so far.
func (s *Script) Secrets() []string {
	var secrets []string
	for _, value := range slices.AppendSeq(slices.Clone(s.Args), maps.Values(s.Env)) {
		secrets = append(secrets, value.Secrets...)
	}
	return secrets
}

// HasSecrets reports whether it has any, or will have once it is resolved.
func (s *Script) HasSecrets() bool { return s.Sensitive || len(s.Secrets()) > 0 }

// Expands reports whether a shell must evaluate some of its arguments.
func (s *Script) Expands() bool {
	return slices.ContainsFunc(s.Args, func(v Value) bool { return v.Expand })
}

// ArgTexts returns the arguments as they are written.
func (s *Script) ArgTexts() []string {
	return list.Map(s.Args, func(arg Value) string { return arg.Text })
}

// EnvTexts returns the variables by name.
func (s *Script) EnvTexts() map[string]string {
	texts := map[string]string{}
	for name, value := range s.Env {
		texts[name] = value.Text
	}
	return texts
}

// Assignments returns NAME=VALUE for each variable, in order of name.
func Assignments(env map[string]string) []string {
	return list.Map(slices.Sorted(maps.Keys(env)), func(name string) string { return name + "=" + env[name] })
}

// Expansion returns bash source that fills the array azrig_args, and exits if a
// command substitution fails.
func (s *Script) Expansion() string {
	var source strings.Builder
	for i, arg := range s.Args {
		word := arg.Text
		if !arg.Expand {
			word = shell.Quote(word)
		}
		fmt.Fprintf(&source, "{ azrig_args[%d]=%s; } </dev/null || exit\n", i, word)
	}
	return source.String()
}
