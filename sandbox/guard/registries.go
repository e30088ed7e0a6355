package guard

import (
	"crypto/x509"
	"net/netip"
	"runtime"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/listening"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/internal/proxyenv"
	"github.com/exarch-go/exarch/internal/registry"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Registries are a user's package registries, with their credentials.
type Registries = registry.Set

// readOnlyRegistries is the rule that refuses what is no read.
const readOnlyRegistries = "the rule that registries are read-only"

// egress is what a session's proxy shares with those of its stages.
type egress struct {
	options   *Options
	authority *proxy.Authority // nil without registries
	kit       *proxyenv.Kit
	// lateAnswers has, as keys, the local ports that got a yes too late for the command that asked.
	lateAnswers sync.Map
}

func newEgress(options *Options) *egress {
	e := &egress{options: options, kit: &proxyenv.Kit{Getenv: options.Frame.Getenv}}
	if set := options.Registries; set != nil {
		e.authority = proxy.NewAuthority(func() *x509.CertPool { return set.Authorities().Pool() })
		e.kit.Authority = e.authority
		e.kit.Needs = func() proxyenv.Needs { return set.Needs(options.Frame.Project, options.Frame.Dir) }
	}
	return e
}

func (e *egress) newProxy() *proxy.Server {
	server := proxy.New(e.options.Getenv, e.options.Resolver)
	server.EndTLSWith(e.authority)
	return server
}

// environ adds what programs need, beyond its address, to use and trust the proxy.
func (g *gate) environ(env []string) []string {
	w := g.network.world
	if g.credential == "" || w.agent.scratch == nil {
		return env
	}
	env, err := w.egress.kit.Environ(w.TempDir(), env)
	if err != nil {
		g.note("programs will not trust exarch's proxy, and so cannot reach a registry: " + err.Error())
	}
	return env
}

// Mediate stands between the command and a host that it reaches as a registry.
func (g *gate) Mediate(destination string) proxy.Mediation {
	choose := sync.OnceValue(func() proxy.Mediation { return g.mediationFor(destination) })
	chosen, _ := g.mediations.LoadOrStore(destination, choose)
	mediation := chosen.(func() proxy.Mediation)()
	if mediation != nil {
		g.hasMediated.Store(true)
	}
	return mediation
}

func (g *gate) mediationFor(destination string) proxy.Mediation {
	w := g.network.world
	set, stack := w.Registries, w.Stack()
	layers := stack.Layers()
	if set == nil || !slices.ContainsFunc(layers, (*grant.Layer).HasRegistries) {
		return nil
	}
	if stack.DecideLocal(destination).Verdict == grant.Deny {
		return nil // the gate will refuse it
	}
	relay := &registry.Relay{
		Set:         set,
		Destination: destination,
		// An inner layer may be the model's own, so only the outermost lends.
		Lends:    layers[0].HasRegistries(),
		Writable: stack.AllowsForItsOwnSake(destination),
		Accepts:  g.accepts,
		Refuse:   func(request string) error { return g.refuseWrite(destination, request) },
		Note:     g.note,
	}
	if relay.Lends {
		relay.Offers = set.Offers(w.Frame.Project, g.dir, destination)
	}
	hasCredential := relay.Lends && (len(relay.Offers) > 0 || set.HasCredential(destination))
	switch {
	case relay.Writable && !hasCredential:
		return nil
	case runtime.GOOS == "darwin" && !hasCredential && set.IsOnlyGos(destination):
		return nil // there Go trusts only the system's authorities, and a module proxy takes no uploads
	case set.Has(destination):
		return relay.Serve
	case slices.ContainsFunc(relay.Offers, g.accepts):
		g.vouched.Store(destination, true)
		g.network.reporter.report(world.Event{
			Kind:    world.Allowed,
			Effect:  world.Effect{Kind: grant.Connect, Target: destination},
			Message: "'" + destination + "' is a registry of the project's, which the user has accepted",
		})
		return relay.Serve
	}
	return nil
}

func (g *gate) isVouched(destination string) bool {
	_, ok := g.vouched.Load(destination)
	return ok
}

// accepts asks whether a credential of the user's may go to an address that the project names.
func (g *gate) accepts(offer registry.Offer) bool {
	ask := func() error {
		item := world.Item{
			Effect: world.Effect{Kind: grant.Connect, Target: offer.Address},
			By:     offer.Source,
			Reason: "the project's settings, which the agent can change, would send your credential (" + offer.Source +
				") to this registry; exarch would add it to reads there, and no program would see it",
		}
		if g.network.approvals.ConfirmByHand(g.questionContext(), item) {
			return nil
		}
		return g.network.reporter.refused(refusal{
			effect: item.Effect,
			detail: " the user's credential (" + offer.Source + "): only the project names that address, " +
				"so it needs the user's yes, and did not get it",
			remedy: remedy{text: "name that registry in your own settings for the package manager, " +
				"or answer in a terminal, for this project; --yes does not answer for it"},
			rule: "the rule that a project cannot choose where a credential goes",
		})
	}
	return g.once("offer "+offer.Address+" "+offer.Source, ask) == nil
}

// refuseWrite reports the first request to a host that is no read. It stands for the rest.
func (g *gate) refuseWrite(destination, request string) error {
	return g.once("write "+destination, func() error {
		return g.network.reporter.refused(refusal{
			effect: world.Effect{Kind: grant.Connect, Target: destination},
			detail: " for " + request + ", by " + readOnlyRegistries + ": publishing and logging in are for the user",
			help:   "tell the user what you would publish",
			remedy: hostRemedy(destination),
			rule:   readOnlyRegistries,
		})
	})
}

// MayOverhear reports whether a loopback address may be a confined program's, where sandboxes share the machine's.
func (g *gate) MayOverhear(addr netip.AddrPort) bool {
	if !addr.Addr().IsLoopback() && !addr.Addr().IsUnspecified() {
		return false
	}
	listeners, err := listening.At(addr)
	if err != nil {
		level, _ := g.network.sandbox.get().Level()
		return !level.OwnPorts
	}
	return len(listeners) == 0 || slices.ContainsFunc(listeners, func(l listening.Listener) bool { return l.Confined })
}
