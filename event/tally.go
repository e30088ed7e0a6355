package event

import (
	"slices"
	"time"
)

// A Tally sums a stretch of events, children's included.
type Tally struct {
	First, Last time.Time
	Turns       int // of the root agent
	Usage       Usage
	Cost        float64  // of the requests that had a price
	Unpriced    bool     // some had none
	Files       []string // that have changed, in order of their paths
	Denials     []Decision
	End         *End // of the root agent's last task; nil while that is open
}

// Apply takes the next event.
func (t *Tally) Apply(e Event) {
	if t.First.IsZero() {
		t.First = e.Time
	}
	t.Last = e.Time
	switch body := e.Data.(type) {
	case *Task:
		if e.Agent == Root {
			t.End = nil
		}
	case *Reply:
		if e.Agent == Root {
			t.Turns++
		}
	case *Charge:
		t.Usage = t.Usage.Plus(body.Usage)
		if body.Cost == nil {
			t.Unpriced = true
		} else {
			t.Cost += *body.Cost
		}
	case *Change:
		t.noteChange(body)
	case *Decision:
		if body.Outcome == Denied {
			t.Denials = append(t.Denials, *body)
		}
	case *End:
		if e.Agent == Root {
			t.End = body
		}
	}
}

func (t *Tally) noteChange(change *Change) {
	i, listed := slices.BinarySearch(t.Files, change.Path)
	switch {
	case !listed && !change.Reverted:
		t.Files = slices.Insert(t.Files, i, change.Path)
	case listed && change.Reverted:
		t.Files = slices.Delete(t.Files, i, i+1)
	}
}
