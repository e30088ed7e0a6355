package linediff

import (
	"cmp"
	"slices"
	"strings"
)

// A Merger combines two changes to one text.
type Merger struct {
	// Adjacent lets the two sides change lines that are next to each other, which git takes for a conflict.
	Adjacent bool
	// Labels name the two sides where a conflict is marked.
	Labels [2]string
}

// A region is some lines of the base, and the edits that each side makes in them.
type region struct {
	start, end int
	edits      [2][]edit
}

// Merge returns the combined text. Unless that is clean, its conflicts are marked as git marks them.
func (m Merger) Merge(base, one, other string) (merged string, isClean bool) {
	lines := split(base)
	var out []byte
	isClean = true
	done := 0
	for _, r := range m.regions(compare(lines, split(one)), compare(lines, split(other))) {
		out = append(out, strings.Join(lines[done:r.start], "")...)
		done = r.end
		text, agree := r.result(lines)
		// One side may end the file within a line that the other goes on from.
		isWithinLine := len(out) > 0 && out[len(out)-1] != '\n' && text != ""
		if !agree || isWithinLine {
			isClean = false
			text = m.mark(r, lines)
		}
		out = append(out, text...)
	}
	return string(out) + strings.Join(lines[done:], ""), isClean
}

// regions gathers the edits that bear on each other.
func (m Merger) regions(one, other []edit) (regions []region) {
	var all []region
	for side, edits := range [][]edit{one, other} {
		for _, e := range edits {
			r := region{start: e.start, end: e.end}
			r.edits[side] = []edit{e}
			all = append(all, r)
		}
	}
	slices.SortStableFunc(all, func(a, b region) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	for _, next := range all {
		if len(regions) == 0 || !m.meet(regions[len(regions)-1], next) {
			regions = append(regions, next)
			continue
		}
		last := &regions[len(regions)-1]
		last.end = max(last.end, next.end)
		for side := range last.edits {
			last.edits[side] = append(last.edits[side], next.edits[side]...)
		}
	}
	return regions
}

// meet reports whether two regions overlap, or both insert at one place, in no known order.
func (m Merger) meet(first, next region) bool {
	bothInsert := first.start == first.end && next.start == next.end
	return next.start < first.end || (next.start == first.end && (bothInsert || !m.Adjacent))
}

func (r region) result(lines []string) (text string, agree bool) {
	if len(r.edits[0]) == 0 {
		return r.textOf(1, lines), true
	}
	text = r.textOf(0, lines)
	return text, len(r.edits[1]) == 0 || text == r.textOf(1, lines)
}

// textOf returns the region as one side has it.
func (r region) textOf(side int, lines []string) string {
	var parts []string
	at := r.start
	for _, e := range r.edits[side] {
		parts = append(append(parts, lines[at:e.start]...), e.lines...)
		at = e.end
	}
	return strings.Join(append(parts, lines[at:r.end]...), "")
}

// Opening returns the line that starts a conflict.
func (m Merger) Opening() string { return "<<<<<<< " + m.Labels[0] }

func (m Merger) mark(r region, lines []string) string {
	whole := func(text string) string {
		if text == "" || strings.HasSuffix(text, "\n") {
			return text
		}
		return text + "\n"
	}
	return m.Opening() + "\n" + whole(r.textOf(0, lines)) +
		"||||||| before both\n" + whole(strings.Join(lines[r.start:r.end], "")) +
		"=======\n" + whole(r.textOf(1, lines)) +
		">>>>>>> " + m.Labels[1] + "\n"
}
