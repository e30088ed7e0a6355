package state

import (
	"path/filepath"
	"strings"
)

// A Move is a folder's change of place. Both paths are real.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Apply returns where a path is after the move. One outside the folder stays as it is.
func (m Move) Apply(path string) string {
	rest, found := strings.CutPrefix(path, m.From)
	if found && (rest == "" || rest[0] == filepath.Separator) {
		return m.To + rest
	}
	return path
}

// Moves are moves in the order that they happened.
type Moves []Move

// Apply returns where a path is after all of them.
func (moves Moves) Apply(path string) string {
	for _, move := range moves {
		path = move.Apply(path)
	}
	return path
}
