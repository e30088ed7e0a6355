package workspace

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A spanEdit puts text in the place of the lines from one hash to another. Empty text deletes them.
type spanEdit struct {
	first, last, text string
	from, to          int // as indexes of lines; to is included
}

// editSpans makes all of the edits, or none.
func (ws *Workspace) editSpans(c call, name string, edits []spanEdit) error {
	if len(edits) == 0 {
		return errors.New("the list of edits is empty, so nothing would change")
	}
	return ws.edit(c, name, func(doc *document) (string, func(), error) {
		hashes, err := ws.hashes.of(doc)
		if err != nil {
			return "", nil, err
		}
		lines := splitLines(doc.text)
		if err := ws.place(doc, lines, hashes, edits); err != nil {
			return "", nil, err
		}
		after, kept := applySpans(doc.text, lines, hashes, edits)
		if after == doc.text {
			return "", nil, errors.New("the new lines are the same as the old, so nothing would change")
		}
		return after, func() { ws.hashes.set(doc.real, after, kept) }, nil
	})
}

// place finds the lines of each edit, and sorts the edits.
func (ws *Workspace) place(doc *document, lines []string, hashes []lineHash, edits []spanEdit) error {
	const maxShown = 5
	var stale []string
	find := func(hash string) int {
		n, _ := strconv.ParseUint(hash, 36, 32)
		at, known := ws.hashes.lastAt(doc.real, lineHash(n))
		switch {
		case known && at < len(hashes) && hashes[at] == lineHash(n):
		case len(stale) >= maxShown:
		case known:
			complaint := hash + " is stale: its line has changed or gone. That part of the file is now:"
			for i := max(0, min(at, len(lines))-2); i < min(at+3, len(lines)); i++ {
				complaint += fmt.Sprintf("\n%d %s\t%s", i+1, hashes[i], clip(string(lineText(withoutEnding(lines[i])))))
			}
			stale = append(stale, complaint)
		default:
			stale = append(stale, fmt.Sprintf("no line has the hash %.20q; it is stale or mistyped, so get the current ones with view-hash", hash))
		}
		return at
	}
	for i := range edits {
		e := &edits[i]
		e.from = find(e.first)
		if e.last == e.first {
			e.to = e.from
		} else {
			e.to = find(e.last)
		}
	}
	if stale != nil {
		return errors.New("nothing was changed: " + strings.Join(stale, "\n"))
	}
	slices.SortFunc(edits, func(a, b spanEdit) int { return a.from - b.from })
	for i, e := range edits {
		switch {
		case e.to < e.from:
			return fmt.Errorf("%s is line %d, which comes after %s, line %d; swap them", e.first, e.from+1, e.last, e.to+1)
		case i > 0 && e.from <= edits[i-1].to:
			return fmt.Errorf("line %d is named twice; give it one edit, with several lines if need be", e.from+1)
		case strings.Contains(e.text, "\uFFFD") && !utf8.ValidString(strings.Join(lines[e.from:e.to+1], "")):
			return errors.New(strayBytes + ", with edit-replace")
		}
	}
	return nil
}

// applySpans returns the new text, and the hashes of the lines that it has kept.
// New lines end as those that they replace, and the file ends as it did.
func applySpans(text string, lines []string, hashes []lineHash, edits []spanEdit) (string, []lineHash) {
	ending := func(line string) string { return line[len(withoutEnding(line)):] }
	var after []string
	var kept []lineHash
	done := 0
	for _, e := range edits {
		after = append(after, lines[done:e.from]...)
		kept = append(kept, hashes[done:e.from]...)
		done = e.to + 1
		fresh := slices.Collect(strings.Lines(e.text))
		reused := map[int]bool{}
		for i, line := range fresh {
			// Counted from both ends, so that a line which is given again stays the line that it was.
			line := withoutEnding(line)
			at := min(e.from+i, e.to)
			if back := e.to - (len(fresh) - 1 - i); withoutEnding(lines[at]) != line && back >= e.from {
				at = back
			}
			end := ending(lines[at])
			hash := lineHash(0)
			if !strings.HasSuffix(end, "\n") {
				end = endingNear(text, len(text))
			}
			if withoutEnding(lines[at]) == line && !reused[at] {
				hash = hashes[at]
				reused[at] = true
			}
			after, kept = append(after, line+end), append(kept, hash)
		}
	}
	after, kept = append(after, lines[done:]...), append(kept, hashes[done:]...)
	if n := len(after); n > 0 && done == len(lines) && !strings.HasSuffix(text, "\n") && withoutEnding(after[n-1]) != "" {
		after[n-1] = withoutEnding(after[n-1])
	}
	return text[:len(text)-len(strings.TrimPrefix(text, bom))] + strings.Join(after, ""), kept
}
