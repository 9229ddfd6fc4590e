package image

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/image/recipe"
	"azrig/engine/internal/macro"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// newSource gathers what the config says of a VM's image. It is known before
// anything is deployed, so addresses in arguments do not count.
func newSource(cfg *config.Config, vm resources.Machine) (recipe.Source, error) {
	capture := declared.CaptureOf(cfg, vm.Name)
	s := recipe.Source{
		Cluster: cfg.Cluster, VM: vm, ARM: capture.Target.ARM, Steps: declared.Steps(cfg, declared.Tags(cfg)),
		Capture: slices.IndexFunc(cfg.Steps, func(step config.Step) bool { return step.Name == capture.Name }),
		Scripts: map[int]string{}, Checks: map[int]string{},
	}
	facts := declared.Facts(cfg)
	for _, place := range declared.Before(s.Steps, s.Capture, vm.Name) {
		step := cfg.Steps[place]
		hash, err := hashOf(step, facts, (*steps.Script).Hash)
		switch {
		case err != nil:
			return s, err
		case step.Kind == config.NodeScript || step.Kind == config.LocalScript:
			s.Scripts[place] = hash
		default:
			s.Checks[place] = hash
		}
	}
	return s, nil
}

// hashOf is empty for a step that runs no script.
func hashOf(step config.Step, facts config.Facts, hash func(*steps.Script) (string, error)) (string, error) {
	if step.Skip != "" || !work.HasScript(step) {
		return "", nil
	}
	script, err := work.Script(step, facts, macro.Resolver{})
	if err != nil {
		return "", err
	}
	sum, err := hash(script)
	if err != nil {
		return "", fmt.Errorf("step %s: %w", step.Name, err)
	}
	return sum, nil
}

// hashOfTrial covers an image's tests and the machines that are made for them. It is empty if there are none.
func hashOfTrial(cfg *config.Config, c *capture) (string, error) {
	var hashes []string
	for _, place := range c.trial.Tests {
		step := cfg.Steps[place]
		hash, err := hashOf(step, declared.Facts(cfg), (*steps.Script).Hash)
		if err != nil {
			return "", err
		}
		hashes = append(hashes, fmt.Sprint(hash, step.Kind, step.Reboot, slices.Contains(c.target.PromoteAfter, step.Name), c.source.Steps[place].Hosts))
	}
	testers := list.Filter(cfg.Cluster.Machines, func(m resources.Machine) bool { return m.Temporary && slices.Contains(c.trial.Testers, m.Name) })
	return recipe.OfTrial(cfg.Cluster, testers, hashes), nil
}

// stepHashes lists the scripts and checks that run on a host.
func stepHashes(cfg *config.Config, host string, hash func(*steps.Script) (string, error)) (hashes []azure.StepHash, err error) {
	tags := declared.Tags(cfg)
	facts := declared.Facts(cfg)
	for _, step := range cfg.Steps {
		if !slices.Contains(tags[step.Tag], host) {
			continue
		}
		sum, err := hashOf(step, facts, hash)
		if err != nil {
			return nil, err
		}
		if sum != "" {
			hashes = append(hashes, azure.StepHash{Name: step.Name, Hash: sum})
		}
	}
	return hashes, nil
}

// matches reports whether a stored recipe is that of the config, the base image's version aside.
func (p *Project) matches(c *capture, stored azure.Contents) bool {
	written := recipe.New(c.source, c.base).Config
	if stored.Baseline != "" {
		return stored.Baseline == written
	}
	return recipe.Parse(stored.Recipe).Config == written || stored.Recipe != "" && stored.Recipe == formerRecipe(p.Config, c.source.VM)
}

// formerRecipe is the recipe in its first format, which has only the base image as
// written, the size, and the VM's own steps. It is empty if a step cannot be read.
func formerRecipe(cfg *config.Config, vm resources.Machine) string {
	hashes, err := stepHashes(cfg, vm.Name, (*steps.Script).FormerHash)
	if err != nil {
		return ""
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q\n", strings.ToLower(vm.Image.String()), strings.ToLower(vm.Size))
	for _, step := range hashes {
		fmt.Fprintln(sum, step.Hash)
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}

// manualPrefix starts the recipe of a VM that [Manual] takes. People
// may have changed such a VM, so its recipe is its own id.
const manualPrefix = "vm:"

func isManual(recipe string) bool { return strings.HasPrefix(recipe, manualPrefix) }
