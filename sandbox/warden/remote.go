//go:build linux && (amd64 || arm64)

package warden

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// maxCells bounds the warden's threads. A cell that was dropped is made again when it is needed.
const maxCells = 512

// A remote is a running warden, as the host sees it.
type remote struct {
	setup  setup
	hooks  sandbox.Hooks
	link   *link
	proxy  net.Listener
	ctx    context.Context // ends with the warden
	exited chan struct{}
	dead   atomic.Bool

	sent, idleAt atomic.Uint64 // commands sent, and how many had been when the warden was last empty

	sending  sync.Mutex // keeps a cell's first message ahead of its others
	mu       sync.Mutex
	cells    map[string]*remoteCell
	lastCell uint64
	commands map[proctree.Mark]*remoteCommand // those that may have a process left
}

type remoteCell struct {
	id   uint64
	used uint64 // the count of commands when it last had one
	last *remoteCommand
}

type remoteCommand struct {
	cell uint64
	dial func(context.Context, string) (net.Conn, error)
}

func startRemote(s setup, options Options) (*remote, error) {
	launch := options.Launch
	if launch == nil {
		launch = s.launch
	}
	conn, wait, err := launch(s.OpenNetwork)
	if err != nil {
		return nil, err
	}
	link := newLink(conn)
	wait = sync.OnceValue(wait)
	ctx, cancel := context.WithCancel(context.Background())
	r := &remote{setup: s, hooks: options.Hooks, link: link, ctx: ctx, exited: make(chan struct{}),
		cells: map[string]*remoteCell{}, commands: map[proctree.Mark]*remoteCommand{}}
	go func() {
		link.serve(r.handle)
		r.dead.Store(true)
		cancel()
		if wait() != nil && !s.Namespaces {
			r.killOrphans()
		}
		close(r.exited)
	}()
	_, answered := link.request(message{Op: opSetup, Setup: &s})
	ready, ok := <-answered
	if !ok || ready.Error != "" {
		link.conn.Close()
		if !ok {
			return nil, cmp.Or(wait(), errors.New("the warden exited at once"))
		}
		return nil, errors.New(ready.Error)
	}
	return r, r.serveProxy(ready.files)
}

func (r *remote) serveProxy(files []int) (err error) {
	if len(files) == 0 || r.hooks.Proxy == nil {
		closeAll(files)
		return nil
	}
	file := os.NewFile(uintptr(files[0]), "proxy")
	defer file.Close()
	r.proxy, err = net.FileListener(file)
	if err != nil {
		r.link.conn.Close()
		return err
	}
	context.AfterFunc(r.ctx, func() { r.proxy.Close() })
	go r.hooks.Proxy(r.proxy)
	return nil
}

func (r *remote) handle(m message, _ []int) {
	if m.Idle {
		r.mu.Lock()
		r.idleAt.Store(max(r.idleAt.Load(), m.Started))
		if !r.lingering() {
			clear(r.commands)
		}
		r.mu.Unlock()
	}
	switch {
	case m.Op == opConnect:
		go r.connect(m)
	case m.Op == opListening && r.hooks.Listening != nil:
		go r.hooks.Listening(m.Port)
	}
}

func (r *remote) lingering() bool { return r.sent.Load() > r.idleAt.Load() }

func (r *remote) run(ctx context.Context, policy *sandbox.Policy, cmd sandbox.Command) (world.Exit, error) {
	streams, err := sandbox.OpenStreams(cmd)
	if err != nil {
		return world.Exit{}, err
	}
	defer streams.Drain(ctx)
	p := &program{Path: cmd.Path, Dir: cmd.Dir, Argv: cmd.Argv, Env: cmd.Env, Protect: cmd.Protect}
	if r.proxy != nil {
		p.Env = sandbox.ProxyEnv(p.Env, r.proxy.Addr().String(), cmd.Credential)
	}
	var files []int
	for i, file := range streams.Files {
		p.Streams[i] = file != nil
		if file != nil {
			fd := int(file.Fd())
			if fd < 0 {
				streams.Started()
				return world.Exit{}, &fs.PathError{Op: "exec", Path: cmd.Path, Err: fs.ErrClosed}
			}
			files = append(files, fd)
		}
	}
	r.sending.Lock()
	id, answered := r.link.request(r.enter(policy, p, cmd.Dial), files...)
	r.sending.Unlock()
	runtime.KeepAlive(streams)
	streams.Started()

	defer context.AfterFunc(ctx, func() { r.link.send(message{Op: opKill, ID: id}) })()
	switch ended, ok := <-answered; {
	case !ok:
		<-r.exited
		return world.Exit{Code: 128 + int(unix.SIGKILL), Signal: int(unix.SIGKILL)}, nil
	case ended.Error != "":
		return world.Exit{}, errors.New("the grant cannot be enforced, so nothing was started: " + ended.Error)
	case ended.Errno != 0:
		return world.Exit{}, &fs.PathError{Op: "exec", Path: cmd.Path, Err: ended.Errno}
	default:
		return sandbox.ExitOf(ended.Status), nil
	}
}

