package declared

import (
	"net/netip"
	"strings"

	"azrig/engine/config"
	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/scripts"
)

var (
	storageHost = pattern.New(`\b([a-z0-9]{3,24})\.(?:file|blob|dfs)\.core\.`)
	dottedQuad  = pattern.New(`\b\d{1,3}(?:\.\d{1,3}){3}\b(?:/\d+)?`) // with a prefix length it is no address
)

// Uses returns the storage accounts and the servers that a config's steps and pools name, and its partitions' gallery versions.
func Uses(cfg *config.Config) azure.Uses {
	var uses azure.Uses
	facts := Facts(cfg)
	facts.Lookup = func(l resources.Lookup) (string, error) {
		switch l.Kind {
		case resources.StorageKey, resources.SASKey, resources.SASURL:
			uses.Accounts = append(uses.Accounts, l.Name)
		case resources.PrivateIP:
			uses.Servers = append(uses.Servers, l.Name)
		}
		return "unread", nil
	}
	for _, step := range cfg.Steps {
		if step.Skip != "" {
			continue
		}
		inputs, _ := step.Inputs(facts) // a step that cannot be evaluated fails when it is run
		for _, v := range Values(inputs) {
			addNamedIn(&uses, v.Fingerprint)
		}
		if step.Script == scripts.Mount().Name && len(inputs.Args) > 1 {
			addServer(&uses, inputs.Args[1].Fingerprint)
		}
	}
	for _, m := range StartTaskPools(cfg) {
		for _, mount := range m.Pool.Batch.Mounts {
			addNamedIn(&uses, mount.Source)
			if account, _, _ := mount.Storage(); account == "" {
				addServer(&uses, mount.Source)
			}
		}
	}
	for _, p := range cfg.Partitions {
		if named := p.Image.ByName(); named.Name != "" && named.Version != "" && !strings.EqualFold(named.Version, "latest") {
			uses.Images = append(uses.Images, named)
		}
	}
	return uses
}

// addNamedIn adds the storage accounts and the private addresses in a text.
func addNamedIn(uses *azure.Uses, text string) {
	for _, match := range storageHost.FindAllStringSubmatch(text, -1) {
		uses.Accounts = append(uses.Accounts, match[1])
	}
	for _, match := range dottedQuad.FindAllString(text, -1) {
		if address, err := netip.ParseAddr(match); err == nil && address.IsPrivate() {
			uses.Servers = append(uses.Servers, match)
		}
	}
}

// addServer adds the VM that the host name of an NFS server stands for.
func addServer(uses *azure.Uses, source string) {
	name, _, _ := strings.Cut(source, ":")
	if !storageHost.MatchString(name) && !dottedQuad.MatchString(name) {
		name, _, _ = strings.Cut(name, ".")
		uses.Servers = append(uses.Servers, name)
	}
}

// FileServers returns the hosts that the config makes NFS servers.
func FileServers(cfg *config.Config) []string {
	var servers []string
	tags := Tags(cfg)
	for _, step := range cfg.Steps {
		if step.Skip == "" && strings.HasSuffix(step.Script, "nfsserver.sh") {
			servers = append(servers, tags[step.Tag]...)
		}
	}
	return servers
}
