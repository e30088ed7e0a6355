// Package borrow runs git on the objects of a repository that an agent may have written. Git runs in an empty
// repository of exarch's own, so it never sees the other's config, hooks, grafts or replace refs.
package borrow

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/outside"
)

// A Program says how to run git.
type Program struct {
	// Env has the PATH on which git is looked for. Git's own variables are dropped.
	Env []string
	// Scratch is a directory that the agent cannot write.
	Scratch string
	// Writable reports whether the agent could write a real path.
	Writable func(path string) bool
}

// find returns the first git on the PATH that the agent cannot have put there.
func (p Program) find() (string, error) {
	list := os.Getenv("PATH")
	for _, pair := range p.Env {
		name, value, _ := strings.Cut(pair, "=")
		if strings.EqualFold(name, "PATH") {
			list = value
		}
	}
	// An agent that can write anywhere has nothing to gain.
	mayBePlanted := func(path string) bool { return p.Writable(path) && !p.Writable(p.Scratch) }
	if found := outside.Find("git", list, mayBePlanted); found != "" {
		return grant.RealPath(found), nil
	}
	return "", errors.New("no git is on the PATH, outside what the agent may write; install one")
}

// A Repository is empty, and has another's objects.
type Repository struct {
	Dir     string
	program string
	env     []string
}

// Open makes a repository with the objects of a git directory, whose format is "sha1" or "sha256". Close it when done.
func (p Program) Open(gitDir, objectFormat string) (*Repository, error) {
	program, err := p.find()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(p.Scratch, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(p.Scratch, "git-")
	if err != nil {
		return nil, err
	}
	r := &Repository{Dir: dir, program: program}
	for _, pair := range p.Env {
		if !strings.HasPrefix(pair, "GIT_") {
			r.env = append(r.env, pair)
		}
	}
	r.env = append(r.env, "GIT_DIR="+dir, "GIT_OBJECT_DIRECTORY="+filepath.Join(gitDir, "objects"))
	r.env = append(r.env, "GIT_CONFIG_NOSYSTEM=1", "HOME="+dir, "XDG_CONFIG_HOME="+dir)

	// The agent may have written the two caches, or they may speak of objects that have gone.
	config := "[core]\nbare = true\ncommitGraph = false\nmultiPackIndex = false\n" +
		"repositoryFormatVersion = 1\n[extensions]\nobjectFormat = " + objectFormat + "\n"
	err = errors.Join(
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
	)
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Command returns a git command that runs in the repository.
func (r *Repository) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.program, args...)
	cmd.Dir = r.Dir
	cmd.Env = r.env
	return cmd
}

// Close removes the repository.
func (r *Repository) Close() { os.RemoveAll(r.Dir) }
