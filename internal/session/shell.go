package session

import (
	"context"
	"errors"

	"github.com/exarch-go/exarch/internal/config"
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
	// Extensions adds the user's MCP servers and skills, and so reads their config.
	Extensions bool
}

// A Shell is ral with the workspace's functions.
type Shell struct {
	*ral.Shell
	world      *guard.World
	closeWorld func() error
	workspace  *workspace.Workspace
	extensions *extensions // may be nil
}

// OpenShell needs no trust, because it evaluates nothing of the project's and runs only what it is given.
func (setup *Setup) OpenShell(ctx context.Context, opts ShellOptions) (*Shell, error) {
	s := &Shell{}
	var settings *config.Config
	// With no home directory, there is no config to find them in.
	opts.Extensions = opts.Extensions && setup.Place.Home != ""
	if opts.Extensions || !opts.OwnAuthority {
		own, router, err := setup.UserSettings(ctx)
		if err != nil {
			return nil, err
		}
		settings = own
		if opts.Extensions {
			// Trust that cannot be read leaves out the project's skills, as no trust does.
			trusted, _ := setup.Place.trustStore().Get(setup.Place.Root())
			s.extensions = setup.loadExtensions(setup.Place, settings, router, trusted.Level, setup.report)
		}
	}

	options := opts.Options
	options.OnBusy = setup.OnBusy
	options.Dir = setup.Place.Dir
	if opts.OwnAuthority {
		options.Env = setup.Env.Child(setup.Env.Withheld(nil))
		s.world = guard.Own(options.Env)
		s.closeWorld = s.world.Close
		s.connectExtensions(setup.Env.Child(nil), setup.Authority.Yes)
	} else {
		env, err := s.openGrant(ctx, setup, settings)
		if err != nil {
			return nil, err
		}
		options.Env = env
		s.connectExtensions(env, setup.Authority.Yes)
	}
	options.World = s.world

	s.workspace = workspace.New(setup.Place.workspaceOptions(s.world))
	s.Shell = setup.library(s.workspace, s.extensions).NewShell(options)
	return s, nil
}

// openGrant returns the environment that the grant gives programs.
func (s *Shell) openGrant(ctx context.Context, setup *Setup, settings *config.Config) (env []string, err error) {
	flags := setup.authorityFlags(settings)
	if s.extensions != nil {
		flags = s.extensions.widen(flags)
	}
	authority, err := setup.openAuthority(ctx, authorityRequest{
		flags:    flags,
		settings: settings,
		dir:      setup.Place.Dir,
		asker:    setup.asker(setup.ProjectGate(context.WithoutCancel(ctx), setup.Place), nil),
		report:   setup.report,
	})
	if err != nil {
		return nil, err
	}
	s.world = authority.World
	s.closeWorld = authority.Close
	return authority.Env, nil
}

// connectExtensions gives skills the environment for their programs, and a way to ask the user.
func (s *Shell) connectExtensions(env []string, alwaysYes bool) {
	if s.extensions == nil {
		return
	}
	s.extensions.env = env
	s.extensions.confirm = func(ctx context.Context, item world.Item) bool {
		return alwaysYes || s.world.Confirm(ctx, item)
	}
}

// Close ends every program that the shell started.
func (s *Shell) Close() (err error) {
	s.Shell.Close()
	if s.extensions != nil {
		err = s.extensions.close()
	}
	return errors.Join(err, s.workspace.Close(), s.closeWorld())
}