// enter books a command into its policy's cell, and returns the message that starts it.
func (r *remote) enter(policy *sandbox.Policy, p *program, dial func(context.Context, string) (net.Conn, error)) message {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := message{Op: opRun, Program: p, Mark: proctree.NewMark()}
	cell := r.cells[policy.Key]
	if cell == nil {
		if len(r.cells) >= maxCells {
			r.dropOldest()
		}
		r.lastCell++
		cell = &remoteCell{id: r.lastCell}
		m.Policy = policy
		r.cells[policy.Key] = cell
	}
	cell.used = r.sent.Add(1)
	cell.last = &remoteCommand{cell.id, dial}
	m.Cell = cell.id
	r.commands[m.Mark] = cell.last
	return m
}

func (r *remote) dropOldest() {
	var oldest string
	for key, cell := range r.cells {
		if oldest == "" || cell.used < r.cells[oldest].used {
			oldest = key
		}
	}
	go r.link.send(message{Op: opDrop, Cell: r.cells[oldest].id})
	delete(r.cells, oldest)
}

// connect makes a connection that a program asked for, if its grant allows.
func (r *remote) connect(m message) {
	// A mark can be forged, so it only chooses among commands that have the same grant.
	r.mu.Lock()
	command := r.commands[m.Mark]
	if command == nil || command.cell != m.Cell {
		command = nil
		for _, cell := range r.cells {
			if cell.id == m.Cell {
				command = cell.last
			}
		}
	}
	r.mu.Unlock()

	address, err := netip.ParseAddrPort(m.Address)
	refusal := message{ID: m.ID, Errno: unix.ECONNREFUSED}
	if err != nil || command == nil || command.dial == nil || !r.setup.Guest && IsVacant(address) {
		r.link.send(refusal) // most often a test that waits for its own server to come up
		return
	}
	conn, err := command.dial(r.ctx, m.Address)
	if errors.As(err, new(*world.Denial)) && !address.Addr().IsLoopback() {
		refusal.Errno = unix.ENETUNREACH
	}
	if err != nil {
		r.link.send(refusal)
		return
	}
	// The warden gets a stream, never a socket of the machine's network, which could be connected anew.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		conn.Close()
		r.link.send(refusal)
		return
	}
	r.link.send(message{ID: m.ID}, pair[1])
	unix.Close(pair[1])
	if ours, err := connOf(pair[0]); err == nil {
		sandbox.Splice(ours, conn)
	}
	conn.Close()
}

// IsVacant reports whether an address is this machine's loopback, with nothing known to listen there.
func IsVacant(address netip.AddrPort) bool {
	if !address.Addr().IsLoopback() {
		return false
	}
	all, err := listeners()
	return err == nil && !slices.ContainsFunc(all, func(l listener) bool { return l.port == int(address.Port()) })
}

func (r *remote) dial(port int) (net.Conn, error) {
	_, answered := r.link.request(message{Op: opDial, Port: port})
	if a := <-answered; len(a.files) == 1 {
		return connOf(a.files[0])
	}
	return nil, fmt.Errorf("nothing in the sandbox listens on port %d", port)
}

// killOrphans ends what a warden that was killed has left, where no PID namespace does.
func (r *remote) killOrphans() {
	r.mu.Lock()
	defer r.mu.Unlock()
	killAll(func(pid int) bool { return r.commands[proctree.MarkOf(pid)] != nil })
}

// killAll kills until nothing matches.
func killAll(match func(pid int) bool) {
	for start := time.Now(); time.Since(start) < 5*time.Second; time.Sleep(time.Millisecond) {
		pids := proctree.Select(match)
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			unix.Kill(pid, unix.SIGKILL)
		}
	}
}

// close hangs up, which the warden takes as the order to end everything.
// Taking down namespaces is slow, so it is waited for only if a program is left.
func (r *remote) close() {
	lingering := r.lingering()
	r.link.conn.Close()
	if lingering {
		<-r.exited
	}
}
