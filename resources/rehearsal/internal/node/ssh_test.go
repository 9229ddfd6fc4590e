//go:build linux

package node

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"azrig/internal/testenv"
	"azrig/resources/rehearsal/internal/node/spec"
)

func TestLoginFollowsTheNodesFiles(t *testing.T) {
	r := newRig(t)
	l, other := r.bootOne(), newKey(t)
	for _, user := range []string{admin, "root", "eve"} {
		_, err := r.login("vm", user, other)
		failsWith(t, err, "unable to authenticate")
	}
	l.run(`sudo useradd -m -s /bin/bash eve; sudo groupadd team; sudo usermod -aG team hpcadmin
		sudo -iu eve mkdir .ssh; echo 'no-agent-forwarding ` + authorised(other.PublicKey()) + `' | sudo -iu eve tee .ssh/authorized_keys`)
	eve, err := r.login("vm", "eve", other)
	must(t, err)
	equal(t, eve.run("id -un; pwd"), "eve\n/home/eve")
	if !l.singleID() {
		equal(t, l.run("id -Gn"), "hpcadmin team")
	}
	l.run("rm ~/.ssh/authorized_keys")
	_, err = r.login("vm", admin, r.key)
	failsWith(t, err, "unable to authenticate")
}

func TestSessionsReportHowACommandEnded(t *testing.T) {
	l := newRig(t).bootOne()
	var exit *ssh.ExitError
	if _, err := l.try("exit 42"); !errors.As(err, &exit) || exit.ExitStatus() != 42 {
		t.Errorf("exit 42 gave %v", err)
	}
	if _, err := l.try("kill -TERM $$"); !errors.As(err, &exit) || exit.Signal() != "TERM" {
		t.Errorf("a killed command gave %v", err)
	}
	session := l.session()
	must(t, errors.Join(session.Start("sleep 1000"), session.Signal(ssh.SIGINT)))
	if err := session.Wait(); !errors.As(err, &exit) || exit.Signal() != "INT" {
		t.Errorf("a signalled command gave %v", err)
	}
	if _, _, err := l.SendRequest("keepalive@openssh.com", true, nil); err != nil {
		t.Errorf("a keepalive gave %v", err)
	}
}

func TestSessionsCarryStreamsAndAcceptedVariables(t *testing.T) {
	session := newRig(t).bootOne().session()
	input := bytes.Repeat([]byte{0, 0xff, '\r', '\n'}, 1<<20)
	var stdout, stderr bytes.Buffer
	session.Stdin, session.Stdout, session.Stderr = bytes.NewReader(input), &stdout, &stderr
	must(t, session.Setenv("LC_NAME", "sent"))
	failsWith(t, session.Setenv("OTHER", "sent"), "setenv failed")
	must(t, session.Run(`sudo cat; echo "$LC_NAME$OTHER" >/dev/stderr`))
	if equal(t, stderr.String(), "sent"); !bytes.Equal(stdout.Bytes(), input) {
		t.Errorf("%d bytes came back changed, of %d", stdout.Len(), len(input))
	}
}

func TestATerminalWorksThroughSudo(t *testing.T) {
	session := newRig(t).bootOne().session()
	keys, err := session.StdinPipe()
	must(t, err)
	screen, err := session.StdoutPipe()
	must(t, err)
	must(t, errors.Join(session.RequestPty("xterm", 24, 80, nil), session.Shell()))
	reader := bufio.NewReader(screen)
	expect := func(typed, want string) {
		t.Helper()
		_, err := io.WriteString(keys, typed)
		var shown []byte
		for err == nil && !bytes.HasSuffix(shown, []byte(want)) {
			var next byte
			next, err = reader.ReadByte()
			shown = append(shown, next)
		}
		if err != nil || bytes.Contains(shown, []byte("no job control")) {
			t.Fatalf("waiting for %q: %v\n%s", want, err, shown)
		}
	}
	expect("echo $TERM $(stty size)\n", "xterm 24 80")
	expect("sudo -i\n", "root@vm:")
	must(t, session.WindowChange(50, 132))
	expect("until stty size | grep 50; do sleep 0.01; done\n", "50 132")
	// The program that answers is the one to interrupt: bash itself can miss a Ctrl-C.
	expect("cat <(echo $((6*7))x) -\n", "42x")
	expect("\x03", "root@vm:")
	expect("exit\n", "hpcadmin@vm:")
	expect("sleep 1000 & disown; exit 3\n", "logout")
	failsWith(t, session.Wait(), "status 3")
}

