package grant

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Registries stands, in a list of hosts, for the user's own package registries.
const Registries = "<registries>"

// A hostPattern is a host as a grant writes it.
type hostPattern struct {
	name string // a name, an address, "*.suffix" or "*"
	port string // a number, "*", or "" if none was written
}

func parseHost(text string) (hostPattern, error) {
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name = strings.Trim(text, "[]")
		port = ""
	} else if number, err := strconv.ParseUint(port, 10, 16); err == nil && number > 0 {
		port = strconv.Itoa(int(number))
	} else if port != "*" {
		name = ""
	}
	name = canonicalName(name)
	if _, err := netip.ParseAddr(name); err != nil && name != "*" && !isHostName(strings.TrimPrefix(name, "*.")) {
		return hostPattern{}, fmt.Errorf("%q is not a host: write it like example.org, *.example.org or localhost:5432", text)
	}
	return hostPattern{name, port}, nil
}

func isHostName(name string) bool {
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	// Some resolvers read 127.1 and 0x7f000001 as addresses.
	_, notNumber := strconv.ParseUint(name[strings.LastIndexByte(name, '.')+1:], 0, 64)
	return len(name) <= 253 && notNumber != nil
}

func canonicalName(name string) string {
	addr, err := netip.ParseAddr(name)
	if err != nil {
		return strings.TrimSuffix(strings.ToLower(name), ".")
	}
	addr = addr.Unmap()
	if addr == netip.IPv6Loopback() || addr == netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		return "localhost"
	}
	return addr.String()
}

// Destination puts host:port in the one spelling that [Stack.Decide] judges.
func Destination(hostPort string) (string, error) {
	host, err := parseHost(hostPort)
	if err != nil || host.port == "" || strings.Contains(hostPort, "*") {
		return "", fmt.Errorf("%q is not a host and a port", hostPort)
	}
	return net.JoinHostPort(host.name, host.port), nil
}

func (p hostPattern) isWildcard() bool { return strings.HasPrefix(p.name, "*") }

// matches takes a missing port as 80 and 443, or in an exclusion as any.
func (p hostPattern) matches(name, port string, excluding bool) bool {
	portMatches := p.port == port || p.port == "*" || p.port == "" && (excluding || port == "80" || port == "443")
	return portMatches && (p.name == name || p.isWildcard() && strings.HasSuffix(name, p.name[1:]))
}

var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("168.63.129.16/32"), // a cloud's host agent
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b:1::/48"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

var translated = netip.MustParsePrefix("64:ff9b::/96")

// IsLocal reports whether an address is loopback, private, link-local or otherwise not on the internet.
func IsLocal(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if translated.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	for _, prefix := range notPublic {
		if prefix.Contains(addr) {
			return true
		}
	}
	return !addr.IsGlobalUnicast() || addr.IsPrivate()
}

func isLocalName(name string) bool {
	addr, err := netip.ParseAddr(name)
	return err == nil && IsLocal(addr) || name == "localhost" || strings.HasSuffix(name, ".localhost")
}
