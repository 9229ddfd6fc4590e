// Package naming has the rules for the names of things, most of them Azure's.
// Start with [Rule].
package naming

import (
	"strconv"
	"strings"

	"azrig/engine/config/internal/source"
	"azrig/internal/pattern"
)

// Rule says which names something may have. Azure's rules are from its
// page "Naming rules and restrictions for Azure resources".
type Rule struct {
	What    string
	pattern *pattern.Pattern
	Allowed string
}

// The patterns that several rules share, and how messages describe them.
const (
	FilePattern = `^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,99}$`
	FileAllowed = "up to 100 letters, digits and _.+- that start with a letter, digit or underscore"

	resourcePattern = `^[A-Za-z0-9]([\w.-]{0,78}\w)?$`
	resourceAllowed = "up to 80 letters, digits and _.- that start with a letter or digit and do not end in . or -"
)

// NewRule compiles its pattern on first use, since every command pays for start-up.
func NewRule(what, expr, allowed string) Rule { return Rule{what, pattern.New(expr), allowed} }

// Matches reports whether the name keeps the rule.
func (r Rule) Matches(name string) bool { return r.pattern.MatchString(name) }

// The rules that several kinds of block, or macros, go by.
var (
	Cluster = NewRule("cluster name", FilePattern, FileAllowed)
	Step    = NewRule("step name", FilePattern, FileAllowed)
	Tag     = NewRule("tag", FilePattern, FileAllowed)
	Host    = NewRule("host name", FilePattern, FileAllowed)
	Output  = NewRule("output name", FilePattern, FileAllowed)
	Project = NewRule("project name", FilePattern, FileAllowed)
	Subnet  = NewRule("subnet name", resourcePattern, resourceAllowed)
	Image   = NewRule("image name", resourcePattern, resourceAllowed)
	Part    = NewRule("name", resourcePattern, resourceAllowed)

	Group = NewRule("resource group name", `^[\pL\pN_.()-]{0,89}[\pL\pN_()-]$`,
		"up to 90 letters, digits and _-.() that do not end in a dot")
	Network = NewRule("network name", `^[A-Za-z0-9][\w.-]{0,62}\w$`,
		"2 to 64 letters, digits and _.- that start with a letter or digit and do not end in . or -")
	VM = NewRule("VM name", `^[A-Za-z0-9]([A-Za-z0-9.-]{0,62}[A-Za-z0-9])?$`,
		"up to 64 letters, digits, dots and hyphens that start and end with a letter or digit, since it becomes a host name")
	ScaleSet = NewRule("scale set name", `^[A-Za-z0-9]([A-Za-z0-9-]{0,56}[A-Za-z0-9])?$`,
		"up to 58 letters, digits and hyphens that start and end with a letter or digit, since it starts each host name")
	Gallery = NewRule("gallery name", `^[A-Za-z0-9]([\w.]{0,78}[A-Za-z0-9])?$`,
		"up to 80 letters, digits, dots and underscores (no hyphens) that start and end with a letter or digit")
	GalleryVersion = NewRule("gallery version", `^\d{1,10}\.\d{1,10}\.\d{1,10}$`,
		"three integers, such as 1.0.0")
	User = NewRule("user name", `^[A-Za-z_]([\w.-]{0,30}[\w-])?$`,
		"up to 32 letters, digits and _.- that start with a letter or underscore and do not end in a dot")
	StorageAccount = NewRule("storage account name", `^[a-z0-9]{3,24}$`,
		"3 to 24 lower-case letters and digits")
	Container = NewRule("container name", `^(\$(root|web|logs)|[a-z0-9](-?[a-z0-9]){2,62}|[a-z0-9]-[a-z0-9])$`,
		"3 to 63 lower-case letters, digits and single hyphens that start and end with a letter or digit")
	NetAppAccount = NewRule("NetApp account name", `^[A-Za-z0-9][\w-]{0,127}$`,
		"up to 128 letters, digits, underscores and hyphens that start with a letter or digit")
	NetAppPool = NewRule("pool name", `^[A-Za-z0-9][\w-]{0,63}$`,
		"up to 64 letters, digits, underscores and hyphens that start with a letter or digit")
	Volume = NewRule("volume name", `^[A-Za-z][A-Za-z0-9-]{0,63}$`,
		"up to 64 letters, digits and hyphens that start with a letter, since it becomes the export path")
	Vault = NewRule("vault name", `^[A-Za-z0-9][A-Za-z0-9-]{0,23}$`,
		"up to 24 letters, digits and hyphens")
	Secret = NewRule("secret name", `^[A-Za-z0-9-]{1,127}$`,
		"up to 127 letters, digits and hyphens")
	Workspace = NewRule("workspace name", `^[A-Za-z0-9][A-Za-z0-9-]{0,62}$`,
		"up to 63 letters, digits and hyphens")
	Registry = NewRule("registry name", `^[A-Za-z0-9]{1,50}$`,
		"up to 50 letters and digits")
	DNSLabel = NewRule("DNS name", `^[a-z][a-z0-9-]{1,61}[a-z0-9]$`,
		"3 to 63 letters, digits and hyphens that start with a letter and do not end in a hyphen; Azure adds the region and the domain")
	Domain = NewRule("DNS domain", `^([A-Za-z0-9_][\w-]{0,62}\.)+[A-Za-z][A-Za-z0-9-]{0,62}$`,
		"a name with at least one dot, such as hpc.internal")
	Region = NewRule("location", `^[a-z][a-z0-9]+$`,
		"an Azure region, such as southcentralus")
	Size = NewRule("size", `^(?i:standard|basic)_[\w-]+$`,
		"a size's full name, such as Standard_D4s_v5")
	Subscription = NewRule("subscription id", `^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`,
		"the id, a GUID, that `az account list` shows")
	AzureTag = NewRule("Azure tag name", `^[^<>%&\\?/\pC]{1,512}$`,
		`up to 512 characters, without <>%&\?/`)
	Address = NewRule("address", `^\w[\w.-]{0,252}$`,
		"an IP address or a DNS name, without a user or a port")
	Env = NewRule("environment variable name", `^[A-Za-z_]\w*$`,
		"letters, digits and underscores that do not start with a digit")
)

