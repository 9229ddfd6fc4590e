package blocks

import (
	"net/netip"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

const noJumpHost = "the config has no install_from"

// jumpDraft is the jump host as the config names it.
type jumpDraft struct {
	*tree.File
	name source.Field
	// by is the macro that names it, if any.
	by resources.LookupKind
}

// readMacro takes the value if it is an ip or fqdn macro. v may be nil.
func (j *jumpDraft) readMacro(v *tree.Value) {
	if v != nil && asksForAddress(v.Lookup()) {
		j.name = source.Field{Text: v.Lookup().Name, At: v.At}
		j.by = v.Lookup().Kind
	}
}

// check settles the jump host. used says that some step runs on hosts.
func (j *jumpDraft) check(hosts *hostSet, used bool) {
	unusable := j.Log.Errorf
	if j.Config.Format == config.JSON && !used {
		// azhpc never looks at install_from if nothing runs on hosts.
		unusable = j.Log.Warnf
	}
	name := j.name.Text
	_, exists := hosts.hostsOf[name]
	machine := hosts.machine(name)
	switch {
	case name == "", !exists && j.Partial:
	case !exists:
		j.checkExternal(hosts)
	case machine != nil && !machine.IsSingleVM():
		unusable(j.name.At, "Jump host is not a single machine", "%q is a scale set or has several instances. Name a VM with one instance.", name)
	case machine != nil && !machine.TakesKey():
		unusable(j.name.At, "Jump host takes no key", "%q runs Windows or has a password, so azrig cannot log in to it. Name a Linux VM without a password.", name)
	case machine != nil && j.by == resources.PublicName && !machine.PublicIP:
		j.Log.Errorf(j.name.At, "No public address", "%q has no DNS name. Give it a public_ip, or name it without fqdn.", name)
	default:
		j.Config.JumpHost = name
	}
}

// checkExternal judges a jump host that the config does not declare.
func (j *jumpDraft) checkExternal(hosts *hostSet) {
	_, notAddress := netip.ParseAddr(j.name.Text)
	switch {
	case j.by == "" && strings.EqualFold(j.name.Text, "localhost"):
		j.Config.ExternalJump = &config.ExternalJump{Local: true}
	case j.by == "" && (notAddress == nil || strings.Contains(j.name.Text, ".") && naming.Address.Check(j.Log, j.name)):
		j.Config.ExternalJump = &config.ExternalJump{Address: j.name.Text}
	case j.by == "" && j.Config.Format == config.HCL:
		j.Log.Errorf(j.name.At, "Unknown jump host", "There is no vm or host %q. %s For a VM of another config, write ip(%[1]q) or fqdn(%[1]q).",
			j.name.Text, source.Suggest(j.name.Text, hosts.ownerNames, "Declare it."))
	case naming.VM.Check(j.Log, j.name):
		hosts.checkForeignVM(j.name)
		j.Config.ExternalJump = &config.ExternalJump{VM: j.name.Text, Public: j.by == resources.PublicName}
	}
}

// skipNodeSteps does what azhpc does with a config that has no install_from.
func (l *stepList) skipNodeSteps() {
	for _, s := range l.all {
		if s.Kind != config.LocalScript {
			s.Skip = noJumpHost
			l.Log.Warnf(s.At, "Step is skipped", `Without "install_from", only local steps run. Name the VM through which hosts are reached.`)
		}
	}
}
