package blocks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
)

const (
	// The admin has the id 1000, and from 60000 the distributions and systemd give out ids.
	firstUID = 1001
	lastUID  = 999_999_999
	// defaultAccount is Slurm's account for the users that name none.
	defaultAccount = "users"
)

var (
	loginName   = naming.NewRule("user name", `^[a-z_][a-z0-9_.-]{0,31}$`, "up to 32 lower-case letters, digits and _.- that start with a letter or underscore")
	accountName = naming.NewRule("account name", `^[a-z0-9][a-z0-9_.-]{0,63}$`, "up to 64 lower-case letters, digits and _.- that start with a letter or digit")
)

// userDraft is a user block.
type userDraft struct {
	object  *tree.Object
	name    string
	uid     int
	keys    []string
	account string
	sudo    bool
}

// userList is sorted by name, so that the config's layout is no change.
type userList []userDraft

func (d *Draft) readUser(o *tree.Object, name source.Field) {
	u := userDraft{object: o, name: name.Text, sudo: o.Flag("sudo", false), keys: readPublicKeys(o)}
	u.account = cmp.Or(o.Name("account", accountName), defaultAccount)
	loginName.Check(d.Log, name)
	if slices.Contains([]string{d.Config.Cluster.AdminUser, "root", "slurm", "munge", "nobody", "mysql", "prometheus"}, name.Text) {
		d.Log.Errorf(name.At, "Reserved name", "%q is the admin's account, or one of the system's. Choose another name.", name.Text)
	}
	o.Need("uid")
	u.uid = o.Integer("uid", 0, firstUID, lastUID)
	if u.uid >= 60000 && u.uid <= 65535 {
		d.Log.Errorf(o.ValueAt("uid"), "Reserved id", "The ids from 60000 to 65535 are the system's, and Slurm has one of them. Choose another.")
	}
	for _, other := range d.users {
		if other.uid == u.uid && u.uid != 0 {
			d.Log.Errorf(o.ValueAt("uid"), "Duplicate id", "User %q has this id too, so each would own the other's files. Choose another.", other.name)
		}
		if other.name == u.name {
			d.Log.Errorf(name.At, "Duplicate name", "The user name %q is already used on line %d. Rename one of them.", u.name, other.object.Head.Line())
		}
	}
	d.users = append(d.users, u)
	slices.SortStableFunc(d.users, func(a, b userDraft) int { return cmp.Compare(a.name, b.name) })
}

// readPublicKeys returns lines of authorized_keys. An item may have several, as a file does.
func readPublicKeys(o *tree.Object) []string {
	var keys []string
	before := o.Log.Errors
	for _, item := range o.Texts("ssh_keys") {
		lines, fault := parsePublicKeys(item.Text)
		if fault != "" {
			item.At.Hide()
			o.Log.Errorf(item.At, "Invalid SSH key", "%s", fault)
		}
		keys = append(keys, lines...)
	}
	if len(keys) == 0 && o.Get("ssh_keys") != nil && o.Log.Errors == before {
		o.Log.Errorf(o.ValueAt("ssh_keys"), "No SSH key", "Nobody could log in as this user. Add a key, or leave ssh_keys out to admit the admin's.")
	}
	return keys
}

// parsePublicKeys says what is wrong with a text, without repeating any of it.
func parsePublicKeys(text string) (keys []string, fault string) {
	if strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "PuTTY-User-Key-File") {
		return nil, "This is a private key, which must stay with its owner. Give the public half, whose file ends in .pub."
	}
	if strings.Contains(text, "BEGIN SSH2 PUBLIC KEY") {
		return nil, "This key is not in OpenSSH's format. Convert it with: ssh-keygen -i -f FILE"
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err != nil {
			return nil, `This is not a public key on one line, such as "ssh-ed25519 AAAA...". To read one from a file, write file("NAME.pub").`
		}
		keys = append(keys, line)
	}
	return keys, ""
}

// checkUsers takes a nil block for a config that has none.
func checkUsers(log *source.Report, users userList, block *slurmDraft) {
	for _, u := range users {
		if block == nil {
			log.Errorf(u.object.Head, "No slurm block", "Users are made on the hosts of a slurm block. Add one, or make them in a step that runs users.sh.")
			return
		}
		if !block.accounting {
			u.object.Ignore([]string{"account"}, "Slurm has no accounts without accounting = true in its block, so %s does nothing.")
		}
	}
}

// accounts are arguments of users.sh.
func (users userList) accounts() []string {
	var args []string
	for _, u := range users {
		arg := fmt.Sprintf("%s:%d", u.name, u.uid)
		if u.sudo {
			arg += ":sudo"
		}
		args = append(args, arg)
	}
	return args
}

// keys are the environment of users.sh.
func (users userList) keys() []piece.EnvEntry {
	var env []piece.EnvEntry
	for _, u := range users {
		if len(u.keys) > 0 {
			env = append(env, piece.Env(fmt.Sprint("AZRIG_KEYS_", u.uid), piece.Data(strings.Join(u.keys, "\n"))))
		}
	}
	return env
}

// associations are arguments of slurm_accounts.sh.
func (users userList) associations() []string {
	return list.Map(users, func(u userDraft) string { return u.name + ":" + u.account })
}
