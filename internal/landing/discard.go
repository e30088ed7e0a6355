package landing

import (
	"io/fs"
	"slices"
)

// This file tells whether a task has thrown away what the user had not committed. Its copy starts with those changes,
// so git stash, git checkout and git reset take them out of it, and landing would then take them from the user.

// Version returns a file with some content and one of git's modes.
func Version(gitMode uint32, content []byte) File {
	const link = 0o120000
	if gitMode == link {
		return inMemory(fs.ModeSymlink, content)
	}
	return inMemory(fs.FileMode(gitMode).Perm(), content)
}

// HasStash reports whether the task has made a stash, and has not taken it back.
func (l Leftover) HasStash() bool { return slices.ContainsFunc(l.Refs, Ref.IsStash) }

// Discards reports whether a change of the task's takes away the user's edits to a committed version.
func (l Leftover) Discards(c Change, committed File) (bool, error) {
	switch {
	case c.Before.Same(committed):
		return false, nil
	case c.After.Same(committed):
		return true, nil
	case !l.HasReset && !l.HasStash():
		return false, nil
	}
	// The task may have gone on to edit the file. If the user's edits are still in it, merging them in adds nothing.
	merged, isClean, err := merge(merger, committed, c.Before, c.After)
	if !isClean {
		// The task has changed the user's very lines, which is ordinary unless they are in its stash.
		return l.HasStash(), err
	}
	return !merged.Same(c.After), err
}

// Removed lists the files that the changes remove.
func (w *Work) Removed() (paths []string) {
	for _, c := range w.Changes {
		if !c.After.Exists {
			paths = append(paths, c.Path)
		}
	}
	return paths
}
