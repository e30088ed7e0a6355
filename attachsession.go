package exarch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
)

// This file has the methods of an Attachment that stand for those of a Session.
// Those before SetPlanning need no call to the task's process.

// ID is the task's, and its session's.
func (a *Attachment) ID() string { return a.folder.ID }

// History returns the task's events so far.
func (a *Attachment) History() []event.Event { return a.mirror.Events() }

// Earlier is how many events came before the work that was under way at Attach. With none, it is all that there were.
func (a *Attachment) Earlier() int { return a.earlier }

// Events is [Session.Events]. It goes on from one of the task's processes to the next, until the attachment is left.
func (a *Attachment) Events(ctx context.Context, after int) iter.Seq2[event.Event, error] {
	return recordedEvents(ctx, after, a.mirror.Follow)
}

// Watch is [Session.Watch]. It goes on from one of the task's processes to the next, until the attachment is left.
func (a *Attachment) Watch(after int, show func(event.Event)) *Watcher {
	return watch(a.mirror.Follow(after), show)
}

// Record is [Session.Record]. It is empty for a task that has not started.
func (a *Attachment) Record() *Record { return recordOf(a.History()) }

func (a *Attachment) lastSessionView() hostView {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.session
}

// Place says where the task's process works. Its paths may be the project's own, and mean the copy only there.
func (a *Attachment) Place() Place {
	place := a.tasks.setup.Place()
	if view := a.lastSessionView(); view.IsOpen {
		place.Dir = view.Dir
		place.Project = view.Project
		place.Root = cmp.Or(view.Project, view.Dir)
	}
	return place
}

// Model is [Session.Model]. Until the task's session has been open, it has only the model's name.
func (a *Attachment) Model() Model {
	if view := a.lastSessionView(); view.IsOpen {
		return view.Model
	}
	provider, id, _ := strings.Cut(a.State().Task.Model, "/")
	return Model{Provider: provider, ID: id}
}

// Skills is [Session.Skills]. There are none until the task's session has been open.
func (a *Attachment) Skills() []Skill { return a.lastSessionView().Skills }

// Unfinished is [Session.Unfinished].
func (a *Attachment) Unfinished() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.state.Hosted && a.session.Status.Process == a.state.Task.Process {
		return a.session.Unfinished
	}
	return !a.state.IsReadOnly() && !a.state.Task.Stop.IsFinished()
}

// Planning is [Session.Planning].
func (a *Attachment) Planning() bool {
	for _, e := range slices.Backward(event.InEffect(a.History())) {
		if plan, isPlan := e.Data.(*event.Plan); isPlan && e.Agent == event.Root {
			return plan.On
		}
	}
	return false
}

// SetPlanning is [Session.SetPlanning]. It and the next seven methods fail with ErrBusy while the task is at work.
func (a *Attachment) SetPlanning(ctx context.Context, on bool) error {
	_, err := callSetPlanning.on(ctx, a, on, nil)
	return err
}

// Compact is [Session.Compact].
func (a *Attachment) Compact(ctx context.Context) error {
	_, err := callCompact.on(ctx, a, nothing{}, nil)
	return err
}

// Clear is [Session.Clear].
func (a *Attachment) Clear(ctx context.Context) error {
	_, err := callClear.on(ctx, a, nothing{}, nil)
	return err
}

// SwitchModel is [Session.SwitchModel].
func (a *Attachment) SwitchModel(ctx context.Context, name string) error {
	_, err := callSwitchModel.on(ctx, a, name, nil)
	return err
}

// SetEffort is [Session.SetEffort].
func (a *Attachment) SetEffort(ctx context.Context, level string) error {
	_, err := callSetEffort.on(ctx, a, level, nil)
	return err
}

// Undo is [Session.Undo], in the task's copy.
func (a *Attachment) Undo(ctx context.Context, o UndoOptions) (*Outcome, error) {
	return callUndo.on(ctx, a, o, nil)
}

// Rewind is [Session.Rewind], in the task's copy.
func (a *Attachment) Rewind(ctx context.Context, count int) error {
	_, err := callRewind.on(ctx, a, count, nil)
	return err
}

// Verify is [Session.Verify], in the task's copy.
func (a *Attachment) Verify(ctx context.Context, revision string) (*event.End, error) {
	return callVerify.on(ctx, a, revision, nil)
}

// Review is [Session.Review], in the task's copy.
func (a *Attachment) Review(ctx context.Context, o ReviewOptions) (*Review, error) {
	return callReview.on(ctx, a, o.Revision, func(encoded []byte) {
		var update hostUpdate
		json.Unmarshal(encoded, &update) // one that cannot be read has no event
		if e, isEvent := update.event(); isEvent {
			orIgnore(o.Watch)(e)
		}
	})
}

// Context is [Session.Context].
func (a *Attachment) Context() []Share {
	shares, _ := callContext.on(a.lifetime, a, nothing{}, nil)
	return shares
}

