package policy

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Remembered is a yes that outlives the session.
type Remembered struct {
	Project string       `json:"project,omitempty"` // empty for every project
	Effect  world.Effect `json:"effect"`
	By      string       `json:"by,omitempty"`
	Given   time.Time    `json:"given"`
}

// Applies reports whether the answer counts in a project.
func (r Remembered) Applies(project string) bool { return r.Project == "" || r.Project == project }

// Covers reports whether the answer was given to exactly this item.
func (r Remembered) Covers(project string, item world.Item) bool {
	return r.Applies(project) && r.Effect == item.Effect && r.By == item.By
}

// IsAbout reports whether a word that the user typed names the answer: its
// target, a host without the port, or a file or program without the directory.
func (r Remembered) IsAbout(word string) bool {
	host, _, _ := net.SplitHostPort(r.Effect.Target)
	names := []string{r.Effect.Target, host, filepath.Base(r.Effect.Target), r.By}
	return word != "" && slices.Contains(names, word)
}

// Answers is the user's store of remembered answers. Sessions may share it.
type Answers struct{ file state.File }

// AnswersOf returns the store in the user's state directory.
func AnswersOf(frame grant.Frame) Answers {
	return Answers{file: state.File{
		Path:     filepath.Join(ownDir(frame, "xdg-state"), "answers.json"),
		Version:  answersVersion,
		Remedy:   "mend it, or remove it and be asked again",
		Editable: true,
	}}
}

const answersVersion = 1

type answersFile struct {
	Version int          `json:"version"`
	Answers []Remembered `json:"answers"`
}

// List returns every answer, oldest first.
func (s Answers) List() ([]Remembered, error) {
	var content answersFile
	if err := s.file.Read(&content); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return content.Answers, nil
}

// Add stores answers, in place of any earlier ones to the same questions.
func (s Answers) Add(answers ...Remembered) error {
	return s.update(func(stored []Remembered) []Remembered {
		for _, answer := range answers {
			stored = slices.DeleteFunc(stored, func(r Remembered) bool {
				return r.Project == answer.Project && r.Effect == answer.Effect && r.By == answer.By
			})
			stored = append(stored, answer)
		}
		return stored
	})
}

// Revoke removes the answers that match, and returns them.
func (s Answers) Revoke(match func(Remembered) bool) (revoked []Remembered, err error) {
	err = s.update(func(stored []Remembered) []Remembered {
		revoked = slices.DeleteFunc(slices.Clone(stored), func(r Remembered) bool { return !match(r) })
		return slices.DeleteFunc(stored, match)
	})
	return revoked, err
}

func (s Answers) update(change func([]Remembered) []Remembered) error {
	var content answersFile
	return s.file.Update(context.Background(), &content, func() error {
		content.Version = answersVersion
		content.Answers = change(content.Answers)
		return nil
	})
}
