package compute

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/images"
	"azrig/resources/rehearsal/internal/state"
)

const (
	// standardSecuritySince is the first api-version that takes the security
	// type Standard, and that makes Trusted Launch the default.
	standardSecuritySince = "2025-11-01"
	maxCustomData         = 65535
	minRSABits            = 2048
)

var (
	linuxUser     = pattern.New(`^[a-zA-Z_][-\w]{0,31}$`)
	computerName  = pattern.New(`^[a-zA-Z0-9]([-a-zA-Z0-9.]{0,62}[a-zA-Z0-9])?$`)
	allDigits     = pattern.New(`^\d+$`)
	reservedUsers = pattern.New(`(?i)^(1|123|a|actuser|adm|admin[12]?|administrator|aspnet|backup|console|david|guest|john|owner|root|server|sql|support|support_388945a0|sys|test[123]?|user[1-5]?|video)$`)
)

// newProfile checks the properties of a VM, or a scale set's model of one,
// against the image that they boot.
func newProfile(w *provider.Write, model document.Object, sizeName string, boots state.Image) (state.Profile, error) {
	readCustomData(w, model)
	p := state.Profile{
		Size: sizeName, Image: boots, SSHPort: w.SSHPort, Rootfs: w.ChooseRootfs(boots), AdminUser: model.Text("osProfile.adminUsername"),
		Spot: isSpot(model), DeleteOnEviction: model.Is("evictionPolicy", "Delete"), Ephemeral: isEphemeral(model),
		BootDiagnostics: model.Bool("diagnosticsProfile.bootDiagnostics.enabled"), DataDisks: readDataDisks(model), Zones: w.Body.Texts("zones"),
	}
	size, _ := resources.LookupSize(sizeName) // an unknown size fits everything
	if sizeName == "" {
		return p, arm.Missing("vmSize")
	}
	if !p.Spot && (model.Has("evictionPolicy") || model.Has("billingProfile")) {
		return p, arm.InvalidParameter("evictionPolicy", "An eviction policy or a billing profile can be set only on Azure Spot Virtual Machines.")
	}
	return p, cmp.Or(
		readSystem(&p, model.Object("osProfile"), w.Old == nil), readLogin(&p, model.Object("osProfile")), Fit(&p, size), readSecurity(&p, w, model),
		checkPlan(boots, w.Body.Object("plan")), checkStorage(w, model, size), checkImageDisks(w, model, boots), checkMaxPrice(w, model),
		checkPrepared(w, model))
}

// portScript matches the script with which a template gives sshd a second port.
var portScript = pattern.New(`(?m)^port=(\d{1,5})\nconfig=/etc/ssh/sshd_config$`)

// readCustomData takes from a definition's custom data the one effect that
// nodes have of it. A definition without any keeps the last.
func readCustomData(w *provider.Write, model document.Object) {
	data, _ := base64.StdEncoding.DecodeString(model.Text("osProfile.customData")) // newProfile refuses what is not Base64
	if len(data) == 0 {
		return
	}
	w.SSHPort = 0
	if match := portScript.FindStringSubmatch(string(data)); match != nil {
		w.SSHPort, _ = strconv.Atoi(match[1]) // it is digits
	}
	if w.SSHPort == 0 || !strings.HasPrefix(string(data), "#!") {
		w.Cloud.Notice("the local cloud does not run custom data")
	}
}

func isSpot(model document.Object) bool { return arm.OneOf(model.Text("priority"), "Spot", "Low") }

// readSystem checks what differs between Linux and Windows. An update need not
// repeat the password, which Azure never returns.
func readSystem(p *state.Profile, os document.Object, isNew bool) error {
	const windowsUserLimit = 20
	p.Image.Windows = p.Image.Windows || p.Image.Assumed && os.Has("windowsConfiguration")
	foreign := map[bool]string{true: "linuxConfiguration", false: "windowsConfiguration"}[p.Image.Windows]
	switch {
	case os.Has(foreign):
		return arm.InvalidParameter(foreign, "The value of parameter %s is invalid for the image's operating system.", foreign)
	case p.Image.Windows && len(p.AdminUser) > windowsUserLimit:
		return arm.InvalidParameter("adminUsername", "Windows admin user name cannot be more than %d characters long.", windowsUserLimit)
	case os.Has("adminPassword"):
		return checkPassword(os.Text("adminPassword"), p.Image.Windows)
	case isNew && !os.Bool("linuxConfiguration.disablePasswordAuthentication"):
		return arm.Missing("adminPassword")
	}
	return nil
}

func readLogin(p *state.Profile, os document.Object) error {
	if reservedUsers.MatchString(p.AdminUser) || !linuxUser.MatchString(p.AdminUser) {
		return arm.InvalidParameter("adminUsername", "The Admin Username specified is not allowed.")
	}
	if data, err := base64.StdEncoding.DecodeString(os.Text("customData")); err != nil || len(data) > maxCustomData {
		return arm.InvalidParameter("customData", "Custom data in OSProfile must be in Base64 encoding and with a maximum length of 87380 characters.")
	}
	for _, key := range os.Objects("linuxConfiguration.ssh.publicKeys") {
		if !AcceptableKey(key.Text("keyData")) {
			return arm.InvalidValue("linuxConfiguration.ssh.publicKeys.keyData")
		}
		if path := "/home/" + p.AdminUser + "/.ssh/authorized_keys"; key.Text("path") != path {
			return arm.InvalidParameter("linuxConfiguration.ssh.publicKeys.path", "Destination path for SSH public keys is currently limited to its default value %s.", path)
		}
		p.Keys = append(p.Keys, strings.TrimSpace(key.Text("keyData")))
	}
	if len(p.Keys) == 0 && os.Bool("linuxConfiguration.disablePasswordAuthentication") {
		return arm.InvalidParameter("linuxConfiguration", "Authentication using either SSH or by user name and password must be enabled in Linux profile.")
	}
	return nil
}

