package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/worktree"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// enterWorktree makes a git worktree with the project's present files, and moves the session there.
func (s *Session) enterWorktree(ctx context.Context, gate *record.Gate, past past) error {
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
	if err := s.addWorktree(ctx, dir, branch, past); err != nil {
		// These remove nothing that has anything in it.
		os.Remove(dir)
		os.Remove(filepath.Dir(dir))
		return err
	}
	quoted := "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	s.reporter().notef("working on the branch %s; when you are done with it: git worktree remove %s", branch, quoted)

	if err := s.readyWorktree(ctx, grant.RealPath(dir), past); err != nil {
		return fmt.Errorf("%s\nTo remove what there is of the worktree: git worktree remove --force %s",
			gate.Text(err.Error()), quoted)
	}
	return nil
}

// readyWorktree brings the files that git ignores, moves the session to the worktree, and sets that up.
func (s *Session) readyWorktree(ctx context.Context, dir string, past past) error {
	c := ready.Copy{Source: s.Place.Project, Dir: dir}
	// What the user's grant hides in the project must not turn up in the worktree.
	err := s.withCopy(ctx, c, past, func(c ready.Copy) error {
		report, err := c.Fill(ctx)
		s.copyLacks = report.Lacks()
		if s.copyLacks != "" {
			s.reporter().warnf("the worktree lacks %s", s.copyLacks)
		}
		if len(report.Edited) > 0 {
			s.reporter().notef("paths to the project were made relative in the worktree's %.500s",
				strings.Join(report.Edited, ", "))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot copy the ignored files: %w", err)
	}

	// The working directory may be one that was not copied.
	rel, _ := filepath.Rel(c.Source, s.Place.Dir)
	place, err := PlaceAt(s.Place.Dirs, filepath.Join(dir, rel))
	if err != nil {
		place, err = PlaceAt(s.Place.Dirs, dir)
	}
	if err != nil {
		return err
	}
	s.Place = place
	if len(s.settings.Setup) == 0 {
		return nil
	}
	// The environment is the one that exarch was started with, also for a branch of a session in a worktree.
	c.Source = s.setup.Place.Project
	return s.withCopy(ctx, c, past, func(c ready.Copy) error { return s.setUp(ctx, c) })
}

// setUp runs the user's setup commands in a copy.
func (s *Session) setUp(ctx context.Context, c ready.Copy) error {
	env, err := s.envInCopy(ctx, c)
	if err != nil {
		return err
	}
	return c.SetUp(ctx, env, s.settings.Setup)
}

// withCopy acts on a copy under the grant that the session would have where it now is. There is nobody to ask yet.
func (s *Session) withCopy(ctx context.Context, c ready.Copy, past past, act func(ready.Copy) error) error {
	request := s.authorityRequest()
	request.before = s.termsBefore(past)
	authority, err := s.setup.openAuthority(ctx, request)
	if err != nil {
		return err
	}
	c.World = authority.World
	c.Env = authority.Env
	actErr := act(c)
	return errors.Join(actErr, authority.Close())
}

// moveEnvToCopy is for a session that works in a worktree or in a task's copy.
func (s *Session) moveEnvToCopy(ctx context.Context) (err error) {
	c := ready.Copy{World: s.Authority.World, Env: s.Authority.Env, Source: s.setup.Place.Project, Dir: s.Place.Project}
	s.Authority.Env, err = s.envInCopy(ctx, c)
	return err
}

// envInCopy keeps an environment that was made for the project from leading programs back there.
func (s *Session) envInCopy(ctx context.Context, c ready.Copy) ([]string, error) {
	env := c.Env
	if c.Source != c.Dir && c.Source != "" {
		moveEnv, err := c.Environ(ctx)
		if err != nil {
			return nil, err
		}
		env = moveEnv(env)
	}
	if s.setup.Task != nil {
		env = s.keepTasksBuildsApart(c.World, env)
	}
	return env, nil
}

// addWorktree runs git in a sandbox of its own, since git runs whatever filters the repository names.
func (s *Session) addWorktree(ctx context.Context, dir, branch string, past past) error {
	denied, err := s.deniedInProject(ctx, past)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	request := s.authorityRequest()
	request.noRules = true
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

	w := authority.World
	var addErr error
	if len(denied) > 0 {
		// Git would otherwise store those files in the repository, where any program could read them.
		w, addErr = w.Under("the session's own denials", grant.Spec{FS: &grant.FSSpec{Deny: denied}}, "")
	}
	if addErr == nil {
		addErr = worktree.Git{World: w, Env: authority.Env}.Add(ctx, s.Place.Project, dir, branch)
	}
	if err := errors.Join(addErr, authority.Close()); err != nil {
		return fmt.Errorf("cannot make a worktree (the repository needs at least one commit): %w", err)
	}
	return nil
}

// deniedInProject lists the paths in the project that the session's grant keeps from programs.
func (s *Session) deniedInProject(ctx context.Context, past past) (denied []grant.Place, err error) {
	err = s.withCopy(ctx, ready.Copy{}, past, func(c ready.Copy) error {
		for _, path := range guard.DeniedIn(c.World.Stack().Regions(), s.Place.Project) {
			denied = append(denied, grant.Place{Anchor: "absolute", Path: path})
		}
		return nil
	})
	return denied, err
}
