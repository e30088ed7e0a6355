package protect

import (
	"path/filepath"
	"slices"
	"strings"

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
		hasWriters := len(w.writersOf(path, it)) > 0
		if hasWriters {
			mounts.Yielding = append(mounts.Yielding, path)
		}
		yields := wanted && (hasWriters || grant.WithinAny(path, w.versioned))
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

// writersOf lists how the names start of the programs that write an item in the course of their work,
// though git does not track it.
func (w *Watch) writersOf(path string, it *item) []string {
	_, isRoot := w.trees[filepath.Dir(path)]
	switch {
	case !it.exists():
	case it.Kind == gitPointer && !isRoot:
		return []string{"git"} // it is a submodule's
	case it.Kind == gitHooks || it.holdsHooks:
		// Git LFS adds its hooks. The others write the user's anew whenever packages are installed.
		return []string{"git-lfs", "node", "bun", "lefthook"}
	}
	return nil
}

// Yield returns the mounts to take off so that a program can write to a path. Those items are checked from now on as
// they are in a sandbox without mounts, until a command starts while no other program is running.
func (w *Watch) Yield(path, program string) (unprotect []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var holders []string
	isProgram := func(start string) bool { return strings.HasPrefix(program, start) }
	for watched, it := range w.items {
		if grant.Within(path, watched) && slices.ContainsFunc(w.writersOf(watched, it), isProgram) {
			holders = append(holders, watched)
		}
	}
	if program != "git" && len(holders) == 0 {
		return nil
	}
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
			it.yielded = true
		}
	}
	if err := w.saveJournal(); err != nil {
		w.notify(err.Error())
		return nil
	}
	return unprotect
}
