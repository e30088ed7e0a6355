package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

// A Folder says where one task is kept.
type Folder struct {
	// ID is also that of the task's session.
	ID string
	// Project is the real path of the root of the user's own tree.
	Project string
	// Private is out of every sandbox's reach.
	Private string
	// Work has the task's copy of the project.
	Work string
}

// Tree is the root of the task's own files.
func (f Folder) Tree() string { return filepath.Join(f.Work, filepath.Base(f.Project)) }

// Socket is where the task's host listens.
func (f Folder) Socket() string { return filepath.Join(f.Private, "control") }

// LogFile takes the standard error of the task's host, which is empty unless that has crashed.
func (f Folder) LogFile() string { return filepath.Join(f.Private, "host.log") }

// Request is the file with the options that the task was started with.
func (f Folder) Request() state.File { return f.file("request.json") }

const statusName = "status.json"

func (f Folder) statusFile() state.File { return f.file(statusName) }

func (f Folder) file(name string) state.File {
	return state.File{
		Path:    filepath.Join(f.Private, name),
		Version: Version,
		Remedy:  "the task's files are in " + f.Tree() + ", and 'exarch drop' removes it",
	}
}

func (f Folder) leaseFile() string { return filepath.Join(f.Private, "lease") }

// IsHeld reports whether some process has the folder's lease.
func (f Folder) IsHeld() bool { return state.Held(f.leaseFile()) }

// Acquire takes the folder's lease, or fails with [state.ErrHeld].
func (f Folder) Acquire(ctx context.Context) (*state.Lease, error) {
	// Whoever asks whether it is held has it for a moment.
	const moment = 100 * time.Millisecond
	limited, cancel := context.WithTimeout(ctx, moment)
	defer cancel()
	lease, err := f.Await(limited)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return state.Acquire(f.leaseFile())
	}
	return lease, err
}

// Await is Acquire, but waits for the present holder.
func (f Folder) Await(ctx context.Context) (*state.Lease, error) {
	return state.Await(ctx, f.leaseFile())
}

// Stored returns the status as it was last saved. It is for whoever holds the lease.
func (f Folder) Stored() (status Status, err error) {
	file := f.statusFile()
	data, err := os.ReadFile(file.Path)
	if err != nil {
		return status, err
	}
	// Decode reads the text twice, which shows in a list of a thousand tasks. It is only needed to explain a fault.
	if json.Unmarshal(data, &status) == nil && status.Version == Version {
		return status, nil
	}
	return Status{}, cmp.Or(file.Decode(data, &status), file.Damaged())
}

// Status returns the task's status. One that was at work when its host died is Stopped.
func (f Folder) Status() (Status, error) {
	status, err := f.Stored()
	if err != nil || !status.needsHost() || f.IsHeld() {
		return status, err
	}
	// The host may have ended in order since the status was read.
	status, err = f.Stored()
	if err == nil && !f.IsHeld() {
		status.LoseHost()
	}
	return status, err
}

// Save replaces the status. The caller must hold the lease.
func (f Folder) Save(status Status) error {
	status.Version = Version
	status.Changed = time.Now()
	return f.statusFile().Write(status)
}
