package sandbox

import "context"

// A Write is a change to files that is about to be tried. It may still fail. Its paths are the machine's,
// and have no symbolic link before their last name.
type Write struct {
	Kind WriteKind
	Path string
	// From is the other path of a Rename, an Exchange or a Link.
	From string
	// ByDescriptor says that the writer has the file open already, so that putting another in its place is no help.
	ByDescriptor bool
	// IsNew says that nothing was at Path a moment ago. It may be false though nothing was.
	IsNew bool
	// WithoutUndo says that the user has agreed to the write even if what it destroys cannot be saved.
	WithoutUndo bool
}

// WriteKind says what a write does to its path.
type WriteKind int

// The kinds of write.
const (
	Create     WriteKind = iota // makes an entry, and fails if there is one
	Modify                      // opens a file to write it, and may make it
	Metadata                    // sets a mode, an owner, times or extended attributes
	Remove                      // takes a name away, or puts a new file under it
	RemoveTree                  // removes a path and all below it
	Rename                      // moves From to Path, in place of what is there
	Exchange                    // swaps From and Path
	Link                        // makes Path another name of From
)

// A WriteFunc hears of a write before it is tried, and may refuse it. Done, which may be nil, must be called once
// the try is over. A file that was opened may be written for longer than that.
type WriteFunc func(Write) (done func(), err error)

// A Saver keeps what an agent's writes would destroy.
type Saver interface {
	// BeforeWrite is a WriteFunc. An *UnsavedError says that the write could go on, but not be undone.
	BeforeWrite(Write) (done func(), err error)
	// BeforeUnseenWrites is called before something runs whose writes nobody will announce.
	BeforeUnseenWrites(ctx context.Context) error
}

// An UnsavedError says why a file could not be saved.
type UnsavedError struct {
	Path string
	Err  error
}

// Error names the file and the cause.
func (e *UnsavedError) Error() string {
	return "'" + e.Path + "' cannot be saved for undo: " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *UnsavedError) Unwrap() error { return e.Err }
