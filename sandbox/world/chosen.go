package world

import "context"

type chosenKey struct{}

// ChosenByUser marks the context of a ral program that is the user's own, such as a verify command.
// Rules about a command's arguments are meant for the agent, and do not bind it.
func ChosenByUser(ctx context.Context) context.Context {
	return context.WithValue(ctx, chosenKey{}, true)
}

// IsChosenByUser reports whether a context has the mark of [ChosenByUser].
func IsChosenByUser(ctx context.Context) bool { return ctx.Value(chosenKey{}) != nil }
