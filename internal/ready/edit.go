package ready

import (
	"io"
	"io/fs"
)

// An Edit makes one path of a copy differ from the original's.
type Edit struct {
	// Path is below the project's root, with slashes.
	Path string
	// Remove takes away whatever is there, with all that is below it.
	Remove bool
	// Mode says whether a file, a directory or a link is put there, and with which permissions.
	Mode fs.FileMode
	// Content writes a file's bytes, or a link's target.
	Content func(io.Writer) error
}
