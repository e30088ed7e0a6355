package exarch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/control"
	"github.com/exarch-go/exarch/internal/pause"
)

// This file keeps an Attachment in touch with its task, whose host may end, be killed, and be started again.

const (
	// hostlessPoll is how often the status of a task that has no host is read.
	hostlessPoll = 250 * time.Millisecond
	// mostConnections is how many hosts in a row may end before they have been followed.
	mostConnections = 3
)

var (
	errHostGone = errors.New("the task's process has ended; try again, which starts another")
	// errHostWasGone is for a call that its host never took.
	errHostWasGone = fmt.Errorf("%w", errHostGone)
)

// A hostLink is an Attachment's stream from one host.
type hostLink struct {
	viewer string
	// lifetime ends when the stream has, and the attachment's state says so. err is then set.
	lifetime context.Context
	err      error
	// ready is closed once the first view has been taken.
	ready chan struct{}

	// The attachment's lock guards these.
	lastView int
	// asking has what withdraws each question that has been put to the Asker, by its id.
	asking map[int]context.CancelFunc
}

// liveLink returns nil if the attachment follows no host.
func (a *Attachment) liveLink() *hostLink {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.link
}

// needLink returns the link to the task's host, and starts one if there is none.
func (a *Attachment) needLink(ctx context.Context) (*hostLink, error) {
	select {
	case a.linking <- struct{}{}:
		defer func() { <-a.linking }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if link := a.liveLink(); link != nil {
		return link, nil
	}
	for range mostConnections {
		release, err := a.tasks.connect(ctx, a.folder)
		if err != nil {
			return nil, err
		}
		link, err := a.followHost(ctx)
		release()
		// The host may have been told to end just then.
		if !errors.Is(err, control.ErrGone) {
			return link, err
		}
	}
	return nil, fmt.Errorf("the task's process keeps ending as it starts; %s may say why", a.folder.LogFile())
}

// followHost links to the host that the task has. The caller must have put a value in a.linking.
func (a *Attachment) followHost(ctx context.Context) (*hostLink, error) {
	lifetime, end := context.WithCancel(a.lifetime)
	link := &hostLink{
		viewer:   rand.Text(),
		lifetime: lifetime,
		ready:    make(chan struct{}),
		asking:   map[int]context.CancelFunc{},
	}
	streaming, giveUp := context.WithCancel(a.lifetime)
	request := followRequest{Viewer: link.viewer, After: len(a.mirror.Events())}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer end()
		defer giveUp()
		link.err = control.Stream(streaming, a.folder.Socket(), callFollow, request, func(update hostUpdate) {
			a.takeUpdate(link, update)
		})
		a.loseHost(link)
	}()

	select {
	case <-link.ready:
		return link, nil
	case <-ended:
		return nil, link.err
	case <-ctx.Done():
		giveUp()
		<-ended
		return nil, context.Cause(ctx)
	}
}

// takeUpdate runs on the stream's goroutine.
func (a *Attachment) takeUpdate(link *hostLink, update hostUpdate) {
	if e, isEvent := update.event(); isEvent {
		a.mirror.Add(e)
	}
	if update.View == nil {
		return
	}
	isFirst := a.liveLink() != link
	if isFirst && !update.View.IsOpen && len(a.History()) == 0 {
		a.readRecord() // which the host sends again once it has opened it
	}
	a.change(func() {
		a.link = link
		a.takeView(link, *update.View)
	})
	if isFirst {
		close(link.ready)
	}
}

// takeView needs the lock.
func (a *Attachment) takeView(link *hostLink, view hostView) {
	if a.link != link || view.Number <= link.lastView {
		return
	}
	link.lastView = view.Number
	a.state = AttachedState{Task: view.Status, Hosted: true}
	if view.IsOpen {
		a.session = view
	}

	for id, withdraw := range link.asking {
		if !slices.ContainsFunc(view.Questions, func(q waitingQuestion) bool { return q.ID == id }) {
			withdraw()
			delete(link.asking, id)
		}
	}
	for _, question := range view.Questions {
		if link.asking[question.ID] == nil && a.options.Asker != nil {
			ctx, withdraw := context.WithCancel(link.lifetime)
			link.asking[question.ID] = withdraw
			go a.ask(ctx, link, question)
		}
	}
}

// ask passes on no answer that comes after ctx has ended, so a question still waits when the user has left.
func (a *Attachment) ask(ctx context.Context, link *hostLink, question waitingQuestion) {
	answer := a.options.Asker.Ask(ctx, question.Question)
	if ctx.Err() != nil {
		return
	}
	given := givenAnswer{Question: question.ID, Answer: answer}
	a.callOn(link.lifetime, link, string(callAnswer), given, new(nothing), nil)
}

// loseHost runs on the stream's goroutine, when that has ended.
func (a *Attachment) loseHost(link *hostLink) {
	if a.lifetime.Err() != nil {
		a.change(func() { a.link = nil })
		return
	}
	a.readRecord()
	state := a.storedState()
	hasGone := errors.Is(link.err, control.ErrGone)
	if !hasGone && !errors.Is(link.err, context.Canceled) {
		state.Err = link.err
	}
	a.change(func() {
		// A process that is killed may close its socket before it gives up its lease.
		wasKilled := hasGone && a.link == link && state.Task.Process == a.state.Task.Process
		if wasKilled && state.Task.State.IsActive() {
			state.Task.CutShort()
		}
		a.link = nil
		a.state = state
	})
}

