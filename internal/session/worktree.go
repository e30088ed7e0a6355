package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/worktree"
)

// enterWorktree makes a git worktree with the project's present files, and moves the session there.
func (s *Session) enterWorktree(ctx context.Context, level trust.Level) (err error) {
	project := s.place.Project
	if _, err := os.Lstat(filepath.Join(project, ".git")); project == "" || err != nil {
		return errors.New("--worktree needs a git repository")
	}
	if level != trust.Full {
		return errors.New("--worktree writes to the repository, which is trusted read-only; run 'exarch trust --full'")
	}
	if s.place.Project != s.opts.Place.Project && !s.opts.Branch {
		return nil // the resumed session has one
	}
	dir := filepath.Join(s.place.Data, "worktrees", s.ID, filepath.Base(project))
	branch := "exarch/" + s.ID
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			os.Remove(dir) // only if it is empty
			os.Remove(filepath.Dir(dir))
		}
	}()
	// Git runs whatever filters the repository names, so it gets a sandbox of its own.
	options := s.authorityOptions(level)
	options.Flags = policy.Flags{Sandbox: options.Sandbox, AddDirs: []string{dir}, Offline: true}
	options.Before = policy.Terms{}
	if s.opts.Authority.Base == "dangerous" {
		options.Flags = policy.Flags{Base: "dangerous"}
	}
	setup, err := policy.Open(ctx, options)
	if err != nil {
		return err
	}
	err = worktree.Git{World: setup.World, Env: setup.Env}.Add(ctx, project, dir, branch)
	err = errors.Join(err, setup.Close())
	if err != nil {
		return fmt.Errorf("cannot make a worktree (the repository needs at least one commit): %w", err)
	}
	rel, _ := filepath.Rel(project, s.place.Dir)
	place, err := PlaceAt(s.place.Dirs, filepath.Join(dir, rel))
	if err != nil {
		place, err = PlaceAt(s.place.Dirs, dir)
	}
	s.place = place
	quoted := "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	s.report(&event.Notice{Text: fmt.Sprintf("working on the branch %s; when you are done with it: git worktree remove %s", branch, quoted)})
	return err
}
