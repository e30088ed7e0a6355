//go:build linux && (amd64 || arm64)

package warden

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// offerAfter is how long a port stays open before the user hears of it. A test's server is gone by then.
const offerAfter = 2 * time.Second

// ports is what the warden knows of the sandbox's TCP listeners.
type ports struct {
	proxy *net.TCPListener

	mu      sync.Mutex
	opened  map[uint32]time.Time // when a program began to listen, by the socket's inode
	offered map[int]bool         // the ports that the host has been told of
	timer   *time.Timer          // not nil while offerPorts is due
}

// A listener is a TCP socket that listens.
type listener struct {
	port  int
	inode uint32
}

// listeners asks the kernel for the TCP listeners in this network namespace.
// Reading /proc/net/tcp takes a hundred times as long.
func listeners() ([]listener, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var all []listener
	buffer := make([]byte, 32<<10)
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		if _, err := unix.Write(fd, listenersRequest(family)); err != nil {
			return nil, err
		}
		found, err := readListeners(fd, buffer)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// diagRequest is a netlink header followed by the kernel's struct inet_diag_req_v2.
type diagRequest struct {
	Header           unix.NlMsghdr
	Family, Protocol byte
	_                [2]byte
	States           uint32
	_                [48]byte // would pick out one socket
}

func listenersRequest(family byte) []byte {
	request := diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
	request.Header = unix.NlMsghdr{
		Len:   uint32(binary.Size(request)),
		Type:  unix.SOCK_DIAG_BY_FAMILY,
		Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP,
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, request)
	return encoded
}

// readListeners reads the kernel's answer to one request.
func readListeners(fd int, buffer []byte) ([]listener, error) {
	const portAt, inodeAt = 4, 68 // in a struct inet_diag_msg
	var found []listener
	for {
		n, err := unix.Read(fd, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
				// The last message starts with an error number.
				if len(m.Data) >= 4 && binary.NativeEndian.Uint32(m.Data) != 0 {
					return nil, unix.EPROTONOSUPPORT
				}
				return found, nil
			}
			found = append(found, listener{
				port:  int(binary.BigEndian.Uint16(m.Data[portAt:])),
				inode: binary.NativeEndian.Uint32(m.Data[inodeAt:]),
			})
		}
	}
}

// ownsPort reports whether a loopback port is the proxy's, or has listeners, all of them the sandbox's.
func (w *warden) ownsPort(address netip.AddrPort) bool {
	if address == w.ports.proxy.Addr().(*net.TCPAddr).AddrPort() {
		return true
	}
	all, err := listeners()
	if err != nil {
		return w.ownNetwork()
	}
	onPort := slices.DeleteFunc(all, func(l listener) bool { return l.port != int(address.Port()) })
	if len(onPort) == 0 {
		return false
	}
	w.ports.mu.Lock()
	defer w.ports.mu.Unlock()
	isForeign := func(l listener) bool { return w.ports.opened[l.inode].IsZero() }
	return w.ownNetwork() || !slices.ContainsFunc(onPort, isForeign)
}

// addListener notes that a program has begun to listen on a socket.
func (w *warden) addListener(inode uint32) {
	p := &w.ports
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.opened == nil {
		p.opened = map[uint32]time.Time{}
		p.offered = map[int]bool{}
	}
	p.opened[inode] = time.Now()
	if p.timer == nil {
		p.timer = time.AfterFunc(offerAfter, w.offerPorts)
	}
}

// offerPorts tells the host of the listeners that have lasted, and forgets those that have not.
func (w *warden) offerPorts() {
	p := &w.ports
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = nil
	all, _ := listeners()
	for inode, opened := range p.opened {
		if time.Since(opened) < offerAfter {
			if p.timer == nil {
				p.timer = time.AfterFunc(offerAfter, w.offerPorts)
			}
			continue
		}
		i := slices.IndexFunc(all, func(l listener) bool { return l.inode == inode })
		if i < 0 {
			delete(p.opened, inode)
			continue
		}
		if port := all[i].port; !p.offered[port] {
			p.offered[port] = true
			go w.link.send(message{Op: opListening, Port: port})
		}
	}
}
