package gitundo

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/gitundo/objects"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

// readIndex reads an index from a directory or a snapshot. One that is missing is empty, and so is a damaged one.
func (r repository) readIndex(read func(string) ([]byte, error)) (found index.Index, damaged bool, err error) {
	data, err := read(indexFile)
	if errors.Is(err, fs.ErrNotExist) {
		return index.Index{}, false, nil
	}
	if err != nil {
		return index.Index{}, false, err
	}
	found, err = index.Parse(data, r.format.IDSize, read)
	if errors.Is(err, index.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		return index.Index{}, true, nil
	}
	return found, false, err
}

func (p *planner) planIndex(ctx context.Context) error {
	if len(p.changesTo(Index)) == 0 {
		return nil
	}
	histories, leftDamaged, err := p.readIndexChanges()
	if err != nil {
		return err
	}
	now, damaged, err := p.readIndex(p.dir.Read)
	if err != nil {
		return err
	}
	if damaged && !leftDamaged {
		return index.ErrDamaged
	}

	committed := p.committedSince(ctx)
	undone := IndexMove{Damaged: damaged}
	var overtaken IndexMove
	for _, path := range slices.Sorted(maps.Keys(histories)) {
		from := index.Format(now.Stages(path))
		to, remaining := histories[path].rewind(from)
		if change, ok := committed[path]; ok && to != from && to == change.before {
			// Nothing was staged for this path, and the old entry would now stage the reverse of a commit that stays.
			to = change.after
		}
		if to != from {
			undone.Entries = append(undone.Entries, EntryMove{Path: Bytes(path), From: from, To: to})
		}
		if remaining.isChange() {
			entry := EntryMove{Path: Bytes(path), From: remaining.after, To: remaining.before}
			overtaken.Entries = append(overtaken.Entries, entry)
		}
	}

	step := p.newStep()
	if len(undone.Entries) > 0 || damaged {
		step.Index = &undone
		p.steps = append(p.steps, step)
	}
	if len(overtaken.Entries) > 0 {
		step.Index = &overtaken
		p.steps = append(p.steps, step.leave(leftMoved))
	}
	return nil
}

// readIndexChanges returns what the task did to each path, and whether it left the index damaged.
func (p *planner) readIndexChanges() (histories map[string]history, leftDamaged bool, err error) {
	histories = map[string]history{}
	for _, change := range p.changesTo(Index) {
		before, damagedBefore, beforeErr := p.readIndex(change.Before.read)
		after, damagedAfter, afterErr := p.readIndex(change.After.read)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return nil, false, err
		}
		if damagedBefore && !leftDamaged {
			// Every entry would pass for the task's own.
			return nil, false, index.ErrDamaged
		}
		leftDamaged = damagedAfter
		for difference := range index.Differences(before, after) {
			next := move{before: index.Format(difference.Old), after: index.Format(difference.New)}
			histories[difference.Path] = append(histories[difference.Path], next)
		}
	}
	return histories, leftDamaged, nil
}

// committedSince returns how HEAD's files after the undo will differ from those before the task, as values of index
// entries. They differ when the user has committed, or the task's commits were pushed. If that cannot be told, it
// returns nothing, and entries go back to exactly what they were.
func (p *planner) committedSince(ctx context.Context) map[string]move {
	start, ok := p.startingCommit()
	end := resolve(p.final[refs.Head], p.main.final)
	if !ok || start == end || !p.format.IsID(end) {
		return nil
	}
	changes, _ := p.objects().Diff(ctx, start, end)
	moves := map[string]move{}
	for _, change := range changes {
		moves[change.Path] = move{before: formatFile(change.Old), after: formatFile(change.New)}
	}
	return moves
}

func formatFile(file objects.File) string {
	if file.Mode == 0 {
		return ""
	}
	return index.Format([]index.Entry{{Mode: file.Mode, ID: file.ID}})
}

// startingCommit returns HEAD's commit from before the task, which is "" on a branch that had none.
func (p *planner) startingCommit() (id string, ok bool) {
	id = resolve(p.first[refs.Head], p.main.first)
	if p.refsFirst || id == "" {
		return id, id == "" || p.format.IsID(id)
	}
	// The user may have committed between the task's first change to the index and its first to the refs.
	first := p.changes[0].Before
	log := p.readHeadLog(first)
	hasRefChanges := p.earliest != nil || p.main.earliest != nil
	wasVisited := slices.ContainsFunc(log, func(entry refs.LogEntry) bool { return entry.ID == id })
	switch {
	case len(log) == 0 && first[indexFile] == nil:
		return "", true
	case len(log) == 0 || (hasRefChanges && wasVisited):
		return id, p.format.IsID(id)
	}
	return log[len(log)-1].ID, true
}

func (p *planner) readHeadLog(snapshot Snapshot) []refs.LogEntry {
	state, err := p.format.Read(snapshot.source())
	if err != nil {
		return nil
	}
	log, _ := state.Log(refs.Head)
	return log
}
