package record

import (
	"slices"
	"time"

	"github.com/exarch-go/exarch/event"
)

// A Tally sums a stretch of events, children's included.
type Tally struct {
	First, Last time.Time
	Turns       int // of the root agent
	Usage       event.Usage
	Cost        float64 // of the requests that had a price
	Unpriced    bool    // some had none
	Files       []string
	Denials     []event.Decision
	End         *event.End // of the root agent's last task; nil while that is open
}

// Apply takes the next event.
func (t *Tally) Apply(e event.Event) {
	if t.First.IsZero() {
		t.First = e.Time
	}
	t.Last = e.Time
	switch body := e.Data.(type) {
	case *event.Task:
		if e.Agent == event.Root {
			t.End = nil
		}
	case *event.Reply:
		if e.Agent == event.Root {
			t.Turns++
		}
	case *event.Charge:
		t.Usage = t.Usage.Plus(body.Usage)
		if body.Cost == nil {
			t.Unpriced = true
		} else {
			t.Cost += *body.Cost
		}
	case *event.Change:
		if i, found := slices.BinarySearch(t.Files, body.Path); !found && !body.Reverted {
			t.Files = slices.Insert(t.Files, i, body.Path)
		} else if found && body.Reverted {
			t.Files = slices.Delete(t.Files, i, i+1)
		}
	case *event.Decision:
		if body.Outcome == event.Denied {
			t.Denials = append(t.Denials, *body)
		}
	case *event.End:
		if e.Agent == event.Root {
			t.End = body
		}
	}
}
