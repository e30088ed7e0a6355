// Package builtin is ral's library. Each function is one row of a table: its
// name, its type, a line of documentation, and its body. The checker, `help`,
// `explain` and docs/reference.md all read that row. Package ral explains the
// notation of the types.
//
// The checker has seen to the types of the arguments, so the bodies assert
// them without testing. None of them reaches files or programs except through
// the thread's World. A body that returns nil gives ().
package builtin

import (
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

// A Section is the functions on one subject.
type Section struct {
	Title     string
	Functions []eval.Function
}

// Sections returns the whole library.
func Sections() []Section {
	return []Section{
		{Title: "Shell", Functions: shell()},
		{Title: "Failure", Functions: failure()},
		{Title: "Lists", Functions: lists()},
		{Title: "Order", Functions: order()},
		{Title: "Maps", Functions: maps()},
		{Title: "Text", Functions: texts()},
		{Title: "Regular expressions", Functions: patterns()},
		{Title: "Numbers", Functions: numbers()},
		{Title: "Input and output", Functions: codecs()},
		{Title: "Files", Functions: files()},
		{Title: "Workers", Functions: workers()},
	}
}

// These short names keep the tables readable.
type (
	thread = *eval.Thread
	values = []value.Value
	fields = map[string]value.Value
	body   = func(thread, values) (value.Value, error)
)

func row(name, signature, doc string, run body) eval.Function {
	return eval.Function{Name: name, Type: signature, Doc: doc, Run: run}
}

// pure adapts a body that needs no thread and cannot fail.
func pure(run func(values) value.Value) body {
	return func(_ thread, args values) (value.Value, error) { return run(args), nil }
}

func text(v value.Value) string        { return string(v.(value.String)) }
func integer(v value.Value) int        { return int(v.(value.Int)) }
func items(v value.Value) values       { return v.(*value.List).Items() }
func listOf(v value.Value) *value.List { return v.(*value.List) }
func mapOf(v value.Value) *value.Map   { return v.(*value.Map) }

// checkSize refuses a result of count things of the given size each, before it is made.
func checkSize(count, size, limit int) error {
	if count > 0 && size > limit/count {
		return value.ErrTooLarge
	}
	return nil
}

// About how many bytes the parts of a result take, for a meter.
const (
	itemSize       = 32 // a place in a list, and a small value
	collectionSize = 80 // a list or a record, without its items
)

// makeList returns the list of count items, each of which takes about size bytes. It can be stopped.
func makeList(t thread, count, size int, item func(i int) value.Value) (value.Value, error) {
	meter := t.NewMeter()
	defer meter.Close()
	list := make(values, count)
	for i := range list {
		if err := meter.Add(size); err != nil {
			return nil, err
		}
		list[i] = item(i)
	}
	return value.NewList(list), nil
}
