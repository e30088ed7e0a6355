package trust

import (
	"path/filepath"
	"slices"

	"github.com/djherbis/times"

	"github.com/exarch-go/exarch/internal/state"
)

// birthOf returns when a folder was made, in nanoseconds, which a rename keeps. It is 0 if the system does not say.
func birthOf(folder string) int64 {
	when, err := times.Stat(folder)
	if err != nil || !when.HasBirthTime() {
		return 0
	}
	return when.BirthTime().UnixNano()
}

// MovedFrom guesses where a project was before it moved, or returns "". It chooses among the projects that the user
// has decided on and that are gone: the same folder, or else the only one with the same remotes, or the same name.
// It is no proof, so only the user can act on it.
func (s Store) MovedFrom(project string, remotes []string) string {
	var gone []stored
	for _, path := range state.Glob(string(s), "*.json") {
		var saved stored
		if decisionFile(path).Read(&saved) == nil && saved.Project != "" && !state.Exists(saved.Project) {
			gone = append(gone, saved)
		}
	}
	born := birthOf(project)
	for _, isAlike := range []func(stored) bool{
		func(old stored) bool { return born != 0 && old.Born == born },
		func(old stored) bool { return len(remotes) > 0 && slices.Equal(old.Remotes, remotes) },
		func(old stored) bool { return filepath.Base(old.Project) == filepath.Base(project) },
	} {
		var alike []string
		for _, old := range gone {
			if isAlike(old) {
				alike = append(alike, old.Project)
			}
		}
		if len(alike) == 1 {
			return alike[0]
		}
	}
	return ""
}

// Follow gives a project that has moved its decision, unless the user has made one in the new place.
func (s Store) Follow(move state.Move) error {
	before, err := s.Get(move.From)
	if err != nil || before.Level == Undecided {
		return err
	}
	now, err := s.Get(move.To)
	if err != nil {
		return err
	}
	if now.Level == Undecided {
		if err := s.Set(move.To, before); err != nil {
			return err
		}
	}
	return s.Set(move.From, Decision{})
}
