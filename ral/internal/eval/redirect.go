package eval

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A redirect is a compiled syntax.Redirect.
type redirect struct {
	*syntax.Redirect
	at     *site
	target code
	mode   world.WriteMode
}

// A closer ends a redirect. It is given the stage's error, and returns the one that results.
type closer func(error) error

func (c *compiler) redirected(s *syntax.Redirected) code {
	defer c.deeper()()
	redirects := c.redirects(s.Redirects)
	body := c.stmt(s.Body, false)
	return func(t *Thread) (v value.Value, err error) {
		outer := t.streams
		closers, err := t.redirectAll(redirects)
		if err == nil {
			v, err = body(t)
		}
		stderrIsElsewhere := t.streams.Stderr != outer.Stderr && t.streams.Stderr != outer.Stdout
		if stderrIsElsewhere {
			t.reportIgnored(err)
		}
		t.streams = outer
		for _, finish := range closers {
			err = finish(err)
		}
		return v, err
	}
}

// redirects compiles a stage's redirects, in the order in which they are opened.
func (c *compiler) redirects(written []*syntax.Redirect) []redirect {
	// With stderr in it a file is a log, which is most wanted when the command fails.
	isLog := slices.ContainsFunc(written, (*syntax.Redirect).MergesStderr)
	var inputs, outputs []redirect
	for _, r := range written {
		compiled := redirect{
			Redirect: r,
			at:       c.site(r, "redirect"),
			target:   constant(value.String("")),
			mode:     world.Truncate,
		}
		if r.Target != nil {
			compiled.target = c.expr(r.Target)
		}
		if r.Mode == syntax.Append {
			compiled.mode = world.Append
		} else if r.Mode == syntax.Replace && r.Stream == syntax.Stdout && !isLog {
			compiled.mode = world.Replace
		}
		if r.Stream == syntax.Stdin {
			inputs = append(inputs, compiled)
		} else {
			outputs = append(outputs, compiled)
		}
	}
	// Input opens first, so that a missing file leaves the output alone.
	return append(inputs, outputs...)
}

// redirectAll applies redirects up to the first that fails, and returns the closers of those that it applied.
func (t *Thread) redirectAll(redirects []redirect) (closers []closer, _ error) {
	for _, r := range redirects {
		finish, err := t.redirect(r)
		if err != nil {
			return closers, t.fail(r.at, err)
		}
		if finish != nil {
			closers = append(closers, finish)
		}
	}
	return closers, nil
}

// redirect points one of the thread's streams elsewhere. The closer is nil if there is nothing to close.
func (t *Thread) redirect(r redirect) (closer, error) {
	v, _ := r.target(t) // hoisted, so it cannot fail
	target := string(v.(value.String))
	if r.Stream == syntax.Stdin {
		return t.redirectInput(r, target)
	}
	stream := &t.streams.Stdout
	if r.Stream == syntax.Stderr {
		stream = &t.streams.Stderr
	}
	switch {
	case r.MergesStderr(), target == "/dev/stdout", target == "/dev/fd/1":
		*stream = t.streams.Stdout
	case r.Mode == syntax.Merge, target == "/dev/stderr", target == "/dev/fd/2":
		*stream = t.streams.Stderr
	default:
		return t.redirectOutput(r, target, stream)
	}
	return nil, nil
}

func (t *Thread) redirectInput(r redirect, target string) (closer, error) {
	switch r.Mode {
	case syntax.FromText:
		t.streams.Stdin = strings.NewReader(strings.TrimPrefix(target, "\n"))
	case syntax.FromLine:
		t.streams.Stdin = strings.NewReader(target + "\n")
	case syntax.Document:
		t.streams.Stdin = strings.NewReader(target)
	default:
		if target == "/dev/stdin" {
			break
		}
		file, err := t.world.Open(world.WithIntent(t.ctx, world.Viewing), t.Path(target))
		if err != nil {
			return nil, PathError("cannot read", target, err)
		}
		if noter, ok := t.world.(world.InputNoter); ok {
			noter.NoteInput(t.Path(target))
		}
		t.streams.Stdin = file
		t.site = r.at
		t.Observe("read", map[string]value.Value{"path": value.String(t.Path(target))})
		return func(err error) error {
			file.Close()
			return err
		}, nil
	}
	return nil, nil
}

func (t *Thread) redirectOutput(r redirect, target string, stream *io.Writer) (closer, error) {
	finish := t.observeWrite(r.at, t.Path(target), r.mode)
	draft, err := t.world.Create(t.ctx, t.Path(target), r.mode)
	if err != nil {
		finish("failed")
		err = PathError("cannot write", target, err)
		if f, ok := err.(*Failure); ok && errors.Is(err, fs.ErrNotExist) {
			f.Help = "make its directory first, with `mkdir -p`"
		}
		return nil, err
	}
	*stream = draft.File()
	text, hasForm := draft.(world.TextDraft)
	if hasForm {
		*stream = &textFile{draft: text, name: target}
	}
	stopCounting := t.countWrites(draft.File())
	return func(err error) error {
		stopCounting()
		if f, _ := err.(*Failure); f != nil && !f.isCleanExit() && r.mode == world.Replace {
			if draft.Abort() {
				t.Note("`> " + target + "` was not written, because its command failed: the file is as it was. " +
					"`>~ FILE` and `> FILE 2>&1` keep the output of a command that fails.")
			}
			finish("aborted")
			return err
		}
		if failed := draft.Commit(t.ctx); failed != nil {
			finish("failed")
			if err == nil {
				return t.fail(r.at, PathError("cannot write", target, failed))
			}
			return err
		}
		if hasForm && text.Remark() != "" {
			t.Note(target + " " + text.Remark() + ".")
		}
		finish("committed")
		return err
	}, nil
}
