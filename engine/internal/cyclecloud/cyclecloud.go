// Package cyclecloud uploads a config's projects and imports its clusters, through
// the user's own cyclecloud program. Start with [Add].
package cyclecloud

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/internal/mask"
	"azrig/internal/shell"
	"azrig/steps"
)

//go:embed cyclecloud.sh
var cycleCloudScript []byte

// cycleLocker is where azhpc's users keep their projects.
const cycleLocker = "azure-storage"

// call is one run of the user's cyclecloud program.
type call struct {
	// folder is relative to root, the working folder of local steps.
	root, folder string
	args         []string
	env          map[string]steps.Value
}

// Add appends a local step for each project and cluster. Each writes
// its files below root only when its turn comes, since earlier steps make what they name.
func Add(shapes []steps.Step, cycle *config.CycleCloud, root string, facts func(context.Context) config.Facts) []steps.Step {
	after := list.Map(shapes, func(shape steps.Step) string { return shape.Name })
	add := func(name, folder string, write func(*call, config.Facts) error) {
		resolve := func(ctx context.Context) ([]steps.Value, map[string]steps.Value, error) {
			c := &call{root: root, folder: folder, env: map[string]steps.Value{}}
			err := write(c, facts(ctx))
			args := []steps.Value{{Text: folder}}
			for _, arg := range c.args {
				args = append(args, steps.Value{Text: arg})
			}
			return args, c.env, err
		}
		script := &steps.Script{Files: []steps.File{{Name: "azrig-cyclecloud.sh", Content: cycleCloudScript}}, Resolve: resolve}
		shapes = append(shapes, steps.Step{Index: len(shapes) + 1, Name: name, Local: true, After: after, Script: script})
		after = []string{name}
	}
	version := func(spec config.CycleProject) [2]string { return [2]string{spec.Name, spec.Version} }
	for _, specs := range list.Group(cycle.Projects, version) {
		name := specs[0].Name + "_" + specs[0].Version
		add("cyclecloud.project."+name, "projects/"+name, func(c *call, facts config.Facts) error { return c.writeProject(specs, facts) })
	}
	for _, cluster := range cycle.Clusters {
		add("cyclecloud.cluster."+cluster.Name, "clusters", func(c *call, facts config.Facts) error { return c.writeCluster(cluster, facts) })
	}
	return shapes
}

func (c *call) writeProject(specs []config.CycleProject, facts config.Facts) error {
	c.args = []string{"project", "upload", cycleLocker}
	if err := os.RemoveAll(filepath.Join(c.root, c.folder)); err != nil {
		return err
	}
	ini := fmt.Sprintf("[project]\nname = %s\nversion = %s\ntype = application\n", specs[0].Name, specs[0].Version)
	err := c.write("project.ini", ini, ini, nil)
	for _, spec := range specs {
		for i, step := range spec.Steps {
			err = errors.Join(err, c.writeStep(path.Join("specs", spec.Spec, "cluster-init"), i, step, facts))
		}
	}
	return err
}

func (c *call) writeStep(folder string, index int, step config.CycleStep, facts config.Facts) error {
	inputs, err := step.Inputs(facts)
	if err != nil {
		return err
	}
	script := &steps.Script{Files: work.Files(step.Step)}
	if err := script.WriteFiles(filepath.Join(c.root, c.folder, folder, "files")); err != nil {
		return err
	}
	var words, shown, secrets []string
	for _, arg := range inputs.Args {
		word := arg.Text
		if !arg.Expand {
			word = shell.Quote(word)
		}
		words = append(words, word)
		secrets = append(secrets, arg.Secrets...)
		// Quoting can change a secret's text, so the whole word is hidden.
		if len(arg.Secrets) > 0 {
			word = shell.Quote(mask.Replacement)
		}
		shown = append(shown, word)
	}
	name := fmt.Sprintf("%02d_%s", index, path.Base(step.Script))
	return c.write(path.Join(folder, "scripts", name), launcher(name, step, words), launcher(name, step, shown), secrets)
}

// launcher restores the modes, which a locker does not keep.
func launcher(name string, step config.CycleStep, words []string) string {
	const files = `"$CYCLECLOUD_SPEC_PATH"/files`
	command := strings.Join(append([]string{files + "/" + shell.Quote(step.Files[0].Name)}, words...), " ")
	if step.Background {
		command = "setsid " + command + " </dev/null >" + shell.Quote("/var/log/cluster-init-"+name+".log") + " 2>&1 &"
	}
	return "#!/bin/bash\nchmod -R +x " + files + "\n" + command + "\n"
}

func (c *call) writeCluster(cluster config.CycleCluster, facts config.Facts) error {
	parameters, err := cluster.Parameters(facts)
	if err != nil {
		return err
	}
	file := cluster.Name + ".json"
	c.args = []string{"create_cluster", cluster.Template, cluster.Name, "-p", file, "--force"}
	if info, err := os.Stat(cluster.TemplateFile); err == nil && !info.IsDir() {
		inside, _, _ := strings.Cut(filepath.Base(cluster.TemplateFile), "_")
		c.args = []string{"import_cluster", cluster.Name, "-f", cluster.TemplateFile, "-c", inside, "-p", file, "--force"}
	}
	text := string(parameters.JSON) + "\n"
	return c.write(file, text, mask.String(text, parameters.Secrets), parameters.Secrets)
}

// write saves a file as it may be shown, and notes its real text for the call.
func (c *call) write(name, text, shown string, secrets []string) error {
	if text != shown {
		n := strconv.Itoa(len(c.env))
		c.env["AZRIG_FILE_"+n] = steps.Value{Text: name}
		c.env["AZRIG_TEXT_"+n] = steps.Value{Text: text, Secrets: secrets}
	}
	file := filepath.Join(c.root, c.folder, name)
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(shown), 0o700))
}
