package types

import (
	"encoding/json"
	"errors"
)

// A storedNode refers to others by their position, from 1. Shapes and kinds
// are stored by number, so those numbers never change.
type storedNode struct {
	Shape  shape          `json:"s,omitempty"`
	Kind   kind           `json:"k,omitempty"`
	First  int            `json:"a,omitempty"`
	Second int            `json:"b,omitempty"`
	Fields map[string]int `json:"f,omitempty"`
}

// MarshalJSON stores the scheme as a list of nodes, with the root first.
func (s *Scheme) MarshalJSON() ([]byte, error) {
	nodes := []*node{s.root}
	positions := map[*node]int{nil: 0, s.root: 1}
	position := func(n *node) int {
		if _, known := positions[n]; !known {
			nodes = append(nodes, n)
			positions[n] = len(nodes)
		}
		return positions[n]
	}
	var stored []storedNode
	for i := 0; i < len(nodes); i++ { // nodes grows as their parts are met
		n := nodes[i]
		stored = append(stored, storedNode{
			Shape:  n.shape,
			Kind:   n.kind,
			First:  position(n.first),
			Second: position(n.second),
			Fields: map[string]int{},
		})
		for _, f := range n.fields {
			stored[i].Fields[f.name] = position(f.of)
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Scheme) UnmarshalJSON(text []byte) error {
	var stored []storedNode
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	nodes := make([]node, len(stored))
	sound := len(stored) > 0
	at := func(position int) *node {
		if position < 1 || position > len(nodes) {
			sound = sound && position == 0
			return nil
		}
		return &nodes[position-1]
	}
	for i, n := range stored {
		nodes[i] = node{shape: n.Shape, kind: n.Kind, rank: genericRank, first: at(n.First), second: at(n.Second)}
		for name, position := range n.Fields {
			nodes[i].fields = append(nodes[i].fields, field{name: name, of: at(position)})
		}
		sortFields(nodes[i].fields)
		s.unsettled = s.unsettled || n.Kind.has(decoded)
		s.opaque = s.opaque || n.Shape.isOpaque()
	}
	s.root = at(1)
	if !sound {
		return errors.New("a stored type is malformed")
	}
	return nil
}
