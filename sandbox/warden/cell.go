//go:build linux && (amd64 || arm64)

package warden

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// A cell runs one policy's commands, from a thread that is confined to it.
//
// Landlock's rules and mounts bind to files, not to names. When a name that
// the policy uses comes to mean another file, the thread is replaced.
type cell struct {
	warden *warden
	serial uint64 // the host's number for it
	policy *sandbox.Policy
	// view is the policy's regions by the paths that programs use.
	view grant.Regions
	// latestMounts are the present thread's, if it has any.
	latestMounts atomic.Pointer[mounts]
	// stockSizes says how many spares each stock is filled to. Only the present thread uses it.
	stockSizes map[string]int

	mu    sync.Mutex
	queue []*job        // a nil job ends the cell
	ready chan struct{} // wakes the thread when the queue has grown
}

func newCell(w *warden, serial uint64, policy *sandbox.Policy) *cell {
	c := describeCell(w.setup, serial, *policy)
	c.warden = w
	c.ready = make(chan struct{}, 1)
	onOwnThread(c.work)
	return c
}

// describeCell returns as much of a cell as is needed to judge a write, which is all that the host has of one.
func describeCell(s setup, serial uint64, policy sandbox.Policy) *cell {
	if !s.Namespaces {
		policy.Private = nil
	}
	return &cell{serial: serial, policy: &policy, view: viewOf(&policy)}
}

// viewOf returns a policy's regions with each private directory in the place of the one that it hides.
func viewOf(policy *sandbox.Policy) grant.Regions {
	view := slices.Clone(policy.Regions)
	for _, private := range policy.Private {
		view = slices.DeleteFunc(view, func(r grant.Region) bool {
			_, hidden := private.Outside(r.Path)
			return hidden
		})
		view = append(view, policy.Regions.Moved(private.Dir, private.At)...)
	}
	slices.SortStableFunc(view, func(a, b grant.Region) int { return len(a.Path) - len(b.Path) })
	return view
}

func (c *cell) submit(j *job) {
	c.mu.Lock()
	c.queue = append(c.queue, j)
	c.mu.Unlock()
	wake(c.ready)
}

// wake signals a channel that has room for one, unless it is signalled already.
func wake(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// peek waits for a job, and leaves it in the queue.
func (c *cell) peek() *job {
	for {
		c.mu.Lock()
		queue := c.queue
		c.mu.Unlock()
		if len(queue) > 0 {
			return queue[0]
		}
		<-c.ready
	}
}

func (c *cell) pop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = c.queue[1:]
}

// work confines the calling thread, and starts jobs from it.
// A confinement cannot be changed, so when it fails or is out of date, work goes on in a new thread.
func (c *cell) work() {
	j := c.peek()
	if j == nil {
		return
	}
	t := &thread{cell: c, null: -1}
	defer t.close()
	c.warden.building <- struct{}{}
	err := t.confine(j.Program.Protect)
	<-c.warden.building
	c.latestMounts.Store(t.mounts)
	for {
		c.pop()
		if err != nil {
			c.warden.refuse(j, fmt.Errorf("%w", err)) // wrapped, so that it is not taken for the program's own
			onOwnThread(c.work)
			return
		}
		if t.mounts != nil {
			t.mounts.provideDir(filepath.Clean(j.Program.Dir))
		}
		c.warden.start(j, t.null)

		j = c.peek()
		if j == nil {
			return
		}
		if t.outdated() {
			onOwnThread(c.work)
			return
		}
		if t.mounts != nil {
			err = t.mounts.renew(j.Program.Protect)
		}
	}
}
