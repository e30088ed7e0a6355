package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/worktree"
)

// enterWorktree makes a git worktree with the project's present files, and moves the session there.
func (s *Session) enterWorktree(ctx context.Context) error {
	project := s.Place.Project
	_, err := os.Lstat(filepath.Join(project, ".git"))
	if project == "" || err != nil {
		return errors.New("--worktree needs a git repository")
	}
	if s.trust != trust.Full {
		return errors.New("--worktree writes to the repository, which is trusted read-only; run 'exarch trust --full'")
	}
	if project != s.setup.Place.Project && !s.setup.Branch {
		return nil // the resumed session has one
	}

	dir := filepath.Join(s.Place.Data, "worktrees", s.ID, filepath.Base(project))
	branch := "exarch/" + s.ID
	if err := s.addWorktree(ctx, dir, branch); err != nil {
		// These remove nothing that has anything in it.
		os.Remove(dir)
		os.Remove(filepath.Dir(dir))
		return err
	}
	quoted := "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	s.reporter().notef("working on the branch %s; when you are done with it: git worktree remove %s", branch, quoted)

	// The working directory may be one that git does not track.
	rel, _ := filepath.Rel(project, s.Place.Dir)
	place, err := PlaceAt(s.Place.Dirs, filepath.Join(dir, rel))
	if err != nil {
		place, err = PlaceAt(s.Place.Dirs, dir)
	}
	s.Place = place
	return err
}

// addWorktree runs git in a sandbox of its own, since git runs whatever filters the repository names.
func (s *Session) addWorktree(ctx context.Context, dir, branch string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	request := s.authorityRequest()
	request.flags = policy.Flags{
		Sandbox: request.flags.Sandbox,
		PassEnv: request.flags.PassEnv,
		AddDirs: []string{dir},
		Offline: true,
	}
	if s.setup.Authority.Base == "dangerous" {
		request.flags = policy.Flags{Base: "dangerous", PassEnv: request.flags.PassEnv}
	}
	authority, err := s.setup.openAuthority(ctx, request)
	if err != nil {
		return err
	}

	git := worktree.Git{World: authority.World, Env: authority.Env}
	addErr := git.Add(ctx, s.Place.Project, dir, branch)
	if err := errors.Join(addErr, authority.Close()); err != nil {
		return fmt.Errorf("cannot make a worktree (the repository needs at least one commit): %w", err)
	}
	return nil
}
