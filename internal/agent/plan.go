package agent

import (
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/policy"
)

const (
	planLayerName = "plan mode"
	planNews      = "Plan mode: you can change nothing but your scratch directory. " +
		"Investigate, then reply with a plan for the user to accept."
)

// Planning reports whether the agent may change nothing until the user accepts its plan.
func (a *Agent) Planning() bool { return a.journal.now().planning }

// EnterPlanMode narrows the grant so that the project cannot be written, and cancels the workers.
func (a *Agent) EnterPlanMode() error {
	if a.Planning() {
		return nil
	}
	// The grant narrows before the record says so.
	if err := a.forbidWrites(); err != nil {
		return err
	}
	return a.recordPlanMode(true, planNews)
}

// AcceptPlan leaves plan mode, and tells the model to carry out its plan.
func (a *Agent) AcceptPlan() error {
	return a.leavePlanMode("The user has accepted your plan, and you may write again. Carry it out.")
}

// DropPlan leaves plan mode with no plan accepted.
func (a *Agent) DropPlan() error {
	return a.leavePlanMode(
		"The user has left plan mode without accepting a plan. You may write again, for what they ask next.")
}

func (a *Agent) leavePlanMode(news string) error {
	if !a.Planning() {
		return nil
	}
	// The grant widens after the record says so.
	if err := a.recordPlanMode(false, news); err != nil {
		return err
	}
	a.confine(caller{World: a.runner.World(), agent: a})
	return nil
}

func (a *Agent) recordPlanMode(on bool, news string) error {
	if err := a.journal.Record(&event.Plan{On: on}); err != nil {
		return err
	}
	return a.journal.recordNews(news)
}

func (a *Agent) forbidWrites() error {
	whole := caller{World: a.runner.World(), agent: a}
	narrowed, err := whole.under(event.Layer{Name: planLayerName, Spec: policy.WritingNothing()})
	if err != nil {
		return err
	}
	a.confine(narrowed)
	return nil
}

// confine cancels the workers, which is no reason to wake the model.
func (a *Agent) confine(acting caller) {
	a.runner.Confine(acting)
	a.journal.setWorkerEnded(false)
}

// startedInPlanMode reports whether a child's grant lets it write nothing.
func startedInPlanMode(child *Agent) bool {
	isPlanLayer := func(layer event.Layer) bool { return layer.Name == planLayerName }
	return slices.ContainsFunc(child.node.spawn.Blocks, isPlanLayer)
}
