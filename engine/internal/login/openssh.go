package login

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// SSHEntry is what OpenSSH needs to reach one host.
type SSHEntry struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Port    int    `json:"port"`
	User    string `json:"user"`
	Jump    string `json:"jump,omitempty"`
	// Bastion is the id of the one that leads to the host, if any, and ResourceID then the host's.
	Bastion    string `json:"bastion,omitempty"`
	ResourceID string `json:"resource_id,omitempty"`
	// IdentityFile is empty if the key is only in the agent.
	IdentityFile string `json:"identity_file,omitempty"`
	// KnownHosts has the host's key, under HostKeyAlias if that is set.
	KnownHosts   string `json:"known_hosts"`
	HostKeyAlias string `json:"host_key_alias,omitempty"`
}

// SSHEntries describes each host, and writes the pinned keys to a known_hosts
// file in the state's folder. It first connects to hosts whose key is unknown.
func (s *Site) SSHEntries(ctx context.Context) ([]SSHEntry, error) {
	s.learnKeys(ctx)
	saved := s.operator.State
	var entries []SSHEntry
	var pinned strings.Builder
	for _, h := range s.cluster.Hosts {
		endpoint := s.Endpoint(h)
		entry := SSHEntry{
			Name: h.Name, Address: endpoint.Address, Port: endpoint.Port, User: endpoint.User, IdentityFile: s.operator.KeyFile(),
			KnownHosts: s.keys[h.Name].listing(), HostKeyAlias: endpoint.KeyAlias, Jump: endpoint.JumpHost(),
		}
		if h.Tunnelled {
			entry.Bastion = s.operator.bastionOf(h)
			entry.ResourceID = h.VM.ResourceID
		}
		if entry.KnownHosts == "" {
			entry.KnownHosts = filepath.Join(saved.Dir, "known_hosts")
			entry.HostKeyAlias = h.Name
			for _, key := range saved.Pinned(h.ID()) {
				fmt.Fprintln(&pinned, strings.ToLower(h.Name), key)
			}
		}
		entries = append(entries, entry)
	}
	return entries, errors.Join(ctx.Err(), saved.Create(), saved.WriteFile("known_hosts", []byte(pinned.String())))
}

// SSHConfigFile is where to keep an OpenSSH config, beside the known_hosts file of [Site.SSHEntries].
func (s *Site) SSHConfigFile() string { return filepath.Join(s.operator.State.Dir, "ssh_config") }

func (s *Site) learnKeys(ctx context.Context) {
	var workers errgroup.Group
	for _, h := range s.cluster.Hosts {
		if keys := s.keys[h.Name]; keys.listing() == "" && h.Down() == nil && len(keys.pinned()) == 0 {
			workers.Go(func() error { return s.conn(h).Connect(ctx) })
		}
	}
	if err := workers.Wait(); err != nil {
		s.operator.Events.Warn("Some hosts' keys are unknown, so ssh will refuse them", err.Error())
	}
}
