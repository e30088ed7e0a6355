//go:build linux && (amd64 || arm64)

package vm

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hashicorp/yamux"

	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A guest serves the host's requests with the warden's back end.
type guest struct {
	mux      *yamux.Session
	clock    clock
	sessions sync.Map // sandbox.Backend by number
	jobs     sync.Map // *guestJob by number
}

// A guestJob is one command in the guest.
type guestJob struct {
	ctx    context.Context
	cancel context.CancelFunc
	broken [3]atomic.Bool // by number, the outputs that nobody reads any more
}

// job finds or makes a job, since the order to stop one may overtake the order to run it.
func (g *guest) job(id uint64) *guestJob {
	j := &guestJob{}
	j.ctx, j.cancel = context.WithCancel(context.Background())
	found, _ := g.jobs.LoadOrStore(id, j)
	return found.(*guestJob)
}

// handle serves one of the host's requests.
func (g *guest) handle(r request, s *stream) {
	defer s.Close()
	if r.Op == opOpen {
		g.open(r, s)
		return
	}
	found, ok := g.sessions.Load(r.Session)
	if !ok {
		return
	}
	backend := found.(sandbox.Backend)
	switch r.Op {
	case opRun:
		g.clock <- r.Now
		s.send(g.run(backend, r, s))
	case opStop:
		j := g.job(r.Job)
		if r.Output == noOutput {
			j.cancel()
		} else {
			j.broken[r.Output].Store(true)
		}
	case opLingering:
		s.send(reply{Lingering: backend.Lingering()})
	case opDial:
		if conn, err := backend.Dial(context.Background(), r.Port); err == nil {
			s.send(reply{})
			sandbox.Splice(s, conn)
		}
	}
}

// open starts a session's warden, and keeps it until the host closes the stream.
func (g *guest) open(r request, s *stream) {
	hooks := sandbox.Hooks{
		Proxy:     func(listener net.Listener) { g.forward(r.Session, listener) },
		Listening: func(port int) { tell(g.mux, request{Op: opListening, Session: r.Session, Port: port}) },
	}
	backend := warden.Start(warden.Options{Kind: warden.Namespaces, Guest: true, Hooks: hooks})
	defer backend.Close()
	level, err := backend.Level()
	if err != nil {
		s.send(reply{Error: err.Error()})
		return
	}
	g.sessions.Store(r.Session, backend)
	defer g.sessions.Delete(r.Session)
	s.send(reply{Level: level})
	io.Copy(io.Discard, s)
}

// forward passes each connection that programs make to the proxy on to the host.
func (g *guest) forward(session uint64, proxy net.Listener) {
	for {
		conn, err := proxy.Accept()
		if err != nil {
			return
		}
		if s, err := open(g.mux, request{Op: opProxy, Session: session}); err == nil {
			go sandbox.Splice(conn, s)
		} else {
			conn.Close()
		}
	}
}

// run runs a command with its input and output on the stream, and returns the last reply.
func (g *guest) run(backend sandbox.Backend, r request, s *stream) reply {
	j := g.job(r.Job)
	defer g.jobs.Delete(r.Job)
	defer j.cancel()

	cmd := *r.Command
	if r.HasInput {
		// What the program leaves unread must still be taken, or the host's copying would never end.
		input := &lockedReader{from: s}
		defer func() { go io.Copy(io.Discard, input) }()
		cmd.Stdin = input
	}
	writers := [...]io.Writer{
		noOutput: nil,
		stdout:   output{stream: s, job: j, number: stdout},
		stderr:   output{stream: s, job: j, number: stderr},
	}
	cmd.Stdout = writers[r.Stdout]
	cmd.Stderr = writers[r.Stderr]
	cmd.Dial = func(_ context.Context, address string) (net.Conn, error) {
		return g.dialHost(request{Op: opConnect, Session: r.Session, Job: r.Job, Address: address})
	}
	// QEMU makes no sockets or FIFOs among the host's files, so one place must be the guest's own.
	r.Policy.Private = slices.DeleteFunc(r.Policy.Private, func(p sandbox.Private) bool { return p.At == "/dev/shm" })

	exit, err := backend.Run(j.ctx, r.Policy, cmd)
	end := reply{Exit: exit, Lingering: backend.Lingering()}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		end.Errno, _ = failed.Err.(syscall.Errno)
	}
	if err != nil {
		end.Error = err.Error()
	}
	return end
}

// dialHost has the host make a connection for a program.
func (g *guest) dialHost(r request) (net.Conn, error) {
	conn, answer, err := call(g.mux, r)
	if err != nil {
		return nil, err
	}
	if answer.Denied {
		conn.Close()
		return nil, &world.Denial{}
	}
	return conn, nil
}

// A lockedReader may be read from several goroutines.
type lockedReader struct {
	mu   sync.Mutex
	from io.Reader
}

func (r *lockedReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.from.Read(p)
}

// An output sends what a program writes to the host.
type output struct {
	stream *stream
	job    *guestJob
	number int
}

func (o output) Write(p []byte) (int, error) {
	if o.job.broken[o.number].Load() {
		return 0, syscall.EPIPE
	}
	return len(p), o.stream.send(reply{Output: o.number, Data: p})
}
