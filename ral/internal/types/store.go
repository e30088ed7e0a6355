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
	A      int            `json:"a,omitempty"`
	B      int            `json:"b,omitempty"`
	Fields map[string]int `json:"f,omitempty"`
}

// MarshalJSON stores the scheme as a list of nodes, with the root first.
func (s *Scheme) MarshalJSON() ([]byte, error) {
	nodes, positions := []*node{s.root}, map[*node]int{nil: 0, s.root: 1}
	position := func(n *node) int {
		if _, known := positions[n]; !known {
			nodes = append(nodes, n)
			positions[n] = len(nodes)
		}
		return positions[n]
	}
	var stored []storedNode
	for i := 0; i < len(nodes); i++ {
		n := nodes[i]
		stored = append(stored, storedNode{n.shape, n.kind, position(n.a), position(n.b), map[string]int{}})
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
	nodes, sound := make([]node, len(stored)), len(stored) > 0
	at := func(position int) *node {
		if position < 1 || position > len(nodes) {
			sound = sound && position == 0
			return nil
		}
		return &nodes[position-1]
	}
	for i, n := range stored {
		nodes[i] = node{shape: n.Shape, kind: n.Kind, rank: genericRank, a: at(n.A), b: at(n.B)}
		for name, position := range n.Fields {
			nodes[i].fields = append(nodes[i].fields, field{name, at(position)})
		}
		sortFields(nodes[i].fields)
		s.weak = s.weak || n.Kind&decoded != 0
		s.opaque = s.opaque || n.Shape == block || n.Shape == handle
	}
	s.root = at(1)
	if !sound {
		return errors.New("a stored type is malformed")
	}
	return nil
}
