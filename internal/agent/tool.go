package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/agent/present"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

const (
	toolName       = "ral"
	defaultTimeout = 120 * time.Second
	maxTimeout     = 24 * time.Hour

	// Bytes of a stream, and of a value, that the model is shown.
	streamLimit = 10_000
	valueLimit  = 20_000

	statusTimedOut    = 124
	statusInterrupted = 130
)

func tools() []event.Tool {
	return []event.Tool{{
		Name:        toolName,
		Description: "Run a ral program in your persistent shell.",
		Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"},` +
			`"description":{"type":"string","description":"A few words for the user"},` +
			`"timeout_secs":{"type":"integer","description":"Default 120"}},"required":["command"]}`),
	}}
}

type arguments struct {
	Command     string      `json:"command"`
	Description string      `json:"description"`
	Timeout     json.Number `json:"timeout_secs"` // small models quote it
}

func parseCall(call event.Part) (args arguments, err error) {
	switch {
	case call.Name != toolName:
		return args, fmt.Errorf("there is no tool %q. The only tool is ral, and programs and functions are called in its command", call.Name)
	case !call.Complete():
		return args, errors.New("the call's arguments were cut off or are not JSON. If it was long, send it in smaller calls")
	case json.Unmarshal([]byte(call.Arguments), &args) != nil || strings.TrimSpace(args.Command) == "":
		return args, errors.New(`the arguments must be {"command": PROGRAM}, with optional "description" (a string) and "timeout_secs" (a number)`)
	}
	return args, nil
}

func (args arguments) timeout() time.Duration {
	if secs, _ := args.Timeout.Float64(); secs > 0 {
		return time.Duration(min(secs, maxTimeout.Seconds()) * float64(time.Second))
	}
	return defaultTimeout
}

// runCalls answers the last reply's calls, in order.
func (t *task) runCalls(ctx context.Context) error {
	for len(t.talk.Open) > 0 {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		call := t.talk.Open[0]
		args, err := parseCall(call)
		result := &event.Result{ID: call.ID, Status: 1, Refused: true}
		if err != nil {
			result.Text = "Nothing ran: " + err.Error() + "."
		} else if result, err = t.runCall(ctx, call.ID, args); err != nil {
			return err
		}
		failures := t.repeats.count(cmp.Or(args.Command, call.Arguments), result.Status != 0)
		if err := t.append(result); err != nil {
			return err
		}
		if failures >= stopRepeats {
			return stopf(event.StopLoop, "stopped, because the model made the same failing call %d times", failures)
		} else if failures == warnRepeats {
			t.post(hostPrompt(event.FromNudge, fmt.Sprintf(
				"The same call has failed %d times. Do something different, or say what blocks you. At %d the task is stopped.", failures, stopRepeats)))
		}
	}
	return nil
}

func (t *task) runCall(ctx context.Context, id string, args arguments) (*event.Result, error) {
	if err := t.opts.Prepare(ctx); err != nil {
		return nil, err
	}
	if err := t.beginWork(ctx); err != nil {
		return nil, err
	}
	defer t.endWork()
	call := &event.Call{ID: id, Command: t.opts.Redact(args.Command), Description: t.opts.Redact(args.Description)}
	if err := t.append(call); err != nil {
		return nil, err
	}
	out := t.execute(ctx, t.shell, "turn.ral", args.Command, args.timeout())
	if out.Status == statusTimedOut && out.timedOut {
		out.notes = append(out.notes, "Pass a larger timeout_secs, or spawn the work and go on.")
	}
	if out.Err != nil && !out.Refused {
		out.notes = append(out.notes, bindingsAfterFailure(out.Result)...)
	}
	t.recordChanges(false)
	failed, err := t.check(ctx)
	out.notes = append(out.notes, failed...)
	result := &event.Result{ID: id, Text: out.text(), Status: out.Status, Refused: out.Refused}
	return result, cmp.Or(err, t.clearDesk(result), t.saveShell(result))
}

