// Package inuse tells whether any process can still write a file, through a descriptor or a mapping.
package inuse

import (
	"io/fs"

	"github.com/exarch-go/exarch/internal/filestamp"
)

// A Census lists the files that some processes can write. It is taken when it is first needed.
type Census struct {
	Of Processes

	taken bool
	files map[filestamp.ID]bool
}

// Processes says which count.
type Processes int

// Ours are this process and those that descend from it.
const (
	All Processes = iota
	Ours
	Others
)

// Writes reports whether a process that counts could write the file when the census was taken.
func (c *Census) Writes(file fs.FileInfo) bool {
	if !c.taken {
		c.taken = true
		c.files = writtenFiles(c.Of)
	}
	return len(c.files) > 0 && c.files[filestamp.StatusOf(file).ID]
}

// A Watch names a file among those of a [Closings]. Zero is none.
type Watch int32
