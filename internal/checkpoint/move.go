package checkpoint

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/internal/state"
)

// MoveStore moves a store from the name that an earlier version gave it to another in the same directory, and
// returns the path to use. While a session of that version is running, a link under the old name leads it to the
// store, or it could not record the changes of the call that it is in.
func MoveStore(old, current string) string {
	if _, err := os.Readlink(old); err == nil {
		if !inUse(old) {
			os.Remove(old)
		}
		return current
	}
	wasInUse := inUse(old)
	store := state.Migrate(old, current)
	if wasInUse {
		os.Symlink(filepath.Base(current), old) // this fails if the store has stayed where it was
	}
	return store
}

// inUse reports whether any living process has joined a store.
func inUse(store string) bool {
	return slices.ContainsFunc(liveLocks(store), state.Held)
}
