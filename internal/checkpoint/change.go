package checkpoint

import (
	"maps"
	"slices"
)

// A Change is what became of one path.
type Change struct {
	Path   Path  `json:"path"`
	Before State `json:"before,omitzero"`
	After  State `json:"after,omitzero"`
	Sort

	// From makes the change a move, of all that was there, to a Path at which there was nothing.
	// Before and After then both describe what moved.
	From Path `json:"from,omitempty"`
	// Files names the source files in a directory that moved. They are only for reports.
	Files []Path `json:"files,omitempty"`
	// SameContent says that only metadata was set, though the file's time may have changed.
	SameContent bool `json:"same_content,omitempty"`
	// FilledUntil is for a new directory whose contents have no changes of their own (fresh.go). It says when the task
	// stopped writing in it, in Unix nanoseconds.
	FilledUntil int64 `json:"filled_until,omitempty"`
	// Unclear says that the change may be the user's.
	Unclear bool `json:"unclear,omitempty"`

	changed int64 // when a scan thinks that it happened, in Unix nanoseconds; 0 for a removal
}

// IsFile reports whether a file or a link is concerned, and not only a directory.
func (c Change) IsFile() bool { return c.Before.isFileOrLink() || c.After.isFileOrLink() }

// isEmpty reports whether the path ended as it began, but perhaps for its time.
func (c Change) isEmpty() bool {
	return c.From == "" && (c.SameContent || c.Before.sameContent(c.After)) && c.Before.sameMetadata(c.After)
}

// inverse returns the change that takes this one back.
func (c Change) inverse() Change {
	c.Before, c.After = c.After, c.Before
	if c.From != "" {
		c.Path, c.From = c.From, c.Path
	}
	return c
}

func (c Change) absolute(root Path) Change {
	c.Path = c.Path.absolute(root)
	return c
}

func (c Change) relative(root Path) Change {
	c.Path = c.Path.relative(root)
	c.From = c.From.relative(root)
	c.Tree = c.Tree.relative(root)
	return c
}

// withoutMoves spells each move as removals and creations.
func withoutMoves(changes []Change) (plain []Change) {
	for _, change := range changes {
		if change.From == "" {
			plain = append(plain, change)
			continue
		}
		add := func(from, to Path, moved State) {
			plain = append(plain, Change{Path: from, Before: moved, Sort: change.Sort})
			plain = append(plain, Change{Path: to, After: moved, Sort: change.Sort})
		}
		add(change.From, change.Path, change.After)
		for _, name := range change.Files {
			add(change.From.join(string(name)), change.Path.join(string(name)), State{Kind: File, Time: 1})
		}
	}
	return plain
}

// groupByPath sorts changes by path, and joins those that follow on from each other.
// Where two remain for a path, someone else changed it in between.
func groupByPath(changes []Change) map[Path][]Change {
	byPath := map[Path][]Change{}
	for _, change := range withoutMoves(changes) {
		group := byPath[change.Path]
		if last := len(group) - 1; last >= 0 && group[last].After.same(change.Before) {
			change.Before = group[last].Before
			change.SameContent = change.SameContent && group[last].SameContent
			group = group[:last]
		}
		if !change.isEmpty() {
			group = append(group, change)
		}
		if len(group) == 0 {
			delete(byPath, change.Path)
		} else {
			byPath[change.Path] = group
		}
	}
	return byPath
}

// joinEdits joins each change to a file with the next, if nobody else came between. A merge then need not pass through
// versions that the task itself has given up, and that could clash with the user's.
func joinEdits(changes []Change) (joined []Change) {
	last := map[Path]int{}
	for _, change := range changes {
		if change.From != "" {
			clear(last)
		}
		if i, found := last[change.Path]; found && joined[i].leadsTo(change) {
			joined[i].After = change.After
			continue
		}
		if change.From == "" {
			last[change.Path] = len(joined)
		}
		joined = append(joined, change)
	}
	return joined
}

func (c Change) leadsTo(next Change) bool {
	if c.Class != Source || c.SameContent || next.SameContent {
		return false
	}
	areEdits := c.Before.Kind == File && next.After.Kind == File
	isKnown := c.After.Kind == "" || (c.After.Kind == File && c.After.hasBlob() && next.Before.hasBlob())
	return areEdits && isKnown && c.After.same(next.Before)
}

// netChanges returns one change for each path that did not end as it began, in order of path.
func netChanges(changes []Change) (net []Change) {
	byPath := groupByPath(changes)
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		group := byPath[path]
		sum := group[len(group)-1]
		sum.Before = group[0].Before
		if sum.Before.Kind != "" || sum.After.Kind != "" {
			net = append(net, sum)
		}
	}
	return net
}

// isReported reports whether a change is to the project's source, and so worth telling of by itself.
func (c Change) isReported(root Path) bool {
	return c.Class == Source && (c.Path.isWithin(root) || c.From.isWithin(root))
}

func reportedChanges(changes []Change, root Path) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !c.isReported(root) })
}
