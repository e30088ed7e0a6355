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

var errStopped = errors.New(
	"the virtual machine has stopped, perhaps for lack of memory; start the session again with --resume")

// A dialFunc is a command's [sandbox.Command.Dial].
type dialFunc = func(ctx context.Context, address string) (net.Conn, error)

// A session is one warden in the guest, as the host sees it. Nothing that the guest sends is trusted.
type session struct {
	machine *Machine
	id      uint64
	hooks   sandbox.Hooks
	proxy   *listener
	level   func() (sandbox.Level, error) // calls open, once
	control *stream                       // closing it ends the guest's warden

	mu        sync.Mutex
	dials     map[uint64]dialFunc // of the jobs that may have a process left
	running   int                 // how many commands have not ended
	started   uint64              // how many there have been
	lingering bool
}

// Session returns a back end with processes and a network of its own in the machine.
func (m *Machine) Session(hooks sandbox.Hooks) sandbox.Backend {
	s := &session{machine: m, id: m.lastID.Add(1), hooks: hooks, proxy: newListener(), dials: map[uint64]dialFunc{}}
	m.sessions.Store(s.id, s)
	s.level = sync.OnceValues(s.open)
	go s.level()
	return s
}

// open waits for the machine, and has the guest start a warden.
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
		Gaps: []string{
			"programs cannot use your terminal, Unix sockets or GPU, and are not told when you change a file",
			"programs can make named sockets and FIFOs only in /dev/shm",
		},
	}, nil
}

func (s *session) Level() (sandbox.Level, error) { return s.level() }

func (s *session) Run(ctx context.Context, policy *sandbox.Policy, cmd sandbox.Command) (world.Exit, error) {
	if _, err := s.level(); err != nil {
		return world.Exit{}, err
	}
	if policy.OpenNetwork {
		return world.Exit{}, errors.New(
			"a virtual machine has no network but the proxy, so the grant must name hosts; '*:*' names all")
	}
	r := s.runRequest(policy, cmd)
	finish := s.begin(r.Job, cmd.Dial)
	end, err := s.exchange(ctx, r, cmd)
	finish(end.Lingering)

	switch {
	case err != nil:
		return world.Exit{}, errStopped
	case end.Errno != 0:
		return world.Exit{}, &fs.PathError{Op: "exec", Path: cmd.Path, Err: end.Errno}
	case end.Error != "":
		return world.Exit{}, errors.New(end.Error)
	}
	return world.Exit{Code: end.Exit.Code, Signal: end.Exit.Signal}, nil
}

func (s *session) runRequest(policy *sandbox.Policy, cmd sandbox.Command) request {
	r := request{
		Op:       opRun,
		Session:  s.id,
		Job:      s.machine.lastID.Add(1),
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
	if cmd.Stdout != nil {
		r.Stdout = stdout
	}
	if sandbox.SameWriter(cmd.Stdout, cmd.Stderr) {
		r.Stderr = stdout
	} else if cmd.Stderr != nil {
		r.Stderr = stderr
	}
	return r
}

// begin notes that a job runs. Call finish when it has ended, with the guest's word on whether any process is left.
func (s *session) begin(job uint64, dial dialFunc) (finish func(lingering bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dials[job] = dial
	s.lingering = true
	s.running++
	s.started++
	started := s.started
	alone := s.running == 1
	return func(lingering bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running--
		if alone && !lingering {
			s.markIdle(started)
		}
	}
}

// exchange sends a request to run a command, copies its input and output, and returns the guest's last reply.
func (s *session) exchange(ctx context.Context, r request, cmd sandbox.Command) (reply, error) {
	mux := s.machine.mux
	stream, err := open(mux, r)
	if err != nil {
		return reply{}, err
	}
	defer stream.Close()
	if r.HasInput {
		go func() {
			io.Copy(stream, cmd.Stdin)
			stream.Close()
		}()
	}
	stop := context.AfterFunc(ctx, func() { tell(mux, request{Op: opStop, Session: s.id, Job: r.Job}) })
	defer stop()

	sinks := map[int]io.Writer{stdout: cmd.Stdout, stderr: cmd.Stderr}
	for {
		next, err := stream.receive()
		if err != nil || next.Errno != 0 || next.Error != "" || next.Output == noOutput {
			return next, err
		}
		sink := sinks[next.Output]
		if sink == nil {
			continue
		}
		if _, err := sink.Write(next.Data); err != nil {
			delete(sinks, next.Output)
			go tell(mux, request{Op: opStop, Session: s.id, Job: r.Job, Output: next.Output})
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

// markIdle notes that no process was left when so many commands had been started. The caller holds the lock.
func (s *session) markIdle(started uint64) {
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
		s.markIdle(started)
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

// handle serves one of the guest's requests.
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
		s.connect(r, stream)
	}
}

// connect makes a connection that a program asked for, if its grant allows. No reply means that it failed.
func (s *session) connect(r request, stream *stream) {
	s.mu.Lock()
	dial := s.dials[r.Job]
	s.mu.Unlock()
	address, err := netip.ParseAddrPort(r.Address)
	if err != nil || dial == nil || warden.IsVacant(address) {
		return
	}
	conn, err := dial(context.Background(), r.Address)
	if _, denied := errors.AsType[*world.Denial](err); denied {
		stream.send(reply{Denied: true})
	}
	if err != nil {
		return
	}
	stream.send(reply{})
	sandbox.Splice(stream, conn)
}
