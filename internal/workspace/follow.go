package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/workspace/spare"
)

// Follow brings the checkpoints, notes and spare copies of a project that has moved. It replaces nothing, and
// returns a sentence about each thing that has had to stay.
func Follow(before, now Options) (left []string, err error) {
	project := state.Move{From: before.Project, To: now.Project}
	err = checkpoint.Follow(project, state.Move{From: before.checkpointStore(), To: now.checkpointStore()})
	if errors.Is(err, checkpoint.ErrTwoHistories) {
		left = append(left, "undo has not followed: "+err.Error())
	} else if err != nil {
		return nil, err
	}
	spare.MoveCopies(SpareDir(before), SpareDir(now))

	oldNotes := before.memoryDir()
	notes, _ := os.ReadDir(oldNotes) // most projects have none
	for _, note := range notes {
		old := filepath.Join(oldNotes, note.Name())
		state.Migrate(old, filepath.Join(now.memoryDir(), note.Name()))
		if state.Exists(old) {
			left = append(left, fmt.Sprintf("the note %s has not followed, since one here has its name", old))
		}
	}
	os.Remove(oldNotes) // only if it is empty
	return left, nil
}
