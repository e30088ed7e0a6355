package bench

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch"
)

// A site is the directories of one task. Git runs unconfined, so once the agent has been
// at work it takes its settings only from base, which no sandbox can reach.
type site struct{ area *exarch.WorkArea }

func (s site) path(name string) string { return filepath.Join(s.area.Dir, name) }

// base is a bare copy of the repository as the task starts.
func (s site) base() string { return s.path("base.git") }

// work is the agent's repository.
func (s site) work() string { return s.path("work") }

// grading is the repository that the hidden tests run in.
func (s site) grading() string { return s.path("grading") }

// prepare makes the agent's repository. It has one commit, so the future of the source is not in it.
func (s site) prepare(ctx context.Context, task Task) error {
	if _, err := git(ctx, s.area.Dir, "", "init", "-q", "-b", "main", s.work()); err != nil {
		return err
	}
	if task.Repo != "" {
		if err := s.fetch(ctx, task); err != nil {
			return err
		}
	}
	if err := writeFiles(s.work(), task.Files); err != nil {
		return err
	}
	return gitAll(ctx, s.work(),
		[]string{"add", "-f", "."},
		[]string{"commit", "-q", "-m", "Start"},
		[]string{"clone", "-q", "--bare", "--no-local", ".", s.base()},
	)
}

// fetch puts the files of the task's commit in the agent's repository.
func (s site) fetch(ctx context.Context, task Task) error {
	// This file would tell the agent where the source is.
	defer os.Remove(filepath.Join(s.work(), ".git", "FETCH_HEAD"))
	return gitAll(ctx, s.work(),
		[]string{"fetch", "-q", "--depth=1", "--no-tags", "--", task.Repo, cmp.Or(task.Commit, "HEAD")},
		[]string{"read-tree", "--reset", "-u", "FETCH_HEAD"},
	)
}

// patch returns what the agent changed, but for files that git ignores.
func (s site) patch(ctx context.Context) (string, error) {
	if err := s.removeGitDirs(); err != nil {
		return "", err
	}
	fromBase := func(args ...string) []string {
		return append([]string{"--git-dir", s.base(), "--work-tree", s.work()}, args...)
	}
	if err := gitAll(ctx, s.work(), fromBase("read-tree", "HEAD"), fromBase("add", "-A")); err != nil {
		return "", err
	}
	return git(ctx, s.work(), "", fromBase("diff", "--cached", "--binary", "--no-renames", "HEAD")...)
}

// removeGitDirs removes every .git that the agent could have written, so that git obeys none of them.
func (s site) removeGitDirs() error {
	return filepath.WalkDir(s.work(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !isGitDir(entry.Name()) {
			return nil
		}
		if err := s.area.RemoveAll(path); err != nil {
			return err
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

// prepareGrading makes a fresh copy with a patch, and over that the task's own tests.
func (s site) prepareGrading(ctx context.Context, task Task, patch string) error {
	dir := s.grading()
	if err := s.area.RemoveAll(dir); err != nil {
		return err
	}
	if _, err := git(ctx, s.area.Dir, "", "clone", "-q", "--no-local", s.base(), dir); err != nil {
		return err
	}
	if patch != "" {
		if _, err := git(ctx, dir, patch, "apply", "--whitespace=nowarn"); err != nil {
			return err
		}
	}
	if task.TestPatch != "" {
		if err := applyToOriginals(ctx, dir, task.TestPatch); err != nil {
			return err
		}
	}
	return writeFiles(dir, task.Hidden)
}

// applyToOriginals patches files as they were committed, whatever has been done to them since.
// It patches the index, and then makes the files that this touched match it.
func applyToOriginals(ctx context.Context, dir, patch string) error {
	if _, err := git(ctx, dir, patch, "apply", "--cached", "--whitespace=nowarn"); err != nil {
		return fmt.Errorf("test_patch: %w", err)
	}
	// listPatched ends each name with a NUL.
	listPatched := func(filter string) (string, error) {
		return git(ctx, dir, "", "diff", "--cached", "--name-only", "--no-renames", "-z", "--diff-filter="+filter)
	}

	notDeleted, err := listPatched("d")
	if err != nil {
		return err
	}
	if _, err := git(ctx, dir, notDeleted, "checkout-index", "-f", "-z", "--stdin"); err != nil {
		return err
	}

	deleted, err := listPatched("D")
	if err != nil || deleted == "" {
		return err
	}
	names := strings.Split(strings.TrimSuffix(deleted, "\x00"), "\x00")
	return gitAll(ctx, dir, append([]string{"clean", "-qfx", "--"}, names...))
}

// writeFiles puts files in place of whatever is there, and follows no link out of dir.
func writeFiles(dir string, files Files) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for path, text := range files {
		if err := replaceFile(root, path, string(text)); err != nil {
			return err
		}
	}
	return nil
}

// replaceFile makes a script executable.
func replaceFile(root *os.Root, path, text string) error {
	if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := root.RemoveAll(path); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	return root.WriteFile(path, []byte(text), mode)
}
