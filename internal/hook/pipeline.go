package hook

import (
	"context"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// allowPipeline shows the guards a command together with the stages of its pipeline that have started, since they
// look for texts such as `curl … | sh`. Stages start at once, so the last of them is shown with all the others.
func (a *Agent) allowPipeline(ctx context.Context, argv []string, cmd world.Command) error {
	var uses []Use
	var lines []string
	for _, stage := range slices.Concat(cmd.Pipe.Before, []grant.Stage{{argv}}, cmd.Pipe.After) {
		if len(stage) > 0 {
			latest := stage[len(stage)-1]
			uses = append(uses, programUse(latest, world.Command{Dir: cmd.Dir}))
			lines = append(lines, commandLine(latest))
		}
	}
	if len(lines) < 2 || !a.set.has(PreToolUse, toolBash) {
		return nil
	}
	line := strings.Join(lines, " | ")
	whole := newUse(toolBash, world.Effect{Kind: world.Exec, Target: line}, bashInput(line))
	whole.Dir = cmd.Dir
	whole.argv = []string{"sh", "-c", line}

	resume := a.Pause(ctx)
	defer resume()
	replies, err := a.consult(ctx, whole)
	if err != nil || !anyAsks(replies) {
		return err
	}
	// If a stage is a question by itself, the user is not asked again.
	isAsked := func(use Use) bool { return anyAsks(a.fireGuards(ctx, use)) }
	if slices.ContainsFunc(uses, isAsked) {
		return nil
	}
	return a.confirm(ctx, whole, replies)
}

func anyAsks(replies []reply) bool {
	return slices.ContainsFunc(replies, func(r reply) bool { return r.asks })
}
