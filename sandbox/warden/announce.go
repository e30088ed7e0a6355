//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox"
)

// Where a policy has writes announced, the host receives a cell's system calls itself. A build makes tens of
// thousands of writes, and passing each through the warden would cost several times as much. A filter has only one
// listener, so the host hands the rare calls that need the warden back to it.
//
// The kernel reads a call's arguments again when it goes on, so a program can change a file other than the one that
// was announced. That gains it no authority, since Landlock and the mounts still judge the write.

// canAnnounce reports whether this process may read the memory of the programs that a warden of its own starts.
func canAnnounce(namespaces bool) bool {
	const onlyWithCapability, never = "2", "3"
	switch readSetting("/proc/sys/kernel/yama/ptrace_scope") {
	case never:
		return false
	case onlyWithCapability:
		return namespaces || os.Geteuid() == 0
	}
	return true
}

// handOver sends a filter's listener to the host, and keeps it for the calls that the host hands back.
func (c *cell) handOver(listener int) error {
	c.warden.handedOver.Store(listener, c)
	return c.warden.link.send(message{Op: opSupervise, Cell: c.serial, Listener: listener}, listener)
}

// answerForHost answers a call that the host has received.
func (w *warden) answerForHost(m message) {
	c, known := w.handedOver.Load(m.Listener)
	if !known {
		return
	}
	// The call has a descriptor of its own, since it may outlast the listener's release.
	listener, err := unix.FcntlInt(uintptr(m.Listener), unix.F_DUPFD_CLOEXEC, 0)
	k := &call{notification: m.Call.notification(), cell: c.(*cell), listener: listener}
	if err != nil {
		k.listener = m.Listener
		k.reply(0, err)
		return
	}
	go func() {
		defer unix.Close(listener)
		k.answer()
	}()
}

// resend hands a listener over again.
func (w *warden) resend(listener int) {
	if c, known := w.handedOver.Load(listener); known {
		go c.(*cell).handOver(listener)
	}
}

// release closes a listener under which no process is left.
func (w *warden) release(listener int) {
	if _, known := w.handedOver.LoadAndDelete(listener); known {
		unix.Close(listener)
	}
}

// A sentCall is a notification in a form that can be sent.
type sentCall struct {
	ID        uint64
	PID       uint32 // as the warden numbers it
	Number    uint32
	Arguments [6]uint64
}

func (c *sentCall) notification() notification {
	return notification{id: c.ID, pid: c.PID, number: c.Number, arguments: c.Arguments}
}

// takeListener starts to supervise a listener that the warden has sent.
func (r *remote) takeListener(m message, files []int) {
	const retryAfter = 20 * time.Millisecond
	c := r.describeCell(m.Cell)
	switch {
	case c == nil: // its programs ended while the listener was being sent again
		closeAll(files)
		go r.link.send(message{Op: opRelease, Listener: m.Listener})
	case m.lostFiles: // its programs wait until some files have been closed
		time.AfterFunc(retryAfter, func() { r.link.send(message{Op: opResend, Listener: m.Listener}) })
	default:
		go r.supervise(m, files[0], c)
	}
}

// Go interrupts a goroutine that has not yielded for 10 ms, and then watches all of them closely for a while.
// That would take a tenth of a busy supervisor's time.
const yieldInterval = 4 * time.Millisecond

// supervise answers a cell's calls in the host, until no process is under its filter.
func (r *remote) supervise(m message, listener int, c *cell) {
	defer r.link.send(message{Op: opRelease, Listener: m.Listener})
	defer unix.Close(listener)
	// From Linux 6.6 the caller and this thread can take turns on one processor, which saves two wake-ups a call.
	unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)

	takeEnds := isLinuxAtLeast(6, 11)
	next := func() (k *call, open bool) {
		// Where it is safe, this saves a poll for each call.
		if takeEnds {
			if k := c.take(listener); k != nil {
				return k, true
			}
		}
		const forever = -1
		return c.receive(listener, forever)
	}

	var existing existingDirs
	yielded := time.Now()
	for {
		if time.Since(yielded) > yieldInterval {
			runtime.Gosched()
			yielded = time.Now()
		}
		k, open := next()
		switch {
		case !open:
			return
		case k == nil:
		case existing.isMadeAgain(k, r.sent.Load()):
			k.reply(0, errProceed)
		case isWriteCall(k.number):
			r.announce(k)
		default:
			r.handBack(k, m.Listener)
		}
	}
}

