package record

import "github.com/exarch-go/exarch/event"

// A Mirror keeps the events of a log that another process has, and hands them to readers as that log would.
// The events must have passed a gate. One goroutine at a time may call Add, and any may call the rest.
type Mirror struct{ feed feed }

// Add takes the next event or draft. It passes over an event that it has already.
func (m *Mirror) Add(e event.Event) {
	if e.Seq == 0 || e.Seq == len(m.Events())+1 {
		m.feed.publish(e)
	}
}

// Events returns the events so far.
func (m *Mirror) Events() []event.Event { return m.feed.all() }

// Follow returns a reader of the events whose Seq is above after.
func (m *Mirror) Follow(after int) *Reader { return m.feed.follow(after, nil) }

// Close ends the readers, once they have read all.
func (m *Mirror) Close() { m.feed.close() }
