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
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/warden"
)

const (
	bootTime      = 3 * time.Minute
	defaultMemory = 4096
	kvm           = "/dev/kvm"
)

// A Machine is a running QEMU.
type Machine struct {
	options Options
	jail    sandbox.Backend // which confines QEMU
	booted  chan struct{}
	mux     *yamux.Session
	summary string
	err     error

	stop     context.CancelFunc
	running  sync.WaitGroup
	lastID   atomic.Uint64
	sessions sync.Map // *session by number
}

// Start returns a back end at once, with a machine of its own that boots in the background.
func Start(options Options, hooks sandbox.Hooks) sandbox.Backend {
	m := Boot(options)
	return sole{m.Session(hooks), m}
}

type sole struct {
	sandbox.Backend
	machine *Machine
}

// Close takes no word of the guest's for it that its programs have ended.
func (s sole) Close() error { return errors.Join(s.machine.Close(), s.Backend.Close()) }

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
	m.jail.Level()
	return m.jail.Close()
}

// A target is what differs between processors.
type target struct{ qemu, debian, machine, console string }

func hostTarget() target {
	if runtime.GOARCH == "arm64" {
		return target{"qemu-system-aarch64", "qemu-system-arm", "virt,gic-version=max", "ttyAMA0"}
	}
	return target{"qemu-system-x86_64", "qemu-system-x86", "q35,sata=off,smbus=off", "ttyS0"}
}

func (m *Machine) boot(ctx context.Context) error {
	qemu, err := exec.LookPath(hostTarget().qemu)
	if err != nil {
		return fmt.Errorf("%s is not on PATH; install QEMU, as with `sudo apt install %s`", hostTarget().qemu, hostTarget().debian)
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
	initrd, err := os.Create(dir + "/initrd")
	if err != nil {
		return err
	}
	if err := cmp.Or(writeInitrd(initrd, kernel), initrd.Close()); err != nil {
		return fmt.Errorf("making the machine's first file system: %w", err)
	}
	accelerated := !m.options.Emulate && unix.Access(kvm, unix.R_OK|unix.W_OK) == nil
	m.summary = "an emulated QEMU machine with " + filepath.Base(kernel)
	if accelerated {
		m.summary = "a QEMU machine on KVM with " + filepath.Base(kernel)
	}
	qemu = grant.RealPath(qemu)
	kernel = grant.RealPath(kernel)
	return m.run(ctx, jailPolicy(reach, qemu, kernel, accelerated),
		sandbox.Command{
			Path: qemu,
			Dir:  "/",
			Argv: append([]string{qemu}, m.arguments(reach, kernel, initrd.Name(), accelerated)...),
		})
}

func (m *Machine) arguments(reach sandbox.Reach, kernel, initrd string, accelerated bool) []string {
	accelerator, processor := "tcg", "max"
	if accelerated {
		accelerator, processor = "kvm", "host"
	}
	var cached []string
	for _, dir := range []string{"/usr", "/nix/store"} {
		writable := func(r grant.Region) bool { return r.Write != grant.Deny }
		if _, err := os.Stat(dir); err == nil && grant.RealPath(dir) == dir && !slices.ContainsFunc(append(reach.Regions.Below(dir), reach.Regions.At(dir)), writable) {
			cached = append(cached, dir)
		}
	}
	const share = "local,path=/,security_model=none,multidevs=remap,mount_tag="
	return []string{"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none",
		"-machine", hostTarget().machine, "-accel", accelerator, "-cpu", processor,
		"-smp", strconv.Itoa(min(runtime.NumCPU(), 8)), "-m", strconv.Itoa(cmp.Or(m.options.Memory, defaultMemory)),
		"-kernel", kernel, "-initrd", initrd,
		"-append", fmt.Sprintf("console=%s quiet panic=-1 rdinit=%s exarch_uid=%d exarch_gid=%d exarch_cached=%s",
			hostTarget().console, initPath, os.Geteuid(), os.Getegid(), strings.Join(cached, ":")),
		"-serial", "file:/dev/stdout", "-chardev", "socket,id=host,fd=0", "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=host,nr=1",
		"-virtfs", share + filesTag, "-virtfs", share + systemTag + ",readonly=on"}
}

// jailPolicy lets QEMU use what the session's programs may ever use, and its own files.
func jailPolicy(reach sandbox.Reach, qemu, kernel string, accelerated bool) *sandbox.Policy {
	regions := slices.Clone(reach.Regions)
	own := grant.Regions{{Path: qemu, Read: grant.Allow}, {Path: kernel, Read: grant.Allow}}
	if accelerated {
		own = append(own, grant.Region{Path: kvm, Read: grant.Allow, Write: grant.Allow})
	}
	for _, region := range own {
		if at := reach.Regions.At(region.Path); at.Read < region.Read || at.Write < region.Write {
			regions = append(slices.DeleteFunc(regions, func(r grant.Region) bool { return r.Path == region.Path }), region)
		}
	}
	for i := range regions {
		regions[i].Exec = regions[i].Read
		if regions[i].Write == grant.Ask {
			regions[i].Write = grant.Allow
		}
	}
	return &sandbox.Policy{Regions: regions, ListAll: true}
}

// run starts QEMU with the guest's serial port as its input, and waits for the guest to greet.
func (m *Machine) run(ctx context.Context, policy *sandbox.Policy, cmd sandbox.Command) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours := os.NewFile(uintptr(pair[0]), "port")
	theirs := os.NewFile(uintptr(pair[1]), "port")
	port, err := net.FileConn(ours)
	ours.Close()
	if err != nil {
		theirs.Close()
		return err
	}
	console := &console{}
	cmd.Stdin = theirs
	cmd.Stdout = console
	cmd.Stderr = console
	var failure error
	m.running.Go(func() {
		_, failure = m.jail.Run(ctx, policy, cmd)
		theirs.Close()
		port.Close()
	})
	port.SetReadDeadline(time.Now().Add(bootTime))
	if _, err := port.Read(make([]byte, 1)); err != nil {
		m.stop()
		m.running.Wait()
		if os.IsTimeout(err) {
			failure = fmt.Errorf("it took more than %v", bootTime)
		}
		return fmt.Errorf("the virtual machine did not start: %w", cmp.Or(failure, console.reason()))
	}
	port.SetReadDeadline(time.Time{})
	m.mux, _ = yamux.Client(port, muxConfig())
	go serve(m.mux, func(r request, s *stream) {
		if found, ok := m.sessions.Load(r.Session); ok {
			found.(*session).handle(r, s)
		} else {
			s.Close()
		}
	})
	return nil
}

// A console keeps the first of what QEMU and the guest's kernel print.
type console struct{ text []byte }

func (c *console) Write(p []byte) (int, error) {
	c.text = append(c.text, p[:min(len(p), 8<<10-len(c.text))]...)
	return len(p), nil
}

func (c *console) reason() error {
	text := string(c.text)
	if _, rest, ok := strings.Cut(text, failurePrefix); ok {
		text, _, _ = strings.Cut(rest, "\n")
	}
	return errors.New(cmp.Or(strings.Join(strings.Fields(text[:min(len(text), 600)]), " "), "QEMU ended without a word"))
}
