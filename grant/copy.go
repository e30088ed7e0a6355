package grant

import "strings"

// A Copy is a private copy of a tree, in which to work without changing the original.
// It must hold nothing that the grant does not let be read.
type Copy struct {
	// Source and Dir are the real paths of the original and of the copy. They may be the same.
	Source, Dir string
	// Protected are other trees that belong to the original, such as its repository.
	Protected []string
	// Hidden says that the original cannot even be read, but for the trees in Borrowed.
	Hidden   bool
	Borrowed []string
}

// copyRule is the rule behind the decisions that a copy changes.
const copyRule = "working in a copy of the project"

// InCopy returns the stack as it is for work in a copy. All of the copy may be read and written, but for the paths that
// are excluded in the original. A program in it may run if its original may, and the original cannot be written.
// Layers that are added later mean what they say.
func (s Stack) InCopy(c Copy) Stack {
	originals := s.layers
	if len(originals) == 0 {
		originals = []*Layer{{Name: copyRule}}
	}
	s.layers = nil
	for _, original := range originals {
		moved := *original
		moved.copy = &c
		moved.original = original
		s.layers = append(s.layers, &moved)
	}
	return s
}

func (s Stack) decideInCopy(l *Layer, r Request) Decision {
	c := l.copy
	isPath := r.Kind == Read || r.Kind == Write || r.Kind == Exec
	switch {
	case r.Kind == Chdir:
		return s.decideShell(l, r)
	case !isPath:
	case Within(r.Target, c.Dir) && r.Kind == Exec:
		r.Target = c.Source + strings.TrimPrefix(r.Target, c.Dir)
	case Within(r.Target, c.Dir):
		// Otherwise a program that stumbles over an excluded path in the original would pass in the copy.
		inOriginal := Request{Kind: Read, Target: c.Source + strings.TrimPrefix(r.Target, c.Dir)}
		if decision := s.decideIn(l.original, inOriginal); decision.Cause == Excluded || decision.Verdict == Ask {
			return decision
		}
		return Decision{Verdict: Allow, Cause: Listed, Rule: copyRule}
	case WithinAny(r.Target, s.Scratch):
	case r.Kind == Write && (MayBeWithin(r.Target, c.Source) || WithinAny(r.Target, c.Protected)):
		return Decision{Verdict: Deny, Cause: Protected, Rule: copyRule}
	case c.Hidden && MayBeWithin(r.Target, c.Source) && !WithinAny(r.Target, c.Borrowed):
		return Decision{Verdict: Deny, Cause: Excluded, Rule: copyRule}
	}
	return s.decideIn(l.original, r)
}

// paths returns the paths at which a verdict may change in the copy, given those at which it may in the original.
func (c *Copy) paths(original []string) []string {
	paths := append([]string{c.Source, c.Dir}, c.Protected...)
	paths = append(paths, c.Borrowed...)
	for _, path := range original {
		paths = append(paths, path)
		if Within(path, c.Source) {
			paths = append(paths, c.Dir+strings.TrimPrefix(path, c.Source))
		}
	}
	return paths
}