func TestADroppedConnectionEndsOnlyCommandsWithATerminal(t *testing.T) {
	r := newRig(t)
	l := r.bootOne()
	start := func(session *ssh.Session, script string) {
		_, err := session.StdinPipe()
		must(t, err)
		output, err := session.StdoutPipe()
		must(t, errors.Join(err, session.Start(script)))
		_, err = output.Read(make([]byte, 1))
		must(t, err)
	}
	start(l.session(), `sudo bash -c 'echo; cat; echo input ended >/tmp/plain'`)
	session := l.session()
	must(t, session.RequestPty("xterm", 24, 80, nil))
	start(session, `trap 'echo hung up >/tmp/terminal' HUP; echo; sleep 1000 & wait`)
	must(t, l.Close())

	l, err := r.login("vm", admin, r.key)
	must(t, err)
	eventually(t, "both commands", func() bool {
		output, _ := l.try("cat /tmp/plain /tmp/terminal")
		return output == "input ended\nhung up\n"
	})
}

func TestSFTPHasTheUsersRights(t *testing.T) {
	l := newRig(t).bootOne()
	client, err := sftp.NewClient(l.Client)
	must(t, err)
	defer client.Close()
	file, err := client.Create("upload")
	must(t, err)
	_, err = file.ReadFrom(strings.NewReader("content"))
	must(t, errors.Join(err, file.Close(), client.PosixRename("upload", "file")))
	equal(t, l.run("stat -c %U file; cat file"), "hpcadmin\ncontent")
	if _, err := client.Create("/etc/file"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("writing in /etc gave %v", err)
	}
}

func TestTunnelsReachTheNodesOfOneNetwork(t *testing.T) {
	r := newRig(t)
	jump := r.boot(r.spec("jump", 1))
	target, silent, twin, stranger := r.spec("gpu00000A", 2), r.spec("silent", 3), r.spec("twin", 2), r.spec("stranger", 4)
	target.Aliases = []string{"box.example.test:2222", "127.0.0.1:2201"}
	silent.NoSSH, twin.Network, stranger.Network = true, "other", "other"
	for _, s := range []spec.Spec{target, silent, twin, stranger} {
		r.start(s)
	}
	for _, address := range append(target.Aliases, "10.2.2.4:22", "gpu00000a:22") {
		conn, err := jump.Dial("tcp", address)
		must(t, err)
		l, err := r.loginOver(conn, target.ID, admin, r.key)
		must(t, err)
		equal(t, l.run("hostname; echo ${SSH_CONNECTION%% *}"), "gpu00000A\n10.2.1.4")
	}
	for address, want := range map[string]string{
		"silent:22": "Connection refused", "10.2.2.4:23": "Connection refused", "stranger:22": "Name or service not known",
	} {
		var refusal *ssh.OpenChannelError
		if _, err := jump.Dial("tcp", address); !errors.As(err, &refusal) || refusal.Reason != ssh.ConnectionFailed || refusal.Message != want {
			t.Errorf("%s gave %v, want %s", address, err, want)
		}
	}
	if _, err := r.Dial(t.Context(), "silent", 22); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("a node without SSH gave %v", err)
	}
	equal(t, jump.run(`head -c 7 </dev/tcp/gpu00000A/22; echo; getent hosts 10.2.2.4 | tr -s ' '; ! timeout 0.5 bash -c ': </dev/tcp/10.2.4.4/22'`),
		"SSH-2.0\n10.2.2.4 gpu00000A")
}

func TestOpenSSHClientsWorkBetweenNodes(t *testing.T) {
	testenv.Programs(t, "/usr/bin/ssh", "/usr/bin/scp", "/usr/bin/ssh-keygen")
	r := newRig(t)
	head, s := r.boot(r.spec("head", 1)), r.spec("node", 2)
	s.AuthorizedKeys = append(s.AuthorizedKeys, head.run(`ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519
		cat .ssh/id_ed25519.pub | tee -a .ssh/authorized_keys`))
	r.start(s)
	equal(t, head.run(`printf 'StrictHostKeyChecking accept-new\nLogLevel error\n' >.ssh/config
		echo sent >file; scp file node:copy; ssh -n -J localhost node 'cat copy; sudo hostname; exit 3' || echo $?
		ssh -n -tt node tty | cut -c1-9`), "sent\nnode\n3\n/dev/pts/")
}
