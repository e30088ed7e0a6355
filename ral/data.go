package ral

// This file lets a host check, store and convert values as the language does.

import (
	"errors"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral/internal/builtin"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
)

type (
	// A Schema describes the data that a document or a record of options may hold. Its method
	// Conform(value.Value) (value.Value, *Mismatch) checks a value, and turns Ints into Floats where those are needed.
	Schema = types.Schema
	// A Mismatch is the error of a value that departs from a Schema. Its field Path has the keys and positions
	// that lead to the place, Problem says what is wrong there, and Help may give advice.
	Mismatch = types.Mismatch
)

// MustSchema reads a constant in the notation of types, and panics if it has a mistake.
func MustSchema(notation string) *Schema { return types.MustSchema(notation) }

// GrantOptions returns the type of a grant, for use in the type of a function that takes one.
func GrantOptions() string { return eval.GrantOptions() }

// GrantSpec converts a value whose type is GrantOptions.
func GrantSpec(options *value.Map) grant.Spec { return eval.GrantSpec(options) }

// Encode turns data into bytes that Decode reads back exactly. It refuses blocks.
func Encode(data value.Value) ([]byte, error) {
	return eval.Encode(data, func(*eval.Program) (string, error) {
		return "", errors.New("a block is not data, and cannot be encoded")
	})
}

// Decode reads what Encode wrote.
func Decode(encoded []byte) (value.Value, error) { return eval.Decode(encoded, nil) }

// AppendJSON appends data as compact JSON, as `to-json` writes it.
func AppendJSON(to []byte, data value.Value) ([]byte, error) { return builtin.AppendJSON(to, data) }

// DecodeJSON reads one JSON value, as `from-json` does.
func DecodeJSON(text string) (value.Value, error) { return builtin.DecodeJSON(text) }

// CheckPattern refuses a regular expression that is too large to compile quickly, as `re-match` does.
func CheckPattern(pattern string) error {
	_, err := builtin.PatternSize(pattern)
	return err
}

// AbbreviateHome writes a path below home with ~, as `abbreviate-home` does.
func AbbreviateHome(path, home string) string { return builtin.AbbreviateHome(path, home) }
