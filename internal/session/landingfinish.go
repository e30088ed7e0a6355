package session

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
)

// This file sees to a landing that was killed. A process of its own stands by to do that at once. If that is killed
// too, the next command that uses the project's tasks or undo does it.

// finisherName is the first argument of that process.
const finisherName = "exarch-landing"

// A finisherRequest is what the process reads before it waits for its input to end.
type finisherRequest struct {
	Dirs   state.Dirs
	Folder tasks.Folder
}

// startFinisher starts the process, which acts only if this one dies before dismiss is called.
func startFinisher(dirs state.Dirs, folder tasks.Folder) (dismiss func(), err error) {
	finisher, err := proctree.Self(finisherName)
	if err != nil {
		return nil, err
	}
	finisher.Env = []string{}
	input, err := finisher.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := finisher.Start(); err != nil {
		return nil, err
	}
	dismiss = func() {
		finisher.Process.Kill()
		finisher.Wait()
	}
	if err := json.NewEncoder(input).Encode(finisherRequest{Dirs: dirs, Folder: folder}); err != nil {
		dismiss()
		return nil, err
	}
	return dismiss, nil
}

// FinisherMain does the work of that process and exits, if this is one.
func FinisherMain() {
	if len(os.Args) != 1 || os.Args[0] != finisherName {
		return
	}
	var request finisherRequest
	data, err := io.ReadAll(os.Stdin)
	if err != nil || json.Unmarshal(data, &request) != nil {
		os.Exit(1)
	}
	ctx := context.Background()
	project := request.Folder.Project
	s := NewSetup(Options{Place: Place{Dirs: request.Dirs, Dir: project, Project: project}, Env: secret.NewEnv(nil)})
	err = s.FinishLanding(ctx)
	if status, _ := request.Folder.Stored(); status.State == tasks.Landed {
		err = errors.Join(err, s.clearLanded(request.Folder))
	}
	if err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// FinishLanding returns when no landing has the project half changed. It costs next to nothing if none has.
func (s *Setup) FinishLanding(ctx context.Context) error {
	const patience = 50 * time.Millisecond
	for s.Place.Project != "" && landing.HasJournal(landing.AttemptDir(s.Place.Dirs, s.Place.Project)) {
		// Whoever has the turn sees to the journal, and may then go on with a long verification.
		limited, cancel := context.WithTimeout(ctx, patience)
		turn, err := s.TakeTurnToLand(limited, func() {})
		cancel()
		turn.Release()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
	return nil
}

// TakeTurnToLand waits for the project's other landings, and finishes one that was killed.
func (s *Setup) TakeTurnToLand(ctx context.Context, onWait func()) (*state.Lease, error) {
	turn, err := landing.TakeTurn(ctx, s.Place.Dirs, s.Place.Project, onWait)
	if err != nil {
		return nil, err
	}
	if err := s.finishKilled(context.WithoutCancel(ctx)); err != nil {
		turn.Release()
		return nil, err
	}
	return turn, nil
}

func (s *Setup) finishKilled(ctx context.Context) error {
	dir := landing.AttemptDir(s.Place.Dirs, s.Place.Project)
	journal, err := landing.OpenJournal(dir)
	if journal == nil || err != nil {
		return err
	}
	held, err := landing.HoldFiles(ctx, s.Place.Dirs, s.Place.Project)
	if err != nil {
		return err
	}
	defer held.Release()
	// A commit that cannot be finished, or a file that cannot be cleared away, must not stop every later command.
	if err := journal.Recover(); err != nil && !journal.IsApplied() {
		return errors.Join(err, journal.Close())
	}
	// Undo notes what has become of the files when it is next opened. That must come before the user's next edit.
	s.withCheckpoints(func(checkpoints *checkpoint.Tracker) error { return checkpoints.Wait(ctx) })

	folder := tasks.Store{Dirs: s.Place.Dirs, Project: s.Place.Project}.Folder(journal.Task)
	if journal.IsApplied() {
		// If the task has been taken up since, landing it again finds its work there already.
		if lease, err := folder.Acquire(ctx); err == nil {
			defer lease.Release()
			if s.markLanded(folder) == nil {
				defer s.clearLanded(folder)
			}
		}
	}
	return errors.Join(journal.Close(), os.RemoveAll(dir))
}
