package heal

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/steps/health"
	"azrig/steps/health/fabric"
)

//go:embed fabric.sh
var fabricScript string

// fabricTimeout outlasts the script's own limits.
const fabricTimeout = 7 * time.Minute

// surveyor measures between the hosts of one step.
type surveyor struct {
	*Meter
	site Site
	step config.Step
}

// candidate is a host that a survey may measure.
type candidate struct {
	*hosts.Host
	// checked is when it last passed the check by itself.
	checked time.Time
	gpus    string
	// unfit says why it cannot take part, and held that Slurm keeps jobs off it meanwhile.
	unfit string
	held  bool
}

// fabric names the hosts that InfiniBand joins it to.
func (c *candidate) fabric() string {
	if c.Spec == nil {
		return "hosts " + c.gpus
	}
	return cmp.Or(c.Spec.AvailabilitySet, c.Block) + " " + c.Azure().Size
}

func (s surveyor) survey(ctx context.Context, members []*hosts.Host) *fabric.Survey {
	survey := &fabric.Survey{LeftOut: map[string]string{}}
	candidates := s.candidates(members, survey)
	list.EachAtOnce(candidates, func(c *candidate) { _, _ = s.ask(ctx, c, "settle") }) // the probe says what is wrong
	list.EachAtOnce(candidates, func(c *candidate) { s.probe(ctx, c) })
	var fit []*candidate
	for _, c := range candidates {
		if c.unfit == "" {
			fit = append(fit, c)
		} else {
			survey.LeftOut[c.Name] = c.unfit
		}
	}
	survey.Fabrics = list.MapAtOnce(list.Group(fit, (*candidate).fabric), func(group []*candidate) *fabric.Fabric { return s.measure(ctx, group) })
	if ctx.Err() == nil {
		s.conclude(ctx, candidates, survey)
	}
	return survey
}

// candidates notes in the survey what is known without asking the hosts.
func (s surveyor) candidates(members []*hosts.Host, survey *fabric.Survey) (found []*candidate) {
	for _, h := range members {
		name := h.Name
		if last, _ := s.Ledger.Last(s.step.Name, name); event.WentWrong(last) && last.Attempt > 0 && (h.VM == nil || last.Machine == h.ID()) {
			survey.Failing = append(survey.Failing, name)
		}
		alone, _ := s.Ledger.Last(s.step.Check, name)
		switch size, known := resources.LookupSize(h.Azure().Size); {
		case known && size.IBPorts == 0:
			survey.Unwired = append(survey.Unwired, name)
		case !alone.Outcome.Done() || h.Down() != nil:
			survey.LeftOut[name] = "it has not passed check " + s.step.Check
		default:
			found = append(found, &candidate{Host: h, checked: alone.Started})
		}
	}
	return found
}

func (s surveyor) ask(ctx context.Context, c *candidate, words ...string) (string, error) {
	return s.site.Ask(ctx, c.Host, fabricTimeout, slurmScript+fabricScript+`"$@"`, words...)
}

func (s surveyor) probe(ctx context.Context, c *candidate) {
	answer, err := s.ask(ctx, c, "probe", c.Name)
	if err != nil {
		c.unfit = err.Error()
	}
	for line := range strings.Lines(answer) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "gpus":
			c.gpus = value
		case "unfit":
			c.unfit = value
		case "held":
			c.held = true
		}
	}
}

// measure makes all the rounds of one fabric.
func (s surveyor) measure(ctx context.Context, group []*candidate) *fabric.Fabric {
	f := &fabric.Fabric{Size: group[0].Azure().Size, Method: fabric.AllReduce}
	if group[0].gpus == "0" {
		f.Method = fabric.Write
	}
	byName := map[string]*candidate{}
	for _, c := range group {
		f.Hosts = append(f.Hosts, c.Name)
		byName[c.Name] = c
	}
	for round := f.Next(); round != nil && ctx.Err() == nil; round = f.Next() {
		s.Events.Inform(fmt.Sprintf("Check %s: %s %s", s.step.Check, f.Method, describeRound(round)), "")
		f.Add(list.MapAtOnce(round, func(names []string) fabric.Run {
			return f.Read(names, s.run(ctx, f.Method, list.Map(names, func(name string) *candidate { return byName[name] }))...)
		}))
	}
	return f
}

func describeRound(round [][]string) string {
	switch {
	case len(round) > 1:
		return fmt.Sprintf("in %d pairs at once", len(round))
	case len(round[0]) == 2:
		return "between " + strings.Join(round[0], " and ")
	}
	return fmt.Sprintf("on %d hosts together", len(round[0]))
}

// run returns what one measurement prints.
func (s surveyor) run(ctx context.Context, method fabric.Method, members []*candidate) []health.Output {
	if method == fabric.Write {
		return list.MapAtOnce(members, func(c *candidate) health.Output {
			next := members[(slices.Index(members, c)+1)%len(members)]
			return readMeasurement(s.ask(ctx, c, "measure", c.User, "write_to", next.PrivateAddress()))
		})
	}
	// The host that took a step last has the newest keys of the others.
	first := slices.MaxFunc(members, func(a, b *candidate) int { return a.checked.Compare(b.checked) })
	addresses := list.Map(members, func(c *candidate) string { return c.PrivateAddress() })
	return []health.Output{readMeasurement(s.ask(ctx, first, append([]string{"measure", first.User, "all_reduce", first.gpus}, addresses...)...))}
}

func readMeasurement(answer string, err error) health.Output {
	if err != nil {
		return health.Output{Text: err.Error()}
	}
	status, text, _ := strings.Cut(answer, "\n")
	code, _ := strconv.Atoi(status) // the text says more than a missing code
	return health.Output{Text: text, ExitCode: code}
}

// conclude records the fault of each host that is blamed, and gives Slurm back the others.
func (s surveyor) conclude(ctx context.Context, candidates []*candidate, survey *fabric.Survey) {
	blamed := survey.Blamed()
	s.noteBlamed(s.step.Name, blamed)
	list.EachAtOnce(candidates, func(c *candidate) {
		guilty := slices.Contains(blamed, c.Name)
		if guilty {
			recordFaults(ctx, s.site, c.Host, map[string]string{s.step.Name: strings.Join(survey.Judge(c.Name).Objections(false), ", ")}, s.Events)
		}
		if c.held && (!guilty || s.step.WarnOnly) {
			tellSlurm(ctx, s.site, c.Host, s.Events, "release", c.Name)
		}
	})
}
