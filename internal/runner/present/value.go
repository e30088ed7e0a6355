package present

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/value"
)

const (
	maxInline = 200 // bytes of source form that still read well on one line
	maxHit    = 400 // bytes of a matching line
	maxDepth  = 8   // levels of nesting that are written part by part
)

// Value writes v for reading, not as source. Text is unescaped and never
// indented, so it can be copied into an edit. Search hits look like grep's, and
// views like cat -n's. The parts of anything large are labelled by their indexes.
func Value(w io.Writer, v value.Value) {
	if v == nil || v == (value.Unit{}) {
		return
	}
	p := printer{out: bufio.NewWriter(w)}
	defer p.out.Flush()
	if s, ok := v.(value.String); ok && s != "" {
		p.line(string(s))
		return
	}
	p.value("", v, 0)
}

// A printer writes one value, and stops when it has written as much as could be saved.
type printer struct {
	out  *bufio.Writer
	size int // shared parts can make a value far larger than the memory it takes
}

func (p *printer) full() bool { return p.size > maxSaved }

func (p *printer) line(text string) {
	p.size += len(text) + 1
	p.out.WriteString(strings.TrimSuffix(text, "\n"))
	p.out.WriteByte('\n')
}

// labelledLine writes a line that starts with the label, if there is one.
func (p *printer) labelledLine(label, text string) {
	if label != "" {
		text = label + ": " + text
	}
	p.line(text)
}

func (p *printer) heading(label string) {
	if label == "" {
		return
	}
	if p.size > 0 {
		p.line("")
	}
	p.line(label + ":")
}

// value writes v as a table or on one line if it can, and otherwise part by part.
func (p *printer) value(label string, v value.Value, depth int) {
	if list, ok := v.(*value.List); ok && p.table(label, list.Items()) {
		return
	}
	if text, ok := inline(v); ok || depth > maxDepth {
		p.labelledLine(label, text)
		return
	}
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items() {
			if !p.full() {
				p.value(fmt.Sprintf("%s[%d]", label, i), item, depth+1)
			}
		}
	case *value.Map:
		for key, item := range v.All() {
			if label != "" {
				key = label + "[" + key + "]"
			}
			if !p.full() {
				p.value(key, item, depth+1)
			}
		}
	case *value.Variant:
		p.value(strings.TrimSpace(label+" `"+v.Tag), v.Payload, depth+1)
	case value.Bytes:
		if isBinary([]byte(v[:min(len(v), sniffLength)])) {
			p.labelledLine(label, fmt.Sprintf("(binary data, %d bytes)", len(v)))
			return
		}
		p.heading(label)
		p.line(string(v))
	default:
		p.heading(label)
		p.line(value.Text(v))
	}
}

// inline gives v's source form, and whether that is short and free of escapes and tables.
func inline(v value.Value) (string, bool) {
	text := value.Source(v, maxInline)
	return text, len(text) < maxInline && readsWellInline(v)
}

// readsWellInline reports whether v holds no text that would need escapes, and no lines of a file.
func readsWellInline(v value.Value) bool {
	switch v := v.(type) {
	case value.String:
		return !strings.ContainsFunc(string(v), func(r rune) bool { return r < ' ' && r != '\t' })
	case value.Bytes:
		return !isBinary([]byte(v)) && readsWellInline(value.String(v))
	case *value.List:
		return all(v.Items(), readsWellInline) && !slices.ContainsFunc(v.Items(), isFileLine)
	case *value.Map:
		return all(v.Values(), readsWellInline)
	case *value.Variant:
		return readsWellInline(v.Payload)
	}
	return true
}

// table writes a list one item to a line, if its items allow.
func (p *printer) table(label string, items []value.Value) bool {
	row := rowFormat(label, items)
	if row == nil {
		return false
	}
	p.heading(label)
	for _, item := range items {
		if !p.full() {
			p.line(row(item))
		}
	}
	return true
}

// rowFormat returns how to write each item of a list on a line, or nil if the list reads better another way.
func rowFormat(label string, items []value.Value) func(value.Value) string {
	switch {
	case len(items) == 0:
		return nil
	case all(items, isFileLine):
		return lineRows()
	case all(items, isOneLineString):
		// Several strings that are the whole result get a line each, however short they are.
		prefersInline := label != "" || len(items) == 1
		if prefersInline && fitsInline(value.NewList(items)) {
			return nil
		}
		return value.Text
	case all(items, fitsInline) && !fitsInline(value.NewList(items)):
		return func(v value.Value) string { return value.Source(v, maxInline) }
	}
	return nil
}

func fitsInline(v value.Value) bool {
	_, fits := inline(v)
	return fits
}

func all(items []value.Value, holds func(value.Value) bool) bool {
	for _, item := range items {
		if !holds(item) {
			return false
		}
	}
	return true
}

func isOneLineString(v value.Value) bool {
	s, ok := v.(value.String)
	return ok && !strings.Contains(string(s), "\n")
}

// isFileLine recognises a search hit, a definition and a line of a view.
func isFileLine(v value.Value) bool {
	m, ok := v.(*value.Map)
	if !ok {
		return false
	}
	hasKeys := func(keys []string) bool { return slices.Equal(keys, m.Keys()) }
	if !slices.ContainsFunc(lineShapes, hasKeys) {
		return false
	}
	for key, field := range m.All() {
		_, isNumber := field.(value.Int)
		if key == "line" && !isNumber {
			return false
		}
		if key != "line" && !isOneLineString(field) {
			return false
		}
	}
	return true
}

// lineShapes lists the keys of each kind of map that stands for a line of a file.
var lineShapes = [][]string{
	{"line", "text"},                         // a line of a view
	{"hash", "line", "text"},                 // the same, with the hash that an edit names it by
	{"file", "line", "text"},                 // a search hit
	{"file", "kind", "line", "name", "text"}, // a definition
}

// lineRows returns the format for lines of files. It names a file only at the first of its hits.
func lineRows() func(value.Value) string {
	var lastFile value.String
	return func(v value.Value) string {
		m := v.(*value.Map)
		line := value.Field[value.Int](m, "line")
		text := string(value.Field[value.String](m, "text"))
		switch m.Keys()[0] {
		case "hash":
			return fmt.Sprintf("%d %s\t%s", line, m.Values()[0], text)
		case "file":
			if len(text) > maxHit {
				text = text[:wordEnd(text, maxHit)] + fmt.Sprintf("… (%d bytes)", len(text))
			}
			file := value.Field[value.String](m, "file")
			if file == lastFile {
				return fmt.Sprintf(" %d:%s", line, text)
			}
			lastFile = file
			return fmt.Sprintf("%s:%d:%s", file, line, text)
		}
		return fmt.Sprintf("%d\t%s", line, text)
	}
}

// wordEnd backs up from n to punctuation, because half a secret would not be redacted.
func wordEnd(text string, n int) int {
	return strings.LastIndexAny(text[:n], " \t,;'\"(){}<>") + 1
}
