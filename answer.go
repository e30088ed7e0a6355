package exarch

import "github.com/exarch-go/exarch/event"

// AnswerOf returns the Answer that an event.Decision records. A choice that it does not know is Deny.
func AnswerOf(choice event.Choice) Answer {
	switch choice {
	case event.ChoiceOnce:
		return AllowOnce
	case event.ChoiceSession:
		return AllowInSession
	case event.ChoiceProject:
		return AllowInProject
	case event.ChoiceEverywhere:
		return AllowEverywhere
	}
	return Deny
}
