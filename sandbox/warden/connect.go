//go:build linux && (amd64 || arm64)

package warden

import (
	"bytes"
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox"
)

// socket makes an internet socket for a program that shares the machine's network.
func (k *call) socket() (int, error) {
	const flags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
	domain := k.int(0)
	kind := k.int(1) &^ flags
	protocol := k.int(2)
	if !(kind == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP) || kind == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP)) {
		return 0, unix.EPROTONOSUPPORT
	}
	fd, err := k.newSocket(domain, kind, k.int(1)&unix.SOCK_NONBLOCK)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return k.give(fd, -1, k.int(1)&unix.SOCK_CLOEXEC != 0)
}

// newSocket ties a socket to the loopback interface, which a program cannot undo,
// so that a server on 0.0.0.0 is not open to the network. A datagram's address
// cannot be judged, so a UDP socket, which programs also use to ask about
// interfaces, is shut for sending.
func (k *call) newSocket(domain, kind, flags int) (int, error) {
	fd, err := unix.Socket(domain, kind|flags|unix.SOCK_CLOEXEC, 0)
	if err != nil || domain == unix.AF_UNIX || !k.w.sharesClosedNetwork() {
		return fd, err
	}
	if err := unix.BindToDevice(fd, "lo"); err != nil {
		unix.Close(fd)
		return -1, err
	}
	if kind == unix.SOCK_DGRAM {
		unix.Shutdown(fd, unix.SHUT_WR) // takes effect although it reports ENOTCONN
	}
	return fd, nil
}

// A borrowed socket is the caller's, or else one that will take its place.
type borrowed struct {
	fd, domain, kind int
	standIn          bool
	closeOnExec      bool
}

var protocolNames = map[string][2]int{
	"TCP": {unix.AF_INET, unix.SOCK_STREAM}, "TCPv6": {unix.AF_INET6, unix.SOCK_STREAM},
	"UDP": {unix.AF_INET, unix.SOCK_DGRAM}, "UDPv6": {unix.AF_INET6, unix.SOCK_DGRAM},
	"UNIX": {unix.AF_UNIX, unix.SOCK_STREAM}, "UNIX-STREAM": {unix.AF_UNIX, unix.SOCK_STREAM},
}

func (k *call) borrow(number int) (s borrowed, err error) {
	process, err := unix.PidfdOpen(int(k.pid), 0)
	if err != nil { // it is not its process's first thread
		leader, _ := strconv.Atoi(k.field("status", "Tgid"))
		process, err = unix.PidfdOpen(leader, 0)
	}
	if err == nil {
		s.fd, err = unix.PidfdGetfd(process, number, 0)
		unix.Close(process)
	}
	if err == nil {
		s.kind, _ = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TYPE)
		s.domain, err = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
		if err != nil {
			unix.Close(s.fd)
		}
		return s, err
	}
	if err == unix.EBADF {
		return s, err
	}
	// Docker's seccomp profile forbids taking a descriptor.
	name := make([]byte, 32)
	if _, err := unix.Getxattr(k.descriptor(number), "system.sockprotoname", name); err != nil {
		return s, unix.ENOTSOCK
	}
	protocol, known := protocolNames[unix.ByteSliceToString(name)]
	flags, err := strconv.ParseInt(k.field("fdinfo/"+strconv.Itoa(number), "flags"), 8, 0)
	if !known || err != nil {
		return s, unix.EACCES
	}
	s = borrowed{domain: protocol[0], kind: protocol[1], standIn: true, closeOnExec: flags&unix.O_CLOEXEC != 0}
	s.fd, err = k.newSocket(s.domain, s.kind, int(flags)&unix.O_NONBLOCK)
	return s, err
}

func (k *call) connect() error {
	size := k.int(2)
	if size < 2 || size > unix.SizeofSockaddrAny+16 {
		return unix.EINVAL
	}
	address, err := k.read(k.arguments[1], make([]byte, size))
	if err != nil || len(address) < size {
		return unix.EFAULT
	}
	// Whatever the program swaps in, Landlock or the namespace refuses what it must.
	swapsAreHarmless := k.w.Landlock >= landlockSockets
	family := binary.NativeEndian.Uint16(address)
	if family == unix.AF_UNIX && swapsAreHarmless {
		return errProceed
	}
	s, err := k.borrow(k.int(0))
	if err != nil {
		return err
	}
	defer unix.Close(s.fd)
	if err := k.stillWaiting(); err != nil {
		return err
	}
	switch {
	case s.domain == unix.AF_UNIX:
		err = k.connectUnix(s, address)
	case s.domain == unix.AF_NETLINK && len(bytes.Trim(address[2:], "\x00")) > 0:
		err = unix.EPERM // anyone but the kernel takes a capability, which the supervisor may have
	case k.w.OpenNetwork || family == unix.AF_UNSPEC || s.kind != unix.SOCK_STREAM:
		err = connectRaw(s.fd, address)
	default:
		err = k.connectTCP(s, address)
	}
	if s.standIn && (err == nil || err == unix.EINPROGRESS) {
		if _, err := k.give(s.fd, k.int(0), s.closeOnExec); err != nil {
			return err
		}
	}
	return err
}

