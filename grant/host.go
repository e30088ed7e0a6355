package grant

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

const (
	// Registries stands, in a list of hosts, for the user's own package registries.
	Registries = "<registries>"
	// Remotes stands, in a list of hosts, for the project's git remotes. It admits a [Fetch], and no other connection.
	Remotes = "<remotes>"
)

// A hostPattern is a host as a grant writes it.
type hostPattern struct {
	name string // a name, an address, "*.suffix" or "*"
	port string // a number, "*", or "" if none was written
}

func parseHost(text string) (hostPattern, error) {
	name, port, err := net.SplitHostPort(text)
	validPort := true
	if err == nil {
		port, validPort = canonicalPort(port)
	} else {
		name = strings.Trim(text, "[]") // there is no port
	}
	name = canonicalName(name)
	if !validPort || !isNamePattern(name) {
		return hostPattern{}, fmt.Errorf(
			"%q is not a host: write it like example.org, *.example.org or localhost:5432", text)
	}
	return hostPattern{name: name, port: port}, nil
}

func canonicalPort(port string) (canonical string, ok bool) {
	if port == "*" {
		return port, true
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return strconv.FormatUint(number, 10), err == nil && number > 0
}

// isNamePattern reports whether name is an address, a host's name, "*.suffix" or "*".
func isNamePattern(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || name == "*" || isHostName(strings.TrimPrefix(name, "*."))
}

func isHostName(name string) bool {
	const maxLength = 253
	lastLabel := ""
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
		lastLabel = label
	}
	// Some resolvers read 127.1 and 0x7f000001 as addresses.
	_, err := strconv.ParseUint(lastLabel, 0, 64)
	endsInNumber := err == nil
	return len(name) <= maxLength && !endsInNumber
}

// canonicalName gives each host one spelling. The usual loopback addresses are spelt localhost.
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

// matches reports whether the pattern covers a host.
// A pattern without a port stands for 80 and 443, or in an exclusion for any.
func (p hostPattern) matches(name, port string, excluding bool) bool {
	portMatches := p.port == port || p.port == "*"
	if p.port == "" {
		portMatches = portMatches || excluding || port == "80" || port == "443"
	}
	nameMatches := p.name == name || (p.isWildcard() && strings.HasSuffix(name, p.name[1:]))
	return portMatches && nameMatches
}

// notPublic are the special ranges that package netip takes for addresses on the internet.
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

// nat64 addresses stand for the IPv4 address in their last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// IsLocal reports whether an address is loopback, private, link-local or otherwise not on the internet.
func IsLocal(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if nat64.Contains(addr) {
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
	if addr, err := netip.ParseAddr(name); err == nil && IsLocal(addr) {
		return true
	}
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}
