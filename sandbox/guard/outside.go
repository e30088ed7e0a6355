package guard

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// OutsideCommand is the name under which a shell runs one program with the user's own authority.
const OutsideCommand = "outside"

// maxOutsideInput is how much may be piped to a program outside. It is all read before the user is asked.
const maxOutsideInput = 16 << 20

// A User is what a program that runs outside the sandbox starts with. None of it comes from the agent's shell.
type User struct {
	// Env is the user's whole environment.
	Env []string
	// Dir is the working directory. If it is empty the shell is the user's own, and its directory is used.
	Dir string

	running atomic.Int32 // how many programs are outside now
}

// runOutside runs the command that follows [OutsideCommand].
func (p *programs) runOutside(ctx context.Context, cmd world.Command) (world.Exit, error) {
	args := cmd.Argv[1:]
	if len(args) == 0 || strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=") {
		return world.Exit{}, errors.New("it takes a program and its arguments, as in `outside gh pr view 12`; " +
			"the environment and the directory are the user's")
	}
	request := grant.Request{Kind: grant.Outside, Target: commandLine(args), Args: args, Pipe: cmd.Pipe}
	request.ByShell = !world.IsChosenByUser(ctx)
	effect := world.Effect{Kind: grant.Outside, Target: request.Target}
	decision := p.judge.decide(request)
	if decision.Verdict == grant.Deny {
		return world.Exit{}, p.judge.refuse(effect, request, decision)
	}

	user := p.options.User
	plan := &outsidePlan{programs: p, args: args, dir: cmp.Or(user.Dir, cmd.Dir), env: user.Env, stdin: cmd.Stdin}
	if err := plan.make(ctx); err != nil {
		return world.Exit{}, err
	}
	if err := p.authorizeOutside(ctx, plan, request, decision); err != nil {
		return world.Exit{}, err
	}
	exit, err := plan.run(ctx, cmd)
	if exit.Code != 0 && cmd.Dir != plan.dir {
		exit.Notes = append(exit.Notes, "a program outside runs in "+plan.dir+", wherever your shell is")
	}
	exit.Notes = append(exit.Notes, plan.notes...)
	return exit, err
}

// run carries out a plan that has been allowed. Only the output streams are taken from cmd.
func (o *outsidePlan) run(ctx context.Context, cmd world.Command) (world.Exit, error) {
	if err := o.options.beforeUnseenWrites(ctx); err != nil {
		return world.Exit{}, err
	}
	user := o.options.User
	user.running.Add(1)
	defer user.running.Add(-1)
	if err := o.settleProtectedFiles(world.Effect{Kind: grant.Outside, Target: commandLine(o.args)}); err != nil {
		return world.Exit{}, err
	}
	return o.runDirectly(ctx, sandbox.Command{
		Path:   o.program,
		Argv:   o.args,
		Env:    Setenv(o.env, "PWD", o.dir),
		Dir:    o.dir,
		Stdin:  o.stdin,
		Stdout: cmd.Stdout,
		Stderr: cmd.Stderr,
	})
}

// authorizeOutside asks the user, unless a rule allows the command and the agent has no hand in what it will do.
func (p *programs) authorizeOutside(
	ctx context.Context, plan *outsidePlan, request grant.Request, decision grant.Decision,
) error {
	effect := world.Effect{Kind: grant.Outside, Target: request.Target}
	isDoubtful := decision.Cause != grant.Unrestricted && len(plan.warnings) > 0
	if decision.Verdict == grant.Ask || isDoubtful {
		item := world.Item{
			Effect: effect,
			Reason: "it would run outside the sandbox with your own credentials, and the agent sees what it prints",
			Detail: plan.detail(),
		}
		if decision.Verdict == grant.Allow {
			item.Reason += "; " + decision.Rule + " does not allow it unasked, because of the warning"
		}
		if !p.approvals.ConfirmEachTime(ctx, item) {
			return p.refuseOutside(effect, plan, request, decision)
		}
	}
	p.reporter.report(world.Event{
		Kind:    world.Allowed,
		Effect:  effect,
		Message: fmt.Sprintf("running '%s' outside, as %s in %s", request.Target, plan.program, plan.dir),
		Rule:    decision.Rule,
		Layer:   decision.Layer,
	})
	return nil
}

func (p *programs) refuseOutside(
	effect world.Effect, plan *outsidePlan, request grant.Request, decision grant.Decision,
) error {
	if decision.Verdict == grant.Ask {
		return p.judge.refuse(effect, request, decision)
	}
	return p.reporter.refused(refusal{
		effect: effect,
		detail: fmt.Sprintf(": %s would allow it, but %s; so it needs the user's yes, and did not get it",
			decision.Rule, plan.warnings[0]),
		help:   "do without it, or tell the user what you need and why",
		remedy: remedy{text: "answer the question in a terminal, or run the command yourself"},
		rule:   decision.Rule,
		layer:  decision.Layer,
	})
}

// settleProtectedFiles undoes what programs that are still running have done to the files that run later, such as
// git's config, since the program outside may act on those. From now on [programs.holdProtectedFiles] keeps them.
func (p *programs) settleProtectedFiles(effect world.Effect) error {
	watch := p.options.Watch
	if watch == nil || p.paths.unrestricted || !p.sandbox.get().Lingering() {
		return nil
	}
	const lingering = true
	_, undone, err := watch.Before(lingering, p.sandbox.abilities())
	p.reporter.quarantined(undone)
	if err != nil {
		return p.reporter.cannotProtect(OutsideCommand, err)
	}
	p.reporter.quarantined(watch.After(p.sandbox.get().Lingering))

	if path := firstOpenForWriting(watch.Paths()); path != "" {
		return p.reporter.refused(refusal{
			effect: effect,
			detail: ": a running program has '" + path + "' open for writing, and the program outside may act on it",
			help:   "stop that program, or wait for it, and try again",
		})
	}
	return nil
}

// holdProtectedFiles refuses a confined program's writes to files that run later while any program is outside.
// At other times it is enough that they are undone when the command ends.
func (p *programs) holdProtectedFiles(next sandbox.WriteFunc) sandbox.WriteFunc {
	user := p.options.User
	watch := p.options.Watch
	if user == nil || watch == nil {
		return next
	}
	return func(write sandbox.Write) (func(), error) {
		if user.running.Load() > 0 && (watch.Touches(write.Path) || watch.Touches(write.From)) {
			return nil, os.ErrPermission
		}
		return next(write)
	}
}

// readInput reads all that the agent would pipe to a program outside, so that it can be shown and cannot change.
func readInput(ctx context.Context, stdin io.Reader) ([]byte, error) {
	var input bytes.Buffer
	done := make(chan error, 1)
	go func() {
		_, err := input.ReadFrom(io.LimitReader(stdin, maxOutsideInput+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		if err == nil && input.Len() > maxOutsideInput {
			err = errors.New("its input is larger than 16 MiB; put that in a file, and name the file")
		}
		return input.Bytes(), err
	}
}

// commandLine writes a command so that the user can see where each argument ends, and every character in it.
func commandLine(args []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%="
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		if arg == "" || strings.Trim(arg, plain) != "" {
			words[i] = strconv.Quote(arg)
		}
	}
	return strings.Join(words, " ")
}
