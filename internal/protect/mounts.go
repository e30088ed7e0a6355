package protect

import (
	"slices"

	"github.com/exarch-go/exarch/grant"
)

// Mounts say what a sandbox is to keep one command from writing.
type Mounts struct {
	Protect []string
	// Yielding are the paths that git may check out. Call [Watch.Yield] before it writes to one.
	Yielding []string
	// HoldsGitBack says that some path is in both lists.
	HoldsGitBack bool
}

// mount chooses the items to mount. Crowded says that other programs may be running.
func (w *Watch) mount(crowded bool) Mounts {
	mounts := Mounts{Yielding: slices.Clip(w.versioned)}
	for path, it := range w.items {
		wanted := it.Mount && !it.Alias && it.exists()
		yields := wanted && grant.WithinAny(path, w.versioned)
		// Once a mount has been off, any program that is still running may have the file open.
		it.Mounted = wanted && (it.Mounted || !yields || !crowded)
		if it.Mounted {
			mounts.Protect = append(mounts.Protect, path)
			mounts.HoldsGitBack = mounts.HoldsGitBack || yields
		}
	}
	slices.Sort(mounts.Protect)
	return mounts
}

// Yield returns the mounts to take off so that git can write to a path. Those items are checked from now on as they
// are in a sandbox without mounts, until a command starts while no other program is running.
func (w *Watch) Yield(path string) (unprotect []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var holders []string
	for _, versioned := range w.versioned {
		if grant.Within(path, versioned) {
			holders = append(holders, versioned)
		}
	}
	for watched := range w.items {
		if grant.WithinAny(watched, holders) { // a mount takes those inside it along
			unprotect = append(unprotect, watched)
		}
	}
	for _, watched := range unprotect {
		if it := w.items[watched]; it.Mounted {
			w.accept(watched, it, snapshot(watched, it.Files), byUser) // only the user can have changed it so far
			it.Mounted = false
		}
	}
	if err := w.saveJournal(); err != nil {
		w.notify(err.Error())
		return nil
	}
	return unprotect
}
