package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// maxReviewed is the largest write that is read back, to be vetted or shown to the user.
	maxReviewed = 16 << 20
	// maxDiffed is the size from which a file is not shown as a diff.
	maxDiffed = 1 << 20
)

// A write is a request to change one path, with the grant's decision on it.
type write struct {
	files    *files
	path     string // as the caller gave it; the request has the real path
	request  grant.Request
	decision grant.Decision
}

func (f *files) judgeWrite(path, real string) *write {
	request := grant.Request{Kind: grant.Write, Target: real, ByShell: true}
	return &write{files: f, path: path, request: request, decision: f.judge.decide(request)}
}

func (w *write) effect() world.Effect { return world.Effect{Kind: grant.Write, Target: w.path} }

func (w *write) refuse() error { return w.files.judge.refuse(w.effect(), w.request, w.decision) }

func (w *write) authorize(ctx context.Context) error {
	return w.files.approvals.authorize(ctx, w.effect(), w.request, w.decision)
}

// applyKnownAnswer refuses the write, or allows it, if that takes no question to the user.
func (w *write) applyKnownAnswer() error {
	if w.decision.Verdict == grant.Deny {
		return w.refuse()
	}
	if w.decision.Verdict != grant.Ask {
		return nil
	}
	yes, known := w.files.approvals.knownAnswer(itemFor(w.request, w.decision), isAskedEachTime(w.decision))
	if yes {
		w.decision.Verdict = grant.Allow
	} else if known {
		return w.refuse()
	}
	return nil
}

// changeEntry gets permission, and then acts on the entry through a handle on its directory.
func (w *write) changeEntry(ctx context.Context, op string, act func(dir *os.Root, name string) error) error {
	if err := w.authorize(ctx); err != nil {
		return err
	}
	dir, err := w.files.paths.mount.OpenDir(filepath.Dir(w.request.Target))
	if err != nil {
		return pathError(op, w.path, err)
	}
	defer dir.Close()
	err = w.apply(func() error { return act(dir, filepath.Base(w.request.Target)) })
	return pathError(op, w.path, err)
}

// apply makes a change that has permission, in such a way that the watch takes it for the user's.
func (w *write) apply(change func() error) error {
	if w.decision.Rule == runsLater {
		return w.files.options.Watch.Accept(w.request.Target, change)
	}
	return change()
}

// contentFrom returns the file's bytes from an offset, or nothing if it cannot be read.
func (w *write) contentFrom(offset int64) []byte {
	file, err := w.files.paths.mount.Open(w.request.Target, os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.NewSectionReader(file, offset, maxReviewed))
	return content
}

// review vets the file's new content, and asks about it if the grant says so.
func (w *write) review(ctx context.Context, after []byte) error {
	before := w.contentFrom(0)
	if vet := w.files.options.Vet; vet != nil {
		if err := vet(before, after); err != nil {
			return pathError("write", w.path, err)
		}
	}
	if w.decision.Verdict != grant.Ask {
		return nil
	}

	item := itemFor(w.request, w.decision)
	item.Diff = diff(w.path, before, after)
	if !w.files.approvals.confirm(ctx, item, isAskedEachTime(w.decision)) {
		return w.refuse()
	}
	if !bytes.Equal(before, w.contentFrom(0)) {
		return pathError("write", w.path, errors.New("it changed while the user was being asked; read it again"))
	}
	return nil
}

func diff(path string, before, after []byte) string {
	if isShortText(before) && isShortText(after) {
		return udiff.Unified(path, path, string(before), string(after))
	}
	return fmt.Sprintf("%d bytes become %d; they are not text, or too many to show\n", len(before), len(after))
}

func isShortText(content []byte) bool {
	return len(content) < maxDiffed && utf8.Valid(content) && !bytes.ContainsRune(content, 0)
}
