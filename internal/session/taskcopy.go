package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// This file gives a background task's session its copy of the project. taskoverlay.go has what only an overlay needs.

// TaskCopy returns a task's copy of the project, which need not have been made.
func TaskCopy(dirs state.Dirs, folder tasks.Folder) ready.Lasting {
	tree := filepath.Join(grant.RealPath(folder.Work), filepath.Base(folder.Tree()))
	return ready.Lasting{Source: folder.Project, Tree: tree, Cache: grant.RealPath(dirs.Cache)}
}

// enterTaskCopy moves the session to its task's copy. It first does whatever is left of making that.
func (s *Session) enterTaskCopy(ctx context.Context, gate *record.Gate, past past) error {
	base, err := landing.Open(*s.setup.Task)
	if err != nil {
		return err
	}
	lasting := TaskCopy(s.Place.Dirs, *s.setup.Task)
	layout, err := s.prepareTaskCopy(ctx, lasting, base, past)
	if err != nil {
		return fmt.Errorf("cannot copy the project: %w", err)
	}

	s.taskCopy = policy.Copy{Original: lasting.Source, Tree: lasting.Tree, Objects: layout.Objects}
	_, gitDirs := grant.FindProject(lasting.Source, s.Place.Home)
	s.taskCopy.Protected = append(gitDirs, lasting.Source, lasting.Own())
	s.copyLacks = ready.Report{Gaps: layout.Gaps}.Lacks()
	root := lasting.Tree
	if layout.IsOverlay() {
		root = lasting.Source
		gate.Prepare() // which is to learn the original's secrets
		if err := s.mountTaskCopy(lasting, layout); err != nil {
			return err
		}
	}
	if err := s.moveToTaskCopy(root); err != nil || base.IsSettled {
		return err
	}

	s.describeTaskCopy(layout)
	if err := s.setUpTaskCopy(ctx, lasting, layout, past); err != nil {
		return errors.New(gate.Text(err.Error()))
	}
	return base.Settle(ctx)
}

// prepareTaskCopy makes the copy, unless an agent may have worked in it. Then it only mends what a cache has lost.
func (s *Session) prepareTaskCopy(
	ctx context.Context, lasting ready.Lasting, base *landing.Base, past past,
) (*ready.Layout, error) {
	request := ready.LastingRequest{
		Ignored: base.Others,
		Edits:   func() ([]ready.Edit, error) { return base.Edits(ctx, lasting.Tree) },
	}
	if !base.IsSettled {
		err := s.withCopy(ctx, ready.Copy{}, past, func(c ready.Copy) error {
			request.World = c.World
			request.MayOverlay = s.mayOverlay(c.World)
			return lasting.Make(ctx, request)
		})
		if err != nil {
			return nil, err
		}
		return lasting.Layout()
	}

	layout, err := lasting.Layout()
	if errors.Is(err, fs.ErrNotExist) || !state.Exists(lasting.Tree) {
		return nil, fmt.Errorf("the task's files have been removed from %s; put them back, or drop the task",
			filepath.Dir(lasting.Tree))
	}
	if err != nil || !layout.IsOverlay() {
		return layout, err
	}
	if isIntact, err := lasting.IsIntact(ctx, layout); isIntact || err != nil {
		return layout, err
	}
	s.reporter().warnf("the cache has lost the task's ignored files, so those that it had not changed " +
		"are now as the project has them")
	return layout, s.withCopy(ctx, ready.Copy{}, past, func(c ready.Copy) error {
		request.World = c.World
		return lasting.ReplaceSnapshot(ctx, request, layout)
	})
}

// moveToTaskCopy gives the session the place below root that stands for the one in which the task was started.
func (s *Session) moveToTaskCopy(root string) error {
	rel, _ := filepath.Rel(s.taskCopy.Original, s.setup.Place.Dir)
	place, err := PlaceAt(s.Place.Dirs, filepath.Join(root, rel))
	if err != nil || place.Project != root {
		// The working directory may not have been copied, or the agent may have removed it.
		place, err = PlaceAt(s.Place.Dirs, root)
	}
	if err != nil {
		return err
	}
	if place.Project != root {
		return fmt.Errorf("the task's copy at %s would count as part of the repository at %s; "+
			"run 'git init' in the project, or set XDG_DATA_HOME to a folder outside that", root, place.Project)
	}
	place.Original = s.taskCopy.Original
	place.Copy = s.taskCopy.Tree
	s.Place = place
	return nil
}

func (s *Session) describeTaskCopy(layout *ready.Layout) {
	if s.copyLacks != "" {
		s.reporter().warnf("the task's copy lacks %s", s.copyLacks)
	}
	if len(layout.Edited) > 0 {
		s.reporter().notef("paths to the project were made relative in the task's %.500s",
			strings.Join(layout.Edited, ", "))
	}
}

// setUpTaskCopy runs the user's setup commands.
func (s *Session) setUpTaskCopy(ctx context.Context, lasting ready.Lasting, layout *ready.Layout, past past) error {
	if len(s.settings.Setup) == 0 {
		return nil
	}
	c := ready.Copy{Source: lasting.Source, Dir: s.Place.Project}
	err := s.withCopy(ctx, c, past, func(c ready.Copy) error { return s.setUp(ctx, c) })
	if err != nil {
		return err
	}
	return lasting.Finish(layout)
}

// keepTasksBuildsApart returns an environment in which the task shares the project's caches, but not its build output.
func (s *Session) keepTasksBuildsApart(w *guard.World, env []string) []string {
	own := taskBuilds(w.Frame.BuildCache, s.ID)
	if w.Stack().Verdict(grant.Write, own) != grant.Allow {
		own = w.TempDir()
	}
	env = ready.KeepBuildsApart(env, s.Place.Project, own)
	shared := []string{filepath.Join(w.Frame.BuildCache, "maven"), filepath.Join(s.Place.Home, ".m2", "repository")}
	return ready.KeepMavenApart(env, own, shared)
}

// taskBuilds is where a task has the build output that tools keep outside a project.
func taskBuilds(buildCache, id string) string { return filepath.Join(buildCache, "tasks", id) }

// keptForTask lists what is kept for one task alone, beside its copy and its record.
func keptForTask(dirs state.Dirs, folder tasks.Folder) []string {
	lasting := TaskCopy(dirs, folder)
	buildCache := policy.BuildCache(lasting.Cache, folder.Project)
	own := Place{Dirs: dirs, Project: lasting.Tree}
	builds := []string{taskBuilds(buildCache, folder.ID), childTrees(buildCache, folder.ID)}
	// An agent may have put a link on the way to these.
	builds = slices.DeleteFunc(builds, func(dir string) bool { return grant.RealPath(dir) != dir })
	return append(own.kept(), builds...)
}

// TaskDiskUse returns about how many bytes removing a task's copy would free. It looks at every file.
func TaskDiskUse(dirs state.Dirs, folder tasks.Folder) int64 {
	return ready.DiskUse(append(keptForTask(dirs, folder), folder.Work)...)
}

// RemoveTaskCopy removes a task's copy, and all that was kept for it alone. The caller holds the task's lease.
func (s *Setup) RemoveTaskCopy(folder tasks.Folder) (err error) {
	lasting := TaskCopy(s.Place.Dirs, folder)
	for _, path := range keptForTask(s.Place.Dirs, folder) {
		err = errors.Join(err, guard.RemoveTree(path))
	}
	os.Remove(policy.Snapshot(lasting.Cache, lasting.Tree) + ".lock")
	return errors.Join(err, lasting.Remove())
}
