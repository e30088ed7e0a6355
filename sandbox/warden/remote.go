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
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/listening"
	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A remote is a running warden, as the host sees it.
type remote struct {
	raising sync.Mutex // as a warden's

	setup  setup
	hooks  sandbox.Hooks
	link   *link
	proxy  net.Listener    // nil if programs get no proxy
	ctx    context.Context // ends with the link
	exited chan struct{}   // closed when the warden and its programs are gone
	dead   atomic.Bool

	sent   atomic.Uint64 // how many commands have been sent
	idleAt atomic.Uint64 // how many had been when the warden last had no process

	underway   underway
	connecting sync.Map // a context.CancelFunc for each opConnect that is under way, by its ID

	sending sync.Mutex // keeps a cell's first message ahead of its others
	lastEnv []string   // of the last program that was sent

	mu       sync.Mutex
	cells    map[string]*remoteCell // by Policy.Key
	byID     map[uint64]*remoteCell // those that were dropped too, while they may have a process left
	lastCell uint64
	commands map[proctree.Mark]*remoteCommand // those that may have a process left
}

// A dialFunc is a command's [sandbox.Command.Dial].
type dialFunc = func(ctx context.Context, address string) (net.Conn, error)

// A remoteCell is one of the warden's cells, as the host sees it.
type remoteCell struct {
	id     uint64
	used   uint64         // the count of commands when it last had one
	last   *remoteCommand // its latest
	policy *sandbox.Policy
	files  int // about how many it keeps open in the warden
}

// A remoteCommand is what the host needs to make a command's connections, and to announce its writes.
type remoteCommand struct {
	cell        uint64
	dial        dialFunc
	beforeWrite sandbox.WriteFunc
	yielding    []string
	yield       func(path, program string) []string
	replace     func(from, to string) (done bool, err error)
}

// startRemote launches a warden and waits until it has set itself up.
func startRemote(s setup, options Options) (*remote, error) {
	launch := options.Launch
	if launch == nil {
		launch = func(bool) (*net.UnixConn, func() error, error) { return s.launch(options.Launched) }
	}
	conn, wait, err := launch(s.OpenNetwork)
	if err != nil {
		return nil, err
	}
	wait = sync.OnceValue(wait)
	ctx, cancel := context.WithCancel(context.Background())
	r := &remote{
		setup:    s,
		hooks:    options.Hooks,
		link:     newLink(conn),
		ctx:      ctx,
		exited:   make(chan struct{}),
		cells:    map[string]*remoteCell{},
		byID:     map[uint64]*remoteCell{},
		commands: map[proctree.Mark]*remoteCommand{},
	}
	go func() {
		r.link.serve(r.handle)
		r.dead.Store(true)
		cancel()
		if err := wait(); err != nil && !s.Namespaces {
			r.killOrphans()
		}
		r.underway.sweep()
		close(r.exited)
	}()

	_, answered := r.link.request(message{Op: opSetup, Setup: &s})
	ready, ok := <-answered
	if !ok {
		conn.Close()
		if err := wait(); err != nil {
			return nil, err
		}
		return nil, errors.New("the warden exited at once")
	}
	if ready.lostFiles {
		conn.Close()
		return nil, unix.EMFILE
	}
	if ready.Error != "" {
		conn.Close()
		return nil, errors.New(ready.Error)
	}
	return r, r.serveProxy(ready.files)
}

// serveProxy hands the listener that the warden sent, if it sent one, to the session's proxy.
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

