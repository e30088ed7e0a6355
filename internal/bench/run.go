package bench

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/exarch-go/exarch"
)

// Options say which tasks to work on, and how.
type Options struct {
	// Session is what each task's session starts from.
	Session exarch.Options

	// Suite is a suite's file, or Starter. Repos may name a directory with clones of SWE-bench's repositories.
	Suite string
	Repos string
	// Grade is the commands for the tasks that have none of their own.
	Grade []string
	// The run takes part number Shard, counted from 1, of Shards parts.
	Shard  int
	Shards int

	// Out is the directory for results.
	Out  string
	Jobs int
	// Timeout is for the agent, and again for each of a task's commands.
	Timeout time.Duration
	// Check grades each task's start and its solution, in place of the agent's work. It stores nothing.
	Check bool
}

// A Run is one pass over a shard of a suite.
type Run struct {
	options Options
	setup   *exarch.Setup
	results resultsDir
	model   string // empty with Check

	suite     []Task
	shardSize int
	pending   []Task // the shard's tasks that have no result yet
	// answerPaths are the files with solutions and graders, which no agent may read.
	answerPaths []string
}

// Prepare reads the suite and any earlier results, and chooses the model. Every error is the user's to fix.
func Prepare(ctx context.Context, options Options) (*Run, error) {
	suite, err := Load(options.Suite, options.Repos)
	if err != nil {
		return nil, err
	}
	for i := range suite {
		if len(suite[i].Grade) == 0 {
			suite[i].Grade = options.Grade
		}
	}
	setup, err := exarch.Resolve(ctx, options.Session)
	if err != nil {
		return nil, err
	}

	place := setup.Place()
	options.Session.Authority = withAbsolutePaths(options.Session.Authority, place)
	shard := Shard(suite, options.Shard, options.Shards)
	r := &Run{
		options:     options,
		setup:       setup,
		results:     resultsDir(options.Out),
		suite:       suite,
		shardSize:   len(shard),
		pending:     shard,
		answerPaths: append(resultsDir(place.Abs(options.Out)).patchPaths(), place.Abs(options.Suite)),
	}
	if options.Check {
		return r, nil
	}
	if err := r.chooseModel(ctx); err != nil {
		return nil, err
	}
	if err := r.results.create(); err != nil {
		return nil, err
	}
	_, r.pending, err = r.results.read(shard, r.model)
	return r, err
}

// withAbsolutePaths is needed because each task starts in another directory.
func withAbsolutePaths(authority exarch.Authority, place exarch.Place) exarch.Authority {
	absolute := func(paths []string) (converted []string) {
		for _, path := range paths {
			converted = append(converted, place.Abs(path))
		}
		return converted
	}
	authority.AddDirs = absolute(authority.AddDirs)
	authority.Restrict = absolute(authority.Restrict)
	if authority.Extend != "" {
		authority.Extend = place.Abs(authority.Extend)
	}
	return authority
}

func (r *Run) chooseModel(ctx context.Context) error {
	providers, err := r.setup.Providers(ctx)
	if err != nil {
		return err
	}
	model, err := providers.FindModel(ctx, "")
	r.model = model.Name()
	return err
}

// Progress says how many of the shard's tasks have a result from an earlier run, and how many it has in all.
func (r *Run) Progress() (done, total int) { return r.shardSize - len(r.pending), r.shardSize }

// All works on the tasks until they are done or ctx ends, and passes each result to finished, one at a time.
// A task that is cut short has no result. The summary is of the whole suite, and is nil if its results cannot be read.
func (r *Run) All(ctx context.Context, finished func(Result)) (*Summary, error) {
	if r.options.Check {
		var results []Result
		err := r.workOnPending(ctx, func(result Result) error {
			finished(result)
			results = append(results, result)
			return nil
		})
		return summarise(results, len(r.suite)), err
	}

	workErr := r.workOnPending(ctx, func(result Result) error {
		finished(result)
		return r.results.save(result)
	})
	stored, _, err := r.results.read(r.suite, r.model)
	if err != nil {
		return nil, err
	}
	summary := summarise(stored, len(r.suite))
	return summary, errors.Join(workErr, r.results.publish(summary, stored))
}

// workOnPending runs several tasks at once. It calls done for one at a time, and stops at its first error.
func (r *Run) workOnPending(ctx context.Context, done func(Result) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var reporting sync.Mutex
	report := func(result Result) {
		reporting.Lock()
		defer reporting.Unlock()
		if ctx.Err() != nil {
			return
		}
		if err := done(result); err != nil {
			stop(err)
		}
	}

	var workers sync.WaitGroup
	slots := make(chan struct{}, r.options.Jobs)
	for _, task := range r.pending {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		workers.Go(func() {
			report(r.attempt(ctx, task))
			<-slots
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}
