//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
)

// launch starts a warden as a child of this process, and tells launched of it, unless that is nil.
func (s setup) launch(launched func(pid int)) (conn *net.UnixConn, wait func() error, err error) {
	pair, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "warden")
	defer theirs.Close()
	ours, err := connOf(pair[0])
	if err != nil {
		return nil, nil, err
	}
	process, err := startProcess(s, theirs)
	if err != nil {
		ours.Close()
		return nil, nil, err
	}
	if launched != nil {
		launched(process.Pid)
	}
	return ours.(*net.UnixConn), func() error { return await(process) }, nil
}

// Serve runs a warden with namespaces for the back end at the other end of conn, until that hangs up.
func Serve(conn *net.UnixConn, openNetwork bool) error {
	socket, err := conn.File()
	conn.Close()
	if err != nil {
		return err
	}
	process, err := startProcess(setup{Namespaces: true, OpenNetwork: openNetwork}, socket)
	socket.Close()
	if err != nil {
		return explainNamespaces(err)
	}
	return await(process)
}

func await(process *os.Process) error {
	state, err := process.Wait()
	if err == nil && !state.Success() {
		err = fmt.Errorf("the warden ended with %v", state)
	}
	return err
}

// startProcess runs this program again as a warden, with socket as its link to the host.
func startProcess(s setup, socket *os.File) (process *os.Process, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	attributes := &os.ProcAttr{
		Dir: "/",
		// Cells may not signal the warden, which is how Go would preempt another thread.
		Env:   []string{"GODEBUG=asyncpreemptoff=1", "GOMAXPROCS=4"},
		Files: []*os.File{null, null, null, linkDescriptor: socket},
		Sys:   s.processAttributes(),
	}
	proctree.NewMark().Apply(func() {
		process, err = os.StartProcess("/proc/self/exe", []string{processName}, attributes)
	})
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return process, err
}

// processAttributes asks for the namespaces that a setup has, and the capabilities to prepare them.
func (s setup) processAttributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if !s.Namespaces {
		return attr
	}
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if s.ownNetwork() {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	attr.UidMappings = identityMap("uid_map", os.Geteuid())
	attr.GidMappings = identityMap("gid_map", os.Getegid())
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE}
	if s.Overlay != nil {
		// The kernel works on an overlay's layers with the authority of whoever mounted it.
		attr.AmbientCaps = append(attr.AmbientCaps, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER)
	}
	return attr
}

// identityMap maps the user to itself. Root keeps every identity that it has, so that files keep their owners.
func identityMap(file string, own int) []syscall.SysProcIDMap {
	if os.Geteuid() != 0 {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	var ranges []syscall.SysProcIDMap
	for line := range strings.Lines(readSetting("/proc/self/" + file)) {
		var first, outside, size int
		fmt.Sscan(line, &first, &outside, &size)
		ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ranges
}
