package sandbox

import "os"

// An Overlay is a writable view of a tree that does not change. All its paths are real.
type Overlay struct {
	// At is where programs see it, in place of what the machine has there.
	At string
	// Lower is the tree. Upper takes the changes, and Work is an empty directory on the same file system.
	Lower, Upper, Work string
	// Borrowed maps directories, in the overlay or not, to the machine's trees that are shown there, read-only.
	Borrowed map[string]string
	// Lasting says that the changes will be needed again, so that a sync must reach the disk.
	Lasting bool
}

// An Overlayer is a back end that can start another like itself, whose programs see an overlay.
type Overlayer interface {
	// WithOverlay returns the new back end, and a handle on the overlay's root. The caller must close both.
	// That back end runs nothing under a policy with OpenNetwork.
	WithOverlay(hooks Hooks, overlay Overlay) (Backend, *os.File, error)
}
