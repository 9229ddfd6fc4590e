package blocks

import (
	"maps"
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

// The scripts of azhpc that are actions of azrig itself.
const (
	checkGPUScript    = "check_gpu.sh"
	healthScript      = "node_healthchecks.sh"
	deprovisionScript = "deprovision.sh"
	captureScript     = "create_image.sh"
)

// StepDraft is a step, with the object that it was read from.
type StepDraft struct {
	config.Step
	At     source.Span
	Object *tree.Object
	// after is HCL's key. ordered says that it was written, even if empty.
	after   []source.Field
	ordered bool
	// fabric and every are the keys of a check that add steps to it.
	fabric bool
	every  time.Duration
	// vmAt is where a capture names its VM.
	vmAt source.Span
	// env is what a generated mount script needs, for mountedPool or for all pools.
	env         []piece.EnvEntry
	mountedPool string
}

var builtInKinds = map[string]config.StepKind{
	checkGPUScript: config.GPUCheck, healthScript: config.HealthCheck, deprovisionScript: config.Deprovision, captureScript: config.Capture,
}

// stepList holds the steps, checks them together, and puts them in order.
type stepList struct {
	*tree.File
	hosts *hostSet
	all   []*StepDraft
	// sequential makes each step wait for the one before it.
	sequential bool
	// tags has the expected hosts of each tag, once all machines have been read.
	tags map[string][]string
}

func (l *stepList) add(o *tree.Object, kind config.StepKind) *StepDraft {
	s := &StepDraft{Step: config.Step{Kind: kind}, At: o.Head, Object: o}
	l.all = append(l.all, s)
	return s
}

func (s *StepDraft) readTag() {
	s.Tag = s.Object.RequiredName("tag", naming.Tag)
}

// readNodeKeys reads what a script on hosts takes in both formats.
func (s *StepDraft) readNodeKeys() {
	o := s.Object
	s.readTag()
	s.Sudo = o.Flag("sudo", false)
	s.Reboot = o.Flag("reboot", false)
	for _, file := range o.Texts("copy") {
		if file.Text == "" || strings.ContainsAny(file.Text, "\x00\n") {
			o.Log.Errorf(file.At, "Invalid path", "%q names no file. Write a path or a glob on the jump host.", file.Text)
		}
		s.Copy = append(s.Copy, file.Text)
	}
}

func (l *stepList) check(hasJumpHost bool) {
	l.checkPBS()
	known := slices.Sorted(maps.Keys(l.tags))
	keyless := l.hosts.keylessTags()
	for _, s := range l.all {
		if s.Skip != "" {
			continue
		}
		if len(s.Copy) > 0 && !hasJumpHost && l.Config.Format == config.HCL && !l.Partial {
			l.Log.Errorf(s.Object.KeyAt("copy"), "No jump host", "copy takes its files from the jump host. Set jump_host in the cluster block, or send local files with deps.")
		}
		l.checkMend(s)
		switch hosts, given := l.tags[s.Tag]; {
		case s.Tag == "", l.Partial && !given:
		case !given:
			l.Log.Warnf(s.Object.ValueAt("tag"), "Tag has no hosts", "No machine has the tag %q, so this step is skipped. %s",
				s.Tag, source.Suggest(s.Tag, known, "Add it to a machine's tags."))
		case len(hosts) == 0 && l.hosts.onPartition(s.Tag) == nil:
			l.Log.Warnf(s.Object.ValueAt("tag"), "Tag has no hosts", "The tag %q selects no host, so this step is skipped. Check its slice and the number of instances.", s.Tag)
		case keyless[s.Tag] != "":
			l.Log.Warnf(s.Object.ValueAt("tag"), "Host takes no key", "%q has the tag %q, but it has a password, so azrig cannot log in to run this step. Remove the password or the tag.", keyless[s.Tag], s.Tag)
		}
	}
}

func (l *stepList) checkMend(s *StepDraft) {
	for _, rule := range l.Config.TagRules[s.Tag] {
		m := l.hosts.machine(rule.Owner)
		mendable := m != nil && (m.Kind == resources.ScaleSet || m.Kind == resources.VM && s.Mend == config.Replace)
		if s.Mend != "" && !mendable && l.hosts.partitionNamed(rule.Owner) == nil {
			l.Log.Warnf(s.Object.ValueAt("on_failure"), "Not a scale set", "Only a scale set's hosts can be dropped or replaced. If %q fails this check, the build fails.", rule.Owner)
			return
		}
	}
}

// runsOn reports whether the step runs on the host.
func (l *stepList) runsOn(s *StepDraft, host string) bool {
	return slices.Contains(l.tags[s.Tag], host)
}

// addInputs gives the step its arguments, as a plan shows them, and the means
// to evaluate them and its environment after deployment.
func (s *StepDraft) addInputs(own piece.Resolver, shown [][]piece.Piece, evaluate func(config.Facts) (piece.Inputs, error)) {
	for _, pieces := range shown {
		s.Args = append(s.Args, own.Show(pieces))
	}
	s.SetInputs(func(facts config.Facts) (config.Inputs, error) {
		written, err := evaluate(facts)
		if err != nil {
			return config.Inputs{}, err
		}
		written.Env = slices.Concat(s.env, written.Env)
		return own.Inputs(s.Name, written, facts)
	})
}

func (l *stepList) hasNodeSteps() bool {
	return slices.ContainsFunc(l.all, func(s *StepDraft) bool { return s.Tag != "" })
}

func hasText(fields []source.Field, text string) bool {
	return slices.ContainsFunc(fields, func(f source.Field) bool { return f.Text == text })
}
