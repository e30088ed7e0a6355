package types

// A Scheme is the type of a session's binding. It is never changed, so forks share it.
type Scheme struct {
	root *node
	// weak is set if part of the type is decoded data that no use has settled.
	weak bool
	// opaque is set if the type holds a block or a handle.
	opaque bool
}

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
		if n.kind&(numeral|decoded) == whole && n.kind.allows(integer) {
			n.kind |= 1 << float
		}
	})
	return b
}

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

// freeze detaches t from the unit's graph.
func (s *solver) freeze(t *node) *Scheme {
	scheme := &Scheme{}
	scheme.root = s.copy(t, func(v *node) *node {
		scheme.weak = scheme.weak || v.kind&decoded != 0
		return &node{kind: v.kind, rank: genericRank}
	})
	s.walk(t, func(n *node) { scheme.opaque = scheme.opaque || n.shape == block || n.shape == handle })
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
		s.budget -= 16 // memory runs out long before time does
		s.enter()
		defer s.leave()
		c := leaf(n.shape)
		copies[n] = c
		c.a = step(n.a)
		c.b = step(n.b)
		if n.fields != nil {
			c.fields = make([]field, len(n.fields))
			for i, f := range n.fields {
				c.fields[i] = field{f.name, step(f.of)}
			}
		}
		return c
	}
	return step(t)
}
