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
	maxDepth  = 8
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

func (p *printer) heading(label string) {
	if label == "" {
		return
	}
	if p.size > 0 {
		p.line("")
	}
	p.line(label + ":")
}

func (p *printer) value(label string, v value.Value, depth int) {
	if list, ok := v.(*value.List); ok && p.table(label, list.Items()) {
		return
	}
	if text, ok := inline(v); ok || depth > maxDepth {
		if label != "" {
			text = label + ": " + text
		}
		p.line(text)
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
		if isBinary([]byte(v[:min(len(v), 8<<10)])) {
			p.line(strings.TrimPrefix(fmt.Sprintf("%s: (binary data, %d bytes)", label, len(v)), ": "))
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
	return text, len(text) < maxInline && plain(v)
}

func plain(v value.Value) bool {
	switch v := v.(type) {
	case value.String:
		return !strings.ContainsFunc(string(v), func(r rune) bool { return r < ' ' && r != '\t' })
	case value.Bytes:
		return !isBinary([]byte(v)) && plain(value.String(v))
	case *value.List:
		return !slices.ContainsFunc(v.Items(), func(item value.Value) bool { return !plain(item) || isLine(item) })
	case *value.Map:
		return !slices.ContainsFunc(v.Values(), func(item value.Value) bool { return !plain(item) })
	case *value.Variant:
		return plain(v.Payload)
	}
	return true
}

// table writes a list one item to a line, if its items allow.
func (p *printer) table(label string, items []value.Value) bool {
	var row func(value.Value) string
	switch {
	case len(items) == 0:
		return false
	case all(items, isLine):
		row = lineRows()
	case all(items, isOneLine):
		row = value.Text
		if _, short := inline(value.NewList(items)); short && (label != "" || len(items) == 1) {
			return false
		}
	case all(items, func(v value.Value) bool {
		_, ok := inline(v)
		return ok
	}):
		row = func(v value.Value) string { return value.Source(v, maxInline) }
		if _, short := inline(value.NewList(items)); short {
			return false
		}
	default:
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

func all(items []value.Value, holds func(value.Value) bool) bool {
	return !slices.ContainsFunc(items, func(v value.Value) bool { return !holds(v) })
}

func isOneLine(v value.Value) bool {
	s, ok := v.(value.String)
	return ok && !strings.Contains(string(s), "\n")
}

// isLine recognises a search hit, a definition and a line of a view.
func isLine(v value.Value) bool {
	m, ok := v.(*value.Map)
	if !ok || !slices.ContainsFunc(lineShapes, func(keys []string) bool { return slices.Equal(keys, m.Keys()) }) {
		return false
	}
	for key, field := range m.All() {
		if _, numbered := field.(value.Int); numbered != (key == "line") || !numbered && !isOneLine(field) {
			return false
		}
	}
	return true
}

var lineShapes = [][]string{{"line", "text"}, {"hash", "line", "text"}, {"file", "line", "text"}, {"file", "kind", "line", "name", "text"}}

// lineRows names a file only at its first hit.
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
