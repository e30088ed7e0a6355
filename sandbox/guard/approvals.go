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
	// CanApprove reports whether a question could get a yes. ByHand says that only a person may give it.
	CanApprove(byHand bool) bool
	// Approve asks, and remembers the answer for as long as the user said.
	Approve(ctx context.Context, question world.Question) bool
}

// approvals is the part of a world that gets the user's yes where the grant asks for one.
type approvals struct {
	options   *Options
	reporter  reporter
	judge     *judge
	announced *announced
}

// announced holds the answers that were given before a ral program started.
// They hold until it ends or the next one is announced.
type announced struct {
	mu      sync.Mutex
	ctx     context.Context // ends with the program
	answers map[world.Effect]bool
}

func (a *announced) replace(ctx context.Context, answers map[world.Effect]bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ctx = ctx
	a.answers = answers
}

func (a *announced) lookup(effect world.Effect) (yes, answered bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	yes, answered = a.answers[effect]
	return yes, answered && a.ctx.Err() == nil
}

// itemFor words a request for a question to the user.
func itemFor(request grant.Request, decision grant.Decision) world.Item {
	switch {
	case request.Kind == grant.Exec && decision.Pipeline != "":
		request.Target = decision.Pipeline
	case request.Kind == grant.Exec && decision.Cause == grant.Matched:
		request.Target = commandLine(request.Args)
	case request.Kind == grant.Call && decision.Cause != grant.Matched && !decision.IsByName(request.Target):
		request.Target, _, _ = strings.Cut(request.Target, "/") // the rule is about the whole server
	}
	return world.Item{
		Effect: world.Effect{Kind: request.Kind, Target: request.Target},
		Reason: decision.Reason(request),
	}
}

// isAskedEachTime reports whether a yes to a decision holds only once.
func isAskedEachTime(decision grant.Decision) bool { return decision.Rule == runsLater }

// Announce asks, in one question, about all of a program's known effects that
// need a yes. A file that runs later waits until there is a diff to show.
func (a *approvals) Announce(ctx context.Context, effects []world.Effect) {
	approver := a.options.Approver
	layers := a.judge.stack.Layers()
	if approver == nil || !slices.ContainsFunc(layers, hasQuestions) {
		return
	}
	var items []world.Item
	for _, effect := range effects {
		if effect.Kind == grant.Exec && !slices.ContainsFunc(layers, asksAboutPrograms) {
			continue // finding the program would be for nothing
		}
		request, decision, err := a.judge.Judge(effect)
		if err != nil || decision.Verdict != grant.Ask || isAskedEachTime(decision) {
			continue
		}
		item := itemFor(request, decision)
		isSame := func(other world.Item) bool { return other.Effect == item.Effect }
		if !slices.ContainsFunc(items, isSame) && !approver.Approved(item) {
			items = append(items, item)
		}
	}

	answers := map[world.Effect]bool{}
	if len(items) > 0 {
		yes := approver.Approve(ctx, world.Question{Items: items})
		for _, item := range items {
			answers[item.Effect] = yes
		}
	}
	a.announced.replace(ctx, answers)
}

// hasQuestions reports whether a layer asks about any file, program or tool.
func hasQuestions(layer *grant.Layer) bool {
	spec := layer.Spec
	aboutFiles := spec.FS != nil && len(spec.FS.Ask) > 0
	aboutTools := spec.MCP != nil && len(spec.MCP.Ask) > 0
	return aboutFiles || asksAboutPrograms(layer) || aboutTools
}

func asksAboutPrograms(layer *grant.Layer) bool {
	return layer.Spec.Exec != nil && len(layer.Spec.Exec.Ask) > 0
}

// HasYes reports whether a decision asks for a yes that the user has already given.
func (a *approvals) HasYes(request grant.Request, decision grant.Decision) bool {
	if decision.Verdict != grant.Ask || isAskedEachTime(decision) || a.options.Approver == nil {
		return false
	}
	return a.options.Approver.Approved(itemFor(request, decision))
}

// knownAnswer returns the answer to an item, if that can be had without asking.
func (a *approvals) knownAnswer(item world.Item, eachTime bool) (yes, known bool) {
	approver := a.options.Approver
	switch {
	case approver == nil:
		return false, true
	case !eachTime && approver.Approved(item):
		return true, true
	case !approver.CanApprove(eachTime):
		return false, true
	case eachTime:
		return false, false
	}
	return a.announced.lookup(item.Effect)
}

// Confirm gets the user's yes for something that no grant covers, unless it has one already.
func (a *approvals) Confirm(ctx context.Context, item world.Item) bool {
	return a.confirm(ctx, item, false)
}

// ConfirmByHand is Confirm for what only a person may allow, so not --yes. Their answer may be remembered.
func (a *approvals) ConfirmByHand(ctx context.Context, item world.Item) bool {
	approver := a.options.Approver
	if approver == nil {
		return false
	}
	return approver.Approved(item) || approver.Approve(ctx, world.Question{Items: []world.Item{item}, ByHand: true})
}

// ConfirmEachTime gets a person's yes to some items, all or none. It holds only this once.
func (a *approvals) ConfirmEachTime(ctx context.Context, items ...world.Item) bool {
	approver := a.options.Approver
	return approver != nil && approver.Approve(ctx, world.Question{Items: items, EachTime: true})
}

func (a *approvals) confirm(ctx context.Context, item world.Item, eachTime bool) bool {
	if yes, known := a.knownAnswer(item, eachTime); known {
		return yes
	}
	return a.options.Approver.Approve(ctx, world.Question{Items: []world.Item{item}, EachTime: eachTime})
}

// authorize returns nil if a decision allows an effect, asking the user if it must. Otherwise it reports a denial.
func (a *approvals) authorize(
	ctx context.Context, effect world.Effect, request grant.Request, decision grant.Decision,
) error {
	if decision.Verdict == grant.Allow {
		return nil
	}
	if decision.Verdict == grant.Ask && a.confirm(ctx, itemFor(request, decision), isAskedEachTime(decision)) {
		return nil
	}
	return a.judge.refuse(effect, request, decision)
}

// Use gets permission for an effect that the caller has itself, such as a call to an MCP tool.
func (a *approvals) Use(ctx context.Context, effect world.Effect) error {
	request, decision, err := a.judge.Judge(effect)
	if err != nil {
		return err
	}
	if err := a.authorize(ctx, effect, request, decision); err != nil || effect.Kind == grant.Tool {
		return err
	}
	a.reporter.report(world.Event{
		Kind:    world.Allowed,
		Effect:  effect,
		Message: "using " + effect.Target,
		Rule:    decision.Rule,
	})
	// A tool's server runs outside the sandbox, and may change the project.
	return a.options.beforeUnseenWrites(ctx)
}
