package config

import (
	"io/fs"
	"slices"
	"time"

	"azrig/resources"
	"azrig/scripts"
)

// StepKind says what a [Step] does.
type StepKind string

// The kinds of [Step].
const (
	// NodeScript runs a script on the hosts of a tag.
	NodeScript StepKind = "script"
	// LocalScript runs a script on the workstation.
	LocalScript StepKind = "local"
	// HealthCheck judges the hosts of a tag against their size.
	HealthCheck StepKind = "check"
	// GPUCheck is check_gpu.sh: it judges only GPUs, and requires some.
	GPUCheck StepKind = "gpu_check"
	// FabricCheck measures the bandwidth between the hosts of a HealthCheck.
	FabricCheck StepKind = "fabric_check"
	// Watch has the hosts of a HealthCheck repeat it by themselves.
	Watch StepKind = "watch"
	// Deprovision is deprovision.sh. HCL has none; its Capture implies it.
	Deprovision StepKind = "deprovision"
	// Capture turns a VM into an image.
	Capture StepKind = "capture"
)

// Step is one step, check or capture.
type Step struct {
	Kind StepKind
	// Name is unique in the config and safe as part of a file name.
	Name  string
	Range Range
	// Tag selects the hosts. It is empty for LocalScript and Capture.
	Tag string
	// After names the steps that must first end on all their hosts. The loader
	// writes out every such rule of its format here. The order of the steps
	// that share a host is the only one left implicit.
	After []string
	// Skip, if not empty, is the reason why the step must not run.
	Skip string

	// Script is the name shown in plans, such as cuda_drivers.sh.
	Script string
	// Origin says where the script came from: a path, "embedded", "generated",
	// "inline" or "built-in".
	Origin string
	// Revision is an embedded or generated script's declared revision, and otherwise 0.
	Revision int
	// Files holds the script first, then its deps. Built-in actions have none.
	Files []File
	// FormerFiles are those that the first release sent, if it took any from an
	// azhpc checkout in place of an embedded one. A step that passed with them stays passed.
	FormerFiles []File
	// Copy lists files on the jump host to send to the step's hosts.
	Copy []string
	// Download lists paths on the step's hosts to fetch once it has ended.
	Download []string

	Sudo      bool
	Reboot    bool
	Once      bool
	EveryBoot bool
	// OnceByDefault says that the script makes it Once, and the config does not.
	OnceByDefault bool
	// MountPath is where a mount block mounts.
	MountPath string
	// Mounts has the folder of each line that the step puts in fstab, by its mark.
	Mounts map[string]string
	// MayNotMount says that only a dep of the step would mount them, which its script need not run.
	MayNotMount bool
	// Timeout is 0 when the config sets none.
	Timeout  time.Duration
	Retries  int
	Tolerate Tolerance
	// MaxParallel is zero for a step that runs on all its hosts at once: see [Step.AtOnce].
	MaxParallel Tolerance
	// HostLists is nil unless the config says whether the script uses the host lists.
	HostLists *bool
	// WarnOnly is a check's on_failure = "warn".
	WarnOnly bool
	// Mend, if set, is what becomes of the hosts that fail a check. Tries is how
	// many rounds of replacing one build may make.
	Mend  Mend
	Tries int
	// Bandwidth makes a check measure too. ToleratedWarnings pass a strict one.
	Bandwidth         bool
	ToleratedWarnings []string
	// Check names the HealthCheck that a FabricCheck or a Watch belongs to.
	Check string
	// Every is the interval of a Watch, and Sizes those that its hosts may have.
	Every time.Duration
	Sizes []string

	// StartTaskOnly says that all its hosts are nodes of Batch pools.
	StartTaskOnly bool

	// Target is set for a Capture.
	Target *resources.Capture

	// Args are the arguments as a plan shows them. [Step.Inputs] gives the
	// ones to run with.
	Args   []string
	inputs func(Facts) (Inputs, error)
}

// BuiltInOrigin is the [Step.Origin] of azrig's own actions.
const BuiltInOrigin = "built-in"

