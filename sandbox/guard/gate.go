package guard

import (
	"context"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/proxy"
)

// A gate decides, for the proxy, on the connections of one command or one fetch.
// A host is asked about, and reported, once for all of them.
type gate struct {
	network *network
	ctx     context.Context // questions go to whoever started the command
	notes   *notes          // hears of refusals; nil for a fetch

	dir        string // the command's
	credential string // for the proxy; empty if the command has none

	mu      sync.Mutex
	answers map[string]func() error
	ports   map[string]*portQuestion // by destination
	// vouched has, as keys, the destinations that the user has accepted as a registry's.
	vouched     sync.Map
	hasMediated atomic.Bool
	mediations  sync.Map // a func() proxy.Mediation for each destination
}

// dial makes a connection that the program has asked for without the proxy.
func (g *gate) dial(ctx context.Context, address string) (net.Conn, error) {
	if address == proxy.Door {
		return g.network.proxy.OpenDoor(g), nil
	}
	return g.network.proxy.Connect(ctx, impatientGate{gate: g, wanted: ctx}, address)
}

// An impatientGate decides on a connection that may cease to be wanted.
type impatientGate struct {
	*gate
	wanted context.Context
}

func (g impatientGate) Host(destination string) error { return g.admit(g.wanted, destination) }

// disconnect is for when the command has ended.
func (g *gate) disconnect() {
	g.withdrawQuestions()
	if g.credential != "" {
		g.network.proxy.Retire(g.credential, g.network.sandbox.get().Lingering)
	}
}

// once calls decide for the first caller with a key. Other callers wait for, and share, its answer.
func (g *gate) once(key string, decide func() error) error {
	g.mu.Lock()
	if g.answers == nil {
		g.answers = map[string]func() error{}
	}
	if g.answers[key] == nil {
		g.answers[key] = sync.OnceValue(func() error {
			err := decide()
			if err != nil {
				g.note(err.Error())
			}
			return err
		})
	}
	answer := g.answers[key]
	g.mu.Unlock()
	return answer()
}

// Host decides on a destination by its name, before anything is looked up.
func (g *gate) Host(destination string) error { return g.admit(context.Background(), destination) }

func (g *gate) admit(wanted context.Context, destination string) error {
	if g.isVouched(destination) {
		return nil
	}
	if g.network.isClosedPort(destination) {
		return g.admitPort(wanted, destination)
	}
	return g.once(destination, func() error { return g.network.authorizeHost(g.questionContext(), destination) })
}

func (g *gate) note(text string) {
	if g.notes != nil {
		g.notes.add(text)
	}
}

func (g *gate) questionContext() context.Context {
	if g.ctx.Err() != nil {
		return context.WithoutCancel(g.ctx) // a server that the command left running
	}
	return g.ctx
}

// Address decides on an address that an admitted destination resolved to.
func (g *gate) Address(destination string, addr netip.AddrPort) error {
	admitsLocal := func(target string) bool {
		// A company's registry has a private address. A link-local one may be a cloud's metadata service.
		if g.isVouched(destination) && !addr.Addr().IsLinkLocalUnicast() {
			return true
		}
		return g.network.isClosedPort(target) && g.admitPort(context.Background(), target) == nil
	}
	check := func() error { return g.network.checkAddress(destination, addr, admitsLocal) }
	return g.once(destination+" "+addr.String(), check)
}

// Open gives a program, through the proxy, a file that it could have opened itself.
func (g *gate) Open(ctx context.Context, path string) (*os.File, error) {
	return g.network.files.Open(ctx, path)
}
