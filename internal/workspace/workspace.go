// Package workspace offers work on code as ral functions: search, view, edit, symbols, notes, a task list and
// rollback. All of them reach the project's files through the call's World, and so through the grant.
//
// A [Workspace] is what a session's agents share: checkpoints, the symbol index, notes and line hashes. A [Caller] is
// one agent's own part: the files that it has viewed, and the [CallState] that its calls leave for its loop.
package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/instruction"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/walk/ignore"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options locate a project and the user's own files.
type Options struct {
	// World is the most that any shell of the workspace may see.
	World   world.World
	Project string // a real path, or "" if there is none
	// In a background task, Original is the user's project, whose notes and map it shares. Copy is the path under
	// which its own checkpoints are kept, since Project may be the same as Original.
	Original, Copy string

	Home, ConfigHome string // for git's ignore rules
	Config           string // holds the user's AGENTS.md
	Claude, Codex    string // hold their instructions for those agents
	State, Cache     string

	NoCheckpoints bool
	// Scratch holds the agents' temporary files, which are not undone.
	Scratch string
	// Session is what checkpoints need to know while agents run.
	Session checkpoint.Session
	// Redact, if set, takes secrets out of what is stored.
	Redact func(string) string
}

// A Workspace is one project, as a session's shells know it. It is safe for concurrent use.
type Workspace struct {
	// Checkpoints is nil if there is no project, or they are turned off.
	Checkpoints *checkpoint.Tracker

	opts      Options
	anonymous *Caller    // stands in for shells that belong to no agent
	edits     sync.Mutex // keeps two edits of one file or note from losing each other
	hashes    lineHashes
	index     index
	shelf     *instruction.Shelf

	ctx        context.Context // of work in the background
	stop       context.CancelFunc
	background sync.WaitGroup
	mapChecked atomic.Pointer[time.Time] // when renewSmallMap was last started
}

// New makes a workspace. It reads nothing in the project yet.
func New(opts Options) *Workspace {
	if opts.Redact == nil {
		opts.Redact = func(text string) string { return text }
	}
	ws := &Workspace{opts: opts, shelf: newShelf(opts)}
	ws.ctx, ws.stop = context.WithCancel(context.Background())
	if opts.State != "" {
		moveSparesOutOfHistory(opts.State)
	}
	if opts.Project != "" && opts.State != "" && !opts.NoCheckpoints {
		options := ws.checkpointOptions()
		options.Store = opts.checkpointStore()
		ws.Checkpoints = checkpoint.New(options)
	}
	ws.anonymous = ws.NewCaller(nil)
	return ws
}

// checkpointOptions describes the project to package checkpoint. It names no store.
func (ws *Workspace) checkpointOptions() checkpoint.Options {
	opts := ws.opts
	excluded := []string{grant.RealPath(opts.State), grant.RealPath(opts.Cache), opts.Scratch}
	return checkpoint.Options{
		Root:    opts.Project,
		Exclude: slices.DeleteFunc(excluded, func(dir string) bool { return dir == "" }),
		Ignored: ws.disposablePaths,
		Session: opts.Session,
	}
}

// disposablePaths returns a test for the paths that may be build output: those that git ignores, except for
// directories in which it tracks files all the same.
func (ws *Workspace) disposablePaths() func(path string, isDir bool) bool {
	rules := ws.ignoreRules()
	trackedDirs := sync.OnceValue(func() map[string]bool {
		return ws.gitReader().TrackedDirs(context.Background(), ws.opts.Project)
	})
	return func(path string, isDir bool) bool {
		if !rules.Ignores(path, isDir) {
			return false
		}
		return !isDir || !trackedDirs()[path]
	}
}

// Start opens the checkpoints and renews the small map, in the background.
func (ws *Workspace) Start() {
	if ws.Checkpoints == nil {
		return
	}
	ws.Checkpoints.Start()
	// This is called before every request, and the map needs looking at far less often.
	const mapInterval = time.Minute
	last := ws.mapChecked.Load()
	if (last == nil || time.Since(*last) > mapInterval) && ws.mapChecked.CompareAndSwap(last, new(time.Now())) {
		ws.background.Go(ws.renewSmallMap)
	}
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

func (ws *Workspace) walkOptions() walk.Options {
	return walk.Options{Home: ws.opts.Home, ConfigHome: ws.opts.ConfigHome}
}

func (ws *Workspace) gitReader() ignore.Reader {
	return ignore.Reader{World: ws.opts.World, Home: ws.opts.Home, ConfigHome: ws.opts.ConfigHome}
}

// ignoreRules returns git's rules for the project as they are now. They are for one job.
func (ws *Workspace) ignoreRules() *ignore.Tree { return ws.gitReader().Tree(ws.opts.Project) }

// relative returns a real path's name below the project's root, with slashes.
func (ws *Workspace) relative(path string) (rel string, inProject bool) {
	rel, inProject = strings.CutPrefix(path, ws.opts.Project+string(filepath.Separator))
	return filepath.ToSlash(rel), inProject && ws.opts.Project != ""
}

// absolute is the opposite of relative.
func (ws *Workspace) absolute(rel string) string { return filepath.Join(ws.opts.Project, rel) }

func readable(w world.World, path string) bool {
	return w.Permits(world.Effect{Kind: world.Read, Target: path}) == nil
}
