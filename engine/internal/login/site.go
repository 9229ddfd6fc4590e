package login

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/resources"
	"azrig/steps/remote"
)

// How long a VM's keys may take to show in its boot log.
const (
	// Booting suits machines that may just have been made.
	Booting = 3 * time.Minute
	// Up suits commands that expect the machines to be up already.
	Up = 15 * time.Second
)

// Site is a cluster, with the way to reach and recognise each of its hosts.
type Site struct {
	// Gone, if set, ends the wait for the boot log of a host that has gone.
	Gone func(context.Context, *hosts.Host) error

	operator    *Operator
	cluster     *hosts.Cluster
	bootLogWait time.Duration
	known       *knownHosts
	keys        map[string]*hostKeys
}

// Reach settles how a cluster's hosts are reached. It connects to none, and the
// operator need not have signed in yet.
func (o *Operator) Reach(c *hosts.Cluster, bootLogWait time.Duration) (*Site, error) {
	repin, err := c.Resolve(o.Repin)
	if err != nil {
		return nil, err
	}
	s := &Site{operator: o, cluster: c, bootLogWait: bootLogWait, keys: map[string]*hostKeys{}}
	s.known, err = o.readKnownHosts()
	if err != nil {
		return nil, &failure.Usage{Message: err.Error()}
	}
	sshConfig := o.readSSHConfig()
	for _, h := range c.Hosts {
		keys := s.newHostKeys(h)
		keys.repin = slices.Contains(repin, h.Name)
		if err := keys.followSSHConfig(sshConfig); err != nil {
			return nil, &failure.Usage{Message: err.Error()}
		}
		keys.endpoint.Trust = keys.trust
		s.keys[h.Name] = keys
	}
	return s, nil
}

// Enter signs in, and reaches hosts that are up already.
func (o *Operator) Enter(c *hosts.Cluster, existing hosts.Snapshot) (*Site, error) {
	if err := o.SignIn(existing); err != nil {
		return nil, err
	}
	return o.Reach(c, Up)
}

// Cluster returns the hosts.
func (s *Site) Cluster() *hosts.Cluster { return s.cluster }

// Fleet has the connections. It is nil until the operator has signed in.
func (s *Site) Fleet() *remote.Fleet { return s.operator.fleet }

// Endpoint says how one of the cluster's hosts is reached.
func (s *Site) Endpoint(h *hosts.Host) remote.Endpoint {
	endpoint := s.keys[h.Name].endpoint
	if h.Via != nil {
		endpoint.Dialer = remote.Jump(s.keys[h.Via.Name].endpoint)
	}
	return endpoint
}

func (s *Site) conn(h *hosts.Host) *remote.Host { return s.Fleet().Host(s.Endpoint(h)) }

// find returns the first host that a name stands for, if that can be reached.
func (s *Site) find(name string) (*hosts.Host, error) {
	names, err := s.cluster.Resolve([]string{name})
	if err != nil {
		return nil, err
	}
	h := s.cluster.Find(names[0])
	if h == nil {
		return nil, fmt.Errorf("%s was deleted after its image was captured", names[0])
	}
	return h, h.Down()
}

// Host returns a connection to the first host that a name stands for, as the
// given user or else the admin. It connects on first use.
func (s *Site) Host(name, user string) (*remote.Host, error) {
	h, err := s.find(name)
	if err != nil {
		return nil, err
	}
	endpoint := s.Endpoint(h)
	if user != "" && user != endpoint.User && h.SharesKey {
		// Scripts written for azhpc open an account to the operator by admitting
		// the cluster's key, which there was theirs.
		endpoint.SecondKey = func(ctx context.Context) (string, error) { return s.clusterKey(ctx, h) }
	}
	endpoint.User = cmp.Or(user, endpoint.User)
	return s.Fleet().Host(endpoint), nil
}

// Desktop is the way into a Windows host.
type Desktop struct {
	Name, Address, User string
	Password            func(context.Context) (string, error)
	// Bastion names the one through which it is reached, if it has no public address.
	Bastion string
}

// Desktop returns nil unless the first host that a name stands for runs Windows.
func (s *Site) Desktop(name string) *Desktop {
	h, _ := s.find(name) // which such a host never is
	if h == nil || h.Spec == nil || !h.Spec.IsWindows() {
		return nil
	}
	desktop := &Desktop{
		Name: h.Name, Address: cmp.Or(h.VM.FQDN, h.VM.PublicIP, h.VM.PrivateIP), User: s.cluster.Config.Cluster.AdminUser,
		Password: func(ctx context.Context) (string, error) { return s.operator.Macros.Reveal(ctx, h.Spec.Password) },
	}
	if b := s.cluster.Config.Cluster.Bastion(); b != nil && h.VM.PublicIP == "" {
		desktop.Bastion = b.Name
	}
	return desktop
}

// Bastions opens tunnels through Azure Bastion, which takes resource ids.
type Bastions interface {
	ID(resources.Bastion) string
	Dial(ctx context.Context, bastion, machine string, port int) (net.Conn, error)
}

// bastionOf returns the id of the bastion that leads to a host, or "".
func (o *Operator) bastionOf(h *hosts.Host) string {
	if !h.Tunnelled {
		return ""
	}
	return o.Bastions.ID(*o.Config.Cluster.Bastion())
}

// dialer is the way to a host, but for any jump host.
func (o *Operator) dialer(h *hosts.Host) remote.Dialer {
	bastion := o.bastionOf(h)
	if bastion == "" {
		return o.Dial
	}
	return remote.Bastion(func(ctx context.Context) (net.Conn, error) {
		return o.Bastions.Dial(ctx, bastion, h.VM.ResourceID, h.Port)
	})
}
