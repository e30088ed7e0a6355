package hook

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// keptOutput is how many bytes of each end of a program's output hooks are shown.
const keptOutput = 15_000

// Run is w.Run, as the hooks watch it.
func (a *Agent) Run(ctx context.Context, w world.World, cmd world.Command) (world.Exit, error) {
	if a == nil {
		return w.Run(ctx, cmd)
	}
	use, err := a.allowProgram(ctx, &cmd)
	if err != nil {
		return world.Exit{}, err
	}
	stdout := tailbuf.NewWithHead(keptOutput, keptOutput)
	stderr := tailbuf.NewWithHead(keptOutput, keptOutput)
	if a.set.has(PostToolUse, toolBash) || a.set.has(PostToolUseFailure, toolBash) {
		tap(&cmd, stdout, stderr)
	}
	exit, err := w.Run(ctx, cmd)
	if err != nil || ctx.Err() != nil {
		return exit, err
	}
	var failure error
	if exit.Code != 0 {
		failure = exitError{status: exit.Code, output: stderr.String() + stdout.String()}
	}
	response := map[string]any{
		"stdout": stdout.String(), "stderr": stderr.String(), "exit_code": exit.Code, "interrupted": false,
	}
	a.Done(use, response, failure)
	return exit, nil
}

// An exitError is a program's failure, in the words that scripts look for.
type exitError struct {
	status int
	output string
}

func (e exitError) Error() string { return fmt.Sprintf("Exit code %d\n%s", e.status, e.output) }

// Detach is w.Detach, as the guards watch it.
func (a *Agent) Detach(ctx context.Context, w world.World, cmd world.Command) (int, error) {
	if a != nil {
		if _, err := a.allowProgram(ctx, &cmd); err != nil {
			return 0, err
		}
	}
	return w.Detach(ctx, cmd)
}

// allowProgram asks the guards about a command, and changes it if one wants that.
// They see a command for outside the sandbox as the user would have typed it.
func (a *Agent) allowProgram(ctx context.Context, cmd *world.Command) (Use, error) {
	var prefix []string
	argv := cmd.Argv
	if len(argv) > 1 && argv[0] == guard.OutsideCommand {
		prefix = []string{guard.OutsideCommand}
		argv = argv[1:]
	}
	if err := a.allowPipeline(ctx, argv, *cmd); err != nil {
		return Use{}, err
	}
	asked := programUse(argv, *cmd)
	argv, err := a.ask(ctx, asked)
	if err != nil {
		return Use{}, err
	}
	cmd.Argv = append(prefix, argv...)
	use := programUse(argv, *cmd)
	use.id = asked.id
	return use, nil
}

// tap copies a command's output, except where that goes straight to a file or down a pipe.
func tap(cmd *world.Command, stdout, stderr io.Writer) {
	tee := func(stream, copy io.Writer) io.Writer {
		if _, isFile := stream.(*os.File); isFile || stream == nil {
			return stream
		}
		return io.MultiWriter(stream, copy)
	}
	isMerged := cmd.Stdout == cmd.Stderr
	cmd.Stdout = tee(cmd.Stdout, stdout)
	if isMerged {
		cmd.Stderr = cmd.Stdout
	} else {
		cmd.Stderr = tee(cmd.Stderr, stderr)
	}
}