func connectRaw(fd int, address []byte) error {
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

// connectUnix allows the sockets that the user named, and those that were made
// during the session where programs may write.
func (k *call) connectUnix(s borrowed, address []byte) error {
	if binary.NativeEndian.Uint16(address) != unix.AF_UNIX {
		return unix.EINVAL
	}
	path, _, _ := bytes.Cut(address[2:], []byte{0})
	if len(path) == 0 { // an abstract name, which belongs to the network namespace
		if !k.w.ownNetwork() {
			return unix.EACCES
		}
		return connectRaw(s.fd, address)
	}
	file, err := k.open(unix.AT_FDCWD, string(path), true)
	if err != nil {
		return err
	}
	defer unix.Close(int(file))
	var stat unix.Statx_t
	unix.Statx(int(file), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat)
	real := file.realPath()
	isNew := stat.Mask&unix.STATX_BTIME == 0 || !time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).Before(k.w.started)
	if !slices.Contains(k.policy.Sockets, real) && !(k.writable(real) && isNew) {
		return unix.EACCES
	}
	return unix.Connect(s.fd, &unix.SockaddrUnix{Name: file.path()})
}

func parseAddress(raw []byte) (netip.AddrPort, bool) {
	var addr netip.Addr
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET && len(raw) >= unix.SizeofSockaddrInet4:
		addr = netip.AddrFrom4([4]byte(raw[4:]))
	case family == unix.AF_INET6 && len(raw) >= 24:
		addr = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	default:
		return netip.AddrPort{}, false
	}
	if addr.IsUnspecified() { // which means this machine
		addr = loopback(addr.Is6())
	}
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(raw[2:])), true
}

func loopback(v6 bool) netip.Addr {
	if v6 {
		return netip.IPv6Loopback()
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// connectTCP lets a program reach the proxy and the sandbox's own servers. Anything else is the host's to decide on, and to dial.
func (k *call) connectTCP(s borrowed, raw []byte) error {
	address, ok := parseAddress(raw)
	if !ok {
		return unix.EAFNOSUPPORT
	}
	// Programs call connect again to learn how the first call ended.
	if info, err := unix.GetsockoptTCPInfo(s.fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil && info.State == unix.BPF_TCP_ESTABLISHED {
		return unix.EISCONN
	}
	if address.Addr().IsLoopback() && k.w.ownsPort(address) {
		return connectRaw(s.fd, raw)
	}
	_, answered := k.w.link.request(message{
		Op:      opConnect,
		Cell:    k.serial,
		Mark:    proctree.MarkOf(int(k.pid)),
		Address: address.String(),
	})
	a := <-answered
	if len(a.files) == 0 {
		return max(a.Errno, unix.EPERM)
	}
	outside, err := connOf(a.files[0])
	if err != nil {
		return err
	}
	err = relay(s, outside)
	if err != nil && err != unix.EINPROGRESS {
		outside.Close()
	}
	return err
}

// relay connects a socket to a stream, through a listener that serves it alone.
func relay(s borrowed, outside net.Conn) error {
	v6Only, _ := unix.GetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY)
	here := loopback(s.domain == unix.AF_INET6 && v6Only != 0)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: here.AsSlice()})
	if err != nil {
		return err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	var to unix.Sockaddr = &unix.SockaddrInet6{Addr: here.As16(), Port: port}
	if s.domain == unix.AF_INET {
		to = &unix.SockaddrInet4{Addr: here.As4(), Port: port}
	}
	err = unix.Connect(s.fd, to)
	if err != nil && err != unix.EINPROGRESS {
		listener.Close()
		return err
	}
	from := ""
	switch name, _ := unix.Getsockname(s.fd); name := name.(type) {
	case *unix.SockaddrInet4:
		from = netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port)).String()
	case *unix.SockaddrInet6:
		from = netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port)).String()
	}
	go func() {
		defer outside.Close()
		defer listener.Close()
		listener.SetDeadline(time.Now().Add(10 * time.Second))
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if conn.RemoteAddr().String() == from {
				listener.Close()
				sandbox.Splice(conn, outside)
				return
			}
			conn.Close()
		}
	}()
	return err
}

// listen notes a socket as the sandbox's own.
func (k *call) listen() error {
	name := make([]byte, 32)
	var stat unix.Stat_t
	unix.Getxattr(k.descriptor(k.int(0)), "system.sockprotoname", name)
	if unix.Stat(k.descriptor(k.int(0)), &stat) == nil && k.stillWaiting() == nil && strings.Contains(string(name), "TCP") {
		k.w.addListener(uint32(stat.Ino))
	}
	return errProceed
}
