// Package autoscale makes and deletes the nodes of Slurm's partitions, and equips
// the head node on which Slurm calls azrig for that. Start with [Scaler] and [Head].
package autoscale

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/slurm"
	"azrig/internal/list"
	"azrig/internal/tarball"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

//go:embed headnode.sh
var headNodeScript string

// HeadSettingsFile lies beside the head node's copy of a config, and holds its [HeadSettings].
const HeadSettingsFile = ".azrig-head.json"

// headImagesFile holds the head node's [resources.Cluster.ResolvedImages].
const headImagesFile = "/etc/azrig-images.json"

const uploadTimeout = 30 * time.Minute

// HeadSettings is what the head node needs to read a config as the workstation did.
type HeadSettings struct {
	Config       string
	Options      config.Options
	Subscription string
	Cloud        string
	// ClientID is that of the user-assigned identity to sign in as, if there is one.
	ClientID string `json:",omitempty"`
}

// HeadImages returns the marketplace images that a build has resolved for this
// machine, and nil unless it is a head node.
func HeadImages() (images map[string]resources.Image, err error) {
	content, err := os.ReadFile(headImagesFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(content, &images); err != nil {
		return nil, fmt.Errorf("%s is damaged, and azrig build writes it again: %w", headImagesFile, err)
	}
	return images, nil
}

// Subscription is where the head node makes nodes. It finds the versions of the
// partitions' marketplace images, and the client id of an identity.
type Subscription interface {
	Subscription() string
	CloudName() string
	Lookup(context.Context, resources.Cluster, resources.Lookup) (string, error)
	ResolveOnDemandImages(context.Context, resources.Cluster) (map[string]resources.Image, error)
}

// Caller calls shell functions on hosts.
type Caller interface {
	Cluster() *hosts.Cluster
	Call(context.Context, *hosts.Host, login.Call) (string, error)
}

// Head is the VM on which Slurm calls azrig.
type Head struct {
	// SkipAccess leaves unchecked whether its identity has the roles that [AccessNotes] name.
	SkipAccess bool

	name  string
	cloud Subscription
	// binary is empty if the one that is there must do.
	binary string
	// files is nil for a config whose own scripts see to Slurm, as azhpc's do.
	files    []config.File
	settings HeadSettings
}

// headMachine returns the controller or else the jump host, if it can make nodes.
func headMachine(cfg *config.Config) (name string, spec resources.Machine, ok bool) {
	name = cfg.JumpHost
	if step, own := slurm.ControllerStep(cfg); own {
		name = strings.Join(declared.Tags(cfg)[step.Tag], "")
	}
	spec, ok = list.Find(cfg.Cluster.Machines, func(m resources.Machine) bool {
		return len(cfg.Partitions) > 0 && m.Identity != nil && m.Kind == resources.VM && slices.Contains(m.HostNames(), name)
	})
	return name, spec, ok
}

// HeadMachine names the block of the VM that makes nodes, and is empty if there is none.
func HeadMachine(cfg *config.Config) string {
	_, spec, _ := headMachine(cfg)
	return spec.Name
}

// Maker returns the machine whose identity makes the nodes. It is zero if the config's own
// scripts see to Slurm, since they may sign in otherwise.
func Maker(cfg *config.Config) resources.Machine {
	_, spec, _ := headMachine(cfg)
	if _, own := slurm.ControllerStep(cfg); !own {
		return resources.Machine{}
	}
	return spec
}

// PlanHead checks, before anything is made, that the head node can be given what it
// needs. The binary is the azrig for it, or empty for this one.
func PlanHead(present *hosts.Cluster, binary string, cloud Subscription) (_ *Head, err error) {
	name, spec, _ := headMachine(present.Config)
	h := &Head{name: name, cloud: cloud, binary: binary}
	if binary == "" {
		h.binary, _ = os.Executable() // checked next
	}
	if err := CheckBinary(h.binary, spec.Size); err != nil {
		if binary != "" || present.Find(name) == nil {
			return nil, failure.Usagef("%s runs azrig for Slurm, but %v; name one with --node-binary", name, err)
		}
		h.binary = ""
	}
	if _, own := slurm.ControllerStep(present.Config); !own {
		return h, nil
	}
	h.settings = HeadSettings{Subscription: cloud.Subscription(), Cloud: cloud.CloudName()}
	h.files, h.settings.Options, err = present.Config.Portable()
	if err != nil {
		return nil, failure.Usagef("%s needs a copy of the config to make Slurm's nodes, but %v", name, err)
	}
	h.settings.Config = h.files[0].Name
	return h, nil
}

// CheckBinary says why a build of azrig, or else this one, does not run on a size.
func CheckBinary(path, size string) error {
	if path == "" {
		path, _ = os.Executable() // checked next
	}
	processor := "amd64"
	wanted := elf.EM_X86_64
	if azure.IsArm(size) {
		processor = "arm64"
		wanted = elf.EM_AARCH64
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("there is no build for it (%w)", err)
	}
	program, err := elf.Open(path)
	if err == nil {
		defer program.Close()
	}
	if err != nil || program.Machine != wanted || program.OSABI != elf.ELFOSABI_NONE && program.OSABI != elf.ELFOSABI_LINUX {
		return fmt.Errorf("%s is not a build for Linux on %s", path, processor)
	}
	return nil
}

// Step equips the head node. It has no hash, because it must follow every change
// of the config, secrets included.
func (h *Head) Step(site Caller, events *event.Sink) steps.Step {
	return steps.Step{Name: "azrig.autoscale", Hosts: []string{h.name}, Action: equipper{h, site, events}.equip}
}

type equipper struct {
	*Head
	site   Caller
	events *event.Sink
}

func (e equipper) equip(ctx context.Context, _ string, log io.Writer) (steps.Judgement, error) {
	judgement := steps.Judgement{Outcome: steps.Passed}
	installed, err := e.sendBinary(ctx)
	if err != nil {
		return judgement, err
	}
	resolved, err := e.sendImages(ctx)
	if err != nil {
		return judgement, err
	}
	copied, err := e.sendConfig(ctx)
	if said := installed + resolved + copied; said != "" {
		fmt.Fprint(log, said)
	} else {
		judgement.Earlier = err == nil
	}
	if unchecked := e.SkipAccess || e.files == nil; unchecked && resolved+copied != "" || err != nil {
		for _, note := range AccessNotes(e.site.Cluster().Config) {
			e.events.Inform(note, "")
		}
	}
	return judgement, err
}

func (e equipper) sendImages(ctx context.Context) (string, error) {
	limited, cancel := deadline.Query(ctx)
	defer cancel()
	images, err := e.cloud.ResolveOnDemandImages(limited, e.site.Cluster().Config.Cluster)
	if err != nil {
		return "", err
	}
	content, err := json.Marshal(images)
	if err != nil {
		return "", err
	}
	return e.call(ctx, login.Call{Words: []string{"take_images", headImagesFile}, Input: bytes.NewReader(content)})
}

func (e equipper) sendConfig(ctx context.Context) (string, error) {
	if e.files == nil {
		return "", nil
	}
	cfg := e.site.Cluster().Config
	clientID, err := e.clientID(ctx, cfg)
	if err != nil {
		return "", err
	}
	archive, err := e.archive(clientID)
	if err != nil {
		return "", err
	}
	words := []string{"take_config", cfg.Cluster.AdminUser}
	if !e.SkipAccess {
		words = append(words, doubtfulNodes(cfg))
	}
	return e.call(ctx, login.Call{Words: words, Input: archive, Secret: true})
}

// clientID is empty for a system-assigned identity. Without it, a user-assigned one
// would give way to any other that the VM gets, such as from a policy.
func (h *Head) clientID(ctx context.Context, cfg *config.Config) (string, error) {
	id := Maker(cfg).Identity.UserAssigned()
	if id == "" {
		return "", nil
	}
	return h.cloud.Lookup(ctx, cfg.Cluster, resources.Lookup{Kind: resources.ClientID, Name: id})
}

func (e equipper) sendBinary(ctx context.Context) (string, error) {
	present, err := e.call(ctx, login.Call{Words: []string{"binary_sum"}})
	if err != nil || e.binary == "" && present != "" {
		return "", err
	}
	if e.binary == "" {
		return "", errors.New("it has no azrig, and this one is not a build for it; name one with --node-binary")
	}
	content, err := os.ReadFile(e.binary)
	sum := fmt.Sprintf("%x", sha256.Sum256(content))
	if err != nil || strings.HasPrefix(present, sum) {
		return "", err
	}
	return e.call(ctx, login.Call{Words: []string{"take_binary", sum}, Input: bytes.NewReader(content)})
}

// call calls a function of headnode.sh, and returns what it prints.
func (e equipper) call(ctx context.Context, call login.Call) (string, error) {
	call.Script = headNodeScript
	call.Timeout = uploadTimeout
	return e.site.Call(ctx, e.site.Cluster().Find(e.name), call)
}

// archive is held in memory, since it may have secrets.
func (h *Head) archive(clientID string) (io.Reader, error) {
	given := h.settings
	given.ClientID = clientID
	settings, err := json.Marshal(given)
	if err != nil {
		return nil, err
	}
	entries := []tarball.Entry{tarball.File(HeadSettingsFile, 0o600, settings)}
	for _, file := range h.files {
		if file.Path != "" {
			file.Content, err = os.ReadFile(file.Path)
			if err != nil {
				return nil, err
			}
		}
		entries = append(entries, tarball.File(file.Name, file.Mode.Perm()|0o600, file.Content))
	}
	var packed bytes.Buffer
	return &packed, tarball.Write(&packed, entries)
}
