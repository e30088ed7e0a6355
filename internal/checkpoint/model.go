package checkpoint

import (
	"maps"
	"slices"
	"strings"
)

// A spot is a path in the planner's model of the disk. It starts as what is there, which is looked at only when it is
// needed. On the way back a spot may have children though it is no directory, so the order of changes to different
// paths does not matter. Only the end must make sense (steps.go).
type spot struct {
	// origin is where on the disk it is now. It is empty for a spot that stands in for one that has moved.
	origin Path
	home   *spot // its parent at the origin
	// parent and name say where it is in the model.
	parent   *spot
	name     string
	children map[string]*spot

	loaded bool
	seen   sighting // what is at the origin
	want   State

	sort        Sort
	replaced    bool  // want has another content than seen
	isUsedSince bool  // the task opened it and left it as it was, and someone else has changed it
	merged      bool  // someone else's change to the file is kept
	wasDir      State // the last directory that it has been on the way back
	earliest    State // what the task found
	verdict
	blocked verdict // why its steps cannot be carried out now
}

// A verdict says why something is left as it is.
type verdict struct {
	Left string `json:"left,omitempty"`
	// Failed says that it was left through a fault, so another try may do better.
	Failed bool `json:"failed,omitempty"`
	// Harmless says that nothing of the task's remains that matters.
	Harmless bool `json:"harmless,omitempty"`
}

func newModel() *spot {
	return &spot{loaded: true, want: State{Kind: Dir}, seen: sighting{State: State{Kind: Dir}}}
}

// at returns the spot for an absolute path below the model's top.
func (s *spot) at(path Path) *spot {
	for name := range strings.SplitSeq(string(path), "/") {
		s = s.child(name)
	}
	return s
}

func (s *spot) child(name string) *spot {
	if child := s.children[name]; child != nil {
		return child
	}
	child := &spot{home: s}
	switch {
	case s.parent == nil:
		child.origin = Path(name + "/") // the top of a file system
	case s.origin != "":
		child.origin = s.origin.join(name)
	}
	s.adopt(name, child)
	return child
}

func (s *spot) adopt(name string, child *spot) {
	if s.children == nil {
		s.children = map[string]*spot{}
	}
	s.children[name] = child
	child.parent = s
	child.name = name
}

// moveTo puts s in the place of another spot, and leaves nothing in its own.
func (s *spot) moveTo(place *spot) {
	s.parent.adopt(s.name, &spot{loaded: true})
	place.parent.adopt(place.name, s)
}

// hasMoved reports whether s is not where the disk has it, within its parent.
func (s *spot) hasMoved() bool {
	if s.origin == "" || s.parent.parent == nil {
		return false
	}
	_, name := s.origin.split()
	return s.parent != s.home || s.name != name
}

func (s *spot) sortedChildren() (children []*spot) {
	for _, name := range slices.Sorted(maps.Keys(s.children)) {
		children = append(children, s.children[name])
	}
	return children
}

// visit calls do for every spot below s, parents first.
func (s *spot) visit(path Path, do func(s *spot, path Path)) {
	for _, child := range s.sortedChildren() {
		childPath := path.join(child.name)
		if s.parent == nil {
			childPath = child.origin
		}
		do(child, childPath)
		child.visit(childPath, do)
	}
}
