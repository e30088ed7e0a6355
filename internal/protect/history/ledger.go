package history

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

const ledgerVersion = 1

// A ledger is what agents have done to a repository's history, in all sessions so far.
// One more ledger, which has only commits, is shared by all repositories, since commits travel between them.
type ledger struct {
	Version int `json:"version"`
	// Began is a time before which none of the commits had been made or brought in, in seconds since 1970.
	Began int64 `json:"began,omitempty"`
	// Commits are those that an agent made, or put on a branch.
	Commits set `json:"commits,omitempty"`
	// Stops are such commits whose ancestors were not looked at, so that nothing behind them can be trusted.
	Stops set `json:"stops,omitempty"`
	// Kept says where each branch was before agents moved it. A rebase would otherwise lose the user's commits.
	Kept map[string]set `json:"kept,omitempty"`
	// Remotes are the values of tips.Remote that agents chose.
	Remotes set `json:"remotes,omitempty"`
}

type set map[string]bool

func newLedger() *ledger {
	return &ledger{Version: ledgerVersion, Commits: set{}, Stops: set{}, Kept: map[string]set{}, Remotes: set{}}
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (o *Options) ledgerFile(name string) state.File {
	return state.File{
		Path:    filepath.Join(o.Dir, name+".json"),
		Version: ledgerVersion,
		Remedy:  "remove it, and the commits that agents have made so far will count as yours",
	}
}

func (o *Options) sharedLedger() state.File { return o.ledgerFile("commits") }

// ledgerOf returns the file for the repository with a common directory.
func (o *Options) ledgerOf(common string) state.File {
	if filepath.Base(common) == ".git" {
		common = filepath.Dir(common) // which gives the file a better name
	}
	return o.ledgerFile(state.Project(common).Key())
}

func readLedger(file state.File) (*ledger, error) {
	l := newLedger()
	if err := file.Read(l); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return l, nil
}

// addTo merges a ledger of what has happened since some time into the one in a file.
func (l *ledger) addTo(file state.File, since time.Time) error {
	if len(l.Commits)+len(l.Stops)+len(l.Kept)+len(l.Remotes) == 0 {
		return nil
	}
	l.Began = since.Unix()
	stored := newLedger()
	return file.Update(context.Background(), stored, func() error {
		stored.merge(l)
		return nil
	})
}

func (l *ledger) merge(other *ledger) {
	if l.Began == 0 || (other.Began != 0 && other.Began < l.Began) {
		l.Began = other.Began
	}
	maps.Copy(l.Commits, other.Commits)
	maps.Copy(l.Stops, other.Stops)
	maps.Copy(l.Remotes, other.Remotes)
	for branch, kept := range other.Kept {
		if l.Kept[branch] == nil {
			l.Kept[branch] = set{}
		}
		maps.Copy(l.Kept[branch], kept)
	}
}

// isAgents reports whether a commit must not count as the user's.
func (l *ledger) isAgents(name id) bool { return l.Commits[name] || l.Stops[name] }

// tip returns where a branch is, or "" if that is the remote's default branch and an agent chose which that is.
func (l *ledger) tip(t tips, branch string) id {
	if branch == remoteDefault && l.Remotes[t.Remote] {
		return ""
	}
	return t.Branches[branch]
}

// roots returns the commits from which the user's history is reached, when the branches are at some tips.
func (l *ledger) roots(t tips) []id {
	var present, earlier []id
	for branch := range t.Branches {
		if tip := l.tip(t, branch); tip != "" {
			present = append(present, tip)
		}
		earlier = slices.AppendSeq(earlier, maps.Keys(l.Kept[branch]))
	}
	return append(present, earlier...)
}
