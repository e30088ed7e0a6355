package gitundo

import (
	"slices"

	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

func readStash(state refs.State) (Stash, error) {
	entries, err := state.Log(refs.Stash)
	return Stash{Top: state.Values[refs.Stash], Entries: entries}, err
}

func (s Stash) equal(other Stash) bool {
	return s.Top == other.Top && slices.Equal(s.Entries, other.Entries)
}

// ids lists the commits that a stash refers to.
func (s Stash) ids() []string {
	var ids []string
	for _, entry := range s.Entries {
		ids = append(ids, entry.ID)
	}
	if s.Top != "" && s.Top != refs.Broken {
		ids = append(ids, s.Top)
	}
	return ids
}

// A stashKey tells an entry from others, even from copies that were stored in the same second.
type stashKey struct {
	StashEntry
	copy int
}

// keys returns the keys of the entries in order, and as a set.
func (s Stash) keys() ([]stashKey, map[stashKey]bool) {
	var list []stashKey
	set := map[stashKey]bool{}
	for _, entry := range s.Entries {
		key := stashKey{StashEntry: entry}
		for set[key] {
			key.copy++
		}
		list = append(list, key)
		set[key] = true
	}
	return list, set
}

// applyTo returns what the move makes of a stash, in which entries may have come and gone meanwhile.
// Applying it twice is the same as once.
func (m StashMove) applyTo(now Stash) Stash {
	if m.From.equal(m.To) {
		return now
	}
	_, inFrom := m.From.keys()
	to, inTo := m.To.keys()
	list, inNow := now.keys()
	list = slices.DeleteFunc(list, func(key stashKey) bool { return inFrom[key] && !inTo[key] })

	// An entry goes back just above the one that was below it.
	at := 0
	for _, key := range to {
		if inNow[key] {
			at = slices.Index(list, key) + 1
		} else if !inFrom[key] {
			list = slices.Insert(list, at, key)
			at++
		}
	}

	var result Stash
	for _, key := range list {
		result.Entries = append(result.Entries, key.StashEntry)
		result.Top = key.ID
	}
	if len(list) > 0 {
		return result
	}
	// Without a log, only the ref is left to go by.
	if now.Top != m.From.Top && !slices.Contains(m.From.ids(), now.Top) {
		result.Top = now.Top
	} else if len(to) == 0 && m.To.Top != refs.Broken {
		result.Top = m.To.Top
	}
	return result
}

// planStash adds one step for moves, which are given oldest first.
func (p *planner) planStash(moves []StashMove) error {
	now, err := readStash(p.now)
	if err != nil {
		return err
	}
	wanted := now
	for _, move := range slices.Backward(moves) {
		wanted = move.applyTo(wanted)
	}
	if !wanted.equal(now) {
		step := p.newStep()
		step.Stash = &StashMove{From: now, To: wanted}
		p.steps = append(p.steps, step)
	}
	return nil
}
