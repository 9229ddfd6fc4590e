//go:build linux

package sudo

import (
	"errors"
	"fmt"
	"strings"
)

// options is a parsed command line.
type options struct {
	User, Group string
	// KeepAll is -E; Keep lists the variables of --preserve-env=LIST.
	KeepAll bool
	Keep    []string
	SetHome bool
	Login   bool
	Shell   bool
	// CheckOnly asks whether the caller may use sudo, and runs nothing.
	CheckOnly bool
	Variables []string
	Command   []string
}

var errUsage = errors.New("usage: sudo [-EHinSs] [-u user] [-g group] [VAR=value] [command [arg ...]]")

func parseOptions(args []string) (o options, err error) {
	for len(args) > 0 {
		arg := args[0]
		switch {
		case arg == "--":
			return o.finish(args[1:])
		case strings.HasPrefix(arg, "--"):
			args, err = o.parseLong(arg[2:], args[1:])
		case len(arg) > 1 && arg[0] == '-':
			args, err = o.parseShort(arg[1:], args[1:])
		case isAssignment(arg):
			o.Variables = append(o.Variables, arg)
			args = args[1:]
		default:
			return o.finish(args)
		}
		if err != nil {
			return o, err
		}
	}
	return o.finish(nil)
}

func isAssignment(arg string) bool {
	name, _, ok := strings.Cut(arg, "=")
	return ok && name != "" && !strings.Contains(name, "/")
}

func (o options) finish(command []string) (options, error) {
	for len(command) > 0 && isAssignment(command[0]) {
		o.Variables = append(o.Variables, command[0])
		command = command[1:]
	}
	o.Command = command
	if len(command) > 0 {
		o.CheckOnly = false
	} else if !o.Login && !o.Shell && !o.CheckOnly {
		return o, errUsage
	}
	return o, nil
}

func (o *options) parseLong(arg string, rest []string) ([]string, error) {
	name, value, hasValue := strings.Cut(arg, "=")
	if name == "preserve-env" && hasValue {
		o.Keep = append(o.Keep, strings.Split(value, ",")...)
		return rest, nil
	}
	letter, ok := map[string]string{
		"user": "u", "group": "g", "prompt": "p", "preserve-env": "E", "set-home": "H", "login": "i",
		"shell": "s", "non-interactive": "n", "stdin": "S", "validate": "v", "reset-timestamp": "k",
	}[name]
	if !ok {
		return nil, fmt.Errorf("option --%s is not supported on a rehearsal node", name)
	}
	return o.parseShort(letter+value, rest)
}

// parseShort reads a run of letters such as "nEu", and returns the arguments left.
func (o *options) parseShort(letters string, rest []string) ([]string, error) {
	var ignored bool
	var prompt string
	switches := map[rune]*bool{
		'E': &o.KeepAll, 'H': &o.SetHome, 'i': &o.Login, 's': &o.Shell,
		'v': &o.CheckOnly, 'k': &o.CheckOnly, 'K': &o.CheckOnly, 'n': &ignored, 'S': &ignored,
	}
	values := map[rune]*string{'u': &o.User, 'g': &o.Group, 'p': &prompt}
	for i, letter := range letters {
		switch value := values[letter]; {
		case switches[letter] != nil:
			*switches[letter] = true
		case value == nil:
			return nil, fmt.Errorf("option -%c is not supported on a rehearsal node", letter)
		case i+1 < len(letters):
			*value = letters[i+1:]
			return rest, nil
		case len(rest) == 0:
			return nil, fmt.Errorf("option -%c needs a value", letter)
		default:
			*value = rest[0]
			return rest[1:], nil
		}
	}
	return rest, nil
}
