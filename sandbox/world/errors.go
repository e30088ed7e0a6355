package world

import (
	"errors"
	"io/fs"
)

// ErrNotFound says that a command's program does not exist.
var ErrNotFound = errors.New("command not found")

// A Denial is an effect that the grant refused.
type Denial struct {
	Effect  Effect
	Message string // what was refused, and by which rule
	Help    string // safe to show the model: it never says how to widen the grant
}

// Error returns the denial's message.
func (d *Denial) Error() string { return d.Message }

// Is makes a denial count as fs.ErrPermission.
func (d *Denial) Is(target error) bool { return target == fs.ErrPermission }
