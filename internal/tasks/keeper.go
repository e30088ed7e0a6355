package tasks

import (
	"sync"
	"time"
)

// noteDelay is how stale the details of a running task's status may be.
const noteDelay = 200 * time.Millisecond

// A Keeper has the status of a task for the process that hosts it, and saves it. It is safe for concurrent use.
type Keeper struct {
	folder Folder

	mu      sync.Mutex
	status  Status
	pending *time.Timer // nil if all has been saved
}

// Keep returns a keeper that starts from a status. It saves nothing yet.
func Keep(folder Folder, status Status) *Keeper { return &Keeper{folder: folder, status: status} }

// Status returns the status as it is now.
func (k *Keeper) Status() Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.status
}

// Set changes the status, and saves it at once.
func (k *Keeper) Set(change func(*Status)) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(&k.status)
	if k.pending != nil {
		k.pending.Stop()
		k.pending = nil
	}
	return k.folder.Save(k.status)
}

// Note changes the status, and saves it soon. The last change must be a Set.
func (k *Keeper) Note(change func(*Status)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(&k.status)
	if k.pending == nil {
		k.pending = time.AfterFunc(noteDelay, k.savePending)
	}
}

func (k *Keeper) savePending() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pending != nil {
		k.pending = nil
		k.folder.Save(k.status) // a failure recurs with the next Set
	}
}
