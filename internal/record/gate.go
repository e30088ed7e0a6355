package record

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Gate redacts all text that leaves a session, whether for the model, the record or a front end.
// Nothing passes until it has learnt the project's secrets. It is safe for concurrent use.
type Gate struct {
	redactor *secret.Redactor
	learn    func()
}

// NewGate returns a gate that hides what redactor knows. learn teaches the redactor more, such
// as the secrets in .env files. It is called once, before the first text passes.
func NewGate(redactor *secret.Redactor, learn func()) *Gate {
	return &Gate{redactor: redactor, learn: sync.OnceFunc(learn)}
}

// Prepare learns the secrets now, so that the first text need not wait as long.
func (g *Gate) Prepare() { g.learn() }

// Refresh learns the secrets that have appeared since. Call it before reading what the user or a program has made.
func (g *Gate) Refresh() {
	g.learn()
	g.redactor.Refresh()
}

// Text redacts one text. Call it before cutting a text short, since half a secret cannot be recognised.
func (g *Gate) Text(text string) string {
	g.learn()
	return g.redactor.Redact(text)
}

// Screen prepares text from outside for the model. Besides redacting it, it keeps the
// text from passing for exarch's own words. The findings are for the user.
func (g *Gate) Screen(text string) (string, []screen.Finding) {
	// Screening rewrites characters, after which a secret might no longer match.
	redacted := g.Text(strings.ToValidUTF8(text, "\uFFFD"))
	return screen.ForModel(redacted)
}

// Stream returns a redactor for a text that arrives in pieces.
func (g *Gate) Stream() *secret.Stream {
	g.learn()
	return g.redactor.Stream()
}

// Body returns a copy of an event's data, with every string redacted that is not tagged `redact:"no"`.
func (g *Gate) Body(body event.Body) event.Body {
	g.redactValue(reflect.ValueOf(&body).Elem())
	return body
}

// Question returns a redacted copy of a question for the user.
func (g *Gate) Question(question world.Question) world.Question {
	g.redactValue(reflect.ValueOf(&question).Elem())
	return question
}

// redactValue replaces the strings in a settable value. It copies whatever it reaches through
// a pointer or a slice, so that the caller's data stays as it was.
func (g *Gate) redactValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(g.Text(v.String()))
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Type().Field(i)
			if field.IsExported() && field.Tag.Get("redact") != "no" {
				g.redactValue(v.Field(i))
			}
		}
	case reflect.Array:
		for i := range v.Len() {
			g.redactValue(v.Index(i))
		}
	case reflect.Slice:
		isBytes := v.Type().Elem().Kind() == reflect.Uint8
		if v.Len() == 0 || isBytes {
			return
		}
		items := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range v.Len() {
			items.Index(i).Set(g.redactedCopy(v.Index(i)))
		}
		v.Set(items)
	case reflect.Map:
		if v.IsNil() {
			return
		}
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, item := range v.Seq2() {
			entries.SetMapIndex(g.redactedCopy(key), g.redactedCopy(item))
		}
		v.Set(entries)
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(g.redactedCopy(v.Elem()).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(g.redactedCopy(v.Elem()))
		}
	}
}

func (g *Gate) redactedCopy(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	g.redactValue(copied)
	return copied
}

// Shown returns a recorded event as a reader may see it. Only a reply needs any work,
// since every other event was redacted before it was written.
func (g *Gate) Shown(e event.Event) event.Event {
	reply, ok := e.Data.(*event.Reply)
	if !ok {
		return e
	}
	original := reply.Message
	message := &event.Message{
		Role:   original.Role,
		Parts:  slices.Clone(original.Parts),
		Origin: original.Origin,
		Tokens: original.Tokens,
	}
	for i, part := range original.Parts {
		shown := &message.Parts[i]
		shown.Text = g.Text(part.Text)
		shown.Arguments = g.Text(part.Arguments)
		if shown.Text != part.Text || shown.Arguments != part.Arguments {
			shown.Native = "" // the provider's own form has the same words
		}
	}
	e.Data = &event.Reply{Message: message, Stop: reply.Stop}
	return e
}

// ShownAll is Shown for a list, which it leaves as it is.
func (g *Gate) ShownAll(events []event.Event) []event.Event {
	shown := make([]event.Event, len(events))
	for i, e := range events {
		shown[i] = g.Shown(e)
	}
	return shown
}

// Error returns err with its message redacted. errors.Is and errors.As still see the original.
func (g *Gate) Error(err error) error {
	if err == nil {
		return nil
	}
	message := g.Text(err.Error())
	if message == err.Error() {
		return err
	}
	return &redactedError{message: message, cause: err}
}

type redactedError struct {
	message string
	cause   error
}

func (e *redactedError) Error() string { return e.message }
func (e *redactedError) Unwrap() error { return e.cause }
