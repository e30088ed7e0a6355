// Package gitundo takes back what a task did to git: its branches, tags, stash, HEAD and index.
//
// The caller saves the files of a Part before and after each burst of the task's writes. Plan compares each pair,
// ref by ref and entry by entry, and plays the differences backwards over the repository as it is now. What the user
// has moved meanwhile stays. Apply carries out the resulting steps, each only if it still finds the value that it
// expects, and Reverse turns them round for a redo.
//
// The task may have written the repository's config, hooks and attributes, so git is never run in it. Refs and the
// index are read and written here, under git's own lock files. Questions about objects go to a git that runs in an
// empty repository of ours and borrows nothing but the object directory. No object is ever deleted, and hidden refs
// keep those that a redo needs from being collected.
package gitundo

// A Snapshot gives the content of each file of a Part at one moment, by the names that Files returns.
type Snapshot map[string]func() ([]byte, error)

// A Change is what one burst of the task's writes did to one Part.
type Change struct {
	GitDir        string
	Part          Part
	Before, After Snapshot
}

// Git plans and applies steps. The caller sees to it that only one Apply or Forget runs on a repository at a time.
type Git struct {
	// Env is the environment for git. Its own variables are dropped.
	Env []string
	// Scratch is a directory for temporary files, which the task cannot write.
	Scratch string
	// Writable reports whether the task could write a real path. Nothing else is changed.
	Writable func(path string) bool
}
