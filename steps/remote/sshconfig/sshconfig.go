// Package sshconfig says how the operator's ~/.ssh/config has ssh reach a host.
package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kevinburke/ssh_config"

	"azrig/internal/pattern"
	"azrig/internal/shell"
)

// maxJumps ends a route that leads back to itself.
const maxJumps = 8

// Host is the way to one machine.
type Host struct {
	// Alias is the name that ssh would be given, and Address where it would connect.
	Alias, Address string
	Port           int
	User           string
	KeyFiles       []string
	// KnownHosts are the files with its key, which is under KeyAlias if that is set.
	KnownHosts []string
	KeyAlias   string
	// Strict forbids trusting its key at first contact.
	Strict bool
	// At most one is set: the host to go through, or a shell command that connects.
	Jump    *Host
	Command string
}

// File is a parsed ~/.ssh/config.
type File struct {
	// Unread says which part of the file is not followed, if any.
	Unread string

	path, home, localUser string
	config                *ssh_config.Config
}

// Read never fails: a file that is missing or cannot be understood has no settings.
func Read(home, localUser string) *File {
	f := &File{path: filepath.Join(home, ".ssh", "config"), home: home, localUser: localUser, config: &ssh_config.Config{}}
	text, err := os.ReadFile(f.path)
	if home == "" || errors.Is(err, fs.ErrNotExist) {
		return f
	}
	var config *ssh_config.Config
	if err == nil {
		config, err = ssh_config.DecodeBytes([]byte(f.simplify(string(text))))
	}
	if err != nil {
		f.Unread = fmt.Sprintf("azrig could not read %s: %v", f.path, err)
		return f
	}
	f.config = config
	return f
}

var (
	blockLine = pattern.New(`(?im)^[ \t]*(host|match)[ \t=]+([^#\r\n]*)`)
	matchHost = pattern.New(`(?i)^(?:original)?host +(\S+) *$`)
)

// simplify rewrites the lines that start blocks as the library wants them. It
// refuses a whole file for one Match that it cannot decide, so those match nothing.
func (f *File) simplify(text string) string {
	return blockLine.ReplaceAllStringFunc(strings.TrimPrefix(text, "\ufeff"), func(line string) string {
		parts := blockLine.FindStringSubmatch(line)
		patterns := strings.NewReplacer("\t", " ", `"`, "").Replace(parts[2])
		switch hosts := matchHost.FindStringSubmatch(patterns); {
		case strings.EqualFold(parts[1], "host"):
			return "Host " + patterns
		case strings.EqualFold(strings.TrimSpace(patterns), "all"):
			return "Host * "
		case hosts != nil:
			return "Host " + strings.ReplaceAll(hosts[1], ",", " ") + " "
		}
		f.Unread = "azrig passes over the Match blocks in " + f.path + ", other than those on a host's name"
		return "Host !* "
	})
}

// Resolve fills in what a host with an Alias leaves unset, as ssh does for its
// command line. If routed is set, the caller has its own way to the host.
func (f *File) Resolve(host Host, routed bool) (Host, error) {
	host, err := f.resolve(host, routed, 0)
	if err != nil {
		return host, fmt.Errorf("%s: %w", f.path, err)
	}
	return host, nil
}

func (f *File) resolve(h Host, routed bool, depth int) (Host, error) {
	if depth > maxJumps {
		return h, fmt.Errorf("the ProxyJump of %s leads in a circle", h.Alias)
	}
	h.Address = strings.ReplaceAll(cmp.Or(f.get(h, "HostName"), "%h"), "%h", h.Alias)
	h.User = cmp.Or(h.User, f.get(h, "User"), f.localUser)
	if h.Port == 0 {
		text := cmp.Or(f.get(h, "Port"), "22")
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return h, fmt.Errorf("the Port of %s is %q, not a port's number", h.Alias, text)
		}
		h.Port = int(port)
	}
	f.addKeys(&h)
	if routed {
		return h, nil
	}
	if jumps := f.get(h, "ProxyJump"); jumps != "" {
		return h, f.addJumps(&h, jumps, depth)
	}
	h.Command = f.expand(f.get(h, "ProxyCommand"), h, shell.Quote)
	return h, nil
}

// word is one of several values on a line.
var word = pattern.New(`"[^"]*"|[^\s"]+`)

func (f *File) addKeys(h *Host) {
	keys, _ := f.config.GetAll(h.Alias, "IdentityFile") // a parsed file has no node that fails
	for _, key := range keys {
		h.KeyFiles = append(h.KeyFiles, f.filePath(key, *h))
	}
	// The library takes the quotes off a value that starts and ends with one.
	files := cmp.Or(f.get(*h, "UserKnownHostsFile"), "~/.ssh/known_hosts")
	h.KnownHosts = []string{f.filePath(files, *h)}
	if _, err := os.Stat(h.KnownHosts[0]); err != nil {
		h.KnownHosts = nil
		for _, file := range word.FindAllString(files, -1) {
			h.KnownHosts = append(h.KnownHosts, f.filePath(strings.Trim(file, `"`), *h))
		}
	}
	h.KeyAlias = f.get(*h, "HostKeyAlias")
	h.Strict = strings.EqualFold(f.get(*h, "StrictHostKeyChecking"), "yes")
}

// addJumps reads a list of [USER@]HOST[:PORT]. Only the first follows its own route.
func (f *File) addJumps(h *Host, list string, depth int) error {
	for text := range strings.SplitSeq(list, ",") {
		address, err := url.Parse("ssh://" + strings.TrimPrefix(strings.TrimSpace(f.expand(text, *h, verbatim)), "ssh://"))
		if err != nil || address.Hostname() == "" {
			return fmt.Errorf("the ProxyJump of %s has %q, not [USER@]HOST[:PORT]", h.Alias, text)
		}
		port, _ := strconv.Atoi(address.Port()) // 0 if there is none
		jump, err := f.resolve(Host{Alias: address.Hostname(), Port: port, User: address.User.Username()}, h.Jump != nil, depth+1)
		if err != nil {
			return err
		}
		if h.Jump != nil {
			jump.Jump = h.Jump
		}
		h.Jump = &jump
	}
	return nil
}

// get returns "" also for the value that turns a setting off.
func (f *File) get(h Host, key string) string {
	value, _ := f.config.Get(h.Alias, key) // a parsed file has no node that fails
	if strings.EqualFold(value, "none") {
		return ""
	}
	return value
}

func (f *File) filePath(text string, h Host) string {
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		text = "%d/" + rest
	}
	return filepath.FromSlash(f.expand(text, h, verbatim))
}

func (f *File) expand(text string, h Host, quote func(string) string) string {
	return strings.NewReplacer("%%", "%", "%h", quote(h.Address), "%n", quote(h.Alias), "%p", strconv.Itoa(h.Port),
		"%r", quote(h.User), "%u", quote(f.localUser), "%d", quote(f.home)).Replace(text)
}

func verbatim(text string) string { return text }
