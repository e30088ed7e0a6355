package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tailbuf"
)

// keptOutput is how many bytes of a failing command's output go into a result.
const keptOutput = 4 << 10

// An attempt is the work on one task.
type attempt struct {
	options     *Options
	answerPaths []string
	task        Task
	site        site
	result      Result
}

// attempt turns any error into a Broken result, so that one bad task does not stop the others.
func (r *Run) attempt(ctx context.Context, task Task) Result {
	started := time.Now()
	a := &attempt{
		options:     &r.options,
		answerPaths: r.answerPaths,
		task:        task,
		result:      Result{ID: task.ID, Task: task.digest(), Model: r.model},
	}
	if err := a.run(ctx, r.setup); err != nil {
		a.result.Outcome = Broken
		a.result.Detail = err.Error()
	}
	a.result.Detail = r.setup.Redact(a.result.Detail)
	a.result.Seconds = time.Since(started).Seconds()
	return a.result
}

func (a *attempt) run(ctx context.Context, setup *exarch.Setup) error {
	if a.task.problem != nil {
		return a.task.problem
	}
	area, err := setup.NewWorkArea()
	if err != nil {
		return err
	}
	defer area.Remove() // what is left is swept later
	a.site = site{area: area}
	if err := a.site.prepare(ctx, a.task); err != nil {
		return err
	}

	if a.options.Check {
		err = a.applySolution(ctx)
	} else {
		err = a.runAgent(ctx)
	}
	if err != nil {
		return err
	}

	a.result.Patch, err = a.site.patch(ctx)
	if err != nil {
		return err
	}
	a.result.Outcome, a.result.Detail, err = a.grade(ctx, a.result.Patch)
	return err
}

// applySolution sees that the task fails as it stands, and puts its solution in place.
func (a *attempt) applySolution(ctx context.Context) error {
	outcome, _, err := a.grade(ctx, "")
	switch {
	case err != nil:
		return err
	case outcome != Unresolved:
		return fmt.Errorf("it is %s before anything is changed", outcome)
	case len(a.task.Solution) == 0:
		return errors.New("it fails as it stands, but has no solution to try")
	}
	return writeFiles(a.site.work(), a.task.Solution)
}

func (a *attempt) runAgent(ctx context.Context) error {
	if err := a.refuseRepositoryConfig(ctx); err != nil {
		return err
	}
	failure, err := a.runCommands(ctx, a.site.work(), a.task.Setup, nil)
	if err != nil {
		return err
	}
	if failure != "" {
		return errors.New("setup: " + failure)
	}

	session, err := a.openSession(ctx)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, a.options.Timeout)
	defer cancel()
	end, runErr := session.Run(limited, exarch.Message{Text: a.task.Prompt})
	closeErr := session.Close()
	a.noteUsage(session)
	if err := errors.Join(runErr, closeErr); err != nil {
		return err
	}

	a.result.Stop = end.Stop
	a.result.Verification = end.Verification.Status
	// Neither of these says anything of the agent, so the task is left to be run again.
	if end.Stop == event.StopError || end.Limit == event.ScopeDay {
		return errors.New(end.Error)
	}
	return nil
}

// refuseRepositoryConfig fails for a config that the session would accept, unless the user passed --trust.
func (a *attempt) refuseRepositoryConfig(ctx context.Context) error {
	options := a.options.Session
	if options.Trust {
		return nil
	}
	options.Dir = a.site.work()
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		return err
	}
	// There is no review if the repository has a config that cannot be read.
	if review, _ := setup.ReviewTrust(ctx); review == nil || review.Config != "" {
		return errors.New("its repository has a config for exarch; pass --trust to accept that")
	}
	return nil
}

func (a *attempt) openSession(ctx context.Context) (*exarch.Session, error) {
	hidingGrant, err := a.hideAnswers()
	if err != nil {
		return nil, err
	}
	options := a.options.Session
	options.Dir = a.site.work()
	options.Trust = true
	options.Verify = slices.Concat(options.Verify, a.task.Verify)
	options.Authority.Restrict = append(slices.Clip(options.Authority.Restrict), hidingGrant)

	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		return nil, err
	}
	return setup.Open(ctx)
}

// hideAnswers writes a grant that shuts the answers out, even if they are in a directory that every agent reads.
func (a *attempt) hideAnswers() (file string, err error) {
	var hidden []string
	if filepath.IsAbs(a.task.Repo) { // and not a URL
		hidden = append(hidden, a.task.Repo)
	}
	hidden = append(hidden, a.site.base())
	hidden = append(hidden, a.answerPaths...)

	file = a.site.path("answers.ral")
	return file, os.WriteFile(file, []byte(exarch.DenyingGrant(hidden...)), 0o600)
}

func (a *attempt) noteUsage(session *exarch.Session) {
	tally := report.TallyOf(session.History())
	a.result.Session = session.ID()
	a.result.Turns = tally.Turns
	a.result.Usage = tally.Usage
	if !tally.Unpriced {
		a.result.Cost = &tally.Cost
	}
}

// grade tries a patch in a fresh copy of the repository. detail describes the command that failed.
func (a *attempt) grade(ctx context.Context, patch string) (_ Outcome, detail string, err error) {
	if len(a.task.Grade) == 0 {
		return Ungraded, "", nil
	}
	if err := a.site.prepareGrading(ctx, a.task, patch); err != nil {
		return "", "", err
	}
	commands := slices.Concat(a.task.Setup, a.task.Grade)
	failure, err := a.runCommands(ctx, a.site.grading(), commands, a.task.Tests)
	if failure != "" {
		return Unresolved, failure, err
	}
	return Resolved, "", err
}

// runCommands runs ral commands until one fails, and describes that failure. The error is for one that cannot run.
func (a *attempt) runCommands(ctx context.Context, dir string, commands, args []string) (failure string, err error) {
	if len(commands) == 0 {
		return "", nil
	}
	shell, err := a.openShell(ctx, dir, args)
	if err != nil {
		return "", err
	}
	defer shell.Close()

	for _, command := range commands {
		output := tailbuf.New(keptOutput)
		program := exarch.Program{Name: "task.ral", Source: command, Stdout: output, Stderr: output}
		limited, cancel := context.WithTimeout(ctx, a.options.Timeout)
		exit := shell.Execute(limited, program)
		cancel()
		if exit.CannotRun {
			return "", exit.Err
		}
		if exit.Status != 0 || exit.False {
			return fmt.Sprintf("%s: exit %d\n%s", command, exit.Status, output), nil
		}
	}
	return "", nil
}

// openShell returns a shell in a sandbox, since a task's commands run the agent's code.
// It has the default profile however the agent was restricted, so that runs are graded alike.
func (a *attempt) openShell(ctx context.Context, dir string, args []string) (*exarch.Shell, error) {
	session := a.options.Session
	authority := session.Authority
	authority.Base = exarch.DefaultProfile
	authority.Restrict = nil
	authority.Ask = nil
	authority.Offline = session.Offline

	setup, err := exarch.Resolve(ctx, exarch.Options{
		Dir:       dir,
		Env:       session.Env,
		Config:    session.Config,
		Authority: authority,
		Shell:     exarch.ShellOptions{Args: args},
		WipeEnv:   session.WipeEnv,
		OnBusy:    session.OnBusy,
	})
	if err != nil {
		return nil, err
	}
	return setup.Shell(ctx)
}
