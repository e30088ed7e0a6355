package exarch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/control"
	"github.com/exarch-go/exarch/internal/pause"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Tasks are a project's background tasks. Each is a session in a copy of the project, in a process of its own that
// outlives the one that started it. That process is this program, started again: see [Init].
//
// Every method that takes an id also takes a task's name, or the start or end of its id.
// It is safe for concurrent use, also by several processes.
type Tasks struct {
	setup *Setup
	store tasks.Store
}

type (
	// A TaskStatus is what is known of a background task without reading its record. Its texts are redacted.
	//
	//	ID, Name, Project string
	//	Task              string     // the start of what was asked first
	//	State             TaskState
	//	Doing             string     // a line on what it is doing, or on why it is not
	//	Model             string
	//	Started, Ended    time.Time
	//	Cost              *float64   // in dollars; nil if a model has no known price
	//	Files             []string   // the paths that would land
	//	Disk              int64      // the bytes that its copy takes
	//	Stop              event.Stop // with Error and Verification, how it last ended
	//	Killed            bool       // it was stopped by a kill or a reboot, and not by the user
	//	Undone            bool       // it has landed, and the user has taken that back
	//	Attempt           *Attempt   // nil unless it is one of several tries
	TaskStatus = tasks.Status
	// A TaskState says how far a background task has come.
	TaskState = tasks.State
	// An Attempt places a task among the tries at the same thing. It has their Group, the task's Number and how many
	// it is Of, and once all have been compared its Rank and Why.
	Attempt = tasks.Attempt
)

// The states of a background task.
const (
	TaskQueued  = tasks.Queued
	TaskRunning = tasks.Running
	TaskWaiting = tasks.Waiting
	TaskDone    = tasks.Done
	TaskFailed  = tasks.Failed
	TaskStopped = tasks.Stopped
	TaskLanded  = tasks.Landed
)

var (
	// ErrTaskActive is for landing a task that is queued, running or waiting.
	ErrTaskActive = errors.New("the task is still at work; wait for it, or stop it")
	// ErrTaskLanded is for asking more of a task that has landed.
	ErrTaskLanded = errors.New("the task has landed, and its copy is gone; start another")

	errTaskDropped = errors.New("the task has been dropped")
)

// An UnlandedError says that dropping a task would lose work.
type UnlandedError struct {
	// Files are the paths that the task has changed.
	Files []string
	// Ignored are the ignored files that it has written and that no tool makes. They are below IgnoredDir.
	Ignored    []string
	IgnoredDir string
	// Refs describe the branches, tags and stashes that are only in its own git repository, which is at Repository.
	Refs       []string
	Repository string
	// Active says that the task is still at work.
	Active bool
}

// Error says what would be lost.
func (e *UnlandedError) Error() string {
	if e.Active {
		return "the task is still at work"
	}
	var losses []string
	if len(e.Files) > 0 {
		losses = append(losses, fmt.Sprintf("has changed %s, and has not landed", phrase.Count(len(e.Files), "file")))
	}
	if len(e.Refs) > 0 {
		losses = append(losses, "has work that is only in its own git repository")
	}
	if len(e.Ignored) > 0 {
		losses = append(losses, fmt.Sprintf("has written %s that no landing brings",
			phrase.Count(len(e.Ignored), "ignored file")))
	}
	return "the task " + strings.Join(losses, "; it ")
}

// Items names all that would be lost. What the task's diff does not show comes first.
func (e *UnlandedError) Items() []string { return slices.Concat(e.Refs, e.Ignored, e.Files) }

// taskPoll is how often a task's status is read by whoever waits for it.
const taskPoll = 20 * time.Millisecond

// Tasks returns the background tasks of the setup's project. Those that it starts have the setup's options.
func (s *Setup) Tasks() *Tasks {
	place := s.inner.Place
	return &Tasks{setup: s, store: tasks.Store{Dirs: place.Dirs, Project: place.Root()}}
}

func (t *Tasks) find(id string) (tasks.Folder, error) {
	if err := t.finishLanding(); err != nil {
		return tasks.Folder{}, err
	}
	return t.store.Find(id)
}

// List returns the project's tasks, the oldest first.
func (t *Tasks) List() ([]TaskStatus, error) {
	finishErr := t.finishLanding()
	statuses, err := t.store.List()
	return statuses, t.setup.redacted(errors.Join(finishErr, err))
}

// ListEverywhere is List for all of the user's projects.
func (t *Tasks) ListEverywhere() ([]TaskStatus, error) {
	return tasks.ListEverywhere(t.store.Dirs), nil
}

// Status returns one task's.
func (t *Tasks) Status(id string) (TaskStatus, error) {
	folder, err := t.find(id)
	if err != nil {
		return TaskStatus{}, t.setup.redacted(err)
	}
	status, _, err := t.statusAmongAttempts(folder)
	return status, t.setup.redacted(err)
}

// statusAmongAttempts returns a task's status, with its rank if it has one, and those of all the attempts.
func (t *Tasks) statusAmongAttempts(folder tasks.Folder) (status TaskStatus, all []TaskStatus, err error) {
	status, err = folder.Status()
	all = t.store.Attempts(status)
	if i := slices.IndexFunc(all, func(s TaskStatus) bool { return s.ID == folder.ID }); i >= 0 {
		status = all[i]
	}
	return status, all, err
}

