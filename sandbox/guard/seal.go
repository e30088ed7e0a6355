package guard

import (
	"context"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A sealed stage changes nothing outside itself but the build cache, reaches no host or socket, and asks nobody.
// It can therefore run beside other work, and without the user's knowing.

// sealLayer names the layer that seals a stage.
const sealLayer = "the seal on this copy of the project"

// CanSeal reports whether a stage of this world can be sealed. It waits for the sandbox to have started.
func (w *World) CanSeal() bool {
	// With an open network, a program looks up hosts itself, and nobody would hear of that failing.
	if !w.Stack().Restricts(grant.Connect) {
		return false
	}
	level, err := w.Sandbox().Level()
	return err == nil && (level.Name == warden.Namespaces || level.Name == warden.Landlock)
}

// TriedToLeave reports whether a stage has been refused something that the world it came from might have had.
// For one that is not sealed, that can only be a server in that world's sandbox.
func (w *World) TriedToLeave() bool { return w.stage != nil && w.stage.triedToLeave.Load() }

// seal changes the options of a stage's session, and returns the layer to put it under.
func (st *stage) seal(options *Options, from *World) (*grant.Layer, error) {
	st.withheld = &sandbox.Seal{Trees: from.writableElsewhere(st.Source), Sockets: options.Sockets}
	options.Sockets = nil
	options.Report = st.hear
	options.Approver = sealedApprover{session: options.Approver, stage: st}

	// Offline, there would be no proxy to say what was asked for.
	none := grant.NameSpec{Allow: []string{}}
	files := grant.FSSpec{
		Read:  []grant.Place{{Anchor: "absolute", Path: "/"}},
		Write: []grant.Place{{Anchor: "project", Path: "."}, {Anchor: "build-cache", Path: "."}},
	}
	return options.Frame.Freeze(sealLayer, grant.Spec{FS: &files, Net: &grant.NetSpec{Hosts: none}, MCP: &none})
}

// hear takes a sealed stage's events. A denial names the outermost layer that refused, and the seal is the innermost.
func (st *stage) hear(event world.Event) {
	if event.Kind == world.Denied && event.Layer == sealLayer {
		st.noteLeaving()
	}
}

func (st *stage) noteLeaving() { st.triedToLeave.Store(true) }

// noteMissed hears of a connection to a loopback port on which nothing in the stage listens.
// If something of the user's does, the connection is judged like any other.
func (st *stage) noteMissed(port int) {
	if _, isServed := st.outer.listening.Load(port); isServed {
		st.noteLeaving()
	}
}

// A sealedApprover knows the answers that the user has given, and says no to all else.
type sealedApprover struct {
	session Approver // may be nil
	stage   *stage
}

func (a sealedApprover) Approved(item world.Item) bool {
	return a.session != nil && a.session.Approved(item)
}

func (a sealedApprover) CanApprove(eachTime bool) bool {
	return a.session != nil && a.session.CanApprove(eachTime)
}

func (a sealedApprover) Approve(context.Context, world.Question) bool {
	a.stage.noteLeaving()
	return false
}

// AsksUser reports whether an approver's no is the user's own, which in a sealed stage it is not.
func AsksUser(approver Approver) bool {
	_, isSealed := approver.(sealedApprover)
	return !isSealed
}
