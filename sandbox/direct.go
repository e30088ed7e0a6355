package sandbox

import (
	"cmp"
	"context"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/term"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Direct starts programs with the user's own authority, whatever the policy.
// As a back end it is the user's word that some other wall exists.
type Direct struct{}

// External is the name of [Direct] as a back end, as --sandbox spells it.
const External = "external"

// Level says that nothing is enforced.
func (Direct) Level() (Level, error) {
	return Level{
		Name:    External,
		Summary: "no sandbox of exarch's own: only what ral itself does is checked",
		Gaps: []string{
			"programs can read, write, run and reach whatever you can, unless the wall around exarch stops them",
		},
	}, nil
}

// Run leaves a program that is handed a terminal in the foreground, so that it
// can use it. Any other gets a session of its own, where no prompt can reach the user.
func (Direct) Run(ctx context.Context, _ *Policy, cmd Command) (world.Exit, error) {
	streams, err := OpenStreams(cmd)
	if err != nil {
		return world.Exit{}, err
	}
	defer streams.Drain(ctx)

	ownSession := !slices.ContainsFunc(streams.Files[:], isTerminal) || cmd.Grouped != nil
	mark := cmp.Or(proctree.Mark(cmd.Mark), proctree.NewMark())
	process, err := start(cmd, streams.Files, mark, ownSession)
	streams.Started()
	if err != nil {
		return world.Exit{}, err
	}
	if cmd.Grouped != nil {
		cmd.Grouped(process.Pid)
	}
	if cmd.Started != nil {
		cmd.Started(process.Pid)
	}

	pid := process.Pid
	killed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		proctree.Kill(pid, mark)
		close(killed)
	})
	state, err := process.Wait()
	if cancelled := !stop(); cancelled {
		<-killed
	} else if cmd.NoSurvivors {
		proctree.Kill(pid, mark)
	}
	if err != nil {
		return world.Exit{}, err
	}
	return ExitOf(state.Sys().(syscall.WaitStatus)), nil
}

func isTerminal(file *os.File) bool { return file != nil && term.IsTerminal(int(file.Fd())) }

// Detach starts a program that outlives this one, with null streams.
func (Direct) Detach(cmd Command) (pid int, err error) {
	// A mark of its own keeps it from being killed with whatever started this process.
	process, err := start(cmd, [3]*os.File{}, proctree.NewMark(), true)
	if err != nil {
		return 0, err
	}
	pid = process.Pid
	go process.Wait()
	return pid, nil
}

// Lingering is false, since Direct does not follow what programs leave behind.
func (Direct) Lingering() bool { return false }

// Dial connects to the machine's own loopback interface.
func (Direct) Dial(ctx context.Context, port int) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", "localhost:"+strconv.Itoa(port))
}

// Close does nothing.
func (Direct) Close() error { return nil }

// start starts a program that bears a mark. A nil file is the null device.
func start(cmd Command, files [3]*os.File, mark proctree.Mark, ownSession bool) (process *os.Process, err error) {
	for i, file := range files {
		if file == nil {
			null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
			if err != nil {
				return nil, err
			}
			defer null.Close()
			files[i] = null
		}
	}
	attributes := &os.ProcAttr{
		Dir:   cmd.Dir,
		Env:   append([]string{}, cmd.Env...), // nil would mean this process's
		Files: files[:],
		Sys:   proctree.Attributes(ownSession),
	}
	mark.Apply(func() { process, err = os.StartProcess(cmd.Path, cmd.Argv, attributes) })
	return process, err
}

// ExitOf turns a wait status into an exit code, as a shell does.
func ExitOf(status syscall.WaitStatus) world.Exit {
	if status.Signaled() {
		return world.Exit{Code: 128 + int(status.Signal()), Signal: int(status.Signal())}
	}
	return world.Exit{Code: status.ExitStatus()}
}
