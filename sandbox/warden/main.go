//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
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
	// maxTasks caps the processes and threads in a sandbox.
	maxTasks = 8192
)

// mainWasCalled keeps a program that would not act as the warden from being started as one.
var mainWasCalled atomic.Bool

// Main turns this process into the warden if it was started as one, and then
// never returns. Call it first in main, or in TestMain.
func Main() {
	mainWasCalled.Store(true)
	if len(os.Args) != 1 || os.Args[0] != processName {
		return
	}
	unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	// Whatever started exarch may have left descriptors open in it, which no program must get.
	if unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) != nil {
		os.Exit(1)
	}
	conn, err := connOf(3)
	if err != nil {
		os.Exit(1)
	}
	link := newLink(conn.(*net.UnixConn))
	w := &warden{
		link:     link,
		cells:    map[uint64]*cell{},
		jobs:     map[uint64]*job{},
		children: map[int]*job{},
		forked:   make(chan struct{}, 1),
	}
	var now unix.Timespec
	unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	w.started = time.Unix(now.Unix())
	link.serve(w.handle)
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
	ports   ports
	started time.Time // by the coarse clock that stamps files
	// forking is held while a process is made, and while the warden finds that it has none.
	forking sync.Mutex
	forked  chan struct{}

	mu       sync.Mutex
	jobs     map[uint64]*job
	children map[int]*job
	received uint64
}

// A job is one command.
type job struct {
	message
	files  []int
	pid    int
	killed chan struct{} // made when it is to be killed, and closed when it has been
}

func (w *warden) handle(m message, files []int) {
	switch m.Op {
	case opSetup:
		w.setup = *m.Setup
		if err := w.prepare(m.ID); err != nil {
			w.link.send(message{ID: m.ID, Error: err.Error()})
		}
	case opRun:
		j := &job{message: m, files: files}
		w.mu.Lock()
		w.jobs[m.ID] = j
		w.received++
		w.mu.Unlock()
		if m.Policy != nil {
			w.cells[m.Cell] = newCell(w, m.Cell, m.Policy)
		}
		w.cells[m.Cell].submit(j)
	case opKill:
		w.kill(m.ID)
	case opDrop:
		w.cells[m.Cell].submit(nil)
		delete(w.cells, m.Cell)
	case opDial:
		go func() {
			conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(m.Port))
			if err != nil {
				conn, err = net.Dial("tcp", "[::1]:"+strconv.Itoa(m.Port))
			}
			if err != nil {
				w.link.send(message{ID: m.ID, Errno: unix.ECONNREFUSED})
				return
			}
			defer conn.Close()
			w.link.answerWith(m.ID, conn.(*net.TCPConn))
		}()
	}
}

// prepare sets up what all cells share, and tries what each will need, so that a failure shows now.
func (w *warden) prepare(id uint64) error {
	if w.Namespaces {
		if err := prepareNamespaces(w.ownNetwork()); err != nil {
			return err
		}
	} else if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	w.limitTasks()
	tried := make(chan error)
	onOwnThread(func() {
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if err == nil {
			var listener int
			listener, err = installFilter([]unix.SockFilter{ret(unix.SECCOMP_RET_ALLOW)})
			if err == nil {
				unix.Close(listener)
			}
		}
		tried <- err
	})
	if err := <-tried; err != nil {
		return err
	}
	go w.reap()
	// Go's default is to exit on these. A handler, unlike ignoring them, is not inherited.
	defer signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGSEGV,
		unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP, unix.SIGSYS, unix.SIGSTKFLT)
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

func (w *warden) limitTasks() {
	limit := uint64(maxTasks)
	if w.Namespaces && os.Geteuid() == 0 && hasOwnPIDLimit() && os.Getpid() == 1 {
		os.WriteFile("/proc/sys/kernel/pid_max", []byte(strconv.Itoa(maxTasks)), 0) // root is exempt from the limit below
	}
	// The limit may count all of the user's tasks, which are no more than the machine's.
	if _, total, ok := strings.Cut(setting("/proc/loadavg"), "/"); ok {
		var tasks uint64
		fmt.Sscan(total, &tasks)
		limit += tasks
	}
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

// start forks a job's program from the calling thread.
func (w *warden) start(j *job, null int) {
	p, files := j.Program, j.files
	streams := make([]uintptr, 3)
	for i, sent := range p.Streams {
		streams[i] = uintptr(null)
		if sent {
			streams[i] = uintptr(files[0])
			files = files[1:]
		}
	}
	var pid int
	var err error
	w.forking.Lock()
	j.Mark.Apply(func() {
		pid, err = syscall.ForkExec(p.Path, p.Argv, &syscall.ProcAttr{
			Dir:   p.Dir,
			Env:   p.Env,
			Files: streams,
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
	})
	if err == nil {
		w.mu.Lock()
		j.pid, w.children[pid] = pid, j
		if j.killed != nil {
			go j.kill()
		}
		w.mu.Unlock()
	}
	w.forking.Unlock()
	if err != nil {
		w.refuse(j, err)
		return
	}
	closeAll(j.files)
	select {
	case w.forked <- struct{}{}:
	default:
	}
}

// refuse answers for a job that did not start.
func (w *warden) refuse(j *job, err error) {
	closeAll(j.files)
	var m message
	if errno, direct := err.(syscall.Errno); direct {
		m.Errno = errno
	} else {
		m.Error = err.Error()
	}
	w.finish(j, m)
}

func (w *warden) kill(id uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if j := w.jobs[id]; j != nil && j.killed == nil {
		j.killed = make(chan struct{})
		if j.pid != 0 {
			go j.kill()
		}
	}
}

func (j *job) kill() {
	proctree.Kill(j.pid, j.Mark)
	close(j.killed)
}

// reap waits for commands, and for the orphans that the warden adopts.
func (w *warden) reap() {
	announced := true
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			if !announced {
				w.finish(nil, message{Op: opIdle})
			}
			announced = true
			<-w.forked
			continue
		}
		w.forking.Lock() // the child may have ended before it was booked
		w.mu.Lock()
		j := w.children[pid]
		delete(w.children, pid)
		var killed chan struct{}
		if j != nil {
			killed = j.killed
		}
		w.mu.Unlock()
		w.forking.Unlock()
		announced = false
		if killed != nil {
			go func() {
				<-killed
				w.finish(j, message{Status: status})
			}()
		} else if j != nil {
			announced = w.finish(j, message{Status: status})
		}
	}
}

// finish sends a job's answer, or with no job a bare message, and says in it whether any process is left.
func (w *warden) finish(j *job, m message) (idle bool) {
	w.mu.Lock()
	if j != nil {
		m.ID = j.ID
		delete(w.jobs, j.ID)
	}
	m.Started = w.received
	if len(w.jobs) == 0 {
		m.Idle = unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == unix.ECHILD
	}
	w.mu.Unlock()
	w.link.send(m)
	return m.Idle
}
