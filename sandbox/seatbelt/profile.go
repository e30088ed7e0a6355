// Package seatbelt is the macOS back end. It starts each program through
// sandbox-exec, with a profile made from the policy.
package seatbelt

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// Kind is this sandbox as --sandbox spells it.
const Kind = "seatbelt"

// preamble is what any program needs. It names no service that starts programs, holds keys or resolves names.
//
//go:embed preamble.sb
var preamble string

const (
	reading = "file-read-data file-read-xattr"
	writing = "file-write* file-link"
	// certificates is the service that checks a server's, without which TLS fails.
	certificates = `(allow mach-lookup (global-name "com.apple.trustd.agent"))` + "\n"
)

// profile returns the rules for one program. Of those that match, the last decides.
// ProxyPort is 0 if the program has no proxy.
func profile(policy *sandbox.Policy, protect []string, proxyPort int) string {
	p := &rules{}
	p.WriteString(preamble)
	p.regions(policy.Regions, reading, grant.Region.Readable)
	p.regions(policy.Regions, "process-exec", grant.Region.Runnable)
	p.regions(policy.Regions, writing, grant.Region.Writable)
	p.protect(policy.Regions, protect)
	p.sockets(policy)
	p.network(policy, proxyPort)
	return p.String()
}

// rules is a profile in the making.
type rules struct{ strings.Builder }

func (p *rules) allow(operations, filter, target string) { p.add("allow", operations, filter, target) }

func (p *rules) deny(operations, filter, target string) { p.add("deny", operations, filter, target) }

func (p *rules) add(action, operations, filter, target string) {
	fmt.Fprintf(p, "(%s %s (%s %s))\n", action, operations, filter, quote(target))
}

func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// regions adds a rule wherever the answer differs from that above.
func (p *rules) regions(regions grant.Regions, operations string, allowed func(grant.Region) bool) {
	for i, region := range regions {
		allowedAbove := allowed(regions.Above(i))
		if allowed(region) && !allowedAbove {
			p.allow(operations, "subpath", region.Path)
		} else if !allowed(region) && allowedAbove {
			p.deny(operations, "subpath", region.Path)
		}
	}
}

// protect keeps paths from being written.
// Rules go by name, so the directories above those paths, and above exclusions, must keep their names.
func (p *rules) protect(regions grant.Regions, paths []string) {
	for _, protected := range paths {
		p.deny(writing, "subpath", protected)
	}
	unwritable := slices.Clone(paths)
	for _, region := range regions {
		if !region.Writable() {
			unwritable = append(unwritable, region.Path)
		}
	}
	var pinned []string
	for _, below := range unwritable {
		for dir := path.Dir(below); dir != "/" && regions.At(dir).Writable(); dir = path.Dir(dir) {
			pinned = append(pinned, dir)
		}
	}
	slices.Sort(pinned)
	for _, dir := range slices.Compact(pinned) {
		p.deny("file-write-unlink", "literal", dir)
	}
}

// sockets allows those that the user named, and those where programs may write.
func (p *rules) sockets(policy *sandbox.Policy) {
	p.WriteString("(allow system-socket (socket-domain AF_UNIX))\n")
	p.regions(policy.Regions, "network-bind network-inbound network-outbound", grant.Region.Writable)
	for _, socket := range policy.Sockets {
		p.allow("network-outbound", "literal", socket)
	}
}

func (p *rules) network(policy *sandbox.Policy, proxyPort int) {
	if policy.OpenNetwork {
		p.WriteString(certificates + "(allow system-socket)\n")
		p.allow("network-outbound", "literal", "/private/var/run/mDNSResponder")
		p.allow("network-outbound", "remote ip", "*:*")
		p.allow("network-bind network-inbound", "local ip", "*:*")
		return
	}
	p.allow("network-bind network-inbound", "local ip", "localhost:*")
	if proxyPort != 0 {
		p.WriteString(certificates)
		p.allow("network-outbound", "remote tcp", fmt.Sprint("localhost:", proxyPort))
	}
	for _, port := range policy.LocalPorts {
		p.allow("network-outbound", "remote tcp", "localhost:"+port)
	}
}
