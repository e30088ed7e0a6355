package guard

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// An Approver settles what a grant leaves to the user.
type Approver interface {
	// Approved reports whether an item has a yes already.
	Approved(item world.Item) bool
	// CanApprove reports whether a question could get a yes.
	CanApprove(eachTime bool) bool
	// Approve asks, and remembers the answer for as long as the user said.
	Approve(ctx context.Context, question world.Question) bool
}

// promises are the answers that were given before a program started. They hold
// until it ends or the next one is announced.
type promises struct {
	mu      sync.Mutex
	ctx     context.Context
	answers map[world.Effect]bool
}

func (p *promises) lookup(effect world.Effect) (yes, answered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	yes, answered = p.answers[effect]
	return yes, answered && p.ctx.Err() == nil
}

func itemFor(request grant.Request, decision grant.Decision) world.Item {
	if request.Kind == grant.Call && decision.Rule != "'"+request.Target+"'" {
		request.Target, _, _ = strings.Cut(request.Target, "/") // the rule is about the whole server
	}
	return world.Item{
		Effect: world.Effect{Kind: request.Kind, Target: request.Target},
		Reason: decision.Reason(request),
	}
}

// Announce asks, in one question, about all of a program's known effects that
// need a yes. A file that runs later waits until there is a diff to show.
func (w *World) Announce(ctx context.Context, effects []world.Effect) {
	if w.Approver == nil || !w.asks() {
		return
	}
	var items []world.Item
	for _, effect := range effects {
		request, decision, err := w.Judge(effect)
		if err != nil || decision.Verdict != grant.Ask || decision.Rule == runsLater {
			continue
		}
		if item := itemFor(request, decision); !slices.Contains(items, item) && !w.Approver.Approved(item) {
			items = append(items, item)
		}
	}
	answers := map[world.Effect]bool{}
	yes := len(items) > 0 && w.Approver.Approve(ctx, world.Question{Items: items})
	for _, item := range items {
		answers[item.Effect] = yes
	}
	w.promised.mu.Lock()
	defer w.promised.mu.Unlock()
	w.promised.ctx = ctx
	w.promised.answers = answers
}

// asks reports whether any layer has a question for a file, a program or a tool.
func (w *World) asks() bool {
	return slices.ContainsFunc(w.stack.Layers(), func(l *grant.Layer) bool {
		s := l.Spec
		return s.FS != nil && len(s.FS.Ask) > 0 || s.Exec != nil && len(s.Exec.Ask) > 0 || s.MCP != nil && len(s.MCP.Ask) > 0
	})
}

// HasYes reports whether a decision asks for a yes that the user has already given.
func (w *World) HasYes(request grant.Request, decision grant.Decision) bool {
	return decision.Verdict == grant.Ask && decision.Rule != runsLater && w.Approver != nil && w.Approver.Approved(itemFor(request, decision))
}

// settled returns the answer to an item, if it takes no question.
func (w *World) settled(item world.Item, eachTime bool) (yes, answered bool) {
	switch {
	case w.Approver == nil:
		return false, true
	case !eachTime && w.Approver.Approved(item):
		return true, true
	case !w.Approver.CanApprove(eachTime):
		return false, true
	case eachTime:
		return false, false
	}
	return w.promised.lookup(item.Effect)
}

// Confirm gets the user's yes for something that no grant covers, unless it has one already.
func (w *World) Confirm(ctx context.Context, item world.Item) bool {
	return w.confirm(ctx, item, false)
}

func (w *World) confirm(ctx context.Context, item world.Item, eachTime bool) bool {
	if yes, answered := w.settled(item, eachTime); answered {
		return yes
	}
	return w.Approver.Approve(ctx, world.Question{Items: []world.Item{item}, EachTime: eachTime})
}

// obtain turns a decision into leave or a denial, asking if it must.
func (w *World) obtain(ctx context.Context, effect world.Effect, request grant.Request, decision grant.Decision) error {
	if decision.Verdict == grant.Allow ||
		decision.Verdict == grant.Ask && w.confirm(ctx, itemFor(request, decision), decision.Rule == runsLater) {
		return nil
	}
	return w.refuse(effect, request, decision)
}
