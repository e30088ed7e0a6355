package grant

import "slices"

// An Offer is a folder outside the project that the project says it needs. Since the repository or the agent may have
// chosen it, it is refused like any other until the user accepts it. Then it may be read, and its programs run.
type Offer struct {
	Path    string // real
	NamedBy string // the file that names it
}

// offerRule is the rule that allows an offer which has been accepted.
const offerRule = "the user's yes to a folder that the project names"

// Offers lists the offers that would let more be read, if they were accepted.
func (s Stack) Offers() (offers []Offer) {
	for _, l := range s.layers {
		for _, offer := range orZero(l.Spec.FS).Offers {
			isKnown := slices.ContainsFunc(offers, func(other Offer) bool { return other.Path == offer.Path })
			isRefused := s.Verdict(Read, offer.Path) != Allow
			if !isKnown && isRefused && s.Accepting(offer).Verdict(Read, offer.Path) == Allow {
				offers = append(offers, offer)
			}
		}
	}
	return offers
}

// Accepting returns the stack with some offers accepted. That widens only the layers that made them.
func (s Stack) Accepting(offers ...Offer) Stack {
	s.accepted = slices.Clip(s.accepted)
	for _, offer := range offers {
		s.accepted = append(s.accepted, offer.Path)
	}
	return s
}

// orAccepted overrides a decision on a path that a layer does not list, if it is in an accepted offer of that layer's.
func (s Stack) orAccepted(d Decision, l *Layer, path string) Decision {
	if d.Cause != Unlisted || len(s.accepted) == 0 || l.Spec.FS == nil {
		return d
	}
	for _, offer := range l.Spec.FS.Offers {
		if Within(path, offer.Path) && slices.Contains(s.accepted, offer.Path) {
			return Decision{Verdict: Allow, Cause: Listed, Rule: offerRule}
		}
	}
	return d
}
