package tag

import (
	"maps"
	"slices"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

const notePrefix = "azrig-note-"

// WriteNotes gives a resource those of the notes that are its holder's.
func WriteNotes(tags arm.Tags, holder string, notes ...azure.Note) {
	for _, note := range notes {
		if note.Holder == holder {
			tags.Set(notePrefix+note.Name, azure.FitTag(note.Value))
		}
	}
}

// OfNote returns the one tag that holds the note.
func OfNote(n azure.Note) Set { return Set{notePrefix + n.Name: &n.Value} }

// IsNote reports whether a tag holds an [azure.Note].
func IsNote(name string) bool { return api.HasPrefixFold(name, notePrefix) }

// Notes reads what [WriteNotes] wrote.
func (t Set) Notes(holder string) []azure.Note {
	var notes []azure.Note
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if IsNote(name) {
			notes = append(notes, azure.Note{Holder: holder, Name: name[len(notePrefix):], Value: t.Get(name)})
		}
	}
	return notes
}

// Noted reports whether there is a note of that name.
func (t Set) Noted(name string) bool { return t.Has(notePrefix + name) }
