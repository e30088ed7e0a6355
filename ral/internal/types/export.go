package types

import (
	"errors"
	"strings"

	"github.com/exarch-go/exarch/ral/value"
)

// Decoded is the type of data from outside, which each unit checks against its uses.
func Decoded() *Scheme { return &Scheme{root: &node{kind: data | decoded}, weak: true} }

// Notation writes a block's type as a Signature. A part that is not settled is
// any data in a parameter, and makes the result decoded data.
func (s *Scheme) Notation() (string, error) {
	if s.root.shape != block {
		return "", errors.New("it must be a block")
	}
	var parts []string
	w, t := &notationWriter{}, s.root.a
	for ; t.shape == arrow; t = t.b {
		parts = append(parts, w.write(t.a, 0))
	}
	w.open = false
	result := "_a"
	if t.shape == returns && t.a.shape == writes {
		result = "Command"
	} else if t.shape == returns {
		if exact := w.write(t.b, 0); !w.open {
			result = exact
		}
	}
	switch {
	case w.opaque:
		return "", errors.New("it must take and give only data, not blocks or handles")
	case s.weak:
		return "", errors.New("its decoded data has no settled type; use each field that it gives, as in `upper $x[name]` or \"$x[name]\"")
	}
	return strings.Join(append(parts, result), " -> "), nil
}

type notationWriter struct {
	open, opaque bool
	written      int
}

func (w *notationWriter) write(t *node, depth int) string {
	w.written++
	switch {
	case t.shape == block || t.shape == handle:
		w.opaque = true
	case t.shape == variable || depth > 12 || w.written > 2000:
	case t.shape == integer:
		return "Int"
	case t.shape == list:
		return "[" + w.write(t.a, depth+1) + "]"
	case t.shape == table:
		return "Map (" + w.write(t.a, depth+1) + ")"
	case t.shape == record || t.shape == variant:
		return w.row(t, depth)
	default:
		return t.shape.String()
	}
	w.open = true
	return "Any"
}

func label(name string) string {
	if value.IsName(name) {
		return name
	}
	return "'" + name + "'"
}

func (w *notationWriter) row(t *node, depth int) string {
	fields, rest := t.row()
	var parts []string
	for _, f := range fields {
		if of := w.write(f.of, depth+1); t.shape == variant {
			parts = append(parts, "`"+f.name+" ("+of+")")
		} else {
			parts = append(parts, label(f.name)+": "+of)
		}
	}
	w.open = w.open || rest != nil
	switch {
	case t.shape == variant && rest != nil:
		return "Any"
	case t.shape == variant:
		return strings.Join(parts, " | ")
	case rest != nil:
		parts = append(parts, "...: Any")
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
