package push

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/gitfile"
)

// maxCommits is how many commits are read for one push. Any further one counts as missing.
const maxCommits = 200_000

// A Source returns an object's type and content, or nothing. It is not believed.
type Source func(id string) (kind string, content []byte)

// A History is the part of a repository's commits that a push is about. Each object is checked against its id, so
// grafts, replace refs, a shallow file and forged objects can hide a commit, but never give it another parent.
type History struct {
	source  Source
	commits map[string]*commit // nil for what is missing
}

type commit struct {
	id      string
	parents []string
	time    int64
	subject string
}

// NewHistory returns a history that reads objects as it needs them.
func NewHistory(source Source) *History {
	return &History{source: source, commits: map[string]*commit{}}
}

// commit returns the commit that an id names, through any tags, or nil.
func (h *History) commit(id string) *commit {
	if c, known := h.commits[id]; known || len(h.commits) >= maxCommits {
		return c
	}
	h.commits[id] = nil
	kind, content := h.source(id)
	if idOf(kind, content, len(id)) != id {
		return nil
	}
	first, _, _ := strings.Cut(string(content), "\n")
	if target, ok := strings.CutPrefix(first, "object "); ok && kind == "tag" && isID(target) {
		h.commits[id] = h.commit(target)
	} else if kind == "commit" {
		h.commits[id] = parseCommit(id, string(content))
	}
	return h.commits[id]
}

func idOf(kind string, content []byte, digits int) string {
	return hex.EncodeToString(gitfile.ObjectID(digits/2, kind, bytes.NewReader(content), int64(len(content))))
}

func parseCommit(id, text string) *commit {
	c := &commit{id: id}
	head, message, _ := strings.Cut(text, "\n\n")
	subject, _, _ := strings.Cut(message, "\n")
	c.subject = oneLine(fmt.Sprintf("%.100s", subject))

	// To git, only the lines right after the tree's name parents.
	lines := strings.Split(head, "\n")
	for _, line := range lines[1:] {
		parent, isParent := strings.CutPrefix(line, "parent ")
		if !isParent || !isID(parent) {
			break
		}
		c.parents = append(c.parents, strings.Clone(parent))
	}
	for _, line := range lines {
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] == "committer" {
			c.time, _ = strconv.ParseInt(fields[len(fields)-2], 10, 64)
		}
	}
	return c
}

// A span is the commits that one has and some others lack, the newest first.
type span struct {
	commits []*commit
	// isCut says that there may be more, which could not be read.
	isCut bool
}

// A walk visits commits from the newest down. Dates decide only how soon it ends: false ones can make it list
// commits that the others have too, but it never leaves one out unless it has found a path to it from them.
type walk struct {
	*History
	queue  []*commit // the newest is last
	isOld  map[*commit]bool
	isDone map[*commit]bool
	wanted int // how many in the queue are not old
}

// between returns the commits that can be reached from tip, and from none of the others.
func (h *History) between(others []string, tip string) (s span) {
	w := &walk{History: h, isOld: map[*commit]bool{}, isDone: map[*commit]bool{}}
	s.isCut = !w.reach(tip, false)
	for _, id := range others {
		w.reach(id, true)
	}
	for w.wanted > 0 {
		c := w.queue[len(w.queue)-1]
		w.queue = w.queue[:len(w.queue)-1]
		w.isDone[c] = true
		if !w.isOld[c] {
			w.wanted--
			s.commits = append(s.commits, c)
		}
		for _, parent := range c.parents {
			if !w.reach(parent, w.isOld[c]) && !w.isOld[c] {
				s.isCut = true
			}
		}
	}
	s.commits = slices.DeleteFunc(s.commits, func(c *commit) bool { return w.isOld[c] })
	return s
}

// reach queues a commit, unless there is nothing new to pass on to its parents. It reports whether there is one.
func (w *walk) reach(id string, isOld bool) bool {
	c := w.commit(id)
	if c == nil {
		return false
	}
	wasOld, isKnown := w.isOld[c]
	if isKnown && (wasOld || !isOld) {
		return true
	}
	w.isOld[c] = isOld
	if isKnown && !w.isDone[c] {
		w.wanted--
		return true
	}
	if !isOld {
		w.wanted++
	}
	// Of two with one date, the one that was reached first is visited first.
	at, _ := slices.BinarySearchFunc(w.queue, c.time, func(queued *commit, time int64) int {
		if queued.time < time {
			return -1
		}
		return 1
	})
	w.queue = slices.Insert(w.queue, at, c)
	return true
}
