package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

func (p Place) workspaceOptions(w world.World) workspace.Options {
	return workspace.Options{
		World:      w,
		Project:    p.Project,
		Home:       p.Home,
		ConfigHome: p.ConfigHome,
		Config:     p.Config,
		State:      p.State,
		Cache:      p.Cache,
	}
}

// Forget removes the caches, notes and checkpoints of a project that was only temporary. Its records stay.
func (p Place) Forget() (err error) {
	for _, path := range append(workspace.Kept(p.workspaceOptions(nil)), policy.Kept(p.Cache, p.State, p.Project)...) {
		err = errors.Join(err, guard.RemoveTree(path))
	}
	return err
}

func (s *Session) openWorkspace() {
	options := s.place.workspaceOptions(s.authority.World)
	options.NoCheckpoints = s.opts.NoUndo
	options.Redact = s.redact
	s.workspace = workspace.New(options)
}

// watch passes events on. The first checkpoint, and the copy of the history, are made while the model thinks.
func (s *Session) watch(e event.Event, line []byte) {
	if _, ok := e.Data.(*event.Request); ok {
		s.workspace.Start()
		s.startHistory()
	}
	s.opts.Watch(e, line)
}

// instructions is the end of the system prompt: the AGENTS.md files, and the titles of the agent's notes.
func (s *Session) instructions(ctx context.Context) (prompt string) {
	text, warnings := s.workspace.Instructions(ctx, s.place.Dir)
	for _, warning := range warnings {
		s.warnf("%s", warning)
	}
	if text != "" {
		prompt += "\n# Instructions from the user and the project\n" + s.screen(s.redact(text))
	}
	if titles := s.workspace.NoteTitles(); len(titles) > 0 {
		prompt += "\n# Your notes on this project (read with recall)\n" + s.screen(s.redact(strings.Join(titles, "\n")))
	}
	return prompt
}

func (s *Session) opening() string {
	if repoMap := s.workspace.SmallMap(); repoMap != "" {
		return "The project's most used definitions (lines may have moved; see repo-map):\n" + repoMap
	}
	return ""
}

func (s *Session) beginCheckpoint(prompt string) (id string, err error) {
	if s.workspace.Checkpoints == nil {
		return "", nil
	}
	title, _, _ := strings.Cut(strings.TrimSpace(s.redact(prompt)), "\n")
	return s.workspace.Checkpoints.BeginTask(fmt.Sprintf("%.200s", title))
}

// awaitBaseline waits for the first checkpoint. If that has failed, taking the next one says so.
func (s *Session) awaitBaseline(ctx context.Context) error {
	checkpoints := s.workspace.Checkpoints
	if checkpoints == nil {
		return nil
	}
	checkpoints.Wait(ctx, func(files int) {
		s.report(&event.Notice{Text: fmt.Sprintf("saving the first checkpoint: %d files so far", files)})
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if left := checkpoints.NewlyLeftOut(); len(left) > 0 {
		var names []string
		for _, path := range left[:min(len(left), 10)] {
			names = append(names, fmt.Sprint(path))
		}
		if more := len(left) - len(names); more > 0 {
			names = append(names, fmt.Sprintf("and %d more", more))
		}
		s.report(&event.Notice{Text: "undo does not cover " + strings.Join(names, ", ")})
	}
	return nil
}
