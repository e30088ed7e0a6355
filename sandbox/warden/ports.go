//go:build linux && (amd64 || arm64)

package warden

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/listening"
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

// ownsPort reports whether a loopback port is the proxy's, or has listeners, all of them the sandbox's.
func (w *warden) ownsPort(address netip.AddrPort) bool {
	if address == w.ports.proxy.Addr().(*net.TCPAddr).AddrPort() {
		return true
	}
	all, err := listening.All()
	if err != nil {
		return w.ownNetwork()
	}
	onPort := slices.DeleteFunc(all, func(l listening.Listener) bool { return l.Address.Port() != address.Port() })
	if len(onPort) == 0 {
		return false
	}
	w.ports.mu.Lock()
	defer w.ports.mu.Unlock()
	isForeign := func(l listening.Listener) bool { return w.ports.opened[l.Inode].IsZero() }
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
	all, _ := listening.All()
	for inode, opened := range p.opened {
		if time.Since(opened) < offerAfter {
			if p.timer == nil {
				p.timer = time.AfterFunc(offerAfter, w.offerPorts)
			}
			continue
		}
		i := slices.IndexFunc(all, func(l listening.Listener) bool { return l.Inode == inode })
		if i < 0 {
			delete(p.opened, inode)
			continue
		}
		if port := int(all[i].Address.Port()); !p.offered[port] {
			p.offered[port] = true
			go w.link.send(message{Op: opListening, Port: port})
		}
	}
}