// AcceptableKey reports whether Azure takes text as one public SSH key.
func AcceptableKey(text string) bool {
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil || len(options) > 0 || len(strings.TrimSpace(string(rest))) > 0 {
		return false
	}
	if key.Type() == ssh.KeyAlgoRSA {
		sized, isSized := key.(ssh.CryptoPublicKey).CryptoPublicKey().(interface{ Size() int })
		return isSized && sized.Size()*8 >= minRSABits
	}
	return key.Type() == ssh.KeyAlgoED25519
}

// Fit refuses an image that the size cannot boot. An image of unknown
// generation gets the newest that the size has.
func Fit(p *state.Profile, size resources.Size) error {
	if p.Image.Generation == "" {
		p.Image.Generation = "V2"
		if len(size.Generations) > 0 {
			p.Image.Generation = slices.Max(size.Generations)
		}
	}
	if len(size.Generations) > 0 && !slices.Contains(size.Generations, p.Image.Generation) {
		return arm.BadRequest("BadRequest", "The selected VM size '%s' cannot boot Hypervisor Generation '%s'. If this was a Create operation "+
			"please check that the Hypervisor Generation of the Image matches the Hypervisor Generation of the selected VM Size.", p.Size, p.Image.Generation[1:])
	}
	if size.Architecture != "" && p.Image.Architecture != "" && !strings.EqualFold(size.Architecture, p.Image.Architecture) {
		return arm.BadRequest("BadRequest", "Cannot create a VM of size '%s' because this VM size only supports a CPU Architecture of '%s', "+
			"but an image or disk with CPU Architecture '%s' was given.", p.Size, size.Architecture, p.Image.Architecture)
	}
	return nil
}

func readSecurity(p *state.Profile, w *provider.Write, model document.Object) error {
	const path = "securityProfile.securityType"
	capable := p.Image.Generation == "V2" && p.Image.Security != ""
	if !model.Has(path) && w.Old == nil && capable && w.APIVersion >= standardSecuritySince {
		model.Set(path, images.TrustedLaunch)
	}
	p.TrustedLaunch = model.Is(path, images.TrustedLaunch)
	switch {
	case model.Is(path, "Standard") && w.Old == nil && w.APIVersion < standardSecuritySince:
		return arm.BadRequest("BadRequest", "The value 'Standard' is not available for property 'securityType' before api-version %s "+
			"until the feature Microsoft.Compute/UseStandardSecurityType is registered.", standardSecuritySince)
	case p.TrustedLaunch && !capable:
		return arm.BadRequest("BadRequest", "Use of TrustedLaunch setting is not supported for the provided image. Please select Trusted Launch Supported Gen2 OS Image.")
	case !p.TrustedLaunch && p.Image.Security == images.TrustedLaunch:
		return arm.BadRequest("BadRequest", "The provided gallery image only supports creation of VMs and VM Scale Sets with 'TrustedLaunch' security type.")
	}
	return nil
}

func checkPlan(boots state.Image, given document.Object) error {
	switch {
	case boots.Assumed && boots.Plan == nil:
	case boots.Plan == nil && given != nil:
		return arm.BadRequest("VMMarketplaceInvalidInput", "Creating a virtual machine from a non-Marketplace image does not need Plan information. Please remove the Plan information in the request.")
	case boots.Plan != nil && given == nil:
		return arm.BadRequest("VMMarketplaceInvalidInput", "Creating a virtual machine from Marketplace image or a custom image sourced from a Marketplace image requires Plan information in the request.")
	case boots.Plan != nil && *boots.Plan != *images.PlanOf(given):
		return arm.BadRequest("VMMarketplaceInvalidInput", "The Plan information in the request does not match that of the image.")
	}
	return nil
}

func checkAcceleration(nic document.Object, sizeName string) error {
	if size, _ := resources.LookupSize(sizeName); nic.Bool("properties.enableAcceleratedNetworking") && size.AcceleratedNetworking == resources.Unsupported {
		return arm.BadRequest("VMSizeIsNotPermittedToEnableAcceleratedNetworking", "VM size %s is not compatible with enabling Accelerated Networking on network interfaces.", sizeName)
	}
	return nil
}

func checkComputerName(name string, windows bool) error {
	const windowsLimit = 15
	if !computerName.MatchString(name) || allDigits.MatchString(name) || windows && len(name) > windowsLimit {
		return arm.InvalidParameter("computerName", "The host name '%s' is invalid. It cannot exceed 64 characters (15 on Windows), be entirely numeric, "+
			"or contain characters other than letters, digits, hyphens and dots.", name)
	}
	return nil
}

// followIdentity gives a machine a token while its VM or scale set has a
// managed identity. A node that is running learns of it without a restart.
func followIdentity(w *provider.Write, m *state.Machine) {
	has := !arm.OneOf(w.Body.Text("identity.type"), "", "None")
	if has == (m.Token != "") {
		return
	}
	m.Token = ""
	if has {
		m.Token = rand.Text()
	}
	if m.Power == state.PowerOn && m.Status != arm.Failed {
		w.Task.Direct(m, state.PowerOn, arm.Updating)
	}
}
