//go:build linux

package listening

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/proctree"
)

// All asks the kernel for the TCP listeners in this network namespace.
// Reading /proc/net/tcp takes a hundred times as long.
func All() ([]Listener, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var all []Listener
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
func readListeners(fd int, buffer []byte) ([]Listener, error) {
	var found []Listener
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
			found = append(found, parse(m.Data))
		}
	}
}

// parse reads a struct inet_diag_msg, and the attributes that follow it.
func parse(data []byte) Listener {
	const portAt, addressAt, interfaceAt, uidAt, inodeAt, attributesAt = 4, 8, 40, 64, 68, 72
	const onlyV6Attribute, attributeHeader = 11, 4
	order := binary.NativeEndian
	addr := netip.AddrFrom16([16]byte(data[addressAt:])).Unmap()
	if data[0] == unix.AF_INET {
		addr = netip.AddrFrom4([4]byte(data[addressAt:]))
	}
	l := Listener{
		Address:  netip.AddrPortFrom(addr, binary.BigEndian.Uint16(data[portAt:])),
		UID:      order.Uint32(data[uidAt:]),
		Inode:    order.Uint32(data[inodeAt:]),
		Confined: order.Uint32(data[interfaceAt:]) != 0,
	}
	for rest := data[attributesAt:]; len(rest) > attributeHeader; {
		if order.Uint16(rest[2:]) == onlyV6Attribute {
			l.onlyV6 = rest[attributeHeader] != 0
		}
		size := max(int(order.Uint16(rest)), attributeHeader)
		rest = rest[min((size+3)&^3, len(rest)):]
	}
	return l
}

// Owner names the program that has a listener, or else its user: only root may look into another user's processes.
func (l Listener) Owner() string {
	socket := fmt.Sprintf("socket:[%d]", l.Inode)
	holds := func(pid int) bool {
		dir := fmt.Sprintf("/proc/%d/fd/", pid)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if target, _ := os.Readlink(dir + entry.Name()); target == socket {
				return true
			}
		}
		return false
	}
	if holds(os.Getpid()) {
		return "this very process"
	}
	if holders := proctree.Select(holds); len(holders) > 0 {
		pid := slices.Min(holders)
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
		return fmt.Sprintf("%+q (process %d)", strings.TrimSpace(string(name)), pid)
	}
	name := strconv.Itoa(int(l.UID))
	if account, err := user.LookupId(name); err == nil {
		name = account.Username
	}
	return "a program of the account " + name
}
