// Package scripts holds the install scripts that are built into azrig.
//
// Lookup finds the ones that a step can name. Deprovision is the node's half of
// image capture, which no step runs by itself.
package scripts

import (
	"bytes"
	"embed"
	"maps"
	"slices"
	"strings"
)

//go:embed *.sh
var sources embed.FS

// The scripts to which a build describes the cluster's Slurm nodes.
const (
	Munge            = "munge.sh"
	SlurmController  = "slurm_controller.sh"
	SlurmNode        = "slurm_node.sh"
	SlurmLogin       = "slurm_login.sh"
	SlurmAccounting  = "slurm_accounting.sh"
	SlurmAccounts    = "slurm_accounts.sh"
	SlurmContainers  = "slurm_containers.sh"
	MetricsExporters = "metrics_exporters.sh"
	MetricsServer    = "metrics_server.sh"
)

// The scripts that set up OpenPBS, and the file that they share.
const (
	PBSServer   = "pbsserver.sh"
	PBSClient   = "pbsclient.sh"
	PBSDownload = "pbsdownload.sh"
	PBSLibrary  = "azrig-pbs.sh"
)

// LustreClient is the script that a mount of Lustre runs first.
const LustreClient = "lustre_client.sh"

// library is the file that every script sources from its own folder.
const library = "azrig-library.sh"

// otherLibraries are those that only some scripts source.
var otherLibraries = []string{"azrig-nvidia.sh", PBSLibrary, "azrig-services.sh", "azrig-slurm.sh", "azrig-storage.sh"}

// Script is a built-in script with everything that it needs to run.
type Script struct {
	Name string
	// Arguments and Summary are from the comment at its top.
	Arguments, Summary string
	// Revision stands for the script's text when azrig decides whether a step
	// has changed, so that a new azrig does not rerun steps that have passed.
	Revision int
	// Once is set if a passed step must not repeat unasked.
	Once bool
	// Files holds the script itself, then what it sources from its own folder.
	Files []File
}

// File is a file to place in the script's folder on a host.
type File struct {
	Name    string
	Content []byte
}

// traits is what a script's text does not say of it.
type traits struct {
	// revision is raised only if hosts that ran the previous one must run the script again.
	revision int
	// withoutLists says that it needs to know of no hosts but those in its arguments.
	withoutLists bool
	// once and driver are as in [Script] and [Needs].
	once   bool
	driver string
}

// builtIn has the scripts that a step can name.
var builtIn = map[string]traits{
	"azhpc-library.sh":      {revision: 1, withoutLists: true},
	"cndefault.sh":          {revision: 1, withoutLists: true},
	"container_toolkit.sh":  {revision: 1, withoutLists: true},
	"cuda_drivers.sh":       {revision: 1, withoutLists: true, driver: "NVIDIA"},
	"disable-selinux.sh":    {revision: 1, withoutLists: true},
	"infiniband_drivers.sh": {revision: 1, withoutLists: true},
	"install_lis.sh":        {revision: 1, withoutLists: true},
	LustreClient:            {revision: 1},
	"nccl_setup.sh":         {revision: 1, withoutLists: true},
	"rocm_drivers.sh":       {revision: 1, withoutLists: true, driver: "AMD"},
	"update_kernel.sh":      {revision: 1, withoutLists: true},
	"wait.sh":               {revision: 1, withoutLists: true},
	"create_raid0.sh":       {revision: 1, withoutLists: true, once: true},
	"docker_setup.sh":       {revision: 1, withoutLists: true},
	"install-azcli.sh":      {revision: 1, withoutLists: true},
	"install-nfsserver.sh":  {revision: 2, withoutLists: true},
	"localuser.sh":          {revision: 2, withoutLists: true},
	"make_filesystem.sh":    {revision: 1, withoutLists: true, once: true},
	"nfsclient.sh":          {revision: 1, withoutLists: true},
	"nfsserver.sh":          {revision: 2, withoutLists: true},
	Munge:                   {revision: 1},
	SlurmController:         {revision: 2},
	SlurmNode:               {revision: 2},
	SlurmLogin:              {revision: 1},
	SlurmAccounting:         {revision: 1},
	SlurmAccounts:           {revision: 1},
	SlurmContainers:         {revision: 1},
	MetricsExporters:        {revision: 1},
	MetricsServer:           {revision: 1},
	PBSServer:               {revision: 1},
	PBSClient:               {revision: 1},
	PBSDownload:             {revision: 1, withoutLists: true},
	"users.sh":              {revision: 1},
}

// Names lists the scripts that Lookup finds, sorted.
func Names() []string {
	return slices.Sorted(maps.Keys(builtIn))
}

// Lookup finds a built-in script by its file name.
func Lookup(name string) (Script, bool) {
	row, ok := builtIn[name]
	if !ok {
		return Script{}, false
	}
	script := Script{Name: name, Revision: row.revision, Once: row.once, Files: []File{file(name), file(library)}}
	for _, other := range otherLibraries {
		if bytes.Contains(script.Files[0].Content, []byte("/"+other)) {
			script.Files = append(script.Files, file(other))
		}
	}
	script.describe()
	return script, true
}

// Library finds a file that built-in scripts source.
func Library(name string) (File, bool) {
	if name != library && !slices.Contains(otherLibraries, name) {
		return File{}, false
	}
	return file(name), true
}

// UsesHostLists reports whether a built-in script needs to know the cluster's other
// hosts, beyond those in its arguments. One that is not declared otherwise is taken to.
func UsesHostLists(name string) bool { return name != mountName && !builtIn[name].withoutLists }

func (s *Script) describe() {
	var summary []string
	for line := range strings.Lines(string(s.Files[0].Content)) {
		if !strings.HasPrefix(line, "#") {
			break
		}
		text := strings.TrimSpace(line[1:])
		if arguments, ok := strings.CutPrefix(text, "Usage: "+s.Name+" "); ok {
			s.Arguments = arguments
		} else if !strings.HasPrefix(text, "!") && !strings.HasPrefix(text, "shellcheck") {
			summary = append(summary, text)
		}
	}
	s.Summary, _, _ = strings.Cut(strings.Join(summary, " ")+" ", ". ")
}

// Deprovision returns the script that strips a VM of its identity, its keys and
// its admin account. Run it as root with `bash -c TEXT`, with AZRIG_ADMIN_USER
// and AZRIG_VM_ID set. Its last act on success is to write the line
// "azrig: deprovisioned VM_ID" to standard output and, if it can, the console.
func Deprovision() []byte {
	return file("deprovision.sh").Content
}

func file(name string) File {
	content, err := sources.ReadFile(name)
	if err != nil {
		panic("scripts: listed but not embedded: " + name)
	}
	return File{Name: name, Content: content}
}
