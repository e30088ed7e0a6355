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
	// With stderr in it a file is a log, which is most wanted when the command fails.
	isLog := slices.ContainsFunc(s.Redirects, func(r *syntax.Redirect) bool { return r.Stream == 2 && r.Mode == syntax.Merge })
	var redirects []redirect
	for _, r := range s.Redirects {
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
		} else if r.Mode == syntax.Replace && r.Stream == 1 && !isLog {
			compiled.mode = world.Replace
		}
		redirects = append(redirects, compiled)
	}
	// Input opens first, so that a missing file leaves the output alone.
	slices.SortStableFunc(redirects, func(a, b redirect) int { return min(a.Stream, 1) - min(b.Stream, 1) })
	body := c.stmt(s.Body, false)
	return func(t *Thread) (v value.Value, err error) {
		outer := t.streams
		closers := []closer(nil)
		for _, r := range redirects {
			var close closer
			close, err = t.redirect(r)
			if err != nil {
				err = t.fail(r.at, err)
				break
			} else if close != nil {
				closers = append(closers, close)
			}
		}
		if err == nil {
			v, err = body(t)
		}
		if t.streams.Stderr != outer.Stderr && t.streams.Stderr != outer.Stdout {
			t.explain(err)
		}
		t.streams = outer
		for _, close := range closers {
			err = close(err)
		}
		return v, err
	}
}

func (t *Thread) redirect(r redirect) (closer, error) {
	v, _ := r.target(t) // hoisted, so it cannot fail
	target := string(v.(value.String))
	if r.Stream == 0 {
		return t.redirectInput(r, target)
	}
	stream := &t.streams.Stdout
	if r.Stream == 2 {
		stream = &t.streams.Stderr
	}
	switch {
	case r.Mode == syntax.Merge && r.Stream == 2, target == "/dev/stdout", target == "/dev/fd/1":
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
		file, err := t.world.Open(t.ctx, t.Path(target))
		if err != nil {
			return nil, PathError("cannot read", target, err)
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
	return func(err error) error {
		if f, _ := err.(*Failure); f != nil && (f.Kind != Exited || f.Status != 0) && r.mode == world.Replace {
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
		finish("committed")
		return err
	}, nil
}
