package checkpoint

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitundo"
)

// A repository that a task has only worked in goes back ref by ref, and keeps all its objects. One that the task has
// made, removed or moved goes back file by file, like any directory.

// A fate is what a task has done to a git directory as a whole.
type fate int

const (
	workedIn fate = iota
	rebuilt       // removed or moved, in whole or in part
	created
	usedSince // made or rebuilt by the task, but someone else has worked in it since
)

func fatesOf(changes []Change) map[Path]fate {
	fates := map[Path]fate{}
	var moves []Change
	sawHead := map[Path]bool{}
	for _, change := range changes {
		if change.From != "" {
			moves = append(moves, change)
		}
		if !change.Class.isGit() {
			continue
		}
		dir := change.Tree
		isHead := change.Path == dir.join("HEAD")
		switch {
		case isHead && !sawHead[dir] && change.Before.Kind == "":
			fates[dir] = created
		case (isHead || change.Path == dir.join("refs")) && change.After.Kind == "":
			fates[dir] = max(fates[dir], rebuilt)
		default:
			fates[dir] = max(fates[dir], workedIn)
		}
		sawHead[dir] = sawHead[dir] || isHead
	}
	for dir, known := range fates {
		isMoved := func(move Change) bool { return dir.isWithin(move.From) || dir.isWithin(move.Path) }
		if known == workedIn && slices.ContainsFunc(moves, isMoved) {
			fates[dir] = rebuilt
		}
	}
	return fates
}

// isForFiles reports whether a change is to be taken back as a file's.
func (c Change) isForFiles(fate fate) bool {
	switch {
	case !c.Class.isGit():
		return !c.isToSharedMemory()
	case fate == usedSince:
		return false
	case c.SameContent || (c.Before.Kind == Dir && c.After.Kind == Dir):
		return !c.Before.sameMetadata(c.After)
	case c.Class == GitHistory:
		// A log grows, but an object that has changed is damaged.
		isLog := c.Path.isWithin(c.Tree.join("logs")) || c.Path == c.Tree.join("shallow")
		return c.Before.Kind != "" && (c.After.Kind == "" || !isLog)
	case c.Class == GitOwn && fate == workedIn:
		// A git that was killed leaves its lock, which would stop the next.
		return c.Before.Kind == "" && c.After.Kind == File && c.Path.hasSuffix(".lock")
	}
	return true
}

// isGitIndex reports whether a change is to a file that git rewrites whenever it so much as looks at the work tree.
func (c Change) isGitIndex() bool { return c.Class == GitOwn && c.Path == c.Tree.join("index") }

func forFiles(changes []Change, fates map[Path]fate) (chosen []Change) {
	for _, change := range changes {
		fate := fates[change.Tree]
		if fate == created && change.Class == GitHistory {
			change.Class = GitOwn // the objects go with the repository
		}
		if change.isForFiles(fate) {
			chosen = append(chosen, change)
		}
	}
	return chosen
}

// playBackWithGit is playBack for what a task has done. It returns the git directories that go back file by file.
func (p *planner) playBackWithGit(changes []Change) (asFiles []Path) {
	fates := fatesOf(changes)
	p.playBack(forFiles(changes, fates))

	// Half a repository is worse than either whole one.
	var kept []Step
	p.model.visit("", func(s *spot, _ Path) {
		dir := s.sort.Tree
		isWhole := s.sort.Class.isGit() && (fates[dir] == created || fates[dir] == rebuilt)
		isUsed := s.Left != "" || (s.want.Kind == "" && s.seen.Kind == Dir && p.holdsOthers(s))
		if isWhole && isUsed && glance(dir.join("HEAD")).Kind == File {
			fates[dir] = usedSince
			why := verdict{Left: "someone else has worked in this repository since"}
			kept = append(kept, Step{Change: Change{Path: dir, Before: State{Kind: Dir}}, verdict: why})
		}
	})
	if len(kept) > 0 {
		p.playBack(forFiles(changes, fates))
		p.left = append(p.left, kept...)
	}
	for dir, fate := range fates {
		if fate != workedIn {
			asFiles = append(asFiles, dir)
		}
	}
	return asFiles
}

// git returns what plans and applies the steps for some git directories, which a task has written.
func (s *store) git(dirs []string) gitundo.Git {
	writable := slices.Concat(dirs, s.excluded, []string{s.root.native()})
	for _, dir := range dirs {
		// A linked work tree shares its repository's branches and objects.
		if trees := filepath.Dir(dir); filepath.Base(trees) == "worktrees" {
			writable = append(writable, filepath.Dir(trees))
		}
	}
	return gitundo.Git{
		Env:      os.Environ(),
		Scratch:  s.path("live"),
		Writable: func(path string) bool { return grant.WithinAny(path, writable) },
	}
}

func (s *store) applyGit(ctx context.Context, steps []gitundo.Step, taskID string) ([]gitundo.Step, error) {
	if len(steps) == 0 {
		return nil, nil
	}
	return s.git(gitundo.Dirs(steps)).Apply(ctx, steps, taskID)
}

// planGit returns the steps that take back some windows, but for those of the directories in except.
func (s *store) planGit(ctx context.Context, windows []window, except []Path) ([]gitundo.Step, error) {
	var changes []gitundo.Change
	var dirs []string
	for _, w := range windows {
		if slices.Contains(except, w.GitDir) {
			continue
		}
		before, err := s.openSnapshot(w.Before)
		if err != nil {
			return nil, err
		}
		after, err := s.openSnapshot(w.After)
		if err != nil {
			return nil, err
		}
		changes = append(changes, gitundo.Change{GitDir: w.GitDir.native(), Part: w.Part, Before: before, After: after})
		dirs = append(dirs, w.GitDir.native())
	}
	if len(changes) == 0 {
		return nil, nil
	}
	return s.git(slices.Compact(dirs)).Plan(ctx, changes)
}

func (s *store) openSnapshot(hash Hash) (gitundo.Snapshot, error) {
	files, err := s.blobs.readSnapshot(hash)
	opened := gitundo.Snapshot{}
	for name, content := range files {
		opened[string(name)] = func() ([]byte, error) { return s.blobs.read(content) }
	}
	return opened, err
}
