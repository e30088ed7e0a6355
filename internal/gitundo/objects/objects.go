// Package objects answers questions about a repository's objects, without letting git see its config or hooks.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo/borrow"
	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
)

// A Store is the objects of one repository. Its methods take ids in hexadecimal, which the caller has checked.
type Store struct {
	Git    borrow.Program
	Dir    gitdir.Dir
	IDSize int // in bytes
}

// An Object is a "commit", "tag", "tree" or "blob".
type Object struct {
	ID, Type string
	// Peeled is what a tag leads to.
	Peeled string
}

// IsPartial reports whether the repository is a partial clone, which lacks objects by design.
func (s Store) IsPartial() bool {
	isPromise := func(entry fs.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".promisor") }
	return slices.ContainsFunc(s.Dir.List("objects/pack"), isPromise)
}

// describe looks up what git takes for names of objects. One that is missing has no Type.
func (s Store) describe(ctx context.Context, names []string) ([]Object, error) {
	if len(names) == 0 {
		return nil, nil
	}
	output, err := s.run(ctx, names, "cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return nil, err
	}
	var found []Object
	for line := range strings.Lines(output) {
		id, kind, _ := strings.Cut(strings.TrimSpace(line), " ")
		if kind == "missing" {
			kind = ""
		}
		found = append(found, Object{ID: id, Type: kind})
	}
	if len(found) != len(names) {
		return nil, fmt.Errorf("git described %d objects of %d; run git fsck", len(found), len(names))
	}
	return found, nil
}

// Whole returns those of ids that are there with all that they refer to. It takes that on trust for those in use.
func (s Store) Whole(ctx context.Context, ids, inUse []string) (map[string]Object, error) {
	found, err := s.describe(ctx, ids)
	if err != nil {
		return nil, err
	}
	trusted := map[string]bool{}
	for _, id := range inUse {
		trusted[id] = true
	}
	whole := map[string]Object{}
	var doubtful, tags, peelings []string
	for _, object := range found {
		if object.Type == "" {
			continue
		}
		whole[object.ID] = object
		if object.Type != "blob" && !trusted[object.ID] {
			doubtful = append(doubtful, object.ID)
		}
		if object.Type == "tag" {
			tags = append(tags, object.ID)
			peelings = append(peelings, object.ID+"^{}")
		}
	}

	peeled, err := s.describe(ctx, peelings)
	if err != nil {
		return nil, err
	}
	for i, object := range peeled {
		whole[tags[i]] = Object{ID: tags[i], Type: "tag", Peeled: object.ID}
		if object.Type == "" {
			delete(whole, tags[i])
		}
	}
	broken, err := s.findBroken(ctx, doubtful, inUse)
	for _, id := range broken {
		delete(whole, id)
	}
	return whole, err
}

// findBroken returns those of ids that lead to a missing object. Git only says whether any does, so this halves the
// list until it knows.
func (s Store) findBroken(ctx context.Context, ids, inUse []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	args := []string{"rev-list", "--quiet", "--ignore-missing", "--stdin"}
	if !s.IsPartial() {
		args = append(args, "--objects")
	}
	_, err := s.run(ctx, between(ids, inUse), args...)
	var exit *exec.ExitError
	if !errors.As(err, &exit) || !exit.Exited() {
		return nil, err
	}
	if len(ids) == 1 {
		return ids, nil
	}
	first, firstErr := s.findBroken(ctx, ids[:len(ids)/2], inUse)
	second, secondErr := s.findBroken(ctx, ids[len(ids)/2:], inUse)
	return slices.Concat(first, second), errors.Join(firstErr, secondErr)
}

// between gives the input that makes rev-list walk from tips as far as ends.
func between(tips, ends []string) []string {
	lines := slices.Clone(tips)
	for _, id := range ends {
		lines = append(lines, "^"+id)
	}
	return lines
}

// A Graph gives the parents of some commits.
type Graph map[string][]string

// Graph returns the commits that can be reached from tips but not from ends.
func (s Store) Graph(ctx context.Context, tips, ends []string) (Graph, error) {
	output, err := s.run(ctx, between(tips, ends), "rev-list", "--parents", "--ignore-missing", "--stdin")
	graph := Graph{}
	for line := range strings.Lines(output) {
		id, parents, _ := strings.Cut(strings.TrimSpace(line), " ")
		graph[id] = strings.Fields(parents)
	}
	return graph, err
}

// Reach returns the commits of the graph that can be reached from tips.
func (g Graph) Reach(tips ...string) map[string]bool {
	reached := map[string]bool{}
	for waiting := slices.Clone(tips); len(waiting) > 0; waiting = waiting[1:] {
		id := waiting[0]
		if parents, ok := g[id]; ok && !reached[id] {
			reached[id] = true
			waiting = append(waiting, parents...)
		}
	}
	return reached
}
