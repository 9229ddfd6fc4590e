//go:build linux

// Package fleet starts a jump host and nodes that run real OpenSSH and sudo, in
// namespaces with no route out. fleet.sh describes them. It needs root.
package fleet

import (
	"crypto/rand"
	"crypto/rsa"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

//go:embed fleet.sh
var script []byte

// Jump is the jump host's name, and JumpAddress its address from the workstation.
const (
	Jump        = "jumpbox"
	JumpAddress = "203.0.113.2"
)

// Programs lists what must be installed.
func Programs() []string {
	return []string{"/usr/sbin/sshd", "ssh", "ssh-keygen", "sudo", "ip", "unshare", "nsenter"}
}

// Fleet is a running set of hosts.
type Fleet struct {
	// Dir holds id_rsa, known_hosts and ssh_config.
	Dir   string
	Nodes []string
	// state is the fleet's private folder, seen from outside.
	state string
	quick bool
}

// Start starts the jump host and so many nodes. A reboot takes about 0.1 s.
func Start(nodes int) (*Fleet, error) { return start(nodes, false) }

// StartQuick is [Start] for tests, whose logins need not cost what they usually do.
func StartQuick(nodes int) (*Fleet, error) { return start(nodes, true) }

func start(nodes int, quick bool) (*Fleet, error) {
	dir, err := os.MkdirTemp("", "fleet")
	if err != nil {
		return nil, err
	}
	f := &Fleet{Dir: dir, quick: quick}
	for i := range nodes {
		f.Nodes = append(f.Nodes, fmt.Sprintf("node%03d", i+1))
	}
	if err := errors.Join(writeExecutable(filepath.Join(dir, "fleet"), script), writeKey(filepath.Join(dir, "id_rsa"))); err != nil {
		return nil, err
	}
	if _, err := f.control("up", strconv.Itoa(nodes), dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	pid, err := os.ReadFile(filepath.Join(dir, "pid"))
	f.state = filepath.Join("/proc", strings.Split(string(pid), " ")[0], "root", dir, "state")
	return f, err
}

// adminKey serves all of a process's fleets, since making one takes as long as starting a host.
var adminKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func writeKey(path string) error {
	key, err := adminKey()
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(key, "hpcadmin")
	if err != nil {
		return err
	}
	return os.WriteFile(path, pem.EncodeToMemory(block), 0o600)
}

// writeExecutable writes through another process. A child forked by another
// goroutine would otherwise keep the file open for writing, and so not runnable.
func writeExecutable(path string, content []byte) error {
	install := exec.Command("sh", "-c", `cat >"$0" && chmod 755 "$0"`, path)
	install.Stdin = strings.NewReader(string(content))
	return install.Run()
}

func (f *Fleet) control(args ...string) (string, error) {
	command := exec.Command(filepath.Join(f.Dir, "fleet"), args...)
	command.Env = append(os.Environ(), "FLEET_BOOT_SECS=0.1", fmt.Sprint("FLEET_QUICK=", f.quick))
	out, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("fleet %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// Stop ends every process of the fleet, and deletes its files.
func (f *Fleet) Stop() error {
	_, err := f.control("down", f.Dir)
	return errors.Join(err, os.RemoveAll(f.Dir))
}

// Reboot cuts a host's power, waits for its sshd, and returns the boot id that ended.
func (f *Fleet) Reboot(host string) (string, error) { return f.control("reboot", f.Dir, host) }

// Network is the path of the workstation's network namespace.
func (f *Fleet) Network() string { return filepath.Join(f.state, "workstation", "net") }

// Command prepares a program to run on the workstation.
func (f *Fleet) Command(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(f.Dir, "fleet"), append([]string{"exec", f.Dir}, args...)...)
}

// File is where a file that was written below a host's /etc, /usr or /var can be read.
func (f *Fleet) File(host, path string) string { return filepath.Join(f.state, host, "upper", path) }

// Config returns the cluster and host blocks of an azrig config. Nodes have the
// tag "node", and the jump host is reached at the given address and port.
func (f *Fleet) Config(cluster, jumpAddress string, jumpPort int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "cluster %q {\n  admin_user = \"hpcadmin\"\n  jump_host = host.%s\n  ssh_key = %q\n  known_hosts = %q\n}\n",
		cluster, Jump, filepath.Join(f.Dir, "id_rsa"), filepath.Join(f.Dir, "known_hosts"))
	fmt.Fprintf(&text, "host %q {\n  address = %q\n  port = %d\n  tags = [\"jump\", \"all\"]\n}\n", Jump, jumpAddress, jumpPort)
	for i, node := range f.Nodes {
		fmt.Fprintf(&text, "host %q {\n  address = \"10.77.0.%d\"\n  tags = [\"node\", \"all\", \"n%d\"]\n}\n", node, i+1, i+1)
	}
	return text.String()
}

// Build compiles azrig into a folder, and returns its path.
func Build(dir string) (string, error) {
	path := filepath.Join(dir, "azrig")
	if out, err := exec.Command("go", "build", "-o", path, "azrig/cmd/azrig").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building azrig: %w: %s", err, out)
	}
	return path, nil
}
