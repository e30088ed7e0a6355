package exarch

import (
	"slices"

	"github.com/exarch-go/exarch/sandbox/world"
)

type (
	// An Asker puts questions to the user, with one method that any goroutine may call:
	//
	//	Ask(ctx context.Context, question Question) Answer
	//
	// It must return Deny once ctx ends.
	Asker = world.Asker
	// A Question asks leave for one or more effects, all or none. It has them in Items.
	Question = world.Question
	// A QuestionItem is one effect in a Question: its Effect, the Reason for asking, any lines of Detail,
	// and the Diff of a write.
	QuestionItem = world.Item
	// An Answer says whether an effect may happen, and for how long that holds.
	Answer = world.Answer
)

// The answers to a Question.
const (
	Deny            = world.No
	AllowOnce       = world.Once
	AllowInSession  = world.Session
	AllowInProject  = world.Project
	AllowEverywhere = world.Everywhere
)

// Allowances lists the answers, besides Deny, that the user should be offered for a question.
func Allowances(question Question) []Answer {
	if question.EachTime {
		return []Answer{AllowOnce}
	}
	answers := []Answer{AllowOnce, AllowInSession, AllowInProject}
	isNoHost := func(item QuestionItem) bool { return item.Effect.Kind != world.Connect }
	if !slices.ContainsFunc(question.Items, isNoHost) {
		answers = append(answers, AllowEverywhere)
	}
	return answers
}
