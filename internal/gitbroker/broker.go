// Package gitbroker lets git in the sandbox use the project's remotes, and sign, with credentials that stay outside.
//
// The environment has git start this same binary in place of ssh, of its transport for the web and of a signing
// program (package helper). That reaches the [Broker] through the proxy, with its command's own password, so the
// command's grant judges what it asks for. The broker then talks to the server as the user (package account):
//
//   - It does so only for an address that is stored with the project's trust, or that the user has agreed to.
//   - It passes on only git's own services. It writes each request itself, and hands back no header or token.
//   - It reads a push as it goes over the wire (package push), and sends nothing on until the grant allows it.
package gitbroker

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/gitbroker/account"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitbroker/helper"
	"github.com/exarch-go/exarch/internal/gitbroker/link"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Host is the name for which a broker is the proxy's service.
const Host = link.Host

// Trust says which addresses the user's credentials serve without a question.
type Trust struct {
	// Stored, which may be nil, returns those that are stored with the project's trust.
	Stored func() []string
	// ForThisRun adds those that git's configuration has at the start, or that the user has committed.
	ForThisRun bool
}

// Options describe one session's user and project.
type Options struct {
	User account.User
	// Project is the root of the user's own work tree, also where the agent works in a copy.
	Project string
	// ConfigFiles are git's for all of the user's repositories.
	ConfigFiles []string
	Trust       Trust
	// Added has the addresses that agents have put in git's configuration.
	Added protect.AddedRemotes
	// Cache is a directory that programs may read, and Scratch one that they can neither read nor write.
	Cache, Scratch string
	// Settled waits until whatever a killed session did to git's configuration has been undone.
	Settled func()
	Notice  func(message string)
}

// A Broker serves one session. It is safe for concurrent use.
type Broker struct {
	options Options
	program string // the real path of the helpers, or "" if this binary cannot be one
	// atStart is the project's configuration as it was before any program ran.
	atStart func() address.Project
	account func() (*account.Account, error)
	helpers func() helper.Dir // empty if there are none
	// alwaysSigned lists the kinds of object that the user has git sign unasked.
	alwaysSigned func() []string

	clients    table[*account.Client] // by address
	admitted   table[bool]            // by address: some command has been let use it
	transports table[*http.Transport] // by server
	visits     table[*visit]
	stores     table[*store]
	transfers  table[*transfer]
}

// New returns a broker that has read and started nothing.
func New(options Options) *Broker {
	b := &Broker{options: options}
	b.program = helper.Program()
	b.atStart = sync.OnceValue(func() address.Project {
		options.Settled()
		return address.ReadProject(options.Project, options.User.Home)
	})
	b.account = sync.OnceValues(func() (*account.Account, error) { return options.User.Open(b.atStart()) })
	b.helpers = sync.OnceValue(b.installHelpers)
	b.alwaysSigned = sync.OnceValue(b.findAlwaysSigned)
	return b
}

// Serve is a [guard.Service]. A helper opens a tunnel. Git's real transport and Git LFS send plain requests,
// to addresses that a helper has been given.
func (b *Broker) Serve(caller guard.Caller, w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		b.converse(caller, w)
		return
	}
	kind, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	key, rest, _ := strings.Cut(rest, "/")
	switch {
	case kind == visitsPath && b.visits.get(key) != nil:
		b.visits.get(key).serve(w, r, rest)
	case kind == storesPath && b.stores.get(key) != nil:
		b.serveStore(caller, b.stores.get(key), w, r, rest)
	case kind == transfersPath:
		b.serveTransfer(caller, key, w, r)
	default:
		http.NotFound(w, r)
	}
}

// route returns the address at which Serve finds an entry of one of the tables.
func route(kind, key string) string { return "http://" + Host + "/" + kind + "/" + key }

func (b *Broker) converse(caller guard.Caller, w http.ResponseWriter) {
	conn, err := proxy.Accept(w)
	if err != nil {
		return
	}
	defer conn.Close()
	// A question is withdrawn when the program that it is about has gone.
	h, err := link.Accept(context.WithoutCancel(caller.Context), conn)
	if err != nil {
		return
	}
	caller.Context = h.Context

	var outcome link.Outcome
	switch h.Request.Service {
	case link.SSH:
		outcome, err = b.serveSSH(caller, h)
	case link.Web:
		outcome, err = b.serveWeb(caller, h)
	case link.Stores:
		err = b.listStores(caller, h)
	case link.Sign:
		err = b.sign(caller, h)
	default:
		err = fmt.Errorf("there is no service %.20q", h.Request.Service)
	}
	if err != nil {
		complain(h, err)
		outcome.Status = 1
	}
	h.End(outcome)
}

func complain(h *link.Helper, err error) { fmt.Fprintln(h.Stderr, "exarch:", err) }

// A table is a map that is safe for concurrent use.
type table[V any] struct{ entries sync.Map }

// get returns the zero value for a key that is missing.
func (t *table[V]) get(key string) V {
	entry, _ := t.entries.Load(key)
	value, _ := entry.(V)
	return value
}

// add returns what the key has afterwards, which is what it had if it was there.
func (t *table[V]) add(key string, value V) V {
	entry, _ := t.entries.LoadOrStore(key, value)
	return entry.(V)
}

func (t *table[V]) remove(key string) { t.entries.Delete(key) }
