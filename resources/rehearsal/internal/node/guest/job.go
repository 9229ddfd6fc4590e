//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"azrig/resources/rehearsal/internal/node/account"
	"azrig/resources/rehearsal/internal/node/base"
	"azrig/resources/rehearsal/internal/node/process"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/wire"
)

// workDir is where a job's folder is copied to.
const workDir = "/work"

// runJob unpacks a job's folder, runs its command and reports the result.
func runJob(hub *uplink, config wire.Boot, table *process.Table, files []*os.File) error {
	if len(files) != 2 {
		return errors.New("the job lacks its files")
	}
	archive := files[0]
	output := files[1]
	launch, err := jobLaunch(config)
	if err != nil {
		return err
	}
	unpack := launch
	unpack.Args = []string{"tar", "-xpf", "-", "--no-same-owner", "--warning=no-timestamp"}
	unpack.Env = launch.As.Login()
	if status, err := execute(table, unpack, archive, output); err != nil || status != 0 {
		return errors.Join(errors.New("cannot unpack the working directory with this machine's tar"), err)
	}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	var result spec.Result
	result.ExitCode, err = execute(table, launch, nothing, output)
	if err != nil {
		fmt.Fprintln(output, err)
	}
	record, _ := os.ReadFile(base.StandInRecord) // the command may have deleted it
	for line := range strings.Lines(string(record)) {
		result.StandIns = append(result.StandIns, strings.TrimSuffix(line, "\n"))
	}
	return hub.report(wire.Report{Result: &result})
}

func jobLaunch(config wire.Boot) (process.Launch, error) {
	name := config.Spec.AdminUser
	if config.Job.Root {
		name = "root"
	}
	user, err := account.Lookup(name)
	if err != nil {
		return process.Launch{}, err
	}
	launch := process.Launch{As: user, Args: config.Job.Args, Env: user.Login(), Dir: workDir}
	launch.Env.Set(config.Job.Env...)
	return launch, errors.Join(os.Mkdir(workDir, 0o755), os.Chown(workDir, user.UID, user.GID))
}

// execute returns the status that a shell would, also if the program cannot start.
func execute(table *process.Table, launch process.Launch, input, output *os.File) (int, error) {
	launch.Files = []*os.File{input, output, output}
	p, err := table.Start(launch)
	input.Close()
	switch {
	case errors.Is(err, process.ErrNotFound):
		return 127, err
	case err != nil:
		return 126, err
	}
	return p.ExitCode(), nil
}
