//go:build linux && (amd64 || arm64)

package warden

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// socket makes an internet socket for a program that shares the machine's network.
func (k *call) socket() (int, error) {
	const allFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
	domain := k.int(0)
	kind := k.int(1) &^ allFlags
	flags := k.int(1) & allFlags
	protocol := k.int(2)
	isTCP := kind == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP)
	isUDP := kind == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP)
	if !isTCP && !isUDP {
		return 0, unix.EPROTONOSUPPORT
	}
	fd, err := k.newSocket(domain, kind, flags&unix.SOCK_NONBLOCK)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return k.give(fd, lowestFree, flags&unix.SOCK_CLOEXEC != 0)
}

// newSocket ties a socket to the loopback interface, which a program cannot undo,
// so that a server on 0.0.0.0 is not open to the network. A datagram's address
// cannot be judged, so a UDP socket, which programs also use to ask about
// interfaces, is shut for sending.
func (k *call) newSocket(domain, kind, flags int) (int, error) {
	fd, err := unix.Socket(domain, kind|flags|unix.SOCK_CLOEXEC, 0)
	if err != nil || domain == unix.AF_UNIX || !k.warden.sharesClosedNetwork() {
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
	standIn          bool // it is a new one, which the caller must be given once it is connected
	closeOnExec      bool
}

// protocols gives the domain and kind of a socket by the kernel's name for its protocol.
var protocols = map[string]struct{ domain, kind int }{
	"TCP":         {domain: unix.AF_INET, kind: unix.SOCK_STREAM},
	"TCPv6":       {domain: unix.AF_INET6, kind: unix.SOCK_STREAM},
	"UDP":         {domain: unix.AF_INET, kind: unix.SOCK_DGRAM},
	"UDPv6":       {domain: unix.AF_INET6, kind: unix.SOCK_DGRAM},
	"UNIX":        {domain: unix.AF_UNIX, kind: unix.SOCK_STREAM},
	"UNIX-STREAM": {domain: unix.AF_UNIX, kind: unix.SOCK_STREAM},
}

// protocolName returns the kernel's name for the protocol of one of the caller's sockets.
func (k *call) protocolName(number int) (string, error) {
	name := make([]byte, 32)
	_, err := unix.Getxattr(k.descriptor(number), "system.sockprotoname", name)
	return unix.ByteSliceToString(name), err
}

// borrow returns the caller's socket of a number, for the supervisor to connect.
func (k *call) borrow(number int) (borrowed, error) {
	fd, err := k.copyDescriptor(number)
	if err == unix.EBADF {
		return borrowed{}, err
	}
	if err != nil {
		return k.makeStandIn(number) // Docker's seccomp profile forbids taking a descriptor
	}
	kind, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
	domain, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	if err != nil {
		unix.Close(fd)
		return borrowed{}, err
	}
	return borrowed{fd: fd, domain: domain, kind: kind}, nil
}

func (k *call) copyDescriptor(number int) (int, error) {
	process, err := unix.PidfdOpen(int(k.pid), 0)
	if err != nil { // the caller is not its process's first thread
		leader, _ := strconv.Atoi(k.field("status", "Tgid"))
		process, err = unix.PidfdOpen(leader, 0)
	}
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, number, 0)
}

// makeStandIn makes a new socket like one of the caller's.
func (k *call) makeStandIn(number int) (borrowed, error) {
	name, err := k.protocolName(number)
	if err != nil {
		return borrowed{}, unix.ENOTSOCK
	}
	protocol, known := protocols[name]
	flags, err := strconv.ParseInt(k.descriptorField(number, "flags"), 8, 0)
	if !known || err != nil {
		return borrowed{}, unix.EACCES
	}
	s := borrowed{domain: protocol.domain, kind: protocol.kind, standIn: true, closeOnExec: flags&unix.O_CLOEXEC != 0}
	s.fd, err = k.newSocket(s.domain, s.kind, int(flags)&unix.O_NONBLOCK)
	return s, err
}

// listen notes a TCP socket as the sandbox's own, and lets the call go on.
func (k *call) listen() error {
	number := k.int(0)
	protocol, _ := k.protocolName(number)
	var stat unix.Stat_t
	err := unix.Stat(k.descriptor(number), &stat)
	if err == nil && k.stillWaiting() == nil && strings.Contains(protocol, "TCP") {
		k.warden.addListener(uint32(stat.Ino))
	}
	return errProceed
}
