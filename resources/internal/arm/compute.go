package arm

import (
	"encoding/json"
	"strings"
)

// Bootable is the properties of a resource whose hosts boot from an image.
type Bootable interface {
	Properties
	// WithImage returns a copy that boots from the image.
	WithImage(ImageReference) Properties
	// Model returns what the hosts are made from.
	Model() (Profile, Hosting)
}

// VM is a virtual machine.
type VM struct {
	Hardware struct {
		Size String `json:"vmSize"`
	} `json:"hardwareProfile"`
	AvailabilitySet *Reference `json:"availabilitySet,omitempty"`
	Hosting
	Profile
}

// ScaleSet is a uniform scale set. Its size and count are the resource's [SKU].
type ScaleSet struct {
	OrchestrationMode string `json:"orchestrationMode"`
	UpgradePolicy     struct {
		Mode string `json:"mode"`
	} `json:"upgradePolicy"`
	Overprovision        bool    `json:"overprovision"`
	SinglePlacementGroup bool    `json:"singlePlacementGroup"`
	FaultDomains         int     `json:"platformFaultDomainCount,omitempty"`
	Profile              Profile `json:"virtualMachineProfile"`
	Hosting
}

// Hosting is what a VM and a whole scale set ask of the hardware that they run on.
type Hosting struct {
	PlacementGroup *Reference `json:"proximityPlacementGroup,omitempty"`
	Capabilities   struct {
		UltraSSD bool `json:"ultraSSDEnabled"`
	} `json:"additionalCapabilities,omitzero"`
}

// PlacementGroup keeps machines in one data centre.
type PlacementGroup struct {
	Type string `json:"proximityPlacementGroupType"`
}

// AvailabilitySet keeps VMs on one InfiniBand fabric.
type AvailabilitySet struct {
	FaultDomains   int        `json:"platformFaultDomainCount"`
	UpdateDomains  int        `json:"platformUpdateDomainCount"`
	PlacementGroup *Reference `json:"proximityPlacementGroup,omitempty"`
}

// Profile is what a VM and a scale set's model have in common.
type Profile struct {
	Priority       string `json:"priority,omitempty"`
	EvictionPolicy string `json:"evictionPolicy,omitempty"`
	// Billing caps a spot price. With -1, price never causes an eviction.
	Billing struct {
		MaxPrice float64 `json:"maxPrice"`
	} `json:"billingProfile,omitzero"`
	Security SecurityProfile `json:"securityProfile"`
	Storage  StorageProfile  `json:"storageProfile"`
	OS       OSProfile       `json:"osProfile"`
	// Network has Interfaces on a VM, and Configurations on a scale set.
	Network struct {
		Interfaces     []Reference        `json:"networkInterfaces,omitempty"`
		Configurations []Named[Interface] `json:"networkInterfaceConfigurations,omitempty"`
	} `json:"networkProfile"`
	// Diagnostics names no storage account, so Azure keeps the serial log in one of its own.
	Diagnostics struct {
		Boot struct {
			Enabled bool `json:"enabled"`
		} `json:"bootDiagnostics"`
	} `json:"diagnosticsProfile"`
}

// SecurityProfile is a machine's security type, and whether its host encrypts its disks.
type SecurityProfile struct {
	Type             string       `json:"securityType"`
	UEFI             UEFISettings `json:"uefiSettings,omitzero"`
	EncryptionAtHost bool         `json:"encryptionAtHost,omitempty"`
}

// UEFISettings are the switches of Trusted Launch.
type UEFISettings struct {
	SecureBoot bool `json:"secureBootEnabled"`
	VTPM       bool `json:"vTpmEnabled"`
}

// StorageProfile is a machine's image and disks.
type StorageProfile struct {
	Image     ImageReference `json:"imageReference"`
	OSDisk    OSDisk         `json:"osDisk"`
	DataDisks []DataDisk     `json:"dataDisks,omitempty"`
}

