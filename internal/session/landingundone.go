package session

import (
	"context"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/tasks"
)

// landingTitle starts what undo calls a landing.
const landingTitle = "land "

// noteUndo brings a task's status up to date if its landing has just been undone or redone, so that listing the tasks
// need not open the checkpoints. The outcome may be nil.
func noteUndo(ctx context.Context, place Place, checkpoints *checkpoint.Tracker, outcome *checkpoint.Outcome) error {
	if outcome == nil || !strings.HasPrefix(outcome.Task.Title, landingTitle) {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	standing, err := checkpoints.StandingOf(ctx, outcome.Task.ID)
	if err != nil {
		return err
	}
	folders, err := tasks.Store{Dirs: place.Dirs, Project: place.Root()}.Folders()
	for _, folder := range folders {
		if stored := readOutcome(folder); stored.Checkpoint == outcome.Task.ID {
			return saveStanding(ctx, folder, standing, stored.Landing.Commit)
		}
	}
	return err
}

func saveStanding(ctx context.Context, folder tasks.Folder, standing checkpoint.Standing, commit string) error {
	lease, err := folder.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("cannot note that for 'exarch ps': %w", err)
	}
	defer lease.Release()
	status, err := folder.Stored()
	if err != nil || status.State != tasks.Landed {
		return err
	}
	before := status
	describeStanding(&status, standing, commit)
	if status.Doing == before.Doing {
		return nil
	}
	return folder.Save(status)
}

// describeStanding is for the status of a task that has landed, with a commit unless that is "".
func describeStanding(status *tasks.Status, standing checkpoint.Standing, commit string) {
	status.Undone = standing == checkpoint.Undone || standing == checkpoint.PartlyUndone
	switch {
	case standing == checkpoint.Undone:
		status.Doing = "its landing was undone"
	case standing == checkpoint.PartlyUndone:
		status.Doing = "its landing was partly undone"
	case commit != "":
		status.Doing = fmt.Sprintf("committed as %.7s", commit)
	default:
		status.Doing = ""
	}
}
