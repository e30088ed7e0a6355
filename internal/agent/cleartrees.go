package agent

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/walk"
)

// clearTrees removes the children's copies of the project, but for those that hold work that was not merged.
func (t *team) clearTrees() {
	owners := slices.DeleteFunc(t.family.all(), func(a *Agent) bool { return !ownsTree(a) })
	slices.SortFunc(owners, func(a, b *Agent) int { return strings.Compare(a.name, b.name) })

	var mu sync.Mutex
	spent := map[*Agent]bool{}
	walk.Parallel(slices.Clone(owners), func(a *Agent) []*Agent {
		if !hasUnmergedWork(a) {
			mu.Lock()
			defer mu.Unlock()
			spent[a] = true
		}
		return nil
	})

	var trees []string
	for _, a := range owners {
		if spent[a] && !lendsTree(a, spent) {
			trees = append(trees, a.node.spawn.Tree)
		} else {
			a.journal.notify("its work was not merged, and is kept in " + a.node.spawn.Tree)
		}
	}
	if len(trees) > 0 {
		t.opts.DiscardTrees(trees)
	}
}

// ownsTree reports whether an agent has run in a copy of this session's. A branch does not own those it came with.
func ownsTree(a *Agent) bool {
	return !a.isRoot() && a.runner.Started() && filepath.Dir(a.node.spawn.Tree) == a.team.opts.Trees
}

// hasUnmergedWork is true in case of doubt. Git takes ten times as long as a stamp, so it is asked only after a change.
func hasUnmergedWork(a *Agent) bool {
	tree := a.node.spawn.Tree
	if stamp := a.node.mergedStamp.Load(); stamp != nil && *stamp != "" && *stamp == walk.Stamp(tree) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	parent := a.node.parent
	changed, err := gitFor(parent, parent.runner.World()).Changed(ctx, tree)
	return changed || err != nil
}

// lendsTree reports whether a descendant's copy that will stay borrows git objects from this agent's.
func lendsTree(a *Agent, spent map[*Agent]bool) bool {
	for _, child := range a.node.childList() {
		tree := child.node.spawn.Tree
		if tree != "" && !spent[child] && exists(a.runner.World(), tree) {
			return true
		}
		if child.runner.Started() && lendsTree(child, spent) {
			return true
		}
	}
	return false
}
