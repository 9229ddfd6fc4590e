// Package team knows whose keys a cluster admits, and brings its hosts into line.
// Start with [Of].
//
// Azure never changes the keys that a VM was made with, so those do not say who is
// admitted now. A note on each machine does.
package team

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"azrig/engine/config"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// The note is a list of short fingerprints. That of the key which founded the cluster has
// one of two signs before it. It is kept until admin_keys lists it, and is then one of those.
const (
	note       = "admin-keys"
	keptSign   = "="
	listedSign = "-"
)

// Team is the operators of one cluster.
type Team struct {
	// Founder is the key that the cluster was made with, unless admin_keys has ever listed that.
	Founder string

	config *config.Config
	// former is the fingerprint of a founder's key that has been listed.
	former string
	// noted has the words of all the machines' notes.
	noted []string
}

// Of joins a config to what the machines say.
func Of(cfg *config.Config, existing hosts.Snapshot) Team {
	t := Team{config: cfg}
	for _, n := range existing.Notes {
		if n.Name == note {
			t.noted = append(t.noted, strings.Fields(n.Value)...)
		}
	}
	var given []string
	for _, vm := range existing.Hosts {
		given = append(given, vm.PublicKeys...)
	}
	former, wasListed := list.Find(t.noted, func(word string) bool { return strings.HasPrefix(word, listedSign) })
	switch {
	case wasListed:
		t.former = strings.TrimPrefix(former, listedSign)
	case t.noted != nil:
		kept, _ := list.Find(given, func(key string) bool { return slices.Contains(t.noted, keptSign+fingerprint(key)) })
		return t.FoundedBy(kept)
	case given != nil:
		return t.FoundedBy(given[0])
	}
	return t
}

// FoundedBy returns the team of a cluster that is made with a key.
func (t Team) FoundedBy(key string) Team {
	t.Founder = key
	t.former = ""
	if t.lists(key) {
		t.Founder = ""
		t.former = fingerprint(key)
	}
	return t
}

// fingerprint is the start of what ssh-keygen -l shows. It tells keys apart, and proves nothing.
func fingerprint(line string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(ssh.FingerprintSHA256(key), "SHA256:")[:6]
}

func (t Team) lists(key string) bool {
	return slices.Contains(t.config.Cluster.AdminKeys, resources.BareKey(key)+resources.AdminKeyMark)
}

// Active is true of a cluster that has admin_keys, or has had.
func (t Team) Active() bool { return len(t.config.Cluster.AdminKeys) > 0 || t.Recorded() }

// Recorded reports whether a build has noted the team.
func (t Team) Recorded() bool { return t.noted != nil }

// Keys returns those that the config admits.
func (t Team) Keys() []string {
	if t.Founder == "" {
		return t.config.Cluster.AdminKeys
	}
	return append([]string{t.Founder}, t.config.Cluster.AdminKeys...)
}

// Admitted reports whether the last build admitted a key.
func (t Team) Admitted(key string) bool { return slices.Contains(t.admitted(), fingerprint(key)) }

func (t Team) admitted() []string {
	words := list.Filter(t.noted, func(word string) bool { return !strings.HasPrefix(word, listedSign) })
	return list.Distinct(list.Map(words, func(word string) string { return strings.TrimPrefix(word, keptSign) }))
}

func (t Team) words() []string {
	words := list.Map(t.config.Cluster.AdminKeys, fingerprint)
	if t.Founder != "" {
		return append(words, keptSign+fingerprint(t.Founder))
	}
	if t.former != "" {
		return append(words, listedSign+t.former)
	}
	return words
}

// Notes returns what a deployment is to record of the team.
func (t Team) Notes() []azure.Note {
	var notes []azure.Note
	for _, m := range t.config.Cluster.Machines {
		if t.Active() && m.TakesKey() && !hosts.TraitsOf(m).Managed {
			notes = append(notes, azure.Note{Holder: m.Name, Name: note, Value: strings.Join(t.words(), " ")})
		}
	}
	return notes
}

// added and removed are the fingerprints by which the config differs from the last build's.
func (t Team) added() []string {
	return list.Map(list.Filter(t.config.Cluster.AdminKeys, func(key string) bool { return !t.Admitted(key) }), fingerprint)
}

func (t Team) removed() []string {
	wanted := list.Map(t.Keys(), fingerprint)
	return list.Filter(t.admitted(), func(admitted string) bool { return !slices.Contains(wanted, admitted) })
}

// Changes reports whether the config admits other keys than the last build did.
func (t Team) Changes() bool { return len(t.added()) > 0 || t.Revokes() }

// Revokes reports whether it leaves one out.
func (t Team) Revokes() bool { return len(t.removed()) > 0 }

// Announce says which keys come and go.
func (t Team) Announce(events *event.Sink) {
	for _, key := range t.added() {
		events.Inform("admin_keys admits the key SHA256:"+key+"...", "")
	}
	for _, key := range t.removed() {
		events.Inform("admin_keys revokes the key SHA256:"+key+"...", "")
	}
}

// revoked returns the keys that a machine was made with, and is no longer to admit.
func (t Team) revoked(vm azure.Host) []string {
	return list.Filter(vm.PublicKeys, func(key string) bool {
		return !t.lists(key) && (strings.HasSuffix(key, resources.AdminKeyMark) || fingerprint(key) == t.former)
	})
}

// MayHoldRevoked is true of a host that could admit a key which has been revoked.
func (t Team) MayHoldRevoked(vm azure.Host) bool { return t.Revokes() || len(t.revoked(vm)) > 0 }
