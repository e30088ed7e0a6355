// Package builtin is ral's library. Each function is one row of a table: its
// name, its type, a line of documentation, and its body.
//
// The checker has seen to the types of the arguments, so the bodies assert
// them without testing. None of them reaches files or programs except through
// the thread's World.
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
		{"Shell", shell()}, {"Failure", failure()}, {"Lists", lists()}, {"Order", order()}, {"Maps", maps()},
		{"Text", texts()}, {"Regular expressions", patterns()}, {"Numbers", numbers()},
		{"Input and output", codecs()}, {"Files", files()}, {"Workers", workers()},
	}
}

type (
	thread = *eval.Thread
	values = []value.Value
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
func table(v value.Value) *value.Map   { return v.(*value.Map) }

// record makes a record from names and values in turn.
func record(fields ...any) *value.Map {
	m := make(map[string]value.Value, len(fields)/2)
	for i := 0; i < len(fields); i += 2 {
		m[fields[i].(string)] = fields[i+1].(value.Value)
	}
	return value.NewRecord(m)
}

// fits refuses a result of count things of the given size each, before it is made.
func fits(count, size, limit int) error {
	if count > 0 && size > limit/count {
		return value.ErrTooLarge
	}
	return nil
}
