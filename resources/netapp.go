package resources

import "azrig/resources/internal/arm"

// NetAppAccount is an Azure NetApp Files account.
type NetAppAccount struct {
	Name string
	// Subnet holds the volumes. It is delegated to NetApp if the network is the cluster's.
	Subnet string
	Pools  []NetAppPool
	// Directory, if set, joins the account to an Active Directory domain.
	Directory *ActiveDirectory
}

// NetAppPool is a capacity pool.
type NetAppPool struct {
	Name    string
	SizeTiB int
	// ServiceLevel is Standard, Premium or Ultra.
	ServiceLevel string
	Volumes      []NetAppVolume
}

// NetAppVolume is a volume, which is exported under its name.
type NetAppVolume struct {
	Name string
	// SizeGiB is 1024 times the size in an azhpc config.
	SizeGiB int
	// CIFS serves SMB in place of NFSv3, and needs the account's Directory.
	CIFS bool
	// Mount is where hosts mount the volume. The template does not use it.
	Mount string
}

// ActiveDirectory is a domain for a [NetAppAccount] to join.
type ActiveDirectory struct {
	Domain string
	// Server is the domain's DNS server: the name of a VM in the cluster's
	// group, or an IP address.
	Server   string
	Username string
	Password Secret
}

func declareNetAppAccounts(c Cluster) (all []arm.Resource) {
	for _, a := range c.NetAppAccounts {
		account := a.declare()
		all = append(all, account)
		for _, p := range a.Pools {
			level := arm.Text(p.ServiceLevel)
			pool := arm.NewResource(arm.TypePool, a.Name+"/"+p.Name, arm.Pool{Bytes: int64(p.SizeTiB) << 40, ServiceLevel: level})
			pool.DependsOn = []arm.String{account.ID()}
			all = append(all, pool)
			for _, v := range p.Volumes {
				volume := arm.NewResource(arm.TypeVolume, pool.Name.String()+"/"+v.Name, v.properties(level, c.subnetReference(a.Subnet)))
				volume.DependsOn = []arm.String{account.ID(), pool.ID(), c.networkID()}
				all = append(all, volume)
			}
		}
	}
	return all
}

func (a NetAppAccount) declare() arm.Resource {
	account := arm.NewResource(arm.TypeNetAppAccount, a.Name, arm.NetAppAccount{})
	if d := a.Directory; d != nil {
		server := addressIn(&account, d.Server)
		account.Secrets = references(a.parameters())
		account.Properties = arm.NetAppAccount{Directories: []arm.Directory{{
			Domain: arm.Text(d.Domain), DNS: server, Username: arm.Text(d.Username), Password: parameter(a.Name + arm.DirectorySuffix), SMBPrefix: "anf",
		}}}
	}
	return account
}

// properties lets any client mount the volume, which only its network can reach.
func (v NetAppVolume) properties(serviceLevel arm.String, subnet arm.Reference) arm.Volume {
	p := arm.Volume{ExportPath: arm.Text(v.Name), Bytes: int64(v.SizeGiB) << 30, ServiceLevel: serviceLevel, Subnet: subnet.ID, Protocols: []string{"CIFS"}}
	if !v.CIFS {
		p.Protocols = []string{"NFSv3"}
		p.ExportPolicy.Rules = []arm.ExportRule{{Index: 1, Clients: "0.0.0.0/0", ReadWrite: true, NFSv3: true, RootAccess: true}}
	}
	return p
}
