package tasks

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/pause"
	"github.com/exarch-go/exarch/internal/state"
)

// The queue is a folder of leases, one for each task that is running or would like to. Their names sort in the order
// of their turns. All of a user's projects share it.

const (
	waitingSuffix = ".waiting"
	runningSuffix = ".running"
	queuePoll     = 50 * time.Millisecond
)

// A Ticket is a task's place in the queue, and then among those that run.
type Ticket struct {
	dir   string
	lease *state.Lease
}

// Enqueue gives a task a place behind all that have waited since an earlier time. The caller must release it.
func Enqueue(dirs state.Dirs, id string, since time.Time) (*Ticket, error) {
	t := &Ticket{dir: filepath.Join(root(dirs), "queue")}
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := t.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	t.lease, err = state.Acquire(filepath.Join(t.dir, fmt.Sprintf("%020d-%s%s", since.UnixNano(), id, waitingSuffix)))
	return t, err
}

// lock is held to add a lease, to clear one away, and to take a turn.
func (t *Ticket) lock() (*state.Lease, error) {
	return state.Await(context.Background(), t.dir+".lock")
}

// Await waits until TryTurn succeeds.
func (t *Ticket) Await(ctx context.Context, limit int) error {
	for {
		if isRunning, err := t.TryTurn(limit); isRunning || err != nil {
			return err
		}
		if err := pause.For(ctx, queuePoll); err != nil {
			return err
		}
	}
}

// TryTurn counts the task among those that run, if they and those that are before it are fewer than limit.
func (t *Ticket) TryTurn(limit int) (isRunning bool, err error) {
	own := t.lease.Path()
	if strings.HasSuffix(own, runningSuffix) {
		return true, nil
	}
	lock, err := t.lock()
	if err != nil {
		return false, err
	}
	defer lock.Release()

	others := slices.DeleteFunc(state.Glob(t.dir, "*"), func(path string) bool {
		return strings.HasSuffix(path, waitingSuffix) && path >= own
	})
	ahead := 0
	for _, path := range others {
		if !state.Held(path) {
			os.Remove(path)
			continue
		}
		ahead++
		if ahead >= limit {
			return false, nil
		}
	}
	return true, t.lease.Rename(strings.TrimSuffix(own, waitingSuffix) + runningSuffix)
}

// Release gives up the place. It does nothing for a nil ticket.
func (t *Ticket) Release() {
	if t != nil {
		t.lease.Remove()
	}
}
