package gitundo

// A move is one change of a ref or of an index entry.
type move struct{ before, after string }

// A history is the task's moves of one ref or entry, oldest first. Where one does not start at the end of the last,
// someone else has been at work.
type history []move

// rewind plays the moves backwards from the present value, until it meets a change by someone else. It returns the
// value that it reached, and the sum of the moves that remain, whose ends are equal if there is nothing left to undo.
func (h history) rewind(now string) (reached string, remaining move) {
	for len(h) > 0 && h[len(h)-1].after == now {
		now = h[len(h)-1].before
		h = h[:len(h)-1]
	}
	if len(h) == 0 || h[0].before == now {
		return now, move{}
	}
	return now, move{before: h[0].before, after: h[len(h)-1].after}
}

func (m move) isChange() bool { return m.before != m.after }