func (r *remote) handBack(k *call, wardensListener int) {
	sent := &sentCall{ID: k.id, PID: k.pid, Number: k.number, Arguments: k.arguments}
	if r.setup.Namespaces {
		// The thread has a number in each namespace, from the outermost in.
		numbers := k.field("status", "NSpid")
		innermost, _ := strconv.Atoi(numbers[strings.LastIndexAny(numbers, " \t")+1:])
		sent.PID = uint32(innermost)
	}
	r.link.send(message{Op: opCall, Listener: wardensListener, Call: sent})
}

// announce tells the caller's command of a write, and lets it go on unless that is refused.
func (r *remote) announce(k *call) {
	r.underway.finish(k.pid)
	write, err := k.describeWrite()
	if err != nil {
		k.reply(0, err)
		return
	}
	if k.breaksSeal(write) && r.hooks.Sealed != nil {
		r.hooks.Sealed()
	}
	var done func()
	if k.mayTry(write) {
		k.prepareRename(write, r.setup, &r.raising)
		done, err = r.beforeWrite(k, write)
	}
	switch {
	case err == errCarriedOut:
		k.reply(0, nil)
	case err != nil:
		k.reply(0, err)
	case r.setup.carriesOut(k.number) && !k.view.AllWritable():
		result, err := k.carryOut()
		if done != nil {
			done()
		}
		k.reply(result, err)
	case k.mayTry(write) && k.isInClosedDir(write):
		result, err := k.changeEntry(write)
		if err == errProceed {
			r.underway.add(k, done)
		} else if done != nil {
			done()
		}
		k.reply(result, err)
	default:
		r.underway.add(k, done)
		k.reply(0, errProceed)
	}
}

// mayTry reports whether the policy allows a write. The kernel refuses any other, so nothing need be saved for it.
func (k *call) mayTry(write sandbox.Write) bool {
	mayWrite := func(path string) bool {
		return path != "" && k.policy.Regions.At(path).Writable() && !isDevice(path)
	}
	takesSource := write.Kind == sandbox.Rename || write.Kind == sandbox.Exchange
	return mayWrite(write.Path) && (!takesSource || mayWrite(write.From))
}

func (r *remote) beforeWrite(k *call, write sandbox.Write) (done func(), err error) {
	command := r.commandOf(k.serial, func() proctree.Mark { return proctree.MarkOf(int(k.pid)) })
	if command == nil || command.beforeWrite == nil {
		return nil, unix.EPERM
	}
	if err := command.offerRename(write); err != nil {
		return nil, err
	}
	r.uncoverForGit(k, command, write.Path)
	done, err = command.beforeWrite(write)
	if err != nil && !errors.Is(err, unix.ENOSPC) {
		err = unix.EPERM
	}
	return done, err
}

// underway has the writes that were let through and may not have happened yet. The kernel does not say when one has,
// but it has once its thread makes another call, waits in something else or ends.
type underway struct {
	mu     sync.Mutex
	writes map[uint32]allowedWrite // by thread
	timer  *time.Timer             // not nil while a sweep is due
}

type allowedWrite struct {
	number  uint32
	allowed time.Time
	done    func()
}

const (
	sweepInterval = 10 * time.Millisecond
	// longestCall is how long a thread that is only known to be running is taken to be in the same call.
	longestCall = time.Second
)

func (u *underway) add(k *call, done func()) {
	if done == nil {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.writes == nil {
		u.writes = map[uint32]allowedWrite{}
	}
	u.writes[k.pid] = allowedWrite{number: k.number, allowed: time.Now(), done: done}
	if u.timer == nil {
		u.timer = time.AfterFunc(sweepInterval, u.sweep)
	}
}

// finish ends the last write of a thread that has come back for more.
func (u *underway) finish(thread uint32) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if write, found := u.writes[thread]; found {
		delete(u.writes, thread)
		write.done()
	}
}

// sweep ends the writes that are over, and comes back for the others.
func (u *underway) sweep() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for thread, write := range u.writes {
		if write.isOver(thread) {
			delete(u.writes, thread)
			write.done()
		}
	}
	if u.timer != nil {
		u.timer.Stop()
		u.timer = nil
	}
	if len(u.writes) > 0 {
		u.timer = time.AfterFunc(sweepInterval, u.sweep)
	}
}

func (w allowedWrite) isOver(thread uint32) bool {
	// This starts with the number of the call that the thread waits in. It is empty if the thread has ended.
	state, _, _ := strings.Cut(readSetting("/proc/"+strconv.Itoa(int(thread))+"/syscall"), " ")
	if state == "running" {
		return time.Since(w.allowed) > longestCall
	}
	return state != strconv.Itoa(int(w.number))
}
