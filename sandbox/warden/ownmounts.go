//go:build linux && (amd64 || arm64)

package warden

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/sandbox"
)

// This file lets a whole process see an overlay, so that all of its code finds the same files as its programs do.
//
// The process starts in a user and a mount namespace of its own, with the capabilities to mount. It first leaves those
// with a helper, the mounter, and starts again without them. A process with threads has no other way to be rid of
// them, and its children would inherit them. The mounter mounts one overlay when asked, and ends.

const (
	starterName = "exarch-starter"
	mounterName = "exarch-mounter"
	// mounterVariable has the descriptor of the socket to the mounter, and the mounter's process ID.
	mounterVariable = "EXARCH_MOUNTER"
)

// A mounter is the helper, as the process that it serves knows it.
type mounter struct {
	socket *os.File
	pid    int
}

// ownMounter is nil unless this process was started by way of WithOwnMounts, and has not yet used it.
var ownMounter atomic.Pointer[mounter]

// WithOwnMounts returns a command like one that starts this program, whose process can call [MountForSelf].
// It has no streams yet. It does not start where there are no user namespaces.
func WithOwnMounts(plain *exec.Cmd) *exec.Cmd {
	attr := syscall.SysProcAttr{}
	if plain.SysProcAttr != nil {
		attr = *plain.SysProcAttr
	}
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	attr.UidMappings = identityMap("uid_map", os.Geteuid())
	attr.GidMappings = identityMap("gid_map", os.Getegid())
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER}
	return &exec.Cmd{
		Path:        plain.Path,
		Args:        slices.Concat([]string{starterName, plain.Path}, plain.Args),
		Env:         plain.Env,
		Dir:         plain.Dir,
		SysProcAttr: &attr,
	}
}

// CanMountForSelf reports whether MountForSelf is worth trying.
func CanMountForSelf() bool { return ownMounter.Load() != nil }

// MountForSelf mounts an overlay for this process and all that it starts from now on. It works once, and for good.
func MountForSelf(overlay *sandbox.Overlay) error {
	m := ownMounter.Swap(nil)
	if m == nil {
		return errors.New("this process has no mount namespace of its own")
	}
	defer unix.Wait4(m.pid, nil, 0, nil)
	defer m.socket.Close()
	if err := gob.NewEncoder(m.socket).Encode(overlay); err != nil {
		return err
	}
	var failure string
	if err := gob.NewDecoder(m.socket).Decode(&failure); err != nil {
		return fmt.Errorf("the helper that mounts has ended: %w", err)
	}
	if failure != "" {
		return errors.New(failure)
	}
	return nil
}

// prepareOwnMounts takes this process's part in the above, if it has any.
func prepareOwnMounts() {
	switch {
	case len(os.Args) > 2 && os.Args[0] == starterName:
		err := startAgain(os.Args[1], os.Args[2:])
		fmt.Fprintln(os.Stderr, "exarch: cannot start in a mount namespace:", err)
		os.Exit(1)
	case len(os.Args) == 1 && os.Args[0] == mounterName:
		unix.CloseRange(linkDescriptor+1, math.MaxUint32, 0)
		serveMount(os.NewFile(linkDescriptor, mounterName))
		syscall.Exit(0)
	}
	var socket, pid int
	if _, err := fmt.Sscan(os.Getenv(mounterVariable), &socket, &pid); err == nil {
		os.Unsetenv(mounterVariable)
		unix.CloseOnExec(socket)
		ownMounter.Store(&mounter{socket: os.NewFile(uintptr(socket), mounterName), pid: pid})
	}
}

// startAgain starts the mounter, and then a program in this process's place. It returns only if it fails.
func startAgain(program string, args []string) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	files := []*os.File{os.Stdin, os.Stdout, os.Stderr, linkDescriptor: os.NewFile(uintptr(pair[1]), mounterName)}
	helper, err := os.StartProcess("/proc/self/exe", []string{mounterName}, &os.ProcAttr{Dir: "/", Files: files})
	if err != nil {
		return err
	}
	if _, err := unix.FcntlInt(uintptr(pair[0]), unix.F_SETFD, 0); err != nil {
		return err
	}
	// Capabilities belong to a thread, and the new program gets those of the one that starts it.
	runtime.LockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Inheritable = 0 // which takes the ambient ones too
	if err := unix.Capset(&header, &sets[0]); err != nil {
		return err
	}
	os.Setenv(mounterVariable, fmt.Sprint(pair[0], helper.Pid))
	return syscall.Exec(program, args, os.Environ())
}

// serveMount mounts the overlay that is asked for, if any is, and answers with the error's text.
func serveMount(socket io.ReadWriter) {
	var overlay sandbox.Overlay
	if gob.NewDecoder(socket).Decode(&overlay) != nil {
		return
	}
	failure := ""
	if err := mountOverlay(&overlay); err != nil {
		failure = err.Error()
	}
	gob.NewEncoder(socket).Encode(failure)
}
