package gitundo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo/refs"
	"github.com/exarch-go/exarch/internal/phrase"
)

const branchPrefix = "refs/heads/"

// Bytes is a string that git allows any bytes in, and that comes through JSON unchanged.
type Bytes = refs.Bytes

// A Step moves one ref, the stash or some index entries from one value to another. It is stored as JSON.
type Step struct {
	GitDir Bytes `json:"git_dir"`
	// Reftable says that the refs are kept in tables, and not in a file each.
	Reftable bool `json:"reftable,omitempty"`
	// SHA256 says that objects are named by that hash, and not by SHA-1.
	SHA256 bool `json:"sha256,omitempty"`
	// Redo says that the step repeats what the task did.
	Redo bool `json:"redo,omitempty"`

	// One of these is set, unless the step only says that the refs could not be read.
	Ref   *RefMove   `json:"ref,omitempty"`
	Stash *StashMove `json:"stash,omitempty"`
	Index *IndexMove `json:"index,omitempty"`

	// Left says why the step was not carried out.
	Left string `json:"left,omitempty"`
	// Failed says that leaving it makes the undo incomplete.
	Failed bool `json:"failed,omitempty"`
	// Final says that Plan left the step, so Apply does not try it.
	Final bool `json:"final,omitempty"`
}

// A RefMove changes a ref. A value is an object's id, "ref: " and the name of another ref, or "" for no ref at all.
// A move from "" to "" only removes a log that has outlived its branch.
type RefMove struct {
	Name Bytes `json:"name"`
	From Bytes `json:"from,omitempty"`
	To   Bytes `json:"to,omitempty"`
	// Unborn says that the branch may be removed though a HEAD names it, since that is how things were: before a first
	// commit, or before the task made the work tree that it is checked out in.
	Unborn bool `json:"unborn,omitempty"`
	// Log is that of a branch which the task deleted from a reftable. A log that is a file is Kept instead.
	Log []refs.LogEntry `json:"log,omitempty"`
}

// A StashMove removes the entries that only From has, and puts back those that only To has.
type StashMove struct {
	From Stash `json:"from"`
	To   Stash `json:"to"`
}

// A Stash is the value of refs/stash and its log, oldest first. The log may have been expired without the ref.
type Stash struct {
	Top     string       `json:"top,omitempty"`
	Entries []StashEntry `json:"entries,omitempty"`
}

// A StashEntry is one line of "git stash list".
type StashEntry = refs.LogEntry

// An IndexMove changes entries of the index.
type IndexMove struct {
	Entries []EntryMove `json:"entries"`
	// Damaged says that the task left an index that cannot be read, which therefore counts as empty.
	Damaged bool `json:"damaged,omitempty"`
}

// An EntryMove changes all that the index has for one path. A value is "" for nothing, or else gives the mode, id
// and flags of each stage.
type EntryMove struct {
	Path Bytes  `json:"path"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// These are the reasons for leaving a step that are no failure.
const (
	leftMoved      = "it has been changed since"
	leftPushed     = "its commits have been pushed"
	leftCommitted  = "the branch that it is on has been moved since"
	leftBranchGone = "that branch has been removed since"
	leftCheckedOut = "it is checked out"
	leftClash      = "a newer name is in its way"
	leftDamage     = "that would damage the repository"
)

// leave returns the step as one that Plan leaves.
func (s Step) leave(reason string) Step {
	s.Left = reason
	s.Final = true
	return s
}

// fail marks a step as one that should have been carried out.
func (s *Step) fail(reason string) {
	s.Left = reason
	s.Failed = true
}

// Reverse returns the steps that take back those that were carried out.
func Reverse(steps []Step) []Step {
	var reversed []Step
	for _, step := range steps {
		if step.Left != "" {
			continue
		}
		step.Redo = !step.Redo
		switch {
		case step.Ref != nil:
			move := *step.Ref
			move.From, move.To = move.To, move.From
			step.Ref = &move
		case step.Stash != nil:
			step.Stash = &StashMove{From: step.Stash.To, To: step.Stash.From}
		case step.Index != nil:
			move := IndexMove{Damaged: step.Index.Damaged}
			for _, entry := range step.Index.Entries {
				move.Entries = append(move.Entries, EntryMove{Path: entry.Path, From: entry.To, To: entry.From})
			}
			step.Index = &move
		}
		reversed = append(reversed, step)
	}
	return reversed
}

// Dirs lists the git directories that steps touch, which are those to pass to Forget.
func Dirs(steps []Step) []string {
	var dirs []string
	for _, step := range steps {
		dirs = append(dirs, string(step.GitDir))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Describe says in one line what the step does, such as "move branch main from 1a2b3c4 to 5d6e7f8".
func (s Step) Describe() string {
	switch {
	case s.Ref != nil:
		return s.Ref.describe()
	case s.Stash != nil:
		return s.Stash.describe()
	case s.Index != nil:
		return s.Index.describe()
	}
	return "restore the branches, tags, stash and HEAD"
}

func (m RefMove) describe() string {
	name := describeRef(string(m.Name))
	switch {
	case m.Name == refs.Damage:
		return "repair the list of refs"
	case m.From == "" && m.To == "":
		return "remove the log of deleted " + name
	case m.From == "":
		return fmt.Sprintf("restore %s at %s", name, describeValue(m.To))
	case m.To == "":
		return fmt.Sprintf("remove %s, at %s", name, describeValue(m.From))
	}
	return fmt.Sprintf("move %s from %s to %s", name, describeValue(m.From), describeValue(m.To))
}

func describeRef(name string) string {
	if branch, ok := strings.CutPrefix(name, branchPrefix); ok {
		return "branch " + phrase.Name(branch)
	}
	if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
		return "tag " + phrase.Name(tag)
	}
	return phrase.Name(name)
}

func describeValue(value Bytes) string {
	if target, ok := strings.CutPrefix(string(value), refs.Symbolic); ok {
		return describeRef(target)
	}
	const shortID = 7
	return string(value[:min(len(value), shortID)])
}

func (m StashMove) describe() string {
	more := len(m.To.Entries) - len(m.From.Entries)
	return fmt.Sprintf("restore the stash (%+d, to %s)", more, phrase.Count(len(m.To.Entries), "entry"))
}

func (m IndexMove) describe() string {
	if len(m.Entries) == 0 {
		return "restore the index"
	}
	const mostNamed = 3
	var paths []string
	for _, entry := range m.Entries[:min(len(m.Entries), mostNamed)] {
		paths = append(paths, phrase.Name(string(entry.Path)))
	}
	if len(m.Entries) > mostNamed {
		paths = append(paths, "…")
	}
	entries := phrase.Count(len(m.Entries), "entry")
	return fmt.Sprintf("restore %s of the index (%s)", entries, strings.Join(paths, ", "))
}
