package gitundo

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

// A planner works out the steps for one git directory.
type planner struct {
	repository
	changes []Change
	// main plans for the common directory. It is the planner itself, unless the work tree is linked.
	main *planner
	// earliest is the first change to the refs, if any.
	earliest *Change
	// created says that the task made the directory, which the caller therefore removes.
	created bool
	// refsFirst says that the task changed this work tree's refs, or the common ones, before its index.
	refsFirst bool

	// These are set by planRefs. Each gives the refs that are stored in this directory.
	first, last map[string]string // before the task's first change to them, and after its last
	now         refs.State
	final       map[string]string // once the steps have been carried out
	overtaken   map[string]bool   // those that someone moved after the task had
	// deletedLogs has the log of each branch that the task deleted from a reftable.
	deletedLogs map[string][]refs.LogEntry
	// unborn has the branches that may be removed though a HEAD names them. Only main's is used.
	unborn map[string]bool

	steps []Step
}

// Plan returns the steps that take back changes, which are given oldest first. It changes nothing. It passes over a
// git directory that the task created, or that is gone. What cannot be planned gives a step that has Failed.
func (g Git) Plan(ctx context.Context, changes []Change) ([]Step, error) {
	planners := g.newPlanners(changes)
	// A common directory sorts before those of its linked work trees, which need its plan.
	dirs := slices.Sorted(maps.Keys(planners))
	for _, dir := range dirs {
		planners[dir].plan(ctx)
	}
	var steps []Step
	for _, dir := range dirs {
		for _, step := range planners[dir].steps {
			if step.Ref != nil {
				step.Ref.Unborn = planners[dir].main.unborn[string(step.Ref.Name)]
			}
			steps = append(steps, step)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return steps, nil
}

func (g Git) newPlanners(changes []Change) map[string]*planner {
	planners := map[string]*planner{}
	var plannerFor func(dir string) *planner
	plannerFor = func(dir string) *planner {
		if planners[dir] == nil {
			p := &planner{repository: g.open(dir), overtaken: map[string]bool{}, unborn: map[string]bool{}}
			planners[dir] = p
			p.main = plannerFor(p.common.Path)
		}
		return planners[dir]
	}
	for _, change := range changes {
		p := plannerFor(change.GitDir)
		if len(p.changes) == 0 {
			p.refsFirst = change.Part == Refs || len(p.main.changesTo(Refs)) > 0
		}
		if change.Part == Refs && p.earliest == nil {
			p.earliest = &change
			p.created = change.Before[refs.Head] == nil
		}
		p.changes = append(p.changes, change)
	}
	return planners
}

func (p *planner) changesTo(part Part) []Change {
	return slices.DeleteFunc(slices.Clone(p.changes), func(c Change) bool { return c.Part != part })
}

func (p *planner) plan(ctx context.Context) {
	if !p.exists() || p.main.created {
		return
	}
	p.detectFormat()
	if p.created {
		state, _ := p.readRefs(p.dir)
		p.main.unborn[target(state.Values[refs.Head])] = true
		return
	}
	if err := p.planRefs(ctx); err != nil {
		p.steps = nil
		p.final = p.now.Values
		p.addFailure(p.newStep(), err)
	}
	if err := p.planIndex(ctx); err != nil {
		step := p.newStep()
		step.Index = &IndexMove{}
		p.addFailure(step, err)
	}
}

func (p *planner) addFailure(step Step, err error) {
	step.Failed = true
	p.steps = append(p.steps, step.leave(err.Error()))
}

// detectFormat prefers what the first snapshot shows to the config, which the task may have changed or removed.
func (p *planner) detectFormat() {
	p.format = p.main.format
	if len(p.changes) == 0 || p.created {
		return
	}
	first := cmp.Or(p.earliest, &p.changes[0]).Before
	found := refs.Detect(first.source())
	if found.IDSize == 0 {
		data, _ := first.read(indexFile)
		found.IDSize = index.IDSize(data)
	}
	p.format = refs.Format{Reftable: found.Reftable, IDSize: cmp.Or(found.IDSize, p.format.IDSize)}
}
