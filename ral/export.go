package ral

import (
	"fmt"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Export returns a block that this shell has bound as a function for other
// shells. It must take and give only data. It runs with the directory and the
// streams of its call, and the world and the environment that enter returns.
func (s *Shell) Export(name string, enter func(*Call) (w world.World, env []string, err error)) (Function, error) {
	b := s.binding(name)
	if b == nil {
		return Function{}, fmt.Errorf("nothing is bound to `%s`", name)
	}
	notation, err := b.scheme.Notation()
	if err != nil {
		return Function{}, fmt.Errorf("`%s` has type %s: %w", name, b.scheme, err)
	}
	run := func(c *Call, args []value.Value) (value.Value, error) {
		w, env, err := enter(c)
		if err != nil {
			return nil, err
		}
		return s.callBlock(c, name, args, w, env)
	}
	return Function{Name: name, Type: notation, Run: run}, nil
}

// callBlock passes the arguments as decoded data, so that they are checked against the block's real type.
func (s *Shell) callBlock(c *Call, name string, args []value.Value, w world.World, env []string) (value.Value, error) {
	shell := s.Fork(func(o *Options) { o.World = w })
	defer shell.Close()
	shell.SetState(eval.State{Dir: c.Dir(), Env: env})
	source := name
	for i, arg := range args {
		parameter := fmt.Sprint("argument-", i+1)
		shell.bind(parameter, &binding{value: arg, scheme: types.Decoded()})
		source += " $" + parameter
	}

	streams := c.Streams()
	result := shell.Run(c.Context(), Unit{
		Name:   name,
		Source: source,
		Stdin:  streams.Stdin,
		Stdout: streams.Stdout,
		Stderr: streams.Stderr,
	})
	for _, note := range result.Notes {
		c.Note(note)
	}

	switch err := result.Err.(type) {
	case *runError:
		return nil, err.Failure
	case diag.List:
		return nil, eval.Errorf("%s", err[0].Message)
	case nil:
		if result.Exited {
			return nil, eval.Errorf("it exited with status %d instead of giving a value", result.Status)
		}
	}
	return result.Value, result.Err
}
