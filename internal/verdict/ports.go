package verdict

import (
	"context"
	"slices"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/pause"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/testrun"
)

// Where programs share the machine's ports, two runs of one suite can fail each other. A test that failed so in the
// baseline would pass for an old failure. So runs take turns, and one that finds a port taken all the same is doubted.

const (
	portAttempts = 3
	portPause    = 2 * time.Second
	portHandicap = "a port that it needs was taken"
)

var portTaken = lazy.Regexp(`(?i)EADDRINUSE|address (already )?in use`)

// judge makes one run. The caller records it.
func (j *Judge) judge(ctx context.Context, trial runner.Trial) (judged *runner.Judged, err error) {
	// A sealed run may listen on no fixed port.
	if trial.InBackground || j.opts.Turns == "" || j.hasOwnPorts() {
		return j.runner.Judge(ctx, trial)
	}
	turn, err := state.File{Path: j.opts.Turns}.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.Release()
	for attempt := 1; ; attempt++ {
		judged, err = j.runner.Judge(ctx, trial)
		if err != nil || attempt == portAttempts || !foundPortTaken(judged) {
			return judged, err
		}
		// Another task's agent may be running the tests itself.
		if err := pause.For(ctx, portPause); err != nil {
			return nil, err
		}
	}
}

func (j *Judge) hasOwnPorts() bool {
	w := j.runner.World()
	if !w.Stack().Restricts(grant.Connect) {
		return false
	}
	level, _ := w.Sandbox().Level()
	return level.OwnPorts
}

func foundPortTaken(judged *runner.Judged) bool {
	saysSo := func(test testrun.Test) bool { return portTaken().MatchString(test.Failure) }
	if judged.Verdict.Status == 0 {
		return false
	}
	return portTaken().MatchString(judged.Verdict.Output) || slices.ContainsFunc(judged.Report.Tests, saysSo)
}
