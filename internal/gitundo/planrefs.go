package gitundo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

var errDamagedBefore = errors.New("they could not be read as they were before the task; see git reflog")

// isUndone reports whether a ref is taken back by a RefMove.
func isUndone(name string) bool {
	return name != refs.Stash && name != "ORIG_HEAD" && !isRemoteTracking(name) && !strings.HasPrefix(name, keepPrefix)
}

func (p *planner) planRefs(ctx context.Context) error {
	var err error
	p.now, err = p.readRefs(p.dir)
	if err != nil {
		return err
	}
	p.first = p.now.Values
	p.last = p.now.Values
	p.final = maps.Clone(p.now.Values)
	histories, stashMoves, err := p.readRefChanges()
	if err != nil {
		return err
	}

	wanted := map[string]string{}
	remaining := map[string]move{}
	for name, history := range histories {
		wanted[name], remaining[name] = history.rewind(p.now.Values[name])
		p.overtaken[name] = remaining[name].isChange()
	}
	pushed, err := p.findPushed(ctx, wanted)
	if err != nil {
		return err
	}

	// HEAD goes last, since it depends on what becomes of the branches.
	names := slices.Sorted(maps.Keys(histories))
	if at := slices.Index(names, refs.Head); at >= 0 {
		names = append(slices.Delete(names, at, at+1), refs.Head)
	}
	for _, name := range names {
		now := p.now.Values[name]
		reached, reason := wanted[name], ""
		if pushed[name] != "" {
			reached, reason = pushed[name], leftPushed
		}
		if name == refs.Head {
			reached, reason = p.limitHead(reached)
		}
		p.final[name] = reached
		p.addRefStep(name, now, reached, "")
		p.addRefStep(name, reached, wanted[name], reason)
		p.addRefStep(name, remaining[name].after, remaining[name].before, leftMoved)
	}
	p.planStrayLogs(names)
	return p.planStash(stashMoves)
}

// addRefStep adds a step unless it would change nothing. With a reason, the step is left.
func (p *planner) addRefStep(name, from, to, reason string) {
	if from == to || to == refs.Broken {
		return
	}
	step := p.newStep()
	step.Ref = &RefMove{Name: Bytes(name), From: Bytes(from), To: Bytes(to)}
	if from == "" {
		step.Ref.Log = p.deletedLogs[name]
	}
	if reason != "" {
		step = step.leave(reason)
	}
	p.steps = append(p.steps, step)
}

// readRefChanges returns what the task did to each ref, and the moves that take back what it did to the stash.
func (p *planner) readRefChanges() (histories map[string]history, stashMoves []StashMove, err error) {
	histories = map[string]history{}
	p.deletedLogs = map[string][]refs.LogEntry{}
	leftDamaged := false
	for i, change := range p.changesTo(Refs) {
		stateBefore, stashBefore, beforeErr := p.readSnapshot(change.Before)
		stateAfter, stashAfter, afterErr := p.readSnapshot(change.After)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return nil, nil, err
		}
		before, after := stateBefore.Values, stateAfter.Values
		if before[refs.Damage] != "" && after[refs.Damage] == "" && !leftDamaged {
			// The refs that could not be read would pass for the task's own.
			return nil, nil, errDamagedBefore
		}
		leftDamaged = after[refs.Damage] != ""
		if i == 0 {
			p.first = before
		}
		p.last = after

		for name, value := range before {
			if isUndone(name) && value != after[name] {
				histories[name] = append(histories[name], move{before: value, after: after[name]})
			}
			if p.format.Reftable && after[name] == "" && p.deletedLogs[name] == nil {
				p.deletedLogs[name], _ = stateBefore.Log(name)
			}
		}
		for name, value := range after {
			if isUndone(name) && before[name] == "" {
				histories[name] = append(histories[name], move{after: value})
			}
		}
		p.noteUnborn(before)
		p.noteUnborn(after)
		stashMoves = append(stashMoves, StashMove{From: stashAfter, To: stashBefore})
	}
	return histories, stashMoves, nil
}

func (p *planner) readSnapshot(snapshot Snapshot) (refs.State, Stash, error) {
	state, err := p.format.Read(snapshot.source())
	if err != nil {
		return refs.State{}, Stash{}, err
	}
	stash, err := readStash(state)
	return state, stash, err
}

func (p *planner) noteUnborn(values map[string]string) {
	branch := target(values[refs.Head])
	if !p.isLinked() && branch != "" && values[branch] == "" {
		p.unborn[branch] = true
	}
}

// limitHead returns where HEAD may go, and the reason if that is not where it is wanted.
func (p *planner) limitHead(wanted string) (reached, reason string) {
	now := p.now.Values[refs.Head]
	main := p.main
	// A commit moves HEAD too, though the file stays the same.
	branch := target(now)
	if branch != "" && (main.overtaken[branch] || main.last[branch] != main.now.Values[branch]) {
		return now, leftCommitted
	}
	branch = target(wanted)
	if branch != "" && main.final[branch] == "" && !main.unborn[branch] {
		return now, leftBranchGone
	}
	return wanted, ""
}
