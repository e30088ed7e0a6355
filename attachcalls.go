package exarch

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/exarch-go/exarch/event"
)

// This file has what passes between an Attachment and its task's host.

// callFollow is the stream that an Attachment keeps open. It takes a followRequest, and gives hostUpdates.
const callFollow = "follow"

// refusedAsStranger is the kind of error for a call whose viewer does not follow this host.
const refusedAsStranger = "stranger"

type followRequest struct {
	// Viewer is made up for this stream. The calls that belong to it have it too.
	Viewer string `json:"viewer"`
	// After is how many events the caller has.
	After int `json:"after"`
}

// A hostUpdate has one of its fields.
type hostUpdate struct {
	Event *event.Event `json:"event,omitempty"`
	// Draft is the data of an event of Agent's that is not recorded, and so cannot be decoded as one.
	Draft *event.Draft `json:"draft,omitempty"`
	Agent string       `json:"agent,omitempty"`
	View  *hostView    `json:"view,omitempty"`
}

// A hostView is all that an Attachment knows of its task without asking, but for the events.
type hostView struct {
	// Number is higher in a later view from the same host.
	Number int `json:"number"`
	// Events is how many the record had, which are to be shown before the view is.
	Events    int               `json:"events"`
	Status    TaskStatus        `json:"status"`
	Questions []waitingQuestion `json:"questions"`

	// The rest is empty until the session is open.
	IsOpen     bool    `json:"open"`
	Dir        string  `json:"dir"`
	Project    string  `json:"project"`
	Model      Model   `json:"model"`
	Skills     []Skill `json:"skills"`
	Unfinished bool    `json:"unfinished"`
}

// A sessionCall names a call that takes an In and gives an Out.
// The Attachment makes it with its method on, and the host answers it with serve.
type sessionCall[In, Out any] string

type nothing struct{}

const (
	callLook      sessionCall[nothing, nothing]     = "look"
	callInterrupt sessionCall[nothing, nothing]     = "interrupt"
	callAnswer    sessionCall[givenAnswer, nothing] = "answer"
	callCommand   sessionCall[typedCommand, int]    = "command" // its progress is the output

	callSetPlanning sessionCall[bool, nothing]         = "set-planning"
	callCompact     sessionCall[nothing, nothing]      = "compact"
	callClear       sessionCall[nothing, nothing]      = "clear"
	callSwitchModel sessionCall[string, nothing]       = "switch-model"
	callSetEffort   sessionCall[string, nothing]       = "set-effort"
	callUndo        sessionCall[UndoOptions, *Outcome] = "undo"
	callRewind      sessionCall[int, nothing]          = "rewind"
	callVerify      sessionCall[string, *event.End]    = "verify"
	callReview      sessionCall[string, *Review]       = "review" // its progress is hostUpdates

	callCheckLetter  sessionCall[taskLetter, nothing]  = "check-letter"
	callContext      sessionCall[nothing, []Share]     = "context"
	callRecent       sessionCall[string, string]       = "recent"
	callWorkers      sessionCall[nothing, []Worker]    = "workers"
	callStopWorkers  sessionCall[[]int, nothing]       = "stop-workers"
	callFiles        sessionCall[nothing, []string]    = "files"
	callFolder       sessionCall[string, []string]     = "folder"
	callDiff         sessionCall[bool, []event.Change] = "diff"
	callReport       sessionCall[nothing, *Report]     = "report"
	callUsableModels sessionCall[int64, []Model]       = "usable-models" // within so many nanoseconds, unless that is 0
	callSpend        sessionCall[nothing, []Standing]  = "spend"
	callSetLimit     sessionCall[Standing, nothing]    = "set-limit"
	callPolicyRows   sessionCall[nothing, []PolicyRow] = "policy"
	callExpose       sessionCall[int, string]          = "expose"
)

type givenAnswer struct {
	Question int    `json:"question"`
	Answer   Answer `json:"answer"`
}

type typedCommand struct {
	Source string `json:"source"`
	// Env is the caller's, with their credentials. It is never stored.
	Env []string `json:"env"`
	// Terminal, unless it is empty, is the path of the device that the command reads and writes.
	Terminal string `json:"terminal,omitempty"`
}

type callRequest struct {
	Viewer string          `json:"viewer"`
	In     json.RawMessage `json:"in"`
}

// A callReply has Progress, or else is the last.
type callReply struct {
	Progress json.RawMessage `json:"progress,omitempty"`

	// A call may give both an Out and a Failure, as an undo does that puts only some files back.
	Out     json.RawMessage `json:"out,omitempty"`
	Failure *callFailure    `json:"failure,omitempty"`
	// Events is how many the record had after the call. View is nil unless the call may have changed that.
	Events int       `json:"events,omitempty"`
	View   *hostView `json:"view,omitempty"`
}

// A callFailure is an error from the host, which errors.Is can still tell.
type callFailure struct {
	Text string `json:"text"`
	// Kind is a key of knownErrors, or is empty.
	Kind string `json:"kind,omitempty"`
}

func knownErrors() map[string]error {
	return map[string]error{
		"busy":         ErrBusy,
		"closed":       ErrClosed,
		"no plan":      ErrNoPlan,
		"no project":   ErrNoProject,
		"too far back": ErrTooFarBack,
		"no verify":    ErrNoVerify,
		"no worker":    ErrNoWorker,
		"cancelled":    context.Canceled,
	}
}

func failureOf(err error) *callFailure {
	if err == nil {
		return nil
	}
	failure := &callFailure{Text: err.Error()}
	for kind, known := range knownErrors() {
		if errors.Is(err, known) {
			failure.Kind = kind
		}
	}
	return failure
}

// Error returns the host's words.
func (f *callFailure) Error() string { return f.Text }

// Unwrap returns the error of this package that it stands for, or nil.
func (f *callFailure) Unwrap() error { return knownErrors()[f.Kind] }

func updateFor(e event.Event) hostUpdate {
	if draft, isDraft := e.Data.(*event.Draft); isDraft {
		return hostUpdate{Draft: draft, Agent: e.Agent}
	}
	return hostUpdate{Event: &e}
}

// event is for an update that has no view.
func (u hostUpdate) event() (_ event.Event, ok bool) {
	switch {
	case u.Draft != nil:
		return event.New(u.Agent, u.Draft), true
	case u.Event != nil:
		return *u.Event, true
	}
	return event.Event{}, false
}
