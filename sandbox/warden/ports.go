//go:build linux && (amd64 || arm64)

package warden

import (
	"encoding/binary"
	"maps"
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
	opened  map[uint32]time.Time // by the socket's inode
	offered map[int]bool
	timer   *time.Timer
}

type listener struct {
	port  int
	inode uint32
}

// listeners asks the kernel for the TCP listeners in this network namespace.
// Reading /proc/net/tcp takes a hundred times as long.
func listeners() (all []listener, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	// The layouts are struct inet_diag_req_v2 and struct inet_diag_msg.
	const requestSize, portAt, inodeAt = 56, 4, 68
	buffer := make([]byte, 32<<10)
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		request, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{
			Len:   unix.SizeofNlMsghdr + requestSize,
			Type:  unix.SOCK_DIAG_BY_FAMILY,
			Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP,
		})
		request = binary.NativeEndian.AppendUint32(append(request, family, unix.IPPROTO_TCP, 0, 0), 1<<unix.BPF_TCP_LISTEN)
		if _, err := unix.Write(fd, append(request, make([]byte, requestSize-8)...)); err != nil {
			return nil, err
		}
		for done := false; !done; {
			n, err := unix.Read(fd, buffer)
			if err != nil {
				return nil, err
			}
			messages, err := syscall.ParseNetlinkMessage(buffer[:n])
			if err != nil {
				return nil, err
			}
			for _, m := range messages {
				if m.Header.Type == unix.SOCK_DIAG_BY_FAMILY {
					all = append(all, listener{int(binary.BigEndian.Uint16(m.Data[portAt:])), binary.NativeEndian.Uint32(m.Data[inodeAt:])})
				} else if done = true; len(m.Data) >= 4 && binary.NativeEndian.Uint32(m.Data) != 0 {
					return nil, unix.EPROTONOSUPPORT
				}
			}
		}
	}
	return all, nil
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
	all = slices.DeleteFunc(all, func(l listener) bool { return l.port != int(address.Port()) })
	w.ports.mu.Lock()
	defer w.ports.mu.Unlock()
	return len(all) > 0 && (w.ownNetwork() || !slices.ContainsFunc(all, func(l listener) bool { return w.ports.opened[l.inode].IsZero() }))
}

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
	maps.DeleteFunc(p.opened, func(inode uint32, opened time.Time) bool {
		if time.Since(opened) < offerAfter {
			if p.timer == nil {
				p.timer = time.AfterFunc(offerAfter, w.offerPorts)
			}
			return false
		}
		i := slices.IndexFunc(all, func(l listener) bool { return l.inode == inode })
		if i >= 0 && !p.offered[all[i].port] {
			p.offered[all[i].port] = true
			go w.link.send(message{Op: opListening, Port: all[i].port})
		}
		return i < 0
	})
}
