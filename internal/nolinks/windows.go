//go:build windows

package nolinks

import (
	"io/fs"
	"math"
	"os"

	"github.com/exarch-go/exarch/grant"
)

// NoWait is of no use here.
const NoWait = 0

// ReadEntry only opens a file for reading here.
const ReadEntry = os.O_RDONLY

const (
	directoryFlags = os.O_RDONLY
	longestPath    = math.MaxInt16
)

// OpenAs checks and then opens. No confined program runs here to race with it.
func OpenAs(real, _ string, flag int, perm fs.FileMode) (*os.File, error) {
	if grant.RealPath(real) != real {
		return nil, ErrLink
	}
	return os.OpenFile(real, flag, perm)
}

// Rename is os.Rename.
func Rename(from, to string) error { return os.Rename(from, to) }

// Link is os.Link.
func Link(from, to string) error { return os.Link(from, to) }
