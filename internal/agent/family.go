package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/event"
)

var errCancelled = &stopError{stop: event.StopCancelled, text: "it was cancelled"}

// A family is the tree of a session's agents. Its lock guards its own fields and those of every treeNode.
// It is taken before the lock of any journal.
type family struct {
	mu      sync.Mutex
	agents  map[string]*Agent // by path from the root
	running int               // children at work
	limit   int
}

func (f *family) all() []*Agent {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.agents))
}

func (f *family) find(name string) *Agent {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.agents[name]
}

// A treeNode is one agent's place in the family.
type treeNode struct {
	// These never change. The root has no parent and no spawn.
	family *family
	agent  *Agent
	parent *Agent
	spawn  *event.Spawn

	// mergedStamp is the walk.Stamp of the child's own tree when that last held no work of its own. It may be nil.
	mergedStamp atomic.Pointer[string]

	children []*Agent
	task     *task     // while one runs
	run      *childRun // while a child is at work
	// restored says that the agent came from the record, and has not yet looked at its children.
	restored bool
	// unannounced says that the child has ended, and its parent has not been told.
	unannounced bool
}

// A childRun is the goroutine of a child at work.
type childRun struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// shortName is what the agent's parent calls it.
func (n *treeNode) shortName() string { return path.Base(n.agent.name) }

// files returns the root of what the agent works on: the project, or a copy of it.
func (n *treeNode) files() string {
	switch {
	case n.parent == nil:
		return n.agent.team.opts.Runner.Project
	case n.spawn.Tree != "":
		return n.spawn.Tree
	}
	return n.parent.node.files()
}

// addChild replaces any child of the same name. The caller holds the family's lock.
func (n *treeNode) addChild(child *Agent) {
	n.children = slices.DeleteFunc(n.children, func(other *Agent) bool { return other.name == child.name })
	n.children = append(n.children, child)
}

func (n *treeNode) childList() []*Agent {
	n.family.mu.Lock()
	defer n.family.mu.Unlock()
	return slices.Clone(n.children)
}

// child finds a child by its short name. The error is worded for the model.
func (n *treeNode) child(name string) (*Agent, error) {
	var names []string
	for _, child := range n.childList() {
		if child.node.shortName() == name {
			return child, nil
		}
		names = append(names, child.node.shortName())
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no agent %q: you have started none", name)
	}
	return nil, fmt.Errorf("there is no agent %q; yours are %.500s", name, strings.Join(names, ", "))
}

func (n *treeNode) setTask(t *task) {
	n.family.mu.Lock()
	defer n.family.mu.Unlock()
	n.task = t
}

// currentTask is nil between tasks.
func (n *treeNode) currentTask() *task {
	n.family.mu.Lock()
	defer n.family.mu.Unlock()
	return n.task
}

// mayLaunch says why the agent cannot set a child to work now. The caller holds the family's lock.
func (n *treeNode) mayLaunch() error {
	if n.task == nil || n.task.ctx.Err() != nil {
		return errors.New("agents can be set to work only while your own task runs")
	}
	if n.family.running >= n.family.limit {
		return fmt.Errorf("%d agents are running, which is the limit; wait for some first", n.family.running)
	}
	return nil
}

// launch sets a child to work on its mail, unless it is at work already.
// The caller holds the family's lock, and has asked the parent's mayLaunch.
func (n *treeNode) launch() {
	if n.run != nil {
		return
	}
	parentTask := n.parent.node.task
	account := parentTask.account
	if limit := n.spawn.Budget; limit != nil && account != nil {
		account = account.Carve(max(*limit-n.spentWithChildren(), 0))
	}
	ctx, cancel := context.WithCancelCause(parentTask.ctx)
	n.run = &childRun{cancel: cancel, done: make(chan struct{})}
	n.unannounced = false
	n.family.running++

	go func() {
		defer cancel(nil)
		for {
			end, err := n.agent.Run(ctx, Request{Account: account})
			succeeded := err == nil && end.Stop == event.StopDone && ctx.Err() == nil
			if n.finishRun(succeeded) {
				return
			}
		}
	}()
}

// finishRun ends the child's run and wakes its parent, unless a message came just as its task succeeded.
func (n *treeNode) finishRun(succeeded bool) (finished bool) {
	n.family.mu.Lock()
	defer n.family.mu.Unlock()
	if succeeded && n.agent.HasUnsentWork() {
		return false
	}
	close(n.run.done)
	n.run = nil
	n.unannounced = true
	n.family.running--
	n.parent.journal.wake()
	return true
}

// spentWithChildren is called with the family's lock held.
func (n *treeNode) spentWithChildren() float64 {
	spent := n.agent.journal.now().spent
	for _, child := range n.children {
		spent += child.node.spentWithChildren()
	}
	return spent
}

// currentRun returns nil unless the child is at work.
func (n *treeNode) currentRun() *childRun {
	n.family.mu.Lock()
	defer n.family.mu.Unlock()
	return n.run
}

// markAnnounced says that the parent has seen for itself how the child ended.
func (n *treeNode) markAnnounced() {
	n.family.mu.Lock()
	defer n.family.mu.Unlock()
	n.unannounced = false
}

// takeEnded returns the children whose end has not been announced, and reports whether any still runs.
func (n *treeNode) takeEnded() (ended []*Agent, running bool) {
	n.family.mu.Lock()
	defer n.family.mu.Unlock()
	for _, child := range n.children {
		if child.node.run != nil {
			running = true
		}
		if child.node.unannounced {
			child.node.unannounced = false
			ended = append(ended, child)
		}
	}
	return ended, running
}

// stopAll ends the work of some children, and of theirs, and waits.
func stopAll(cause error, children ...*Agent) {
	var runs []*childRun
	for _, child := range children {
		if run := child.node.currentRun(); run != nil {
			run.cancel(cause)
			runs = append(runs, run)
		}
	}
	for _, run := range runs {
		<-run.done
	}
}
