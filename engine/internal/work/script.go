package work

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/heal"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/macro"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/steps"
)

// HasScript is false of the steps that deprovision or capture.
func HasScript(step config.Step) bool {
	return step.Kind != config.Deprovision && step.Kind != config.Capture
}

// Script returns what a step runs. It leaves cloud macros until the step is about
// to run, when their resources exist.
func Script(step config.Step, facts config.Facts, macros macro.Resolver) (*steps.Script, error) {
	if declared.IsCheck(step) || step.Kind == config.Watch {
		return heal.Script(step), nil
	}
	inputs, err := step.Inputs(facts)
	if err != nil {
		return nil, fmt.Errorf("step %s: %w", step.Name, err)
	}
	script := &steps.Script{Sudo: step.Sudo, Copy: step.Copy, Files: Files(step), FormerFiles: formerFiles(step), Sensitive: inputs.Sensitive, ByValue: inputs.ByValue}
	script.Args, script.Env = values(inputs)
	if inputs.Deferred {
		script.Resolve = func(ctx context.Context) ([]steps.Value, map[string]steps.Value, error) {
			inputs, err := step.Inputs(macros.Answering(ctx, facts))
			args, env := values(inputs)
			return args, env, err
		}
	}
	return script, nil
}

// Files returns a step's script and its deps.
func Files(step config.Step) []steps.File {
	var files []steps.File
	for _, file := range step.Files {
		sent := newFile(file)
		if file.Path == "" && step.Revision > 0 {
			sent.Revision = strconv.Itoa(step.Revision)
		}
		files = append(files, sent)
	}
	return files
}

// formerFiles gives no revision to the deps of a script that came from a checkout.
func formerFiles(step config.Step) []steps.File {
	step.Files = step.FormerFiles
	if len(step.Files) > 0 && step.Files[0].Path != "" {
		step.Revision = 0
	}
	return Files(step)
}

func newFile(file config.File) steps.File {
	return steps.File{Name: file.Name, Mode: file.Mode, Path: file.Path, Content: file.Content, Key: file.Key}
}

func values(inputs config.Inputs) (args []steps.Value, env map[string]steps.Value) {
	for _, arg := range inputs.Args {
		args = append(args, steps.Value(arg))
	}
	env = map[string]steps.Value{}
	for name, value := range inputs.Env {
		env[name] = steps.Value(value)
	}
	return args, env
}

// Library returns the files that lie beside every script.
func Library(cfg *config.Config) []steps.File { return list.Map(cfg.Library, newFile) }

// addLateEnv gives a script more variables when it is about to run.
func addLateEnv(script *steps.Script, more func(context.Context) (map[string]string, error)) {
	own := script.Resolve
	script.Resolve = func(ctx context.Context) (args []steps.Value, env map[string]steps.Value, err error) {
		args = script.Args
		env = maps.Clone(script.Env)
		if own != nil {
			args, env, err = own(ctx)
		}
		if err != nil {
			return nil, nil, err
		}
		late, err := more(ctx)
		for name, text := range late {
			env[name] = steps.Value{Text: text}
		}
		return args, env, err
	}
}

// MachineEnv tells scripts what they would otherwise ask the metadata service.
func MachineEnv(user, sizeName string) map[string]string {
	env := map[string]string{"AZRIG_ADMIN_USER": user, "AZRIG_VM_SIZE": sizeName}
	size, ok := resources.LookupSize(sizeName)
	if !ok {
		return env
	}
	env["AZRIG_GPU_VENDOR"] = size.GPUVendor
	env["AZRIG_GPU_MODEL"] = size.GPUModel
	env["AZRIG_FABRIC_MANAGER"] = "no"
	if size.GPUs == 0 {
		env["AZRIG_GPU_VENDOR"] = "none"
	}
	if size.GPUs >= 0 {
		env["AZRIG_GPU_COUNT"] = strconv.Itoa(size.GPUs)
	}
	if size.FabricManager {
		env["AZRIG_FABRIC_MANAGER"] = "yes"
	}
	return env
}

// hostEnv adds to [MachineEnv] the host's user-assigned identity, if it has one.
func hostEnv(h *hosts.Host) map[string]string {
	env := MachineEnv(h.User, h.Azure().Size)
	if h.Spec != nil && h.Spec.Identity.UserAssigned() != "" {
		env["AZRIG_IDENTITY"] = h.Spec.Identity.ID
	}
	return env
}
