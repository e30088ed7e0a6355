package event

import "slices"

// InEffect returns the events that no Rewind has taken back.
func InEffect(events []Event) []Event {
	kept := make([]Event, 0, len(events))
	for _, e := range events {
		if rewind, ok := e.Data.(*Rewind); ok {
			kept = slices.DeleteFunc(kept, rewind.takesBack)
		}
		kept = append(kept, e)
	}
	return kept
}

func (r *Rewind) takesBack(e Event) bool {
	// A Run stays, so that going back never widens the grant.
	_, isRun := e.Data.(*Run)
	return e.Seq >= r.To && !isRun
}
