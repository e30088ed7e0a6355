package landing

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/walk"
)

// A Journal makes some changes to a tree, all or none, and stays on disk until it is closed.
//
// Each new version is first written under a spare name. It then trades places with the old, which is checked only
// after that, so an edit of the user's is never overwritten: it is found under the spare name, and all is put back.
// Since no step destroys anything, the files themselves show how far a killed process had got.
type Journal struct {
	entry
	dir string
	// Kept are the files in which edits of the user's have been put aside, since they did not merge.
	Kept []string
}

// An entry is what is stored of a journal.
type entry struct {
	// Task is the id of the task whose work it is.
	Task  string
	Root  string
	Phase phase
	Steps []step
	// NewDirs are the directories to make, the outermost first.
	NewDirs []string
	// Git is nil unless there is a commit. Moving its ref is the point of no return.
	Git *gitundo.Advance
}

type phase int

const (
	untouched phase = iota // the tree is as it was, but for files with spare names
	swapping               // those are all whole
	applied
)

// A step is a change, with the name for whichever version is not in place.
type step struct {
	Change
	Spare string
	// ReplacesDir says that a directory is there, which the other steps empty.
	ReplacesDir bool
}

func (s step) spareDir() string  { return s.Spare + "-dir" }
func (s step) spareLink() string { return s.Spare + "-old" }

func journalPath(dir string) string { return filepath.Join(dir, "journal") }

// ErrEdited says that the tree was edited while the changes were being made, so none was.
var ErrEdited = errors.New("it has been changed meanwhile")

// NewJournal lays out some changes to the tree at root. It writes nothing yet. The versions that the changes replace
// must be stored in dir, as Merge leaves them. Git may be nil.
func NewJournal(dir, task, root string, changes []Change, git *gitundo.Advance) *Journal {
	j := &Journal{dir: dir, entry: entry{Task: task, Root: root, Git: git}}
	prefix := ".exarch-" + strings.ToLower(rand.Text()[:8])
	becomesFile := map[string]bool{}
	isNewDir := map[string]bool{}
	for _, c := range changes {
		becomesFile[c.Path] = c.After.Exists
	}
	for i, c := range changes {
		// A spare name is as near as it can be, so that the file is on the same disk and inherits the same rights.
		home := "."
		for _, parent := range walk.Parents(c.Path) {
			if home == path.Dir(parent) && !becomesFile[parent] && j.isDir(parent) {
				home = parent
			} else if c.After.Exists && !isNewDir[parent] {
				isNewDir[parent] = true
				j.NewDirs = append(j.NewDirs, parent)
			}
		}
		spare := path.Join(home, fmt.Sprint(prefix, "-", i))
		j.Steps = append(j.Steps, step{Change: c, Spare: spare, ReplacesDir: c.After.Exists && j.isDir(c.Path)})
	}
	return j
}

// HasJournal reports whether a directory has a journal that has not been closed.
func HasJournal(dir string) bool { return state.Exists(journalPath(dir)) }

// OpenJournal returns the journal that a killed process has left in a directory, or nil.
func OpenJournal(dir string) (*Journal, error) {
	j := &Journal{dir: dir}
	err := readList(journalPath(dir), &j.entry)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for i := range j.Steps {
		j.Steps[i].Before.packDir = dir
		j.Steps[i].After.packDir = dir
	}
	return j, err
}

// enter notes a phase, and waits for the disk.
func (j *Journal) enter(next phase) error {
	noted := j.entry
	noted.Phase = next
	if err := writeList(journalPath(j.dir), &noted); err != nil {
		return err
	}
	j.Phase = next
	return nil
}

// IsApplied reports whether the tree has the changes.
func (j *Journal) IsApplied() bool { return j.Phase == applied }

// Close forgets the journal, unless the tree is left half changed.
func (j *Journal) Close() error {
	if j.Phase == swapping || !HasJournal(j.dir) {
		return nil
	}
	return os.Remove(journalPath(j.dir))
}

// Touched lists the real paths at which the journal may make or remove something that lasts.
func (j *Journal) Touched() (paths []string) {
	isListed := map[string]bool{}
	for _, dir := range j.NewDirs {
		isListed[dir] = true
	}
	for _, s := range j.Steps {
		isListed[s.Path] = true
		if !s.After.Exists {
			for _, parent := range walk.Parents(s.Path) {
				isListed[parent] = true
			}
		}
	}
	for _, rel := range slices.SortedFunc(maps.Keys(isListed), walk.Compare) {
		paths = append(paths, j.real(rel))
	}
	if j.Git != nil {
		paths = append(paths, j.Git.Files()...)
	}
	return paths
}

func (j *Journal) real(rel string) string { return join(j.Root, rel) }

func (j *Journal) exists(rel string) bool {
	_, err := nolinks.Lstat(j.real(rel))
	return err == nil
}

func (j *Journal) isDir(rel string) bool {
	info, err := nolinks.Lstat(j.real(rel))
	return err == nil && info.IsDir()
}

// holds reports whether a version is what is at a path.
func (j *Journal) holds(rel string, version File) bool {
	now, err := look(j.real(rel))
	return err == nil && now.Same(version)
}

// projectDir is where a project's landings keep their journal and their locks.
func projectDir(dirs state.Dirs, project string) string {
	return filepath.Join(dirs.State, "landings", state.Project(project).Key())
}

// HoldFiles waits until nobody is changing the project's files for a landing, or reading them for a base.
func HoldFiles(ctx context.Context, dirs state.Dirs, project string) (*state.Lease, error) {
	return state.File{Path: filepath.Join(projectDir(dirs, project), "files")}.Lock(ctx)
}

// AttemptDir has the journal of the landing that is under way in a project, and the versions that it needs.
func AttemptDir(dirs state.Dirs, project string) string {
	return filepath.Join(projectDir(dirs, project), "attempt")
}

// TakeTurn waits until no other task is landing in the project. It first calls onWait, if it has to wait.
func TakeTurn(ctx context.Context, dirs state.Dirs, project string, onWait func()) (*state.Lease, error) {
	turn := state.File{Path: filepath.Join(projectDir(dirs, project), "turn")}
	if state.Held(turn.Path + ".lock") {
		onWait()
	}
	return turn.Lock(ctx)
}
