package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"azrig/steps/internal/bundle"
	"azrig/steps/remote"
)

const (
	greeting = "Welcome!\nazrig-login\nexport A=1\nazrig-user 1000 100 /home/a b\nazrig-runner\n"
	opened   = greeting + "done ok boot1 vm1 60 6.8 systemd /home/a b/work\n"
	ok       = "done ok\n"
)

// recordedConn gives each login the next of its answers, whatever is asked. The
// connection drops where those end.
type recordedConn struct {
	logins []string
	// refusal, if set, is what the login prints as it exits.
	refusal string
	run     func(context.Context, remote.Command) (int, error)

	io.Reader
	strings.Builder
}

func (c *recordedConn) Connect(context.Context) error {
	if len(c.logins) == 0 {
		return &remote.ConnectError{Cause: remote.Refusal, Err: errors.New("connection refused")}
	}
	return nil
}

func (c *recordedConn) Start(_ context.Context, _ string, stderr io.Writer) (remote.Stream, error) {
	c.Reader = strings.NewReader(c.logins[0])
	c.logins = c.logins[1:]
	_, err := io.WriteString(stderr, c.refusal)
	return c, err
}

func (c *recordedConn) Run(ctx context.Context, command remote.Command) (int, error) {
	return c.run(ctx, command)
}

func (c *recordedConn) Exited() bool { return c.refusal != "" }
func (c *recordedConn) Disconnect()  {}
func (c *recordedConn) Key() string  { return "" }

// requests returns what was sent besides the shell's source.
func (c *recordedConn) requests() string { return strings.ReplaceAll(c.String(), string(source()), "") }

func open(t *testing.T, answers string) (*Runner, *recordedConn) {
	t.Helper()
	conn := &recordedConn{logins: []string{answers}}
	r, err := Open(t.Context(), conn, Scope{Cluster: "c", Folder: "work"})
	if err != nil {
		t.Fatal(err)
	}
	return r, conn
}

type memoryLog struct{ strings.Builder }

func (l *memoryLog) Offset() int64 { return int64(l.Len()) }

func newJob() Job {
	return Job{
		Step: "s", Hash: "h", Tag: "my tag", Number: 3, Timeout: 1500 * time.Millisecond,
		Bundle: bundle.New(nil, bundle.Layout{}), Command: []string{"bash", "a b"}, Env: map[string]string{"A": "$x"},
	}
}

func TestOpeningDescribesTheNode(t *testing.T) {
	r, conn := open(t, greeting+"marker 01-a\nmount c.s /my data\nrecord start s 1 step h b 60 1 .\tdone ok boot1 vm1 60 6.8 other /a b\n")
	if r.Boot != "boot1" || r.Uptime != time.Minute || r.Systemd || r.Folder != "/a b" || r.Mounts["c.s"] != "/my data" ||
		!slices.Equal(r.Markers, []string{"01-a"}) || r.Journal.Open() == nil {
		t.Errorf("got %+v", r.Node)
	}
	if got, want := conn.requests(), "open c '' '/home/a b' work 1000:100\n"; got != want {
		t.Errorf("sent %q, want %q", got, want)
	}
}

