package verdict

import (
	"cmp"
	"context"
	"errors"

	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/verdict/past"
)

// This file runs the verify commands in copies of the project.

// copyAttempts is how often a copy is begun, if the agents keep changing the project meanwhile.
const copyAttempts = 3

var errKeptChanging = errors.New("the project kept changing while it was copied")

// request asks for a copy under the grant of the verify commands.
func (j *Judge) request() ready.StageRequest {
	return ready.StageRequest{World: j.runner.World(), Env: j.runner.Env()}
}

// openPast makes a copy, and takes it back to an earlier state.
func (j *Judge) openPast(ctx context.Context, request ready.StageRequest, earlier past.Past) (*ready.Stage, error) {
	if j.edited != nil {
		return j.opts.Stager.Open(ctx, request)
	}
	for range copyAttempts {
		version := j.version().Sources
		request.Edits = func() ([]ready.Edit, error) {
			differences, err := earlier(ctx)
			if err != nil {
				return nil, err
			}
			// A file that was changed and changed back may have been copied in between.
			if j.version().Sources != version {
				return nil, errKeptChanging
			}
			return differences.Edits()
		}
		stage, err := j.opts.Stager.Open(ctx, request)
		if !errors.Is(err, errKeptChanging) {
			return stage, err
		}
	}
	return nil, errKeptChanging
}

// runAll runs some commands in a trial's copy, one after another, since a later one may need what an earlier builds.
func (j *Judge) runAll(
	ctx context.Context, trial runner.Trial, commands []string, confirm func() error,
) (map[string]*run, error) {
	runs := map[string]*run{}
	for _, command := range commands {
		trial.Command = command
		finished, err := j.run(ctx, trial, confirm)
		if err != nil {
			return runs, err
		}
		// A test that cannot reach its service may skip itself, or return early and pass.
		mayHaveGivenUp := trial.InBackground && trial.Stage.TriedToLeave()
		if mayHaveGivenUp || !finished.isClean() || finished.skipsAny() {
			finished.handicap = cmp.Or(finished.handicap, j.handicapOf(trial.Stage))
		}
		runs[command] = finished
	}
	return runs, nil
}

// handicapOf says why a command might end otherwise in a copy than in the project. It is "" if nothing is known.
func (j *Judge) handicapOf(stage *ready.Stage) string {
	if stage.TriedToLeave() {
		return "it needs something outside its copy"
	}
	if lacks := cmp.Or(j.opts.Lacks, ready.Report{Gaps: stage.Gaps}.Lacks()); lacks != "" {
		return "its copy lacks " + lacks
	}
	return ""
}

// run runs one command, and records how it ended. If there is a confirm, the run counts only if that returns nil.
func (j *Judge) run(ctx context.Context, trial runner.Trial, confirm func() error) (*run, error) {
	judged, err := j.judge(ctx, trial)
	if err == nil && confirm != nil {
		err = confirm()
	}
	if err != nil {
		return nil, err
	}
	finished := newRun(judged)
	if !j.hasOwnPorts() && foundPortTaken(judged) {
		finished.handicap = portHandicap
	}
	return finished, j.runner.Record(judged.Verdict)
}