// Check reports a name that breaks the rule.
func (r Rule) Check(log *source.Report, name source.Field) bool {
	if r.Matches(name.Text) {
		return true
	}
	log.Errorf(name.At, "Invalid "+r.What, "%q is not allowed. Use %s.", name.Text, r.Allowed)
	return false
}

// Read returns the field's text, or "" if it is empty or breaks the rule.
func (r Rule) Read(log *source.Report, name source.Field) string {
	if name.Text == "" || !r.Check(log, name) {
		return ""
	}
	return name.Text
}

// Space finds names that are used twice. Neither Azure nor every file
// system tells letter cases apart, so it does not either.
type Space map[string]source.Span

// Claim takes the name, or reports who has it.
func (n Space) Claim(log *source.Report, what string, name source.Field) bool {
	key := strings.ToLower(name.Text)
	if first, taken := n[key]; taken {
		log.Errorf(name.At, "Duplicate name", "The %s %q is already used on %s. Rename one of them.", what, name.Text, first.SeenFrom(name.At))
		return false
	}
	n[key] = name.At
	return true
}

// ClaimValid takes a name that must also keep a rule.
func (n Space) ClaimValid(log *source.Report, rule Rule, what string, name source.Field) bool {
	return rule.Check(log, name) && n.Claim(log, what, name)
}

// HugePart returns the first number of a version that Azure cannot hold.
func HugePart(version string) string {
	for part := range strings.SplitSeq(version, ".") {
		if _, err := strconv.ParseInt(part, 10, 32); err != nil {
			return part
		}
	}
	return ""
}
