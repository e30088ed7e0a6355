package protect

import (
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
)

// Abilities are those of the sandbox that a command is about to run in.
type Abilities struct {
	Mounts bool
	// Announces says that it tells of each write before that happens.
	Announces bool
}

// Mounts say what a sandbox is to keep one command from writing.
type Mounts struct {
	Protect []string
	// Yielding are the paths that git may check out. Call [Watch.Yield] before it writes to one.
	Yielding []string
	// HoldsGitBack says that git needs [Watch.Yield] or [Watch.ReplaceConfig] to write some path in Protect.
	HoldsGitBack bool
}

// mount chooses the items to mount. Crowded says that other programs may be running.
func (w *Watch) mount(crowded, announces bool) Mounts {
	mounts := Mounts{Yielding: slices.Clip(w.versioned)}
	for path, it := range w.items {
		wanted := it.Mount && !it.Alias && it.exists()
		if it.Kind == gitConfig && !announces {
			wanted = false // git could change no setting
		}
		ownWrites := w.gitsOwnWrites(path, it)
		mounts.Yielding = append(mounts.Yielding, ownWrites...)
		yields := wanted && (len(ownWrites) > 0 || grant.WithinAny(path, w.versioned))
		// Once a mount has been off, any program that is still running may have the file open.
		wasOff := it.yielded || grant.WithinAny(path, w.versioned)
		it.Mounted = wanted && (it.Mounted || !wasOff || !crowded)
		it.yielded = it.yielded && !it.Mounted
		if it.Mounted {
			mounts.Protect = append(mounts.Protect, path)
			mounts.HoldsGitBack = mounts.HoldsGitBack || yields || it.Kind == gitConfig
		}
	}
	slices.Sort(mounts.Protect)
	return mounts
}

// gitsOwnWrites lists the paths in an item that git changes in the course of its work, though it does not track them:
// a submodule's .git file, and the hooks that Git LFS has yet to install.
func (w *Watch) gitsOwnWrites(path string, it *item) (paths []string) {
	if !it.exists() {
		return nil
	}
	if _, isRoot := w.trees[filepath.Dir(path)]; it.Kind == gitPointer && !isRoot {
		return []string{path}
	}
	if it.Kind != gitHooks {
		return nil
	}
	for _, name := range lfsHooks {
		if _, exists := it.Files[name]; !exists {
			paths = append(paths, filepath.Join(path, name))
		}
	}
	return paths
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
	for watched, it := range w.items {
		if slices.Contains(w.gitsOwnWrites(watched, it), path) {
			holders = append(holders, watched)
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
			it.yielded = true
		}
	}
	if err := w.saveJournal(); err != nil {
		w.notify(err.Error())
		return nil
	}
	return unprotect
}
