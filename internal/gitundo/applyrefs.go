package gitundo

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

func isRepair(step *Step) bool { return step.Ref != nil && step.Ref.Name == refs.Damage }

func isHead(step *Step) bool { return step.Ref != nil && step.Ref.Name == refs.Head }

// moveRefs carries out the chosen steps, which are for refs or the stash.
func (a *applier) moveRefs(isChosen func(*Step) bool) {
	chosen := slices.DeleteFunc(a.pending(), func(step *Step) bool { return !isChosen(step) })
	if len(chosen) == 0 {
		return
	}
	now, err := a.readRefs(a.dir)
	checkedOut := a.checkedOut()
	var updates []refs.Update
	steps := map[string]*Step{}
	for _, step := range chosen {
		var update *refs.Update
		switch {
		case err != nil:
			step.fail(err.Error())
		case step.Ref != nil:
			update = a.refUpdate(step, now, checkedOut)
		case step.Stash != nil:
			update = a.stashUpdate(step, now)
		}
		if update != nil {
			updates = append(updates, *update)
			steps[update.Name] = step
		}
	}

	clashing := findClashes(now.Values, updates)
	for name := range clashing {
		steps[name].Left = leftClash
	}
	updates = slices.DeleteFunc(updates, func(update refs.Update) bool { return clashing[update.Name] })
	for name, err := range a.format.Write(a.dir, updates) {
		steps[name].Left = err.Error()
		steps[name].Failed = !errors.Is(err, refs.ErrMoved)
	}
}

// refUpdate returns the update for a step, or nil if it is done already or has to be left.
func (a *applier) refUpdate(step *Step, now refs.State, checkedOut map[string]bool) *refs.Update {
	name := string(step.Ref.Name)
	from, to := string(step.Ref.From), string(step.Ref.To)
	switch {
	case now.Values[name] == to:
	case now.Values[name] != from:
		step.Left = leftMoved
	case to == refs.Broken:
		step.Left = leftDamage
	case !isRepair(step) && !(refs.IsName(name) && a.format.IsValue(to)):
		step.fail(fmt.Sprintf("git does not allow the ref %q to be %q", name, to))
	case a.format.IsID(to) && !a.isWhole(to):
		step.fail(errObjects.Error())
	case to == "" && checkedOut[name] && !step.Ref.Unborn:
		step.Left = leftCheckedOut
	default:
		update := &refs.Update{Name: name, Old: from, New: to, Peeled: a.whole[to].Peeled}
		log, _ := now.Log(name)
		if len(log) == 0 && from == "" {
			update.Log = step.Ref.Log
		}
		if len(log)+len(update.Log) > 0 && a.format.IsID(to) && !isHead(step) {
			a.addLogEntry(update, from, to)
		}
		return update
	}
	return nil
}

// stashUpdate is refUpdate for the stash. Entries whose commits are gone are split off.
func (a *applier) stashUpdate(step *Step, state refs.State) *refs.Update {
	now, err := readStash(state)
	if err != nil {
		step.fail(err.Error())
		return nil
	}
	move := *step.Stash
	isLost := func(entry StashEntry) bool { return !a.isWhole(entry.ID) && !slices.Contains(move.From.Entries, entry) }
	if slices.ContainsFunc(move.To.Entries, isLost) {
		move.To = Stash{Entries: slices.DeleteFunc(slices.Clone(move.To.Entries), isLost)}
		lost := *step
		lost.Stash = &StashMove{From: move.To, To: step.Stash.To}
		lost.fail(errObjects.Error())
		a.split = append(a.split, lost)
		step.Stash = &move
	}

	next := move.applyTo(now)
	if next.equal(now) {
		return nil
	}
	if len(next.Entries) == 0 && next.Top != "" && !a.isWhole(next.Top) {
		step.fail(errObjects.Error())
		return nil
	}
	return &refs.Update{
		Name:       refs.Stash,
		Old:        now.Top,
		New:        next.Top,
		Log:        next.Entries,
		ReplaceLog: true,
		OldLog:     now.Entries,
	}
}

// findClashes returns the new refs that would make one name both a ref and a directory of refs.
func findClashes(now map[string]string, updates []refs.Update) map[string]bool {
	removed := map[string]bool{}
	for _, update := range updates {
		removed[update.Name] = update.New == ""
	}
	dirs := map[string]bool{}
	for name := range now {
		for dir := path.Dir(name); dir != "." && !removed[name]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	clashing := map[string]bool{}
	for _, update := range updates {
		if update.Old != "" || update.New == "" {
			continue
		}
		clashes := dirs[update.Name]
		for dir := path.Dir(update.Name); dir != "."; dir = path.Dir(dir) {
			clashes = clashes || (now[dir] != "" && !removed[dir])
		}
		if clashes {
			clashing[update.Name] = true
		}
	}
	return clashing
}
