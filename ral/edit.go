package ral

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

const indentStep = "  "

// AddEntry returns the source of a file of settings with one more entry, and all else as it was, comments too.
// Path is the keys that lead to a list or a record, and any that are missing are made. The entry is ral's source
// for an item of the list, or for a `key: value` of the record. The way there must be written out as literals.
func AddEntry(source string, path []string, entry string) (string, error) {
	body, problem := syntax.Parse(diag.NewSource("", source))
	if problem != nil {
		return "", problem
	}
	var literal syntax.Expr
	switch last := body.Last().(type) {
	case nil:
		if source != "" && !strings.HasSuffix(source, "\n") {
			source += "\n"
		}
		return AddEntry(source+"return [:]\n", path, entry)
	case *syntax.Return:
		literal = last.Value
	case *syntax.Command:
		literal = last.Head
	}

	reached := "what it returns"
	for len(path) > 0 && literal != nil {
		inner, _ := entryOf(literal, path[0], syntax.Span{})
		if inner == nil {
			break
		}
		literal = inner
		reached = "`" + path[0] + "`"
		path = path[1:]
	}
	entries, isLiteral := entriesOf(literal)
	if !isLiteral {
		return "", fmt.Errorf("%s is computed, and not written out in square brackets", reached)
	}
	return insertEntry(source, literal.Where(), entries, path, entry), nil
}

// entriesOf returns where the last part of each entry of a list, a record or a Map is.
func entriesOf(literal syntax.Expr) (spans []syntax.Span, isLiteral bool) {
	switch e := literal.(type) {
	case *syntax.List:
		for _, item := range e.Items {
			spans = append(spans, item.Where())
		}
	case *syntax.Record:
		for _, field := range e.Fields {
			spans = append(spans, field.Value.Where())
		}
	case *syntax.MapLit:
		for _, entry := range e.Entries {
			spans = append(spans, entry.Value.Where())
		}
	default:
		return nil, false
	}
	return spans, true
}

// insertEntry puts an entry, inside the records that missing names, on a line of its own at the end of a literal.
func insertEntry(source string, literal syntax.Span, entries []syntax.Span, missing []string, entry string) string {
	closer := literal.End - len("]")
	outer := indentAt(source, literal.Start)
	head := strings.TrimRight(source[:closer], " \t\n")
	if len(entries) == 0 {
		if strings.HasSuffix(head, "[:") {
			head = strings.TrimSuffix(head, ":")
		}
	} else if end := entries[len(entries)-1].End; !startsWithComma(source[end:closer]) {
		head = head[:end] + "," + head[end:]
	}

	var lines strings.Builder
	indent := outer + indentStep
	for _, key := range missing {
		lines.WriteString(indent + Key(key) + ": [\n")
		indent += indentStep
	}
	lines.WriteString(indent + entry + ",\n")
	for range missing {
		indent = strings.TrimSuffix(indent, indentStep)
		lines.WriteString(indent + "],\n")
	}
	return head + "\n" + lines.String() + outer + source[closer:]
}

// startsWithComma is for the text between a last entry and its bracket, which has only a comma, blanks and comments.
func startsWithComma(text string) bool {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), ",") {
			return true
		}
	}
	return false
}

// indentAt returns the blanks that start the line which holds an offset.
func indentAt(source string, offset int) string {
	line := source[strings.LastIndexByte(source[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// Key writes the key of a record, in quotes if it needs them.
func Key(name string) string {
	if value.IsName(name) {
		return name
	}
	return value.Quote(name)
}
