// Package symptom recognises known faults in a machine's boot log, and in what
// it says of itself.
package symptom

import (
	"slices"
	"strings"

	"azrig/internal/pattern"
)

// mostLines is how many matching lines are kept for each symptom.
const mostLines = 3

// Found is a fault, with the lines that show it.
type Found struct {
	Summary, Remedy string
	Lines           []string
}

type rule struct {
	pattern         *pattern.Pattern
	summary, remedy string
}

func newRule(expr, summary, remedy string) rule {
	return rule{pattern.New(expr), summary, remedy}
}

const afresh = " Then make it again with azrig build --replace."

var (
	diskFull = newRule(`No space left on device|\s100% /`, "A disk is full", "Free some space, or raise os_disk_size.")

	bootRules = []rule{
		newRule(`Kernel panic - not syncing`, "The kernel panicked", "If a step changed the kernel or a driver, fix that step."+afresh),
		newRule(`dracut-initqueue.*(timeout|does not exist)|Gave up waiting for root|ALERT! .* does not exist`,
			"It cannot find its boot disk", "The initramfs may lack the disk's driver, as when an image made on SCSI boots an NVMe size."+afresh),
		newRule(`You are in emergency mode|Dependency failed for .*Local File Systems`,
			"The boot stopped in emergency mode", "A line of /etc/fstab is the usual cause; give such mounts nofail."+afresh),
		newRule(`Failed to start .*(ssh|OpenSSH|Secure Shell)`, "sshd failed to start", "If a step changed its settings, fix that step."+afresh),
		newRule(`cloud-init.*(Failed to run module|Failed running|Traceback|Failed loading yaml)`, "cloud-init failed", "Check the machine's custom_data."+afresh),
		newRule(`Key was rejected by service|Lockdown: .*unsigned module`, "Secure Boot refused a kernel module", "Set secure_boot = false, or use signed drivers."),
		newRule(`Out of memory: Kill`, "It ran out of memory", "Choose a larger size."),
		newRule(`GPU has fallen off the bus`, "A GPU has fallen off the bus", "That is a hardware fault; replace the machine."),
		diskFull,
	}

	hostRules = []rule{
		newRule(`^status: error|Failed to run module|Failed running`, "cloud-init failed", "Check the machine's custom_data, and /var/log/cloud-init.log on it."),
		newRule(`^status: running`, "cloud-init is still running", "Steps wait for it. If it never ends, check the machine's custom_data."),
		newRule(`^\S+\.(service|mount) +loaded +failed`, "A service or a mount failed", "See systemctl status for it."),
		diskFull,
	}

	bootStart = pattern.New(`(?m)^.*Linux version \d`)
	colour    = pattern.New("\x1b\\[[0-9;]*[A-Za-z]")
)

// InBootLog looks only at the latest boot, since the log spans them all.
func InBootLog(log string) []Found {
	if starts := bootStart.Regexp().FindAllStringIndex(log, -1); starts != nil {
		log = log[starts[len(starts)-1][0]:]
	}
	return match(bootRules, log)
}

// OnHost reads the output of cloud-init status, systemctl --failed and df.
func OnHost(output string) []Found { return match(hostRules, output) }

func match(rules []rule, text string) []Found {
	lines := strings.FieldsFunc(colour.ReplaceAllString(text, ""), func(r rune) bool { return r == '\n' || r == '\r' })
	var all []Found
	for _, rule := range rules {
		found := Found{Summary: rule.summary, Remedy: rule.remedy}
		for _, line := range lines {
			if len(found.Lines) < mostLines && rule.pattern.MatchString(line) && !slices.Contains(found.Lines, line) {
				found.Lines = append(found.Lines, line)
			}
		}
		if found.Lines != nil {
			all = append(all, found)
		}
	}
	return all
}
