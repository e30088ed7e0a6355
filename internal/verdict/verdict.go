// Package verdict decides whether a task's work passes the user's own tests, and says what the evidence is.
//
// An exit status alone is wrong in both directions: a test may have failed before, or pass because it was changed.
// So a [Judge] compares up to five runs of each verify command, test by test:
//
//	now         in the project as it is
//	again       the same once more, if something newly fails
//	before      in a copy taken back to the start: the baseline (baseline.go, memory.go)
//	as written  in a copy with the new code and the old tests, if the task touched any (touched.go)
//	old code    in a copy with the old code and the new tests, if there are any
//
// round.go decides which of these are needed, and evidence.go what they show. standby.go opens the last two copies
// while the model thinks, and spares.go tells whether they have gone stale.
package verdict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/testrun/testfiles"
	"github.com/exarch-go/exarch/internal/verdict/past"
	"github.com/exarch-go/exarch/internal/worktree"
)

// Options are what a session's verifications share.
type Options struct {
	Commands []string
	// Required is how many of the first commands were given for this task, and so must pass whatever they did before.
	Required int
	// AllowTestChanges accepts work that needs review only because it changed tests.
	AllowTestChanges bool

	// Lacks, if Root is itself a copy of the user's project, describes what could not be copied.
	Lacks string

	Root   string
	Stager *ready.Stager
	// Checkpoints is nil if there are none.
	Checkpoints *checkpoint.Tracker
	Memory      Memory
	// Turns names the lock that the runs of all the project's sessions take, where they share the machine's ports.
	Turns string
}

// A Judge verifies the work of one runner's agent. Begin and End bracket each task, and may overlap nothing else.
type Judge struct {
	opts   Options
	runner *runner.Runner
	edited *edited // nil unless a copy is judged in place of the project

	verifying sync.Mutex
	start     atomic.Pointer[start] // a worker may ask for the baseline at any moment
	// remembering is the work of storing the last results, for the next task that starts from them.
	remembering *job
	// isSlowToStamp says that the project is too large for that to be worth waiting for.
	isSlowToStamp atomic.Bool
}

// A start is the project as some work found it.
type start struct {
	past     past.Past // nil if there is nothing to compare with
	baseline *baseline
	standby  *standby // nil if nothing is opened early
	// awaitReady waits for what must be read before anything changes.
	awaitReady func()
}

// A Result is the outcome of a verification.
type Result struct {
	event.Verification
	// Failure is the verdict of the first command that made the status Failed.
	Failure *event.Verdict
	// Accepted says that the task may end as done.
	Accepted bool

	version checkpoint.Version // when it was reached
}

// Reason says in a line why the work needs a person's look.
func (r *Result) Reason() string {
	var reasons []string
	count := func(names []string, one, several string) {
		if len(names) == 1 {
			reasons = append(reasons, names[0]+" "+one)
		} else if len(names) > 1 {
			reasons = append(reasons, fmt.Sprintf("%s and %d more %s", names[0], len(names)-1, several))
		}
	}
	count(r.TestsChanged, "does not pass as it was written", "do not pass as they were written")
	count(r.Flaky, "failed, and then passed", "failed, and then passed")
	count(r.AlreadyFailing, "still fails, as it did before", "still fail, as they did before")
	for _, doubt := range r.Doubts {
		reasons = append(reasons, strings.TrimSuffix(doubt, "."))
	}
	return strings.Join(reasons, "; ")
}

// New returns a judge, which does nothing until it is asked.
func New(opts Options, r *runner.Runner) *Judge { return &Judge{opts: opts, runner: r} }

// Commands returns the verify commands.
func (j *Judge) Commands() []string { return append([]string{}, j.opts.Commands...) }

// IsRequired reports whether a command must pass, whatever it did before.
func (j *Judge) IsRequired(command string) bool {
	return slices.Contains(j.opts.Commands[:j.opts.Required], command)
}

var errNotTracked = errors.New("part of the work was done without checkpoints")

// Begin is called as a task starts. taskIDs name the checkpoints of the work that has no verdict yet, this task's last.
func (j *Judge) Begin(ctx context.Context, taskIDs []string) {
	next := &start{baseline: j.newBaseline(), awaitReady: func() {}}
	isFirst := len(taskIDs) == 1
	hasCommands := len(j.opts.Commands) > 0
	switch tracker := j.opts.Checkpoints; {
	case tracker != nil && !slices.Contains(taskIDs, ""):
		next.past = past.BeforeTasks(tracker, taskIDs)
		next.standby = j.newStandby(next.past)
		if isFirst && hasCommands {
			next.awaitReady = next.baseline.recall()
		}
	case isFirst && hasCommands:
		j.putTestsAside(ctx, next)
	case tracker == nil && j.start.Load() != nil:
		next.past = j.start.Load().past
	default:
		next.past = func(context.Context) (*past.Differences, error) { return nil, errNotTracked }
	}
	next.baseline.past = next.past
	j.start.Store(next)
}

