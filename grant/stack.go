package grant

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
)

// A Stack is layers that must all agree. The zero Stack restricts nothing.
type Stack struct {
	layers []*Layer
	// Scratch is writable, and Inherited readable, under any list of allowances.
	Scratch, Inherited []string
}

// Meet returns the stack under one more layer.
func (s Stack) Meet(layer *Layer) Stack {
	s.layers = append(slices.Clip(s.layers), layer)
	return s
}

// Layers returns the layers, outermost first.
func (s Stack) Layers() []*Layer { return slices.Clone(s.layers) }

// Restricts reports whether any request of a kind could be refused or asked about.
func (s Stack) Restricts(kind Kind) bool {
	return slices.ContainsFunc(s.layers, func(l *Layer) bool {
		switch kind {
		case Read:
			return l.files.closed || len(l.files.deny) > 0
		case Write:
			return l.files.restricts() || len(l.protect) > 0
		case Exec:
			return l.exec.restricts()
		case Connect:
			return l.offline || l.net.restricts()
		case Call:
			return l.mcp.restricts()
		}
		return l.Spec.Shell != nil
	})
}

// Offline reports whether a layer forbids the network outright.
func (s Stack) Offline() bool {
	return slices.ContainsFunc(s.layers, func(l *Layer) bool { return l.offline })
}

// Decide judges a request. The least verdict wins, with the reason of the
// outermost layer that gave it.
func (s Stack) Decide(r Request) Decision {
	least, wildcard := Decision{Verdict: Allow}, false
	for _, layer := range s.layers {
		d := s.decideIn(layer, r)
		wildcard = wildcard || d.Wildcard
		if d.Verdict < least.Verdict || least.Cause == Unrestricted && d.Cause != Unrestricted {
			least, least.Layer = d, layer.Name
		}
	}
	least.Wildcard = wildcard
	return least
}

func (s Stack) decideIn(l *Layer, r Request) Decision {
	switch r.Kind {
	case Read:
		return s.decideRead(l, r.Target)
	case Write:
		return s.decideWrite(l, r.Target)
	case Exec:
		return s.decideExec(l, r)
	case Connect:
		return l.decideHost(r.Target)
	case Call:
		server, _, _ := strings.Cut(r.Target, "/")
		return l.mcp.decide(func(rule *rule, verdict Verdict) bool {
			// The target server/ asks whether any of its tools may be called.
			someTool := verdict != Deny && r.Target == server+"/" && strings.HasPrefix(rule.name, r.Target)
			return rule.name == r.Target || rule.name == server || rule.name == "*" || someTool
		})
	}
	if l.Spec.Shell != nil && !slices.Contains(l.Spec.Shell, r.Kind.String()) {
		return Decision{Verdict: Deny, Cause: Unlisted, Rule: "shell"}
	}
	if r.Kind == Chdir && r.Target != "" {
		return s.decideRead(l, r.Target)
	}
	return Decision{Verdict: Allow}
}

// decide applies the order within a layer: deny beats everything, then allow beats ask.
func (a *axis) decide(matches func(*rule, Verdict) bool) Decision {
	for _, list := range [...]struct {
		rules   []rule
		verdict Verdict
		cause   Cause
	}{{a.deny, Deny, Excluded}, {a.allow, Allow, Listed}, {a.ask, Ask, Listed}} {
		for i := range list.rules {
			if matches(&list.rules[i], list.verdict) {
				return Decision{Verdict: list.verdict, Cause: list.cause, Rule: list.rules[i].text}
			}
		}
	}
	if a.closed {
		return Decision{Verdict: Deny, Cause: Unlisted}
	}
	return Decision{Verdict: Allow}
}

func covering(path string) func(*rule, Verdict) bool {
	return func(r *rule, verdict Verdict) bool { return r.covers(path, verdict) }
}

func (r *rule) covers(path string, verdict Verdict) bool {
	if verdict == Allow {
		return WithinAny(path, r.paths)
	}
	return slices.ContainsFunc(r.paths, func(dir string) bool { return MayBeWithin(path, dir) })
}

func (s Stack) decideRead(l *Layer, path string) Decision {
	reading := axis{closed: l.files.closed, allow: l.read, deny: l.files.deny}
	d := reading.decide(covering(path))
	if d.Cause == Unlisted && WithinAny(path, s.Inherited) {
		return Decision{Verdict: Allow, Cause: Listed, Rule: "an ancestor's scratch"}
	}
	return s.orScratch(d, path)
}

func (s Stack) decideWrite(l *Layer, path string) Decision {
	d := l.files.decide(covering(path))
	if d.Cause != Excluded {
		protected := axis{deny: l.protect}
		if p := protected.decide(covering(path)); p.Verdict == Deny {
			p.Cause = Protected
			return p
		}
	}
	return s.orScratch(d, path)
}

// DeviceRule is the rule that allows /dev/null and its like.
const DeviceRule = "harmless devices"

// orScratch allows what every grant allows unless it excludes it.
func (s Stack) orScratch(d Decision, path string) Decision {
	switch {
	case d.Verdict == Allow || d.Cause == Excluded:
	case WithinAny(path, s.Scratch):
		return Decision{Verdict: Allow, Cause: Listed, Rule: "`scratch ."}
	case WithinAny(path, devices):
		return Decision{Verdict: Allow, Cause: Listed, Rule: DeviceRule}
	}
	return d
}

func (s Stack) decideExec(l *Layer, r Request) Decision {
	d := l.exec.decide(func(rule *rule, verdict Verdict) bool {
		byPath := rule.covers(r.Target, verdict)
		switch {
		case rule.name == "" || r.Name == "":
			return byPath
		case verdict == Deny || verdict == Ask && !l.exec.closed:
			return rule.name == r.Name || rule.name == filepath.Base(r.Target) || byPath && !isMultiCall(r.Target)
		}
		// A file does not earn an allowance by taking the name of another.
		return byPath && (rule.name == r.Name || !isMultiCall(r.Target))
	})
	if d.Cause != Excluded && l.runsScratch && WithinAny(r.Target, s.Scratch) {
		d = Decision{Verdict: Allow, Cause: Listed, Rule: "`dir `scratch ."}
	}
	if read := s.decideRead(l, r.Target); read.Verdict < d.Verdict {
		return read
	}
	return d
}

func (l *Layer) decideHost(destination string) Decision {
	if l.offline {
		return Decision{Verdict: Deny, Cause: Offline}
	}
	name, port, _ := net.SplitHostPort(destination)
	matching := func(wildcards bool) func(*rule, Verdict) bool {
		return func(r *rule, verdict Verdict) bool {
			if r.name == Registries {
				return slices.Contains(l.registries(), destination)
			}
			return r.host.matches(name, port, verdict == Deny) && (wildcards || verdict == Deny || !r.host.isWildcard())
		}
	}
	d := l.net.decide(matching(true))
	if d.Cause != Listed || !l.net.closed {
		return d
	}
	exact := l.net.decide(matching(false))
	switch {
	case exact.Verdict == d.Verdict || exact.Cause == Listed && isLocalName(name):
		return exact
	case isLocalName(name):
		return Decision{Verdict: Deny, Cause: Local, Rule: d.Rule}
	}
	d.Wildcard = true
	return d
}
