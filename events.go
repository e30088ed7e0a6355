package exarch

import (
	"context"
	"io"
	"iter"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
)

// Events yields the recorded events whose Seq is above after: first those there are, and then each as
// it happens. It ends once the session is closed and all have been yielded, or with the error of ctx.
// So break at the *event.End that you wait for, or read in a goroutine, or read after Close.
// A slow reader never holds up the agent.
func (s *Session) Events(ctx context.Context, after int) iter.Seq2[event.Event, error] {
	return recordedEvents(ctx, after, s.inner.Log.Follow)
}

func recordedEvents(ctx context.Context, after int, follow func(int) *record.Reader) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		reader := follow(after)
		defer reader.Close()
		for {
			e, err := reader.Next(ctx)
			if err == io.EOF {
				return
			}
			if _, isDraft := e.Data.(*event.Draft); isDraft {
				continue
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// History returns the events so far, those of earlier runs included, and waits for no more.
func (s *Session) History() []event.Event { return s.inner.Log.Gate().ShownAll(s.inner.Log.Events()) }

// Earlier is how many events the session had before it was opened this time.
// Pass it to Events or Watch to get only those of this run.
func (s *Session) Earlier() int { return s.inner.Earlier }

// A Watcher passes a session's events to a function, on a goroutine of its own.
type Watcher struct {
	reader *record.Reader
	done   chan struct{}
}

// Watch calls show with each event whose Seq is above after, one at a time and in order, until the session
// is closed. Between them it passes each *event.Draft, for a front end that shows replies as they are written.
// A slow show never holds up the agent.
func (s *Session) Watch(after int, show func(event.Event)) *Watcher {
	return watch(s.inner.Log.Follow(after), show)
}

func watch(reader *record.Reader, show func(event.Event)) *Watcher {
	w := &Watcher{reader: reader, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		defer w.reader.Close()
		for {
			e, err := w.reader.Next(context.Background())
			if err != nil {
				return
			}
			show(e)
		}
	}()
	return w
}

// CatchUp waits until every event so far has been shown, or ctx ends. Call it before showing a question
// or a task's result, so that they come after what led to them. It must not be called from show.
func (w *Watcher) CatchUp(ctx context.Context) { w.reader.CatchUp(ctx) }

// Stop drops the events that have not been shown, and waits for show to return. It must not be called from show.
func (w *Watcher) Stop() {
	w.reader.Close()
	<-w.done
}
