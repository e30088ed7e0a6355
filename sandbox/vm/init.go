//go:build linux && (amd64 || arm64)

package vm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"
)

const (
	initPath   = "/exarch-init"
	modulesDir = "/modules"
	// The host's root is offered twice. The second is read-only, and may be cached.
	filesTag, systemTag = "files", "system"
	// failurePrefix marks the line on the console that says why the guest gave up.
	failurePrefix = "exarch-init: "
)

// Main turns this process into a virtual machine's first if it was started as
// one, and then never returns. Call it first in main, or in TestMain.
func Main() {
	if os.Getpid() != 1 || os.Args[0] != initPath {
		return
	}
	if err := runGuest(); err != nil {
		fmt.Println(failurePrefix + err.Error())
		unix.IoctlSetInt(unix.Stdout, unix.TCSBRK, 1) // lets the line out before the kernel stops
		os.Exit(1)
	}
	os.Exit(0)
}

// runGuest serves the host until that hangs up.
func runGuest() error {
	g := &guest{clock: newClock()}
	port, err := prepareGuest()
	if err != nil {
		return err
	}
	if _, err := port.Write([]byte{greeting}); err != nil {
		return err
	}
	g.mux, _ = yamux.Server(port, muxConfig())
	serve(g.mux, g.handle)
	return nil
}

// prepareGuest leaves this process as the host's user, among the host's files. It returns the port to the host.
func prepareGuest() (*os.File, error) {
	modules, _ := filepath.Glob(modulesDir + "/*")
	for _, module := range modules {
		if err := loadModule(module); err != nil {
			return nil, fmt.Errorf("loading %s: %w", filepath.Base(module), err)
		}
	}
	if err := mountRoot(); err != nil {
		return nil, err
	}
	port, err := openPort()
	if err != nil {
		return nil, err
	}
	// A kernel without these settings does not restrict user namespaces.
	os.WriteFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", []byte("0"), 0)
	os.WriteFile("/proc/sys/kernel/apparmor_restrict_unprivileged_unconfined", []byte("0"), 0)
	const maxFiles = 1 << 16
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: maxFiles, Max: maxFiles}); err != nil {
		return nil, err
	}
	return port, becomeHostsUser()
}

func becomeHostsUser() error {
	// The kernel passes on what it does not know of its command line as the environment.
	uid, err := strconv.Atoi(os.Getenv("exarch_uid"))
	if err != nil {
		return err
	}
	gid, err := strconv.Atoi(os.Getenv("exarch_gid"))
	if err != nil {
		return err
	}
	if err := syscall.Setgid(gid); err != nil {
		return err
	}
	if err := syscall.Setuid(uid); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0) // or it could not map the warden's identity
}

func loadModule(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	flags := 0
	if filepath.Ext(path) != ".ko" {
		flags = unix.MODULE_INIT_COMPRESSED_FILE
	}
	return unix.FinitModule(int(file.Fd()), "", flags)
}

// A mount is the arguments of one call to mount(2).
type mount struct {
	source, target, kind string
	flags                uintptr
	options              string
}

// guestMounts lists what makes up the guest's file system, below /files.
func guestMounts() []mount {
	const over9P = "trans=virtio,version=9p2000.L,msize=512000,access=client,"
	const safely = unix.MS_NOSUID | unix.MS_NODEV
	mounts := []mount{
		// Files are not cached, so that each side sees the other's changes at once.
		{source: filesTag, target: "/files", kind: "9p", flags: safely, options: over9P + "cache=mmap"},
		// The system's are, or no program would start quickly.
		{
			source:  systemTag,
			target:  "/system",
			kind:    "9p",
			flags:   safely | unix.MS_RDONLY,
			options: over9P + "cache=loose",
		},
		{source: "proc", target: "/files/proc", kind: "proc"},
		{source: "sysfs", target: "/files/sys", kind: "sysfs"},
		{source: "devtmpfs", target: "/files/dev", kind: "devtmpfs"},
		{source: "devpts", target: "/files/dev/pts", kind: "devpts"},
		{source: "tmpfs", target: "/files/dev/shm", kind: "tmpfs"},
	}
	for _, dir := range filepath.SplitList(os.Getenv("exarch_cached")) {
		mounts = append(mounts, mount{source: "/system" + dir, target: "/files" + dir, flags: unix.MS_BIND})
	}
	return mounts
}

// mountRoot makes the host's files this process's root.
func mountRoot() error {
	for _, m := range guestMounts() {
		os.Mkdir(m.target, 0o755)
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mounting %s: %w; the kernel needs virtio and 9P, built in or as modules", m.source, err)
		}
	}
	for name, target := range map[string]string{"fd": "fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"} {
		os.Symlink("/proc/self/"+target, "/files/dev/"+name)
	}

	if err := os.Chdir("/files"); err != nil {
		return err
	}
	if err := unix.Mount(".", "/", "", unix.MS_MOVE, ""); err != nil {
		return err
	}
	if err := unix.Chroot("."); err != nil {
		return err
	}
	return os.Chdir("/")
}

// openPort waits for the serial port to the host to appear, and opens it.
func openPort() (*os.File, error) {
	deadline := time.Now().Add(20 * time.Second)
	for time.Now().Before(deadline) {
		if ports, _ := filepath.Glob("/dev/vport*p1"); len(ports) > 0 {
			return os.OpenFile(ports[0], os.O_RDWR, 0)
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil, errors.New("no serial port appeared; the kernel needs virtio_console")
}
