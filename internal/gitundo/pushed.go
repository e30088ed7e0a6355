package gitundo

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

const (
	remotePrefix = "refs/remotes/"
	// pushMessage is what git logs for a remote-tracking ref after a push, in every language.
	pushMessage = "update by push"
)

// findPushed returns, for each branch that would lose commits which were pushed since the task began, the newest
// of them. Commits that were only fetched hold no branch back.
func (p *planner) findPushed(ctx context.Context, wanted map[string]string) (map[string]string, error) {
	pushes, err := p.readPushes()
	if err != nil || len(pushes) == 0 {
		return nil, err
	}
	var tips, known []string
	for name, value := range wanted {
		tips = append(tips, value, p.now.Values[name])
	}
	for _, ids := range pushes {
		tips = append(tips, ids...)
	}
	for name, value := range p.first {
		if isRemoteTracking(name) {
			known = append(known, value)
		}
	}
	graph, err := p.objects().Graph(ctx, p.format.OnlyIDs(tips), p.format.OnlyIDs(known))
	if err != nil {
		return nil, err
	}

	stops := map[string]string{}
	for name, value := range wanted {
		ids := slices.Concat(pushes[name], pushes[""])
		if !strings.HasPrefix(name, branchPrefix) || len(ids) == 0 {
			continue
		}
		pushed := graph.Reach(ids...)
		id := p.now.Values[name]
		for len(graph[id]) > 0 && !pushed[id] {
			id = graph[id][0]
		}
		if pushed[id] && !graph.Reach(value)[id] {
			stops[name] = id
		}
	}
	return stops, nil
}

// readPushes returns the commits that were pushed since the task began, by the local branch of the same name.
// Where there is none, any branch may have been the source, and the key is "".
func (p *planner) readPushes() (map[string][]string, error) {
	pushes := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(p.now.Values)) {
		value := p.now.Values[name]
		if !strings.HasPrefix(name, remotePrefix) || value == p.first[name] || !p.format.IsID(value) {
			continue
		}
		log, err := p.now.Log(name)
		if err != nil {
			return nil, err
		}
		_, short, _ := strings.Cut(strings.TrimPrefix(name, remotePrefix), "/")
		branch := branchPrefix + short
		if p.now.Values[branch] == "" {
			branch = ""
		}
		if ids := pushedIn(log, p.first[name], value); len(ids) > 0 {
			pushes[branch] = append(pushes[branch], ids...)
		}
	}
	return pushes, nil
}

// pushedIn returns what a remote-tracking ref's log says was pushed while it went from one value to another.
func pushedIn(log []refs.LogEntry, from, to string) []string {
	if len(log) == 0 || log[len(log)-1].ID != to {
		// With no record of how it got there, it may have been a push.
		return []string{to}
	}
	var ids []string
	for _, entry := range slices.Backward(log) {
		if entry.ID == from {
			break
		}
		if entry.Message == pushMessage {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}
