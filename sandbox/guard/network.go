package guard

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/netip"
	"strconv"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/seatbelt"
	"github.com/exarch-go/exarch/sandbox/world"
)

// network is the part of a world that connects programs, and exarch itself, to hosts.
type network struct {
	world     *World // for services
	proxy     *proxy.Server
	sandbox   *lazySandbox
	reporter  reporter
	judge     *judge
	approvals *approvals
	files     *files
}

func (n *network) isRestricted() bool { return n.judge.stack.Restricts(grant.Connect) }

// HasProxy reports whether programs are given the egress proxy.
func (n *network) HasProxy() bool {
	return n.isRestricted() && !n.judge.stack.Offline() && !n.sandbox.isExternal()
}

// HasDoor reports whether programs can reach the proxy at [proxy.Door]. Offline, it then offers only its services.
func (n *network) HasDoor() bool {
	level, _ := n.sandbox.get().Level()
	return n.isRestricted() && !n.sandbox.isExternal() && level.Name != seatbelt.Kind
}

// Transport returns a way for exarch itself to make requests under the grant,
// redirects included. Questions are asked with ctx.
func (n *network) Transport(ctx context.Context) http.RoundTripper {
	return n.proxy.Transport(&gate{network: n, ctx: ctx})
}

// connect gives a command its ways out: the proxy, and connections that are made for it.
// Disconnect the gate when the command has ended.
func (n *network) connect(ctx context.Context, command *sandbox.Command, notes *notes) *gate {
	gate := &gate{network: n, ctx: ctx, notes: notes, dir: command.Dir}
	if !n.isRestricted() {
		return gate
	}
	command.Dial = gate.dial
	if n.HasProxy() {
		gate.credential = n.proxy.Admit(gate)
		command.Credential = gate.credential
	}
	return gate
}

// authorizeHost gets permission to connect to host:port, and reports the outcome.
func (n *network) authorizeHost(ctx context.Context, destination string) error {
	effect := world.Effect{Kind: grant.Connect, Target: destination}
	request := grant.Request{Kind: grant.Connect, Target: destination}
	decision := n.judge.decide(request)
	if err := n.approvals.authorize(ctx, effect, request, decision); err != nil {
		return err
	}
	n.reporter.report(world.Event{
		Kind:    world.Allowed,
		Effect:  effect,
		Message: decision.Reason(request),
		Rule:    decision.Rule,
		Layer:   decision.Layer,
	})
	return nil
}

// checkAddress refuses an address that an allowed name resolved to, if the address is excluded,
// or if it is local, only a wildcard allowed the name, and admitsLocal says no to it.
func (n *network) checkAddress(destination string, addr netip.AddrPort, admitsLocal func(target string) bool) error {
	effect := world.Effect{Kind: grant.Connect, Target: destination}
	withoutZone := netip.AddrPortFrom(addr.Addr().WithZone(""), addr.Port())
	target, _ := grant.Destination(withoutZone.String())
	request := grant.Request{Kind: grant.Connect, Target: target}
	if exclusion, excluded := n.judge.stack.Exclusion(target); excluded {
		return n.judge.refuse(effect, request, exclusion)
	}

	byName := n.judge.decide(grant.Request{Kind: grant.Connect, Target: destination})
	isDoubtful := grant.IsLocal(addr.Addr()) && byName.Wildcard
	if isDoubtful && n.judge.decide(request).Verdict != grant.Allow && !admitsLocal(target) {
		local := grant.Decision{Verdict: grant.Deny, Cause: grant.Local, Rule: byName.Rule, Layer: byName.Layer}
		return n.judge.refuse(effect, request, local)
	}
	return nil
}

// Expose lets the user's own programs, such as a browser, reach a port in the
// sandbox until ctx ends. It returns the address for them to use.
func (n *network) Expose(ctx context.Context, port int) (string, error) {
	if port < 1 || port > math.MaxUint16 {
		return "", fmt.Errorf("%d is not a port", port)
	}
	address := "127.0.0.1:" + strconv.Itoa(port)
	if !n.isRestricted() {
		return address, nil
	}
	backend := n.sandbox.get()
	if level, err := backend.Level(); err != nil || !level.OwnPorts {
		return address, err
	}

	listener, err := net.Listen("tcp", address)
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0") // any free port
	}
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go forward(ctx, listener, backend, port)
	return listener.Addr().String(), nil
}

// forward connects each of a listener's visitors to a port in the sandbox, until the listener is closed.
func forward(ctx context.Context, listener net.Listener, backend sandbox.Backend, port int) {
	for {
		visitor, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer visitor.Close()
			if server, err := backend.Dial(ctx, port); err == nil {
				sandbox.Splice(visitor, server)
			}
		}()
	}
}
