//go:build linux && (amd64 || arm64)

package vm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

var errStopped = errors.New("the virtual machine has stopped, perhaps for lack of memory; start the session again with --resume")

// A session is one warden in the guest, as the host sees it. Nothing that the guest sends is trusted.
type session struct {
	machine *Machine
	id      uint64
	hooks   sandbox.Hooks
	proxy   *listener
	// Level starts the warden, and keeps the stream whose end stops it.
	level   func() (sandbox.Level, error)
	control *stream

	mu        sync.Mutex
	dials     map[uint64]func(context.Context, string) (net.Conn, error) // of the jobs that may have a process left
	running   int
	started   uint64
	lingering bool
}

// Session returns a back end with processes and a network of its own in the machine.
func (m *Machine) Session(hooks sandbox.Hooks) sandbox.Backend {
	s := &session{machine: m, id: m.lastID.Add(1), hooks: hooks, proxy: newListener(),
		dials: map[uint64]func(context.Context, string) (net.Conn, error){}}
	m.sessions.Store(s.id, s)
	s.level = sync.OnceValues(s.open)
	go s.level()
	return s
}

func (s *session) open() (sandbox.Level, error) {
	<-s.machine.booted
	if s.machine.err != nil {
		return sandbox.Level{}, s.machine.err
	}
	control, answer, err := call(s.machine.mux, request{Op: opOpen, Session: s.id})
	if err != nil {
		return sandbox.Level{}, errStopped
	}
	s.control = control
	if answer.Error != "" {
		return sandbox.Level{}, errors.New("in the virtual machine, " + answer.Error)
	}
	if s.hooks.Proxy != nil {
		go s.hooks.Proxy(s.proxy)
	}
	return sandbox.Level{
		Name:     Kind,
		Summary:  s.machine.summary + ", and in it " + answer.Level.Summary,
		Mounts:   true,
		OwnPorts: true,
		Gaps: []string{"programs cannot use your terminal, Unix sockets or GPU, and are not told when you change a file",
			"programs can make named sockets and FIFOs only in /dev/shm"},
	}, nil
}

func (s *session) Level() (sandbox.Level, error) { return s.level() }

func (s *session) Run(ctx context.Context, policy *sandbox.Policy, cmd sandbox.Command) (world.Exit, error) {
	if _, err := s.level(); err != nil {
		return world.Exit{}, err
	}
	if policy.OpenNetwork {
		return world.Exit{}, errors.New("a virtual machine has no network but the proxy, so the grant must name hosts; '*:*' names all")
	}
	mux := s.machine.mux
	job := s.machine.lastID.Add(1)
	r := request{
		Op:       opRun,
		Session:  s.id,
		Job:      job,
		Now:      time.Now(),
		Policy:   policy,
		HasInput: isInput(cmd.Stdin),
		Command: &sandbox.Command{
			Path:       cmd.Path,
			Argv:       cmd.Argv,
			Env:        cmd.Env,
			Dir:        cmd.Dir,
			Protect:    cmd.Protect,
			Credential: cmd.Credential,
		},
	}
	sinks := map[int]io.Writer{}
	for i, sink := range []io.Writer{cmd.Stdout, cmd.Stderr} {
		if i == 1 && sandbox.SameWriter(cmd.Stdout, sink) {
			r.Outputs[i] = 1
		} else if sink != nil {
			r.Outputs[i] = i + 1
			sinks[i+1] = sink
		}
	}
	s.mu.Lock()
	s.dials[job] = cmd.Dial
	s.lingering = true
	s.running++
	s.started++
	started, alone := s.started, s.running == 1
	s.mu.Unlock()
	var end reply
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running--
		if alone && !end.Lingering {
			s.settle(started)
		}
	}()

	stream, err := open(mux, r)
	if err != nil {
		return world.Exit{}, errStopped
	}
	if r.HasInput {
		go func() {
			io.Copy(stream, cmd.Stdin)
			stream.Close()
		}()
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { tell(mux, request{Op: opStop, Session: s.id, Job: job}) })()
	for {
		end, err = stream.receive()
		if err != nil {
			return world.Exit{}, errStopped
		}
		switch sink := sinks[end.Output]; {
		case end.Errno != 0:
			return world.Exit{}, &fs.PathError{Op: "exec", Path: cmd.Path, Err: end.Errno}
		case end.Error != "":
			return world.Exit{}, errors.New(end.Error)
		case end.Output == 0:
			return world.Exit{Code: end.Exit.Code, Signal: end.Exit.Signal}, nil
		case sink != nil:
			if _, err := sink.Write(end.Data); err != nil {
				delete(sinks, end.Output)
				go tell(mux, request{Op: opStop, Session: s.id, Job: job, Output: end.Output})
			}
		}
	}
}

// isInput leaves out a terminal, from which copying would take what is typed after the program has ended.
func isInput(stdin io.Reader) bool {
	if file, ok := stdin.(*os.File); ok {
		return file != nil && !term.IsTerminal(int(file.Fd()))
	}
	return stdin != nil
}

// settle notes that no process was left when so many commands had been started.
func (s *session) settle(started uint64) {
	if s.started == started {
		s.lingering = false
		clear(s.dials)
	}
}

func (s *session) Lingering() bool {
	s.mu.Lock()
	lingering := s.lingering
	running := s.running
	started := s.started
	s.mu.Unlock()
	if !lingering || running > 0 {
		return lingering
	}
	stream, answer, err := call(s.machine.mux, request{Op: opLingering, Session: s.id})
	if err == nil {
		stream.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !answer.Lingering {
		s.settle(started)
	}
	return s.lingering
}

func (s *session) Dial(_ context.Context, port int) (net.Conn, error) {
	if _, err := s.level(); err != nil {
		return nil, err
	}
	stream, _, err := call(s.machine.mux, request{Op: opDial, Session: s.id, Port: port})
	if err != nil {
		return nil, fmt.Errorf("nothing in the sandbox listens on port %d", port)
	}
	return stream, nil
}

// Close returns when the guest has ended the session's programs.
func (s *session) Close() error {
	s.level()
	if s.control != nil {
		s.control.Close()
		io.Copy(io.Discard, s.control)
	}
	s.machine.sessions.Delete(s.id)
	return s.proxy.Close()
}

func (s *session) handle(r request, stream *stream) {
	if r.Op == opProxy {
		s.proxy.offer(stream)
		return
	}
	defer stream.Close()
	switch {
	case r.Op == opListening && s.hooks.Listening != nil:
		s.hooks.Listening(r.Port)
	case r.Op == opConnect:
		s.mu.Lock()
		dial := s.dials[r.Job]
		s.mu.Unlock()
		if address, err := netip.ParseAddrPort(r.Address); err != nil || dial == nil || warden.IsVacant(address) {
			return
		}
		conn, err := dial(context.Background(), r.Address)
		if denied := errors.As(err, new(*world.Denial)); denied || err == nil {
			stream.send(reply{Denied: denied})
		}
		if err == nil {
			sandbox.Splice(stream, conn)
		}
	}
}

// A listener gives the proxy the guest's connections.
type listener struct {
	conns  chan net.Conn
	closed context.Context
	close  context.CancelFunc
}

func newListener() *listener {
	l := &listener{conns: make(chan net.Conn)}
	l.closed, l.close = context.WithCancel(context.Background())
	return l
}

func (l *listener) offer(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.closed.Done():
		conn.Close()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "vm", Name: "proxy"} }

func (l *listener) Close() error {
	l.close()
	return nil
}
