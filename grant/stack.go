package grant

import (
	"cmp"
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
	accepted           []string // the paths of offers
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
		if l.rules != nil && (kind == Read || kind == Write) && l.rules.RestrictsFiles() {
			return true
		}
		switch kind {
		case Read:
			return l.files.closed || len(l.files.deny) > 0
		case Write:
			return l.files.restricts() || len(l.protect) > 0 || l.copy != nil
		case Exec:
			return l.exec.restricts()
		case Push:
			return l.push.restricts()
		case Outside:
			return l.outside.restricts()
		case Connect, Fetch:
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
	least := Decision{Verdict: Allow}
	wildcard := false
	for _, layer := range s.layers {
		d := s.decideIn(layer, r)
		wildcard = wildcard || d.Wildcard
		isFirstWithASay := least.Cause == Unrestricted && d.Cause != Unrestricted
		isNarrowerQuestion := d.Cause == Matched && least.Verdict == Ask
		if d.Verdict < least.Verdict || isFirstWithASay || isNarrowerQuestion {
			least = d
			least.Layer = cmp.Or(d.Layer, layer.Name)
		}
	}
	least.Wildcard = wildcard
	return least
}

// Verdict is [Stack.Decide] for a caller that needs no reason.
func (s Stack) Verdict(kind Kind, target string) Verdict {
	return s.Decide(Request{Kind: kind, Target: target}).Verdict
}

func (s Stack) decideIn(l *Layer, r Request) Decision {
	if l.copy != nil {
		return s.decideInCopy(l, r)
	}
	if l.rules != nil {
		return s.decideByRules(l, r)
	}
	switch r.Kind {
	case Tool:
		return Decision{Verdict: Allow}
	case Read:
		return s.decideRead(l, r.Target)
	case Write:
		return s.decideWrite(l, r.Target)
	case Exec:
		return s.decideExec(l, r)
	case Connect, Fetch:
		return l.decideHost(r.Kind, r.Target)
	case Push:
		return l.decidePush(r.Target)
	case Outside:
		return l.decideOutside(r.Args)
	case Env:
		return Decision{Verdict: Ask, Cause: Listed, Rule: "the withholding of credentials"}
	case Call:
		return l.decideCall(r.Target)
	}
	return s.decideShell(l, r)
}

// A matcher reports whether a rule, from the list that has the given verdict, applies to a request.
type matcher func(r *rule, verdict Verdict) bool

// decide applies the order within a layer: deny beats everything, then allow beats ask.
func (a *axis) decide(matches matcher) Decision {
	if r := firstMatch(a.deny, Deny, matches); r != nil {
		return Decision{Verdict: Deny, Cause: Excluded, Rule: r.text}
	}
	if r := firstMatch(a.allow, Allow, matches); r != nil {
		return Decision{Verdict: Allow, Cause: Listed, Rule: r.text}
	}
	if r := firstMatch(a.ask, Ask, matches); r != nil {
		return Decision{Verdict: Ask, Cause: Listed, Rule: r.text}
	}
	if a.closed {
		return Decision{Verdict: Deny, Cause: Unlisted}
	}
	return Decision{Verdict: Allow}
}

func firstMatch(rules []rule, verdict Verdict, matches matcher) *rule {
	for i := range rules {
		if matches(&rules[i], verdict) {
			return &rules[i]
		}
	}
	return nil
}

// covering matches the rules that name a path or a directory above it.
func covering(path string) matcher {
	return func(r *rule, verdict Verdict) bool { return r.covers(path, verdict) }
}

// covers takes an allowance to the letter, and any other rule to hold for every spelling of its paths.
func (r *rule) covers(path string, verdict Verdict) bool {
	if verdict == Allow {
		return WithinAny(path, r.paths)
	}
	return slices.ContainsFunc(r.paths, func(dir string) bool { return MayBeWithin(path, dir) })
}

func (s Stack) decideRead(l *Layer, path string) Decision {
	reading := axis{closed: l.files.closed, allow: l.read, deny: l.files.deny}
	d := s.orAccepted(reading.decide(covering(path)), l, path)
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

// orScratch overrides a decision on what every grant allows unless it excludes it: scratch and harmless devices.
func (s Stack) orScratch(d Decision, path string) Decision {
	if d.Verdict == Allow || d.Cause == Excluded {
		return d
	}
	if WithinAny(path, s.Scratch) {
		return Decision{Verdict: Allow, Cause: Listed, Rule: "`scratch ."}
	}
	if WithinAny(path, devices) {
		return Decision{Verdict: Allow, Cause: Listed, Rule: DeviceRule}
	}
	return d
}

func (s Stack) decideExec(l *Layer, r Request) Decision {
	d := l.exec.decide(func(rule *rule, verdict Verdict) bool {
		byPath := rule.covers(r.Target, verdict)
		if rule.isOneProgram {
			byPath = slices.Contains(rule.paths, r.Target)
		}
		if rule.name == "" || r.Name == "" {
			return byPath
		}
		// Where any program may run, a question takes something away, as an exclusion does.
		restricts := verdict == Deny || (verdict == Ask && !l.exec.closed)
		if restricts {
			byName := rule.name == r.Name || rule.name == filepath.Base(r.Target)
			return byName || (byPath && !isMultiCall(r.Target))
		}
		// A file does not earn an allowance by taking the name of another.
		return byPath && (rule.name == r.Name || !isMultiCall(r.Target))
	})
	d = s.orAccepted(d, l, r.Target)
	if d.Cause != Excluded && l.runsScratch && WithinAny(r.Target, s.Scratch) {
		d = Decision{Verdict: Allow, Cause: Listed, Rule: "`dir `scratch ."}
	}
	if read := s.decideRead(l, r.Target); read.Verdict < d.Verdict {
		return read
	}
	return d
}

func (l *Layer) decideHost(kind Kind, destination string) Decision {
	if l.offline {
		return Decision{Verdict: Deny, Cause: Offline}
	}
	name, port, _ := net.SplitHostPort(destination)
	matches := func(r *rule, verdict Verdict) bool {
		switch r.name {
		case Remotes:
			return kind == Fetch
		case Registries:
			return kind == Connect && l.isRegistry(destination)
		}
		return r.host.matches(name, port, verdict == Deny)
	}
	d := l.net.decide(matches)
	if d.Cause != Listed || !l.net.closed {
		return d
	}

	// A wildcard does not admit a local host, so see what the layer says without them.
	exact := l.net.decide(func(r *rule, verdict Verdict) bool {
		return (verdict == Deny || !r.host.isWildcard()) && matches(r, verdict)
	})
	switch {
	case exact.Verdict == d.Verdict:
		return exact
	case !isLocalName(name):
		d.Wildcard = true
		return d
	case exact.Cause == Listed:
		return exact
	}
	return Decision{Verdict: Deny, Cause: Local, Rule: d.Rule}
}

// decideCall judges server or server/tool. The target "server/" asks whether any of its tools may be called.
func (l *Layer) decideCall(target string) Decision {
	server, _, _ := strings.Cut(target, "/")
	return l.mcp.decide(func(r *rule, verdict Verdict) bool {
		admitsSomeTool := verdict != Deny && target == server+"/" && strings.HasPrefix(r.name, target)
		return r.name == target || r.name == server || r.name == "*" || admitsSomeTool
	})
}

// decideShell judges Chdir and Detach.
func (s Stack) decideShell(l *Layer, r Request) Decision {
	if l.Spec.Shell != nil && !slices.Contains(l.Spec.Shell, r.Kind.String()) {
		return Decision{Verdict: Deny, Cause: Unlisted, Rule: "shell"}
	}
	if r.Kind == Chdir && r.Target != "" {
		return s.decideIn(l, Request{Kind: Read, Target: r.Target})
	}
	return Decision{Verdict: Allow}
}
