package types

// A Scheme is the type of a session's binding. It is never changed, so forks share it.
type Scheme struct {
	root *node
	// unsettled is set if part of the type is decoded data that no use has settled.
	unsettled bool
	// opaque is set if the type holds a block or a handle.
	opaque bool
}

// String returns the type as diagnostics show it.
func (s *Scheme) String() string { return show(s.root) }

// A binding is the type of a name that the current unit binds.
type binding struct {
	root    *node
	generic bool
}

// generalise marks the variables of t that no enclosing let mentions.
func (s *solver) generalise(t *node) binding {
	b := binding{root: t}
	s.walk(t, func(n *node) {
		if n.shape == variable && n.rank > s.rank {
			n.rank = genericRank
			b.generic = true
		}
		// Once it has a name, a whole numeral must not turn Float because of some later line.
		if n.kind.has(whole) && !n.kind.has(fraction|decoded) && n.kind.allows(integer) {
			n.kind |= not(float)
		}
	})
	return b
}

// instantiate returns a binding's type for one use, with new variables for its generic ones.
func (s *solver) instantiate(b binding) *node {
	if !b.generic {
		return b.root
	}
	return s.copy(b.root, func(v *node) *node {
		if v.rank == genericRank {
			return s.freshOf(v.kind)
		}
		return v
	})
}

// freeze copies t out of the unit's graph, for the session to keep.
func (s *solver) freeze(t *node) *Scheme {
	scheme := &Scheme{}
	scheme.root = s.copy(t, func(v *node) *node {
		scheme.unsettled = scheme.unsettled || v.kind.has(decoded)
		return &node{kind: v.kind, rank: genericRank}
	})
	s.walk(t, func(n *node) { scheme.opaque = scheme.opaque || n.shape.isOpaque() })
	return scheme
}

// copy copies t, without writing to it, and asks what each variable becomes.
func (s *solver) copy(t *node, replace func(*node) *node) *node {
	copies := map[*node]*node{}
	var step func(*node) *node
	step = func(n *node) *node {
		if n == nil {
			return nil
		}
		n = n.find()
		if copies[n] != nil {
			return copies[n]
		}
		if n.shape == variable {
			copies[n] = replace(n)
			return copies[n]
		}
		const stepsPerCopy = 16 // memory runs out long before time does
		s.budget -= stepsPerCopy
		s.enter()
		defer s.leave()
		c := leaf(n.shape)
		copies[n] = c
		c.first = step(n.first)
		c.second = step(n.second)
		if n.fields != nil {
			c.fields = make([]field, len(n.fields))
			for i, f := range n.fields {
				c.fields[i] = field{name: f.name, of: step(f.of)}
			}
		}
		return c
	}
	return step(t)
}
