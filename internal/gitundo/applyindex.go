package gitundo

import (
	"encoding/hex"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo/index"
)

// moveEntries carries out a step for the index, and splits off the entries that it has to leave.
func (a *applier) moveEntries(step *Step) error {
	unlock, err := a.dir.Lock(indexFile)
	if err != nil {
		return err
	}
	defer unlock()
	now, damaged, err := a.readIndex(a.dir.Read)
	if err != nil {
		return err
	}
	if damaged && !step.Index.Damaged {
		return index.ErrDamaged
	}

	// A partial clone fetches a file's content when it needs it.
	isPartial := a.objects().IsPartial()
	isLost := func(entry index.Entry) bool {
		return entry.NeedsObject() && !isPartial && !a.isWhole(hex.EncodeToString(entry.ID))
	}
	reasons := map[string]string{}
	replacements := map[string][]index.Entry{}
	for _, entry := range step.Index.Entries {
		path := string(entry.Path)
		stages, err := index.ParseStages(path, entry.To, a.format.IDSize)
		value := index.Format(now.Stages(path))
		switch {
		case err != nil:
			return err
		case value == entry.To:
		case value != entry.From:
			reasons[path] = leftMoved
		case slices.ContainsFunc(stages, isLost):
			reasons[path] = errObjects.Error()
		default:
			replacements[path] = stages
		}
	}

	if len(replacements) > 0 || damaged {
		for path := range now.Replace(replacements) {
			reasons[path] = leftClash
		}
		var written time.Time
		if info, err := a.dir.Stat(indexFile); err == nil {
			written = info.ModTime()
		}
		if err := a.dir.Write(indexFile, now.Encode(a.format.IDSize, written)); err != nil {
			return err
		}
	}
	a.splitEntries(step, reasons)
	return nil
}

// splitEntries makes a step for each of the reasons for which paths were left.
func (a *applier) splitEntries(step *Step, reasons map[string]string) {
	if len(reasons) == 0 {
		return
	}
	byReason := map[string][]EntryMove{}
	for _, entry := range step.Index.Entries {
		reason := reasons[string(entry.Path)]
		byReason[reason] = append(byReason[reason], entry)
	}
	var parts []Step
	for _, reason := range []string{"", leftMoved, leftClash, errObjects.Error()} {
		if len(byReason[reason]) == 0 {
			continue
		}
		part := *step
		part.Index = &IndexMove{Entries: byReason[reason], Damaged: step.Index.Damaged}
		part.Left = reason
		part.Failed = reason == errObjects.Error()
		parts = append(parts, part)
	}
	*step = parts[0]
	a.split = append(a.split, parts[1:]...)
}
