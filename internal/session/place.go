package session

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/verdict"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Place is where exarch was started, and where the user's files are.
type Place struct {
	state.Dirs
	Dir     string
	Project string // empty in the home directory and above
	// In a background task, Original is the user's project and Copy is where the task's files are stored.
	// Project is then one of the two: the first, if the copy is mounted there.
	Original, Copy string
}

// PlaceAt returns the place of a session that starts in dir. It evaluates nothing from the project.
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

// Resolve makes a path that the user typed absolute.
func (p Place) Resolve(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(p.Home, rest)
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(p.Dir, name)
}

func (p Place) workspaceOptions(w world.World) workspace.Options {
	return workspace.Options{
		World:      w,
		Project:    p.Project,
		Original:   p.Original,
		Copy:       p.Copy,
		Home:       p.Home,
		ConfigHome: p.ConfigHome,
		Config:     p.Config,
		Claude:     p.Claude,
		Codex:      p.Codex,
		State:      p.State,
		Cache:      p.Cache,
	}
}

// Forget removes the caches, notes and checkpoints of a project that was only temporary. Its records stay.
func (p Place) Forget() (err error) {
	for _, path := range p.kept() {
		err = errors.Join(err, guard.RemoveTree(path))
	}
	return err
}

// kept lists what is kept for the project in exarch's cache and state directories, but for its records and its trust.
func (p Place) kept() []string {
	kept := slices.Concat(workspace.Kept(p.workspaceOptions(nil)), policy.Kept(p.Cache, p.State, p.Project))
	return append(kept, verdict.MemoryDir(p.Cache, p.Project))
}

// PromptHistory returns the path of the file that keeps the project's prompts.
// It first moves one that has the name from version 0.1.0.
func (p Place) PromptHistory() string {
	const oldHashLength = 16
	project := state.Project(p.Root())
	old := filepath.Join(p.State, "history", project.Hash()[:oldHashLength]+".jsonl")
	current := filepath.Join(p.State, "history", project.Key()+".jsonl")
	state.Migrate(old+".old", current+".old")
	return state.Migrate(old, current)
}
