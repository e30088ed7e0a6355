package guard

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

const maxNotes = 8

// A job is one confined command, with what there is to tell the model about it.
type job struct {
	gate
	program    string
	credential string
	outputs    []*excerpt

	notesMu sync.Mutex
	notes   []string
}

func (w *World) newJob(ctx context.Context, program string) *job {
	j := &job{program: program}
	j.gate = gate{w: w, ctx: ctx, refused: func(d *world.Denial) { j.note(d.Message) }}
	return j
}

// connect gives the command its ways out: the proxy, and connections made for it.
func (j *job) connect(command *sandbox.Command) {
	if !j.w.stack.Restricts(grant.Connect) {
		return
	}
	command.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := j.w.proxy.Dial(ctx, &j.gate, address)
		if host, _, _ := net.SplitHostPort(address); errors.As(err, new(*world.Denial)) && net.ParseIP(host).IsLoopback() {
			j.note("what listens on " + address + " is the user's own, outside the sandbox; for a server of your own, choose another port")
		}
		return conn, err
	}
	if j.w.HasProxy() {
		j.credential = j.w.proxy.Admit(&j.gate)
		command.Credential = j.credential
	}
}

// end retires the job's credential, unless something that it started may still use it.
func (j *job) end(backend sandbox.Backend) {
	if j.credential != "" {
		j.w.proxy.Retire(j.credential, backend.Lingering)
	}
}

func (j *job) note(notes ...string) {
	j.notesMu.Lock()
	defer j.notesMu.Unlock()
	for _, note := range notes {
		if len(j.notes) < maxNotes && !slices.Contains(j.notes, note) {
			j.notes = append(j.notes, note)
		}
	}
}

func (j *job) takeNotes() []string {
	j.notesMu.Lock()
	defer j.notesMu.Unlock()
	j.outputs = nil
	return slices.Clone(j.notes)
}

// quarantined reports changes that the watch undid, and returns what to tell the model.
func (w *World) quarantined(changes []protect.Change) (notes []string) {
	for _, change := range changes {
		w.report(world.Event{
			Kind:    world.Quarantined,
			Effect:  world.Effect{Kind: grant.Write, Target: change.Path},
			Message: change.String(),
			Rule:    runsLater,
			Remedy:  change.Remedy(),
		})
		notes = append(notes, change.String())
	}
	return notes
}

// Recover undoes what programs did to protected files in a session that was killed.
func (w *World) Recover() {
	if w.Watch != nil {
		w.quarantined(w.Watch.Recover())
	}
}
