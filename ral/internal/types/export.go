package types

import (
	"errors"
	"strings"

	"github.com/exarch-go/exarch/ral/value"
)

// Decoded is the type of data from outside, which each unit checks against its uses.
func Decoded() *Scheme { return &Scheme{root: &node{kind: data | decoded}, unsettled: true} }

// Notation writes a block's type as a Signature. A part that is not settled is
// any data in a parameter, and makes the result decoded data.
func (s *Scheme) Notation() (string, error) {
	if s.root.shape != block {
		return "", errors.New("it must be a block")
	}
	var w notationWriter
	var parts []string
	t := s.root.first
	for t.shape == arrow {
		parts = append(parts, w.write(t.first, 0))
		t = t.second
	}
	parts = append(parts, w.result(t))
	if w.opaque {
		return "", errors.New("it must take and give only data, not blocks or handles")
	}
	if s.unsettled {
		return "", errors.New("its decoded data has no settled type; " +
			"use each field that it gives, as in `upper $x[name]` or \"$x[name]\"")
	}
	return strings.Join(parts, " -> "), nil
}

// Past these limits a part of a type is written as Any. Types can be cyclic, and can unfold to any size.
const (
	maxWrittenDepth = 12
	maxWrittenNodes = 2000
)

// A notationWriter writes types as ParseSignature reads them.
type notationWriter struct {
	open    bool // something has been left open, as Any
	opaque  bool // a block or a handle has been met
	written int
}

// result writes what a computation gives. Anything that is not exactly known is decoded data.
func (w *notationWriter) result(computation *node) string {
	if computation.shape != returns {
		return "_a"
	}
	if computation.first.shape == writes {
		return "Command"
	}
	w.open = false
	written := w.write(computation.second, 0)
	if w.open {
		return "_a"
	}
	return written
}

func (w *notationWriter) write(t *node, depth int) string {
	w.written++
	switch {
	case t.shape.isOpaque():
		w.opaque = true
	case t.shape == variable || depth > maxWrittenDepth || w.written > maxWrittenNodes:
	case t.shape == integer:
		return "Int"
	case t.shape == list:
		return "[" + w.write(t.first, depth+1) + "]"
	case t.shape == mapping:
		return "Map (" + w.write(t.first, depth+1) + ")"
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
		of := w.write(f.of, depth+1)
		if t.shape == variant {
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