// Runs reports whether the step runs the script of that name on hosts.
func (s Step) Runs(script string) bool {
	return s.Kind == NodeScript && s.Skip == "" && s.Script == script
}

// RunsBuiltInPBS reports whether the step runs azrig's PBS script of that name, embedded
// or exported with its library, and not one such as azhpc's.
func (s Step) RunsBuiltInPBS(script string) bool {
	exported := slices.ContainsFunc(s.Files, func(file File) bool { return file.Name == scripts.PBSLibrary && file.Path != "" })
	return s.Runs(script) && (s.Revision > 0 || exported)
}

// What follows a check's name in those of its other steps.
const (
	FabricSuffix = ".fabric"
	WatchSuffix  = ".every"
)

// Mend is a way to deal with an unhealthy host of a scale set.
type Mend string

// The values of [Mend].
const (
	Drop    Mend = "drop"
	Replace Mend = "replace"
)

// File is a script or one file of a dep. Directories are listed file by file.
type File struct {
	// Name is a slash-separated path below the node's scripts folder.
	Name string
	Mode fs.FileMode
	// Path is where the file lies on the workstation. It is empty for an
	// embedded or inline script, whose bytes are in Content.
	Path    string
	Content []byte
	// Key says that Path is one half of the operator's key, and names the file
	// of the cluster's key that hosts get in its place.
	Key string
}

// Tolerance is how many hosts may fail a step, or be out of service for it. At most one field is set.
type Tolerance struct {
	Count   int
	Percent float64
}

// Of returns the number of failures allowed among so many hosts.
func (t Tolerance) Of(hosts int) int {
	return t.Count + int(t.Percent*float64(hosts)/100)
}

// AtOnce returns how many of so many hosts may run the step at a time, or 0 if there is no limit.
func (s Step) AtOnce(hosts int) int {
	if s.MaxParallel == (Tolerance{}) {
		return 0
	}
	return max(1, s.MaxParallel.Of(hosts))
}

// Facts is what is known only after deployment.
type Facts struct {
	// Hosts lists, for each machine and existing host by name, its real hosts
	// in order, whether or not azrig can log in to them.
	Hosts map[string][]HostFacts
	// Lookup asks Azure for the value of a cloud macro, and names that macro in
	// its errors. If it is nil, values that need it are deferred: see [Inputs].
	Lookup func(resources.Lookup) (string, error)
}

// HostFacts describes one real host.
type HostFacts struct {
	Name      string
	PrivateIP string
	PublicIP  string
	FQDN      string
}

// Inputs are a step's arguments and environment, evaluated.
type Inputs struct {
	Args []Value
	Env  map[string]Value
	// Deferred says that [Facts.Lookup] was needed and nil. The Fingerprints are
	// final, but some Text holds a macro as written, so the step cannot run yet.
	Deferred bool
	// Sensitive says that some value is a secret, or will be once looked up.
	Sensitive bool
	// ByValue says that some value has a Counted, or will once looked up.
	ByValue bool
}

// Value is one evaluated argument or environment value.
type Value struct {
	// Text is data for the script, unless Expand is set.
	Text string
	// Expand marks a JSON argument in which the user wrote $ or a backquote,
	// or an HCL one with such text in expand().
	// Text is then bash source for one word, quotes included, and its value is
	// what bash expands it to. Whatever came from a macro is quoted in it.
	Expand bool
	// Fingerprint is what counts when deciding whether the step has changed.
	// It never holds a secret, nor anything computed from one.
	Fingerprint string
	// Former is the fingerprint that the first release gave it, if that differs.
	Former string
	// Counted has the values of its secrets and cloud macros, which count too.
	// It leaves out a SAS, which is minted anew on each use.
	Counted string
	// Secrets lists the texts to mask wherever this value may be shown.
	Secrets []string
}

// Inputs evaluates the step's arguments and environment.
func (s Step) Inputs(facts Facts) (Inputs, error) {
	if s.inputs == nil {
		return Inputs{}, nil
	}
	return s.inputs(facts)
}

// SetInputs is how a step's reader supplies [Step.Inputs].
func (s *Step) SetInputs(evaluate func(Facts) (Inputs, error)) { s.inputs = evaluate }
