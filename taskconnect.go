package exarch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/control"
	"github.com/exarch-go/exarch/internal/pause"
	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
)

// This file finds, starts and ends the process that hosts a task.

// hostProcessName is the first argument of a host. The others are the task's folder and exarch's version.
const hostProcessName = "exarch-task"

// The calls that every host answers.
const (
	callHold  = "hold"  // keeps the host until the caller goes away
	callWake  = "wake"  // says that the inbox has a letter
	callLeave = "leave" // ends an idle host
	callStop  = "stop"  // ends any host
)

// refusedAsActive is the kind of error with which a host at work answers callLeave.
const refusedAsActive = "active"

const (
	// hostPatience is how long a host may take to end before it is killed.
	hostPatience = 20 * time.Second
	// leasePatience is how long a task is waited for while another process has it, and does not host it.
	leasePatience = 30 * time.Second
)

// A hostGreeting is what a host says on its standard output, once it has started or failed to.
type hostGreeting struct {
	Error  string `json:"error,omitempty"`
	Held   bool   `json:"held,omitempty"`
	Landed bool   `json:"landed,omitempty"`
}

// connect makes sure that a task has a host, which stays until release is called or it is told to end.
// A task that was killed goes on with its work then.
func (t *Tasks) connect(ctx context.Context, folder tasks.Folder) (release func(), err error) {
	if !initWasCalled.Load() {
		return nil, errNoInit
	}
	for deadline := time.Now().Add(leasePatience); time.Now().Before(deadline); {
		if folder.IsHeld() {
			release, err = hold(ctx, folder)
		} else {
			release, err = t.launch(ctx, folder)
		}
		if !errors.Is(err, control.ErrGone) && !errors.Is(err, state.ErrHeld) {
			return release, err
		}
		if err := pause.For(ctx, taskPoll); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the task is being landed or dropped; try again when that has finished")
}

// hold keeps a host that is running from ending for want of work.
func hold(ctx context.Context, folder tasks.Folder) (release func(), err error) {
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	outcome := make(chan error, 2)
	go func() {
		outcome <- control.Stream(holding, folder.Socket(), callHold, nil, func(bool) { outcome <- nil })
	}()
	select {
	case err = <-outcome:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		release()
	}
	return release, err
}

// launch starts a host, and waits until it has the task. It holds the host as connect does.
func (t *Tasks) launch(ctx context.Context, folder tasks.Folder) (release func(), err error) {
	host, err := t.spawn(ctx, folder)
	if err != nil {
		return nil, err
	}
	if err := host.begin(ctx); err != nil {
		host.release()
		return nil, err
	}
	return sync.OnceFunc(host.release), nil
}

// A spawnedHost is a process that has been started, and touches no task until begin is called.
type spawnedHost struct {
	folder  tasks.Folder
	process *exec.Cmd
	input   io.WriteCloser
	output  io.ReadCloser
}

// spawn starts a process for a task whose request has been stored. The caller must release it.
func (t *Tasks) spawn(ctx context.Context, folder tasks.Folder) (*spawnedHost, error) {
	log, err := os.OpenFile(folder.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errTaskDropped
	}
	if err != nil {
		return nil, err
	}
	defer log.Close()
	commands, err := t.hostCommands(ctx, folder)
	if err != nil {
		return nil, err
	}
	host := &spawnedHost{folder: folder}
	if err := host.startFirst(commands, log); err != nil {
		return nil, fmt.Errorf("cannot start the task's process: %w", err)
	}
	return host, nil
}

// release lets the host end once it has no work. One that has not begun ends at once.
func (h *spawnedHost) release() {
	h.input.Close()
	go h.process.Wait()
}

// begin waits until the host has the task.
func (h *spawnedHost) begin(ctx context.Context) error {
	io.WriteString(h.input, "\n") // if it has ended, there is no greeting either
	stop := context.AfterFunc(ctx, func() { h.output.Close() })
	defer stop()
	var greeting hostGreeting
	err := json.NewDecoder(h.output).Decode(&greeting)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("the task's process ended as it started; %s may say why", h.folder.LogFile())
	case greeting.Held:
		return state.ErrHeld
	case greeting.Landed:
		return ErrTaskLanded
	case greeting.Error != "":
		return errors.New(greeting.Error)
	}
	return nil
}

// hostCommands returns the ways to start a task's host, the best first.
func (t *Tasks) hostCommands(ctx context.Context, folder tasks.Folder) ([]*exec.Cmd, error) {
	host, err := proctree.Self(hostProcessName, folder.Private, t.setup.options.Version)
	if err != nil {
		return nil, err
	}
	setup, err := t.setupFor(ctx, folder)
	if err != nil {
		return nil, err
	}
	host.Env = t.setup.options.Env
	return setup.inner.HostCommands(ctx, folder, host), nil
}

// startFirst starts the first of some commands that will, with pipes for its input and output.
func (h *spawnedHost) startFirst(commands []*exec.Cmd, log *os.File) (err error) {
	for _, h.process = range commands {
		var inErr, outErr error
		h.process.Stderr = log
		h.input, inErr = h.process.StdinPipe()
		h.output, outErr = h.process.StdoutPipe()
		if err := errors.Join(inErr, outErr); err != nil {
			return err
		}
		err = h.process.Start()
		if err == nil {
			break
		}
	}
	return err
}

// seize takes a task's lease. It asks a host that has it to end with callLeave or callStop, and waits for anyone else.
func (t *Tasks) seize(ctx context.Context, folder tasks.Folder, method string) (*state.Lease, error) {
	for {
		if !folder.IsHeld() {
			lease, err := folder.Acquire(ctx)
			if errors.Is(err, fs.ErrNotExist) {
				return nil, errTaskDropped
			}
			if err == nil {
				settleKilled(folder, method)
				return lease, nil
			}
			if !errors.Is(err, state.ErrHeld) {
				return nil, err
			}
		}
		if err := dismiss(ctx, folder, method); err != nil {
			return nil, err
		}
		if err := pause.For(ctx, taskPoll/4); err != nil {
			return nil, err
		}
	}
}

// settleKilled stores that a task has no host any more, since it would seem to have one while its lease is held.
func settleKilled(folder tasks.Folder, method string) {
	status, err := folder.Stored()
	if err != nil || (status.Process == 0 && !status.Killed) {
		return
	}
	status.LoseHost()
	if status.Killed && method == callStop {
		status.Interrupt()
	}
	folder.Save(status) // on a full disk, dropping the task must still work
}

// dismiss asks a task's host, if it has one, to end. One that does not end in time is killed.
func dismiss(ctx context.Context, folder tasks.Folder, method string) error {
	limited, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	// The call lasts until the host has closed its socket.
	_, err := control.Call[struct{}](limited, folder.Socket(), method, nil)
	if refusal, ok := errors.AsType[*control.Error](err); ok && refusal.Kind == refusedAsActive {
		return ErrTaskActive
	}
	if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
		return context.Cause(ctx)
	}

	// It has the connection still, so the process is still the one that the status names.
	status, err := folder.Stored()
	if err != nil || status.Process == 0 {
		return err
	}
	if method == callLeave && status.State.IsActive() {
		return ErrTaskActive
	}
	if process, err := os.FindProcess(status.Process); err == nil {
		process.Kill()
	}
	return nil
}
