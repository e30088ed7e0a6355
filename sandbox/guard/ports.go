package guard

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/listening"
	"github.com/exarch-go/exarch/sandbox/world"
)

// portPatience is how long a connection to a local port waits for the user's answer. The program may only be
// making sure that the port is free before it starts a server of its own, and cannot time out while it waits.
const portPatience = 15 * time.Second

// A portQuestion is one command's question about one local port.
type portQuestion struct {
	listener string // in words
	deadline time.Time
	withdraw context.CancelFunc
	answered chan struct{}
	yes      bool // set before answered is closed
}

// askAboutPort starts to ask, in the background.
func askAboutPort(ctx context.Context, listener string, ask func(context.Context) bool) *portQuestion {
	ctx, withdraw := context.WithCancel(ctx)
	q := &portQuestion{
		listener: listener,
		deadline: time.Now().Add(portPatience),
		withdraw: withdraw,
		answered: make(chan struct{}),
	}
	go func() {
		q.yes = ask(ctx)
		close(q.answered)
	}()
	return q
}

// wait reports whether the answer has come, by the deadline or before ctx ends.
func (q *portQuestion) wait(ctx context.Context) bool {
	select {
	case <-q.answered:
	case <-ctx.Done():
	case <-time.After(time.Until(q.deadline)):
	}
	return q.isAnswered()
}

func (q *portQuestion) isAnswered() bool {
	select {
	case <-q.answered:
		return true
	default:
		return false
	}
}

// loopbackOf returns the loopback addresses that a destination stands for, if any.
func loopbackOf(destination string) []netip.AddrPort {
	if port, ok := strings.CutPrefix(destination, "localhost:"); ok {
		return []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:" + port), netip.MustParseAddrPort("[::1]:" + port)}
	}
	if address, err := netip.ParseAddrPort(destination); err == nil && address.Addr().IsLoopback() {
		return []netip.AddrPort{address}
	}
	return nil
}

// isClosedPort reports whether a destination is on loopback, and refused because only a wildcard matches it.
func (n *network) isClosedPort(destination string) bool {
	request := grant.Request{Kind: grant.Connect, Target: destination}
	return len(loopbackOf(destination)) > 0 && n.judge.decide(request).Cause == grant.Local
}

// listenerAt says in words what of the user's listens at a destination. It is "" if nothing does.
func listenerAt(destination string) string {
	for _, address := range loopbackOf(destination) {
		listeners, err := listening.At(address)
		if err != nil {
			return "whatever is there"
		}
		if i := slices.IndexFunc(listeners, func(l listening.Listener) bool { return !l.Confined }); i >= 0 {
			return listeners[i].Owner()
		}
	}
	return ""
}

// admitPort asks whether the command may reach a closed port. When wanted ends, the question is withdrawn.
func (g *gate) admitPort(wanted context.Context, destination string) error {
	n := g.network
	effect := world.Effect{Kind: grant.Connect, Target: destination}
	request := grant.Request{Kind: grant.Connect, Target: destination}
	decision := n.judge.stack.DecideLocal(destination)
	if decision.Verdict == grant.Deny {
		return g.once(destination, func() error { return n.judge.refuse(effect, request, decision) })
	}
	q := g.questionAbout(destination)
	if q == nil {
		return g.once(destination, func() error { return n.judge.refuse(effect, request, n.judge.decide(request)) })
	}
	if !q.wait(wanted) {
		if wanted.Err() != nil {
			g.forget(destination, q)
		}
		return errors.New("the user has not yet said whether " + destination + " may be reached")
	}
	return g.once("port "+destination, func() error { return g.reportPort(destination, q) })
}

// questionAbout returns the command's question about a port, and starts it if need be.
// It is nil if nothing of the user's listens there.
func (g *gate) questionAbout(destination string) *portQuestion {
	g.mu.Lock()
	defer g.mu.Unlock()
	if q := g.ports[destination]; q != nil {
		return q
	}
	approvals := g.network.approvals
	item := world.Item{Effect: world.Effect{Kind: grant.Connect, Target: destination}}
	_, hasYes := g.network.world.egress.lateAnswers.LoadAndDelete(destination)
	hasYes = hasYes || (approvals.options.Approver != nil && approvals.options.Approver.Approved(item))
	listener := "it"
	if !hasYes { // looking through every process takes a while
		listener = listenerAt(destination)
	}
	if listener == "" {
		return nil
	}
	item.Reason = listener + " listens there, outside the sandbox; the agent could do all that it allows"
	q := askAboutPort(g.questionContext(), listener, func(ctx context.Context) bool {
		return hasYes || approvals.ConfirmByHand(ctx, item)
	})
	if g.ports == nil {
		g.ports = map[string]*portQuestion{}
	}
	g.ports[destination] = q
	return q
}

// forget withdraws a question, so that a later connection asks anew.
func (g *gate) forget(destination string, q *portQuestion) {
	g.mu.Lock()
	defer g.mu.Unlock()
	q.withdraw()
	if g.ports[destination] == q {
		delete(g.ports, destination)
	}
}

// reportPort reports the answer about a port, and returns the denial if it was no.
func (g *gate) reportPort(destination string, q *portQuestion) error {
	n := g.network
	effect := world.Effect{Kind: grant.Connect, Target: destination}
	decision := n.judge.stack.DecideLocal(destination)
	if q.yes {
		message := "'" + destination + "' is a local port, which the user has allowed"
		n.reporter.report(world.Event{Kind: world.Allowed, Effect: effect, Message: message, Layer: decision.Layer})
		return nil
	}
	remedy := hostRemedy(destination)
	remedy.text += ", or answer in a terminal; --yes does not answer for a local port"
	return n.reporter.refused(refusal{
		effect: effect,
		detail: " by active grant: " + q.listener + " listens on that local address, outside the sandbox, " +
			"so it needs the user's own yes, by " + decision.Rule + " in " + decision.Layer + ", and did not get it; " +
			"for a server of your own, choose another port",
		help:   "do without it, or tell the user what you need and why",
		remedy: remedy,
		rule:   decision.Rule,
		layer:  decision.Layer,
	})
}

// hostRemedy returns the flag that allows a destination.
func hostRemedy(destination string) remedy {
	if host, port, _ := net.SplitHostPort(destination); port == "80" || port == "443" {
		destination = host
	}
	return flagRemedy("--allow-host", destination)
}

// openQuestions returns those that have no answer yet, by destination.
func (g *gate) openQuestions() map[string]*portQuestion {
	g.mu.Lock()
	defer g.mu.Unlock()
	open := maps.Clone(g.ports)
	maps.DeleteFunc(open, func(_ string, q *portQuestion) bool { return q.isAnswered() })
	return open
}

func (g *gate) withdrawQuestions() {
	for destination, q := range g.openQuestions() {
		g.forget(destination, q)
	}
}

// conclude is for a command that has ended. If it failed, it may have been for want of an answer, which is then
// waited for. A yes holds for the next command.
func (g *gate) conclude(exit world.Exit, output excerpts) {
	if exit.Code == 0 {
		return
	}
	for destination, q := range g.openQuestions() {
		message := "the command has failed without an answer about " + destination + "; a yes will hold for the next"
		g.network.reporter.report(world.Event{Kind: world.Notice, Message: message})
		<-q.answered // it also ends with the command's context
		if g.once("port "+destination, func() error { return g.reportPort(destination, q) }) == nil {
			g.network.world.egress.lateAnswers.Store(destination, true)
			g.note("the user has now allowed " + destination + ", too late for this command: run it again")
		}
	}
	if g.network.isRestricted() {
		g.explainNetworkFailures(output.text())
	}
}
