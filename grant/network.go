package grant

import "slices"

// HasRegistries reports whether the layer's list of hosts allows [Registries], or asks about them.
func (l *Layer) HasRegistries() bool {
	if l.original != nil {
		return l.original.HasRegistries()
	}
	isRegistries := func(r rule) bool { return r.name == Registries }
	return slices.ContainsFunc(l.net.allow, isRegistries) || slices.ContainsFunc(l.net.ask, isRegistries)
}

// AllowsForItsOwnSake reports whether a destination would be allowed if it were no registry's.
func (s Stack) AllowsForItsOwnSake(destination string) bool {
	for _, layer := range s.layers {
		for layer.original != nil {
			layer = layer.original
		}
		without := *layer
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
