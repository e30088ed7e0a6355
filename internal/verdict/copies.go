package verdict

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/testrun/testfiles"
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
	for range copyAttempts {
		version := j.version()
		request.Edits = func() ([]ready.Edit, error) {
			differences, err := earlier(ctx)
			if err != nil {
				return nil, err
			}
			// A file that was changed and changed back may have been copied in between.
			if j.version() != version {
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

// openEdited makes a copy with some edits.
func (j *Judge) openEdited(ctx context.Context, edits []ready.Edit) (*ready.Stage, error) {
	request := j.request()
	request.Edits = func() ([]ready.Edit, error) { return edits, nil }
	return j.opts.Stager.Open(ctx, request)
}

func trialIn(stage *ready.Stage, extra event.Extra) runner.Trial {
	return runner.Trial{Verify: event.Verify{Extra: extra}, Stage: stage}
}

// watchTests reads the tests, settings and snapshots that some edits have put in a copy. The result lists those that have
// changed since.
func watchTests(ctx context.Context, stage *ready.Stage, edits []ready.Edit) (rewritten func() []string) {
	checksum := func(file string) string {
		sum := sha256.New()
		if opened, err := stage.World.Open(ctx, filepath.Join(stage.Root, file)); err == nil {
			io.Copy(sum, opened)
			opened.Close()
		}
		return string(sum.Sum(nil))
	}
	sums := map[string]string{}
	for _, edit := range edits {
		// Other fixtures may be what the tests leave behind, such as logs.
		role := testfiles.Of(edit.Path)
		isWrittenByHand := role == testfiles.Test || role == testfiles.Settings || testfiles.IsSnapshot(edit.Path)
		if isWrittenByHand && !edit.Remove && derived.PackageTree(edit.Path) == "" {
			sums[edit.Path] = checksum(edit.Path)
		}
	}
	return func() []string {
		isSame := func(file string) bool { return checksum(file) == sums[file] }
		return slices.DeleteFunc(slices.Sorted(maps.Keys(sums)), isSame)
	}
}

// runAll runs some commands in a trial's copy, one after another, since a later one may need what an earlier builds.
func (j *Judge) runAll(ctx context.Context, trial runner.Trial, commands []string) (map[string]*run, error) {
	runs := map[string]*run{}
	for _, command := range commands {
		trial.Command = command
		finished, err := j.run(ctx, trial)
		if err != nil {
			return runs, err
		}
		if finished.Status != 0 {
			finished.handicap = handicapOf(trial.Stage)
		}
		runs[command] = finished
	}
	return runs, nil
}

// handicapOf says why a command might fail in a copy and pass in the project. It is "" if nothing is known.
func handicapOf(stage *ready.Stage) string {
	if stage.TriedToLeave() {
		return "it needs something outside its copy"
	}
	if len(stage.Gaps) > 0 {
		return fmt.Sprintf("its copy lacks %s", ready.Report{Gaps: stage.Gaps}.Lacks())
	}
	return ""
}

// run runs one command, and records how it ended.
func (j *Judge) run(ctx context.Context, trial runner.Trial) (*run, error) {
	judged, err := j.runner.Judge(ctx, trial)
	if err != nil {
		return nil, err
	}
	return newRun(judged), j.runner.Record(judged.Verdict)
}
