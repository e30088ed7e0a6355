//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
)

// A job is one command.
type job struct {
	message
	files  []int
	pid    int
	killed chan struct{} // made when it is to be killed, and closed when it has been
}

// submit books a job and hands it to its cell, which it makes if the job brings the policy.
func (w *warden) submit(j *job) {
	if !j.Program.SameEnv {
		w.lastEnv = j.Program.Env
	}
	j.Program.Env = slices.Concat(w.lastEnv, j.Program.ProxyEnv)

	w.mu.Lock()
	w.jobs[j.ID] = j
	w.received++
	w.mu.Unlock()
	for _, id := range j.Drop {
		w.cells[id].submit(nil)
		delete(w.cells, id)
	}
	if j.Policy != nil {
		w.cells[j.Cell] = newCell(w, j.Cell, j.Policy)
	}
	if j.lostFiles {
		go w.refuse(j, unix.EMFILE)
		return
	}
	w.cells[j.Cell].submit(j)
}

// start forks a job's program from the calling thread. Null is a descriptor of the null device.
func (w *warden) start(j *job, null int) {
	if err := w.fork(j, j.streams(null)); err != nil {
		w.refuse(j, err)
		return
	}
	closeAll(j.files)
	wake(w.forked)
}

// streams returns the descriptors that are to be the program's standard input, output and error.
func (j *job) streams(null int) []uintptr {
	var streams []uintptr
	files := j.files
	for _, sent := range j.Program.Streams {
		if sent {
			streams = append(streams, uintptr(files[0]))
			files = files[1:]
		} else {
			streams = append(streams, uintptr(null))
		}
	}
	return streams
}

func (w *warden) fork(j *job, streams []uintptr) (err error) {
	attributes := &syscall.ProcAttr{
		Dir:   j.Program.Dir,
		Env:   j.Program.Env,
		Files: streams,
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}
	w.forking.Lock()
	defer w.forking.Unlock()
	var pid int
	j.Mark.Apply(func() { pid, err = syscall.ForkExec(j.Program.Path, j.Program.Argv, attributes) })
	if err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	j.pid = pid
	w.children[pid] = j
	if j.killed != nil { // the order to kill it came before it had started
		go j.kill()
	}
	return nil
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

// kill ends a job and all that it started, or has that done as soon as it starts.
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
	hostKnows := true // the host has been told that no process is left
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			if !hostKnows {
				w.finish(nil, message{Op: opIdle})
			}
			hostKnows = true
			<-w.forked
			continue
		}

		hostKnows = false
		j, killed := w.takeChild(pid)
		if killed != nil {
			go func() {
				<-killed // so that its descendants are gone too
				w.finish(j, message{Status: status})
			}()
		} else if j != nil {
			hostKnows = w.finish(j, message{Status: status})
		}
	}
}

// takeChild returns the job of a process that has ended, or nil for an orphan, and its killed channel.
func (w *warden) takeChild(pid int) (j *job, killed chan struct{}) {
	w.forking.Lock() // the child may have ended before it was booked
	defer w.forking.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	j = w.children[pid]
	if j == nil {
		return nil, nil
	}
	delete(w.children, pid)
	return j, j.killed
}

// finish sends a job's answer, or with no job a bare message, and says in it whether any process is left.
func (w *warden) finish(j *job, m message) (idle bool) {
	w.mu.Lock()
	if j != nil {
		m.ID = j.ID
		delete(w.jobs, j.ID)
	}
	m.Started = w.received
	m.Idle = len(w.jobs) == 0 && !hasChildren()
	w.mu.Unlock()
	w.link.send(m)
	return m.Idle
}

func hasChildren() bool {
	const onlyLook = unix.WEXITED | unix.WNOHANG | unix.WNOWAIT | unix.WALL
	return unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), onlyLook, nil) != unix.ECHILD
}
