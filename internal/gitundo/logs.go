package gitundo

import (
	"slices"
	"strconv"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

func (a *applier) addLogEntry(update *refs.Update, from, to string) {
	entry := newLogEntry(to, "exarch: undo")
	if a.steps[0].Redo {
		entry.Message = "exarch: redo"
	}
	update.Log = append(slices.Clip(update.Log), entry)
	if a.format.IsID(from) {
		update.LogFrom = from
	}
}

func newLogEntry(id, message string) refs.LogEntry {
	now := time.Now()
	zone, _ := strconv.Atoi(now.Format("-0700"))
	return refs.LogEntry{ID: id, Name: "exarch", Time: now.Unix(), Zone: zone, Message: Bytes(message)}
}

// logHead brings HEAD's log up to date, if git keeps one. The undo stands even if that fails.
func (a *applier) logHead() {
	own, common, err := a.readBoth()
	if err != nil {
		return
	}
	value := own.Values[refs.Head]
	id := resolve(value, common.Values)
	log, _ := own.Log(refs.Head)
	if len(log) == 0 || log[len(log)-1].ID == id || !a.format.IsID(id) {
		return
	}
	update := refs.Update{Name: refs.Head, Old: value, New: value}
	a.addLogEntry(&update, log[len(log)-1].ID, id)
	a.format.Write(a.dir, []refs.Update{update})
}

// dropStrayLogs removes the logs that the caller put back for branches that have not come back. They would keep git
// from making branches below those names, and even from collecting garbage.
func (a *applier) dropStrayLogs() {
	if now, err := a.readRefs(a.dir); err == nil && now.Values[refs.Damage] == "" {
		a.format.DropStrayLogs(a.dir, now)
	}
}

// planStrayLogs adds a step for each stray log, if there would be none to bring Apply to this directory.
func (p *planner) planStrayLogs(names []string) {
	if slices.ContainsFunc(p.steps, func(step Step) bool { return !step.Final }) {
		return
	}
	for _, name := range names {
		if log, _ := p.now.Log(name); len(log) > 0 && p.now.Values[name] == "" {
			step := p.newStep()
			step.Ref = &RefMove{Name: Bytes(name)}
			p.steps = append(p.steps, step)
		}
	}
}
