package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/pools"
	"azrig/engine/internal/symptom"
	"azrig/internal/list"
	"azrig/internal/mask"
	"azrig/internal/tail"
	"azrig/resources/azure"
	"azrig/steps"
	"azrig/steps/remote"
)

// examination fills in one diagnosis.
type examination struct {
	*Diagnosis
	host    *hosts.Host
	secrets []string
}

func (x examination) redact(text string) string { return mask.Redact(text, x.secrets) }

func (x examination) add(source, summary, remedy string, lines ...string) {
	x.Causes = append(x.Causes, Cause{Source: source, Summary: x.redact(summary), Remedy: remedy, Lines: list.OrEmpty(lines)})
}

// keep redacts a text before cutting it, since a cut could split a secret.
func (x examination) keep(name, text string) string {
	text = x.redact(text)
	x.Evidence[name] = text[max(0, len(text)-maxEvidence):]
	return x.Evidence[name]
}

func (x examination) askAzure(ctx context.Context, console login.Console) {
	vm := x.host.VM
	switch {
	case vm.Failure != nil:
		x.add("azure", fmt.Sprintf("Azure could not provision it: %s: %s", vm.Failure.Code, vm.Failure.Message), event.Sentence(vm.Failure.Remedy))
	case vm.State == azure.Evicted:
		x.add("azure", "This spot machine is deallocated, as after an eviction", "Run azrig build to get it back.")
	case vm.State == azure.Stopped && vm.Stage == "":
		x.add("azure", "It is stopped", "Run azrig start.")
	case vm.State == azure.Creating:
		x.add("azure", "Azure has not finished creating it", "Run azrig build, which waits for that.")
	}
	log, err := console.BootLog(ctx, *vm)
	if err == nil && log == "" {
		err = errors.New("Azure has saved none yet") //nolint:staticcheck // a name
	}
	if err != nil {
		x.Unread = append(x.Unread, "boot log: "+err.Error())
		return
	}
	for _, found := range symptom.InBootLog(x.keep("boot.log", log)) {
		x.add("boot-log", found.Summary, found.Remedy, found.Lines...)
	}
}

func (x examination) askService(ctx context.Context, service *pools.Service) {
	trouble, err := service.Explain(ctx, *x.host.VM)
	if err != nil {
		x.Unread = append(x.Unread, "start task's output: "+err.Error())
	}
	var lines []string
	if trouble.Output != nil {
		lines = lastLines(x.keep("start-task.txt", *trouble.Output))
	}
	if trouble.Summary != "" {
		x.add("azure", trouble.Summary, trouble.Remedy, lines...)
	}
}

func lastLines(text string) []string {
	var end tail.Buffer
	fmt.Fprint(&end, text)
	return end.Lines(event.TailLines)
}

func (x examination) readHost(ctx context.Context, site *login.Site, unreachable error) {
	switch {
	case x.host.Down() != nil:
	case unreachable != nil:
		x.addUnreachable(unreachable)
	case site.Fleet() == nil:
		x.Unread = append(x.Unread, "host's own logs: there is no SSH key to log in with")
	default:
		out, err := site.Ask(ctx, x.host, diagnoseTimeout, diagnoseScript)
		if err != nil {
			x.Unread = append(x.Unread, "host's own logs: "+err.Error())
		}
		for _, found := range symptom.OnHost(x.keep("host.txt", out)) {
			x.add("cloud-init", found.Summary, found.Remedy, found.Lines...)
		}
	}
}

// addUnreachable shows the end of a boot log in which nothing was recognised.
func (x examination) addUnreachable(err error) {
	var remedy string
	if failure, ok := errors.AsType[*remote.ConnectError](err); ok {
		remedy = map[remote.Cause]string{
			remote.Timeout:        "Check that the security group admits your address, and that a route leads there.",
			remote.Refusal:        "sshd is not listening. A machine that has just been made may still be booting.",
			remote.Authentication: "A step may have changed the admin's authorized_keys or home. To start afresh, use azrig build --replace.",
		}[failure.Cause]
		if x.host.Tunnelled && failure.Cause == remote.Network {
			remedy = "Check that you can reach the bastion on port 443, and that the security groups admit its subnet to port 22."
		}
	}
	if lines := lastLines(x.Evidence["boot.log"]); len(x.Causes) == 0 && len(lines) > 0 {
		x.add("boot-log", "Its boot log shows no known fault, and ends", "", lines...)
	}
	x.add("ssh", err.Error(), remedy)
}

func (x examination) readSteps(results []steps.Result) {
	for _, result := range list.Filter(results, event.WentWrong) {
		summary := fmt.Sprintf("Step %s %s", result.Step, result.Outcome)
		if result.ExitCode != nil && *result.ExitCode != 0 {
			summary += fmt.Sprintf(" with exit %d", *result.ExitCode)
		}
		if result.Reason != "" {
			summary += ": " + result.Reason
		}
		var lines []string
		if log, err := readEnd(result.Log); err == nil {
			lines = lastLines(x.keep("step-"+result.Step+".log", log))
		}
		x.add("step", summary, "Fix it, then run azrig build, which repeats only what failed.", lines...)
		x.Causes[len(x.Causes)-1].Log = result.Log
	}
}

func readEnd(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	_, _ = file.Seek(-2*maxEvidence, io.SeekEnd) // a shorter file is read whole
	end, err := io.ReadAll(io.LimitReader(file, 2*maxEvidence))
	return string(end), err
}
