package objects

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Program says how to run git.
type Program struct {
	Env []string
	// Scratch is a directory that the task cannot write.
	Scratch string
	// Writable reports whether the task could write a real path.
	Writable func(path string) bool
}

// find returns the first git on the PATH that the task could not have put there.
func (p Program) find() (string, error) {
	list := os.Getenv("PATH")
	for _, pair := range p.Env {
		if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(name, "PATH") {
			list = value
		}
	}
	for _, dir := range filepath.SplitList(list) {
		found, err := exec.LookPath(filepath.Join(dir, "git"))
		if err != nil || !filepath.IsAbs(dir) {
			continue
		}
		realDir, dirErr := filepath.EvalSymlinks(dir)
		real, err := filepath.EvalSymlinks(found)
		if dirErr != nil || err != nil {
			continue
		}
		// A task that could write anywhere has nothing to gain.
		if p.Writable(p.Scratch) || !(p.Writable(realDir) || p.Writable(real)) {
			return found, nil
		}
	}
	return "", errors.New("no git is on the PATH, outside what the task could write; install one")
}

// run runs git in a new, empty repository that borrows the store's objects, and returns its output.
func (s Store) run(ctx context.Context, input []string, args ...string) (string, error) {
	git, err := s.Git.find()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(s.Git.Scratch, "git-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := s.initialise(dir); err != nil {
		return "", err
	}

	cmd := exec.CommandContext(ctx, git, args...)
	cmd.Dir = dir
	for _, pair := range s.Git.Env {
		if !strings.HasPrefix(pair, "GIT_") {
			cmd.Env = append(cmd.Env, pair)
		}
	}
	cmd.Env = append(cmd.Env, "GIT_DIR="+dir, "GIT_OBJECT_DIRECTORY="+filepath.Join(s.Dir.Path, "objects"))
	cmd.Env = append(cmd.Env, "GIT_CONFIG_NOSYSTEM=1", "HOME="+dir, "XDG_CONFIG_HOME="+dir, "GIT_FLUSH=0")
	if len(input) > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(input, "\n") + "\n")
	}
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		first, _, _ := strings.Cut(complaints.String(), "\n")
		return "", fmt.Errorf("git %s could not read the objects: %w: %q", args[0], err, first)
	}
	return string(output), nil
}

func (s Store) initialise(dir string) error {
	// The two caches may speak of objects that have gone.
	config := "[core]\nbare = true\ncommitGraph = false\nmultiPackIndex = false\n"
	if s.IDSize == sha256.Size {
		config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	err := errors.Join(
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
	)
	// A shallow clone lists the commits whose parents it lacks.
	if shallow, _ := s.Dir.Read("shallow"); len(shallow) > 0 {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "shallow"), shallow, 0o600))
	}
	return err
}
