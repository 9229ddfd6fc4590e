package login

import (
	"cmp"
	"context"
	"fmt"
	"os/user"
	"strings"

	"azrig/engine/config"
	"azrig/internal/list"
	"azrig/steps/remote"
	"azrig/steps/remote/sshconfig"
)

// readSSHConfig returns nil unless the config has existing hosts that are really reached.
func (o *Operator) readSSHConfig() *sshconfig.File {
	if len(o.Config.Hosts) == 0 || o.StandIns {
		return nil
	}
	var name string
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return sshconfig.Read(o.Home, cmp.Or(name, o.Config.Cluster.AdminUser))
}

// sshTarget is a host block as a command line of ssh would give it.
func sshTarget(cfg *config.Config, block config.Host) sshconfig.Host {
	target := sshconfig.Host{Alias: block.Address, User: cfg.Cluster.AdminUser}
	if block.PortGiven {
		target.Port = block.Port
	}
	return target
}

// sshConfigKeys lists the key files that ~/.ssh/config names for existing hosts.
func (o *Operator) sshConfigKeys() []string {
	file := o.readSSHConfig()
	if file == nil {
		return nil
	}
	var keys []string
	for _, block := range o.Config.Hosts {
		way, _ := file.Resolve(sshTarget(o.Config, block), true) // connecting reports it
		keys = append(keys, way.KeyFiles...)
	}
	return keys
}

// followSSHConfig has a host block's endpoint and keys found as ssh would find them.
func (k *hostKeys) followSSHConfig(file *sshconfig.File) error {
	cfg := k.operator.Config
	block, isBlock := list.Find(cfg.Hosts, func(block config.Host) bool { return block.Name == k.host.Name })
	if file == nil || !isBlock {
		return nil
	}
	way, err := file.Resolve(sshTarget(cfg, block), k.host.Via != nil)
	if err != nil {
		return err
	}
	k.endpoint, err = k.site.known.endpointOf(way, k.operator.Dial)
	if err != nil {
		return err
	}
	k.endpoint.Name = k.host.Name
	k.endpoint.Caveat = file.Unread
	k.strict = way.Strict
	if k.site.known.only == "" {
		k.vouchers, err = k.site.known.read(way.KnownHosts)
	}
	return err
}

// endpointOf leaves Trust to the caller, but for the jump hosts on the way.
func (k *knownHosts) endpointOf(way sshconfig.Host, direct remote.Dialer) (remote.Endpoint, error) {
	endpoint := remote.Endpoint{Name: way.Alias, Address: way.Address, Port: way.Port, User: way.User, KeyFiles: way.KeyFiles, KeyAlias: way.KeyAlias}
	endpoint.Dialer = direct
	if way.Command != "" {
		endpoint.Dialer = remote.ProxyCommand(way.Command)
	}
	if way.Jump == nil {
		return endpoint, nil
	}
	jump, err := k.endpointOf(*way.Jump, direct)
	if err != nil {
		return endpoint, err
	}
	paths := way.Jump.KnownHosts
	if k.only != "" {
		paths = append([]string{k.only}, paths...)
	}
	files, err := k.read(paths)
	// Such a jump host is the operator's, not the cluster's, so azrig pins no key for it.
	jump.Trust = func(context.Context) (remote.Trust, error) {
		if trust, file := vouch(files, jump); file != nil {
			return trust, nil
		}
		return remote.Trust{}, fmt.Errorf("%s has no entry for it; log in once with ssh %s", strings.Join(paths, " or "), jump.Name)
	}
	endpoint.Dialer = remote.Jump(jump)
	return endpoint, err
}
