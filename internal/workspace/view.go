package workspace

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/value"
)

// A lineRange is the lines of a file from one number, counted from 1, up to but not including another.
type lineRange struct{ from, to int64 }

func between(from, to int64) lineRange { return lineRange{from: from, to: to} }

// around returns the range of a line and a margin on each side of it.
func around(line, margin int64) lineRange {
	// Both are clamped so that the sum cannot overflow.
	line = min(max(line, 0), math.MaxInt32)
	margin = min(max(margin, 0), math.MaxInt32)
	return lineRange{from: line - margin, to: line + margin + 1}
}

// view returns a range of a file's lines as records, with each line's hash if withHashes is set.
func (ws *Workspace) view(c call, name string, lines lineRange, withHashes bool) (value.Value, error) {
	doc, err := load(c, name)
	if err != nil {
		return nil, err
	}
	keys := []string{"line", "text"}
	var hashes []lineHash
	if withHashes {
		keys = []string{"hash", "line", "text"}
		hashes, err = ws.hashes.of(doc)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}

	var items []value.Value
	var number int64
	hasStrayBytes := false
	for line := range strings.Lines(withoutBOM(doc.text)) {
		number++
		if number >= lines.to {
			break
		}
		if number < lines.from {
			continue
		}
		if len(items) == maxResults {
			return nil, fmt.Errorf("%s: that is over a million lines; ask for fewer", name)
		}
		hasStrayBytes = hasStrayBytes || !utf8.ValidString(line)
		// The text is a copy, or a binding of one line would keep the whole file in memory.
		text := validText(strings.Clone(withoutEnding(line)))
		fields := []value.Value{value.Int(number), value.String(text)}
		if withHashes {
			fields = append([]value.Value{value.String(hashes[number-1].String())}, fields...)
		}
		items = append(items, value.NewSorted(keys, fields))
	}

	switch {
	case lines.to <= lines.from:
		c.Note(fmt.Sprintf("no lines: the range is FROM TO, and TO (%d) is excluded", lines.to))
	case len(items) == 0:
		c.Note(fmt.Sprintf("%s has %d lines", name, number))
	case hasStrayBytes:
		c.Note(name + ": " + strayBytes)
	case strings.HasSuffix(name, ".ipynb"):
		c.Note("view-cells shows a notebook by cell, and edit-cell changes one")
	}
	c.caller.viewed(c.Context(), doc)
	return value.NewList(items), nil
}
