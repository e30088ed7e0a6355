package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// programs is the part of a world that starts programs.
type programs struct {
	options   *Options
	sandbox   *lazySandbox
	reporter  reporter
	paths     *paths
	finder    *finder
	judge     *judge
	approvals *approvals
	network   *network
	policies  *policies
	limits    *limits
	variables *variables
	declined  *declinedEdits
	unstaged  *unstagedDenials
	// environ adapts a confined program's environment to the world.
	environ func(env []string) ([]string, error)
}

// Run starts a program and waits for it, in the sandbox if the grant restricts anything that it could do.
func (p *programs) Run(ctx context.Context, cmd world.Command) (world.Exit, error) {
	if cmd.Argv[0] == OutsideCommand && p.options.User != nil {
		return p.runOutside(ctx, cmd)
	}
	command, program, err := p.findAndAuthorize(ctx, cmd)
	if err != nil {
		return world.Exit{}, err
	}
	command.NoSurvivors = cmd.NoSurvivors
	if p.hidesWrites() {
		if err := p.options.beforeUnseenWrites(ctx); err != nil {
			return world.Exit{}, err
		}
	}

	notes := new(notes)
	command.Env = p.variables.supply(ctx, command.Argv, command.Env, notes)
	if p.judge.Confined() {
		return p.runConfined(ctx, command, program, notes)
	}
	exit, err := p.runDirectly(ctx, command)
	exit.Notes = append(exit.Notes, notes.all()...)
	return exit, err
}

// runDirectly runs a command with no sandbox.
func (p *programs) runDirectly(ctx context.Context, command sandbox.Command) (world.Exit, error) {
	run := func(ctx context.Context, command sandbox.Command) (world.Exit, error) {
		return sandbox.Direct{}.Run(ctx, nil, command)
	}
	return p.limits.run(ctx, sandbox.Direct{}, command, run)
}

// runConfined runs a command in the sandbox. Program is its real path.
func (p *programs) runConfined(
	ctx context.Context, command sandbox.Command, program string, notes *notes,
) (world.Exit, error) {
	backend := p.sandbox.get()
	level, err := backend.Level()
	if err != nil {
		return world.Exit{}, p.reporter.cannotConfine(command.Argv[0], err)
	}
	accepted := p.judge.offers.ask(ctx)
	p.judge.stack.Refresh()
	policy := p.policies.forProgram(ctx, program, accepted)
	if tracked := p.policies.tracked().refresh(); len(tracked) > 0 && p.paths.sandbox.hasMounts() {
		policy = withTracked(policy, tracked)
	}
	if err := p.checkCommit(command.Argv); err != nil {
		return world.Exit{}, err
	}

	afterReset := p.watchReset(command)
	defer afterReset()

	gate := p.network.connect(ctx, &command, notes)
	defer gate.disconnect()
	saving := &saving{approvals: p.approvals, ctx: ctx, by: program, notes: notes}
	command.BeforeWrite = p.holdProtectedFiles(saving.beforeWrite)
	excerpts := tapOutputs(&command)
	env, err := p.environ(command.Env)
	if err != nil {
		return world.Exit{}, err
	}
	command.Env = gate.environ(withImageEnv(level.Image, env))
	command.Stdin = p.safeInput(command.Stdin)

	run := func(ctx context.Context, command sandbox.Command) (world.Exit, error) {
		return p.runWatched(ctx, policy, command, notes)
	}
	exit, err := p.limits.run(ctx, backend, command, run)
	if errors.Is(err, syscall.EACCES) || exit.Code == world.StatusCannotRun {
		if denial := p.refusedInterpreter(program, command); denial != nil {
			return exit, denial
		}
	}
	if err == nil && level.Name != sandbox.External {
		explainer := &explainer{programs: p, policy: policy, command: command, notes: notes}
		output := excerpts.text()
		explainer.explain(output, exit)
		p.advise(ctx, Ended{Argv: command.Argv, Output: output, Failed: exit.Code != 0}, accepted, notes)
	}
	gate.conclude(exit, excerpts)
	if err == nil && exit.Code != 0 {
		p.variables.explainFailure(ctx, command.Argv, command.Env, excerpts.text(), notes)
	} else if err == nil {
		p.variables.explainSkips(command.Env, excerpts.text, notes)
	}
	exit.Notes = append(exit.Notes, notes.all()...)
	return exit, err
}

// Detach starts a program that outlives the session, which nothing in a sandbox can.
func (p *programs) Detach(ctx context.Context, cmd world.Command) (int, error) {
	effect := world.Effect{Kind: grant.Detach, Target: cmd.Argv[0]}
	if err := p.approvals.Use(ctx, effect); err != nil {
		return 0, err
	}
	command, _, err := p.findAndAuthorize(ctx, cmd)
	if err != nil {
		return 0, err
	}
	if p.judge.Confined() && !p.sandbox.isExternal() {
		return 0, p.reporter.refused(refusal{
			effect: effect,
			detail: ": everything in a sandbox ends with the session",
			help:   "start it with `spawn`: it then runs for as long as the session does",
		})
	}
	return sandbox.Direct{}.Detach(command)
}

// findAndAuthorize finds a command's program and gets permission to start it. It also returns the program's real path.
func (p *programs) findAndAuthorize(ctx context.Context, cmd world.Command) (sandbox.Command, string, error) {
	if ctx.Err() != nil {
		return sandbox.Command{}, "", context.Cause(ctx)
	}
	path, request, err := p.finder.find(cmd.Argv[0], cmd.Dir, grant.Getenv(cmd.Env, "PATH"))
	if err != nil {
		return sandbox.Command{}, "", err
	}
	request.Args = cmd.Argv
	request.Pipe = cmd.Pipe
	request.ByShell = cmd.ByShell && !world.IsChosenByUser(ctx)
	if err := p.checkHistory(request, cmd.Dir); err != nil {
		return sandbox.Command{}, "", err
	}
	if err := p.checkStaging(request, cmd.Dir); err != nil {
		return sandbox.Command{}, "", err
	}
	effect := world.Effect{Kind: grant.Exec, Target: cmd.Argv[0]}
	if err := p.approvals.authorize(ctx, effect, request, p.judge.decideAsking(ctx, request)); err != nil {
		return sandbox.Command{}, "", err
	}
	if cmd.Dir != "" && !p.paths.hasDir(cmd.Dir) {
		// The system would report this as if the program were missing.
		return sandbox.Command{}, "", fmt.Errorf("the working directory %s no longer exists", cmd.Dir)
	}
	command := sandbox.Command{
		Path:   path,
		Argv:   cmd.Argv,
		Env:    cmd.Env,
		Dir:    cmd.Dir,
		Stdin:  cmd.Stdin,
		Stdout: cmd.Stdout,
		Stderr: cmd.Stderr,
	}
	return command, request.Target, nil
}

// safeInput has a directory, or a file that may only be read, copied through a pipe. A program could otherwise
// reopen its descriptor, which leads to the machine's own mounts, past those of the sandbox.
func (p *programs) safeInput(stdin io.Reader) io.Reader {
	file, ok := stdin.(*os.File)
	if !ok || p.paths.unrestricted {
		return stdin
	}
	info, err := file.Stat()
	if err != nil {
		return stdin
	}
	if info.IsDir() || (info.Mode().IsRegular() && !p.mayWrite(file.Name())) {
		return struct{ io.Reader }{file} // the wrapper hides the descriptor
	}
	return stdin
}

func (p *programs) mayWrite(path string) bool {
	_, decision, _ := p.judge.Judge(world.Effect{Kind: grant.Write, Target: path})
	return decision.Verdict == grant.Allow
}
