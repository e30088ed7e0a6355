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
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/worktree"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// files is the root of what the agent works on: the project, or a copy of it.
func (a *Agent) files() string {
	switch {
	case a.parent == nil:
		return a.opts.Project
	case a.spawn.Tree != "":
		return a.spawn.Tree
	}
	return a.parent.files()
}

func (a *Agent) git(w world.World) worktree.Git {
	return worktree.Git{World: w, Env: a.world.Env(a.opts.Env)}
}

// makeTree copies the agent's files for a child, and returns the calling directory's twin in the copy.
func (a *Agent) makeTree(c *ral.Call, name string, spawn *event.Spawn) (dir string, err error) {
	source := a.files()
	if _, err := c.World().Lstat(filepath.Join(source, ".git")); source == "" || err != nil {
		return "", errors.New("an agent can have its own tree only in a git repository; leave out `tree`")
	}
	tree := filepath.Join(a.opts.Trees, url.QueryEscape(name))
	if err := c.World().Permits(world.Effect{Kind: world.Write, Target: tree}); err != nil {
		return "", errors.New("your grant has nowhere to keep a copy of the project; leave out `tree`")
	}
	defer a.offTheClock(c.Context())()
	if err := errors.Join(c.World().RemoveAll(c.Context(), tree), a.git(c.World()).Copy(c.Context(), source, tree)); err != nil {
		return "", fmt.Errorf("cannot copy the project: %w", err)
	}
	spawn.Tree = tree
	// The parent will run git in the copy, so what git runs there is not the child's to choose.
	var closed []grant.Place
	for _, path := range []string{source, filepath.Join(tree, ".git", "config")} {
		closed = append(closed, grant.Place{Anchor: "absolute", Path: path})
	}
	spawn.Layers = append(spawn.Layers, event.Layer{
		Name: "having a tree of your own",
		Spec: grant.Spec{FS: &grant.FSSpec{Protect: closed}},
	})
	if rel, err := filepath.Rel(source, c.Dir()); err == nil && filepath.IsLocal(rel) {
		if info, err := c.World().Stat(filepath.Join(tree, rel)); err == nil && info.IsDir() {
			return filepath.Join(tree, rel), nil
		}
	}
	return tree, nil
}

// merge takes a child's work into the agent's files, with the caller's authority.
func (a *Agent) merge(c *ral.Call, child *Agent) (value.Value, error) {
	switch {
	case child.spawn.Tree == "":
		return nil, fmt.Errorf("the agent %q works in your files, so there is nothing to merge", child.shortName())
	case child.inFlight() != nil:
		return nil, fmt.Errorf("the agent %q is still running; `wait for it first", child.shortName())
	}
	child.heard()
	if _, err := c.World().Lstat(child.spawn.Tree); err != nil {
		return value.Strings(nil), nil // it was cleared away, having no work in it
	}
	defer a.offTheClock(c.Context())()
	paths, err := a.git(c.World()).Merge(c.Context(), a.files(), child.spawn.Tree)
	if _, ok := errors.AsType[*worktree.ConflictError](err); ok {
		err = fmt.Errorf("%w. Its versions are under %s", err, child.spawn.Tree)
	} else if err == nil {
		c.Tell(fmt.Sprintf("merged from %s: %.2000s", child.shortName(), cmp.Or(strings.Join(paths, ", "), "nothing")))
	}
	return value.Strings(paths), err
}

// clearTree removes a child's copy, unless it holds work that was not merged.
func (a *Agent) clearTree() {
	if a.spawn == nil || filepath.Dir(a.spawn.Tree) != a.opts.Trees { // a branch does not own those it came with
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	w := a.parent.world
	if changed, err := a.parent.git(w).Changed(ctx, a.spawn.Tree); changed || err != nil || a.lendsTree() {
		a.notify("its work was not merged, and is kept in " + a.spawn.Tree)
		return
	}
	w.RemoveAll(ctx, a.spawn.Tree)
}

// lendsTree reports whether a descendant's copy still borrows this one's objects.
func (a *Agent) lendsTree() bool {
	return slices.ContainsFunc(a.kids(), func(child *Agent) bool {
		_, err := a.world.Lstat(child.spawn.Tree)
		return child.spawn.Tree != "" && err == nil || child.world != nil && child.lendsTree()
	})
}

// moveProject returns a grant in which `project means dir.
func moveProject(spec grant.Spec, dir string) grant.Spec {
	move := func(place *grant.Place) {
		switch place.Anchor {
		case "project":
			*place = grant.Place{Anchor: "absolute", Path: filepath.Join(dir, place.Path)}
		case "gitdir":
			*place = grant.Place{Anchor: "absolute", Path: filepath.Join(dir, ".git", place.Path)}
		}
	}
	if spec.FS != nil {
		fs := *spec.FS
		for _, places := range []*[]grant.Place{&fs.Read, &fs.Write, &fs.Ask, &fs.Protect, &fs.Deny} {
			*places = slices.Clone(*places)
			for i := range *places {
				move(&(*places)[i])
			}
		}
		// A copy borrows the project's objects, so whoever may read all of it may read those.
		if slices.Contains(slices.Concat(fs.Read, fs.Write), grant.Place{Anchor: "absolute", Path: dir}) {
			fs.Read = append(fs.Read, grant.Place{Anchor: "gitdir", Path: "objects"})
		}
		spec.FS = &fs
	}
	if spec.Exec != nil {
		exec := *spec.Exec
		for _, targets := range []*[]grant.Target{&exec.Allow, &exec.Ask, &exec.Deny} {
			*targets = slices.Clone(*targets)
			for i := range *targets {
				move(&(*targets)[i].Place)
			}
		}
		spec.Exec = &exec
	}
	return spec
}
