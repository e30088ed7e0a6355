package checkpoint

import (
	"bytes"
	"cmp"
	"os"
	"slices"

	"github.com/exarch-go/exarch/internal/linediff"
)

// The reasons for leaving a path as it is.
var (
	leftChanged      = verdict{Left: "it has been changed since"}
	leftClashing     = verdict{Left: "it has been changed since, in the same place"}
	leftRemoved      = verdict{Left: "it has been removed since", Harmless: true}
	leftNotEmpty     = verdict{Left: "it holds other files", Harmless: true}
	leftNoDirectory  = verdict{Left: "its directory has gone since", Harmless: true}
	leftUnsaved      = verdict{Left: "what was there could not be saved"}
	leftSuspect      = verdict{Left: "it runs later, and a program may have slipped its earlier version in"}
	leftLost         = verdict{Left: errLost.Error()}
	leftDisplaced    = verdict{Left: "it was moved here, and something else is now where it came from"}
	leftUnclear      = verdict{Left: "the change may be yours; 'exarch undo --force' takes it back too"}
	leftPushed       = verdict{Left: "others may have fetched from it; 'exarch undo --force' takes it back too"}
	leftStillWritten = verdict{Left: "a program of the session that is running is writing it", Failed: true}
)

// A planner works out how to take changes back from the disk as it is now. It changes none of the user's files.
type planner struct {
	tools

	model   *spot
	doomed  []*spot // trees that must go, to make way for a move
	left    []Step  // moves that cannot be taken back
	staying []Step  // see plan.Staying
	err     error
}

// playBack takes changes, which are given oldest first, out of a new model.
func (p *planner) playBack(changes []Change) {
	p.model = newModel()
	p.doomed = nil
	p.left = nil
	for _, change := range slices.Backward(joinEdits(changes)) {
		if change.From != "" {
			p.moveBack(change)
		} else {
			p.takeBack(change, p.at(change.Path))
		}
	}
}

func (p *planner) at(path Path) *spot { return p.load(p.model.at(path)) }

func (p *planner) load(s *spot) *spot {
	if s.loaded {
		return s
	}
	s.loaded = true
	if s.origin == "" {
		return s
	}
	var err error
	s.seen, err = p.doors.observe(s.origin)
	s.want = s.seen.State
	if err != nil {
		s.verdict = failure(err)
	}
	return s
}

func (p *planner) takeBack(change Change, s *spot) {
	s.sort = change.Sort
	if !change.SameContent {
		s.earliest = change.Before
	}
	if s.verdict == leftRemoved {
		s.verdict = verdict{}
	}
	if s.Left != "" {
		return
	}

	before, after := change.Before, change.After
	if change.FilledUntil != 0 && s.want.Kind == Dir {
		p.emptyOut(s, change.Sort, change.FilledUntil)
	}
	switch {
	case change.SameContent || (before.Kind == Dir && after.Kind == Dir && !before.LeftOut):
		takeBackMetadata(change, &s.want)
	case change.Class == GitHistory && s.want.Kind != "" && !p.holds(s, after):
		// What git has put there since is as good.
	case p.holds(s, after) || change.isGitIndex():
		p.replace(change, s)
	case p.holds(s, before):
		takeBackMetadata(change, &s.want)
	case change.isEmpty() && s.want.Kind == File:
		s.isUsedSince = true
	case s.want.Kind == "" && before.Kind != after.Kind:
		p.replace(change, s)
	case s.want.Kind == "":
		s.verdict = leftRemoved
	case s.want.Kind != File || before.Kind != File || after.Kind != File:
		s.verdict = leftChanged
	case p.merge(change, s):
		takeBackMetadata(change, &s.want)
	default:
		s.verdict = leftClashing
	}
	if s.want.Kind == Dir {
		s.wasDir = s.want
	}
}

// holds reports whether a spot has a state's kind and content.
func (p *planner) holds(s *spot, state State) bool {
	if s.want.Kind == File && state.hasBlob() && s.want.Size == state.Size {
		p.readContent(s)
	}
	return s.want.sameContent(state)
}

// readContent finds the hash of what a spot holds.
func (p *planner) readContent(s *spot) {
	if s.replaced {
		p.readKept(&s.want)
	} else if s.seen.Kind == File && !s.seen.hasBlob() {
		p.saver.copy(&s.seen)
		s.want.Hash = s.seen.Hash
	}
}

// readKept finds the hash of a file that is kept by a link or a clone.
func (p *planner) readKept(state *State) {
	if state.Kept == "" || state.hasBlob() {
		return
	}
	if kept := glance(pathOf(p.store.keptPath(state.Kept))); kept.Kind == File {
		p.saver.copy(&kept)
		state.Hash = kept.Hash
	}
}

// replace makes a spot what it was before a change, but for any metadata that someone else has set since.
func (p *planner) replace(change Change, s *spot) {
	if change.Before.LeftOut {
		s.verdict = leftUnsaved
		return
	}
	if s.want.Kind == Dir {
		s.wasDir = s.want
	}
	now := s.want
	s.want = change.Before
	s.replaced = true
	if now.Kind == change.Before.Kind && now.Kind == change.After.Kind {
		takeBackMetadata(change, &now)
		s.want.Mode = now.Mode
		s.want.Owner = now.Owner
		s.want.Attributes = now.Attributes
	}
}