// saveShell notes in a result what a resumed shell needs.
func (a *Agent) saveShell(result *event.Result) error {
	id, err := a.shell.Snapshot(a.opts.Log.Store())
	if id != a.snapshot {
		result.Shell = id
	}
	for _, title := range a.runningWorkers() {
		result.Workers = append(result.Workers, a.opts.Redact(title))
	}
	return err
}

// closeCalls answers the calls that will now never finish. None is run again.
func (a *Agent) closeCalls() error {
	for len(a.talk.Open) > 0 {
		result := &event.Result{ID: a.talk.Open[0].ID, Status: statusInterrupted, Refused: !a.talk.Started,
			Text: "Nothing ran: the task was interrupted before this call."}
		if a.talk.Started {
			result.Text = "This call was interrupted, and its output is lost. Some of its effects may have happened: look before you repeat it."
		}
		if err := a.append(result); err != nil {
			return err
		}
	}
	return nil
}

// An outcome is a program's result, with its texts fit for the model.
type outcome struct {
	ral.Result
	stdout, stderr, diagnostic, value string
	notes                             []string
	timedOut                          bool
}

var errFlood = fmt.Errorf("it was stopped after writing %d GiB", present.MaxOutput>>30)

// execute runs a program with no input, for a limited time.
func (a *Agent) execute(ctx context.Context, shell *ral.Shell, name, source string, timeout time.Duration) outcome {
	ctx, cancel := a.clock.limit(ctx, timeout)
	defer cancel(nil)
	output := func() *present.Output {
		return &present.Output{World: a.views.World(), Flooded: func() { cancel(errFlood) }}
	}
	show := func(o *present.Output, limit int) string { return a.opts.Screen(o.Text(limit, a.opts.Redact)) }
	showText := func(text string) string {
		o := output()
		o.Write([]byte(text))
		return show(o, streamLimit)
	}

	stdout := output()
	stderr := output()
	val := output()
	a.streams.Store(&outputs{stdout, stderr})
	defer a.streams.Store(nil)
	var shown atomic.Bool // a value went to stdout, which then gets a value's room
	unit := ral.Unit{Name: name, Source: source, Stdout: stdout, Stderr: stderr, Show: func(v value.Value) {
		shown.Store(true)
		present.Value(stdout, v)
	}}
	unit.Tell = func(text string) { unit.Show(value.String(text)) }
	out := outcome{Result: shell.Run(ctx, unit)}
	cause := context.Cause(ctx)
	present.Value(val, out.Value)
	stdoutLimit := streamLimit
	if shown.Load() {
		stdoutLimit = valueLimit
	}
	out.stdout = show(stdout, stdoutLimit)
	out.stderr = show(stderr, streamLimit)
	out.value = show(val, valueLimit)
	if out.Err != nil {
		out.diagnostic = showText(out.Err.Error())
	}
	if len(out.Notes) > 0 {
		out.notes = []string{showText(strings.Join(out.Notes, "\n"))}
	}
	if out.Err != nil && cause == errFlood {
		out.notes = append(out.notes, "The output had no end, so "+cause.Error()+".")
	} else if out.timedOut = out.Err != nil && cause == context.DeadlineExceeded; out.timedOut {
		out.notes = append(out.notes, fmt.Sprintf("Timed out after %v.", timeout))
	}
	return out
}

// text lays out the sections that have something in them.
func (out outcome) text() string {
	if out.Refused {
		return out.diagnostic
	}
	var b strings.Builder
	section := func(name string, parts ...string) {
		for _, part := range parts {
			if part != "" {
				b.WriteString(name + part + "\n")
				name = ""
			}
		}
	}
	section("STDOUT:\n", out.stdout)
	section("STDERR:\n", out.stderr, out.diagnostic)
	section("VALUE:\n", out.value)
	section("NOTE:\n", out.notes...)
	fmt.Fprintf(&b, "EXIT: %d", out.Status)
	return b.String()
}

func bindingsAfterFailure(r ral.Result) (notes []string) {
	if len(r.Bound) > 0 {
		notes = append(notes, "Bound before the failure, and still bound: "+strings.Join(r.Bound, ", "))
	}
	if len(r.Unbound) > 0 {
		notes = append(notes, "Not bound by this call: "+strings.Join(r.Unbound, ", "))
	}
	return notes
}
