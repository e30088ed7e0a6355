package checkpoint

import (
	"iter"
	"slices"
)

// A node is what was last seen at a path.
type node struct {
	State
	// stamp stands for the file's status when it was read: while that is the same,
	// so is the content. 0 means that it must be read again.
	stamp    uint64
	children map[string]*node
	watch    int32 // the watcher's number for a directory
}

func emptyTree() *node { return &node{State: State{Kind: Dir}} }

// state is the zero State for a nil node.
func (n *node) state() State {
	if n == nil {
		return State{}
	}
	return n.State
}

// find returns the node at a path below n, or nil.
func (n *node) find(path Path) *node {
	for _, name := range path.names() {
		n = n.children[name]
		if n == nil {
			break
		}
	}
	return n
}

// set puts a node, or with nil none, in a directory.
func (n *node) set(name string, child *node) {
	switch {
	case child == nil:
		delete(n.children, name)
	case n.children == nil:
		n.children = map[string]*node{name: child}
	default:
		n.children[name] = child
	}
}

// all yields n, at path, and everything below it, parents first.
func (n *node) all(path Path) iter.Seq2[Path, *node] {
	return func(yield func(Path, *node) bool) { n.visit(path, yield) }
}

func (n *node) visit(path Path, yield func(Path, *node) bool) bool {
	if !yield(path, n) {
		return false
	}
	for name, child := range n.children {
		if !child.visit(path.join(name), yield) {
			return false
		}
	}
	return true
}

// apply brings the tree to the state after a change. A directory that stays one keeps its children.
func (n *node) apply(change Change) {
	dir, name := change.Path.split()
	parent := n.find(dir)
	if parent == nil {
		return
	}
	old := parent.children[name]
	switch {
	case change.After.Kind == "":
		parent.set(name, nil)
	case change.After.Kind == Dir && old.state().Kind == Dir:
		old.State = change.After
	default:
		parent.set(name, &node{State: change.After})
	}
}

// leftOutPaths lists, in order, what the tree leaves out besides .git.
func (n *node) leftOutPaths() (paths []Path) {
	for path, below := range n.all("") {
		if _, name := path.split(); below.LeftOut && name != ".git" {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
