// Command azrig builds HPC and GPU clusters and images on Azure.
//
// Each command has a file with its options, its flags and a function that runs it.
// They share an [app], whose parts are the packages below internal: project loads
// the config, world opens an engine for it, and ui shows what comes back.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
	"azrig/internal/plain"
	"azrig/resources/azure"
	"azrig/resources/rehearsal"
)

// The exit codes, which scripts rely on.
const (
	exitFault       = 1
	exitUsage       = 2
	exitRefused     = 3
	exitStepFailed  = 4
	exitAbsent      = 5
	exitInterrupted = 130
)

// exitError ends the program with a code, after a command has said why.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func main() {
	rehearsal.Main()
	os.Exit(execute(newApp(os.Stdin, os.Stdout, os.Stderr), os.Args))
}

// execute runs a command line, which starts with the program's name, and returns the exit code.
func execute(a *app, args []string) int {
	ctx := untilSignalled(a.console.In.Terminal)
	root := newRootCommand(a)
	allowAbbreviations(root)
	refuseUnknownTopics(root)
	root.SetArgs(append(aliasedCommand(args[0]), args[1:]...))
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !a.parsed {
		err = ui.Usagef("%v\nSee %s --help.", err, command.CommandPath())
	}
	err = errors.Join(err, a.world.Close())
	a.console.Close()
	if err != nil && ctx.Err() != nil {
		return exitInterrupted
	}
	return explainExit(a.console.Err, err)
}

// explainExit prints an error that no event has told of, and returns the exit code.
func explainExit(stderr io.Writer, err error) int {
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, project.ErrInvalid):
		return exitUsage
	case errors.Is(err, engine.ErrStepFailed):
		return exitStepFailed
	case errors.Is(err, engine.ErrRefused):
		fmt.Fprintln(stderr, "Refused before deploying; nothing was changed.\nIf a check is mistaken, leave it out with --skip-check NAME.")
		return exitRefused
	case errors.Is(err, engine.ErrFaulted):
		return exitFault
	}
	fmt.Fprintln(stderr, "error:", plain.Text(err.Error()))
	if _, ok := errors.AsType[*engine.UsageError](err); ok {
		return exitUsage
	}
	if _, ok := errors.AsType[*azure.RefusedError](err); ok {
		return exitRefused
	}
	return exitFault
}

// untilSignalled returns a context that the first signal to end cancels. Only
// a second Ctrl-C ends the process at once: shells and CI runners repeat theirs.
func untilSignalled(atTerminal bool) context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		first := <-signals
		signal.Reset(os.Interrupt)
		// Some CI runners cancel a job with SIGINT.
		if first == os.Interrupt && atTerminal {
			cancel(nil)
		} else {
			cancel(engine.ErrTerminated)
		}
	}()
	return ctx
}
