package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Run says how tasks are worked.
type Run struct {
	Session exarch.Options // each task's starts from it
	Setup   *exarch.Setup  // Session, resolved
	Dirs    state.Dirs
	Model   string
	Jobs    int
	Timeout time.Duration // for the agent, and again for each command of the task's
	Secrets []string      // paths that hold answers
	// Check grades each task's start and its solution, in place of the agent's work.
	Check bool
	// Done hears of each result, one at a time. An error ends the run.
	Done func(Result) error
}

// All works on tasks until they are done or ctx ends. One that is cut short has no result.
func (r Run) All(ctx context.Context, tasks []Task) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var telling sync.Mutex
	var workers sync.WaitGroup
	slots := make(chan struct{}, r.Jobs)
	for _, task := range tasks {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		workers.Go(func() {
			defer func() { <-slots }()
			result := r.one(ctx, task)
			telling.Lock()
			defer telling.Unlock()
			if ctx.Err() != nil {
				return
			} else if err := r.Done(result); err != nil {
				stop(err)
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

func (r Run) one(ctx context.Context, task Task) Result {
	result := Result{ID: task.ID, Task: task.digest(), Model: r.Model}
	started := time.Now()
	err := task.problem
	if err == nil {
		err = r.onSite(ctx, task, &result)
	}
	if err != nil {
		result.Outcome = Broken
		result.Detail = err.Error()
	}
	result.Detail = r.Setup.Redact(result.Detail)
	result.Seconds = time.Since(started).Seconds()
	return result
}

func (r Run) onSite(ctx context.Context, task Task, result *Result) (err error) {
	s, err := newSite(r.Dirs, exarch.NewID())
	if err != nil {
		return err
	}
	defer s.remove() // what is left is swept
	if err := s.prepare(ctx, task); err != nil {
		return err
	}
	if r.Check {
		err = r.checkStart(ctx, s, task)
	} else {
		err = r.work(ctx, s, task, result)
	}
	if err != nil {
		return err
	}
	result.Patch, err = s.patch(ctx)
	if err != nil {
		return err
	}
	result.Outcome, result.Detail, err = r.grade(ctx, s, task, result.Patch)
	return err
}

// checkStart sees that the task fails as it stands, and puts its solution in place.
func (r Run) checkStart(ctx context.Context, s *site, task Task) error {
	switch outcome, _, err := r.grade(ctx, s, task, ""); {
	case err != nil:
		return err
	case outcome != Unresolved:
		return fmt.Errorf("it is %s before anything is changed", outcome)
	case len(task.Solution) == 0:
		return errors.New("it fails as it stands, but has no solution to try")
	}
	return write(s.work(), task.Solution)
}

func (r Run) work(ctx context.Context, s *site, task Task, result *Result) (err error) {
	opts := r.Session
	opts.Dir = s.work()
	setup, err := exarch.Resolve(ctx, opts)
	if err != nil {
		return err
	}
	if review, _ := setup.ReviewTrust(ctx); (review == nil || review.Config != "") && !opts.Trust {
		return errors.New("its repository has a config for exarch; pass --trust to accept that")
	}
	if failure, err := r.commands(ctx, s.work(), task.Setup, nil); err != nil || failure != "" {
		return cmp.Or(err, errors.New("setup: "+failure))
	}
	hiding, err := r.hide(s, task)
	if err != nil {
		return err
	}
	opts.Trust = true
	opts.Verify, opts.Authority.Restrict = slices.Concat(opts.Verify, task.Verify), append(slices.Clip(opts.Authority.Restrict), hiding)
	setup, err = exarch.Resolve(ctx, opts)
	if err != nil {
		return err
	}
	agent, err := setup.Open(ctx)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	end, err := agent.Run(limited, exarch.Message{Text: task.Prompt})
	err = errors.Join(err, agent.Close())
	var tally event.Tally
	for _, e := range agent.History() {
		tally.Apply(e)
	}
	result.Session = agent.ID()
	result.Turns = tally.Turns
	result.Usage = tally.Usage
	if !tally.Unpriced {
		result.Cost = &tally.Cost
	}
	if err != nil {
		return err
	}
	// Neither of these says anything of the agent, so the task is left to be run again.
	result.Stop = end.Stop
	if end.Stop == event.StopError || end.Limit == event.ScopeDay {
		return errors.New(end.Error)
	}
	return nil
}

// hide writes a grant that shuts the answers out, even if they are in a directory that every agent reads.
func (r Run) hide(s *site, task Task) (file string, err error) {
	var places []string
	for _, path := range append([]string{task.Repo, s.base()}, r.Secrets...) {
		if filepath.IsAbs(path) {
			places = append(places, "`absolute "+value.Quote(path))
		}
	}
	file = filepath.Join(s.dir, "answers.ral")
	return file, os.WriteFile(file, []byte("return [fs: [deny: ["+strings.Join(places, ", ")+"]]]\n"), 0o600)
}

func (r Run) grade(ctx context.Context, s *site, task Task, patch string) (_ Outcome, detail string, err error) {
	if len(task.Grade) == 0 {
		return Ungraded, "", nil
	}
	if err := s.stage(ctx, task, patch); err != nil {
		return "", "", err
	}
	detail, err = r.commands(ctx, s.grading(), slices.Concat(task.Setup, task.Grade), task.Tests)
	if detail != "" {
		return Unresolved, detail, err
	}
	return Resolved, "", err
}

// commands runs ral in a sandbox, since it runs the agent's code. failure describes the first that fails.
func (r Run) commands(ctx context.Context, dir string, commands, args []string) (failure string, err error) {
	if len(commands) == 0 {
		return "", nil
	}
	opts := exarch.Options{Dir: dir, Env: r.Session.Env, Authority: r.Session.Authority}
	opts.Shell.Args = args
	opts.Authority.Base = policy.DefaultProfile
	opts.Authority.Restrict = nil
	opts.Authority.Ask = nil
	opts.Authority.Offline = r.Session.Offline
	setup, err := exarch.Resolve(ctx, opts)
	if err != nil {
		return "", err
	}
	shell, err := setup.Shell(ctx)
	if err != nil {
		return "", err
	}
	defer shell.Close()
	for _, command := range commands {
		output := &tail{}
		limited, cancel := context.WithTimeout(ctx, r.Timeout)
		result := shell.Run(limited, ral.Unit{Name: "task.ral", Source: command, Stdout: output, Stderr: output})
		cancel()
		switch {
		case result.Refused || errors.Is(result.Err, world.ErrNotFound):
			return "", result.Err
		case result.Status != 0 || result.Value == value.Bool(false):
			return fmt.Sprintf("%s: exit %d\n%s", command, result.Status, output), nil
		}
	}
	return "", nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const most = 4 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(len(t.kept)-most, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}