// ImageReference has either an ID or the four parts of a marketplace name.
type ImageReference struct {
	ID        String `json:"id,omitzero"`
	Publisher String `json:"publisher,omitzero"`
	Offer     String `json:"offer,omitzero"`
	SKU       String `json:"sku,omitzero"`
	Version   String `json:"version,omitzero"`
}

// SharedField returns the property that takes the id of an image in a shared or
// community gallery, and "" for any other id.
func SharedField(id string) string {
	kind, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(id, "/")), "/")
	return map[string]string{"sharedgalleries": "sharedGalleryImageId", "communitygalleries": "communityGalleryImageId"}[kind]
}

// MarshalJSON puts the ID in the property that Azure has for its kind.
func (r ImageReference) MarshalJSON() ([]byte, error) {
	if field := SharedField(r.ID.String()); field != "" {
		return json.Marshal(map[string]String{field: r.ID})
	}
	type plain ImageReference
	return json.Marshal(plain(r))
}

// OSDisk is the boot disk. A uniform scale set takes no Name or DeleteOption.
type OSDisk struct {
	Name         String      `json:"name,omitzero"`
	CreateOption string      `json:"createOption"`
	DeleteOption string      `json:"deleteOption,omitempty"`
	Caching      string      `json:"caching"`
	SizeGB       int         `json:"diskSizeGB,omitempty"`
	ManagedDisk  ManagedDisk `json:"managedDisk,omitzero"`
	Ephemeral    Ephemeral   `json:"diffDiskSettings,omitzero"`
}

// Ephemeral puts a boot disk on the machine's host.
type Ephemeral struct {
	Option    string `json:"option"`
	Placement String `json:"placement"`
}

// DataDisk is a further disk. A uniform scale set takes no Name or DeleteOption.
type DataDisk struct {
	LUN          int         `json:"lun"`
	Name         String      `json:"name,omitzero"`
	CreateOption string      `json:"createOption"`
	DeleteOption string      `json:"deleteOption,omitempty"`
	Caching      String      `json:"caching"`
	SizeGB       int         `json:"diskSizeGB,omitempty"`
	ManagedDisk  ManagedDisk `json:"managedDisk"`
}

// ManagedDisk is a disk's storage tier, and any customer's key for it.
type ManagedDisk struct {
	SKU           String    `json:"storageAccountType"`
	EncryptionSet Reference `json:"diskEncryptionSet,omitzero"`
}

// OSProfile names the host and its administrator. A VM has a ComputerName, and
// a scale set a ComputerNamePrefix.
type OSProfile struct {
	ComputerName       String              `json:"computerName,omitzero"`
	ComputerNamePrefix String              `json:"computerNamePrefix,omitzero"`
	AdminUser          String              `json:"adminUsername"`
	Password           String              `json:"adminPassword,omitzero"`
	CustomData         String              `json:"customData,omitzero"`
	Linux              *LinuxConfiguration `json:"linuxConfiguration,omitempty"`
	Windows            struct {
		Agent bool `json:"provisionVMAgent"`
	} `json:"windowsConfiguration,omitzero"`
}

// LinuxConfiguration says how the administrator signs in.
type LinuxConfiguration struct {
	DisablePasswords bool `json:"disablePasswordAuthentication"`
	SSH              struct {
		PublicKeys []PublicKey `json:"publicKeys"`
	} `json:"ssh,omitzero"`
}

// PublicKey is a key and the file that it goes into.
type PublicKey struct {
	Path String `json:"path"`
	Data String `json:"keyData"`
}

// WithImage implements [Bootable].
func (v VM) WithImage(image ImageReference) Properties {
	v.Storage.Image = image
	return v
}

// WithImage implements [Bootable].
func (s ScaleSet) WithImage(image ImageReference) Properties {
	s.Profile.Storage.Image = image
	return s
}

// Model implements [Bootable].
func (v VM) Model() (Profile, Hosting) { return v.Profile, v.Hosting }

// Model implements [Bootable].
func (s ScaleSet) Model() (Profile, Hosting) { return s.Profile, s.Hosting }
