package report

import (
	"io"
	"time"

	"github.com/exarch-go/exarch/event"
)

// A Result folds a run into the object that headless output ends with.
type Result struct {
	session string
	sandbox string
	tally   event.Tally
}

// Apply takes the next event.
func (r *Result) Apply(e event.Event) {
	r.tally.Apply(e)
	switch body := e.Data.(type) {
	case *event.Run:
		r.session = body.Session
	case *event.Sandbox:
		r.sandbox = body.Kind
	}
}

// resultJSON is the documented form of a Result.
type resultJSON struct {
	Type         string             `json:"type"`
	IsError      bool               `json:"is_error"`
	Result       any                `json:"result"`
	Error        *string            `json:"error"`
	Stop         event.Stop         `json:"stop_reason"`
	Turns        int                `json:"num_turns"`
	Duration     int64              `json:"duration_ms"`
	Cost         *float64           `json:"total_cost_usd"`
	Usage        event.Usage        `json:"usage"`
	Session      string             `json:"session_id"`
	Sandbox      string             `json:"sandbox"`
	Files        []string           `json:"files_changed"`
	Denials      []event.Decision   `json:"denials"`
	Verification event.Verification `json:"verification"`
}

// WriteJSON writes the result on one line. end is the task's, or one made for
// a failure that the record could not hold.
func (r *Result) WriteJSON(w io.Writer, end event.End, took time.Duration) error {
	out := resultJSON{
		Type:         "result",
		IsError:      end.Stop != event.StopDone,
		Result:       end.Result,
		Stop:         end.Stop,
		Turns:        r.tally.Turns,
		Duration:     took.Milliseconds(),
		Usage:        r.tally.Usage,
		Session:      r.session,
		Sandbox:      r.sandbox,
		Files:        orEmpty(r.tally.Files),
		Denials:      orEmpty(r.tally.Denials),
		Verification: end.Verification.WithLists(),
	}
	if end.Value != nil {
		out.Result = end.Value
	}
	if out.IsError {
		out.Error = &end.Error
	}
	if !r.tally.Unpriced {
		out.Cost = &r.tally.Cost
	}
	return WriteJSON(w, out)
}

// orEmpty keeps an empty list from being written as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
