package image

import (
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// booter returns a VM that boots the image node.
func booter(name string, keys ...string) string {
	return strings.Replace(enginetest.Machine("vm", name, keys...), `"p:o:s:latest"`, "image.node", 1)
}

// newPipeline has the step try, on the temporary VM smoke, as the test of the image.
func newPipeline(t *testing.T, more ...string) *world {
	t.Helper()
	w := newWorld(t)
	w.configure(t, append([]string{
		enginetest.Step("install", "builder"), enginetest.Block("image", "node", "from = vm.builder", "promote_after = [step.try]"),
		booter("smoke", "temporary = true"), enginetest.Step("try", "smoke"),
	}, more...)...)
	return w
}

func (w *world) finishUntested(t *testing.T) {
	t.Helper()
	w.finish(t)
	w.image.ID = "versions/1.0.0"
	w.image.Version = "1.0.0"
	w.image.Exclusion = azure.Untested
}

func names(machines []resources.Machine) []string {
	return list.Map(machines, func(m resources.Machine) string { return m.Name })
}

func reportOf(outcomes ...steps.Outcome) (report steps.Report) {
	for _, outcome := range outcomes {
		report.Results = append(report.Results, steps.Result{Step: "try", Host: "smoke", Outcome: outcome, Tolerated: true})
	}
	return report
}

func TestMachinesAreMadeInRounds(t *testing.T) {
	w := newPipeline(t, booter("app"), enginetest.Step("serve", "app"), enginetest.Step("announce", "jump", "after = [step.serve]"))
	plan := w.plan(t)
	enginetest.Expect(t, plan.waiting, "map[app:2 smoke:1]")
	enginetest.Expect(t, plan.Held(), "[try serve announce]")

	w.finishUntested(t)
	plan = w.plan(t)
	enginetest.Expect(t, names(plan.Present()), "[smoke jump]")
	enginetest.Expect(t, plan.Present()[0].Image.StandsFor.ID, "versions/1.0.0")
	enginetest.Expect(t, plan.Held(), "[serve announce]")

	enginetest.Must(t, w.maker(t).Promote(t.Context(), reportOf(steps.Passed)))
	plan = w.plan(t)
	enginetest.Expect(t, names(plan.Present()), "[app jump]")
	enginetest.Expect(t, plan.Held(), "[]")
}

func TestOnlyAPassOnEveryHostPromotes(t *testing.T) {
	w := newPipeline(t)
	w.finishUntested(t)
	for _, outcomes := range [][]steps.Outcome{nil, {steps.Skipped}, {steps.Unchecked}, {steps.Passed, steps.Failed}} {
		enginetest.Must(t, w.maker(t).Promote(t.Context(), reportOf(outcomes...)))
		enginetest.Expect(t, w.image.Exclusion, "untested")
	}
	enginetest.Must(t, w.maker(t).Promote(t.Context(), reportOf(steps.Passed, steps.NotRehearsed)))
	w.Expect(t, "promote, with tests recorded: true", "info: Promoted image node 1.0.0", "image event")
}

func TestAnEditedTestIsTakenAgainUnlessTheVersionIsRolledBack(t *testing.T) {
	w := newPipeline(t)
	w.finishUntested(t)
	enginetest.Must(t, w.maker(t).Promote(t.Context(), reportOf(steps.Passed)))
	enginetest.Expect(t, names(w.plan(t).Wanted().Machines), "[]")
	w.project.Config = newPipeline(t, enginetest.Step("more", "smoke")).project.Config
	enginetest.Expect(t, names(w.plan(t).Wanted().Machines), "[smoke jump]")
	w.image.Exclusion = azure.RolledBack
	enginetest.Expect(t, names(w.plan(t).Wanted().Machines), "[]")
}

func TestAMachineOnAnotherVersionIsReplacedOnlyIfTemporaryOrNamed(t *testing.T) {
	w := newPipeline(t, booter("app"))
	w.finishUntested(t)
	w.project.Existing.Hosts = []azure.Host{enginetest.VM("smoke", "smoke", "", ""), enginetest.VM("app", "app", "", "")}
	_, err := w.planner().Plan(t.Context())
	enginetest.ExpectError(t, err, "app is to boot this build's version of image node, and has booted another")
	planner := w.planner()
	planner.Replace = []string{"app"}
	_, err = planner.Plan(t.Context())
	enginetest.Must(t, err)
	enginetest.Expect(t, planner.Replace, "[app smoke]")

	// Without a deployment, its pass on the other version must not count.
	planner = w.planner()
	planner.SkipDeploy = true
	plan, err := planner.Plan(t.Context())
	enginetest.Must(t, err)
	enginetest.Expect(t, plan.unmet(plan.captures["builder"], reportOf(steps.Passed)), "[try]")
}

func TestAVersionIsNotTestedOnAMachineThatAsksForTheLatest(t *testing.T) {
	w := newPipeline(t)
	w.finishUntested(t)
	w.project.Config.Cluster.Machines[0].Image = resources.Image{Group: "g", Name: "node"}
	_, err := w.planner().Plan(t.Context())
	enginetest.ExpectError(t, err, "smoke boots image node")
}

func TestWhichVersionsAreSurplus(t *testing.T) {
	kinds := map[rune]azure.Image{
		'p': {}, 'L': {Latest: true}, 'u': {Exclusion: azure.Untested}, 'r': {Exclusion: azure.RolledBack},
		'o': {Exclusion: azure.Untested, Cluster: "other"}, 'c': {State: "Creating"},
		'O': {Cluster: "other"}, 'N': {SourceGroup: "a namesake's"},
	}
	// Each letter is a version, from the lowest up. Those to delete are marked with an x.
	for _, c := range []struct {
		versions  string
		own, keep int
		want      string
	}{
		{"pppL", 3, 2, "xx.."},
		{"pupL", 3, 0, ".x.."},
		{"pLu", 1, 2, "..x"},
		{"ppLrr", 4, 2, "x...."},
		{"rprL", 3, 2, "x..."},
		{"LfmpoL", 5, 1, "...x.."},
		{"ONppONL", 6, 2, "..x...."},
		{"ppO", 2, 2, "x.."},
		{"cLoc", 1, 1, "...."},
		{"pLu", 2, 1, "xx."},
		{"pLu", -1, 2, "x.x"},
	} {
		capture := &capture{target: resources.Capture{KeepVersions: c.keep}}
		var versions []azure.Image
		for i, letter := range c.versions {
			v := kinds[letter]
			v.Version = strings.Repeat("1", i)
			v.Recipe = map[rune]string{'m': manualPrefix}[letter]
			if letter != 'f' { // which azrig did not make
				v.Recipe += "recipe"
			}
			if i == c.own {
				capture.image = &v
			}
			versions = append(versions, v)
		}
		got := []byte(strings.Repeat(".", len(versions)))
		for _, v := range capture.surplus(versions, resources.Cluster{}) {
			got[len(v.Version)] = 'x'
		}
		enginetest.Expect(t, c.versions+" "+string(got), c.versions+" "+c.want)
	}
}

// earlier returns a version that the cluster made from another recipe.
func (w *world) earlier(version string) azure.Image {
	cluster := w.project.Config.Cluster
	return azure.Image{Version: version, Cluster: cluster.Name, SourceGroup: cluster.Group, Contents: azure.Contents{Recipe: "earlier"}}
}

func TestNothingIsDeletedThatMayBeInUse(t *testing.T) {
	w := newWorld(t, "keep_versions = 1")
	w.finish(t)
	w.image.Version = "3"
	w.versions = []azure.Image{w.earlier("1"), w.earlier("2"), *w.image}
	w.users = map[string]string{"2": "VM a in group b"}
	enginetest.Must(t, w.maker(t).Prune(t.Context()))
	w.Expect(t, "info: Image node 2 is kept, since VM a in group b uses it", "delete version 1")
	w.usersErr = &azure.RefusedError{Reason: "you may not read all"}
	enginetest.Must(t, w.maker(t).Prune(t.Context()))
	w.Expect(t, "warning: No version of image node is deleted, since you may not read all")
}

func TestAToleratedFailureThatStopsACaptureIsReportedAndDeletesNothing(t *testing.T) {
	w := newWorld(t, "keep_versions = 1")
	w.versions = []azure.Image{w.earlier("1")}
	w.versions[0].Latest = true
	left := w.maker(t).Unfinished(reportOf(steps.Failed))
	enginetest.Expect(t, list.Map(left, func(r azure.RefusedError) string { return r.Reason }), "[image node is not made, although the build tolerates the failure of a step]")
	enginetest.Must(t, w.maker(t).Prune(t.Context()))
	w.Expect(t)
}

// A failed build leaves its build VM and deletes the helper, whose steps would count as passed.
func TestNoCaptureGoesAheadWithoutItsTemporaryHelper(t *testing.T) {
	w := newWorld(t)
	w.configure(t, enginetest.Machine("vm", "helper", "temporary = true"), enginetest.Step("serve", "helper"),
		enginetest.Step("install", "builder", "after = [step.serve]"), enginetest.Block("image", "node", "from = vm.builder"))
	w.deploy().State = azure.Failed // so that it is not asked what it holds
	planner := w.planner()
	planner.SkipDeploy = true
	plan, err := planner.Plan(t.Context())
	enginetest.Must(t, err)
	enginetest.Expect(t, plan.Held(), "[serve install node]")
}

func TestMistakesInAPipeline(t *testing.T) {
	image := func(keys ...string) string {
		return enginetest.Block("image", "node", append(keys, "from = vm.builder")...)
	}
	gated := image("promote_after = [step.try]")
	for want, blocks := range map[string][]string{
		"[]":                              {gated, booter("smoke"), enginetest.Step("try", "smoke")},
		"[Test is skipped]":               {gated, booter("smoke"), enginetest.Step("try", "smoke", "skip = true")},
		"[Not a test of the image]":       {gated, enginetest.Step("try", "jump")},
		"[Nothing needs this machine]":    {image(), enginetest.Machine("vm", "idle", "temporary = true")},
		"[Address not known yet]":         {image(), booter("smoke"), enginetest.Step("early", "builder", "args = [vm.smoke.private_ip]")},
		"[Jump host is not always there]": {image(), booter("door", "public_ip = true")},
	} {
		w := newWorld(t)
		w.configure(t, blocks...)
		if strings.Contains(want, "Jump") {
			w.project.Config.JumpHost = "door"
		}
		enginetest.Expect(t, list.Map(Check(w.project.Config), func(d config.Diagnostic) string { return d.Summary }), want)
	}
}
