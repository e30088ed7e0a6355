package exarch

import (
	"cmp"
	"slices"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy"
)

// A RememberedAnswer is a yes to a Question that outlives its session.
type RememberedAnswer struct {
	// Project is where the answer holds. It is empty for every project.
	Project string
	Effect  Effect
	// By is the program that may have the effect, if it is not the shell itself.
	By    string
	Given time.Time
}

// answers returns the user's store of answers, and the project that answers given here belong to.
func (s *Setup) answers() (store policy.Answers, project string) {
	frame := grant.NewFrame(s.inner.Place.Dir, s.Environ())
	return policy.AnswersOf(frame), cmp.Or(frame.Project, frame.Dir)
}

// RememberedAnswers lists the answers that hold in this project or, with all, in any. The oldest comes first.
func (s *Setup) RememberedAnswers(all bool) ([]RememberedAnswer, error) {
	store, project := s.answers()
	stored, err := store.List()
	var answers []RememberedAnswer
	for _, answer := range stored {
		if all || answer.Applies(project) {
			answers = append(answers, RememberedAnswer(answer))
		}
	}
	return answers, s.redacted(err)
}

// ForgetAnswers removes the answers that hold in this project and are about one of the names, and returns them.
// A name is a target, a host without its port, or a file or program without its directory.
// With no names, it removes every answer that holds here.
func (s *Setup) ForgetAnswers(names ...string) ([]RememberedAnswer, error) {
	store, project := s.answers()
	revoked, err := store.Revoke(func(answer policy.Remembered) bool {
		isNamed := len(names) == 0 || slices.ContainsFunc(names, answer.IsAbout)
		return isNamed && answer.Applies(project)
	})
	var answers []RememberedAnswer
	for _, answer := range revoked {
		answers = append(answers, RememberedAnswer(answer))
	}
	return answers, s.redacted(err)
}
