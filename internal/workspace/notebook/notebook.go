// Package notebook reads and edits the cells of a Jupyter notebook, in format 4.
//
// An edit splices new JSON into the file's text, laid out as its neighbours are. So every other byte stays, and a
// diff shows only the cell.
package notebook

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The kinds of cell.
const (
	Code     = "code"
	Markdown = "markdown"
	Raw      = "raw"
)

// A Cell is what a reader needs of one.
type Cell struct {
	Kind    string   `json:"cell_type"`
	Source  text     `json:"source"`
	Outputs []output `json:"outputs"`
}

// text is stored as a string, or as a list of lines.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	var lines []string
	if json.Unmarshal(data, &lines) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = text(strings.Join(lines, ""))
	return nil
}

// An output is a stream's text, a value in several media types, or an error.
type output struct {
	Text      text                       `json:"text"`
	Data      map[string]json.RawMessage `json:"data"`
	Name      string                     `json:"ename"`
	Value     string                     `json:"evalue"`
	Traceback []string                   `json:"traceback"`
}

// Output returns what the cell last gave, as text. An image, or any other medium, is only named.
func (c Cell) Output() string {
	var parts []string
	for _, o := range c.Outputs {
		parts = append(parts, strings.TrimSuffix(o.String(), "\n"))
	}
	return strings.Join(parts, "\n")
}

func (o output) String() string {
	if o.Name != "" {
		return strings.Join(append([]string{o.Name + ": " + o.Value}, o.Traceback...), "\n")
	}
	shown := string(o.Text)
	var others []string
	for _, medium := range slices.Sorted(maps.Keys(o.Data)) {
		var plain text
		if medium == "text/plain" && json.Unmarshal(o.Data[medium], &plain) == nil {
			shown = string(plain)
		} else {
			others = append(others, medium)
		}
	}
	if len(others) > 0 {
		shown = strings.TrimSpace(shown + " (" + strings.Join(others, ", ") + ")")
	}
	return shown
}

// A Notebook is a file's text, and where its cells are. Its edits return a new text, and count cells from 1.
type Notebook struct {
	Cells []Cell

	layout
	list   span   // of all the cells
	places []span // of each
	hasIDs bool   // which format 4.5 requires, and earlier ones forbid
}

// Parse reads a notebook's text, which may start with a byte order mark.
func Parse(content string) (*Notebook, error) {
	var file struct {
		Cells []Cell `json:"cells"`
		Major int    `json:"nbformat"`
		Minor int    `json:"nbformat_minor"`
	}
	start := max(strings.IndexByte(content, '{'), 0)
	if err := json.Unmarshal([]byte(strings.TrimPrefix(content, "\uFEFF")), &file); err != nil {
		return nil, fmt.Errorf("it is not a notebook's JSON (%v); look at it with view-text", err)
	}
	n := &Notebook{Cells: file.Cells, layout: layout{content}, hasIDs: file.Minor >= 5}
	list, found := n.member(span{start: start, end: len(content)}, "cells")
	if file.Major != 4 || !found || file.Cells == nil {
		return nil, errors.New("it is not a notebook in format 4; jupyter nbconvert --to notebook converts older ones")
	}
	n.list = list
	n.places = n.children(list)
	if n.content[list.start] != '[' || len(n.places) != len(n.Cells) {
		return nil, errors.New("it has more than one list of cells; look at it with view-text")
	}
	return n, nil
}

func (n *Notebook) checkNumber(number, last int) error {
	if number < 1 || number > last {
		return fmt.Errorf("there is no cell %d; the notebook has %d, counted from 1", number, len(n.Cells))
	}
	return nil
}

// Replace gives a cell another source. It empties the outputs, which came from the old one.
func (n *Notebook) Replace(number int, source string) (string, error) {
	if err := n.checkNumber(number, len(n.Cells)); err != nil {
		return "", err
	}
	if source == string(n.Cells[number-1].Source) {
		return "", errors.New("the cell has that source already, so nothing would change")
	}
	cell := n.places[number-1]
	if _, found := n.member(cell, "source"); !found {
		return "", fmt.Errorf("cell %d has no source; delete it, and insert another", number)
	}
	values := map[string]any{"source": linesOf(source), "outputs": []any{}, "execution_count": nil}

	// From the last to the first, so that the places of those still to do hold.
	content := n.content
	for _, member := range slices.Backward(n.children(cell)) {
		if value, changes := values[member.name]; changes {
			content = content[:member.start] + n.encode(value, member) + content[member.end:]
		}
	}
	return content, nil
}

// Insert adds a cell, which gets a number. Those from that number on move down.
func (n *Notebook) Insert(number int, kind, source string) (string, error) {
	if kind != Code && kind != Markdown && kind != Raw {
		return "", fmt.Errorf("there is no kind of cell %q; choose code, markdown or raw", kind)
	}
	if err := n.checkNumber(number, len(n.Cells)+1); err != nil {
		return "", err
	}
	cell := map[string]any{"cell_type": kind, "metadata": map[string]any{}, "source": linesOf(source)}
	if kind == Code {
		cell["outputs"] = []any{}
		cell["execution_count"] = nil
	}
	if n.hasIDs {
		cell["id"] = strings.ToLower(rand.Text()[:8])
	}

	if len(n.places) == 0 {
		return n.splice(n.list.start, n.list.end, n.encode([]any{cell}, n.list)), nil
	}
	first := n.places[0]
	separator := "," + n.content[n.list.start+1:first.start]
	encoded := n.encode(cell, first)
	if number > len(n.places) {
		end := n.places[len(n.places)-1].end
		return n.splice(end, end, separator+encoded), nil
	}
	start := n.places[number-1].start
	return n.splice(start, start, encoded+separator), nil
}

// Delete removes a cell.
func (n *Notebook) Delete(number int) (string, error) {
	if err := n.checkNumber(number, len(n.Cells)); err != nil {
		return "", err
	}
	cell := n.places[number-1]
	switch {
	case len(n.places) == 1:
		return n.splice(n.list.start, n.list.end, "[]"), nil
	case number == 1:
		return n.splice(cell.start, n.places[1].start, ""), nil
	}
	return n.splice(n.places[number-2].end, cell.end, ""), nil
}

// linesOf is how Jupyter stores a source: each line with its ending.
func linesOf(source string) []string { return slices.AppendSeq([]string{}, strings.Lines(source)) }
