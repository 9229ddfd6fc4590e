//go:build linux

package sudo

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"azrig/resources/rehearsal/internal/node/account"
	"azrig/resources/rehearsal/internal/node/process"
)

// policy is the part of sudoers that a node honours: who needs no password,
// for whatever command, and secure_path.
type policy struct {
	allowed []string // users, and groups with a leading %
	path    string
}

func readPolicy() policy {
	paths, _ := filepath.Glob("/etc/sudoers.d/*")
	var text strings.Builder
	for _, path := range append([]string{"/etc/sudoers"}, paths...) {
		if content, err := os.ReadFile(path); err == nil && !strings.Contains(filepath.Base(path), ".") {
			text.Write(append(content, '\n'))
		}
	}
	return parsePolicy(text.String())
}

func parsePolicy(text string) policy {
	p := policy{path: account.DefaultPath}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case fields[0] == "Defaults" && strings.HasPrefix(fields[1], "secure_path"):
			_, value, _ := strings.Cut(line, "=")
			p.path = strings.Trim(value, "\" \t\n")
		case strings.Contains(line, "NOPASSWD"):
			p.allowed = append(p.allowed, fields[0])
		}
	}
	return p
}

func (p policy) allows(a account.Account) bool {
	return a.UID == 0 || slices.Contains(p.allowed, a.Name) ||
		slices.ContainsFunc(a.Groups, func(g account.Group) bool { return slices.Contains(p.allowed, "%"+g.Name) })
}

// plan decides what a request starts. Dir is empty to keep the caller's.
func plan(req request, p policy) (process.Launch, error) {
	caller, err := account.Lookup("#" + strconv.Itoa(req.UID))
	if err != nil {
		return process.Launch{}, errors.New("you do not exist in the passwd database")
	}
	if !p.allows(caller) {
		return process.Launch{}, errors.New("a password is required")
	}
	target, err := targetOf(req.Options, caller)
	if err != nil {
		return process.Launch{}, err
	}
	launch := process.Launch{As: target, Args: req.Options.Command, Login: req.Options.Login, Terminal: req.Terminal, Umask: req.Umask}
	if launch.Login {
		launch.Dir = target.Home
	}
	if launch.Login || req.Options.Shell {
		launch.Args = shellCommand(target.Shell, launch.Args)
	}
	launch.Env = environment(req, target, p.path)
	launch.Env.Set("SUDO_USER="+caller.Name, "SUDO_UID="+strconv.Itoa(req.UID), "SUDO_GID="+strconv.Itoa(req.GID))
	launch.Env.Set(req.Options.Variables...)
	return launch, nil
}

func targetOf(o options, caller account.Account) (account.Account, error) {
	if o.Group == "" {
		return account.Lookup(cmp.Or(o.User, "#0"))
	}
	target, badUser := account.Lookup(cmp.Or(o.User, caller.Name))
	group, badGroup := account.LookupGroup(o.Group)
	target.GID = group.GID
	return target, errors.Join(badUser, badGroup)
}

// shellCommand escapes as sudo does for -i and -s, which leaves $ to the shell.
func shellCommand(shell string, command []string) []string {
	if len(command) == 0 {
		return []string{shell}
	}
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-$"
	words := make([]string, len(command))
	for i, arg := range command {
		var word []byte
		for _, b := range []byte(arg) {
			if b < 0x80 && strings.IndexByte(plain, b) < 0 {
				word = append(word, '\\')
			}
			word = append(word, b)
		}
		words[i] = string(word)
	}
	return []string{shell, "-c", strings.Join(words, " ")}
}

func environment(req request, target account.Account, path string) account.Environment {
	o := req.Options
	env := target.Login()
	for _, pair := range req.Env {
		name, _, _ := strings.Cut(pair, "=")
		if o.KeepAll || slices.Contains(o.Keep, name) || alwaysKept(name) {
			env.Set(pair)
		}
	}
	if o.SetHome || o.Login {
		env["HOME"] = target.Home
	}
	env.Set("USER="+target.Name, "LOGNAME="+target.Name, "PATH="+path)
	command := strings.Join(o.Command, " ")
	env["SUDO_COMMAND"] = command[:min(len(command), 4096)]
	return env
}

func alwaysKept(name string) bool {
	return strings.HasPrefix(name, "LC_") || slices.Contains([]string{"TERM", "COLORTERM", "LANG", "LANGUAGE", "TZ", "DISPLAY"}, name)
}
