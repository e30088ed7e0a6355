package workspace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/textfile"
)

// A spanEdit puts text in the place of the lines from one hash to another. Empty text deletes them.
type spanEdit struct {
	first, last, text string
	from, to          int // first and last as indexes of lines, once they have been located
}

// hashedLines are lines, with their endings, and the hash of each. A line that has no hash yet has 0.
type hashedLines struct {
	lines  []string
	hashes []lineHash
}

// editSpans makes all of the edits, or none.
func (ws *Workspace) editSpans(c call, name string, edits []spanEdit) error {
	if len(edits) == 0 {
		return errors.New("the list of edits is empty, so nothing would change")
	}
	return ws.edit(c, name, func(doc *document) (rewrite, error) {
		hashes, err := ws.hashes.of(doc)
		if err != nil {
			return rewrite{}, err
		}
		file := hashedLines{lines: splitLines(doc.text), hashes: hashes}
		if err := ws.locateSpans(doc.real, file, edits); err != nil {
			return rewrite{}, err
		}
		slices.SortFunc(edits, func(a, b spanEdit) int { return a.from - b.from })
		if err := checkSpans(file, edits); err != nil {
			return rewrite{}, err
		}
		after, kept := applySpans(doc.text, file, edits)
		if after == doc.text {
			return rewrite{}, errors.New("the new lines are the same as the old, so nothing would change")
		}
		return rewrite{text: after, written: func() { ws.hashes.set(doc.real, after, kept) }}, nil
	})
}

// locateSpans fills in the line indexes of each edit. It fails if a hash names no line of the file as it is now.
func (ws *Workspace) locateSpans(path string, file hashedLines, edits []spanEdit) error {
	const maxProblems = 5
	var problems []string
	locate := func(written string) int {
		hash := parseHash(written)
		at, known := ws.hashes.lastIndex(path, hash)
		current := known && at < len(file.hashes) && file.hashes[at] == hash
		if current || len(problems) == maxProblems {
			return at
		}
		problem := fmt.Sprintf("no line has the hash %.20q; "+
			"it is stale or mistyped, so get the current ones with view-hash", written)
		if known {
			problem = written + " is stale: its line has changed or gone. That part of the file is now:"
			problem += file.excerpt(at)
		}
		problems = append(problems, problem)
		return at
	}
	for i := range edits {
		edit := &edits[i]
		edit.from = locate(edit.first)
		edit.to = edit.from
		if edit.last != edit.first {
			edit.to = locate(edit.last)
		}
	}
	if problems != nil {
		return errors.New("nothing was changed: " + strings.Join(problems, "\n"))
	}
	return nil
}

// excerpt shows the lines around an index, each on a new line with its number and hash.
func (f hashedLines) excerpt(at int) (text string) {
	const margin = 2
	start := max(0, min(at, len(f.lines))-margin)
	end := min(at+margin+1, len(f.lines))
	for i := start; i < end; i++ {
		text += fmt.Sprintf("\n%d %s\t%s", i+1, f.hashes[i], clip(validText(withoutEnding(f.lines[i]))))
	}
	return text
}

// checkSpans refuses sorted edits that run backwards, overlap, or would write over bytes that are not UTF-8.
func checkSpans(file hashedLines, edits []spanEdit) error {
	for i, edit := range edits {
		if edit.to < edit.from {
			return fmt.Errorf("%s is line %d, which comes after %s, line %d; swap them",
				edit.first, edit.from+1, edit.last, edit.to+1)
		}
		if i > 0 && edit.from <= edits[i-1].to {
			return fmt.Errorf("line %d is named twice; give it one edit, with several lines if need be", edit.from+1)
		}
		replaced := file.lines[edit.from : edit.to+1]
		if strings.Contains(edit.text, replacementChar) && !utf8.ValidString(strings.Join(replaced, "")) {
			return errors.New(strayBytes + ", with edit-replace")
		}
	}
	return nil
}

// applySpans returns the new text, and the hashes of the lines that it has kept.
// New lines end as those that they replace, and the file ends as it did.
func applySpans(text string, file hashedLines, edits []spanEdit) (string, []lineHash) {
	lastEnding := endingNear(text, len(text))
	var after hashedLines
	done := 0
	for _, edit := range edits {
		after.addAll(file.slice(done, edit.from))
		after.addAll(file.slice(edit.from, edit.to+1).replacedBy(edit.text, lastEnding))
		done = edit.to + 1
	}
	after.addAll(file.slice(done, len(file.lines)))

	editedLastLine := done == len(file.lines)
	if editedLastLine && !strings.HasSuffix(text, "\n") && len(after.lines) > 0 {
		last := &after.lines[len(after.lines)-1]
		if bare := withoutEnding(*last); bare != "" {
			*last = bare
		}
	}
	result := strings.Join(after.lines, "")
	if strings.HasPrefix(text, textfile.BOM) {
		result = textfile.BOM + result
	}
	return result, after.hashes
}

func (f hashedLines) slice(start, end int) hashedLines {
	return hashedLines{lines: f.lines[start:end], hashes: f.hashes[start:end]}
}

func (f *hashedLines) addAll(more hashedLines) {
	f.lines = append(f.lines, more.lines...)
	f.hashes = append(f.hashes, more.hashes...)
}

// replacedBy returns the lines of text, fitted to take the place of f. Each is paired with an old line, counted from
// the start or else from the end. It takes that line's ending, and its hash too if the two are the same.
func (f hashedLines) replacedBy(text, defaultEnding string) (result hashedLines) {
	newLines := slices.Collect(strings.Lines(text))
	hashTaken := map[int]bool{}
	for i, line := range newLines {
		line = withoutEnding(line)
		paired := min(i, len(f.lines)-1)
		fromEnd := len(f.lines) - (len(newLines) - i)
		if withoutEnding(f.lines[paired]) != line && fromEnd >= 0 {
			paired = fromEnd
		}

		ending := endingOf(f.lines[paired])
		if !strings.HasSuffix(ending, "\n") {
			ending = defaultEnding
		}
		var hash lineHash
		if withoutEnding(f.lines[paired]) == line && !hashTaken[paired] {
			hash = f.hashes[paired]
			hashTaken[paired] = true
		}
		result.lines = append(result.lines, line+ending)
		result.hashes = append(result.hashes, hash)
	}
	return result
}
