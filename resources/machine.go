package resources

import (
	"cmp"

	"azrig/resources/internal/arm"
)

func declareMachines(c Cluster) (all []arm.Resource) {
	for _, m := range c.Machines {
		declared := declareMachine(c, m)
		c.label(declared, m.Tags)
		all = append(all, declared...)
	}
	return all
}

// declareMachine is the one place where the template tells kinds apart.
func declareMachine(c Cluster, m Machine) []arm.Resource {
	switch m.Kind {
	case ScaleSet:
		return m.complete(c, declareScaleSet(c, m))
	case MLCompute:
		return m.completePool(c, declareMLCompute(c, m))
	case BatchPool:
		return m.completePool(c, declareBatchPool(c, m))
	}
	return declareVMs(c, m)
}

// complete adds to a VM or scale set what both take in the same way, and
// returns it followed by its role assignment, if it has one.
func (m Machine) complete(c Cluster, r arm.Resource) []arm.Resource {
	r.Plan = m.Image.plan()
	r.Secrets = references(m.parameters(c))
	if m.InPlacementGroup {
		r.DependsOn = append(r.DependsOn, c.placementGroupID())
	}
	if m.Identity == nil {
		return []arm.Resource{r}
	}
	if id := m.Identity.ID; id != "" {
		r.Identity = arm.NewIdentity(false, id)
		return []arm.Resource{r}
	}
	r.Identity = arm.NewIdentity(true)
	return []arm.Resource{r, m.Identity.declareRole(c, r)}
}

func (m Machine) osProfile(c Cluster) arm.OSProfile {
	os := arm.OSProfile{AdminUser: arm.Text(c.AdminUser), CustomData: m.customData(c)}
	if !m.Password.IsZero() {
		os.Password = parameter(m.Name + arm.PasswordSuffix)
	}
	switch {
	case m.IsWindows():
		os.Windows.Agent = true
	case m.TakesKey():
		key := arm.PublicKey{Path: arm.Text("/home/" + c.AdminUser + "/.ssh/authorized_keys"), Data: parameter(arm.KeyParameter)}
		os.Linux = &arm.LinuxConfiguration{DisablePasswords: true}
		os.Linux.SSH.PublicKeys = []arm.PublicKey{key}
		for _, further := range append([]string{m.ExtraKey}, c.AdminKeys...) {
			if further != "" {
				key.Data = arm.Text(further)
				os.Linux.SSH.PublicKeys = append(os.Linux.SSH.PublicKeys, key)
			}
		}
	default:
		os.Linux = &arm.LinuxConfiguration{}
	}
	return os
}

// profile returns the settings that do not depend on the machine's kind.
// onEviction applies to spot machines.
func (m Machine) profile(c Cluster, onEviction string) arm.Profile {
	p := arm.Profile{
		Security: arm.SecurityProfile{Type: "Standard"},
		Storage:  arm.StorageProfile{Image: m.Image.reference(), OSDisk: m.osDisk(), DataDisks: m.dataDisks()},
		OS:       m.osProfile(c),
	}
	p.Diagnostics.Boot.Enabled = true
	if m.TrustedLaunch {
		p.Security = arm.SecurityProfile{Type: "TrustedLaunch", UEFI: arm.UEFISettings{SecureBoot: !m.NoSecureBoot, VTPM: true}}
	}
	p.Security.EncryptionAtHost = m.EncryptionAtHost
	if m.Spot {
		p.Priority = "Spot"
		p.EvictionPolicy = onEviction
		p.Billing.MaxPrice = cmp.Or(m.MaxPrice, -1)
	}
	return p
}

// reference names the image without asking Azure, so a captured image is taken
// to be a managed one unless its gallery is named.
func (i Image) reference() arm.ImageReference {
	switch {
	case i.Publisher != "":
		return arm.ImageReference{Publisher: arm.Text(i.Publisher), Offer: arm.Text(i.Offer), SKU: arm.Text(i.SKU), Version: arm.Text(i.Version)}
	case i.ID != "":
		return arm.ImageReference{ID: arm.Text(i.ID)}
	case i.Gallery == "":
		return arm.ImageReference{ID: arm.ResourceID(i.Group, arm.TypeImage, i.Name)}
	case i.Version == "" || i.Version == "latest":
		return arm.ImageReference{ID: arm.ResourceID(i.Group, arm.TypeDefinition, i.Gallery, i.Name)}
	}
	return arm.ImageReference{ID: arm.ResourceID(i.Group, arm.TypeVersion, i.Gallery, i.Name, i.Version)}
}

func (i Image) plan() *arm.Plan {
	if i.Plan == nil {
		return nil
	}
	return &arm.Plan{Publisher: arm.Text(i.Plan.Publisher), Product: arm.Text(i.Plan.Product), Name: arm.Text(i.Plan.Name)}
}
