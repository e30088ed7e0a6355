//go:build linux && (amd64 || arm64)

package warden

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// A cell runs one policy's commands, from a thread that is confined to it.
//
// Landlock's rules and mounts bind to files, not to names. When a name that
// the policy uses comes to mean another file, the thread is replaced.
type cell struct {
	w      *warden
	serial uint64
	policy *sandbox.Policy
	// view is the policy's regions by the paths that programs use.
	view grant.Regions

	mu    sync.Mutex
	queue []*job // a nil job ends the cell
	ready chan struct{}
}

func newCell(w *warden, serial uint64, policy *sandbox.Policy) *cell {
	if !w.Namespaces {
		policy.Private = nil
	}
	c := &cell{w: w, serial: serial, policy: policy, view: viewOf(policy), ready: make(chan struct{}, 1)}
	onOwnThread(c.work)
	return c
}

func viewOf(policy *sandbox.Policy) grant.Regions {
	view := slices.Clone(policy.Regions)
	for _, private := range policy.Private {
		view = slices.DeleteFunc(view, func(r grant.Region) bool {
			_, hidden := private.Outside(r.Path)
			return hidden
		})
		for _, region := range append(grant.Regions{policy.Regions.At(private.Dir)}, policy.Regions.Below(private.Dir)...) {
			if grant.Within(region.Path, private.Dir) {
				region.Path = private.At + region.Path[len(private.Dir):]
			} else {
				region.Path = private.At
			}
			view = append(view, region)
		}
	}
	slices.SortStableFunc(view, func(a, b grant.Region) int { return len(a.Path) - len(b.Path) })
	return view
}

func (c *cell) submit(j *job) {
	c.mu.Lock()
	c.queue = append(c.queue, j)
	c.mu.Unlock()
	select {
	case c.ready <- struct{}{}:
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

// work confines the calling thread, and starts jobs from it until it is out of date.
func (c *cell) work() {
	j := c.peek()
	if j == nil {
		return
	}
	t := &thread{cell: c, null: -1}
	defer t.close()
	err := t.confine(j.Program.Protect)
	for fresh := true; j != nil; j, fresh = c.peek(), false {
		if !fresh && t.outdated() {
			onOwnThread(c.work)
			return
		}
		if !fresh && t.mounts != nil {
			err = t.mounts.renew(j.Program.Protect)
		}
		c.pop()
		if err != nil {
			c.w.refuse(j, fmt.Errorf("%w", err)) // wrapped, so that it is not taken for the program's own
			onOwnThread(c.work)
			return
		}
		if t.mounts != nil {
			t.mounts.provideDir(filepath.Clean(j.Program.Dir))
		}
		c.w.start(j, t.null)
	}
}

// A thread is a cell's present confinement.
type thread struct {
	*cell
	mounts *mounts // nil without namespaces
	null   int
	held   []int // files that have rules
	// bound is what each name that the rules depend on meant when they were made.
	bound map[string]identityOf
}

type identityOf struct {
	device, inode uint64
	listed        unix.Timespec // for a directory whose entries were granted one by one
	byEntries     bool
}

func identify(path string, byEntries bool) identityOf {
	var stat unix.Stat_t
	unix.Lstat(path, &stat)
	if byEntries {
		return identityOf{stat.Dev, stat.Ino, stat.Mtim, true}
	}
	return identityOf{device: stat.Dev, inode: stat.Ino}
}

// dependOn notes that the rules hold only while a path stays what it is.
func (t *thread) dependOn(path string, byEntries bool) {
	id := identify(path, byEntries || t.bound[path].byEntries)
	if id.byEntries && time.Since(time.Unix(id.listed.Unix())).Abs() < 10*time.Millisecond {
		id.listed = unix.Timespec{} // another change within this tick of the clock would not show
	}
	t.bound[path] = id
}

func (t *thread) outdated() bool {
	for path, was := range t.bound {
		if identify(path, was.byEntries) != was {
			return true
		}
	}
	return t.mounts != nil && t.mounts.outdated()
}

func (t *thread) confine(protect []string) (err error) {
	t.bound = map[string]identityOf{}
	if t.w.Namespaces {
		t.mounts, err = newMounts(t.policy, t.view, protect)
		if err != nil {
			return err
		}
	}
	ruleset, err := t.ruleset()
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	t.null, err = unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening %s: %w", os.DevNull, err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return fmt.Errorf("applying Landlock's rules: %w", errno)
	}
	listener, err := installFilter(t.filter(unix.Gettid()))
	if err != nil {
		return err
	}
	go t.cell.supervise(listener)
	return nil
}

func (t *thread) close() {
	unix.Close(t.null)
	closeAll(t.held)
	if t.mounts != nil {
		t.mounts.close()
	}
}

// dropCapabilities leaves root only those with which it handles other users'
// files, as it must in a container. Landlock and the mounts bind it all the same.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	var kept uint32
	if os.Geteuid() == 0 {
		kept = sets[0].Permitted & (1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID)
	}
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	if err := unix.Capset(&header, &sets[0]); err != nil {
		return err
	}
	// With this, no program gains a capability that its parent lacks, not even as root.
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}
