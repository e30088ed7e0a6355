package world

import "context"

// An Intent says why a file is opened, to a World that treats the reasons differently. A grant does not.
type Intent int

// The intents.
const (
	Unstated Intent = iota
	// Viewing is reading a file that the program has named, as opposed to searching many.
	Viewing
	// Editing is writing a file whose new content was made from its old.
	Editing
)

type intentKey struct{}

// WithIntent returns a context for Open or Create.
func WithIntent(ctx context.Context, intent Intent) context.Context {
	return context.WithValue(ctx, intentKey{}, intent)
}

// IntentOf returns the intent that a context was given.
func IntentOf(ctx context.Context) Intent {
	intent, _ := ctx.Value(intentKey{}).(Intent)
	return intent
}
