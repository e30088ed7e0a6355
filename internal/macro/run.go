package macro

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	snippetTimeout = 2 * time.Minute
	maxOutput      = 1 << 20
)

// A Shell is where snippets run.
type Shell struct {
	World world.World
	Dir   string
	Env   []string
	// Shorten, if it is set, makes a long output fit for the model.
	Shorten func(string) string
	// OnFailure, if it is set, hears of each snippet that did not succeed.
	OnFailure func(script, why string)
}

// Run returns what a snippet prints, under the shell's grant. A failure is told in the text.
func (sh Shell) Run(ctx context.Context, snippet Snippet) string {
	ctx, cancel := context.WithTimeout(ctx, snippetTimeout)
	defer cancel()
	program := "bash"
	if sh.World.Permits(world.Effect{Kind: world.Exec, Target: program}) != nil {
		program = "sh"
	}
	output := tailbuf.New(maxOutput)
	exit, err := sh.World.Run(ctx, world.Command{
		Argv:    append([]string{program, "-c", snippet.Script}, snippet.Parameters...),
		Dir:     sh.Dir,
		Env:     slices.Concat(sh.Env, snippet.Env),
		Stdout:  output,
		Stderr:  output,
		ByShell: true,
	})
	text := strings.TrimRight(output.String(), "\n")
	if sh.Shorten != nil {
		text = sh.Shorten(text)
	}

	var why string
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		why = "it was stopped after two minutes"
	case err != nil:
		why = err.Error()
	case exit.Code != 0:
		why = strings.Join(append([]string{fmt.Sprint("status ", exit.Code)}, exit.Notes...), "; ")
	default:
		return text
	}
	script := strings.TrimSpace(snippet.Script)
	if sh.OnFailure != nil {
		sh.OnFailure(script, why)
	}
	return strings.TrimSpace(fmt.Sprintf("%s\n(`%s` failed: %s)", text, script, why))
}
