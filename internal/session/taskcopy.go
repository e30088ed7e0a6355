package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// enterTaskCopy moves a background task's session to its copy of the project, which it first makes if need be.
func (s *Session) enterTaskCopy(ctx context.Context) error {
	folder := s.setup.Task
	made := filepath.Join(folder.Private, "copied")
	if !state.Exists(made) {
		if err := s.makeTaskCopy(ctx); err != nil {
			return fmt.Errorf("cannot copy the project: %w", err)
		}
		if err := os.WriteFile(made, nil, 0o600); err != nil {
			return err
		}
	}
	rel, _ := filepath.Rel(folder.Project, s.setup.Place.Dir)
	place, err := PlaceAt(s.Place.Dirs, filepath.Join(folder.Tree(), rel))
	s.Place = place
	return err
}

func (s *Session) makeTaskCopy(ctx context.Context) error {
	folder := s.setup.Task
	if err := errors.Join(guard.RemoveTree(folder.Work), os.MkdirAll(folder.Tree(), 0o700)); err != nil {
		return err
	}
	request := s.authorityRequest()
	request.flags.AddDirs = append([]string{folder.Tree()}, request.flags.AddDirs...)
	request.flags.Ask = nil
	authority, err := s.setup.openAuthority(ctx, request)
	if err != nil {
		return err
	}
	dir := grant.RealPath(folder.Tree())
	c := ready.Copy{World: authority.World, Env: authority.Env, Source: folder.Project, Dir: dir}
	_, err = c.Make(ctx)
	return errors.Join(err, authority.Close())
}

// RemoveTaskCopy removes a task's copy, and all that was kept for it alone. The caller holds the task's lease.
func (s *Setup) RemoveTaskCopy(folder tasks.Folder) error {
	copied := Place{Dirs: s.Place.Dirs, Project: grant.RealPath(folder.Tree())}
	return errors.Join(copied.Forget(), guard.RemoveTree(folder.Work))
}
