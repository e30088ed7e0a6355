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
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/worktree"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// This file makes and merges a child's own copy of the project.

// gitFor runs git in a world, with an agent's environment.
func gitFor(a *Agent, w world.World) worktree.Git { return worktree.Git{World: w, Env: a.runner.Env()} }

// maxStamped is the most ignored files that a tree may have for a stamp of it to be quicker than asking git.
const maxStamped = 2000

// A madeTree is what a child needs to know of its files, beside where they are.
type madeTree struct {
	moveEnv func([]string) []string // from its parent's environment to its own
	lacks   string                  // what could not be copied, or ""
	stamp   string                  // the walk.Stamp of the tree as it was made, or ""
}

func sharedTree() madeTree { return madeTree{moveEnv: slices.Clone[[]string]} }

// makeTree copies the parent's files for the child, which starts in the calling directory's counterpart.
func (s *spawner) makeTree() (err error) {
	ctx := s.call.Context()
	w := s.call.World()
	source := s.parent.node.files()
	_, err = w.Lstat(filepath.Join(source, ".git"))
	if source == "" || err != nil {
		return errors.New("an agent can have its own tree only in a git repository; leave out `tree`")
	}
	tree := filepath.Join(s.parent.team.opts.Trees, url.QueryEscape(s.name))
	if err := w.Permits(world.Effect{Kind: world.Write, Target: tree}); err != nil {
		return errors.New("your grant has nowhere to keep a copy of the project; leave out `tree`")
	}

	restartClock := s.parent.runner.Clock.PauseFor(ctx)
	defer restartClock()
	if err := w.RemoveAll(ctx, tree); err != nil {
		return fmt.Errorf("cannot copy the project: %w", err)
	}
	s.spawn.Tree = tree
	s.tree, err = copyProject(ctx, s.caller, &s.spawn)
	if err != nil {
		return err
	}
	if s.tree.lacks != "" {
		s.call.Tell(fmt.Sprintf("the tree of %s lacks %s", s.name, s.tree.lacks))
	}
	s.spawn.Layers = append(s.spawn.Layers, ownTreeLayer(s.caller, source, tree))
	s.dir = counterpart(w, s.dir, source, tree)
	return nil
}

func copyFor(parent caller, tree string) ready.Copy {
	return ready.Copy{World: parent.World, Env: parent.agent.runner.Env(), Source: parent.agent.node.files(), Dir: tree}
}

// copyProject makes a child's tree. It leaves nothing behind if it fails.
func copyProject(ctx context.Context, parent caller, spawn *event.Spawn) (made madeTree, err error) {
	defer func() {
		if err != nil {
			parent.RemoveAll(context.WithoutCancel(ctx), spawn.Tree)
			err = fmt.Errorf("cannot copy the project: %w", err)
		}
	}()
	c := copyFor(parent, spawn.Tree)
	var report ready.Report
	if spawn.Bare {
		err = gitFor(parent.agent, parent).Copy(ctx, c.Source, c.Dir)
	} else {
		report, err = c.Make(ctx)
	}
	if err != nil {
		return made, err
	}
	made.lacks = report.Lacks()
	made.moveEnv, err = c.Environ(ctx)
	if err != nil {
		return made, err
	}
	if commands := parent.agent.team.opts.Setup; len(commands) > 0 && !spawn.Bare {
		if err := setUp(ctx, parent, c, made.moveEnv(c.Env), commands); err != nil {
			return made, err
		}
	}
	if len(report.Carried) <= maxStamped {
		made.stamp = walk.Stamp(c.Dir)
	}
	return made, nil
}

// setUp runs the user's commands with the parent's authority, but not over its files. What they write is not merged.
func setUp(ctx context.Context, parent caller, c ready.Copy, env, commands []string) error {
	confined, err := parent.under(ownTreeLayer(parent, c.Source, c.Dir))
	if err != nil {
		return err
	}
	c.World = confined.World
	if err := c.SetUp(ctx, env, commands); err != nil {
		return err
	}
	return gitFor(parent.agent, parent).Settle(ctx, c.Dir)
}

// ownTreeLayer keeps a child out of its parent's files. It also protects the copy's git config, for the sake of
// whoever runs git there later. Under Landlock alone that would keep programs from making any file at the top of the
// copy or of its .git, so there it is enough that merging does not obey the config.
func ownTreeLayer(parent caller, source, tree string) event.Layer {
	protected := []grant.Place{{Anchor: "absolute", Path: source}}
	if level, err := parent.Sandbox().Level(); err != nil || level.Name != "landlock" {
		protected = append(protected, grant.Place{Anchor: "absolute", Path: filepath.Join(tree, ".git", "config")})
	}
	spec := grant.Spec{FS: &grant.FSSpec{Protect: protected}}
	return event.Layer{Name: "having a tree of your own", Spec: spec.Lending()}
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

// restoreTree is for a resumed child. If its tree was cleared away, having no work in it, it gets a new one.
func restoreTree(ctx context.Context, parent caller, spawn *event.Spawn) (madeTree, error) {
	if spawn.Tree == "" {
		return sharedTree(), nil
	}
	if !exists(parent, spawn.Tree) {
		return copyProject(ctx, parent, spawn)
	}
	moveEnv, err := copyFor(parent, spawn.Tree).Environ(ctx)
	return madeTree{moveEnv: moveEnv}, err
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
	git := gitFor(parent, call.World())
	left, err := git.ChangedInSubmodules(call.Context(), tree)
	if err != nil {
		return nil, err
	}
	paths, err := git.Merge(call.Context(), parent.node.files(), tree)
	if _, isConflict := errors.AsType[*worktree.ConflictError](err); isConflict {
		return nil, fmt.Errorf("%w. Its versions are under %s", err, tree)
	}
	if err != nil {
		return nil, err
	}
	if len(left) == 0 {
		child.node.mergedStamp.Store(&stamp)
	} else {
		call.Tell(fmt.Sprintf("changes in submodules are not merged, and stay under %s: %.2000s",
			tree, strings.Join(left, ", ")))
	}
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
