package eval

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// run compiles a computation in the place of a value.
func (c *compiler) run(e *syntax.Run) code {
	at := c.site(e, "capture")
	body := c.stmt(e.Body, false)
	if e.Capture {
		body = captured(at, body, e.Subshell)
	}
	if e.Subshell {
		return subshell(at, body, e)
	}
	return body
}

// subshell is the code of $( ). As in sh, neither a cd nor an exit inside it reaches the rest of the program.
func subshell(at *site, body code, e *syntax.Run) code {
	return func(t *Thread) (value.Value, error) {
		state := t.state
		v, err := body(t)
		t.state = state
		if f, ok := err.(*Failure); ok && f.Kind == Exited && f.Status != 0 {
			f.Kind = Failed
		}
		if text, isText := v.(value.String); isText && e.OneWord && !isOneWord(string(text), e.ForEcho) {
			return nil, t.fail(at, wouldSplit(text, at.source.Slice(e.Span)))
		}
		return v, err
	}
}

// isOneWord reports whether splitting text would make no difference. To echo, single spaces make none.
func isOneWord(text string, forEcho bool) bool {
	if forEcho {
		return text != "" && text == strings.Join(strings.Fields(text), " ")
	}
	return text != "" && !strings.ContainsAny(text, " \t\n")
}

func wouldSplit(text value.String, source string) *Failure {
	words := len(strings.Fields(string(text)))
	return Errorf("sh would split this into %d arguments, and ral never splits: %s", words, value.Source(text, 200)).
		WithHelp("`\"%s\"` is one argument, and `...!{lines %[1]s}` is one for each line", diag.Clip(source, 200))
}

// captured returns code whose value is the output of body, less one final line ending.
// In a subshell it follows sh: all final newlines go, and `exit 0` only ends the body.
func captured(at *site, body code, inSubshell bool) code {
	return func(t *Thread) (value.Value, error) {
		output, err := t.collectOutput(at, body)
		text := output.String()

		f, _ := err.(*Failure)
		if f != nil && inSubshell && f.isCleanExit() {
			return value.String(strings.TrimRight(text, "\n")), nil
		}
		if f != nil {
			if !output.Overflowed() {
				f.Output = strings.ToValidUTF8(text, "\uFFFD") + f.Output
			}
			return nil, f
		}
		if !utf8.ValidString(text) {
			f := Errorf("the captured output is not UTF-8 text").
				WithHelp("`… | from-bytes` keeps it exactly, and `… | from-lines` replaces what is not text")
			f.Output = strings.ToValidUTF8(text, "\uFFFD")
			return nil, t.fail(at, f)
		}

		var result value.Value
		if inSubshell {
			result = value.String(strings.TrimRight(text, "\n"))
		} else {
			result = value.String(value.TrimLineEnd(text))
		}
		t.Follow(result)
		return result, nil
	}
}

// collectOutput runs body with a buffer for its stdout, and stops it if that fills up.
func (t *Thread) collectOutput(at *site, body code) (*Buffer, error) {
	ctx, cancel := context.WithCancelCause(t.ctx)
	defer cancel(nil)
	output := NewBuffer(value.MaxBytes, func() {
		cancel(Errorf("the captured output is larger than 256 MiB").
			WithHelp("send it to a file, or through `head` or `fold-lines`"))
	})

	leave := t.enter(ctx)
	stdout := t.streams.Stdout
	t.streams.Stdout = output
	depth := len(t.captures)
	t.captures = append(t.captures, output)

	_, err := body(t)
	if output.Overflowed() {
		err = t.fail(at, StopFor(ctx))
	}

	t.captures[depth] = nil
	t.captures = t.captures[:depth]
	t.streams.Stdout = stdout
	leave()
	return output, err
}
