// Package trust remembers how far the user trusts each project, and the
// repository config that they saw when they said so. It evaluates nothing.
package trust

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"

	"github.com/exarch-go/exarch/internal/state"
)

// Level is how far a project is trusted.
type Level string

// These are the levels, from the least trust to the most.
const (
	Undecided Level = ""
	ReadOnly  Level = "read-only" // no writes, and no repository config or skills
	Full      Level = "full"
)

// A Decision is the user's answer for one project.
type Decision struct {
	Level  Level    `json:"level"`
	Config string   `json:"config,omitempty"` // the repository config, as accepted
	Verify []string `json:"verify,omitempty"` // accepted for this project, and used if no config has any
	// Remotes are the addresses for which git may use the user's credentials. They hold none themselves.
	Remotes []string `json:"remotes,omitempty"`
}

// Change returns a diff from the accepted config to the present one, or "" if the decision stands.
func (d Decision) Change(config string) string {
	if d.Level != Full {
		return ""
	}
	return udiff.Unified("accepted", ConfigPath, d.Config, config)
}

const format = 1

// stored is the content of a project's file.
type stored struct {
	Format  int    `json:"format"`
	Project string `json:"project"`
	// Born is when the project's folder was made, by which it can be recognised after a rename.
	Born int64 `json:"born,omitempty"`
	Decision
}

// A Store is a directory with one file for each project.
type Store string

// paths returns a project's file under the key of version 0.1.0, and under today's.
func (s Store) paths(project string) (old, current string) {
	p := state.Project(project)
	return filepath.Join(string(s), p.Hash()+".json"), filepath.Join(string(s), p.Key()+".json")
}

func decisionFile(path string) state.File {
	return state.File{Path: path, Version: format, Remedy: "decide again with 'exarch trust --full' or '--read-only'"}
}

// Get returns the decision for a project, given by its real path.
func (s Store) Get(project string) (Decision, error) {
	old, current := s.paths(project)
	decision, err := readDecision(state.Migrate(old, current), project)
	if err != nil || decision.Level != Full {
		return decision, err
	}
	// A file under the old key as well means that the user has also decided in version 0.1.0. The lesser trust wins.
	other, err := readDecision(old, project)
	if err != nil || other.Level == ReadOnly {
		return other, err
	}
	return decision, nil
}

func readDecision(path, project string) (Decision, error) {
	file := decisionFile(path)
	var saved stored
	err := file.Read(&saved)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Decision{}, nil
	case errors.Is(err, state.ErrNewer):
		return Decision{}, fmt.Errorf("%w, or decide again with 'exarch trust --full'", err)
	case err != nil:
		return Decision{}, err
	case saved.Level != Full && saved.Level != ReadOnly:
		return Decision{}, file.Damaged()
	case saved.Project != asStored(project):
		return Decision{}, nil // a key has only part of the hash, so it does not prove whose the file is
	}
	return saved.Decision, nil
}

// asStored returns a path as it comes back from JSON, where each byte that is not UTF-8 becomes U+FFFD.
func asStored(path string) string { return string([]rune(path)) }

// Set replaces a project's decision. Undecided forgets it.
func (s Store) Set(project string, d Decision) error {
	old, current := s.paths(project)
	if d.Level == Undecided {
		// The old file goes first, so that no other process can move it into the other's place.
		if err := removeIfPresent(old); err != nil {
			return err
		}
		return removeIfPresent(current)
	}
	state.Migrate(old, current) // likewise
	saved := stored{Format: format, Project: project, Born: birthOf(project), Decision: d}
	if err := decisionFile(current).Write(saved); err != nil {
		return err
	}
	return removeIfPresent(old)
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
