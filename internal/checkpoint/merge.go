package checkpoint

import (
	"cmp"
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// A sideEdit is an edit to the base text by one of the two sides of a merge.
type sideEdit struct {
	udiff.Edit
	side int
}

// merge combines two changes to base, if they are to different lines.
func merge(base, one, other string) (merged string, ok bool) {
	var edits []sideEdit
	for side, text := range []string{one, other} {
		for _, edit := range udiff.Lines(base, text) {
			edits = append(edits, sideEdit{Edit: edit, side: side})
		}
	}
	slices.SortStableFunc(edits, func(a, b sideEdit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	edits = slices.CompactFunc(edits, func(a, b sideEdit) bool { return a.Edit == b.Edit })

	var result []byte
	done := 0
	for i, edit := range edits {
		if i > 0 && edit.clashesWith(edits[i-1]) {
			return "", false
		}
		result = append(result, base[done:edit.Start]...)
		withinLine := len(result) > 0 && result[len(result)-1] != '\n'
		if withinLine && edit.New != "" {
			return "", false // one side ends the file within a line that the other goes on from
		}
		result = append(result, edit.New...)
		done = edit.End
	}
	return string(result) + base[done:], true
}

// clashesWith reports whether an edit overlaps the one before, or both insert at one place, in no known order.
func (e sideEdit) clashesWith(previous sideEdit) bool {
	if e.Start < previous.End {
		return true
	}
	bothInsert := e.Start == e.End && previous.Start == previous.End
	return bothInsert && e.Start == previous.End && e.side != previous.side
}
