package verdict

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/testrun"
	"github.com/exarch-go/exarch/internal/testrun/testfiles"
)

// A Rival is another attempt at the same task.
type Rival struct {
	// Changes take the project from the start that the attempts share to the rival's work.
	Changes []ready.Edit
	// Verification is the rival's own.
	Verification event.Verification
}

// TryRival runs a rival's new tests on the project's code, in a copy. It leaves out those that the rival fails itself,
// and those that do not build or load here, since they call what only the rival has.
func (j *Judge) TryRival(ctx context.Context, rival Rival) (passed, failed []string, err error) {
	var names []string
	for _, test := range rival.Verification.NewTests {
		if !slices.Contains(rival.Verification.NewFailures, test.Name) {
			names = append(names, test.Name)
		}
	}
	if len(names) == 0 {
		return nil, nil, nil
	}
	edits, err := j.testsAmong(rival.Changes)
	if err != nil {
		return nil, nil, err
	}
	runs, err := j.runSide(ctx, side{extra: event.Rival, edits: edits, commands: j.opts.Commands}, false)
	if err != nil {
		return nil, nil, err
	}

	for _, name := range names {
		outcomes := map[testrun.Outcome]bool{}
		for _, r := range runs.byCommand {
			if r.handicap == "" || r.outcome(name) == testrun.Passed {
				outcomes[r.outcome(name)] = true
			}
		}
		if outcomes[testrun.Failed] {
			failed = append(failed, name)
		} else if outcomes[testrun.Passed] {
			passed = append(passed, name)
		}
	}
	return passed, failed, nil
}

// testsAmong returns the edits that bring a rival's tests and fixtures, and none of its code.
func (j *Judge) testsAmong(changes []ready.Edit) (edits []ready.Edit, err error) {
	for _, edit := range changes {
		if testfiles.Of(edit.Path) != "" {
			edits = append(edits, edit)
			continue
		}
		own := j.read(edit.Path)
		if !testfiles.IsMixed(edit.Path) || edit.Remove || !edit.Mode.IsRegular() || own == nil {
			continue
		}
		var theirs bytes.Buffer
		if err := edit.Content(&theirs); err != nil {
			return nil, err
		}
		grafted, _ := testfiles.Graft(edit.Path, theirs.Bytes(), own)
		edit.Content = func(w io.Writer) error {
			_, err := w.Write(grafted)
			return err
		}
		edits = append(edits, edit)
	}
	return edits, nil
}
