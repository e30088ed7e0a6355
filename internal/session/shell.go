package session

import (
	"context"
	"errors"
	"sync"

	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// ShellOptions set up ral without a model.
type ShellOptions struct {
	// Options has no World, Dir or Env, which follow from the Setup.
	ral.Options
	// OwnAuthority gives the shell the user's own authority and whole environment, in place of a grant.
	OwnAuthority bool
	// Extensions adds the user's MCP servers and skills. They are looked for when a program first needs them.
	Extensions bool
}

// A Shell is ral with the workspace's functions.
type Shell struct {
	*ral.Shell
	setup      *Setup
	world      *guard.World
	closeWorld func() error
	workspace  *workspace.Workspace
	// grantEnv is the environment that the grant gives programs. It is nil with the user's own authority.
	grantEnv []string

	mu            sync.Mutex
	extensions    *extensions // nil until they are needed
	extensionsErr error
}

// OpenShell needs no trust, because it evaluates nothing of the project's and runs only what it is given.
func (setup *Setup) OpenShell(ctx context.Context, opts ShellOptions) (*Shell, error) {
	s := &Shell{setup: setup}
	// With no home directory, there is no config to find extensions in.
	hasExtensions := opts.Extensions && setup.Place.Home != ""

	options := opts.Options
	options.OnBusy = setup.OnBusy
	options.Dir = setup.Place.Dir
	if opts.OwnAuthority {
		options.Env = setup.Env.Whole()
		s.world = guard.Own(options.Env)
		s.closeWorld = s.world.Close
	} else {
		if err := s.openGrant(ctx, hasExtensions); err != nil {
			return nil, err
		}
		options.Env = s.grantEnv
		runner.FitToWorld(&options, s.world)
	}
	options.World = s.world

	s.workspace = workspace.New(setup.Place.guardedWorkspaceOptions(s.world))
	saveWrites(s.world, s.workspace)
	s.Shell = setup.library(s.workspace, nil).NewShell(options)
	if hasExtensions {
		s.Defer(ral.Deferred{Claims: isExtensionName, Define: s.defineExtensions})
	}
	return s, nil
}

// OpenUsersShell opens a shell with the user's own authority and environment, where the session works.
// It belongs to no project, so it shares nothing with the session's undo.
func (s *Session) OpenUsersShell(ctx context.Context, environment []string) (*Shell, error) {
	if original := s.setup.Place.Project; original != s.Place.Project {
		// The user's active virtual environment must not lead back to their own tree. The sandbox gets none of theirs.
		c := ready.Copy{World: s.Authority.World, Env: s.Authority.Env, Source: original, Dir: s.Place.Project}
		moveEnv, err := c.Environ(ctx)
		if err != nil {
			return nil, err
		}
		environment = moveEnv(environment)
	}
	setup := NewSetup(Options{Place: Place{Dirs: s.Place.Dirs, Dir: s.Place.Dir}, Env: secret.NewEnv(environment)})
	return setup.OpenShell(ctx, ShellOptions{OwnAuthority: true})
}

// openGrant makes the same grant and environment whether or not any extension is then used.
func (s *Shell) openGrant(ctx context.Context, hasExtensions bool) error {
	setup := s.setup
	settings, _, err := setup.UserSettings(ctx)
	if err != nil {
		return err
	}
	setup.withholdKeys(settings)
	flags := setup.authorityFlags(settings)
	if hasExtensions {
		flags = withSkillCopies(flags, setup.Place)
	}

	authority, err := setup.openAuthority(ctx, authorityRequest{
		flags:    flags,
		settings: settings,
		dir:      setup.Place.Dir,
		asker:    setup.asker(setup.ProjectGate(context.WithoutCancel(ctx), setup.Place), nil),
		report:   setup.report,
	})
	if err != nil {
		return err
	}
	s.world = authority.World
	s.closeWorld = authority.Close
	s.grantEnv = authority.Env
	return nil
}

// defineExtensions adds the servers' and skills' functions to this shell or to a fork of it.
func (s *Shell) defineExtensions(ctx context.Context, shell *ral.Shell) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.extensions == nil {
		s.extensions, s.extensionsErr = s.loadExtensions(ctx)
	}
	if s.extensionsErr != nil {
		return s.extensionsErr
	}
	s.extensions.define(shell)
	return nil
}

func (s *Shell) loadExtensions(ctx context.Context) (*extensions, error) {
	setup := s.setup
	settings, router, err := setup.UserSettings(ctx)
	if err != nil {
		return nil, err
	}
	// Trust that cannot be read leaves out the project's skills, as no trust does.
	trusted, _ := setup.Place.trustStore().Get(setup.Place.Root())
	loaded := setup.loadExtensions(setup.Place, setup.plainRequest(settings), router, trusted.Level)

	loaded.env = s.grantEnv
	if loaded.env == nil {
		// Even a shell that has the user's credentials gives none to a skill's programs.
		loaded.env = setup.Env.Child(nil)
	}
	loaded.confirm = func(ctx context.Context, item world.Item) bool {
		return setup.Authority.Yes || s.world.Confirm(ctx, item)
	}
	return loaded, nil
}

// TakeExtensionsError returns, once, why the last attempt to find the servers and skills failed.
func (s *Shell) TakeExtensionsError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.extensionsErr
	s.extensionsErr = nil
	return err
}

// Close ends every program that the shell started.
func (s *Shell) Close() (err error) {
	s.Shell.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.extensions != nil {
		err = s.extensions.close()
	}
	return errors.Join(err, s.workspace.Close(), s.closeWorld())
}
