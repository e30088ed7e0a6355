package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A callerWorld is the world of an agent's shell. It refuses to overwrite a change that the agent has not seen,
// keeps a replaced file's byte order mark, and reports each write.
type callerWorld struct {
	world.World
	caller *Caller
}

// Inner returns the world that was given to [Caller.Attach], as far as the shell has narrowed it since.
// It returns any other world as it is.
func Inner(w world.World) world.World {
	if outer, ok := w.(callerWorld); ok {
		return outer.World
	}
	return w
}

// Narrow keeps the checks in place inside a grant block.
func (w callerWorld) Narrow(layer grant.Spec, dir string) (world.World, error) {
	narrowed, err := w.World.Narrow(layer, dir)
	if err != nil {
		return nil, err
	}
	return callerWorld{World: narrowed, caller: w.caller}, nil
}

// Create opens a file for a redirect.
func (w callerWorld) Create(ctx context.Context, path string, mode world.WriteMode) (world.Draft, error) {
	if mode != world.Append && w.caller.views.isStale(path) {
		return nil, fmt.Errorf("%s was changed by someone else after you viewed it; "+
			"read it again with view-text, and keep their change", path)
	}
	var mark []byte
	if mode == world.Replace {
		mark = byteOrderMark(ctx, w.World, path)
	}
	draft, err := w.World.Create(ctx, path, mode)
	if err != nil {
		return nil, err
	}
	if mark != nil {
		draft = markedDraft{Draft: draft, mark: mark}
	}
	return reportedDraft{Draft: draft, report: func() { w.caller.wrote(ctx, path, "") }}, nil
}

// byteOrderMark returns the mark that a file starts with, or nil.
func byteOrderMark(ctx context.Context, w world.World, path string) []byte {
	const utf16MarkSize = 2
	if !readable(w, path) {
		return nil
	}
	if info, err := w.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := w.Open(ctx, path)
	if err != nil {
		return nil
	}
	defer f.Close()

	start := make([]byte, len(textfile.BOM))
	n, _ := io.ReadFull(f, start)
	switch {
	case textfile.UTF16(start[:n]) != nil:
		return start[:utf16MarkSize]
	case string(start) == textfile.BOM:
		return start
	}
	return nil
}

// A markedDraft replaces a file that has a byte order mark. Views show neither the
// mark nor that a file is UTF-16, so text written in the file's place gets both back.
type markedDraft struct {
	world.Draft
	mark []byte
}

// Commit converts the draft, and then puts it in the file's place.
func (d markedDraft) Commit(ctx context.Context) error {
	if err := restoreMark(d.File(), d.mark); err != nil {
		d.Abort()
		return err
	}
	return d.Draft.Commit(ctx)
}

// restoreMark rewrites a file of plain UTF-8 text in the encoding that mark names. It leaves any other file alone.
func restoreMark(f *os.File, mark []byte) error {
	content, err := io.ReadAll(io.NewSectionReader(f, 0, value.MaxBytes))
	if err != nil {
		return err
	}
	isText := len(content) > 0 && len(content) < value.MaxBytes && utf8.Valid(content)
	if !isText || bytes.HasPrefix(content, []byte(textfile.BOM)) {
		return nil
	}

	content = append([]byte(textfile.BOM), content...)
	if utf16 := textfile.UTF16(mark); utf16 != nil {
		content, err = utf16.NewEncoder().Bytes(content)
		if err != nil {
			return err
		}
	}
	if _, err := f.WriteAt(content, 0); err != nil {
		return err
	}
	return f.Truncate(int64(len(content)))
}

// A reportedDraft reports a write once it has taken effect.
type reportedDraft struct {
	world.Draft
	report func()
}

// Commit reports the write if it succeeds.
func (d reportedDraft) Commit(ctx context.Context) error {
	err := d.Draft.Commit(ctx)
	if err == nil {
		d.report()
	}
	return err
}

// Abort reports the write if it could not be discarded, as an append cannot.
func (d reportedDraft) Abort() bool {
	discarded := d.Draft.Abort()
	if !discarded {
		d.report()
	}
	return discarded
}
