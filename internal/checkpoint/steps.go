package checkpoint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// tempPrefix starts the names of the temporary files that this package makes among the user's.
const tempPrefix = ".exarch-"

// A Step is what becomes of one path: it goes from Before to After, unless Left says why it is left as it is.
// With From it is a move, and with SameContent only metadata is set.
type Step struct {
	Change
	Merged bool `json:"merged,omitempty"` // someone else's change to the file is kept
	verdict
	// Earlier is where a copy has been put of the file as the task found it, if it is left.
	Earlier Path `json:"earlier,omitempty"`

	origin Path // where the file is before any step
}

// makeSense mends the model where it could not be a disk, or needs a content that is not there.
func (p *planner) makeSense() {
	var spots []*spot
	p.model.visit("", func(s *spot, _ Path) {
		if s.loaded {
			spots = append(spots, s)
		}
	})
	for _, s := range spots {
		switch {
		case !s.want.isFileOrLink() || p.keepsContent(s):
		case !p.store.has(s.want):
			s.leave(leftLost)
		case s.want.Suspect:
			s.leave(leftSuspect)
		}
	}
	p.leaveWhatIsInUse(spots)
	for _, s := range slices.Backward(spots) {
		p.keepIfNotEmpty(s)
	}
	for _, s := range spots {
		if s.want.Kind != "" && !s.hasMoved() && s.seen.Kind == "" && p.load(s.parent).want.Kind != Dir {
			s.leave(leftNoDirectory)
		}
	}
}

// leave gives up on a spot.
func (s *spot) leave(why verdict) {
	s.want = s.seen.State
	s.replaced = false
	s.verdict = why
}

// keepIfNotEmpty keeps a directory that is to go, if anything is to stay in it. Its children have been seen to.
func (p *planner) keepIfNotEmpty(s *spot) {
	if s.want.Kind == Dir || s.wasDir.Kind != Dir {
		return
	}
	stays := func(child *spot) bool { return p.load(child).want.Kind != "" }
	if !slices.ContainsFunc(s.sortedChildren(), stays) && !p.holdsOthers(s) {
		return
	}
	s.verdict = leftNotEmpty
	s.Harmless = s.want.Kind == ""
	s.want = s.wasDir

	// The task made it under one name and gave it another, and the user knows it by that.
	if s.hasMoved() {
		_, name := s.origin.split()
		if place := s.home.child(name); place.origin == "" && p.isClear(place) {
			s.moveTo(place)
		}
	}
}

// steps lists how to get from the disk to the model. First all that must go or move is taken from its place, from
// children to parents. Then everything is put in place, from parents to children. So no step is in another's way.
func (p *planner) steps(temp string) (steps, left []Step) {
	var vacating, filling []Step
	plan := func(s *spot, path Path) {
		if !s.loaded {
			return
		}
		if s.Left != "" {
			left = append(left, s.leftStep(path))
		}
		stays := p.keepsContent(s)
		isReplacedAtOnce := s.seen.isFileOrLink() && s.want.isFileOrLink() && !s.hasMoved()
		now := s.seen.State
		switch {
		case now.Kind == "":
		case stays && s.hasMoved():
			aside := s.placeToWait().join(fmt.Sprint(temp, "-", len(vacating)))
			vacating = append(vacating, s.step(Change{From: s.origin, Path: aside, Before: now, After: now}))
			filling = append(filling, s.step(Change{From: aside, Path: path, Before: now, After: now}))
		case !stays && !isReplacedAtOnce:
			vacating = append(vacating, s.step(Change{Path: s.origin, Before: now}))
			now = State{}
		}
		if stays && s.replaced && s.want.Shared != 0 {
			p.staying = append(p.staying, Step{Change: Change{Path: path, After: s.want}})
		}
		if step, needed := s.fillingStep(path, now, stays); needed {
			filling = append(filling, step)
		}
	}
	p.model.visit("", plan)
	for _, top := range p.doomed {
		plan(top, top.origin)
		top.visit(top.origin, plan)
	}

	source := func(s Step) string { return string(cmp.Or(s.From, s.Path)) }
	slices.SortFunc(vacating, func(a, b Step) int { return strings.Compare(source(b), source(a)) })
	return append(vacating, filling...), append(left, p.left...)
}

func (s *spot) step(change Change) Step {
	change.Sort = s.sort
	step := Step{Change: change, origin: s.origin}
	if change.From == "" {
		step.verdict = s.blocked
	}
	return step
}

func (s *spot) leftStep(path Path) Step {
	step := s.step(Change{Path: path, Before: s.want, After: s.earliest})
	step.verdict = s.verdict
	step.Harmless = s.Harmless || (s.sort.Class.isDisposable() && !s.Failed)
	return step
}

// fillingStep returns the step that makes a path, at which there will be now, what the spot wants.
func (s *spot) fillingStep(path Path, now State, stays bool) (step Step, needed bool) {
	want := s.want
	if want.Kind == "" {
		return Step{}, false
	}
	// A build must see that a source file has changed, so that gets a new time. Any other is known by its time.
	keepsTime := now.Kind == "" || !isCompared(s.sort.Class, want)
	if stays {
		want.Hash = now.Hash
		want.Kept = ""
		if !keepsTime || want.Time == 0 {
			want.Time = now.Time
		}
		step = s.step(Change{Path: path, Before: now, After: want, SameContent: true})
		return step, !now.sameMetadata(want) || now.Time != want.Time
	}
	if !keepsTime && want.hasBlob() {
		want.Time = 0
	}
	if want.Shared == 0 && s.earliest.Owner == "" {
		want.Shared = now.Shared // nothing was stored of its other names, so it stays with those that it has
	}
	step = s.step(Change{Path: path, Before: now, After: want})
	step.Merged = s.merged
	return step, true
}

// placeToWait returns the nearest directory above a spot's origin that no step takes away.
func (s *spot) placeToWait() Path {
	place := s.home
	for above := s.home; above.home != nil; above = above.home {
		if above.loaded && (above.hasMoved() || above.want.Kind != Dir) {
			place = above.home
		}
	}
	return place.origin
}
