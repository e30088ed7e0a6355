package guard

import (
	"context"
	"net/netip"
	"os"
	"sync"
)

// A gate decides, for the proxy, on the connections of one command or one fetch.
// A host is asked about, and reported, once for all of them.
type gate struct {
	network *network
	ctx     context.Context // questions go to whoever started the command
	notes   *notes          // hears of refusals; nil for a fetch

	mu      sync.Mutex
	answers map[string]func() error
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
			if err != nil && g.notes != nil {
				g.notes.add(err.Error())
			}
			return err
		})
	}
	answer := g.answers[key]
	g.mu.Unlock()
	return answer()
}

// Host decides on a destination by its name, before anything is looked up.
func (g *gate) Host(destination string) error {
	return g.once(destination, func() error { return g.network.authorizeHost(g.questionContext(), destination) })
}

func (g *gate) questionContext() context.Context {
	if g.ctx.Err() != nil {
		return context.WithoutCancel(g.ctx) // a server that the command left running
	}
	return g.ctx
}

// Address decides on an address that an admitted destination resolved to.
func (g *gate) Address(destination string, addr netip.AddrPort) error {
	return g.once(destination+" "+addr.String(), func() error { return g.network.checkAddress(destination, addr) })
}

// Open gives a program, through the proxy, a file that it could have opened itself.
func (g *gate) Open(ctx context.Context, path string) (*os.File, error) {
	return g.network.files.Open(ctx, path)
}