// Recent is [Session.Recent]. It starts no process for the task.
func (a *Attachment) Recent(agent string) (output string) {
	if link := a.liveLink(); link != nil {
		a.callOn(link.lifetime, link, string(callRecent), agent, &output, nil)
	}
	return output
}

// Workers is [Session.Workers].
func (a *Attachment) Workers() []Worker {
	workers, _ := callWorkers.on(a.lifetime, a, nothing{}, nil)
	return workers
}

// StopWorkers is [Session.StopWorkers].
func (a *Attachment) StopWorkers(ids ...int) error {
	_, err := callStopWorkers.on(a.lifetime, a, ids, nil)
	return err
}

// Files is [Session.Files], in the task's copy.
func (a *Attachment) Files(ctx context.Context) []string {
	files, _ := callFiles.on(ctx, a, nothing{}, nil)
	return files
}

// Folder is [Session.Folder], in the task's copy.
func (a *Attachment) Folder(ctx context.Context, dir string) []string {
	names, _ := callFolder.on(ctx, a, dir, nil)
	return names
}

// Diff is [Session.Diff]. Of a task that has only its record, it gives each change as that was made.
func (a *Attachment) Diff(ctx context.Context, all bool) ([]event.Change, error) {
	if a.State().IsReadOnly() {
		return recordedChanges(a.History(), all), nil
	}
	return callDiff.on(ctx, a, all, nil)
}

// recordedChanges returns those of all tasks, or of the last that made any.
func recordedChanges(events []event.Event, all bool) (changes []event.Change) {
	isNewTask := false
	for _, e := range event.InEffect(events) {
		switch body := e.Data.(type) {
		case *event.Task:
			isNewTask = isNewTask || e.Agent == event.Root
		case *event.Change:
			if isNewTask && !all {
				changes = nil
			}
			isNewTask = false
			changes = append(changes, *body)
		}
	}
	return changes
}

// Report is [Session.Report]. Of a task that has only its record, it is [ReportOf] that.
func (a *Attachment) Report(ctx context.Context) (*Report, error) {
	if a.State().IsReadOnly() {
		return ReportOf(a.History()), nil
	}
	return callReport.on(ctx, a, nothing{}, nil)
}

// UsableModels is [Session.UsableModels].
func (a *Attachment) UsableModels(ctx context.Context) []Model {
	var patience time.Duration
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		// The answer needs time to come back.
		patience = max(time.Until(deadline)*3/4, 1)
	}
	models, _ := callUsableModels.on(ctx, a, int64(patience), nil)
	return models
}

// Spend is [Session.Spend]. A task that has only its record has no limits.
func (a *Attachment) Spend() ([]Standing, error) {
	if a.State().IsReadOnly() {
		return nil, nil
	}
	return callSpend.on(a.lifetime, a, nothing{}, nil)
}

// SetLimit is [Session.SetLimit]. The limit holds until the task's process ends.
func (a *Attachment) SetLimit(scope event.Scope, dollars float64) error {
	if err := checkLimit(scope, dollars); err != nil {
		return err
	}
	_, err := callSetLimit.on(a.lifetime, a, Standing{Scope: scope, Limit: dollars}, nil)
	return err
}

// PolicyRows is [Session.PolicyRows].
func (a *Attachment) PolicyRows() []PolicyRow {
	rows, _ := callPolicyRows.on(a.lifetime, a, nothing{}, nil)
	return rows
}

// Expose is [Session.Expose], but the port stays open until the attachment is left or the task's process ends.
func (a *Attachment) Expose(ctx context.Context, port int) (address string, err error) {
	return callExpose.on(ctx, a, port, nil)
}

// Command is [Shell.Command] with the user's own authority and no input, in the task's copy. The attachment has one
// shell there, which has the environment of its Setup and lasts as long as the task's process.
func (a *Attachment) Command(ctx context.Context, source string, out io.Writer) (status int, err error) {
	command := typedCommand{Source: source, Env: a.tasks.setup.options.Env}
	return callCommand.on(ctx, a, command, func(encoded []byte) {
		var output []byte
		json.Unmarshal(encoded, &output) // what cannot be read is empty
		out.Write(output)
	})
}

// CommandOn is Command for one that reads and draws on a terminal, such as an editor. That does not become the
// controlling terminal of its programs, so they cannot open /dev/tty. It needs Linux.
func (a *Attachment) CommandOn(ctx context.Context, source string, terminal *os.File) (status int, err error) {
	device, err := os.Readlink(fmt.Sprint("/proc/self/fd/", terminal.Fd()))
	if err != nil {
		return 0, errors.New("this system cannot lend a task your terminal; run the command without one")
	}
	command := typedCommand{Source: source, Env: a.tasks.setup.options.Env, Terminal: device}
	return callCommand.on(ctx, a, command, nil)
}
