package runner

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"azrig/internal/shell"
	"azrig/internal/tail"
	"azrig/steps/internal/journal"
	"azrig/steps/remote"
)

// The root shell's input and output pass through sudo, which a site may have
// record them (log_input and log_output in sudoers). So secrets take a session
// of their own, as the admin, and meet the root shell in a file in memory.

// confide puts a job in the node's inbox.
func (r *Runner) confide(ctx context.Context, source string, secrets []string) error {
	inbox, err := r.ask(ctx, request{words: []string{"inbox"}})
	if err != nil {
		return err
	}
	comment := []string{"#"}
	for _, secret := range secrets {
		comment = append(comment, url.QueryEscape(secret))
	}
	return r.asAdmin(ctx, remote.Command{
		Line:  "exec dd status=none conv=nocreat of=" + shell.Quote(inbox),
		Stdin: strings.NewReader(strings.Join(comment, " ") + "\n" + source + "\n"),
	})
}

// Recall returns the secrets that an attempt was started with.
func (r *Runner) Recall(ctx context.Context, attempt *journal.Attempt) ([]string, error) {
	inbox, err := r.ask(ctx, request{words: attempt.Words("inbox")})
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	if err := r.asAdmin(ctx, remote.Command{Line: "echo; echo " + secretsMark + "; exec cat " + shell.Quote(inbox), Stdout: &out}); err != nil {
		return nil, err
	}
	_, words, _ := strings.Cut(out.String(), secretsMark)
	var secrets []string
	for word := range strings.FieldsSeq(words) {
		if secret, err := url.QueryUnescape(word); err == nil {
			secrets = append(secrets, secret)
		}
	}
	return secrets, r.do(ctx, "inbox") // empties it
}

// secretsMark parts them from whatever the user's start-up files print.
const secretsMark = "azrig-secrets"

func (r *Runner) asAdmin(ctx context.Context, command remote.Command) error {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	stderr := &tail.Buffer{}
	command.Stderr = stderr
	code, err := r.conn.Run(limited, command)
	switch {
	case errors.Is(err, remote.ErrDropped), limited.Err() != nil:
		return r.broken(ctx, ErrDropped)
	case err != nil:
		return fmt.Errorf("secrets need a second SSH session: %w", err)
	case code != 0:
		return fmt.Errorf("cannot pass secrets through /run: %s", stderr.Summary(2))
	}
	return nil
}
