package hosts

import (
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/resources"
	"azrig/resources/azure"
)

// The notes by which a build knows what is to be undone on hosts, once the config no longer has it.
const (
	// GuardNote is on a machine whose identity could write.
	GuardNote = "guard"
	// MountsNote is on a pool that had mounts. Other hosts are asked for theirs.
	MountsNote = "mounts"
)

// ChoiceNote says which of its choices a scale set with a fallback is made of.
const ChoiceNote = "choice"

// Chosen returns a machine as it was made. That is of its own keys, unless its note names a fallback.
func (s Snapshot) Chosen(m resources.Machine) resources.Machine {
	for _, choice := range m.Fallback {
		if slices.Contains(s.Noted(m.Name, ChoiceNote), choice.String()) {
			return m.With(choice)
		}
	}
	return m
}

// Notes returns those that a config calls for.
func Notes(cfg *config.Config) []azure.Note {
	var notes []azure.Note
	mounts := func(place int) bool { return len(cfg.Steps[place].Mounts) > 0 }
	for _, m := range cfg.Cluster.Machines {
		switch managed := TraitsOf(m).Managed; {
		case managed && slices.ContainsFunc(declared.StepsOn(cfg, m), mounts):
			notes = append(notes, azure.Note{Holder: m.Name, Name: MountsNote, Value: "true"})
		case !managed && m.Identity.MayWrite():
			notes = append(notes, azure.Note{Holder: m.Name, Name: GuardNote, Value: "true"})
		}
	}
	return notes
}

// Noted returns the values of a note, one for each of its holder's resources that has it.
func (s Snapshot) Noted(holder, name string) []string {
	var values []string
	for _, note := range s.Notes {
		if note.Holder == holder && note.Name == name {
			values = append(values, note.Value)
		}
	}
	return values
}

// Noted reports whether a block has a note.
func (c *Cluster) Noted(block, name string) bool { return c.snapshot.Noted(block, name) != nil }
