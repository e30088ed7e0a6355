package tasks

import (
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
)

// Version is that of the format of a task's files.
const Version = 1

// A State says how far a task has come.
type State string

// The states of a task.
const (
	Queued  State = "queued" // until fewer tasks are running
	Running State = "running"
	Waiting State = "waiting" // for the user to answer a question
	Done    State = "done"    // its verification may still need a look
	Failed  State = "failed"
	Stopped State = "stopped" // by the user, or because its process was killed
	Landed  State = "landed"
)

// IsActive reports whether a task in this state has work in hand.
func (s State) IsActive() bool { return s == Queued || s == Running || s == Waiting }

// A Status is what is known of a task without reading its record. Its texts are redacted.
type Status struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	Project string `json:"project"`
	// Task is the start of what was asked first.
	Task  string `json:"task"`
	State State  `json:"state"`
	// Doing is a line on what the task is doing, or on why it is not.
	Doing string `json:"doing"`
	Model string `json:"model"`

	Started time.Time `json:"started"`
	Changed time.Time `json:"changed"`
	// Ended is when the task last ended its work. It is zero before that.
	Ended time.Time `json:"ended,omitzero"`
	// Cost is in dollars. It is nil if a model with no known price was used.
	Cost *float64 `json:"cost_usd"`
	// Files are the paths that would land, from the project's root.
	Files []string `json:"files_changed"`
	// Disk is how many bytes the task's copy took when that was last measured.
	Disk int64 `json:"disk_bytes"`

	// These say how the task last ended. They are empty while it is active.
	Stop         event.Stop         `json:"stop_reason"`
	Error        string             `json:"error"`
	Verification event.Verification `json:"verification"`

	// Work stands for the task's changes as they were last measured.
	Work string `json:"work,omitempty"`
	// Earlier is the verdict from before the task took up more work. It still holds if that changes nothing.
	Earlier *Judged `json:"earlier,omitempty"`

	// Killed says that it was stopped by a kill or a reboot, and not by the user.
	Killed bool `json:"killed,omitempty"`

	// Undone says that it has landed, and that the user has taken that back.
	Undone bool `json:"undone,omitempty"`

	// Attempt is set if the task is one of several tries at the same thing.
	Attempt *Attempt `json:"attempt,omitempty"`
	// Process is the id of the host's, while there is one.
	Process int `json:"pid,omitempty"`
}

// Judged is how some work of a task's has ended.
type Judged struct {
	Work         string             `json:"work"`
	Stop         event.Stop         `json:"stop_reason"`
	Error        string             `json:"error"`
	Verification event.Verification `json:"verification"`
}

func (s Status) hasVerdict() bool {
	isJudged := s.Verification.Status != "" && s.Verification.Status != event.Skipped
	return isJudged && (s.Stop.IsFinished() || s.Stop == event.StopUnverified)
}

// SetWork takes what stands for the task's changes now. If the user has altered them, no verdict is about them.
func (s *Status) SetWork(work string) {
	if work != s.Work && s.hasVerdict() {
		s.Verification = event.Verification{Status: event.Skipped, Commands: s.Verification.Commands}
		s.Doing = "changed since its verdict"
	}
	s.Work = work
}

// needsHost reports whether the status can only be true while the task has a host.
func (s Status) needsHost() bool { return s.State.IsActive() || s.IsComparing() || s.Process != 0 }

// LoseHost is for a task whose host has gone. If that left work in hand, the task is cut short.
func (s *Status) LoseHost() {
	s.Process = 0
	s.ChangeAttempt(func(a *Attempt) { a.Comparing = false })
	if s.State.IsActive() {
		s.CutShort()
	}
}

// CutShort is for a task that was ended by something other than the user.
func (s *Status) CutShort() {
	s.State = Stopped
	s.Stop = event.StopInterrupted
	s.Doing = "its process was killed; 'exarch send' or 'exarch attach' goes on"
	s.Error = "the task's process was killed"
	s.Killed = true
}

// Interrupt is for a task that the user has stopped.
func (s *Status) Interrupt() { s.End(event.End{Stop: event.StopInterrupted, Error: "interrupted"}) }

// Begin clears what the last end has left, as the task takes up more work.
func (s *Status) Begin(state State, doing string) {
	if state.IsActive() && s.hasVerdict() {
		s.Earlier = &Judged{Work: s.Work, Stop: s.Stop, Error: s.Error, Verification: s.Verification}
	}
	s.State = state
	s.Doing = doing
	s.Killed = false
	s.Stop = ""
	s.Error = ""
	s.Verification = event.Verification{}
	s.ChangeAttempt(func(a *Attempt) {
		a.Passes = nil
		a.Fails = nil
		a.Untried = true
		a.Comparing = false
	})
}

// End takes how the task's session has ended its work.
func (s *Status) End(end event.End) {
	if end.Stop.IsFinished() || end.Stop == event.StopUnverified {
		hasNoVerdict := end.Stop == event.StopDone && !end.Plan && end.Verification.Status == event.Skipped
		if earlier := s.Earlier; hasNoVerdict && earlier != nil && earlier.Work == s.Work {
			end.Stop = earlier.Stop
			end.Error = earlier.Error
			end.Verification = earlier.Verification
		}
		s.Earlier = nil
	}
	s.Ended = time.Now()
	s.Killed = false
	s.Stop = end.Stop
	s.Error = end.Error
	s.Verification = end.Verification
	s.Doing = Line(end.Error)
	if end.Stop.IsFinished() || end.Stop == event.StopUnverified || end.Stop == event.StopSpend {
		s.ChangeAttempt(func(a *Attempt) { a.HasEnded = true })
	}
	switch {
	case end.Plan:
		s.State = Done
		s.Doing = "has a plan; attach to accept it"
	case end.Stop.IsFinished():
		s.State = Done
	case end.Stop == event.StopInterrupted:
		s.State = Stopped
	default:
		s.State = Failed
	}
	if s.Doing == "" {
		s.Doing = Line(end.Result)
	}
}

// Line shortens a text for [Status.Doing].
func Line(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return fmt.Sprintf("%.200s", line)
}
