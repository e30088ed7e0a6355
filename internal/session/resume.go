package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/agent"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/record"
)

// past is what a resumed session brings with it. For a new one it is zero.
type past struct {
	log    *record.Log   // until this run's terms are written to it
	events []event.Event // until the agent has them
	run    *event.Run    // the last
	spent  float64
}

func (p past) terms() (terms policy.Terms) {
	if p.run != nil {
		terms.Base = p.run.Profile
		for _, layer := range p.run.Layers {
			terms.Layers = append(terms.Layers, policy.Layer{Name: layer.Name, Spec: layer.Spec, Base: layer.Base})
		}
	}
	return terms
}

// openPast takes up a stored session, and the choices of its last run that the flags do not make again.
func (s *Session) openPast() error {
	entry, err := s.chooseSession()
	if err != nil {
		return err
	}
	var rec *record.Record
	if s.opts.Branch {
		s.past.log, rec, err = record.Branch(s.opts.Place.Sessions().Dir(s.ID), s.head(), entry.Dir)
	} else {
		s.ID = entry.ID
		s.past.log, rec, err = record.Open(entry.Dir)
	}
	if errors.Is(err, record.ErrRunning) {
		return fmt.Errorf("%w; wait for it, or add --branch to go on in a copy", err)
	} else if err != nil {
		return err
	}
	if d := rec.Damage; d != nil {
		s.warnf("%v. It goes on from the part before, and the rest is kept in %s", d, d.SavedAs)
	}
	if s.opts.Recall != nil {
		s.opts.Recall(rec.Events)
	}
	var tally record.Tally
	for _, e := range rec.Events {
		tally.Apply(e)
		if run, ok := e.Data.(*event.Run); ok {
			s.past.run = run
		}
	}
	s.past.events = rec.Events
	s.past.spent = tally.Cost
	if s.past.run == nil {
		return nil
	}
	if flags := &s.opts.Model; flags.Model == "" && flags.Provider == "" && !flags.Offline {
		flags.Model = lastModel(rec.Events)
		flags.Offline = s.past.run.Offline && s.opts.Authority.Base == ""
	}
	return s.returnTo(s.past.run)
}

// returnTo goes back to where a run started, which its grant's `cwd depends on.
func (s *Session) returnTo(run *event.Run) error {
	place, err := PlaceAt(s.place.Dirs, run.Dir)
	if err == nil && place.Project != run.Project {
		err = errors.New("it belongs to another project now")
	}
	if err != nil {
		return fmt.Errorf("the session started in %s, and cannot go on there: %w; put it back, or choose another session from 'exarch runs'", run.Dir, err)
	}
	s.place = place
	return nil
}

func (s *Session) chooseSession() (record.Entry, error) {
	sessions := s.opts.Place.Sessions()
	project := s.opts.Place.Project
	if s.opts.ResumeID != "" {
		entry, err := sessions.Find(s.opts.ResumeID)
		if err == nil && entry.Project != project {
			err = fmt.Errorf("the session %s belongs to %s; resume it from there", entry.ID, cmp.Or(entry.Project, "no project"))
		}
		return entry, err
	}
	entries, err := sessions.List()
	if err != nil {
		return record.Entry{}, err
	}
	for _, entry := range entries {
		if entry.Project == project && (entry.Err == nil || entry.Format > 0) && (s.opts.Branch || !entry.Running()) {
			return entry, entry.Err
		}
	}
	return record.Entry{}, errors.New("this project has no session to resume that is not running; 'exarch runs' lists them")
}

// abandonPast lets go of a record that a run failed to take up, and of a branch altogether.
func (s *Session) abandonPast() error {
	if s.past.log == nil {
		return nil
	}
	err := s.past.log.Close()
	if s.opts.Branch {
		err = errors.Join(err, os.RemoveAll(s.opts.Place.Sessions().Dir(s.ID)))
	}
	return err
}

func (s *Session) resumeAgent(ctx context.Context) error {
	news := "The session has been resumed. Your bindings are back, and your scratch directory is new.\n" + s.setting().String() + s.opts.SystemText + s.abilities.prompt()
	from := ""
	if s.past.run != nil && s.past.run.Project != s.place.Project {
		from = s.past.run.Project
	}
	return s.Agent.Resume(ctx, strings.TrimSpace(news), from)
}

// ErrTooFarBack is for a rewind past the session's start.
var ErrTooFarBack = errors.New("the session does not go back that far")

// Rewind takes files, bindings and conversation back to before the last n tasks. No task may be running.
func (s *Session) Rewind(ctx context.Context, n int) error {
	s.announcing.Wait()
	events, err := s.History()
	if err != nil {
		return err
	}
	events = record.InEffect(events)
	tasks := slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool {
		_, task := e.Data.(*event.Task)
		return !task || e.Agent != event.Root
	})
	if n < 1 || n > len(tasks) {
		return fmt.Errorf("%w: the number of its tasks is %d", ErrTooFarBack, len(tasks))
	}
	tasks = tasks[len(tasks)-n:]
	if _, err := s.log.Append(event.Root, &event.Notice{Text: fmt.Sprintf("taking back %d of the session's tasks", n)}); err != nil {
		return err
	}
	s.Agent.Close()
	// The files go first, so that if this is cut short, doing it again finishes it.
	for i, task := range slices.Backward(tasks) {
		changed := slices.ContainsFunc(events, func(e event.Event) bool {
			_, change := e.Data.(*event.Change)
			return change && e.Seq > task.Seq && (i == n-1 || e.Seq < tasks[i+1].Seq)
		})
		err = s.undo(ctx, task.Data.(*event.Task).Checkpoint, changed)
		if err != nil {
			break
		}
	}
	if err == nil {
		var e event.Event
		e, err = s.log.Append(event.Root, &event.Rewind{To: tasks[0].Seq})
		if err == nil {
			events = record.InEffect(append(events, e))
		}
	}
	options := s.agentOptions(ctx)
	options.Log = s.log
	options.History = events
	s.Agent = agent.New(options)
	return cmp.Or(err, s.resumeAgent(ctx))
}

// undo puts back the files of one task, and tells the user of each that it could not.
func (s *Session) undo(ctx context.Context, id string, changed bool) error {
	err := checkpoint.ErrNothingToUndo
	var outcome *checkpoint.Outcome
	if id != "" && s.workspace.Checkpoints != nil {
		outcome, err = s.workspace.Checkpoints.UndoTask(ctx, id)
	}
	if errors.Is(err, checkpoint.ErrNothingToUndo) {
		if changed {
			s.warnf("a task's files were left as they are: it was undone already, or has no checkpoint")
		}
		return nil
	} else if err != nil {
		return err
	}
	for _, step := range outcome.Steps {
		if path := filepath.FromSlash(string(step.Path)); step.Left != "" {
			s.warnf("%s was left as it is: %s", path, step.Left)
		} else if step.IsFile() {
			s.report(&event.Notice{Text: s.redact("put back " + path)})
		}
	}
	return nil
}
