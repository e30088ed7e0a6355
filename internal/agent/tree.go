package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/worktree"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// This file makes and merges a child's own copy of the project.

// gitFor runs git in a world, with an agent's environment.
func gitFor(a *Agent, w world.World) worktree.Git { return worktree.Git{World: w, Env: a.runner.Env()} }

// makeTree copies the parent's files for a child, and returns the calling directory's counterpart in the copy.
func makeTree(call *ral.Call, parent *Agent, name string, spawn *event.Spawn) (dir string, err error) {
	w := call.World()
	source := parent.node.files()
	_, err = w.Lstat(filepath.Join(source, ".git"))
	if source == "" || err != nil {
		return "", errors.New("an agent can have its own tree only in a git repository; leave out `tree`")
	}
	tree := filepath.Join(parent.team.opts.Trees, url.QueryEscape(name))
	if err := w.Permits(world.Effect{Kind: world.Write, Target: tree}); err != nil {
		return "", errors.New("your grant has nowhere to keep a copy of the project; leave out `tree`")
	}

	restartClock := parent.runner.Clock.PauseFor(call.Context())
	defer restartClock()
	err = w.RemoveAll(call.Context(), tree)
	if err == nil {
		err = gitFor(parent, w).Copy(call.Context(), source, tree)
	}
	if err != nil {
		return "", fmt.Errorf("cannot copy the project: %w", err)
	}
	spawn.Tree = tree
	spawn.Layers = append(spawn.Layers, ownTreeLayer(source, tree))
	return counterpart(w, call.Dir(), source, tree), nil
}

// ownTreeLayer keeps a child out of its parent's files. It also protects the copy's git config:
// the parent will run git there, so what git runs is not the child's to choose.
func ownTreeLayer(source, tree string) event.Layer {
	protected := []grant.Place{
		{Anchor: "absolute", Path: source},
		{Anchor: "absolute", Path: filepath.Join(tree, ".git", "config")},
	}
	return event.Layer{Name: "having a tree of your own", Spec: grant.Spec{FS: &grant.FSSpec{Protect: protected}}}
}

// counterpart returns the directory of tree that stands for dir in source, or else tree itself.
func counterpart(w world.World, dir, source, tree string) string {
	rel, err := filepath.Rel(source, dir)
	if err != nil || !filepath.IsLocal(rel) {
		return tree
	}
	info, err := w.Stat(filepath.Join(tree, rel))
	if err != nil || !info.IsDir() {
		return tree
	}
	return filepath.Join(tree, rel)
}

// restoreTree copies the parent's files again for a resumed child whose tree was cleared away, having no work in it.
func restoreTree(ctx context.Context, parent caller, tree string) error {
	if tree == "" || exists(parent, tree) {
		return nil
	}
	if err := gitFor(parent.agent, parent).Copy(ctx, parent.agent.node.files(), tree); err != nil {
		return fmt.Errorf("cannot copy the project: %w", err)
	}
	return nil
}

func exists(w world.World, path string) bool {
	_, err := w.Lstat(path)
	return err == nil
}

// mergeTree takes a child's work into its parent's files, with the authority of the call. It returns the paths.
func mergeTree(call *ral.Call, child *Agent) (value.Value, error) {
	name := child.node.shortName()
	tree := child.node.spawn.Tree
	if tree == "" {
		return nil, fmt.Errorf("the agent %q works in your files, so there is nothing to merge", name)
	}
	if child.node.currentRun() != nil {
		return nil, fmt.Errorf("the agent %q is still running; `wait for it first", name)
	}
	child.node.markAnnounced()
	if !exists(call.World(), tree) {
		return value.Strings(nil), nil // it was cleared away, having no work in it
	}

	parent := child.node.parent
	restartClock := parent.runner.Clock.PauseFor(call.Context())
	defer restartClock()
	stamp := walk.Stamp(tree)
	paths, err := gitFor(parent, call.World()).Merge(call.Context(), parent.node.files(), tree)
	if _, isConflict := errors.AsType[*worktree.ConflictError](err); isConflict {
		return nil, fmt.Errorf("%w. Its versions are under %s", err, tree)
	}
	if err != nil {
		return nil, err
	}
	child.node.mergedStamp.Store(&stamp)
	call.Tell(fmt.Sprintf("merged from %s: %.2000s", name, cmp.Or(strings.Join(paths, ", "), "nothing")))
	return value.Strings(paths), nil
}

// moveProject returns a grant in which `project means dir.
func moveProject(spec grant.Spec, dir string) grant.Spec {
	if spec.FS != nil {
		files := *spec.FS
		files.Read = movePlaces(files.Read, dir)
		files.Write = movePlaces(files.Write, dir)
		files.Ask = movePlaces(files.Ask, dir)
		files.Protect = movePlaces(files.Protect, dir)
		files.Deny = movePlaces(files.Deny, dir)
		// A copy borrows the project's objects, so whoever may read all of it may read those.
		wholeCopy := grant.Place{Anchor: "absolute", Path: dir}
		if slices.Contains(files.Read, wholeCopy) || slices.Contains(files.Write, wholeCopy) {
			files.Read = append(files.Read, grant.Place{Anchor: "gitdir", Path: "objects"})
		}
		spec.FS = &files
	}
	if spec.Exec != nil {
		programs := *spec.Exec
		programs.Allow = moveTargets(programs.Allow, dir)
		programs.Ask = moveTargets(programs.Ask, dir)
		programs.Deny = moveTargets(programs.Deny, dir)
		spec.Exec = &programs
	}
	return spec
}

func movePlaces(places []grant.Place, dir string) []grant.Place {
	moved := slices.Clone(places)
	for i, place := range places {
		moved[i] = movePlace(place, dir)
	}
	return moved
}

func moveTargets(targets []grant.Target, dir string) []grant.Target {
	moved := slices.Clone(targets)
	for i, target := range targets {
		moved[i].Place = movePlace(target.Place, dir)
	}
	return moved
}

func movePlace(place grant.Place, dir string) grant.Place {
	switch place.Anchor {
	case "project":
		return grant.Place{Anchor: "absolute", Path: filepath.Join(dir, place.Path)}
	case "gitdir":
		return grant.Place{Anchor: "absolute", Path: filepath.Join(dir, ".git", place.Path)}
	}
	return place
}