// putTestsAside reads the tests while the model thinks.
func (j *Judge) putTestsAside(ctx context.Context, s *start) {
	aside := sync.OnceValue(func() past.Past {
		scripts := testfiles.Scripts(j.opts.Commands, j.read)
		return past.PutTestsAside(context.WithoutCancel(ctx), j.runner.World(), j.opts.Root, scripts)
	})
	go aside()
	s.awaitReady = func() { aside() }
	s.past = func(ctx context.Context) (*past.Differences, error) { return aside()(ctx) }
}

// BeforeCall is called before each call of the task's.
func (j *Judge) BeforeCall() {
	current := j.start.Load()
	current.standby.interrupt()
	current.awaitReady()
}

// Anticipate is for when the task has changed something and no call is running. In the background it starts the
// baseline and opens the sides' copies, if that can have no effect outside them.
func (j *Judge) Anticipate() {
	if len(j.opts.Commands) > 0 {
		current := j.start.Load()
		current.baseline.startSealed(nil)
		current.standby.start()
	}
}

// End stops the work in the background.
func (j *Judge) End() {
	if current := j.start.Load(); current != nil {
		current.baseline.stop()
		current.standby.stop()
	}
}

// Close finishes storing the last results, if that is quick.
func (j *Judge) Close() {
	j.End()
	if j.isSlowToStamp.Load() {
		j.remembering.finishWithin(0)
	}
	j.remembering.finishWithin(stampPatience)
}

// Verify judges the project's files against the start of the task. It may be called within a call of the task's.
func (j *Judge) Verify(ctx context.Context) (*Result, error) { return j.verify(ctx, j.start.Load()) }

// VerifySince judges the project's files against a revision. By default that is the last commit, and if there is
// none, nothing is compared. No task may be running.
func (j *Judge) VerifySince(ctx context.Context, revision string) (*Result, error) {
	earlier, err := j.pastOf(ctx, revision)
	if err != nil {
		return nil, err
	}
	s := &start{past: earlier, baseline: j.newBaseline()}
	s.baseline.past = earlier
	defer s.baseline.stop()
	return j.verify(ctx, s)
}

func (j *Judge) pastOf(ctx context.Context, revision string) (past.Past, error) {
	if revision == "" && !state.Exists(filepath.Join(j.opts.Root, ".git")) {
		return nil, nil
	}
	git := worktree.Git{World: j.runner.World(), Env: j.runner.Env()}
	commit, err := git.Resolve(ctx, j.opts.Root, cmp.Or(revision, "HEAD"))
	if revision == "" && errors.Is(err, worktree.ErrNoCommit) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return past.SinceCommit(git, j.opts.Root, commit), nil
}

func (j *Judge) verify(ctx context.Context, s *start) (*Result, error) {
	j.verifying.Lock()
	defer j.verifying.Unlock()
	end, err := j.runner.BeginVerifying(ctx)
	if err != nil {
		return nil, err
	}
	defer end()

	result, err := (&round{Judge: j, start: s}).play(ctx)
	if err != nil {
		return nil, err
	}
	result.version = j.version()
	recorded := result.Verification
	return result, j.runner.Record(&recorded)
}

// Holds reports whether the agents have left the project alone since a result was reached. Building it again does not
// mend a failure, though. Without checkpoints there is no telling, and it says yes.
func (j *Judge) Holds(result *Result) bool {
	now := j.version()
	return now == result.version || (result.Status == event.Failed && now.Sources == result.version.Sources)
}

func (j *Judge) version() checkpoint.Version {
	if j.opts.Checkpoints == nil {
		return checkpoint.Version{}
	}
	return j.opts.Checkpoints.Version()
}

// OpenBaseline returns a copy of the project as the task found it. The request's Edits are the judge's to set.
func (j *Judge) OpenBaseline(ctx context.Context, request ready.StageRequest) (*ready.Stage, error) {
	if j.opts.Checkpoints == nil {
		return nil, errors.New("there are no checkpoints here, so the files as the task found them are not known")
	}
	return j.openPast(ctx, request, j.start.Load().past)
}
