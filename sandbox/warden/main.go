//go:build linux && (amd64 || arm64)

package warden

import (
	"fmt"
	"math"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
)

const (
	processName = "exarch-warden"
	// linkDescriptor is the warden's end of its socket to the host, the first after the standard streams.
	linkDescriptor = 3
	// maxTasks caps the processes and threads in a sandbox.
	maxTasks = 8192
)

// mainWasCalled keeps a program that would not act as the warden from being started as one.
var mainWasCalled atomic.Bool

// Main turns this process into the warden if it was started as one, and then
// never returns. Call it first in main, or in TestMain.
func Main() {
	mainWasCalled.Store(true)
	prepareOwnMounts()
	if len(os.Args) != 1 || os.Args[0] != processName {
		return
	}
	unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	// Whatever started exarch may have left descriptors open in it, which no program must get.
	if err := unix.CloseRange(linkDescriptor, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		os.Exit(1)
	}
	conn, err := connOf(linkDescriptor)
	if err != nil {
		os.Exit(1)
	}

	var now unix.Timespec
	unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	w := &warden{
		link:     newLink(conn.(*net.UnixConn)),
		cells:    map[uint64]*cell{},
		started:  time.Unix(now.Unix()),
		forked:   make(chan struct{}, 1),
		building: make(chan struct{}, mostBuilding()),
		jobs:     map[uint64]*job{},
		children: map[int]*job{},
	}
	w.link.serve(w.handle)

	// The host has hung up, so end every program and start no more.
	w.forking.Lock()
	if !w.Namespaces { // there, the kernel does it when process 1 exits
		killAll(func(pid int) bool { return proctree.Descends(pid, os.Getpid()) })
	}
	syscall.Exit(0)
}

// A warden is the process that starts commands.
type warden struct {
	setup
	link    *link
	cells   map[uint64]*cell // only handle uses it
	lastEnv []string         // of the last program; only handle uses it
	ports   ports
	// handedOver has the cell of each listener that the host supervises, by its descriptor.
	handedOver sync.Map
	started    time.Time // by the coarse clock that stamps files
	// forking is held from the making of a process until it is in children.
	forking sync.Mutex
	forked  chan struct{} // wakes reap when there is a child again
	// building has a token for each cell that is being confined.
	building chan struct{}
	raising  sync.Mutex // is held while a directory is moved to the overlay's upper tree

	mu       sync.Mutex
	jobs     map[uint64]*job // those that have not been answered, by the ID of their request
	children map[int]*job    // by process ID
	received uint64          // how many jobs there have been
}

// handle acts on one message from the host.
func (w *warden) handle(m message, files []int) {
	switch m.Op {
	case opSetup:
		w.setup = *m.Setup
		if err := w.prepare(m.ID); err != nil {
			w.link.send(message{ID: m.ID, Error: err.Error()})
		}
	case opRun:
		w.submit(&job{message: m, files: files})
	case opKill:
		w.kill(m.ID)
	case opDial:
		go w.dial(m.ID, m.Port)
	case opOverlay:
		w.sendOverlay(m.ID)
	case opCall:
		w.answerForHost(m)
	case opRelease:
		w.release(m.Listener)
	case opResend:
		w.resend(m.Listener)
	case opUncover:
		go w.uncover(w.cells[m.Cell], m)
	}
}

// dial answers a request with a connection to a port in the sandbox.
func (w *warden) dial(id uint64, port int) {
	conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		conn, err = net.Dial("tcp", "[::1]:"+strconv.Itoa(port))
	}
	if err != nil {
		w.link.send(message{ID: id, Errno: unix.ECONNREFUSED})
		return
	}
	defer conn.Close()
	w.link.answerWith(id, conn.(*net.TCPConn))
}

// prepare sets up what all cells share, and tries what each will need, so that a failure shows now.
// If all goes well, it answers the request.
func (w *warden) prepare(id uint64) error {
	var err error
	if w.Namespaces {
		err = prepareNamespaces(w.ownNetwork())
	} else {
		err = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // as process 1, it would adopt orphans anyway
	}
	if err != nil {
		return err
	}
	if w.Overlay != nil {
		if err := mountOverlay(w.Overlay); err != nil {
			return fmt.Errorf("mounting an overlay: %w", err)
		}
	}
	w.limitTasks()
	if err := runOnOwnThread(trySeccomp); err != nil {
		return err
	}
	go w.reap()
	defer surviveSignals() // after the answer, so that the host does not wait for it

	if w.OpenNetwork {
		return w.link.send(message{ID: id})
	}
	proxy, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	// The warden keeps the listener open too, so that the port can never be another's.
	w.ports.proxy = proxy
	w.link.answerWith(id, proxy)
	return nil
}

// trySeccomp puts the calling thread under a filter that allows everything.
func trySeccomp() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	listener, err := installFilter([]unix.SockFilter{ret(allow)})
	if err != nil {
		return err
	}
	unix.Close(listener)
	return nil
}

// surviveSignals catches the signals on which Go exits by default. If they were ignored, programs would inherit that.
func surviveSignals() {
	signal.Notify(make(chan os.Signal, 1),
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGSEGV,
		unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP, unix.SIGSYS, unix.SIGSTKFLT)
}

// limitTasks keeps the sandbox to about maxTasks processes and threads.
func (w *warden) limitTasks() {
	if w.Namespaces && os.Geteuid() == 0 && hasOwnPIDLimit() && os.Getpid() == 1 {
		// Root is exempt from the limit below.
		os.WriteFile("/proc/sys/kernel/pid_max", []byte(strconv.Itoa(maxTasks)), 0)
	}
	// The limit may count all of the user's tasks, which are no more than the machine's.
	var machineTasks uint64
	if _, total, ok := strings.Cut(readSetting("/proc/loadavg"), "/"); ok {
		fmt.Sscan(total, &machineTasks)
	}
	limit := maxTasks + machineTasks
	var present unix.Rlimit
	unix.Getrlimit(unix.RLIMIT_NPROC, &present)
	unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: min(limit, present.Cur), Max: min(limit, present.Max)})
}

// onOwnThread runs work on a thread that ends with it, so that work may change the thread for good.
func onOwnThread(work func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The first thread stands for the process in /proc/self. Keep it out of use.
			onOwnThread(work)
			select {}
		}
		work()
	}()
}

// runOnOwnThread is onOwnThread for work whose result the caller waits for.
func runOnOwnThread(work func() error) error {
	done := make(chan error)
	onOwnThread(func() { done <- work() })
	return <-done
}