func TestALoginThatExitsIsToldFromADrop(t *testing.T) {
	for refusal, want := range map[string]string{"sudo: a password is required": "sudo without a password: sudo: a password", "": ErrDropped.Error()} {
		_, err := Open(t.Context(), &recordedConn{logins: []string{"azrig-login\n"}, refusal: refusal}, Scope{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAStepIsUploadedStartedAndFollowed(t *testing.T) {
	r, conn := open(t, opened+ok+ok+"record start s 1 step h boot1 2 1 .\n"+ok+"log 8\ndone ok\nrecord end s 1 exit 0 - 2 .\n"+ok)
	attempt, err := r.Start(t.Context(), newJob())
	if err != nil {
		t.Fatal(err)
	}
	var log memoryLog
	if err := r.Follow(t.Context(), attempt, &log); err != nil || !attempt.Succeeded() || log.String() != "done ok\n" {
		t.Errorf("got %v, %+v, and the log %q", err, attempt, &log)
	}
	for _, want := range []string{"\nlogin $'export A=1", "\nspool 2560\n", "start s 1 2 admin 'cd ", " step h boot1 'my+tag=3' - no "} {
		if !strings.Contains(conn.requests(), want) {
			t.Errorf("%q is not in %q", want, conn.requests())
		}
	}
}

// fullLog is on a disk that has no room.
type fullLog struct{ memoryLog }

func (*fullLog) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestALogThatWasNotTakenIsNoAnswerToTheNextRequest(t *testing.T) {
	for name, log := range map[string]Log{"never made": nil, "not written": &fullLog{}} {
		r, _ := open(t, opened+ok+ok+"record start s 1 step h boot1 2 1 .\n"+ok+"log 2\na\nlog 2\nb\n"+ok)
		attempt, err := r.Start(t.Context(), newJob())
		if err != nil {
			t.Fatal(err)
		}
		if log != nil && !errors.Is(r.Follow(t.Context(), attempt, log), io.ErrShortWrite) {
			t.Fatal("the log's failure is not reported")
		}
		if err := r.Reboot(t.Context()); !errors.Is(err, ErrDropped) {
			t.Errorf("after a log that was %s, got %v; want a drop", name, err)
		}
	}
}

func TestAnAttemptThatNothingRunsIsLost(t *testing.T) {
	const started = "record start s 1 step h boot1 2 1 .\nrecord pid s 1 40 41 999 1 .\n"
	r, conn := open(t, opened+started+ok+ok+"record end s 1 lost - - 2 .\n"+ok+"done missing\n")
	if err := r.Amend(t.Context(), []string{"x"}); err != nil {
		t.Fatal(err)
	}
	attempt := r.Journal.Open()
	err := r.Follow(t.Context(), attempt, &memoryLog{})
	if !errors.Is(err, ErrNoLog) || attempt.Ending != "lost" || !strings.Contains(conn.requests(), "lose s 1 41 999\n") {
		t.Errorf("got %v, %+v, after %q", err, attempt, conn.requests())
	}
}

func TestEachRefusalHasItsError(t *testing.T) {
	for answer, want := range map[string]string{
		"done busy\n":                 ErrRetry.Error(),
		"done stale\n":                ErrRetry.Error(),
		"done outdated\n":             ErrOutdated.Error(),
		"done late cloud-init\n":      "gave up waiting for cloud-init",
		"done error a disk is full\n": "a disk is full",
		"done ok":                     ErrDropped.Error(),
	} {
		r, _ := open(t, opened+answer)
		if err := r.Reboot(t.Context()); err == nil || err.Error() != want {
			t.Errorf("%q gives %v, want %s", answer, err, want)
		}
	}
}

func TestSecretsGoRoundTheRootShell(t *testing.T) {
	const inbox = "done ok /run/inbox\n"
	r, conn := open(t, opened+ok+inbox+ok+"record start s 1 step h boot1 2 1 .\n"+ok+"record end s 1 exit 0 - 2 .\n"+ok+inbox+inbox)
	var kept []byte
	conn.run = func(_ context.Context, command remote.Command) (code int, err error) {
		if command.Stdin != nil {
			kept, err = io.ReadAll(command.Stdin)
			return 0, err
		}
		first, _, _ := strings.Cut(string(kept), "\n")
		_, err = io.WriteString(command.Stdout, "Welcome!\n"+secretsMark+strings.TrimPrefix(first, "#"))
		return 0, err
	}
	job := newJob()
	job.Secrets = []string{"hunter 2"}
	job.Env["KEY"] = "hunter 2"
	attempt, err := r.Start(t.Context(), job)
	if err == nil {
		err = r.Follow(t.Context(), attempt, &memoryLog{})
	}
	if err != nil {
		t.Fatal(err)
	}
	if recalled, err := r.Recall(t.Context(), attempt); err != nil || !slices.Equal(recalled, job.Secrets) {
		t.Errorf("recalled %q, %v", recalled, err)
	}
	if strings.Contains(conn.requests(), "hunter") || !strings.Contains(string(kept), "'KEY=hunter 2'") {
		t.Errorf("the root shell got %q, and the inbox %q", conn.requests(), kept)
	}
}

func newSession(logins ...string) *Session {
	return &Session{
		Conn: &recordedConn{logins: logins}, ConnectTimeout: time.Minute, RebootTimeout: time.Hour,
		Waiting: func(string) {}, Secrets: func() []string { return []string{"hunter2000"} },
	}
}

func TestASessionReconnectsOnlyToTheSameMachine(t *testing.T) {
	for want, logins := range map[string][]string{
		"":                                  {opened, "", opened + "done busy\n" + ok},
		"its machine id or host key":        {opened, strings.Replace(opened, "vm1", "vm2", 1)},
		"gave up waiting for sshd after 1m": nil,
		"gave up waiting for the connection to come back after 1h": {opened},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSession(logins...)
			err := s.Persist(t.Context(), func(ctx context.Context) error { return s.Runner.Reboot(ctx) })
			if got := cmp.Or(err, errors.New("")).Error(); !strings.HasPrefix(got, want) || want == "" && err != nil {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestARebootEndsOnlyWithANewBootID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSession(opened, opened, "", strings.Replace(opened, "boot1", "boot2", 1))
		if err := cmp.Or(s.Connect(t.Context()), s.AwaitNewBoot(t.Context())); err != nil || s.Node.Boot != "boot2" {
			t.Errorf("got %v under %s", err, s.Node.Boot)
		}
	})
}

func TestAWaitLastsOnlyWhileThereIsHope(t *testing.T) {
	gone := func(context.Context) error { return errors.New("evicted") }
	for _, c := range []struct {
		wait  Wait
		cause remote.Cause
		lasts time.Duration
	}{
		{Wait{}, remote.Refusal, time.Hour},
		{Wait{}, remote.HostKey, 0},
		{Wait{}, remote.Forwarding, 0},
		{Wait{}, remote.Authentication, 0},
		{Wait{Booting: true}, remote.Authentication, accountGrace},
		{Wait{Gone: gone}, remote.Timeout, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			c.wait.Timeout = time.Hour
			c.wait.Tell = func(string) {}
			began := time.Now()
			err := c.wait.Until(t.Context(), func(context.Context) error { return &remote.ConnectError{Cause: c.cause} })
			if lasted := time.Since(began); err == nil || lasted < c.lasts || lasted > c.lasts+2*time.Second {
				t.Errorf("%+v: %v after %s", c, err, lasted)
			}
		})
	}
}

func TestAHelpersFailureIsItsOwnOrTheConnections(t *testing.T) {
	for want, run := range map[string]func(context.Context, remote.Command) (int, error){
		"copying failed: bad key (sensitive)": func(_ context.Context, command remote.Command) (int, error) {
			_, err := io.WriteString(command.Stderr, "bad key hunter2000\n")
			return 1, err
		},
		"copying took more than 1m0s": func(ctx context.Context, _ remote.Command) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		},
		"the connection dropped: EOF": func(context.Context, remote.Command) (int, error) { return 0, io.EOF },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSession()
			s.Conn = &recordedConn{run: run}
			if err := s.Help(t.Context(), Helper{Doing: "copying", Timeout: time.Minute}); err == nil || err.Error() != want {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

func TestWhatALoginPrintsIsNoOutput(t *testing.T) {
	var out strings.Builder
	filter := &afterMark{out: &out}
	for _, b := range []byte("Welcome!\n" + OutputMark + "value") {
		_, _ = filter.Write([]byte{b})
	}
	if out.String() != "value" {
		t.Errorf("got %q", &out)
	}
}
