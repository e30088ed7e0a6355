package landing

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

// This file finds the work that is only in a task's git repository. It runs no git, since the agent wrote the config.

// A Ref is something by which a repository holds on to a commit.
type Ref struct {
	// Name is git's full one. It is refs.Stash for each stash, and refs.Head for a commit that was left on no branch.
	Name string
	ID   string
}

// IsStash reports whether it is an entry of the stash.
func (r Ref) IsStash() bool { return r.Name == refs.Stash }

// String describes it for the user, with a word that git fetch takes.
func (r Ref) String() string {
	if branch, ok := strings.CutPrefix(r.Name, "refs/heads/"); ok {
		return "branch " + branch
	}
	if tag, ok := strings.CutPrefix(r.Name, "refs/tags/"); ok {
		return "tag " + tag
	}
	switch r.Name {
	case refs.Stash:
		return "stash " + r.ID
	case refs.Head:
		return "commit " + r.ID
	}
	return r.Name
}

// A repository is what a git directory holds at one moment.
type repository struct {
	Refs []Ref
	// Head is the id of the commit that is checked out.
	Head string
	// Fetched are the ids that are known to be in some remote.
	Fetched []string
	// Resets is how often HEAD's log has git reset, which git stash also runs.
	Resets int
}

// readRepository returns an empty one if there is no such directory.
func readRepository(gitDir string) (r repository, err error) {
	dir := gitdir.Dir{Path: gitDir}
	if info, err := dir.Stat("."); err != nil || !info.IsDir() {
		return r, nil
	}
	config, _ := dir.Read("config")
	entries, _ := gitfile.ParseConfig(string(config))
	format := refs.FormatOf(entries)
	state, err := format.Read(refs.Source{Names: gitundo.Files(gitDir, gitundo.Refs), Read: dir.Read})
	if err != nil {
		return r, err
	}

	r.Head = state.Values[refs.Head]
	if branch, ok := strings.CutPrefix(r.Head, refs.Symbolic); ok {
		r.Head = state.Values[branch]
	}
	for _, name := range slices.Sorted(maps.Keys(state.Values)) {
		switch id := state.Values[name]; {
		case !format.IsID(id) || !strings.HasPrefix(name, "refs/") || isBookkeeping(name):
		case strings.HasPrefix(name, "refs/remotes/") || strings.HasPrefix(name, "refs/prefetch/"):
			r.Fetched = append(r.Fetched, id)
		default:
			r.Refs = append(r.Refs, Ref{Name: name, ID: id})
		}
	}
	// Only this file tells a tag that was fetched from one that was made.
	lastFetch, _ := dir.Read("FETCH_HEAD")
	r.Fetched = append(r.Fetched, format.OnlyIDs(strings.Fields(string(lastFetch)))...)
	return r, r.readLogs(state)
}

// isBookkeeping reports whether git or exarch has made a ref for its own use.
func isBookkeeping(name string) bool {
	return strings.HasPrefix(name, "refs/bisect/") || strings.HasPrefix(name, "refs/exarch/")
}

// readLogs adds the older stashes, and the commits that were made on no branch and then left.
func (r *repository) readLogs(state refs.State) error {
	stashes, err := state.Log(refs.Stash)
	if err != nil {
		return err
	}
	for _, entry := range slices.Backward(stashes) {
		if entry.ID != state.Values[refs.Stash] {
			r.Refs = append(r.Refs, Ref{Name: refs.Stash, ID: entry.ID})
		}
	}
	moves, err := state.Log(refs.Head)
	var last refs.LogEntry
	for _, move := range moves {
		hasLeft := strings.HasPrefix(string(move.Message), "checkout: moving from "+last.ID+" ")
		if hasLeft && strings.HasPrefix(string(last.Message), "commit") && move.ID != last.ID {
			r.Refs = append(r.Refs, Ref{Name: refs.Head, ID: last.ID})
		}
		if strings.HasPrefix(string(move.Message), "reset:") {
			r.Resets++
		}
		last = move
	}
	return err
}

// lacks returns those of some refs that have something which the repository has not. A tag is work by its name alone.
func (r repository) lacks(others []Ref) []Ref {
	hasID := map[string]bool{r.Head: true}
	hasRef := map[Ref]bool{}
	for _, ref := range r.Refs {
		hasID[ref.ID] = true
		hasRef[ref] = true
	}
	for _, id := range r.Fetched {
		hasID[id] = true
	}
	return slices.DeleteFunc(slices.Clone(others), func(ref Ref) bool {
		return hasRef[ref] || (hasID[ref.ID] && !strings.HasPrefix(ref.Name, "refs/tags/"))
	})
}

func (b *Base) readRepository() (repository, error) {
	r, err := readRepository(filepath.Join(b.Tree(), ".git"))
	if err != nil {
		return r, fmt.Errorf("cannot read the task's git repository: %w", err)
	}
	return r, nil
}

// newRefs returns what the task has added to its repository, but for what it has fetched or has checked out.
func (b *Base) newRefs(now repository) []Ref {
	isFetched := map[string]bool{}
	for _, id := range now.Fetched {
		isFetched[id] = true
	}
	added := repository{Head: now.Head}.lacks(b.Repository.lacks(now.Refs))
	return slices.DeleteFunc(added, func(ref Ref) bool { return isFetched[ref.ID] })
}

// notInProject leaves out the refs that the user has fetched. If their repository cannot be read, that is none.
func notInProject(project string, all []Ref) []Ref {
	if len(all) == 0 {
		return nil
	}
	users, _ := readRepository(grant.RealPath(index.Locate(project).Common))
	return users.lacks(all)
}
