package session

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/workspace"
)

// movedFrom guesses where the project was before it moved, or returns "". The session to resume is the best clue.
func (s *Setup) movedFrom() string {
	if s.Place.Project == "" {
		return ""
	}
	if s.ResumeID != "" {
		if entry, err := s.Place.Sessions().Find(s.ResumeID); err == nil && isGone(entry.Project) {
			return entry.Project
		}
	}
	return s.Place.trustStore().MovedFrom(s.Place.Project, s.remotesToStore())
}

func isGone(project string) bool { return project != "" && !state.Exists(project) }

// followCommand is what the user types to confirm a move.
func followCommand(from string) string { return "exarch trust --moved-from " + phrase.ShellWord(from) }

// FollowMove brings what is stored for the project from where it was. environ is the user's environment.
// It returns a sentence about each thing that has had to stay. If it fails, running it again finishes it.
func (s *Setup) FollowMove(from string, environ []string) (left []string, err error) {
	now := s.Place
	before := now
	// A link may have been left in the old place, so that name alone is not resolved.
	from = now.Resolve(from)
	before.Project = filepath.Join(grant.RealPath(filepath.Dir(from)), filepath.Base(from))
	move := state.Move{From: before.Project, To: now.Project}
	sessions, err := now.Sessions().Of(move.From)
	if err != nil {
		return nil, err
	}
	if err := s.checkMove(move, sessions); err != nil {
		return nil, err
	}

	left, err = workspace.Follow(before.workspaceOptions(nil), now.workspaceOptions(nil))
	if err != nil {
		return left, err
	}
	if err := policy.Follow(grant.NewFrame(now.Dir, environ), move); err != nil {
		return left, err
	}
	if err := config.FollowMove(context.Background(), now.Dirs, move); err != nil {
		left = append(left, err.Error())
	}
	state.Migrate(before.PromptHistory(), now.PromptHistory())
	if folders, _ := (tasks.Store{Dirs: now.Dirs, Project: move.From}).Folders(); len(folders) > 0 {
		left = append(left, "background tasks have not followed: to land them, move the project back for a while")
	}
	if err := record.Follow(sessions, move); err != nil {
		return left, err
	}
	return left, now.trustStore().Follow(move)
}

// checkMove refuses to take anything from a project that is still there, or of which nothing is known.
func (s *Setup) checkMove(move state.Move, sessions []record.Entry) error {
	switch {
	case move.To == "":
		return fmt.Errorf("%s is no project; run this in the project's new folder", s.Place.Dir)
	case move.From == move.To:
		return fmt.Errorf("%s is where the project is now; name the folder that it was in", move.From)
	case state.Exists(move.From) && grant.RealPath(move.From) != move.To:
		return fmt.Errorf("%s is still there, so it has not moved; for a copy, run 'exarch trust'", move.From)
	}
	decision, err := s.Place.trustStore().Get(move.From)
	if err == nil && decision.Level == trust.Undecided && len(sessions) == 0 {
		return fmt.Errorf("nothing is stored for %s; 'exarch runs --all' lists the projects that have sessions",
			move.From)
	}
	return err
}

// afterMoves returns a run with the paths that its project has now. Its grant's are among them, or a path that was
// denied would be so no longer. Project stays, since that tells the agent's shell where it has come from.
func afterMoves(run event.Run, moves state.Moves) (event.Run, error) {
	run.Dir = moves.Apply(run.Dir)
	run.Layers = slices.Clone(run.Layers)
	for i, layer := range run.Layers {
		for _, move := range moves {
			spec, err := specAfter(layer.Spec, move)
			if err != nil {
				return run, err
			}
			layer.Spec = spec
		}
		run.Layers[i] = layer
	}
	return run, nil
}

// specAfter changes each string of a spec that is a path in a folder which has moved.
func specAfter(spec grant.Spec, move state.Move) (moved grant.Spec, err error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return moved, err
	}
	opened := func(path string) string {
		quoted, _ := json.Marshal(path) // a string always encodes
		return strings.TrimSuffix(string(quoted), `"`)
	}
	const separator = string(filepath.Separator)
	replacer := strings.NewReplacer(
		opened(move.From)+`"`, opened(move.To)+`"`,
		opened(move.From+separator), opened(move.To+separator),
	)
	err = json.Unmarshal([]byte(replacer.Replace(string(text))), &moved)
	return moved, err
}
