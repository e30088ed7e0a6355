package ready

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/exarch-go/exarch/sandbox/guard"
)

// A StageRequest says what a stage is for.
type StageRequest struct {
	// World is the caller's grant, and Env the environment of its programs.
	World *guard.World
	Env   []string
	// Sealed asks for a stage that can change nothing outside itself. See [Stager.CanSeal].
	Sealed bool
	// Edits, which may be nil, is called once the files have been copied. Its edits are in order of path.
	Edits func() ([]Edit, error)
}

// A Stage is a short-lived copy of the project, with a world in which to run its tests. Nothing in it is merged back.
type Stage struct {
	World *guard.World
	// Root is the project's root in World. HostRoot is where this process finds the same files, until Close.
	Root, HostRoot string
	Env            []string
	// Gaps are what the copy lacks.
	Gaps []Gap

	stager   *Stager
	site     *site
	closing  sync.Once
	closeErr error
}

// TriedToLeave reports whether the stage has been refused something that the caller might have had, so that a test may
// have failed for that alone. If it is not sealed, that can only be a server that the session's programs have started.
func (s *Stage) TriedToLeave() bool { return s.World.TriedToLeave() }

// Close ends the stage's programs, and starts to remove its files.
func (s *Stage) Close() error {
	s.closing.Do(func() {
		if s.World != nil {
			s.closeErr = s.World.Close()
		}
		if s.site != nil {
			s.stager.discard(s.site)
		}
		s.stager.forget(s)
	})
	return s.closeErr
}

// prepare makes the stage. After an error, the caller closes it.
func (s *Stage) prepare(ctx context.Context, request StageRequest) error {
	if err := s.makeFiles(ctx, request); err != nil {
		return err
	}
	inside := Copy{World: s.World, Env: s.World.Env(request.Env), Source: s.stager.options.Source, Dir: s.Root}
	env := request.Env
	if !inside.isInPlace() {
		moveEnv, err := inside.Environ(ctx)
		if err != nil {
			return err
		}
		env = moveEnv(env)
	}
	s.Env = KeepBuildsApart(s.World.Env(env), s.Root, s.World.TempDir())
	if len(s.stager.options.Setup) == 0 {
		return nil
	}
	return inside.SetUp(ctx, s.Env, s.stager.options.Setup)
}

// makeFiles makes the stage as an overlay if it can, and else as a copy.
func (s *Stage) makeFiles(ctx context.Context, request StageRequest) error {
	if !s.stager.mayOverlay(request) {
		return s.copyFiles(ctx, request)
	}
	if err := s.overlayFiles(ctx, request); !errors.Is(err, errNoOverlay) {
		return err
	}
	s.stager.hasNoOverlays.Store(true)
	s.stager.discard(s.site)
	return s.copyFiles(ctx, request)
}

// copyFiles makes the stage as a directory of real files, with their paths mended.
func (s *Stage) copyFiles(ctx context.Context, request StageRequest) (err error) {
	s.site, err = s.stager.newSite(s.stager.stagesFor(request.World))
	if err != nil {
		return err
	}
	source := s.stager.options.Source
	s.Root = filepath.Join(s.site.dir, filepath.Base(source))
	s.HostRoot = s.Root
	if err := os.Mkdir(s.Root, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.Root)
	if err != nil {
		return err
	}
	defer root.Close()

	c := Copy{World: request.World, Env: request.Env, Source: source, Dir: s.Root, stageCache: s.stager.cache()}
	report, err := c.Fill(ctx)
	if err != nil {
		return err
	}
	loans, err := c.copyRepository(ctx, root)
	if err != nil {
		return err
	}
	options := guard.StageOptions{Source: source, Dir: s.Root, Sealed: request.Sealed}
	for _, loan := range loans {
		options.Borrowed = append(options.Borrowed, loan.from)
		if err := loan.lend(root, loan.from); err != nil {
			return err
		}
	}

	edited, err := c.edit(root, request.Edits)
	if err != nil {
		return err
	}
	mended, err := c.Mend(edited, func(string) bool { return true })
	if err != nil {
		return err
	}
	s.Gaps = append(report.Gaps, mended.Gaps...)
	c.addPlaceholders(root)
	s.World, err = request.World.Stage(options)
	return err
}

// edit makes the edits that a function lists, unless it is nil, and returns the paths that they have filled.
func (c Copy) edit(root *os.Root, list func() ([]Edit, error)) ([]string, error) {
	if list == nil {
		return nil, nil
	}
	edits, err := list()
	if err != nil {
		return nil, err
	}
	return c.applyEdits(root, edits)
}
