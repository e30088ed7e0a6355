package grant

import "slices"

// HasRegistries reports whether the layer's list of hosts allows [Registries], or asks about them.
func (l *Layer) HasRegistries() bool {
	hosts := l.asWritten().net
	isRegistries := func(r rule) bool { return r.name == Registries }
	return slices.ContainsFunc(hosts.allow, isRegistries) || slices.ContainsFunc(hosts.ask, isRegistries)
}

// AllowsForItsOwnSake reports whether a destination would be allowed if it were no registry's.
func (s Stack) AllowsForItsOwnSake(destination string) bool {
	for _, layer := range s.layers {
		without := *layer.asWritten()
		without.isRegistry = func(string) bool { return false }
		// A layer that asks has had its answer by the time that this matters, unless it is about registries.
		verdict := without.decideHost(Connect, destination).Verdict
		if verdict == Deny || (verdict == Ask && layer.HasRegistries()) {
			return false
		}
	}
	return true
}

// DecideLocal judges a connection as if a wildcard that matches a local address asked about it.
// It is for the questions that only a person can answer.
func (s Stack) DecideLocal(destination string) Decision {
	least := Decision{Verdict: Allow}
	for _, layer := range s.layers {
		d := s.decideIn(layer, Request{Kind: Connect, Target: destination})
		if d.Cause == Local {
			d.Verdict = Ask
		}
		if d.Verdict < least.Verdict {
			least = d
			least.Layer = layer.Name
		}
	}
	return least
}

// Exclusion returns the decision of the outermost layer that excludes a destination, if any does.
// Unlike [Stack.Decide], it does not need to know the user's registries.
func (s Stack) Exclusion(destination string) (decision Decision, excluded bool) {
	for _, layer := range s.layers {
		only := *layer.asWritten()
		only.net = axis{deny: only.net.deny}
		if d := only.decideHost(Connect, destination); d.Cause == Excluded {
			d.Layer = layer.Name
			return d, true
		}
	}
	return Decision{}, false
}

// asWritten returns the layer that a copy's layer was made from. Their hosts are the same.
func (l *Layer) asWritten() *Layer {
	for l.original != nil {
		l = l.original
	}
	return l
}
