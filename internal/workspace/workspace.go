// Package workspace offers work on code as ral functions: search, view, edit,
// symbols, notes, a task list and rollback. All of them reach the project's files
// through the call's World, and so through the grant.
//
// A Workspace is what a session's agents share. Each agent has Views, with a Desk.
package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/walk/ignore"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options locate a project and the user's own files.
type Options struct {
	// World is the most that any shell of the workspace may see.
	World   world.World
	Project string // a real path, or "" if there is none

	Home, ConfigHome string // for git's ignore rules
	Config           string // holds the user's AGENTS.md
	State, Cache     string

	NoCheckpoints bool
	// Redact, if set, takes secrets out of what is stored.
	Redact func(string) string
}

// A Workspace is one project, as a session's shells know it. It is safe for concurrent use.
type Workspace struct {
	// Checkpoints is nil if there is no project, or they are turned off.
	Checkpoints *checkpoint.Tracker

	opts    Options
	alone   *Desk      // for shells that are no agent's
	edits   sync.Mutex // keeps two edits of one file from losing each other
	hashes  lineHashes
	index   index
	briefed sync.Map // the directories whose instructions are in the system prompt

	ctx        context.Context // of work in the background
	stop       context.CancelFunc
	background sync.WaitGroup
}

// New makes a workspace. It reads nothing yet.
func New(opts Options) *Workspace {
	if opts.Redact == nil {
		opts.Redact = func(text string) string { return text }
	}
	ws := &Workspace{opts: opts}
	ws.ctx, ws.stop = context.WithCancel(context.Background())
	if opts.Project != "" && opts.State != "" && !opts.NoCheckpoints {
		ws.Checkpoints = checkpoint.New(ws.checkpointOptions())
	}
	ws.alone = ws.newDesk()
	return ws
}

func (ws *Workspace) checkpointOptions() checkpoint.Options {
	o := ws.opts
	return checkpoint.Options{
		Root:    o.Project,
		Store:   ws.checkpointStore(),
		Exclude: []string{grant.RealPath(o.State), grant.RealPath(o.Cache)},
		Ignored: ws.disposable,
		Head:    func() string { return headOf(o.Project, o.Home) },
	}
}

// disposable is ignored, but for the directories that hold files which git tracks all the same.
func (ws *Workspace) disposable() func(path string, dir bool) bool {
	ignored := ws.ignored()
	tracked := sync.OnceValue(func() map[string]bool {
		return ignore.Reader{World: ws.opts.World}.TrackedDirs(context.Background(), ws.opts.Project)
	})
	return func(path string, dir bool) bool { return ignored(path, dir) && !(dir && tracked()[path]) }
}

// Close ends the work in the background. The shells must have ended.
func (ws *Workspace) Close() (err error) {
	ws.stop()
	ws.background.Wait()
	if ws.Checkpoints != nil {
		err = ws.Checkpoints.Close()
	}
	if ws.index.feed != nil {
		err = errors.Join(err, ws.index.feed.Close())
	}
	return err
}

// NewViews returns the views and the desk of one more agent. See the function NewViews.
func (ws *Workspace) NewViews(w world.World, wrote func(path, diff string)) *Views {
	v := NewViews(w, wrote)
	v.Desk = ws.newDesk()
	return v
}

// Kept lists what is kept for a project in exarch's cache and state directories.
func Kept(opts Options) []string {
	ws := &Workspace{opts: opts}
	return []string{ws.checkpointStore(), ws.MemoryDir(), ws.mapPath(), SpareDir(opts)}
}

// SpareDir is where spare copies of the project's git repository are kept.
func SpareDir(opts Options) string { return (&Workspace{opts: opts}).ownPath(opts.State, "history") }

func (ws *Workspace) checkpointStore() string { return ws.ownPath(ws.opts.State, "checkpoints") }

// ownPath is where this project's things of one kind are kept.
func (ws *Workspace) ownPath(base, kind string) string {
	return filepath.Join(base, kind, fmt.Sprintf("%s-%.6x", slug(filepath.Base(ws.opts.Project)), sha256.Sum256([]byte(ws.opts.Project))))
}

func (ws *Workspace) walkOptions() walk.Options {
	return walk.Options{Home: ws.opts.Home, ConfigHome: ws.opts.ConfigHome}
}

func (ws *Workspace) ignored() func(rel string, dir bool) bool {
	return ignore.Reader{World: ws.opts.World, Home: ws.opts.Home, ConfigHome: ws.opts.ConfigHome}.Tree(ws.opts.Project).Ignores
}

// inProject gives a real path's name below the project's root, with slashes.
func (ws *Workspace) inProject(path string) (rel string, ok bool) {
	rel, ok = strings.CutPrefix(path, ws.opts.Project+string(filepath.Separator))
	return filepath.ToSlash(rel), ok && ws.opts.Project != ""
}

// A call is what most of these functions need of a *ral.Call.
type call interface {
	Context() context.Context
	World() world.World
	Dir() string
	Path(name string) string
	Note(text string)
	Tell(text string)
}

func readable(w world.World, path string) bool {
	return w.Permits(world.Effect{Kind: world.Read, Target: path}) == nil
}
