//go:build linux && (amd64 || arm64)

package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/warden"
)

const (
	bootTimeout   = 3 * time.Minute
	defaultMemory = 4096 // MiB
	maxProcessors = 8
	kvm           = "/dev/kvm"
)

// A Machine is a running QEMU.
type Machine struct {
	options Options
	jail    sandbox.Backend // which confines QEMU
	booted  chan struct{}   // closed when the next three fields are set
	mux     *yamux.Session
	summary string
	err     error

	stop     context.CancelFunc
	running  sync.WaitGroup
	lastID   atomic.Uint64 // of a session or a job
	sessions sync.Map      // *session by number
}

// Start returns a back end at once, with a machine of its own that boots in the background.
func Start(options Options, hooks sandbox.Hooks) sandbox.Backend {
	m := Boot(options)
	return soleSession{Backend: m.Session(hooks), machine: m}
}

// A soleSession is a session whose machine ends with it.
type soleSession struct {
	sandbox.Backend
	machine *Machine
}

// Close ends QEMU first, so that it does not depend on the guest to end its programs.
func (s soleSession) Close() error {
	err := s.machine.Close()
	return errors.Join(err, s.Backend.Close())
}

// Boot starts a machine in the background.
func Boot(options Options) *Machine {
	ctx, stop := context.WithCancel(context.Background())
	m := &Machine{options: options, jail: warden.Start(warden.Options{}), booted: make(chan struct{}), stop: stop}
	go func() {
		defer close(m.booted)
		m.err = m.boot(ctx)
		if m.err != nil {
			stop()
		}
	}()
	return m
}

// Close ends QEMU.
func (m *Machine) Close() error {
	m.stop()
	<-m.booted
	m.running.Wait()
	m.jail.Level() // waits for it to have started
	return m.jail.Close()
}

// boot starts QEMU, and returns when the guest is ready.
func (m *Machine) boot(ctx context.Context) error {
	target := hostTarget()
	program, err := exec.LookPath(target.program)
	if err != nil {
		return fmt.Errorf(
			"%s is not on PATH; install QEMU, as with `sudo apt install %s`", target.program, target.debianPackage)
	}
	kernel, err := findKernel(m.options.Kernel)
	if err != nil {
		return err
	}
	if _, err := m.jail.Level(); err != nil {
		return fmt.Errorf("QEMU cannot be kept to the grant: %w", err)
	}
	reach, err := m.options.Reach()
	if err != nil {
		return err
	}

	// QEMU reads the archive before any program runs that could change it.
	dir, err := os.MkdirTemp(reach.Scratch, "vm-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	q := qemu{
		program:     grant.RealPath(program),
		kernel:      grant.RealPath(kernel),
		initrd:      filepath.Join(dir, "initrd"),
		memory:      cmp.Or(m.options.Memory, defaultMemory),
		accelerated: !m.options.Emulate && unix.Access(kvm, unix.R_OK|unix.W_OK) == nil,
		reach:       reach,
	}
	if err := writeInitrd(q.initrd, kernel); err != nil {
		return fmt.Errorf("making the machine's first file system: %w", err)
	}

	m.summary = "an emulated QEMU machine with " + filepath.Base(kernel)
	if q.accelerated {
		m.summary = "a QEMU machine on KVM with " + filepath.Base(kernel)
	}
	return m.run(ctx, q.policy(), sandbox.Command{Path: q.program, Dir: "/", Argv: q.argv()})
}

// run starts QEMU with the guest's serial port as its input, and waits for the guest to greet.
func (m *Machine) run(ctx context.Context, policy *sandbox.Policy, cmd sandbox.Command) error {
	port, theirs, err := newPort()
	if err != nil {
		return err
	}
	console := tailbuf.NewWithHead(consoleSize, 0)
	cmd.Stdin = theirs
	cmd.Stdout = console
	cmd.Stderr = console
	var failure error
	m.running.Go(func() {
		_, failure = m.jail.Run(ctx, policy, cmd)
		theirs.Close()
		port.Close()
	})

	port.SetReadDeadline(time.Now().Add(bootTimeout))
	if _, err := port.Read(make([]byte, 1)); err != nil {
		m.stop()
		m.running.Wait()
		if os.IsTimeout(err) {
			failure = fmt.Errorf("it took more than %v", bootTimeout)
		}
		if failure == nil {
			failure = reasonIn(console.String())
		}
		return fmt.Errorf("the virtual machine did not start: %w", failure)
	}
	port.SetReadDeadline(time.Time{})
	m.mux, _ = yamux.Client(port, muxConfig())
	go serve(m.mux, m.handle)
	return nil
}

// newPort returns the two ends of the serial port: ours, and QEMU's.
func newPort() (ours net.Conn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(pair[0]), "port")
	defer file.Close()
	theirs = os.NewFile(uintptr(pair[1]), "port")
	ours, err = net.FileConn(file)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// handle passes one of the guest's requests to its session.
func (m *Machine) handle(r request, s *stream) {
	found, ok := m.sessions.Load(r.Session)
	if !ok {
		s.Close()
		return
	}
	found.(*session).handle(r, s)
}

// consoleSize is how much is kept from the start of what QEMU and the guest's kernel print.
const consoleSize = 8 << 10

// reasonIn returns the guest's own line on why it gave up, or else the start of the console's text.
func reasonIn(console string) error {
	const maxReason = 600
	if _, rest, ok := strings.Cut(console, failurePrefix); ok {
		console, _, _ = strings.Cut(rest, "\n")
	}
	words := strings.Fields(console[:min(len(console), maxReason)])
	if len(words) == 0 {
		return errors.New("QEMU ended without a word")
	}
	return errors.New(strings.Join(words, " "))
}
