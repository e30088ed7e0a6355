package world

import "context"

// An Asker puts questions to the user. Every front end has one.
type Asker interface {
	// Ask waits for the answer, which is No if ctx ends first.
	Ask(ctx context.Context, question Question) Answer
}

// A Question asks permission for one or more effects, all or none.
type Question struct {
	Items []Item `json:"items"`
	// EachTime says that the answer will not be remembered: offer only No and Once.
	EachTime bool `json:"each_time,omitempty"`
	// ByHand says that only a person may answer, and not --yes. That is also so of what is asked each time.
	ByHand bool `json:"by_hand,omitempty"`
}

// An Item is one effect in a question.
type Item struct {
	Effect Effect `json:"effect"`
	// By is the program that would have the effect, if it is not the shell itself.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason"`
	Diff   string `json:"diff,omitempty"` // of a write, when it is known
	// Detail is lines of plain text to show below the effect, such as the commits of a push.
	Detail []string `json:"detail,omitempty"`
}

// An Answer says whether an effect may happen, and for how long that holds.
type Answer int

// The answers, from the one that allows least to the one that allows most.
const (
	No Answer = iota
	Once
	Session
	Project
	Everywhere // in every project; only for hosts
)

// String returns the answer's name, such as "once".
func (a Answer) String() string {
	return [...]string{"no", "once", "session", "project", "everywhere"}[a]
}

// Phrase returns the answer as a person would say it, such as "yes, once".
func (a Answer) Phrase() string {
	return [...]string{
		No:         "no",
		Once:       "yes, once",
		Session:    "yes, for this session",
		Project:    "yes, for this project",
		Everywhere: "yes, for every project",
	}[a]
}
