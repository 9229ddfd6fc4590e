package main

import (
	"context"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/internal/testenv"
	"azrig/resources"
)

var (
	generatedRuns = flag.Int("configs.runs", 4, "how many seeds TestGeneratedConfigs tries")
	generatedSeed = flag.Uint64("configs.seed", 1, "the first seed of TestGeneratedConfigs")
)

// TestGeneratedConfigs takes a random config, and then an edit of it, through
// plan, build and status, and destroys what they made. No command may panic or
// hang, the local cloud may refuse nothing that plan has passed, and destroy must
// succeed. A seed fixes both configs. Odd ones are HCL, and even ones azhpc's JSON.
func TestGeneratedConfigs(t *testing.T) {
	needNodes(t)
	t.Parallel()
	key, err := operatorKey()
	if err != nil {
		t.Fatal(err)
	}
	for seed := *generatedSeed; seed < *generatedSeed+uint64(*generatedRuns); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			p := newGeneratedProject(t, seed, key)
			first := p.writeValid(func(attempt uint64) draws { return draws{base: seed<<32 + attempt} })
			p.rehearse()
			p.writeValid(func(attempt uint64) draws { return draws{base: first.base, edit: attempt + 1} })
			p.rehearse("--prune")
			p.run([]int{0}, "destroy", "--yes")
		})
	}
}

// draws makes the choices of a config's template. Each follows from the base and
// from what is chosen among, so that an edit changes only about a tenth of them.
type draws struct {
	base, edit uint64
	seen       map[string]uint64
}

func (d draws) intN(n int, among ...any) int {
	name := fmt.Sprintln(among...)
	d.seen[name]++
	sum := fnv.New64()
	fmt.Fprint(sum, name, d.seen[name])
	if other := rand.New(rand.NewPCG(d.base+d.edit<<16, sum.Sum64())); d.edit > 0 && other.IntN(10) == 0 {
		return other.IntN(n)
	}
	return rand.New(rand.NewPCG(d.base, sum.Sum64())).IntN(n)
}

func (d draws) functions() template.FuncMap {
	d.seen = map[string]uint64{}
	return template.FuncMap{
		"chance": func(percent int) bool { return d.intN(100, percent) < percent },
		"pick":   func(among ...any) any { return among[d.intN(len(among), among...)] },
		"rarely": func(among ...any) any {
			if i := d.intN(12*len(among), among...); i < len(among) {
				return among[i]
			}
			return ""
		},
	}
}

// generatedProject is the folder of one seed, with a local cloud of its own.
type generatedProject struct {
	*testing.T
	dir, file string
	// history has each config and command so far, for a failure's message.
	history []string
}

func newGeneratedProject(t *testing.T, seed uint64, key string) *generatedProject {
	p := &generatedProject{T: t, dir: t.TempDir(), file: []string{"config.json", "main.hcl"}[seed%2]}
	t.Cleanup(func() { resetRehearsal(t, filepath.Join(p.dir, ".cloud")) })
	p.write("key", key)
	p.write("ops_id_rsa", key)
	for _, name := range []string{"a.sh", "slurm_controller.sh", "slurm_node.sh"} {
		p.write(filepath.Join("scripts", name), "#!/bin/sh\n")
	}
	return p
}

func (p *generatedProject) write(name, text string) {
	path := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		p.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		p.Fatal(err)
	}
}

// writeValid tries configs until one loads. Those before it try the loader.
func (p *generatedProject) writeValid(choose func(attempt uint64) draws) draws {
	for attempt := range uint64(1000) {
		d := choose(attempt)
		var text strings.Builder
		source := template.Must(template.New(p.file + ".tmpl").Funcs(d.functions()).ParseFiles("testdata/generated/" + p.file + ".tmpl"))
		if err := source.Execute(&text, nil); err != nil {
			p.Fatal(err)
		}
		p.write(p.file, text.String())
		if p.loads(text.String()) {
			p.history = append(p.history, regexp.MustCompile(`\n\s*\n`).ReplaceAllString(text.String(), "\n"))
			return d
		}
	}
	p.Fatal("the template gives no valid config")
	return draws{}
}

func (p *generatedProject) loads(text string) bool {
	cfg, _ := configfile.Load(p.file, config.Options{WorkDir: p.dir})
	if cfg == nil {
		return false
	}
	if _, diagnostics := engine.NewPlan(cfg); diagnostics.HasErrors() {
		return false
	}
	if _, err := resources.Template(cfg.Cluster); err != nil {
		p.Fatalf("a valid config has no template: %v\n%s", err, text)
	}
	return true
}

// rehearse allows a step to fail, since some are written to.
func (p *generatedProject) rehearse(flags ...string) {
	flags = append(flags, "--accept-terms")
	allowed := []int{0, exitFault, exitStepFailed}
	if code, _ := p.run([]int{0, exitRefused}, "plan", flags...); code != 0 {
		allowed = []int{exitRefused}
	}
	_, output := p.run(allowed, "build", append(flags, "--yes", "--connect-timeout", "90s")...)
	if regexp.MustCompile(`(?m)The deployment failed|^\w+ \S+: failed: `).MatchString(output) {
		p.fail("the local cloud refused what plan had passed", output)
	}
	p.run([]int{0}, "status")
}

func (p *generatedProject) run(allowed []int, command string, flags ...string) (code int, output string) {
	ctx, cancel := context.WithTimeout(p.Context(), 5*time.Minute)
	defer cancel()
	child := exec.CommandContext(ctx, "azrig", append([]string{command, "--local"}, flags...)...)
	child.Dir = p.dir
	child.Env = []string{"GOGC=400", testenv.Reviewer(), "PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "AZRIG_REHEARSAL_HOME=" + filepath.Join(p.dir, ".cloud")}
	printed, _ := child.CombinedOutput() // the exit code is judged below
	code = child.ProcessState.ExitCode()
	output = string(printed)
	p.history = append(p.history, fmt.Sprintf("%s exited with %d", child.Args, code))
	p.Logf("%s: %d %s", command, code, regexp.MustCompile(`(?m)^.*(error|failed).*$`).FindString(output))
	if strings.Contains(output, "goroutine ") || !slices.Contains(allowed, code) {
		p.fail(fmt.Sprintf("%s must end with one of %v, and not panic", command, allowed), output)
	}
	return code, output
}

func (p *generatedProject) fail(why, output string) {
	p.Fatalf("%s\n%s\n%s", why, strings.Join(p.history, "\n"), output)
}
