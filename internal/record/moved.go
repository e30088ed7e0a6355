package record

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/state"
)

const movesVersion = 1

// storedMoves says where a session's project has gone. It lies beside the record, whose lines never change.
type storedMoves struct {
	Version int         `json:"version"`
	Moves   state.Moves `json:"moves"`
}

func movesFile(dir string) state.File {
	return state.File{Path: filepath.Join(dir, "moves.json"), Version: movesVersion}
}

// readMoves takes a file that cannot be read for none, and the session is then listed under its first project.
func readMoves(dir string) state.Moves {
	var stored storedMoves
	if movesFile(dir).Read(&stored) != nil {
		return nil
	}
	return stored.Moves
}

// Of returns the sessions of a project, but for those of background tasks. It fails if one is running.
func (s Sessions) Of(project string) (own []Entry, err error) {
	entries, err := s.List()
	for _, entry := range entries {
		if entry.Project != project || entry.Purpose == event.PurposeTask {
			continue
		}
		if entry.Running() {
			return nil, fmt.Errorf("the session %s is still running there; end it first", entry.ID)
		}
		own = append(own, entry)
	}
	return own, err
}

// Follow makes sessions belong to their project's new place.
func Follow(sessions []Entry, move state.Move) (err error) {
	for _, entry := range sessions {
		stored := storedMoves{Version: movesVersion, Moves: append(entry.Moves, move)}
		err = errors.Join(err, movesFile(entry.Dir).Write(stored))
	}
	return err
}
