package guard

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// SaveWith has every write in the session's worlds told to a saver first. Call it before any program runs.
func (w *World) SaveWith(saver sandbox.Saver) { w.Options.saver = saver }

// HidesWrites reports whether programs change files here without the saver hearing of each write.
// It waits for the sandbox to have started.
func (w *World) HidesWrites() bool { return w.programs.hidesWrites() }

func (p *programs) hidesWrites() bool {
	// Whatever listens on a socket of the user's, such as Docker, may write on a program's behalf.
	return !p.judge.Confined() || !p.sandbox.announces() || len(p.options.Sockets) > 0
}

func (l *lazySandbox) announces() bool {
	level, _ := l.get().Level()
	return level.Announces
}

// beforeUnseenWrites is for something that is about to run and may change files without a word.
func (o *Options) beforeUnseenWrites(ctx context.Context) error {
	if o.saver == nil {
		return nil
	}
	return o.saver.BeforeUnseenWrites(ctx)
}

// A saving passes the writes of one command, or of one builtin, to the saver.
type saving struct {
	approvals *approvals
	ctx       context.Context // questions go to whoever started it
	by        string          // the program, if it is not the shell itself
	notes     *notes          // hears of refusals; nil for the shell

	// The user is asked once, and the answer holds for the rest of the command.
	asked, agreed atomic.Bool
}

// beforeWrite is a [sandbox.WriteFunc]. What cannot be saved is destroyed only with the user's yes.
func (s *saving) beforeWrite(write sandbox.Write) (done func(), err error) {
	saver := s.approvals.options.saver
	if saver == nil {
		return nil, nil
	}
	write.WithoutUndo = s.agreed.Load()
	done, err = saver.BeforeWrite(write)
	unsaved, mayAsk := errors.AsType[*sandbox.UnsavedError](err)
	if mayAsk && !s.asked.Swap(true) && s.ask(unsaved) {
		s.agreed.Store(true)
		write.WithoutUndo = true
		done, err = saver.BeforeWrite(write)
	}
	if err != nil {
		return nil, s.refuse(write, err)
	}
	return done, nil
}

func (s *saving) ask(unsaved *sandbox.UnsavedError) bool {
	const eachTime = true
	return s.approvals.confirm(s.ctx, world.Item{
		Effect: world.Effect{Kind: grant.Write, Target: unsaved.Path},
		By:     s.by,
		Reason: unsaved.Error() + "; a yes goes on without undo",
	}, eachTime)
}

func (s *saving) refuse(write sandbox.Write, cause error) error {
	r := refusal{
		effect: world.Effect{Kind: grant.Write, Target: write.Path},
		detail: ": " + cause.Error(),
		help:   "leave it as it is, and tell the user what you need and why",
	}
	if _, unsaved := errors.AsType[*sandbox.UnsavedError](cause); unsaved {
		r.remedy.text = "mend the cause, answer the question in a terminal, or pass --no-undo"
	}
	if s.notes == nil {
		return s.approvals.reporter.refused(r)
	}
	// A program may try thousands of files, of which a few are enough to name.
	if len(s.notes.all()) < maxNotes {
		s.notes.add(s.approvals.reporter.refused(r).Message)
	}
	return cause
}

// announce tells the saver of a write that the shell itself is about to make to a real path. Done is never nil.
func (f *files) announce(ctx context.Context, kind sandbox.WriteKind, real string) (done func(), err error) {
	s := &saving{approvals: f.approvals, ctx: ctx}
	endWatch, err := f.beforeOwnWrite(real)
	if err != nil {
		return func() {}, err
	}
	endSaving, err := s.beforeWrite(sandbox.Write{Kind: kind, Path: real})
	if err != nil {
		endWatch()
		return func() {}, err
	}
	return sync.OnceFunc(func() {
		if endSaving != nil {
			endSaving()
		}
		endWatch()
	}), nil
}

// ScratchRoot is the directory that holds every agent's scratch, or "" if none has been made.
func (w *World) ScratchRoot() string {
	root := w.session.scratchRoot
	root.mu.Lock()
	defer root.mu.Unlock()
	return root.dir
}
