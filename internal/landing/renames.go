package landing

import (
	"path"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/walk"
)

// This file lets an edit follow a file that the other side has renamed. In doubt it does nothing, which is a conflict.

const (
	// leastLikeness is the share of their text that two files must have in common, as in git.
	leastLikeness = 0.5
	// Beyond so many comparisons, or this size, only a file that has not changed at all is followed.
	maxComparisons  = 1_000_000
	maxComparedSize = 1 << 20
)

// A candidate is a new file that an old one may have become.
type candidate struct {
	path string
	File
	lines map[string]int // nil until it is needed
}

// successorOf returns the one candidate that is most like an old file, or nil. With exactOnly, it must be the same.
func successorOf(oldPath string, old File, candidates []*candidate, exactOnly bool) *candidate {
	if old.Size == 0 || old.IsLink() {
		return nil
	}
	before := &candidate{File: old}
	var best *candidate
	bestScore := 0.0
	isTie := false
	for _, c := range candidates {
		score := 0.0
		if c.Hash == old.Hash && !c.IsLink() {
			score = 2
		} else if !exactOnly {
			score = likeness(before, c)
		}
		if score < leastLikeness {
			continue
		}
		if path.Base(c.path) == path.Base(oldPath) {
			score += 0.25
		}
		if score >= bestScore {
			isTie = score == bestScore
			best = c
			bestScore = score
		}
	}
	if isTie {
		return nil
	}
	return best
}

// likeness is the share of the larger file's bytes that are in lines which both have.
func likeness(a, b *candidate) float64 {
	larger := max(a.Size, b.Size)
	if larger > maxComparedSize || float64(min(a.Size, b.Size)) < leastLikeness*float64(larger) {
		return 0
	}
	shared := 0
	others := b.countLines()
	for line, count := range a.countLines() {
		shared += len(line) * min(count, others[line])
	}
	return float64(shared) / float64(larger)
}

func (c *candidate) countLines() map[string]int {
	if c.lines == nil {
		c.lines = map[string]int{}
		if text, isText, _ := c.text(); isText && !c.IsLink() {
			for line := range strings.Lines(text) {
				c.lines[line]++
			}
		}
	}
	return c.lines
}

// pairRenames gives the new path of each of some changes whose Before has become a candidate that no other has.
func pairRenames(changes []Change, candidates []*candidate) map[string]*candidate {
	exactOnly := len(changes)*len(candidates) > maxComparisons
	pairs := map[string]*candidate{}
	claims := map[*candidate]int{}
	for _, c := range changes {
		if successor := successorOf(c.Path, c.Before, candidates, exactOnly); successor != nil {
			pairs[c.Path] = successor
			claims[successor]++
		}
	}
	for old, successor := range pairs {
		if claims[successor] > 1 {
			delete(pairs, old)
		}
	}
	return pairs
}

// FollowRenames returns the changes of some work, with each edit to a file that the user has since renamed moved to its
// new path. Only paths for which mayWrite holds are considered.
func (b *Base) FollowRenames(work *Work, now *Moment, mayWrite func(rel string) bool) []Change {
	isChanged := map[string]bool{}
	var stranded []Change
	for _, c := range work.Changes {
		isChanged[c.Path] = true
		if c.Before.Exists && c.After.Exists && !now.files[c.Path].Exists {
			stranded = append(stranded, c)
		}
	}
	if len(stranded) == 0 {
		return work.Changes
	}
	var candidates []*candidate
	for _, rel := range pathsOf(now.files) {
		if b.Has(rel) || isChanged[rel] || !mayWrite(rel) {
			continue
		}
		if f, err := look(join(now.root, rel)); err == nil && f.Exists {
			candidates = append(candidates, &candidate{path: rel, File: f})
		}
	}

	pairs := pairRenames(stranded, candidates)
	changes := slices.Clone(work.Changes)
	for i, c := range changes {
		if successor := pairs[c.Path]; successor != nil {
			changes[i].Path = successor.path
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return walk.Compare(a.Path, b.Path) })
	return changes
}

// carryEdits is for changes that rename a file which has been edited in the tree at root. It returns changes that take
// the edit along, and the new paths that have one.
func carryEdits(root string, changes []Change) (_ []Change, merged []string) {
	edited := map[string]File{}
	var removals []Change
	var candidates []*candidate
	for _, c := range changes {
		if !c.Before.Exists {
			candidates = append(candidates, &candidate{path: c.Path, File: c.After})
		} else if c.After.Exists {
			continue
		} else if now, err := look(join(root, c.Path)); err == nil && now.Exists && !now.Same(c.Before) {
			edited[c.Path] = now
			removals = append(removals, c)
		}
	}

	pairs := pairRenames(removals, candidates)
	carried := map[string]Change{}
	for _, removal := range removals {
		successor := pairs[removal.Path]
		if successor == nil {
			continue
		}
		both, isClean, err := merge(merger, removal.Before, edited[removal.Path], successor.File)
		content, readErr := both.Bytes() // since it may be the old file, which is about to go
		if isClean && err == nil && readErr == nil {
			carried[removal.Path] = Change{Path: removal.Path, Before: edited[removal.Path]}
			carried[successor.path] = Change{Path: successor.path, After: both.Holding(content)}
			merged = append(merged, successor.path)
		}
	}
	changes = slices.Clone(changes)
	for i, c := range changes {
		if replacement, isCarried := carried[c.Path]; isCarried {
			changes[i] = replacement
		}
	}
	return changes, merged
}
