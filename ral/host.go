package ral

import (
	"context"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral/internal/builtin"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
)

// This file has what a host needs in order to write functions of its own.

type (
	// A State is a shell's working directory and environment.
	State = eval.State
	// A Failure is an error that a program can catch.
	Failure = eval.Failure
	// A Cause is why a program was stopped from outside. Give one as a context's cause.
	Cause = eval.Cause
	// A Schema describes the data that a document or a record of options may hold.
	Schema = types.Schema
)

// The causes that a host meets or gives.
const (
	ReaderGone  = eval.ReaderGone
	Interrupted = eval.Interrupted
	Terminated  = eval.Terminated
)

// MaxSource is the most bytes that a program may have.
const MaxSource = syntax.MaxSource

// Errorf returns a failure to which a function can add a line of help.
func Errorf(format string, args ...any) *Failure { return eval.Errorf(format, args...) }

// StopFor returns the failure that an ended context stands for.
func StopFor(ctx context.Context) *Failure { return eval.StopFor(ctx) }

// CheckType reports what is wrong with the Type of a Function, if anything is.
func CheckType(notation string) error {
	_, err := types.ParseSignature(notation)
	return err
}

// MustSchema reads a schema that is a constant, and panics if it has a mistake.
func MustSchema(notation string) *Schema { return types.MustSchema(notation) }

// GrantOptions returns the type of a grant, for use in the type of a function that takes one.
func GrantOptions() string { return eval.GrantOptions() }

// GrantSpec converts a value whose type is GrantOptions.
func GrantSpec(options *value.Map) grant.Spec { return eval.GrantSpec(options) }

// Encode turns data into bytes that Decode reads back exactly. It refuses blocks.
func Encode(data value.Value) ([]byte, error) { return eval.Encode(data, nil) }

// Decode reads what Encode wrote.
func Decode(encoded []byte) (value.Value, error) { return eval.Decode(encoded, nil) }

// AppendJSON appends data as compact JSON, as `to-json` writes it.
func AppendJSON(to []byte, data value.Value) ([]byte, error) { return builtin.AppendJSON(to, data) }

// DecodeJSON reads one JSON value, as `from-json` does.
func DecodeJSON(text string) (value.Value, error) { return builtin.DecodeJSON(text) }

// AbbreviateHome writes a path below home with ~.
func AbbreviateHome(path, home string) string { return builtin.AbbreviateHome(path, home) }

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool { return eval.IsTerminal(stream) }
