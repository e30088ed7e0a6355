package exarch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/ral"
)

// A Setup is some options, resolved for one project and one user. Sessions and shells are opened
// from it, and it reads what earlier sessions stored. It is safe for concurrent use, and needs no closing.
type Setup struct {
	inner *session.Setup
	shell ShellOptions
	// options are as they were given, with the environment filled in.
	options Options
}

// Resolve checks the options, and finds the project and the user's folders. It starts nothing, and evaluates
// nothing from the project. The config and the stored trust are read by each method that needs them,
// so a mistake in the config does not keep the user from their records or from undo.
func Resolve(ctx context.Context, o Options) (*Setup, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := o.Check(); err != nil {
		return nil, err
	}
	if o.Env == nil {
		o.Env = os.Environ()
	}
	env := secret.NewEnv(o.Env)
	if o.WipeEnv {
		env.WipeProcess()
	}

	dirs, err := state.FindDirs(env.Get)
	if err != nil && !o.Bare {
		return nil, err
	}
	place, err := findPlace(dirs, o.Dir)
	if err != nil {
		return nil, err
	}

	options := o.forSession()
	options.Env = env
	options.Place = place
	return &Setup{inner: session.NewSetup(options), shell: o.Shell, options: o}, nil
}

func findPlace(dirs state.Dirs, dir string) (session.Place, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return session.Place{}, fmt.Errorf("cannot find the working directory; change to one that exists: %w", err)
	}
	if dirs.Home == "" {
		// With no folders to keep anything in, there is no project either.
		return session.Place{Dir: dir}, nil
	}
	return session.PlaceAt(dirs, dir)
}

// NewID returns a name for a session, for a front end that needs one before it opens the session.
func NewID() string { return record.NewID() }

// Place says where the setup's sessions start.
func (s *Setup) Place() Place { return placeOf(s.inner.Place) }

// Redact takes the secrets out of text of the caller's own, such as a prompt that it wants to keep.
// It knows those in the environment, and those that this setup's sessions have found in the project.
func (s *Setup) Redact(text string) string { return s.inner.Gate.Text(text) }

// Getenv returns a variable of the setup's environment, even one that programs do not get.
func (s *Setup) Getenv(name string) string { return s.inner.Env.Get(name) }

// Environ returns the setup's environment without its credentials.
func (s *Setup) Environ() []string { return s.inner.Env.Child(nil) }

// redacted is how every error leaves this package.
func (s *Setup) redacted(err error) error { return s.inner.Gate.Error(err) }

// A Place is where a session works, and where the user's files are.
type Place struct {
	// Dir is the working directory.
	Dir string
	// Project is the root of the project that Dir is in. It is empty in the home directory and above.
	Project string
	// Root is the directory that trust belongs to, and that verification runs in: Project, or else Dir.
	Root string

	Home string
	// Config is exarch's folder for the user's config, instructions and skills.
	Config string
	// State is exarch's private folder for records, checkpoints, trust and spend.
	State string
}

func placeOf(p session.Place) Place {
	return Place{Dir: p.Dir, Project: p.Project, Root: p.Root(), Home: p.Home, Config: p.Config, State: p.State}
}

// Abs makes a path that the user typed absolute, and expands a leading ~/.
func (p Place) Abs(name string) string {
	return session.Place{Dirs: state.Dirs{Home: p.Home}, Dir: p.Dir}.Resolve(name)
}

// Abbreviate writes a path below the home directory with ~.
func (p Place) Abbreviate(path string) string { return ral.AbbreviateHome(path, p.Home) }

// ConfigFile is the path of the user's own config, which need not exist.
func (p Place) ConfigFile() string { return filepath.Join(p.Config, config.FileName) }

// PromptHistory returns the path of the private file in which a front end may keep the project's prompts.
// The same path with ".old" added is for older ones.
func (p Place) PromptHistory() string {
	return session.Place{Dirs: state.Dirs{State: p.State}, Dir: p.Root}.PromptHistory()
}