// takeBackMetadata restores each part, unless someone else has set it since.
func takeBackMetadata(change Change, now *State) {
	before, after := change.Before, change.After
	if now.Kind != before.Kind {
		return
	}
	if now.Mode == after.Mode {
		now.Mode = before.Mode
	}
	if change.SameContent && now.Time == after.Time {
		now.Time = before.Time
	}
	if before.Owner == "" || after.Owner == "" {
		return
	}
	if now.Owner == after.Owner {
		now.Owner = before.Owner
	}
	if now.Attributes == after.Attributes {
		now.Attributes = before.Attributes
	}
}

// merge takes a change's lines out of a file and keeps everyone else's. It reports whether it could.
func (p *planner) merge(change Change, s *spot) bool {
	if max(s.want.Size, change.Before.Size) > maxCompared || !change.After.hasBlob() {
		return false
	}
	p.readKept(&change.Before)
	if change.Before.hasBlob() && change.Before.sameContent(change.After) {
		return true
	}
	p.readContent(s)
	var texts []string
	for _, side := range []State{change.After, s.want, change.Before} {
		content, err := p.contentOf(side, s)
		if err != nil || bytes.IndexByte(content, 0) >= 0 {
			return false
		}
		texts = append(texts, string(content))
	}
	merged, ok := linediff.Merger{Adjacent: true}.Merge(texts[0], texts[1], texts[2])
	if !ok {
		return false
	}
	err := p.store.withRoom(func() error {
		s.want.Hash = p.store.blobs.put([]byte(merged))
		return p.store.blobs.flush()
	})
	p.err = cmp.Or(p.err, err)
	s.want.Size = int64(len(merged))
	s.want.Time = 0
	s.want.Kept = ""
	s.want.Suspect = s.want.Suspect || change.Before.Suspect
	s.replaced = true
	s.merged = true
	return true
}

func (p *planner) contentOf(side State, s *spot) ([]byte, error) {
	if side.hasBlob() && side.Hash == s.seen.Hash && !p.store.blobs.has(side.Hash) {
		p.err = cmp.Or(p.err, p.saver.copy(&s.seen)) // the disk was full
	}
	return p.store.blobs.read(side.Hash)
}

// moveBack takes back a move, with all that anyone has done within what moved.
func (p *planner) moveBack(move Change) {
	moved := p.at(move.Path)
	place := p.at(move.From)
	kind := move.After.Kind
	switch {
	case moved.want.Kind != kind && place.want.Kind == kind:
		// It is back already.
	case moved.want.Kind != kind && moved.wasDir.Kind != kind:
		p.leaveMove(move, leftRemoved)
	case !p.isClear(place) || moved.Failed:
		p.leaveMove(move, leftDisplaced)
	default:
		p.doomed = append(p.doomed, place)
		moved.sort = move.Sort
		moved.moveTo(place)
	}
}

func (p *planner) leaveMove(move Change, why verdict) {
	why.Harmless = why.Harmless || move.Class.isDisposable()
	p.left = append(p.left, Step{Change: Change{Path: move.Path, Before: move.After, Sort: move.Sort}, verdict: why})
}

// isClear reports whether nothing is to remain at a spot.
func (p *planner) isClear(s *spot) bool { return s.want.Kind == "" && p.isEmpty(s) }

// isEmpty reports whether nothing is to remain below a spot.
func (p *planner) isEmpty(s *spot) bool {
	for _, child := range s.children {
		if !p.isClear(p.load(child)) {
			return false
		}
	}
	return !p.holdsOthers(s)
}

// holdsOthers reports whether a directory on the disk has entries that the model knows nothing of.
func (p *planner) holdsOthers(s *spot) bool {
	if s.seen.Kind != Dir {
		return false
	}
	p.doors.open(s.origin, ownerRead|ownerSearch)
	names, err := glance(s.origin).names()
	return err != nil || slices.ContainsFunc(names, func(name string) bool { return s.children[name] == nil })
}

// keepsContent reports whether what is on the disk can stay, and needs at most new metadata.
func (p *planner) keepsContent(s *spot) bool {
	switch {
	case s.seen.Kind != s.want.Kind:
		return false
	case !s.replaced || !s.want.isFileOrLink():
		return true
	case s.want.Size != s.seen.Size:
		return false
	case p.store.isKept(s.want):
		kept, err := os.Lstat(p.store.keptPath(s.want.Kept))
		return err == nil && os.SameFile(kept, s.seen.info)
	case s.want.Shared != s.seen.Shared && s.earliest.Owner != "" && p.store.has(s.want):
		return false // it must join other names, or part from them
	case s.want.hasBlob() && !s.seen.hasBlob():
		p.saver.copy(&s.seen)
	}
	return s.want.sameContent(s.seen.State)
}
