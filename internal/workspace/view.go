package workspace

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/value"
)

// view gives the lines from from, counted from 1, up to but not including to.
func (ws *Workspace) view(c call, name string, from, to int64, hashed bool) (value.Value, error) {
	doc, err := load(c, name)
	if err != nil {
		return nil, err
	}
	keys := []string{"line", "text"}
	var hashes []lineHash
	if hashed {
		keys = []string{"hash", "line", "text"}
		hashes, err = ws.hashes.of(doc)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	var items []value.Value
	var n int64
	stray := false
	for line := range strings.Lines(strings.TrimPrefix(doc.text, bom)) {
		n++
		if n >= to {
			break
		} else if n < from {
			continue
		}
		if len(items) == maxHits {
			return nil, fmt.Errorf("%s: that is over a million lines; ask for fewer", name)
		}
		stray = stray || !utf8.ValidString(line)
		// A copy, or a binding of one line would hold the whole file.
		fields := []value.Value{value.Int(n), lineText(strings.Clone(withoutEnding(line)))}
		if hashed {
			fields = append([]value.Value{value.String(hashes[n-1].String())}, fields...)
		}
		items = append(items, value.NewSorted(keys, fields))
	}
	switch {
	case to <= from:
		c.Note(fmt.Sprintf("no lines: the range is FROM TO, and TO (%d) is excluded", to))
	case len(items) == 0:
		c.Note(fmt.Sprintf("%s has %d lines", name, n))
	case stray:
		c.Note(name + ": " + strayBytes)
	}
	viewsOf(c.World()).viewed(doc.real, doc.content)
	ws.deskOf(c).visited(c.Context(), doc.real)
	return value.NewList(items), nil
}

// around is the range of a line and a margin on each side of it.
func around(line, margin int64) (from, to int64) {
	line, margin = min(max(line, 0), math.MaxInt32), min(max(margin, 0), math.MaxInt32)
	return line - margin, line + margin + 1
}

func withoutEnding(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}
