package arm

// StorageAccount is a storage account.
type StorageAccount struct {
	AccessTier    string   `json:"accessTier,omitempty"`
	HTTPSOnly     bool     `json:"supportsHttpsTrafficOnly"`
	MinimumTLS    string   `json:"minimumTlsVersion"`
	PublicAccess  bool     `json:"allowBlobPublicAccess"`
	Firewall      Firewall `json:"networkAcls,omitzero"`
	PublicNetwork string   `json:"publicNetworkAccess,omitempty"`
	SharedKey     *bool    `json:"allowSharedKeyAccess,omitempty"`
}

// StorageService is the service endpoint that a [Firewall] needs on its subnets.
const StorageService = "Microsoft.Storage"

// Firewall says from where a [StorageAccount] may be used.
type Firewall struct {
	DefaultAction string      `json:"defaultAction"`
	Subnets       []Reference `json:"virtualNetworkRules"`
}

// Share is a file share. Its Protocol is SMB if empty.
type Share struct {
	GiB        int    `json:"shareQuota"`
	Protocol   string `json:"enabledProtocols,omitempty"`
	RootSquash string `json:"rootSquash,omitempty"`
	// Metadata takes the place of the tags that a share cannot have.
	Metadata struct {
		Cluster String `json:"azrig_cluster"`
	} `json:"metadata"`
}

// Container is a private blob container.
type Container struct{}

// NetAppAccount is an Azure NetApp Files account.
type NetAppAccount struct {
	Directories []Directory `json:"activeDirectories,omitempty"`
}

// Directory is a connection to an Active Directory domain.
type Directory struct {
	Domain    String `json:"domain"`
	DNS       String `json:"dns"`
	Username  String `json:"username"`
	Password  String `json:"password"`
	SMBPrefix string `json:"smbServerName"`
}

// Pool is a NetApp capacity pool.
type Pool struct {
	Bytes        int64  `json:"size"`
	ServiceLevel String `json:"serviceLevel"`
}

// Volume is a NetApp volume.
type Volume struct {
	ExportPath   String   `json:"creationToken"`
	Bytes        int64    `json:"usageThreshold"`
	ServiceLevel String   `json:"serviceLevel"`
	Subnet       String   `json:"subnetId"`
	Protocols    []string `json:"protocolTypes"`
	ExportPolicy struct {
		Rules []ExportRule `json:"rules"`
	} `json:"exportPolicy,omitzero"`
}

// ExportRule says who may mount a [Volume] over NFS.
type ExportRule struct {
	Index      int    `json:"ruleIndex"`
	Clients    string `json:"allowedClients"`
	ReadOnly   bool   `json:"unixReadOnly"`
	ReadWrite  bool   `json:"unixReadWrite"`
	NFSv3      bool   `json:"nfsv3"`
	NFSv41     bool   `json:"nfsv41"`
	RootAccess bool   `json:"hasRootAccess"`
}
