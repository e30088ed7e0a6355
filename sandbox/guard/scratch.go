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

	"github.com/gofrs/flock"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

const scratchPrefix = "exarch-scratch-"

// A scratchRoot holds the scratch of every agent in a session.
type scratchRoot struct {
	parent string

	mu     sync.Mutex
	dir    string
	lock   *flock.Flock // held while the session lives
	agents int
	blocks *agent // serves grant blocks in a shell that is no agent's
}

// An agent is the owner of a scratch directory.
type agent struct {
	name, scratch string
	// private are the directories that stand in for /tmp and /dev/shm, where the sandbox has mounts.
	private   []sandbox.Private
	inherited []string
}

func (r *scratchRoot) newAgent() (*agent, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.next()
}

func (r *scratchRoot) shared() (_ *agent, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.blocks == nil {
		r.blocks, err = r.next()
	}
	return r.blocks, err
}

func (r *scratchRoot) next() (*agent, error) {
	if r.dir == "" {
		dir, err := os.MkdirTemp(r.parent, scratchPrefix)
		if err != nil {
			return nil, fmt.Errorf("cannot make a scratch directory: %w; set TMPDIR to a directory that you can write", err)
		}
		r.dir, r.lock = grant.RealPath(dir), flock.New(filepath.Join(dir, "lock"))
		r.lock.TryLock()
		go removeAbandoned(r.parent)
	}
	r.agents++
	a := &agent{scratch: filepath.Join(r.dir, strconv.Itoa(r.agents))}
	return a, os.Mkdir(a.scratch, 0o700)
}

func (r *scratchRoot) remove() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dir == "" {
		return nil
	}
	r.lock.Close()
	return RemoveTree(r.dir)
}

// removeAbandoned clears up after sessions that were killed.
func removeAbandoned(parent string) {
	locks, _ := filepath.Glob(filepath.Join(parent, scratchPrefix+"*", "lock"))
	for _, path := range locks {
		dir := filepath.Dir(path)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !isMine(info) || time.Since(info.ModTime()) < time.Hour {
			continue
		}
		lock := flock.New(path)
		if free, _ := lock.TryLock(); free {
			RemoveTree(dir)
		}
		lock.Close()
	}
}

// RemoveTree also removes read-only directories, such as Go makes of modules.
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

// ForAgent returns this world with a scratch directory of its own, in which the
// present one can only be read. Narrow it afterwards, and see [World.Env].
func (w *World) ForAgent() (*World, error) {
	child, err := w.scratch.newAgent()
	if err != nil {
		return nil, err
	}
	if w.agent != nil {
		child.inherited = append(slices.Clip(w.agent.inherited), w.agent.scratch)
		for _, private := range w.agent.private {
			if private.At == "/tmp" {
				private.Dir = child.scratch + ".tmp"
				err = os.Mkdir(private.Dir, 0o700)
			}
			child.private = append(child.private, private)
		}
	}
	world := w.as(child)
	world.promised = new(promises)
	return world, err
}

// Named returns an agent's world with a name for its events to carry.
func (w *World) Named(name string) *World {
	named := *w.agent
	named.name = name
	return w.as(&named)
}

// WithPrivateTemp returns an agent's world with a /tmp and a /dev/shm of its own,
// where the sandbox can give it those and the grant does not name them outright.
// What is granted below them stays where it is.
func (w *World) WithPrivateTemp() (*World, error) {
	if w.open {
		return w, nil
	}
	with := *w.agent
	for _, at := range []string{"/tmp", "/dev/shm"} {
		private := sandbox.Private{At: at, Dir: with.scratch + "." + filepath.Base(at)}
		if info, err := os.Lstat(at); err != nil || !info.IsDir() || w.namesOutright(at) {
			continue
		}
		for _, path := range append(w.stack.Paths(), w.Frame.Dir, w.Frame.Home) {
			if rest, ok := strings.CutPrefix(path, at+"/"); ok && (isDir(path) || w.stack.Decide(grant.Request{Target: path}).Verdict == grant.Allow) {
				top, _, _ := strings.Cut(rest, "/")
				private.Kept = append(private.Kept, at+"/"+top)
			}
		}
		slices.Sort(private.Kept)
		private.Kept = slices.Compact(private.Kept)
		if at == "/dev/shm" && len(private.Kept) > 0 {
			continue
		}
		if err := os.Mkdir(private.Dir, 0o700); err != nil {
			return nil, err
		}
		with.private = append(with.private, private)
	}
	return w.as(&with), nil
}

func (w *World) namesOutright(dir string) bool {
	decision := w.stack.Decide(grant.Request{Kind: grant.Read, Target: dir})
	return decision.Cause != grant.Unlisted && decision.Rule != grant.DeviceRule
}

func (w *World) as(a *agent) *World {
	stack := w.stack
	stack.Scratch = []string{a.scratch}
	stack.Inherited = a.inherited
	for _, private := range a.private {
		stack.Scratch = append(stack.Scratch, private.Dir)
	}
	return w.world(stack, a, w.promised)
}

// TempDir is the agent's scratch directory, or else the system's.
func (w *World) TempDir() string {
	if w.agent == nil {
		return w.scratch.parent
	}
	return w.agent.scratch
}

// Env returns an environment with EXARCH_SCRATCH, and where files are
// restricted TMPDIR, naming this world's scratch.
func (w *World) Env(env []string) []string {
	if w.agent == nil {
		return env
	}
	env = Setenv(env, "EXARCH_SCRATCH", w.agent.scratch)
	if w.open {
		return env
	}
	return Setenv(env, "TMPDIR", w.agent.scratch)
}

// Setenv returns a list of KEY=value pairs in which name has the value, or with an empty value is unset.
func Setenv(env []string, name, value string) []string {
	if value != "" && grant.Getenv(env, name) == value {
		return env
	}
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	if value == "" {
		return env
	}
	return append(env, name+"="+value)
}
