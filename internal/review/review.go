// Package review is what a reviewing agent works with: the changes since a commit, the functions through which it
// reports findings, and the trials by which exarch sees a finding for itself.
package review

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/worktree"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Instructions are for the reviewer's system prompt.
//
//go:embed prompt.md
var Instructions string

const (
	// maxOpening is how many bytes of diffs the reviewer starts with, if its window is large.
	maxOpening = 150_000
	// maxOpeningFiles is how many files the opening may try to show, and how many more it may name.
	maxOpeningFiles = 200
)

// Options say what to review.
type Options struct {
	// World is the reviewer's grant, and Env the environment of its programs.
	World *guard.World
	Env   []string
	Root  string
	// Revision is empty for HEAD.
	Revision string
	Stager   *ready.Stager
}

// A Review is the changes since one commit, and what has been found in them. It is safe for concurrent use.
type Review struct {
	// Base is the commit's id.
	Base string
	// Files are the paths that have changed.
	Files []string

	opts    Options
	git     worktree.Git
	changes map[string]worktree.Older
	host    Host

	mu    sync.Mutex
	shown map[string]bool // the files whose diffs a model was given

	trying sync.Mutex // held for a whole trial
	trials map[experiment]outcome
}

// A Host is the session that a review runs in.
type Host struct {
	Log *record.Log
	// PauseClocks keeps a trial's time from counting against the call that asked for it.
	PauseClocks func() (resume func())
}

// Open finds the changes.
func Open(ctx context.Context, opts Options) (*Review, error) {
	r := &Review{opts: opts, shown: map[string]bool{}, trials: map[experiment]outcome{}}
	r.git = worktree.Git{World: opts.World, Env: opts.Env}
	var err error
	r.Base, err = r.git.ForkPoint(ctx, opts.Root, cmp.Or(opts.Revision, "HEAD"))
	switch {
	case errors.Is(err, worktree.ErrNoCommit) && opts.Revision == "":
		return nil, errors.New("the repository has no commit to compare with; make one, even with --allow-empty")
	case errors.Is(err, worktree.ErrNoCommit):
		return nil, fmt.Errorf("%w; name a branch, a tag or a commit", err)
	case err != nil:
		return nil, fmt.Errorf("a review needs a git repository, and a grant that lets git run: %w", err)
	}
	return r, r.findChanges(ctx)
}

// Opening returns the first diffs, as many as suit a model's window of so many tokens, and then names the other files.
func (r *Review) Opening(ctx context.Context, window int) string {
	// A token is about four bytes, so this is a quarter of the window.
	room := min(cmp.Or(window, maxOpening), maxOpening)
	var text strings.Builder
	var rest []string
	for i, file := range r.Files {
		if i >= maxOpeningFiles || isLockFile(file) {
			rest = append(rest, phrase.Name(file))
			continue
		}
		diff, err := r.diff(ctx, file)
		switch {
		case err != nil:
			rest = append(rest, fmt.Sprintf("%s (%v)", phrase.Name(file), err))
		case len(diff) > room/2 || text.Len()+len(diff) > room:
			rest = append(rest, fmt.Sprintf("%s (%d bytes of diff)", phrase.Name(file), len(diff)))
		default:
			text.WriteString(diff)
			r.noteShown(file)
		}
	}

	if len(rest) > 0 {
		fmt.Fprintf(&text, "\nNot shown, so use review-diff: %s.\n", phrase.Count(len(rest), "more changed file"))
		text.WriteString(strings.Join(rest[:min(len(rest), maxOpeningFiles)], "\n"))
	}
	if len(rest) > maxOpeningFiles {
		text.WriteString("\nreview-files lists the others.")
	}
	return text.String()
}

func (r *Review) noteShown(file string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shown[file] = true
}

// Unread lists the changed files whose diffs no model was given.
func (r *Review) Unread() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.Files), func(file string) bool { return r.shown[file] })
}

// Findings returns those among some events, the gravest first.
func Findings(events []event.Event) []event.Finding {
	findings := []event.Finding{}
	for _, e := range events {
		if found, ok := e.Data.(*event.Finding); ok {
			isReplaced := func(f event.Finding) bool {
				return f.File == found.File && f.Line == found.Line && f.Title == found.Title
			}
			findings = append(slices.DeleteFunc(findings, isReplaced), *found)
		}
	}
	rank := func(f event.Finding) int {
		return slices.Index([]string{event.High, event.Medium, event.Low}, f.Severity)
	}
	slices.SortStableFunc(findings, func(a, b event.Finding) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.File, b.File), a.Line-b.Line)
	})
	return findings
}
