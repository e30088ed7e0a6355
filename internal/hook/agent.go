package hook

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/event"
)

// An Owner is the agent that hooks watch.
type Owner interface {
	// Record appends an event as the agent's.
	Record(event.Body) error
	// Tell gives its model news.
	Tell(news string)
}

// An Identity is what hooks are told of an agent.
type Identity struct {
	// Name and Kind are empty for the root agent.
	Name, Kind string
	// Root is the project, or the agent's own copy of it.
	Root string
	// Planning reports whether it is in plan mode.
	Planning func() bool
	// Pause stops the clock of the call that a context belongs to, so that a guard's time does not count against it.
	Pause func(context.Context) (resume func())
}

// An Agent is a session's hooks as they watch one agent. It is safe for concurrent use.
type Agent struct {
	set   *Set
	owner Owner
	Identity

	mu sync.Mutex
	// done are the uses that the hooks which run afterwards have yet to see.
	done []finished
	// found are the files that have changed, by whatever means, with their diffs.
	found map[string]string
	notes []string // for the model
	halt  string   // why a hook wants the task ended
}

// ForAgent returns nil if s is.
func (s *Set) ForAgent(owner Owner, identity Identity) *Agent {
	if s == nil {
		return nil
	}
	return &Agent{set: s, owner: owner, Identity: identity, found: map[string]string{}}
}

// occasion adds what every event says of the agent.
func (a *Agent) occasion(e Event, subject string, fields map[string]any) occasion {
	if a.Name != "" {
		fields["agent_id"] = a.Name
		fields["agent_type"] = a.Kind
	}
	if a.Planning() {
		fields["permission_mode"] = "plan"
	}
	return occasion{event: e, subject: subject, fields: fields, project: a.Root, tell: a.owner.Tell}
}

// listen keeps what some hooks had for the model, and any wish to end the task.
func (a *Agent) listen(replies []reply) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, news := range contexts(replies) {
		a.note(news)
	}
	for _, r := range replies {
		if r.halts && a.halt == "" {
			a.halt = r.says(r.haltReason)
		}
	}
}

// note drops a repeat, since one call may start many programs. The caller holds the lock.
func (a *Agent) note(text string) {
	const most = 20
	if len(a.notes) < most && !slices.Contains(a.notes, text) {
		a.notes = append(a.notes, text)
	}
}

// TakeNotes returns what hooks have had for the model since it was last called.
func (a *Agent) TakeNotes() []string {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	notes := a.notes
	a.notes = nil
	return notes
}

// TakeHalt returns, once, why a hook wants the task to end. It is "" if none does.
func (a *Agent) TakeHalt() string {
	if a == nil {
		return ""
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	halt := a.halt
	a.halt = ""
	return halt
}

// InCopy returns the agent as it works in a throwaway copy of the project. Only guards hear of what it does there.
func (a *Agent) InCopy(root string) *Agent {
	if a == nil {
		return nil
	}
	identity := a.Identity
	identity.Root = root
	return a.set.ForAgent(a.owner, identity)
}

// Started is for the start of a task. It runs the hooks for a sub-agent, and tells it their context.
func (a *Agent) Started(ctx context.Context) {
	a.ForgetChanges() // those that were found as the last task ended are stale
	if a != nil && a.Name != "" {
		a.tellAll(a.set.inform(ctx, a.occasion(SubagentStart, a.Kind, map[string]any{})))
	}
}

func (a *Agent) tellAll(news []string) {
	for _, text := range news {
		a.owner.Tell(text)
	}
}

// Compacting runs the hooks that come before a summary. They cannot prevent it, since the task needs the room.
func (a *Agent) Compacting(ctx context.Context, byUser bool) {
	if a == nil {
		return
	}
	trigger := "auto"
	if byUser {
		trigger = "manual"
	}
	a.set.inform(ctx, a.occasion(PreCompact, trigger, map[string]any{"trigger": trigger, "custom_instructions": ""}))
}

// Compacted gives the root agent the context of the SessionStart hooks again, which the summary may have lost.
func (a *Agent) Compacted(ctx context.Context, model string) {
	if a != nil && a.Name == "" {
		a.tellAll(a.set.inform(ctx, startOccasion("compact", model)))
	}
}

// WatchesStop reports whether Stopping has anything to do.
func (a *Agent) WatchesStop() bool {
	return a != nil && len(a.set.due(a.stopOccasion("", false))) > 0
}

// Stopping is for a model that has finished, with its closing words. It returns what the hooks want done first, or "".
// again says that they have already sent it back in this task.
func (a *Agent) Stopping(ctx context.Context, words string, again bool) (objections string) {
	if a.Name == "" {
		a.set.transcript.add("assistant", []map[string]any{{"type": "text", "text": a.set.Redact(words)}})
	}
	replies := a.set.fire(ctx, a.stopOccasion(words, again))
	// To end the task is what was about to happen, and it wins over going on.
	if i := slices.IndexFunc(replies, func(r reply) bool { return r.halts }); i >= 0 {
		if halting := replies[i]; halting.haltReason != "" {
			a.set.warnf("%s", halting.says(halting.haltReason))
		}
		return ""
	}
	objections = objectionsOf(replies)
	if objections != "" {
		a.tellAll(contexts(replies))
	}
	return objections
}

func (a *Agent) stopOccasion(words string, again bool) occasion {
	fields := map[string]any{"stop_hook_active": again, "last_assistant_message": words}
	if a.Name == "" {
		return a.occasion(Stop, "", fields)
	}
	return a.occasion(SubagentStop, a.Kind, fields)
}

// toolOccasion describes one use of a tool.
func (a *Agent) toolOccasion(e Event, use Use, more map[string]any) occasion {
	fields := map[string]any{"tool_name": use.Tool, "tool_input": use.Input, "tool_use_id": use.id}
	if use.Dir != "" {
		fields["cwd"] = use.Dir
	}
	maps.Copy(fields, more)
	o := a.occasion(e, use.Tool, fields)
	o.use = &use
	return o
}