// Watch calls show with each active task in any of the user's projects, and then with each task whose state changes,
// until ctx ends.
func (t *Tasks) Watch(ctx context.Context, show func(TaskStatus)) {
	tasks.Watch(ctx, t.store.Dirs, show)
}

// Wait returns a task's status once it has ended, or is waiting for the user.
// If all the attempts at the same thing have ended, it also waits until they have been ranked.
func (t *Tasks) Wait(ctx context.Context, id string) (TaskStatus, error) {
	folder, err := t.find(id)
	if err != nil {
		return TaskStatus{}, t.setup.redacted(err)
	}
	for {
		status, all, err := t.statusAmongAttempts(folder)
		if errors.Is(err, fs.ErrNotExist) {
			return status, errTaskDropped
		}
		isActive := func(s TaskStatus) bool { return s.State.IsActive() }
		isBeingRanked := !slices.ContainsFunc(all, isActive) && slices.ContainsFunc(all, TaskStatus.IsComparing)
		if err != nil || (status.State != TaskQueued && status.State != TaskRunning && !isBeingRanked) {
			return status, t.setup.redacted(err)
		}
		if err := pause.For(ctx, taskPoll); err != nil {
			return status, err
		}
	}
}

// Send steers a task that is at work, and sets one going that is not. An empty message has it go on with what was cut
// short. When Send returns, the message is stored and the task is active.
func (t *Tasks) Send(ctx context.Context, id string, m Message) error {
	folder, err := t.find(id)
	if err != nil {
		return t.setup.redacted(err)
	}
	letter, err := letterOf(m)
	if err != nil {
		return t.setup.redacted(err)
	}
	return t.setup.redacted(t.post(ctx, folder, letter))
}

func (t *Tasks) post(ctx context.Context, folder tasks.Folder, letter taskLetter) error {
	// With the host held, the task cannot land between the next two steps.
	release, err := t.connect(ctx, folder)
	if err != nil {
		return err
	}
	defer release()
	if err := folder.Inbox().Add(letter); err != nil {
		return err
	}
	_, err = control.Call[struct{}](ctx, folder.Socket(), callWake, nil)
	if errors.Is(err, control.ErrGone) {
		return errors.New("the task was stopped just now; it will read the message when it goes on")
	}
	return err
}

// Stop interrupts a task, and returns when it and all its programs have ended. Its work stays, for Send to go on with.
func (t *Tasks) Stop(ctx context.Context, id string) error {
	folder, err := t.find(id)
	if err != nil {
		return t.setup.redacted(err)
	}
	lease, err := t.seize(ctx, folder, callStop)
	lease.Release()
	return t.setup.redacted(err)
}

// Drop removes a task and its copy. Its record stays. Unless loseWork is set, the error is an *UnlandedError if the
// task is at work, or has changes, ignored files, branches, tags or stashes that the project has not.
func (t *Tasks) Drop(ctx context.Context, id string, loseWork bool) error {
	folder, err := t.find(id)
	if err != nil {
		return t.setup.redacted(err)
	}
	return t.setup.redacted(t.drop(ctx, folder, loseWork))
}

func (t *Tasks) drop(ctx context.Context, folder tasks.Folder, loseWork bool) error {
	method := callLeave
	if loseWork {
		method = callStop
	}
	lease, err := t.seize(ctx, folder, method)
	if errors.Is(err, ErrTaskActive) {
		return &UnlandedError{Active: true}
	}
	if err != nil {
		return err
	}
	defer lease.Release()

	if !loseWork {
		if err := t.checkNothingToLose(ctx, folder); err != nil {
			return err
		}
	}
	return t.remove(folder)
}

func (t *Tasks) checkNothingToLose(ctx context.Context, folder tasks.Folder) error {
	files, filesErr := t.unlandedFiles(ctx, folder)
	left, leftErr := session.LeftoverOf(ctx, folder)
	if err := cmp.Or(filesErr, leftErr); err != nil {
		return fmt.Errorf("cannot tell whether the task has work to lose: %w; --yes drops it all the same", err)
	}
	unlanded := &UnlandedError{Files: files, Ignored: left.Ignored, IgnoredDir: left.Dir, Refs: left.RefNames()}
	if len(left.Refs) > 0 {
		unlanded.Repository = folder.Tree()
	}
	if len(unlanded.Items()) == 0 {
		return nil
	}
	return unlanded
}

// remove takes the copy first, so that a task whose removal was cut short is still listed.
func (t *Tasks) remove(folder tasks.Folder) error {
	if err := t.removeCopy(folder); err != nil {
		return err
	}
	if status, _ := folder.Stored(); status.Attempt != nil && len(t.store.Attempts(status)) == 1 {
		guard.RemoveTree(spendingDir(t.store, status.Attempt))
	}
	return guard.RemoveTree(folder.Private)
}

func (t *Tasks) removeCopy(folder tasks.Folder) error { return t.setup.inner.RemoveTaskCopy(folder) }

// claim takes a task's lease for a landing. An idle host gives it up, and one at work refuses with ErrTaskActive.
func (t *Tasks) claim(ctx context.Context, folder tasks.Folder) (*state.Lease, error) {
	return t.seize(ctx, folder, callLeave)
}
