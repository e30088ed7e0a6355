package ral

import (
	"context"
	"fmt"
	"io"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Function is Go code that programs can call. The package's documentation shows how to write one.
type Function struct {
	Name string
	// Type lists the parameters and the result, as in "String -> Int -> [String]".
	Type string
	// Doc is a line for `help`, and perhaps more lines for `explain`.
	Doc string
	// Effects are those that every call has, so that the user can be asked before the program starts.
	Effects []world.Effect
	// Run gets arguments of the declared types, and must return the declared result, or nil for ().
	// It may keep the values, but neither the slice nor the Call. Several calls may run at once.
	Run func(call *Call, args []value.Value) (value.Value, error)
}

// internal returns f as the evaluator calls it.
func (f Function) internal() eval.Function {
	run := f.Run
	return eval.Function{
		Name:    f.Name,
		Type:    f.Type,
		Doc:     f.Doc,
		Effects: f.Effects,
		Run:     func(t *eval.Thread, args []value.Value) (value.Value, error) { return run((*Call)(t), args) },
	}
}

// publicFunction is the reverse of Function.internal.
func publicFunction(f eval.Function) Function {
	run := f.Run
	return Function{
		Name:    f.Name,
		Type:    f.Type,
		Doc:     f.Doc,
		Effects: f.Effects,
		Run:     func(c *Call, args []value.Value) (value.Value, error) { return run(c.thread(), args) },
	}
}

// CheckType reports what is wrong with the Type of a Function, if anything is.
func CheckType(notation string) error {
	_, err := types.ParseSignature(notation)
	return err
}

// Validate reports what keeps a program from calling f, if anything does.
func (f Function) Validate() error {
	if !value.IsName(f.Name) || isForm(f.Name) || syntax.IsReserved(f.Name) {
		return fmt.Errorf("%q cannot name a function; use letters, digits, - and _, and no keyword", f.Name)
	}
	if f.Run == nil {
		return fmt.Errorf("the function %s needs a Run", f.Name)
	}
	if err := CheckType(f.Type); err != nil {
		return fmt.Errorf("the function %s has a mistake in its Type %q: %w", f.Name, f.Type, err)
	}
	return nil
}

// Checked returns f with a Run that fails, and names f, if it panics or its result is not of its Type.
// Otherwise a wrong result is noticed only where a program uses it. f must be valid.
func (f Function) Checked() Function {
	signature, _ := types.ParseSignature(f.Type)
	run := f.Run
	f.Run = func(call *Call, args []value.Value) (result value.Value, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				result = nil
				err = Errorf("the function %s panicked: %v", f.Name, cause)
			}
		}()
		result, err = run(call, args)
		if err != nil {
			return nil, err
		}
		result, mismatch := signature.ConformResult(result)
		if mismatch != nil {
			return nil, Errorf("the function %s returned the wrong type: %v", f.Name, mismatch)
		}
		return result, nil
	}
	return f
}

// A Host stands for one shell. All calls in that shell see the same *Host, and those in a fork see another,
// so it can be the key of what a function keeps for each shell.
type Host struct {
	// World is the shell's own, outside any grant block.
	World world.World
	// Caller is Options.Caller.
	Caller any
}

type (
	// A State is a shell's working directory and environment: the fields Dir, and Env as KEY=value.
	// Its method Getenv(name) reads a variable. Setenv(name, text, set) sets one, or with set false removes it.
	State = eval.State
	// Streams are the fields Stdin, Stdout and Stderr. A nil Stdin is empty.
	Streams = eval.Streams
)

// A Call is a function's view of the program that calls it. It is for one goroutine; see [Call.Fork].
type Call eval.Thread

func (c *Call) thread() *eval.Thread { return (*eval.Thread)(c) }

// Context ends when the call should stop.
func (c *Call) Context() context.Context { return c.thread().Context() }

// Poll returns the error to end the call with if it should stop, and otherwise nil. It is cheap enough for any loop.
func (c *Call) Poll() error { return c.thread().Poll() }

// World reaches files and programs under the grant in force.
func (c *Call) World() world.World { return c.thread().World() }

// Narrowed reports whether the call is inside a grant block, so that World allows less than the Host's.
func (c *Call) Narrowed() bool { return c.thread().Narrowed() }

// Host returns what all the calls of this shell share.
func (c *Call) Host() *Host { return c.thread().Host().Public.(*Host) }

// State returns the working directory and the environment.
func (c *Call) State() State { return c.thread().State() }

// Dir returns the working directory.
func (c *Call) Dir() string { return c.thread().Dir() }

// Path makes a path absolute, from the working directory.
func (c *Call) Path(path string) string { return c.thread().Path(path) }

// Getenv reads a variable of the shell's environment, and reports whether it is set.
func (c *Call) Getenv(name string) (string, bool) { return c.thread().Getenv(name) }

// Streams returns the call's three streams, after any pipes, redirects and captures.
func (c *Call) Streams() Streams { return c.thread().Streams() }

// Stdin returns the call's input, as a reader that gives up when the call is stopped. It refuses a terminal.
func (c *Call) Stdin() (io.Reader, error) { return c.thread().Stdin() }

// Stdout is where the call's output goes.
func (c *Call) Stdout() io.Writer { return c.thread().Stdout() }

// Stderr is where the call's messages go.
func (c *Call) Stderr() io.Writer { return c.thread().Stderr() }

// Note adds a remark to Result.Notes. One that is made twice is kept once.
func (c *Call) Note(text string) { c.thread().Note(text) }

// Tell says what has just been done, through Unit.Tell. No capture or redirect takes it for data.
func (c *Call) Tell(text string) { c.thread().Tell(text) }

// Observe adds an entry to the trail of any `audit` that is running. The tag and its fields must be one of:
//
//	`read [path: String]
//	`grep [scope: String, pattern: String]
//	`act [verb: String, subject: Opt String, payload: String, refused: Bool]
func (c *Call) Observe(tag string, fields map[string]value.Value) { c.thread().Observe(tag, fields) }

// Apply runs a block that the program has passed, with the given arguments.
// Return its error as it is, so that `exit` and interrupts keep their meaning.
func (c *Call) Apply(block value.Value, args ...value.Value) (value.Value, error) {
	return c.thread().Apply(block, args...)
}

// ForkInto is Fork for a copy that acts in another world, from a directory and an environment of its own.
// That world must allow no more than the call's does.
func (c *Call) ForkInto(ctx context.Context, w world.World, state State) (child *Call, release func()) {
	thread, release := c.thread().Fork(ctx, c.Streams())
	thread.MoveTo(w, state)
	return (*Call)(thread), release
}

// Fork returns a copy of the call, for another goroutine or for other streams. ctx should come from Context.
// What the copy does to the directory and the environment stays in it. Call release when it is done.
func (c *Call) Fork(ctx context.Context, streams Streams) (child *Call, release func()) {
	thread, release := c.thread().Fork(ctx, streams)
	return (*Call)(thread), release
}