// storedState reads the state of a task that has no host.
func (a *Attachment) storedState() AttachedState {
	status, err := a.folder.Status()
	if err == nil {
		return AttachedState{Task: status}
	}
	state := AttachedState{Task: a.State().Task, Dropped: errors.Is(err, fs.ErrNotExist)}
	if state.Task.State.IsActive() {
		state.Task.Interrupt()
	}
	return state
}

// readRecord adds what the task's record has gained. A task that has not started has none.
// Only whoever may add to the mirror may call it: the stream's goroutine, or with no stream, the holder of a.linking.
func (a *Attachment) readRecord() error {
	stored, err := a.tasks.setup.FindSession(a.lifetime, a.folder.ID)
	if err != nil {
		return err
	}
	record, err := stored.Read()
	if err != nil {
		return err
	}
	for _, e := range record.Events {
		a.mirror.Add(e)
	}
	return nil
}

// watchWhileHostless notices what others do to a task that has no host: send to it, land it, undo that, or drop it.
func (a *Attachment) watchWhileHostless() {
	for !a.State().Dropped {
		isHostless := func() bool { return a.link == nil }
		if a.await(a.lifetime, isHostless) != nil || pause.For(a.lifetime, hostlessPoll) != nil {
			return
		}
		select {
		case a.linking <- struct{}{}:
			a.lookForHost()
			<-a.linking
		default:
		}
	}
}

func (a *Attachment) lookForHost() {
	if a.liveLink() != nil {
		return
	}
	before := a.State()
	now := a.storedState()
	if now.Task.Process != 0 && !now.Dropped && a.folder.IsHeld() {
		a.followHost(a.lifetime) // after a failure, the next look says more
		return
	}
	isSame := now.Dropped == before.Dropped && now.Task.State == before.Task.State
	if isSame && now.Task.Changed.Equal(before.Task.Changed) {
		return
	}
	a.readRecord()
	now.Err = before.Err
	a.change(func() { a.state = now })
}

// on makes the call on an attachment's task. progress may be nil.
func (name sessionCall[In, Out]) on(ctx context.Context, a *Attachment, in In, progress func([]byte)) (Out, error) {
	var out Out
	err := a.call(ctx, string(name), in, &out, progress)
	return out, err
}

func (a *Attachment) call(ctx context.Context, name string, in, out any, progress func([]byte)) error {
	if a.lifetime.Err() != nil {
		return ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(a.lifetime, cancel)
	defer stop()

	for {
		link, err := a.needLink(ctx)
		if err == nil {
			err = a.callOn(ctx, link, name, in, out, progress)
		}
		if err != errHostWasGone {
			return a.tasks.setup.redacted(err)
		}
	}
}

// callOn returns once the attachment has all the events that came before the answer, and the state after it.
func (a *Attachment) callOn(
	ctx context.Context, link *hostLink, name string, in, out any, progress func([]byte),
) error {
	encoded, err := json.Marshal(in)
	if err != nil {
		return err
	}
	var last callReply
	request := callRequest{Viewer: link.viewer, In: encoded}
	err = control.Stream(ctx, a.folder.Socket(), name, request, func(reply callReply) {
		if reply.Progress == nil {
			last = reply
		} else if progress != nil {
			progress(reply.Progress)
		}
	})
	if err != nil {
		return link.explain(ctx, err)
	}

	a.awaitEvents(ctx, link, last.Events)
	if view := last.View; view != nil && a.awaitEvents(ctx, link, view.Events) {
		a.change(func() { a.takeView(link, *view) })
	}
	if err := json.Unmarshal(last.Out, out); err != nil {
		return err
	}
	if last.Failure != nil {
		return last.Failure
	}
	return nil
}

// explain takes the error of a call. If the host has gone, it first waits until the attachment's state says so.
func (l *hostLink) explain(ctx context.Context, err error) error {
	refusal, wasRefused := errors.AsType[*control.Error](err)
	isStranger := wasRefused && refusal.Kind == refusedAsStranger
	if !isStranger && !errors.Is(err, control.ErrGone) {
		return err
	}
	select {
	case <-l.lifetime.Done():
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(hostPatience):
		return err // the host is there, and cannot be called
	}
	if isStranger || errors.Is(err, control.ErrNotTaken) {
		return errHostWasGone
	}
	return errHostGone
}

// awaitEvents reports whether the attachment has come to have so many, before ctx or the link ended.
func (a *Attachment) awaitEvents(ctx context.Context, link *hostLink, count int) bool {
	if len(a.mirror.Events()) >= count {
		return true
	}
	reader := a.mirror.Follow(count - 1)
	defer reader.Close()
	stop := context.AfterFunc(link.lifetime, reader.Close)
	defer stop()
	for {
		e, err := reader.Next(ctx)
		if err != nil || e.Seq >= count {
			return err == nil
		}
	}
}
