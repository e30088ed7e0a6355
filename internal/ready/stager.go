package ready

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/trash"
	"github.com/exarch-go/exarch/sandbox/container"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/vm"
)

// removalPatience is how long a stager that is being closed waits for its stages' files to be gone.
const removalPatience = time.Second

// StagerOptions describe a session's stages.
type StagerOptions struct {
	// Source is the real path of the project's root.
	Source string
	// Setup are the user's commands to run once in each stage.
	Setup []string
	// Cache is exarch's own directory in the user's cache, as in [state.Dirs].
	Cache string
	// If the project is a lasting copy, Tree is that copy's, and Snapshot its layout's.
	Tree, Snapshot string
}

// A Stager makes a session's stages. It is safe for concurrent use.
type Stager struct {
	options         StagerOptions
	ctx             context.Context // ends with Close
	cancel          context.CancelCauseFunc
	installPatience time.Duration
	hasNoOverlays   atomic.Bool // one has failed to mount
	// hasOutgrown says that the project has come to differ much from the options' snapshot.
	hasOutgrown atomic.Bool
	// isSmall reports whether the project is cheap to copy. It looks on the first call.
	isSmall func() bool

	mu       sync.Mutex
	open     map[*Stage]bool
	opening  sync.WaitGroup
	removing []<-chan struct{}
}

var errClosed = errors.New("the session has ended")

// NewStager returns a stager, which does nothing until it opens a stage.
func NewStager(options StagerOptions) *Stager {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Stager{
		options:         options,
		ctx:             ctx,
		cancel:          cancel,
		installPatience: installPatience,
		isSmall:         sync.OnceValue(func() bool { return isSmall(options.Source) }),
		open:            map[*Stage]bool{},
	}
}

// CanSeal reports whether a stage for a world can be sealed, at a cost that suits work which may not be needed.
// It waits for the sandbox to have started.
func (s *Stager) CanSeal(w *guard.World) bool {
	if !w.CanSeal() {
		return false
	}
	level, _ := w.Sandbox().Level()
	return level.Mounts || s.isSmall()
}

// HasSetup reports whether opening a stage runs commands of the user's.
func (s *Stager) HasSetup() bool { return len(s.options.Setup) > 0 }

// Open makes a stage. The caller must close it. The error may hold a setup command's output, and is not redacted.
func (s *Stager) Open(ctx context.Context, request StageRequest) (*Stage, error) {
	if request.Sealed && !s.CanSeal(request.World) {
		return nil, errors.New("this sandbox cannot seal a copy of the project")
	}
	stage := &Stage{stager: s}
	if !s.admit(stage) {
		return nil, errClosed
	}
	defer s.opening.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(s.ctx, func() { cancel(errClosed) })
	defer stop()

	if err := stage.prepare(ctx, request); err != nil {
		stage.Close()
		return nil, fmt.Errorf("cannot copy the project: %w", err)
	}
	return stage, nil
}

// admit notes a stage that is being opened, unless the stager has been closed.
func (s *Stager) admit(stage *Stage) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.open[stage] = true
	s.opening.Add(1)
	return true
}

// Close closes the stages that are still open. Call it before the session's world is closed.
func (s *Stager) Close() (err error) {
	s.mu.Lock()
	s.cancel(errClosed)
	s.mu.Unlock()
	s.opening.Wait()

	s.mu.Lock()
	stages := slices.Collect(maps.Keys(s.open))
	s.mu.Unlock()
	for _, stage := range stages {
		err = errors.Join(err, stage.Close())
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	patience := time.After(removalPatience)
	for _, removed := range s.removing {
		select {
		case <-removed:
		case <-patience:
			return err
		}
	}
	return err
}

func (s *Stager) forget(stage *Stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, stage)
}

// A site is a directory for one stage's files. While its lease is held, nobody clears it away.
type site struct {
	dir   string
	lease *state.Lease
}

const leaseSuffix = ".lock"

// stagesFor returns the directory in which a world's stages are made.
func (s *Stager) stagesFor(w *guard.World) string {
	if w.Confined() {
		// A container or a virtual machine has nothing of the cache but the project's part, which the agent can write.
		if level, _ := w.Sandbox().Level(); level.Name == container.Kind || level.Name == vm.Kind {
			return filepath.Join(w.ScratchRoot(), "stages")
		}
	}
	return filepath.Join(s.cache(), "stages")
}

func (s *Stager) cache() string { return grant.RealPath(s.options.Cache) }

// newSite makes a site in a directory, and clears away those that killed sessions have left there.
func (s *Stager) newSite(parent string) (*site, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	state.Sweep(state.Glob(parent, "*"+leaseSuffix), func(lease *state.Lease) {
		s.discard(&site{dir: strings.TrimSuffix(lease.Path(), leaseSuffix), lease: lease})
	})

	const nameLength = 8 // paths in the copy should not be much longer than in the original
	dir := filepath.Join(parent, strings.ToLower(rand.Text()[:nameLength]))
	lease, err := state.Acquire(dir + ".new")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(lease.Rename(dir+leaseSuffix), os.Mkdir(dir, 0o700)); err != nil {
		lease.Remove()
		return nil, err
	}
	return &site{dir: dir, lease: lease}, nil
}

// discard starts to remove a site.
func (s *Stager) discard(site *site) {
	if err := trash.Put(s.cache(), site.dir); err == nil {
		site.lease.Remove()
		s.emptyTrash()
		return
	}
	removed := make(chan struct{})
	s.noteRemoval(removed)
	go func() {
		defer close(removed)
		guard.RemoveTree(site.dir)
		site.lease.Remove()
	}()
}

func (s *Stager) emptyTrash() { s.noteRemoval(trash.Empty(s.cache())) }

func (s *Stager) noteRemoval(removed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removing = append(s.removing, removed)
}
