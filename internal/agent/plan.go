package agent

import (
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral"
)

const (
	planLayerName = "plan mode"
	planNews      = "Plan mode: you can change nothing but your scratch directory. Investigate, then reply with a plan for the user to accept."
)

func isPlanLayer(layer event.Layer) bool { return layer.Name == planLayerName }

// Planning reports whether the agent may change nothing until the user accepts its plan.
func (a *Agent) Planning() bool { return a.look().planning }

// SetPlanning turns plan mode on, or off when the user accepts the plan. Workers are cancelled.
func (a *Agent) SetPlanning(on bool) error {
	if on {
		return a.setPlanning(true, planNews)
	}
	return a.setPlanning(false, "The user has accepted your plan, and you may write again. Carry it out.")
}

// DropPlan turns plan mode off, with no plan accepted.
func (a *Agent) DropPlan() error {
	return a.setPlanning(false, "The user has left plan mode without accepting a plan. You may write again, for what they ask next.")
}

func (a *Agent) setPlanning(on bool, news string) error {
	if on == a.Planning() {
		return nil
	}
	// The grant narrows before the record says so, and widens after.
	if on {
		if err := a.confine(true); err != nil {
			return err
		}
	}
	if err := a.append(&event.Plan{On: on}); err != nil {
		return err
	}
	a.Tell(news)
	if !on {
		return a.confine(false)
	}
	return nil
}

func (a *Agent) confine(planning bool) (err error) {
	at := standpoint{World: a.world, agent: a}
	if planning {
		// Builds still need their caches, which are outside the project.
		fs := &grant.FSSpec{
			Read:  []grant.Place{{Anchor: "absolute", Path: "/"}},
			Write: []grant.Place{{Anchor: "build-cache", Path: "."}},
		}
		at, err = at.under(event.Layer{Name: planLayerName, Spec: grant.Spec{FS: fs}})
		if err != nil {
			return err
		}
	}
	a.renewShell(func(o *ral.Options) { a.views.Attach(o, at) })
	return nil
}
