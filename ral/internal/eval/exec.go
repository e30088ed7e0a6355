package eval

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A handlerFrame is the handlers of one `within`.
type handlerFrame struct {
	named    *value.Map  // by the name of the program that each replaces; may be nil
	catchAll value.Value // for every other program; may be nil
}

const escapesNote = "in double quotes ral itself reads \\n, \\t, \\r, \\e, \\xNN, \\!, and a leading ~/, " +
	"which sh passes on as written. " +
	"To give a program those characters, use single quotes, #'…'# or a quoted here-document."

func (c *compiler) exec(s *syntax.Exec) code {
	head := c.expr(s.Head)
	args, spreads := c.items(s.Args)
	at := c.site(s, "")
	return then(head, func(t *Thread, head value.Value) (value.Value, error) {
		values, err := evalAll(t, args)
		if err != nil {
			return nil, err
		}
		name := string(head.(value.String))
		here := at.inFrame(name)
		t.site = here
		argv, err := t.buildArgv(name, values, spreads, name == "echo" && !s.External)
		if err == nil {
			err = t.dispatch(s, argv)
		}
		if s.Escapes {
			explainedBefore := t.host.explainedEscapes.Swap(true)
			if !explainedBefore || err != nil {
				t.Note("About the arguments of " + name + ": " + escapesNote)
			}
		}
		if err != nil {
			return nil, t.fail(here, err)
		}
		return value.Unit{}, nil
	})
}

// maxArguments bounds the bytes of all of a command's arguments, which echo joins.
const maxArguments = 2 * value.MaxBytes

// buildArgv turns values into a command's arguments. One that is marked in spreads is a list of them.
func (t *Thread) buildArgv(name string, values []value.Value, spreads []bool, isEcho bool) ([]string, error) {
	argv := append(make([]string, 0, len(values)+1), name)
	size := 0
	for i := range values {
		items := values[i : i+1]
		if spreads[i] {
			items = values[i].(*value.List).Items()
		}
		for _, v := range items {
			if !canBeArgument(v, isEcho) {
				return nil, Errorf("%s %s cannot be a command's argument", v.TypeName(), value.Source(v, 100)).
					WithHelp("`...` gives each item of a list as an argument, and `str` turns any value into text")
			}
			text, err := value.FormatPolling(t, v)
			if err != nil {
				return nil, err
			}
			size += len(text)
			if size > maxArguments {
				return nil, value.ErrTooLarge
			}
			if err := t.Poll(); err != nil {
				return nil, err
			}
			argv = append(argv, text)
		}
	}
	return argv, nil
}

func canBeArgument(v value.Value, isEcho bool) bool {
	switch v.(type) {
	case value.String, value.Int, value.Float, value.Bool, *value.Variant:
		return true
	case value.Unit:
		return false
	}
	return isEcho
}

// dispatch runs the first that there is of: the innermost handler of that name, echo,
// the innermost handler of any name, and the program.
func (t *Thread) dispatch(s *syntax.Exec, argv []string) error {
	if err := t.Poll(); err != nil {
		return err
	}
	if s.External {
		return t.runProgram(argv)
	}
	for i, frame := range slices.Backward(t.handlers) {
		if frame.named == nil {
			continue
		}
		if handler, found := frame.named.Get(argv[0]); found {
			return t.handle(i, handler, value.Strings(argv[1:]))
		}
	}
	if argv[0] == "echo" {
		flags := strings.Join(argv[1:1+s.EchoFlags], "")
		words := argv[1+s.EchoFlags:]
		return t.WriteText(echo(flags, words))
	}
	for i, frame := range slices.Backward(t.handlers) {
		if frame.catchAll != nil {
			return t.handle(i, frame.catchAll, value.String(argv[0]), value.Strings(argv[1:]))
		}
	}
	return t.runProgram(argv)
}

// handle hides a handler's own frame while it runs, so that calling the same name forwards.
func (t *Thread) handle(frame int, handler value.Value, args ...value.Value) error {
	all := t.handlers
	t.handlers = slices.Delete(slices.Clone(all), frame, frame+1)
	_, err := t.Apply(handler, args...)
	t.handlers = all
	return err
}

// command prepares a program to run in the thread's directory and environment.
func (t *Thread) command(argv []string) (world.Command, error) {
	if slices.ContainsFunc(argv, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return world.Command{}, Errorf("an argument holds a NUL, which no program can be given").
			WithHelp("feed such data on stdin")
	}
	return world.Command{Argv: argv, Dir: t.state.Dir, Env: t.state.Env, ByShell: true}, nil
}

func (t *Thread) runProgram(argv []string) error {
	if !t.copiesOwnText(argv) {
		return t.runWithStdout(argv, forProgram(t.streams.Stdout))
	}
	var text strings.Builder
	if err := t.runWithStdout(argv, &text); err != nil {
		return err
	}
	return t.WriteText(text.String())
}

func (t *Thread) runWithStdout(argv []string, stdout io.Writer) error {
	cmd, err := t.command(argv)
	if err != nil {
		return err
	}
	cmd.Pipe = joinPipe(t.ctx, argv)
	cmd.Stdin = t.streams.Stdin
	cmd.Stdout = stdout
	cmd.Stderr = forProgram(t.streams.Stderr)
	finish := t.observeCommand(&cmd, "external")
	exit, err := t.world.Run(t.ctx, cmd)
	for _, note := range exit.Notes {
		t.Note(note)
	}
	switch {
	case err != nil:
		err = startFailure(argv[0], err)
	case exit.Code == 0:
	case t.ctx.Err() != nil:
		err = StopFor(t.ctx)
	case exit.Signal != 0:
		f := exitStatus(argv[0], exit.Code)
		f.Message = fmt.Sprintf("%s: killed by signal %d (%v)", argv[0], exit.Signal, syscall.Signal(exit.Signal))
		f.Explained = false
		err = f
	default:
		err = exitStatus(argv[0], exit.Code)
	}
	finish(err)
	return err
}

// Detach starts a program that outlives the session, and returns its process id.
func (t *Thread) Detach(argv []string) (int, error) {
	cmd, err := t.command(argv)
	if err != nil {
		return 0, err
	}
	finish := t.observeCommand(&world.Command{Argv: argv}, "detached")
	pid, err := t.world.Detach(t.ctx, cmd)
	if err != nil {
		err = startFailure(argv[0], err)
	}
	finish(err)
	return pid, err
}

func exitStatus(name string, status int) *Failure {
	return &Failure{Status: status, Message: fmt.Sprintf("%s: exited with status %d", name, status), Explained: true}
}

// startFailure words the error of a program that did not start.
func startFailure(name string, err error) error {
	if isDenial(err) {
		return err
	}
	f := &Failure{Status: world.StatusCannotRun, Message: diag.Clip(name, 300) + ": " + err.Error(), cause: err}
	if errors.Is(err, world.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		f.Status = world.StatusNotFound
		f.Message = diag.Clip(name, 300) + ": command not found"
	}
	return f
}
