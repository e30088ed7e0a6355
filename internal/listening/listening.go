// Package listening says what listens on the TCP ports of this network namespace.
package listening

import (
	"net/netip"
	"slices"
)

// A Listener is a TCP socket that listens.
type Listener struct {
	Address    netip.AddrPort
	UID, Inode uint32
	// Confined says that it is tied to one interface, as every socket is that a sandbox makes on a shared network.
	Confined bool

	onlyV6 bool
}

// At returns the listeners that could take a connection to an address.
func At(address netip.AddrPort) ([]Listener, error) {
	all, err := All()
	return slices.DeleteFunc(all, func(l Listener) bool { return !l.takes(address) }), err
}

func (l Listener) takes(address netip.AddrPort) bool {
	own, wanted := l.Address.Addr(), address.Addr().Unmap()
	takesFamily := own.Is4() == wanted.Is4() || (own.Is6() && !l.onlyV6)
	return l.Address.Port() == address.Port() && (own == wanted || (own.IsUnspecified() && takesFamily))
}
