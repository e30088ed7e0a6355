package checkpoint

import (
	"bytes"
	"maps"
	"slices"
)

const leftNotEmpty = "it holds other files"

// A planner works out how to take changes back from the tree as it is now. It touches none of the project's files.
type planner struct {
	tree    *node
	blobs   *blobs
	planned map[Path]State // what the paths that are not left will become
}

// planUndo returns the steps that take changes back, in order of path.
func planUndo(changes []Change, tree *node, blobs *blobs) (steps []Step) {
	p := planner{tree: tree, blobs: blobs, planned: map[Path]State{}}
	byPath := groupByPath(changes)
	for _, path := range slices.Sorted(maps.Keys(byPath)) { // so parents come first
		step := p.planPath(path, byPath[path])
		if step.Left == "" {
			p.planned[path] = step.After
		}
		if step.Left != "" || step.After != step.Before {
			steps = append(steps, step)
		}
	}

	// A directory goes only if everything in it does, so here children come first.
	for i, step := range slices.Backward(steps) {
		removesDir := step.Left == "" && step.Before.Kind == Dir && step.After.Kind != Dir
		if removesDir && !p.willBeEmpty(step.Path) {
			steps[i].Left = leftNotEmpty
			delete(p.planned, step.Path)
		}
	}
	blobs.flush() // merged contents; if they are lost, writing them fails
	return steps
}

// willBe returns what is going to be at a path, as far as has been planned.
func (p planner) willBe(path Path) State {
	if planned, ok := p.planned[path]; ok {
		return planned
	}
	return p.tree.find(path).state()
}

func (p planner) willBeEmpty(dir Path) bool {
	for name := range p.tree.find(dir).children {
		if p.willBe(dir.join(name)).Kind != "" {
			return false
		}
	}
	return true
}

// planPath takes back one path's changes, the last first.
func (p planner) planPath(path Path, changes []Change) Step {
	now := p.tree.find(path).state()
	step := Step{Change: Change{Path: path, Before: now, After: now}}
	for _, change := range slices.Backward(changes) {
		p.takeBack(change, &step)
		if step.Left != "" {
			return step
		}
	}
	dir, _ := path.split()
	creates := now.Kind == "" && step.After.Kind != ""
	if creates && p.willBe(dir).Kind != Dir {
		step.Left = "its directory has gone since"
	}
	return step
}

// takeBack removes one change from what a step is going to leave.
func (p planner) takeBack(change Change, step *Step) {
	now := step.After
	allAre := func(kind Kind) bool {
		return now.Kind == kind && change.Before.Kind == kind && change.After.Kind == kind
	}
	bothLeftOut := change.Before.LeftOut && now.LeftOut
	switch {
	case now == change.Before:
		// It is back already.
	case bothLeftOut && now.Kind == change.Before.Kind && now.Hash == change.Before.Hash:
		takeBackMode(change, &step.After)
	case change.Before.LeftOut, now.LeftOut && now.Kind == Dir:
		step.Left = "checkpoints leave out what is in it"
	case now == change.After:
		step.After = change.Before
	case allAre(Dir):
		// Someone has set its mode since, and that stays.
	case now.Kind == "":
		step.Left = "it has been removed since"
	case !allAre(File):
		step.Left = "it has been changed since"
	default:
		step.Merged = true
		takeBackMode(change, &step.After)
		if !p.takeBackContent(change, &step.After) {
			step.Left = "it has been changed since, in the same place"
		}
	}
}

// takeBackMode restores the mode, unless someone else has set it since.
func takeBackMode(change Change, now *State) {
	if now.Mode == change.After.Mode {
		now.Mode = change.Before.Mode
	}
}

// takeBackContent takes a change's lines out of a file and keeps everyone else's. It reports whether it could.
func (p planner) takeBackContent(change Change, now *State) bool {
	switch {
	case now.Hash == change.After.Hash:
		now.Hash = change.Before.Hash
		now.Size = change.Before.Size
		now.LeftOut = false
		return true
	case change.Before.Hash == change.After.Hash, change.Before.Hash == now.Hash:
		return true
	}

	p.blobs.flush() // the present content may itself be the result of a merge
	var texts []string
	for _, hash := range []Hash{change.After.Hash, now.Hash, change.Before.Hash} {
		content, err := p.blobs.read(hash)
		if err != nil || bytes.IndexByte(content, 0) >= 0 {
			return false
		}
		texts = append(texts, string(content))
	}
	merged, ok := merge(texts[0], texts[1], texts[2])
	if ok {
		now.Hash = p.blobs.put([]byte(merged))
		now.Size = int64(len(merged))
	}
	return ok
}
