// Package instruction finds the files that tell an agent how to work here: AGENTS.md, CLAUDE.md and their like, the
// files that those import, and the rules in .claude/rules.
//
// A [Shelf] gives those that a session opens with. Each agent has a [Reader], which gives the rest as it comes to the
// files that they are about. Whatever a repository names is read under the grant.
package instruction

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/pathglob"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/world"
)

// The instructions that are given at one time may have so many bytes. Within that, they follow the model's window.
const (
	leastRoom = 32 << 10
	mostRoom  = 512 << 10
)

// Options say where the files are.
type Options struct {
	state.Dirs
	World   world.World
	Project string // a real path, or "" if there is none
	Redact  func(string) string
}

// A Shelf is one session's instructions. It is safe for concurrent use.
type Shelf struct {
	opts Options

	mu     sync.Mutex
	room   int
	opened progress // after the opening
}

// progress is what has been given so far.
type progress struct {
	dirs  map[string]bool // from the project's root
	texts map[string]bool // since one file is often a link to another, or is imported twice
	// waiting are the rules that are for certain paths, none of which has been touched.
	waiting []scopedRule
}

// A scopedRule is a file of rules that holds only for some paths below a directory.
type scopedRule struct {
	file
	dir      string
	patterns []pathglob.Pattern
}

func (p progress) clone() *progress {
	return &progress{dirs: maps.Clone(p.dirs), texts: maps.Clone(p.texts), waiting: slices.Clone(p.waiting)}
}

func newProgress() progress { return progress{dirs: map[string]bool{}, texts: map[string]bool{}} }

// NewShelf reads nothing yet.
func NewShelf(opts Options) *Shelf { return &Shelf{opts: opts, room: leastRoom, opened: newProgress()} }

// Opening gathers the user's own instructions, and the project's from its root down to dir, which is relative to that.
// Window is the model's, in tokens. The warnings are for the user.
func (s *Shelf) Opening(ctx context.Context, dir string, window int) (text string, warnings []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.room = min(max(window, leastRoom), mostRoom) // about a quarter of the window, at four bytes to a token
	s.opened = newProgress()
	g := &gathering{ctx: ctx, opts: &s.opts, progress: &s.opened}
	g.addUsersOwn()
	if s.opts.Project != "" {
		for _, dir := range dirsDownTo(dir) {
			g.addDir(dir)
		}
	}
	text = g.join(s.room)
	return text, g.warnings
}

// dirsDownTo lists the directories from the project's root, which is ".", down to one in it.
func dirsDownTo(dir string) []string {
	if dir == "." {
		return []string{dir}
	}
	return append(dirsDownTo(path.Dir(dir)), dir)
}

// A Reader keeps track of the instructions that one agent has had. It is safe for concurrent use.
type Reader struct {
	shelf *Shelf
	// isForeign reports whether a directory is a dependency's, whose instructions are addressed to its own authors.
	isForeign func(dir string) bool

	mu       sync.Mutex
	progress *progress // nil while it is as the session opened
	queued   []file
	warnings []string
}

// NewReader returns the reader of one more agent. isForeign tells the directories whose files are to be passed over.
func (s *Shelf) NewReader(isForeign func(dir string) bool) *Reader {
	return &Reader{shelf: s, isForeign: isForeign}
}

// Touch queues what the agent has not yet had of the instructions for a path, which is relative to the project's root.
func (r *Reader) Touch(ctx context.Context, rel string, isDir bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.progress == nil {
		r.shelf.mu.Lock()
		r.progress = r.shelf.opened.clone()
		r.shelf.mu.Unlock()
	}

	g := &gathering{ctx: ctx, opts: &r.shelf.opts, progress: r.progress}
	deepest := path.Dir(rel)
	if isDir {
		deepest = rel
	}
	for _, dir := range dirsDownTo(deepest) {
		if !g.dirs[dir] && g.mayHaveAny(dir) && (dir == "." || !r.isForeign(dir)) {
			g.addDir(dir)
		}
		g.dirs[dir] = true
	}
	g.addRulesFor(rel)
	r.queued = append(r.queued, g.files...)
	r.warnings = append(r.warnings, g.warnings...)
}

// addRulesFor adds the waiting rules that are about a path.
func (g *gathering) addRulesFor(rel string) {
	var still []scopedRule
	for _, rule := range g.waiting {
		below, isBelow := strings.CutPrefix(rel, rule.dir+"/")
		covers := func(p pathglob.Pattern) bool {
			_, ok := p.Covers(pathglob.Names(below))
			return ok
		}
		if (isBelow || rule.dir == ".") && slices.ContainsFunc(rule.patterns, covers) {
			g.add(rule.file, 0)
		} else {
			still = append(still, rule)
		}
	}
	g.waiting = still
}

// Take returns what has been queued since it was last called, and the warnings for the user.
func (r *Reader) Take() (text string, warnings []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shelf.mu.Lock()
	defer r.shelf.mu.Unlock()
	g := &gathering{opts: &r.shelf.opts, files: r.queued, warnings: r.warnings}
	r.queued = nil
	r.warnings = nil
	text = g.join(r.shelf.room)
	return text, g.warnings
}

// Forget has all but the opening instructions given again, as when they have been summarised away.
func (r *Reader) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress = nil
}

// nameOf writes a path from the project's root, or from home.
func (o *Options) nameOf(file string) string {
	if rel, err := filepath.Rel(cmp.Or(o.Project, "."), file); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	if rel, err := filepath.Rel(o.Home, file); err == nil && filepath.IsLocal(rel) {
		return "~/" + filepath.ToSlash(rel)
	}
	return file
}
