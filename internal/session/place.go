package session

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/trust"
)

// A Place is where exarch was started, and where the user's files are.
type Place struct {
	state.Dirs
	Dir     string
	Project string // empty in the home directory and above
}

// Locate finds the process's place. It evaluates nothing from the project.
func Locate() (Place, error) {
	dirs, err := state.FindDirs(os.Getenv)
	if err != nil {
		return Place{}, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return Place{}, fmt.Errorf("cannot find the working directory; change to one that exists: %w", err)
	}
	return PlaceAt(dirs, dir)
}

// PlaceAt is the place of a session that starts in dir.
func PlaceAt(dirs state.Dirs, dir string) (Place, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Place{}, err
	}
	project, _ := grant.FindProject(dir, dirs.Home)
	return Place{Dirs: dirs, Dir: dir, Project: project}, nil
}

// Root is the directory that trust belongs to, and that verification runs in.
func (p Place) Root() string { return cmp.Or(p.Project, p.Dir) }

// Sessions is where the user's records are kept.
func (p Place) Sessions() record.Sessions { return record.Sessions(filepath.Join(p.State, "sessions")) }

// Trust is where the user's trust in projects is kept.
func (p Place) Trust() trust.Store { return trust.Store(filepath.Join(p.State, "trust")) }

// RepositoryConfig is the text of the project's own config, if it has one.
func (p Place) RepositoryConfig() (string, error) {
	if p.Project == "" {
		return "", nil
	}
	return trust.ReadConfig(p.Project)
}

// An UntrustedError says that the user must decide about the project before a session can start.
type UntrustedError struct {
	Root   string
	Change string // a diff, if the repository's config is no longer the one that was accepted
}

func (e *UntrustedError) Error() string {
	if e.Change != "" {
		return fmt.Sprintf("%s has changed since you trusted %s:\n\n%s\n"+
			"Run 'exarch trust' to accept the change, or pass --trust for this run.", trust.ConfigPath, e.Root, e.Change)
	}
	return fmt.Sprintf("%s is not trusted yet, so nothing was run or sent.\n"+
		"Run 'exarch trust' to decide for this project, or pass --trust for this run.", e.Root)
}

// standing gives the trust that a run has. once is the --trust flag.
func (p Place) standing(once bool) (trust.Decision, error) {
	d, err := p.Trust().Get(p.Root())
	switch {
	case once:
		d.Level = trust.Full
		d.Config, err = p.RepositoryConfig()
		return d, err
	case err != nil, d.Level == trust.ReadOnly:
		return d, err
	case d.Level == trust.Undecided:
		return d, &UntrustedError{Root: p.Root()}
	}
	text, err := p.RepositoryConfig()
	if change := d.Change(text); err == nil && change != "" {
		err = &UntrustedError{Root: p.Root(), Change: change}
	}
	return d, err
}