// handle acts on one message from the warden.
func (r *remote) handle(m message, files []int) {
	if m.Idle {
		r.mu.Lock()
		r.idleAt.Store(max(r.idleAt.Load(), m.Started))
		if !r.lingering() {
			clear(r.commands)
			r.forgetDropped()
		}
		r.mu.Unlock()
	}
	switch {
	case m.Op == opSupervise:
		r.takeListener(m, files)
	case m.Op == opConnect:
		ctx, abandon := context.WithCancel(r.ctx)
		r.connecting.Store(m.ID, abandon)
		go r.connect(ctx, m)
	case m.Op == opAbandon:
		r.abandon(m.ID)
	case m.Op == opSealed && r.hooks.Sealed != nil:
		r.hooks.Sealed()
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
	id, answered, err := r.send(policy, cmd, streams.Files)
	streams.Started()
	if err != nil {
		return world.Exit{}, &fs.PathError{Op: "exec", Path: cmd.Path, Err: err}
	}

	stop := context.AfterFunc(ctx, func() { r.link.send(message{Op: opKill, ID: id}) })
	defer stop()
	defer r.underway.sweep()
	ended, ok := <-answered
	switch {
	case !ok: // the warden died, and the program with it
		<-r.exited
		return sandbox.ExitOf(syscall.WaitStatus(unix.SIGKILL)), nil
	case ended.Error != "":
		return world.Exit{}, errors.New("the grant cannot be enforced, so nothing was started: " + ended.Error)
	case ended.Errno != 0:
		return world.Exit{}, &fs.PathError{Op: "exec", Path: cmd.Path, Err: ended.Errno}
	}
	return sandbox.ExitOf(ended.Status), nil
}

// send asks the warden to run a command on the given streams. The answer comes when it has ended.
func (r *remote) send(policy *sandbox.Policy, cmd sandbox.Command, streams [3]*os.File) (uint64, <-chan answer, error) {
	p := &program{Path: cmd.Path, Dir: cmd.Dir, Argv: cmd.Argv, Env: cmd.Env, Protect: cmd.Protect}
	if r.proxy != nil {
		address := r.proxy.Addr().String()
		p.Env = sandbox.ProxyEnv(cmd.Env, address, "")
		p.ProxyEnv = sandbox.ProxyEnv(nil, address, cmd.Credential)
	}
	var files []int
	for i, file := range streams {
		if file == nil {
			continue
		}
		fd := int(file.Fd())
		if fd < 0 {
			return 0, nil, fs.ErrClosed
		}
		p.Streams[i] = true
		files = append(files, fd)
	}

	r.sending.Lock()
	defer r.sending.Unlock()
	if slices.Equal(p.Env, r.lastEnv) {
		p.Env = nil
		p.SameEnv = true
	} else {
		r.lastEnv = slices.Clone(p.Env)
	}
	id, answered := r.link.request(r.book(policy, p, cmd), files...)
	runtime.KeepAlive(streams)
	return id, answered, nil
}

// book notes a command in its policy's cell, and returns the message that starts it.
func (r *remote) book(policy *sandbox.Policy, p *program, cmd sandbox.Command) message {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := message{Op: opRun, Program: p, Mark: cmp.Or(proctree.Mark(cmd.Mark), proctree.NewMark())}
	cell := r.cells[policy.Key]
	if cell == nil {
		r.lastCell++
		cell = &remoteCell{id: r.lastCell, policy: policy, files: r.setup.filesOfCell(policy)}
		m.Drop = r.makeRoom(cell.files)
		r.byID[cell.id] = cell
		m.Policy = policy
		r.cells[policy.Key] = cell
	}
	cell.used = r.sent.Add(1)
	cell.last = &remoteCommand{
		cell:        cell.id,
		dial:        cmd.Dial,
		beforeWrite: cmd.BeforeWrite,
		yielding:    cmd.Yielding,
		yield:       cmd.Yield,
		replace:     cmd.Replace,
	}
	m.Cell = cell.id
	r.commands[m.Mark] = cell.last
	return m
}

// describeCell returns nil for a cell that was dropped and has no process left.
func (r *remote) describeCell(id uint64) *cell {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID[id] == nil {
		return nil
	}
	return describeCell(r.setup, id, *r.byID[id].policy)
}

// abandon stops waiting for a connection, if that has not been made yet.
func (r *remote) abandon(id uint64) {
	if cancel, ok := r.connecting.LoadAndDelete(id); ok {
		cancel.(context.CancelFunc)()
	}
}

// connect makes a connection that a program asked for, if its grant allows.
func (r *remote) connect(ctx context.Context, m message) {
	defer r.abandon(m.ID)
	refuse := func(errno syscall.Errno) { r.link.send(message{ID: m.ID, Errno: errno}) }
	command := r.commandOf(m.Cell, func() proctree.Mark { return m.Mark })
	address, err := netip.ParseAddrPort(m.Address)
	if err != nil || command == nil || command.dial == nil {
		refuse(unix.ECONNREFUSED)
		return
	}
	if address.Addr().IsLoopback() && r.hooks.Missed != nil {
		r.hooks.Missed(int(address.Port()))
	}
	if !r.setup.Guest && IsVacant(address) {
		refuse(unix.ECONNREFUSED) // most often a test that waits for its own server to come up
		return
	}
	conn, err := command.dial(ctx, m.Address)
	if _, denied := errors.AsType[*world.Denial](err); denied && !address.Addr().IsLoopback() {
		refuse(unix.ENETUNREACH)
		return
	}
	if err != nil {
		refuse(unix.ECONNREFUSED)
		return
	}
	defer conn.Close()

	// The warden gets a stream, never a socket of the machine's network, which could be connected anew.
	pair, err := socketPair()
	if err != nil {
		refuse(unix.ECONNREFUSED)
		return
	}
	r.link.send(message{ID: m.ID}, pair[1])
	unix.Close(pair[1])
	if ours, err := connOf(pair[0]); err == nil {
		sandbox.Splice(ours, conn)
	}
}

// commandOf returns the command that a process in a cell belongs to, or nil.
// A mark can be forged, so it only chooses among commands that have the same grant.
// It is asked for only if there is a choice.
func (r *remote) commandOf(cellID uint64, mark func() proctree.Mark) *remoteCommand {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.commands) > 1 {
		if command := r.commands[mark()]; command != nil && command.cell == cellID {
			return command
		}
	}
	if cell := r.byID[cellID]; cell != nil {
		return cell.last
	}
	return nil
}

// IsVacant reports whether an address is this machine's loopback, with nothing known to listen there.
func IsVacant(address netip.AddrPort) bool {
	if !address.Addr().IsLoopback() {
		return false
	}
	all, err := listening.All()
	isOnPort := func(l listening.Listener) bool { return l.Address.Port() == address.Port() }
	return err == nil && !slices.ContainsFunc(all, isOnPort)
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

// killAll kills until nothing matches, since a program may fork in the meantime.
func killAll(match func(pid int) bool) {
	deadline := time.Now().Add(5 * time.Second)
	for time.Now().Before(deadline) {
		pids := proctree.Select(match)
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			unix.Kill(pid, unix.SIGKILL)
		}
		time.Sleep(time.Millisecond)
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
