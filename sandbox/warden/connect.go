//go:build linux && (amd64 || arm64)

package warden

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/sandbox"
)

// A rawAddress is a struct sockaddr, copied from the caller's memory. It is at least familySize bytes long.
type rawAddress []byte

const (
	familySize     = 2
	maxAddressSize = 128 // of a struct sockaddr_storage
)

func (a rawAddress) family() uint16 { return binary.NativeEndian.Uint16(a) }

// body is what follows the family.
func (a rawAddress) body() []byte { return a[familySize:] }

// readAddress copies the address that a call to connect was given.
func (k *call) readAddress() (rawAddress, error) {
	size := k.int(2)
	if size < familySize || size > maxAddressSize {
		return nil, unix.EINVAL
	}
	address, err := k.read(k.arguments[1], make([]byte, size))
	if err != nil || len(address) < size {
		return nil, unix.EFAULT
	}
	return address, nil
}

// connect makes a connection for the caller, if the policy allows it.
func (k *call) connect() error {
	address, err := k.readAddress()
	if err != nil {
		return err
	}
	if address.family() == unix.AF_UNIX {
		k.lookAtSocket(address)
	}
	// Whatever the program swaps in, Landlock or the namespace refuses what it must.
	swapsAreHarmless := k.warden.Landlock >= landlockSockets
	if address.family() == unix.AF_UNIX && swapsAreHarmless {
		return errProceed
	}
	number := k.int(0)
	s, err := k.borrow(number)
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
	case s.domain == unix.AF_NETLINK && len(bytes.Trim(address.body(), "\x00")) > 0:
		err = unix.EPERM // anyone but the kernel takes a capability, which the supervisor may have
	case k.warden.OpenNetwork || address.family() == unix.AF_UNSPEC || s.kind != unix.SOCK_STREAM:
		err = connectRaw(s.fd, address)
	default:
		err = k.connectTCP(s, address)
	}
	if s.standIn && !connectFailed(err) {
		if _, err := k.give(s.fd, number, s.closeOnExec); err != nil {
			return err
		}
	}
	return err
}

// connectFailed reports whether a call to connect has neither made its connection nor begun to.
func connectFailed(err error) bool { return err != nil && err != unix.EINPROGRESS }

func connectRaw(fd int, address rawAddress) error {
	size := uintptr(len(address))
	_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address[0])), size)
	if errno != 0 {
		return errno
	}
	return nil
}

// connectUnix allows the sockets that the user named, and those that were made
// during the session where programs may write.
func (k *call) connectUnix(s borrowed, address rawAddress) error {
	if address.family() != unix.AF_UNIX {
		return unix.EINVAL
	}
	path, _, _ := bytes.Cut(address.body(), []byte{0})
	if len(path) == 0 { // an abstract name, which belongs to the network namespace
		if !k.warden.ownNetwork() {
			return unix.EACCES
		}
		return connectRaw(s.fd, address)
	}

	file, err := k.open(unix.AT_FDCWD, string(path), true)
	if err != nil {
		return err
	}
	defer unix.Close(int(file))
	real := file.realPath()
	isNamed := slices.Contains(k.policy.Sockets, real)
	isSessions := k.writable(real) && !file.madeBefore(k.warden.started)
	if !isNamed && !isSessions {
		return unix.EACCES
	}
	return unix.Connect(s.fd, &unix.SockaddrUnix{Name: file.path()})
}

// internet reads a struct sockaddr_in or sockaddr_in6.
func (a rawAddress) internet() (netip.AddrPort, bool) {
	const v4At, v6At, v6End = 4, 8, 24
	var addr netip.Addr
	switch {
	case a.family() == unix.AF_INET && len(a) >= unix.SizeofSockaddrInet4:
		addr = netip.AddrFrom4([4]byte(a[v4At:]))
	case a.family() == unix.AF_INET6 && len(a) >= v6End:
		addr = netip.AddrFrom16([16]byte(a[v6At:])).Unmap()
	default:
		return netip.AddrPort{}, false
	}
	if addr.IsUnspecified() { // which means this machine
		addr = loopback(addr.Is6())
	}
	port := binary.BigEndian.Uint16(a.body())
	return netip.AddrPortFrom(addr, port), true
}

func loopback(v6 bool) netip.Addr {
	if v6 {
		return netip.IPv6Loopback()
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// connectTCP lets a program reach the proxy and the sandbox's own servers.
// Anything else is the host's to decide on, and to dial.
func (k *call) connectTCP(s borrowed, raw rawAddress) error {
	address, ok := raw.internet()
	if !ok {
		return unix.EAFNOSUPPORT
	}
	// Programs call connect again to learn how the first call ended.
	info, err := unix.GetsockoptTCPInfo(s.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err == nil && info.State == unix.BPF_TCP_ESTABLISHED {
		return unix.EISCONN
	}
	isOwn := func() bool { return address.Addr().IsLoopback() && k.warden.ownsPort(address) }
	if isOwn() {
		return connectRaw(s.fd, raw)
	}

	outside, err := k.askHostToDial(address, isOwn)
	if isOwn() { // a server has come up in the sandbox meanwhile, and it wins
		if err == nil {
			outside.Close()
		}
		return connectRaw(s.fd, raw)
	}
	if err != nil {
		return err
	}
	err = relay(s, outside)
	if connectFailed(err) {
		outside.Close()
	}
	return err
}

// askHostToDial may wait for the user's answer. It has the host give up once the connection is needless.
func (k *call) askHostToDial(address netip.AddrPort, isNeedless func() bool) (net.Conn, error) {
	const lookEvery = 50 * time.Millisecond
	id, answered := k.warden.link.request(message{
		Op:      opConnect,
		Cell:    k.serial,
		Mark:    proctree.MarkOf(int(k.pid)),
		Address: address.String(),
	})
	for {
		select {
		case answer := <-answered:
			if len(answer.files) == 0 {
				return nil, cmp.Or(answer.Errno, unix.EPERM)
			}
			return connOf(answer.files[0])
		case <-time.After(lookEvery):
			if isNeedless() {
				k.warden.link.send(message{Op: opAbandon, ID: id})
			}
		}
	}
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
	if connectFailed(err) {
		listener.Close()
		return err
	}
	go spliceFrom(listener, localAddress(s.fd), outside)
	return err
}

// localAddress returns the host:port that a socket is bound to, or "".
func localAddress(fd int) string {
	name, _ := unix.Getsockname(fd)
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port)).String()
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port)).String()
	}
	return ""
}

// spliceFrom joins the connection that comes from one address to outside, and turns any other away.
func spliceFrom(listener *net.TCPListener, from string, outside net.Conn) {
	const acceptTimeout = 10 * time.Second
	defer outside.Close()
	defer listener.Close()
	listener.SetDeadline(time.Now().Add(acceptTimeout))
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
}
