package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox"
)

const (
	scratchPrefix = "exarch-scratch-"
	// keepAbandoned is how long a killed session's scratch stays.
	keepAbandoned = time.Hour
)

// A scratchRoot is the temporary directory that holds the scratch of every agent in a session.
type scratchRoot struct {
	parent string

	mu     sync.Mutex
	dir    string       // empty until the first scratch is made
	lease  *state.Lease // held while the session lives
	count  int          // of the scratch directories made so far
	common *scratch     // for the worlds that restrict files and belong to no agent
	failed error        // why the last try to make common failed
	// elsewhere lists other directories that may have been made, and go with this one.
	elsewhere []string
}

func (r *scratchRoot) newScratch() (*scratch, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.makeNext()
}

// shared returns the scratch of the worlds that belong to no agent, and makes it if need be.
func (r *scratchRoot) shared() (*scratch, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.common != nil {
		return r.common, nil
	}
	made, err := r.makeNext()
	if err != nil {
		r.failed = err
		return nil, err
	}
	r.common = made
	return made, nil
}

// lastError says why shared last failed.
func (r *scratchRoot) lastError() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed
}

// makeNext makes a scratch directory, and the root before the first. The caller holds the lock.
func (r *scratchRoot) makeNext() (*scratch, error) {
	if r.dir == "" {
		dir, err := os.MkdirTemp(r.parent, scratchPrefix)
		if err != nil {
			return nil, fmt.Errorf(
				"cannot make a scratch directory: %w; set TMPDIR to a directory that you can write", err)
		}
		r.dir = grant.RealPath(dir)
		// Without a lease, the directory is merely not cleared up after a kill.
		r.lease, _ = state.Acquire(filepath.Join(dir, "lock"))
		go removeAbandoned(r.parent)
	}
	r.count++
	dir := filepath.Join(r.dir, strconv.Itoa(r.count))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return &scratch{dir: dir}, nil
}

func (r *scratchRoot) remove() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dir == "" {
		return nil
	}
	for _, dir := range r.elsewhere {
		os.RemoveAll(dir)
	}
	r.lease.Release()
	return RemoveTree(r.dir)
}

// removeAbandoned clears up after sessions that were killed.
func removeAbandoned(parent string) {
	mustStay := func(lock string) bool {
		info, err := os.Lstat(filepath.Dir(lock))
		return err != nil || !info.IsDir() || !isMine(info) || time.Since(info.ModTime()) < keepAbandoned
	}
	locks := slices.DeleteFunc(state.Glob(parent, scratchPrefix+"*/lock"), mustStay)
	state.Sweep(locks, func(lease *state.Lease) { RemoveTree(filepath.Dir(lease.Path())) })
}

// RemoveTree is os.RemoveAll, but also removes read-only directories, such as Go makes of modules.
func RemoveTree(dir string) error {
	err := os.RemoveAll(dir)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				root.Chmod(path, 0o700)
			}
			return nil
		})
	}
	return os.RemoveAll(dir)
}

// A scratch is one agent's directory for temporary files. It does not change once a world has it.
type scratch struct {
	dir string
	// private are the directories that stand in for /tmp and /dev/shm, where the sandbox has mounts.
	private []sandbox.Private
	// inherited are the scratch directories of the agent's ancestors, which it may read.
	inherited []string
}

// writable lists the directories that the agent may write under any list of allowances.
func (s *scratch) writable() []string {
	dirs := []string{s.dir}
	for _, private := range s.private {
		dirs = append(dirs, private.Dir)
	}
	return dirs
}

// inheritFrom lets a sub-agent read its parent's scratch. It gets a /tmp of its own, and shares /dev/shm.
func (s *scratch) inheritFrom(parent *scratch) error {
	s.inherited = append(slices.Clip(parent.inherited), parent.dir)
	var err error
	for _, private := range parent.private {
		if private.At == "/tmp" {
			private.Dir = s.dir + ".tmp"
			err = os.Mkdir(private.Dir, 0o700)
		}
		s.private = append(s.private, private)
	}
	return err
}

// withPrivateTemp returns a copy of s with directories that stand in for /tmp and /dev/shm.
func (s *scratch) withPrivateTemp(stack grant.Stack, frame grant.Frame) (*scratch, error) {
	extended := *s
	for _, shared := range []string{"/tmp", "/dev/shm"} {
		if info, err := os.Lstat(shared); err != nil || !info.IsDir() || namesOutright(stack, shared) {
			continue
		}
		private := sandbox.Private{
			At:   shared,
			Dir:  s.dir + "." + filepath.Base(shared),
			Kept: entriesInUse(shared, stack, frame),
		}
		if shared == "/dev/shm" && len(private.Kept) > 0 {
			continue
		}
		if err := os.Mkdir(private.Dir, 0o700); err != nil {
			return nil, err
		}
		extended.private = append(extended.private, private)
	}
	return &extended, nil
}

// namesOutright reports whether the grant has a rule of its own for the whole of dir.
func namesOutright(stack grant.Stack, dir string) bool {
	decision := stack.Decide(grant.Request{Kind: grant.Read, Target: dir})
	return decision.Cause != grant.Unlisted && decision.Rule != grant.DeviceRule
}

// entriesInUse lists the entries of a shared directory that hold something the grant or the frame names.
func entriesInUse(shared string, stack grant.Stack, frame grant.Frame) []string {
	var entries []string
	for _, path := range append(stack.Paths(), frame.Dir, frame.Home) {
		below, ok := strings.CutPrefix(path, shared+"/")
		if !ok {
			continue
		}
		if isDir(path) || stack.Verdict(grant.Read, path) == grant.Allow {
			top, _, _ := strings.Cut(below, "/")
			entries = append(entries, shared+"/"+top)
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}
