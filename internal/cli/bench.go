package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/bench"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/state"
)

type benchFlags struct {
	*runFlags
	plan              bench.Run
	out, shard, repos string
	grade             []string
}

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench SUITE",
		Short: "Measure the agent on a suite of tasks: a JSON or JSONL file, or " + bench.Starter,
		Args:  cobra.ExactArgs(1),
	}
	f := &benchFlags{runFlags: addSessionFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "bench-results", "the `DIR` for results; tasks that have one there are not run again")
	flags.IntVarP(&f.plan.Jobs, "jobs", "j", 4, "work on `N` tasks at once")
	flags.StringVar(&f.shard, "shard", "1/1", "run only part `I/N` of the suite, counted from 1")
	flags.DurationVar(&f.plan.Timeout, "timeout", 30*time.Minute, "how long the agent may take over a task")
	flags.StringVar(&f.repos, "repos", "", "the `DIR` that has SWE-bench's repositories, cloned as OWNER__NAME")
	flags.StringArrayVar(&f.grade, "grade", nil, "a `COMMAND` that grades the tasks that have none (repeatable)")
	flags.BoolVar(&f.plan.Check, "check", false, "use no model: see that each task fails as it stands, and passes with its solution")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		stderr := cmd.ErrOrStderr()
		ctx, stop := interruptible(cmd.Context(), &stderr)
		defer stop()
		cmd.SetErr(stderr)
		suite, tasks, err := f.prepare(ctx, cmd, args[0])
		if err != nil {
			return exitWith(exitUsage, err)
		}
		return f.measure(ctx, cmd, suite, tasks)
	}
	return cmd
}

// prepare gives the whole suite, and this shard of it.
func (f *benchFlags) prepare(ctx context.Context, cmd *cobra.Command, path string) (suite, tasks []bench.Task, err error) {
	first, second, _ := strings.Cut(f.shard, "/")
	part, _ := strconv.Atoi(first)
	parts, _ := strconv.Atoi(second)
	switch err := f.settle(cmd); {
	case err != nil:
		return nil, nil, err
	case part < 1 || part > parts:
		return nil, nil, fmt.Errorf("--shard %s is not I/N with I from 1 to N, such as 2/8", f.shard)
	case f.plan.Jobs < 1 || f.plan.Timeout <= 0:
		return nil, nil, errors.New("--jobs and --timeout must be above zero")
	case f.Plan || f.Worktree:
		return nil, nil, errors.New("bench takes neither --plan nor --worktree; each task has a repository of its own")
	case f.Authority.Base == "dangerous" || f.Authority.Sandbox == "external":
		return nil, nil, errors.New("without its sandbox, the agent could read the graders; drop --base dangerous or --sandbox external")
	}
	suite, err = bench.Load(path, f.repos)
	if err != nil {
		return nil, nil, err
	}
	for i := range suite {
		if len(suite[i].Grade) == 0 {
			suite[i].Grade = f.grade
		}
	}
	setup, err := exarch.Resolve(ctx, f.Options)
	if err != nil {
		return nil, nil, err
	}
	f.plan.Session = f.Options
	f.plan.Setup = setup
	f.plan.Dirs, err = state.FindDirs(setup.Getenv)
	f.plan.Secrets = append(bench.Results(setup.Place().Abs(f.out)).Patches(), setup.Place().Abs(path))
	for _, paths := range []*[]string{&f.plan.Session.Authority.AddDirs, &f.plan.Session.Authority.Restrict} {
		for i, path := range *paths {
			(*paths)[i] = setup.Place().Abs(path) // each task starts elsewhere
		}
	}
	if extend := &f.plan.Session.Authority.Extend; *extend != "" {
		*extend = setup.Place().Abs(*extend)
	}
	if !f.plan.Check {
		f.plan.Model, err = mainModel(ctx, setup)
	}
	return suite, bench.Shard(suite, part, parts), err
}

func mainModel(ctx context.Context, setup *exarch.Setup) (string, error) {
	providers, err := setup.Providers(ctx)
	if err != nil {
		return "", err
	}
	model, err := providers.FindModel(ctx, "")
	return model.Name(), err
}

func (f *benchFlags) measure(ctx context.Context, cmd *cobra.Command, suite, tasks []bench.Task) (err error) {
	store := bench.Results(f.out)
	bar := benchProgress{out: cmd.ErrOrStderr(), total: len(tasks), live: term.IsTerminal(int(os.Stderr.Fd()))}
	if !f.plan.Check {
		if err := store.Create(); err != nil {
			return exitWith(exitUsage, err)
		}
		_, tasks, err = store.Read(tasks, f.plan.Model)
		if err != nil {
			return exitWith(exitUsage, err)
		}
	}
	var results []bench.Result
	f.plan.Done = func(result bench.Result) error {
		results = append(results, result)
		if f.plan.Check {
			bar.finished(result, result.Outcome != bench.Resolved)
			return nil
		}
		bar.finished(result, result.Outcome == bench.Broken)
		return store.Save(result)
	}
	bar.done = bar.total - len(tasks)
	bar.draw()
	err = f.plan.All(ctx, tasks)
	bar.erase()

	summary := bench.Summarise(results, len(suite))
	if !f.plan.Check {
		stored, _, readErr := store.Read(suite, f.plan.Model)
		if readErr != nil {
			return readErr
		}
		summary = bench.Summarise(stored, len(suite))
		err = errors.Join(err, store.Publish(summary, stored))
	}
	fmt.Fprintln(cmd.OutOrStdout(), summary)
	switch {
	case ctx.Err() != nil:
		return exitWith(exitInterrupted, errors.New("interrupted; the same command goes on from here"))
	case err == nil && (summary.Outcomes[bench.Broken] > 0 || f.plan.Check && summary.Outcomes[bench.Unresolved] > 0):
		return exitWith(exitError, nil)
	}
	return err
}

// benchProgress writes a line for each task, and on a terminal keeps a bar below them.
type benchProgress struct {
	out         io.Writer
	live        bool
	done, total int
}

func (p *benchProgress) finished(result bench.Result, explain bool) {
	p.erase()
	p.done++
	line := fmt.Sprintf("[%d/%d] %-10s %s (%d turns, %.1f s)", p.done, p.total, result.Outcome, result.ID, result.Turns, result.Seconds)
	if explain {
		line += strings.ReplaceAll("\n"+strings.TrimSpace(result.Detail), "\n", "\n    ")
	}
	fmt.Fprintln(p.out, screen.ForTerminal(line))
	p.draw()
}

func (p *benchProgress) draw() {
	const width = 24
	if filled := width * p.done / max(p.total, 1); p.live {
		fmt.Fprintf(p.out, "%s%s %d/%d", strings.Repeat("█", filled), strings.Repeat("░", width-filled), p.done, p.total)
	}
}

func (p *benchProgress) erase() {
	if p.live {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
