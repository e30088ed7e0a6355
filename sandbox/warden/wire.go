//go:build linux && (amd64 || arm64)

package warden

import (
	"bytes"
	"encoding/gob"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox"
)

// A message goes either way between the host and the warden. Op says which fields count.
type message struct {
	Op    op
	ID    uint64 // pairs an answer with its request
	Files int    // how many descriptors travel with it
	Error string
	Errno syscall.Errno

	Setup *setup

	Cell    uint64
	Policy  *sandbox.Policy // the first time that a cell is named
	Program *program
	Drop    []uint64 // cells to end first

	Status  syscall.WaitStatus
	Started uint64 // with Idle: how many commands the warden had been sent
	Idle    bool   // no process is left
	Mark    proctree.Mark
	Address string
	Port    int
	Paths   []string

	Listener int // the warden's descriptor of a filter's listener
	Call     *sentCall

	// lostFiles is set on arrival if the receiver had too many files open to take the descriptors.
	lostFiles bool
}

type op int

const (
	opAnswer op = iota
	// From the host.
	opSetup // answered with the proxy's listener, if there is to be one
	opRun   // comes with its streams; answered when it has ended
	opKill
	opDial    // a port in the sandbox; answered with the socket
	opCall    // a system call that the host has received, for the warden to answer
	opRelease // a listener
	opResend  // a listener, which the host had no room for
	opUncover // paths in a cell; answered when that has been tried
	opOverlay // answered with a handle on its root
	// From the warden.
	opSupervise // comes with a listener
	opConnect   // an address outside; answered with the socket
	opAbandon   // the opConnect with this ID, which is still answered
	opListening
	opIdle
	opSealed // a program has tried what its seal withholds
)

// setup is what holds for all of a warden's cells.
type setup struct {
	Namespaces  bool
	OpenNetwork bool
	Guest       bool
	Landlock    int // the version to use
	// Overlay is for the warden to mount. Over is one that the host sees already.
	Overlay, Over *sandbox.Overlay
}

func (s setup) hasOverlay() bool { return s.Overlay != nil || s.Over != nil }

// ownNetwork reports whether the warden has a network namespace.
func (s setup) ownNetwork() bool { return s.Namespaces && !s.OpenNetwork }

// sharesClosedNetwork reports whether programs use the machine's network stack, yet are to be kept off its network.
func (s setup) sharesClosedNetwork() bool { return !s.Namespaces && !s.OpenNetwork }

// A program is the part of a [sandbox.Command] that can be sent.
type program struct {
	Path, Dir string
	Argv, Env []string
	Streams   [3]bool // which are sent; the others are the null device
	Protect   []string

	// SameEnv stands in for an Env that the last program had too. Most of a message would be that.
	SameEnv bool
	// ProxyEnv follows Env. It is apart because each program has a credential of its own.
	ProxyEnv []string
}

// A link carries messages, and descriptors with them, over a Unix socket.
type link struct {
	conn     *net.UnixConn
	decoder  *gob.Decoder
	received [][]int // the descriptors of each message that has some and has not been decoded yet

	sending sync.Mutex
	buffer  bytes.Buffer
	encoder *gob.Encoder

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan answer // nil once the link is broken
}

// An answer is a message that answers a request, with the descriptors that came with it.
type answer struct {
	message
	files []int
}

func newLink(conn *net.UnixConn) *link {
	l := &link{conn: conn, waiting: map[uint64]chan answer{}}
	l.encoder = gob.NewEncoder(&l.buffer)
	l.decoder = gob.NewDecoder(l)
	return l
}

// Read feeds the decoder, and sets descriptors aside.
func (l *link) Read(p []byte) (int, error) {
	var control [64]byte
	n, controlSize, flags, _, err := l.conn.ReadMsgUnix(p, control[:])
	if err != nil {
		return 0, err
	}
	messages, _ := unix.ParseSocketControlMessage(control[:controlSize])
	var files []int
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i])
		files = append(files, fds...)
	}
	// One read never brings the descriptors of two messages.
	if len(files) > 0 || flags&unix.MSG_CTRUNC != 0 {
		l.received = append(l.received, files)
	}
	return n, nil
}

func (l *link) send(m message, files ...int) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.buffer.Reset()
	m.Files = len(files)
	if err := l.encoder.Encode(&m); err != nil {
		return err
	}
	var rights []byte
	if len(files) > 0 {
		rights = unix.UnixRights(files...)
	}
	n, _, err := l.conn.WriteMsgUnix(l.buffer.Bytes(), rights, nil)
	if err == nil && n < l.buffer.Len() {
		_, err = l.conn.Write(l.buffer.Bytes()[n:])
	}
	return err
}

// request sends a message, and returns its ID. The channel is closed without an answer if the link breaks.
func (l *link) request(m message, files ...int) (uint64, <-chan answer) {
	answered := make(chan answer, 1)
	l.mu.Lock()
	if l.waiting == nil {
		l.mu.Unlock()
		close(answered)
		return 0, answered
	}
	l.lastID++
	m.ID = l.lastID
	l.waiting[l.lastID] = answered
	l.mu.Unlock()
	if err := l.send(m, files...); err != nil {
		l.conn.Close()
	}
	return m.ID, answered
}

// serve hands each message to handle, answers too, until the link breaks.
// Descriptors belong to whoever the message is for.
func (l *link) serve(handle func(m message, files []int)) {
	for {
		var m message
		if err := l.decoder.Decode(&m); err != nil {
			break
		}
		files := l.takeFiles(&m)
		handle(m, files)
		if m.Op == opAnswer {
			l.mu.Lock()
			l.waiting[m.ID] <- answer{message: m, files: files}
			delete(l.waiting, m.ID)
			l.mu.Unlock()
		}
	}
	l.conn.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, answered := range l.waiting {
		close(answered)
	}
	l.waiting = nil
}

// takeFiles returns the descriptors that came with a message: all of them, or else none.
func (l *link) takeFiles(m *message) (files []int) {
	if m.Files > 0 && len(l.received) > 0 {
		files = l.received[0]
		l.received = l.received[1:]
	}
	if len(files) != m.Files {
		closeAll(files)
		m.lostFiles = true
		return nil
	}
	return files
}

// answerWith answers a request for a socket.
func (l *link) answerWith(id uint64, socket syscall.Conn) {
	raw, err := socket.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { l.send(message{ID: id}, int(fd)) })
	}
	if err != nil {
		l.send(message{ID: id, Errno: unix.ECONNREFUSED})
	}
}

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// connOf turns a socket's descriptor into a connection, and closes the descriptor.
func connOf(fd int) (net.Conn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	return net.FileConn(file)
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
