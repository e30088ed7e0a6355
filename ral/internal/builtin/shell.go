package builtin

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func shell() []eval.Function {
	return []eval.Function{
		row("cd", "String -> ()", "Changes the shell's directory, for later calls too. `cd -` goes back.", cd),
		row("cwd", "String", "The shell's directory.",
			func(t thread, _ values) (value.Value, error) { return value.String(t.Dir()), nil }),
		row("home", "String", "The home directory.", variable("HOME", "USERPROFILE")),
		row("user", "String", "The user's name.", variable("USER", "LOGNAME", "USERNAME")),
		row("env", "_a", "The environment, as a record or a Map of Strings. ^env is the program.", environment),
		row("args", "[String]", "The script's arguments.",
			func(t thread, _ values) (value.Value, error) { return value.Strings(t.Host().Args), nil }),
		row("nproc", "Int", "The number of processors.",
			pure(func(values) value.Value { return value.Int(runtime.NumCPU()) })),
		row("warn", "String -> ()", "Writes a line to stderr.",
			func(t thread, args values) (value.Value, error) {
				_, err := fmt.Fprintln(t.Stderr(), text(args[0]))
				return nil, err
			}),
		row("time", "{g a} -> g a", "Runs a block or a command, and writes how long it took to stderr.",
			func(t thread, args values) (value.Value, error) {
				start := time.Now()
				v, err := t.Apply(args[0])
				fmt.Fprintf(t.Stderr(), "real %.3fs\n", time.Since(start).Seconds())
				return v, err
			}),
		row("ask", "String -> String", "Shows a prompt on the terminal, and gives the line that is typed.",
			func(t thread, args values) (value.Value, error) {
				if t.Host().Ask == nil {
					return nil, eval.Errorf("there is no terminal to ask on")
				}
				answer, err := t.Host().Ask(t.Context(), text(args[0]))
				return value.String(answer), err
			}),
		row("surface", "a:data -> ()", "Hands an event, such as `progress 3, to the program that runs the shell.",
			func(t thread, args values) (value.Value, error) {
				if surface := t.Host().Surface; surface != nil {
					surface(args[0])
				}
				return nil, nil
			}),
		row("help", "Command", "Lists the functions.",
			func(t thread, _ values) (value.Value, error) { return explain(t, "") }),
		row("explain", "String -> Command", "Shows the type and the documentation of a name, or of a section of help.",
			func(t thread, args values) (value.Value, error) { return explain(t, text(args[0])) }),
		row("clear", "Command", "Clears the terminal.", control("\x1b[H\x1b[2J")),
		row("reset", "Command", "Resets the terminal.", control("\x1bc")),
	}
}

func cd(t thread, args values) (value.Value, error) {
	path := text(args[0])
	if path == "-" {
		previous, _ := t.Getenv("OLDPWD")
		path = cmp.Or(previous, ".")
	}
	return nil, t.Chdir(path)
}

// variable makes a body that gives the first of some environment variables that is not empty.
func variable(names ...string) body {
	return func(t thread, _ values) (value.Value, error) {
		for _, name := range names {
			if s, _ := t.Getenv(name); s != "" {
				return value.String(s), nil
			}
		}
		return nil, eval.Errorf("the environment has no `%s`", names[0])
	}
}

func environment(t thread, _ values) (value.Value, error) {
	variables := map[string]value.Value{}
	for _, entry := range t.State().Env {
		name, s, _ := strings.Cut(entry, "=")
		variables[name] = value.String(s)
	}
	return value.NewRecord(variables), nil
}

func explain(t thread, name string) (value.Value, error) {
	s, err := t.Host().Explain(t.Context(), name)
	if err != nil {
		return nil, err
	}
	return write(t, s)
}

// control makes a body that writes an escape sequence, but only to a terminal.
func control(sequence string) body {
	return func(t thread, _ values) (value.Value, error) {
		if !eval.IsTerminal(t.Stdout()) {
			return nil, nil
		}
		return write(t, sequence)
	}
}
