package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// A site is the directory of one task. Git runs unconfined, so once the agent has been
// at work it takes its settings only from base, which no sandbox can reach.
type site struct {
	dirs state.Dirs
	dir  string
	lock *flock.Flock
}

func (s *site) base() string    { return filepath.Join(s.dir, "base.git") }
func (s *site) work() string    { return filepath.Join(s.dir, "work") }
func (s *site) grading() string { return filepath.Join(s.dir, "grading") }

func sitesIn(dirs state.Dirs) string { return filepath.Join(dirs.Data, "bench") }

func newSite(dirs state.Dirs, name string) (*site, error) {
	parent := sitesIn(dirs)
	err := os.MkdirAll(parent, 0o700)
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return nil, err
	}
	// The lock is beside the directory and comes first, so that no sweep finds the directory unowned.
	s := &site{dirs: dirs, dir: filepath.Join(parent, name)}
	s.lock = flock.New(s.dir + ".lock")
	if free, err := s.lock.TryLock(); !free {
		return nil, cmp.Or(err, fs.ErrExist)
	}
	return s, os.MkdirAll(s.dir, 0o700)
}

// Sweep removes the sites of runs that were killed.
func Sweep(dirs state.Dirs) {
	entries, _ := os.ReadDir(sitesIn(dirs))
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if s, err := newSite(dirs, entry.Name()); err == nil {
			s.remove()
		}
	}
}

func (s *site) remove() error {
	defer s.lock.Unlock()
	var err error
	for _, project := range []string{s.work(), s.grading()} {
		err = errors.Join(err, session.Place{Dirs: s.dirs, Project: project}.Forget())
	}
	return errors.Join(err, guard.RemoveTree(s.dir), os.Remove(s.lock.Path()))
}

// git has none of the user's settings, but for a fetch, which may need their proxy or credentials.
func git(ctx context.Context, dir, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") && !strings.HasPrefix(pair, "GIT_SS") })
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GIT_LITERAL_PATHSPECS=1",
		"GIT_AUTHOR_NAME=exarch", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=exarch", "GIT_COMMITTER_EMAIL=")
	if args[0] != "fetch" {
		cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "XDG_CONFIG_HOME="+os.DevNull)
	}
	var stderr bytes.Buffer
	cmd.Dir = dir
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return string(output), nil
}

func gitAll(ctx context.Context, dir string, commands ...[]string) error {
	for _, args := range commands {
		if _, err := git(ctx, dir, "", args...); err != nil {
			return err
		}
	}
	return nil
}

// prepare makes the agent's repository. It has one commit, so the future of the source is not in it.
func (s *site) prepare(ctx context.Context, task Task) error {
	err := gitAll(ctx, s.dir, []string{"init", "-q", "-b", "main", s.work()})
	if err == nil && task.Repo != "" {
		err = gitAll(ctx, s.work(),
			[]string{"fetch", "-q", "--depth=1", "--no-tags", "--", task.Repo, cmp.Or(task.Commit, "HEAD")},
			[]string{"read-tree", "--reset", "-u", "FETCH_HEAD"})
	}
	if err == nil {
		err = write(s.work(), task.Files)
	}
	if err != nil {
		return err
	}
	err = gitAll(ctx, s.work(), []string{"add", "-f", "."}, []string{"commit", "-q", "-m", "Start"},
		[]string{"clone", "-q", "--bare", "--no-local", ".", s.base()})
	os.Remove(filepath.Join(s.work(), ".git", "FETCH_HEAD")) // it says where the source is
	return err
}

// patch is what the agent changed, but for files that git ignores.
func (s *site) patch(ctx context.Context) (string, error) {
	err := filepath.WalkDir(s.work(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !isGitDir(entry.Name()) {
			return nil
		} else if err := guard.RemoveTree(path); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		return "", err
	}
	at := func(args ...string) []string {
		return append([]string{"--git-dir", s.base(), "--work-tree", s.work()}, args...)
	}
	if err := gitAll(ctx, s.work(), at("read-tree", "HEAD"), at("add", "-A")); err != nil {
		return "", err
	}
	return git(ctx, s.work(), "", at("diff", "--cached", "--binary", "--no-renames", "HEAD")...)
}

// stage makes a fresh copy with a patch, and over that the task's own tests.
func (s *site) stage(ctx context.Context, task Task, patch string) error {
	dir := s.grading()
	if err := guard.RemoveTree(dir); err != nil {
		return err
	}
	if err := gitAll(ctx, s.dir, []string{"clone", "-q", "--no-local", s.base(), dir}); err != nil {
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
	return write(dir, task.Hidden)
}

// applyToOriginals patches files as they were committed, whatever has been done to them since.
func applyToOriginals(ctx context.Context, dir, patch string) error {
	if _, err := git(ctx, dir, patch, "apply", "--cached", "--whitespace=nowarn"); err != nil {
		return fmt.Errorf("test_patch: %w", err)
	}
	kept, err := git(ctx, dir, "", "diff", "--cached", "--name-only", "--no-renames", "-z", "--diff-filter=d")
	if err == nil {
		_, err = git(ctx, dir, kept, "checkout-index", "-f", "-z", "--stdin")
	}
	if err != nil {
		return err
	}
	gone, err := git(ctx, dir, "", "diff", "--cached", "--name-only", "--no-renames", "-z", "--diff-filter=D")
	if err != nil || gone == "" {
		return err
	}
	return gitAll(ctx, dir, append([]string{"clean", "-qfx", "--"}, strings.Split(strings.TrimSuffix(gone, "\x00"), "\x00")...))
}

// write puts files in place of whatever is there, and follows no link out of dir.
func write(dir string, files Files) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for path, text := range files {
		mode := fs.FileMode(0o644)
		if strings.HasPrefix(string(text), "#!") {
			mode = 0o755
		}
		if err := cmp.Or(root.MkdirAll(filepath.Dir(path), 0o755), root.RemoveAll(path), root.WriteFile(path, []byte(text), mode)); err != nil {
			return err
		}
	}
	return nil
}
