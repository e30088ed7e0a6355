package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/bench"
)

type benchFlags struct {
	sessionFlags
	out     string
	jobs    int
	shard   string
	timeout time.Duration
	repos   string
	grade   []string
	check   bool
}

func benchCommand() *cobra.Command {
	f := &benchFlags{}
	cmd := &cobra.Command{
		Use:   "bench SUITE",
		Short: "Measure the agent on a suite of tasks: a JSON or JSONL file, or " + bench.Starter,
		Args:  cobra.ExactArgs(1),
		RunE:  f.run,
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "bench-results",
		"the `DIR` for results; tasks that have one there are not run again")
	flags.IntVarP(&f.jobs, "jobs", "j", 4, "work on `N` tasks at once")
	flags.StringVar(&f.shard, "shard", "1/1", "run only part `I/N` of the suite, counted from 1")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Minute, "how long the agent may take over a task")
	flags.StringVar(&f.repos, "repos", "", "the `DIR` that has SWE-bench's repositories, cloned as OWNER__NAME")
	flags.StringArrayVar(&f.grade, "grade", nil, "a `COMMAND` that grades the tasks that have none (repeatable)")
	flags.BoolVar(&f.check, "check", false,
		"use no model: see that each task fails as it stands, and passes with its solution")
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, args []string) error {
	stderr := cmd.ErrOrStderr()
	ctx, stop := interruptible(cmd.Context(), &stderr)
	defer stop()

	options, err := f.toBenchOptions(cmd, args[0])
	if err != nil {
		return asUsageError(err)
	}
	run, err := bench.Prepare(ctx, options)
	if err != nil {
		return asUsageError(err)
	}

	progress := benchProgress{out: stderr, hasBar: isTerminal(os.Stderr), checking: f.check}
	progress.done, progress.total = run.Progress()
	progress.drawBar()
	summary, err := run.All(ctx, progress.finished)
	progress.eraseBar()
	if summary == nil {
		return err
	}

	fmt.Fprintln(cmd.OutOrStdout(), summary)
	if ctx.Err() != nil {
		return exitWith(exitInterrupted, errors.New("interrupted; the same command goes on from here"))
	}
	failedCheck := f.check && summary.Outcomes[bench.Unresolved] > 0
	if err == nil && (summary.Outcomes[bench.Broken] > 0 || failedCheck) {
		return exitWith(exitError, nil)
	}
	return err
}

func (f *benchFlags) toBenchOptions(cmd *cobra.Command, suite string) (bench.Options, error) {
	session, err := f.toOptions(cmd)
	if err != nil {
		return bench.Options{}, err
	}
	first, second, _ := strings.Cut(f.shard, "/")
	// What is not a number counts as 0, and is refused below.
	shard, _ := strconv.Atoi(first)
	shards, _ := strconv.Atoi(second)

	switch {
	case shard < 1 || shard > shards:
		err = fmt.Errorf("--shard %s is not I/N with I from 1 to N, such as 2/8", f.shard)
	case f.jobs < 1 || f.timeout <= 0:
		err = errors.New("--jobs and --timeout must be above zero")
	case session.Plan || session.Worktree:
		err = errors.New("bench takes neither --plan nor --worktree; each task has a repository of its own")
	case session.Authority.Base == "dangerous" || session.Authority.Sandbox == "external":
		err = errors.New("without its sandbox, the agent could read the graders; " +
			"drop --base dangerous or --sandbox external")
	}
	return bench.Options{
		Session: session,
		Suite:   suite,
		Repos:   f.repos,
		Grade:   f.grade,
		Shard:   shard,
		Shards:  shards,
		Out:     f.out,
		Jobs:    f.jobs,
		Timeout: f.timeout,
		Check:   f.check,
	}, err
}

// benchProgress writes a line for each task, and on a terminal keeps a bar below them.
type benchProgress struct {
	out      io.Writer
	hasBar   bool
	checking bool // with --check, a task that is not resolved is a fault in the suite
	done     int
	total    int
}

func (p *benchProgress) finished(result bench.Result) {
	p.eraseBar()
	p.done++
	printSafely(p.out, "[%d/%d] %-10s %s (%d turns, %.1f s)\n",
		p.done, p.total, result.Outcome, result.ID, result.Turns, result.Seconds)
	failedCheck := p.checking && result.Outcome != bench.Resolved
	if result.Outcome == bench.Broken || failedCheck {
		printSafely(p.out, "%s\n", indent("    ", strings.TrimSpace(result.Detail)))
	}
	p.drawBar()
}

func (p *benchProgress) drawBar() {
	if !p.hasBar {
		return
	}
	const width = 24
	filled := width * p.done / max(p.total, 1)
	fmt.Fprintf(p.out, "%s%s %d/%d", strings.Repeat("█", filled), strings.Repeat("░", width-filled), p.done, p.total)
}

func (p *benchProgress) eraseBar() {
	const clearLine = "\r\x1b[K"
	if p.hasBar {
		fmt.Fprint(p.out, clearLine)
	}
}
