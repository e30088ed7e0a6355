package runner

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/runner/present"
	"github.com/exarch-go/exarch/internal/testrun"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// How many bytes the model is shown of a stream, of a value, and of the user's piped input.
const (
	streamLimit = 10_000
	valueLimit  = 20_000
	inputLimit  = 60_000
)

var errFlood = fmt.Errorf("it was stopped after writing %d GiB", present.MaxOutput>>30)

// A program is ral source to run with no input, for a limited time.
type program struct {
	name    string
	source  string
	timeout time.Duration
	// tests, if it is set, gets a copy of the output.
	tests *testrun.Run
	// inBackground says that the agent's own programs may run meanwhile.
	inBackground bool
}

// streams are a running program's standard output and error.
type streams struct {
	stdout *present.Output
	stderr *present.Output
}

// An outcome is a program's result, with its texts made fit for the model.
type outcome struct {
	ral.Result
	stdout     string
	stderr     string
	diagnostic string
	value      string
	notes      []string
	timedOut   bool
	flooded    bool
}

func (r *Runner) execute(ctx context.Context, shell *ral.Shell, p program) outcome {
	clock := &r.Clock
	if p.inBackground || InCall(ctx) {
		clock = new(Clock) // the runner's times one program at a time
	}
	ctx, cancel := clock.limit(ctx, p.timeout)
	defer cancel(nil)
	stdout := r.newOutput()
	stderr := r.newOutput()
	stdout.Flooded = func() { cancel(errFlood) }
	stderr.Flooded = stdout.Flooded
	if !p.inBackground {
		outer := r.streams.Swap(&streams{stdout: stdout, stderr: stderr})
		defer r.streams.Store(outer)
	}

	var showedValue atomic.Bool
	show := func(v value.Value) {
		showedValue.Store(true)
		present.Value(stdout, v)
	}
	// The user may have added a secret since the last program, and this one may make another.
	r.opts.Log.Gate().Refresh()
	unit := ral.Unit{
		Name:   p.name,
		Source: p.source,
		Stdout: stdout,
		Stderr: stderr,
		Show:   show,
		Tell:   func(text string) { show(value.String(text)) },
	}
	if p.tests != nil {
		unit.Stdout = io.MultiWriter(stdout, p.tests.Stdout())
		unit.Stderr = io.MultiWriter(stderr, p.tests.Stderr())
	}
	result := shell.Run(ctx, unit)
	cause := context.Cause(ctx)
	r.opts.Log.Gate().Refresh()

	// Output that holds a value gets as much room as a value does.
	stdoutLimit := streamLimit
	if showedValue.Load() {
		stdoutLimit = valueLimit
	}
	out := r.describe(result)
	out.stdout = r.finish(stdout, stdoutLimit)
	out.stderr = r.finish(stderr, streamLimit)
	switch {
	case result.Err == nil:
	case cause == errFlood:
		out.flooded = true
		out.notes = append(out.notes, "The output had no end, so "+cause.Error()+".")
	case cause == context.DeadlineExceeded:
		out.timedOut = true
		out.notes = append(out.notes, fmt.Sprintf("Timed out after %v.", p.timeout))
	}
	return out
}

// describe writes out a result's value, error and notes.
func (r *Runner) describe(result ral.Result) outcome {
	out := outcome{Result: result}
	shown := r.newOutput()
	present.Value(shown, result.Value)
	out.value = r.finish(shown, valueLimit)
	if result.Err != nil {
		out.diagnostic = r.excerpt(strings.NewReader(result.Err.Error()), streamLimit)
	}
	if len(result.Notes) > 0 {
		notes := strings.Join(result.Notes, "\n")
		out.notes = []string{r.excerpt(strings.NewReader(notes), streamLimit)}
	}
	return out
}

func (r *Runner) newOutput() *present.Output { return present.NewOutput(r.changes.caller.World()) }

// finish ends an output, and returns about limit bytes of it at most, fit for the model.
func (r *Runner) finish(output *present.Output, limit int) string {
	return r.opts.Log.Sanitize(output.Text(limit, r.opts.Log.Gate().Text))
}

func (r *Runner) excerpt(data io.Reader, limit int) string {
	output := r.newOutput()
	io.Copy(output, data)
	return r.finish(output, limit)
}

// Excerpt makes the user's input fit for the model. Of a long one, it gives both ends and says where the rest is.
func (r *Runner) Excerpt(input io.Reader) string { return r.excerpt(input, inputLimit) }

// Recent returns the last output of the program that is running, or "" if none is.
func (r *Runner) Recent() string {
	running := r.streams.Load()
	if running == nil {
		return ""
	}
	r.opts.Log.Gate().Refresh()
	var recent []string
	for _, stream := range []*present.Output{running.stdout, running.stderr} {
		text := r.opts.Log.Gate().Text(stream.Recent())
		text = strings.TrimRight(text, "\n")
		if text != "" {
			recent = append(recent, text)
		}
	}
	return strings.Join(recent, "\n")
}

// text lays out the sections that have something in them.
func (out outcome) text() string {
	if out.Refused {
		return out.diagnostic
	}
	var text strings.Builder
	writeSection(&text, "STDOUT", out.stdout)
	writeSection(&text, "STDERR", out.stderr, out.diagnostic)
	writeSection(&text, "VALUE", out.value)
	writeSection(&text, "NOTE", out.notes...)
	fmt.Fprintf(&text, "EXIT: %d", out.Status)
	return text.String()
}

func writeSection(text *strings.Builder, name string, parts ...string) {
	heading := name + ":\n"
	for _, part := range parts {
		if part != "" {
			text.WriteString(heading + part + "\n")
			heading = ""
		}
	}
}
