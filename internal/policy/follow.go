package policy

import (
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/protect/history"
	"github.com/exarch-go/exarch/internal/state"
)

// Follow brings the remembered answers of a project that has moved, and what is known of its agents' commits.
func Follow(frame grant.Frame, move state.Move) error {
	if err := history.Follow(commitsDir(frame), move); err != nil {
		return err
	}
	answers := AnswersOf(frame)
	stored, err := answers.List()
	if err != nil || !slices.ContainsFunc(stored, func(r Remembered) bool { return r.Project == move.From }) {
		return err
	}
	return answers.update(func(stored []Remembered) []Remembered {
		for i, answer := range stored {
			if answer.Project == move.From {
				stored[i].Project = move.To
				stored[i].Effect.Target = move.Apply(answer.Effect.Target)
				stored[i].By = move.Apply(answer.By)
			}
		}
		return stored
	})
}

// commitsDir holds the lists of the commits that agents have made.
func commitsDir(frame grant.Frame) string {
	return filepath.Join(ownDir(frame, "xdg-state"), "protected", "commits")
}
