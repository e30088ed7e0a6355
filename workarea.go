package exarch

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// A WorkArea is a private directory for projects that are only temporary, such as those of a benchmark.
// Each project is a folder directly in it. If the process is killed, SweepWorkAreas removes it later.
type WorkArea struct {
	Dir string

	dirs  state.Dirs
	lease *state.Lease
}

func workAreasIn(dirs state.Dirs) string { return filepath.Join(dirs.Data, "bench") }

// NewWorkArea makes an empty work area, which the caller must remove.
func (s *Setup) NewWorkArea() (*WorkArea, error) {
	if s.inner.Place.Home == "" {
		return nil, session.ErrNoHome
	}
	dirs := s.inner.Place.Dirs
	if err := os.MkdirAll(workAreasIn(dirs), 0o700); err != nil {
		return nil, err
	}
	// The lease comes before the directory, so that no sweep finds the directory unowned.
	area, err := leaseWorkArea(dirs, NewID())
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(area.Dir, 0o700); err != nil {
		return nil, errors.Join(err, area.lease.Remove())
	}
	return area, nil
}

func leaseWorkArea(dirs state.Dirs, name string) (*WorkArea, error) {
	parent, err := filepath.EvalSymlinks(workAreasIn(dirs))
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(parent, name)
	lease, err := state.Acquire(dir + ".lock")
	if err != nil {
		return nil, err
	}
	return &WorkArea{Dir: dir, dirs: dirs, lease: lease}, nil
}

// SweepWorkAreas removes the work areas of processes that were killed. getenv finds the user's folders.
func SweepWorkAreas(getenv func(name string) string) {
	dirs, err := state.FindDirs(getenv)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(workAreasIn(dirs))
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if area, err := leaseWorkArea(dirs, entry.Name()); err == nil {
			area.Remove() // what is left is tried again by the next sweep
		}
	}
}

// RemoveAll removes a path in the area, even if a program has made its folders read-only.
func (a *WorkArea) RemoveAll(path string) error { return guard.RemoveTree(path) }

// Remove deletes the area, with the caches, notes and checkpoints of its projects. Their records stay.
func (a *WorkArea) Remove() (err error) {
	entries, _ := os.ReadDir(a.Dir)
	for _, entry := range entries {
		if entry.IsDir() {
			project := session.Place{Dirs: a.dirs, Project: filepath.Join(a.Dir, entry.Name())}
			err = errors.Join(err, project.Forget())
		}
	}
	err = errors.Join(err, guard.RemoveTree(a.Dir))
	return errors.Join(err, a.lease.Remove())
}
