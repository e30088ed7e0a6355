package session

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// ShellOptions set up ral without a model.
type ShellOptions struct {
	// Options has no World or Dir: they follow from the rest. So does Env, unless the authority is the user's own.
	ral.Options
	Place   Place
	Version string
	// Authority, if it asks for nothing, leaves the user's own, and their whole environment.
	Authority policy.Flags
	// Abilities adds the user's MCP servers and skills, and so reads their config.
	Abilities bool
	Asker     world.Asker
	Report    func(world.Event)
}

// A Shell is ral with the workspace functions.
type Shell struct {
	*ral.Shell
	workspace *workspace.Workspace
	abilities *abilities
	authority interface{ Close() error }
}

// OpenShell needs no trust, because it reads nothing of the project's and runs only what it is given.
func OpenShell(ctx context.Context, opts ShellOptions) (*Shell, error) {
	s := &Shell{}
	options := opts.Options
	flags := opts.Authority
	env := secret.NewEnv(os.Environ())
	if options.Env == nil {
		options.Env = os.Environ()
	}
	options.Dir = opts.Place.Dir
	if flags.Given() {
		env = secret.Capture()
	}
	if opts.Abilities {
		if err := s.findAbilities(ctx, opts, env); err != nil {
			return nil, err
		}
		flags = s.abilities.widen(flags)
	}
	var w *guard.World
	if opts.Authority.Given() {
		settings, err := config.Load(ctx, opts.Place.Dirs)
		if err != nil {
			return nil, err
		}
		authority, err := policy.Open(ctx, policy.Options{
			Flags:    flags,
			Settings: settings.Sandbox,
			Dir:      options.Dir,
			Getenv:   env.Get,
			Asker:    opts.Asker,
			Report:   opts.Report,
			Env:      env.Child(flags.PassEnv),
			Withheld: env.Withheld(flags.PassEnv),
		})
		if err != nil {
			return nil, err
		}
		w = authority.World
		options.Env = authority.Env
		s.authority = authority
	} else {
		w = guard.Own(options.Env)
		s.authority = w
	}
	options.World = w
	s.Shell = ral.New(options)
	s.workspace = workspace.New(opts.Place.workspaceOptions(w))
	s.workspace.Define(s.Shell)
	s.Define(policy.FetchFunction())
	if s.abilities != nil {
		s.abilities.env = slices.DeleteFunc(slices.Clone(options.Env), func(pair string) bool { return isWithheld(env, flags, pair) })
		s.abilities.confirm = func(ctx context.Context, item world.Item) bool { return flags.Yes || w.Confirm(ctx, item) }
		s.abilities.define(s.Shell)
	}
	return s, nil
}

func isWithheld(env *secret.Env, flags policy.Flags, pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	return slices.Contains(env.Withheld(flags.PassEnv), name)
}

func (s *Shell) findAbilities(ctx context.Context, opts ShellOptions, env *secret.Env) error {
	user := &Session{opts: Options{Place: opts.Place, Env: env, Version: opts.Version}}
	router, err := user.configure(ctx, trust.Decision{})
	if err != nil {
		return err
	}
	standing, _ := opts.Place.Trust().Get(opts.Place.Root())
	s.abilities = newAbilities(abilityOptions{
		place:   opts.Place,
		config:  user.config,
		router:  router,
		env:     env,
		trust:   standing.Level,
		version: opts.Version,
		offline: opts.Authority.Offline,
		warn:    func(text string) { opts.Report(world.Event{Kind: world.Notice, Message: text}) },
	})
	return nil
}

// Close ends every program that the shell started.
func (s *Shell) Close() error {
	s.Shell.Close()
	return errors.Join(s.abilities.close(), s.workspace.Close(), s.authority.Close())
}
