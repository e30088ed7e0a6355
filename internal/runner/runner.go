// Package runner runs the programs of one agent: the model's calls, and the user's check and verify commands.
// It also builds every shell. It knows nothing of models or conversations.
//
// Each call takes the same steps:
//
//  1. Take a checkpoint, so that what follows can be undone.
//  2. Record the call, and run its program for a limited time.
//  3. Record each file that changed.
//  4. Run the user's hooks for what was done, and their check commands if any file changed.
//  5. Lay out the result for the model, and save the shell so that the session can be resumed.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Library adds exarch's functions to a shell.
type Library func(*ral.Shell)

// NewShell returns a shell that has the library's functions.
func (define Library) NewShell(options ral.Options) *ral.Shell {
	shell := ral.New(options)
	define(shell)
	return shell
}

// FitToWorld holds a shell's own work to the limits that its world puts on programs,
// and has the world answer for the variables that it withholds.
func FitToWorld(options *ral.Options, w *guard.World) {
	options.WatchWrites = w.WatchWrites
	options.Unset = w.Variable
	if w.Limits == nil || options.MaxMemory != 0 {
		return
	}
	// With no limit of the user's, one program may not take all that a small machine has.
	each := cmp.Or(w.Limits.Memory, w.MemoryLimit()/2)
	options.MaxMemory = int(min(each, ral.DefaultMaxMemory))
	// Each worker and each child may hold that much, so all of them together need a limit too.
	const leastGrowth, mostGrowth = 512 << 20, 8 << 30
	options.MaxHeapGrowth = min(max(w.MemoryLimit(), 2*int64(options.MaxMemory), leastGrowth), mostGrowth)
}

// Options are what all the runners of a session share.
type Options struct {
	Log       *record.Log
	Workspace *workspace.Workspace
	Library   Library
	Env       []string
	Dir       string // where a new shell starts
	Project   string // may be empty
	// Check is the user's quick commands, which run after each call that changes a file.
	Check []string
	// Hooks may be nil.
	Hooks *hook.Set
	// Prepare is called before each call, to wait for set-up that ran beside the first request.
	Prepare func(context.Context) error
	// OnBusy is that of ral.Options.
	OnBusy func(context.Context)
}

// An Owner is whoever a runner works for. Its methods may be called from any goroutine.
type Owner interface {
	// Record appends an event as the owner's.
	Record(event.Body) error
	// Tell gives the owner's model news, which it reads at its next step.
	Tell(news string)
	// WorkerEnded is Tell for the end of a background worker.
	WorkerEnded(news string)
}

// A Runner runs one program at a time. Clock, Recent and Background may be used at any moment, even before Start.
type Runner struct {
	Clock Clock

	opts  Options
	owner Owner

	// Start sets these.
	world   *guard.World
	root    string
	shell   *ral.Shell
	changes *changeTracker
	hooks   *hook.Agent
	slot    slot
	todo    []event.Item // as last recorded
	saved   string       // the shell's last snapshot

	// published is shell, for the goroutines that cannot know whether it is being replaced.
	published atomic.Pointer[ral.Shell]
	streams   atomic.Pointer[streams] // of the program that is running
	working   sync.Mutex              // held while a call or a verification runs
}

// New returns a runner that has no shell until Start.
func New(opts Options, owner Owner) *Runner { return &Runner{opts: opts, owner: owner} }

// Start says where a runner works, and what it goes on from.
type Start struct {
	World *guard.World
	// Acting, if it is set, is World wrapped for the model's shell.
	Acting world.World
	// Root is where the user's check and verify commands run.
	Root string
	// Identity is what hooks are told of the agent.
	Identity hook.Identity
	// Env, if it is set, takes the place of that in Options.
	Env []string
	// Parent, if it is set, is the shell to fork.
	Parent *ral.Shell
	// Slots, if they are set, are shared with other runners. Each call waits for one.
	Slots Slots
	// Todo and Snapshot are the to-do list and the shell's snapshot, as the record has them.
	Todo     []event.Item
	Snapshot string
}

// Start gives the runner its world and its shell.
func (r *Runner) Start(start Start) {
	acting := start.Acting
	if acting == nil {
		acting = start.World
	}
	r.world = start.World
	r.root = start.Root
	if start.Env != nil {
		r.opts.Env = start.Env
	}
	r.slot.slots = start.Slots
	r.todo = start.Todo
	r.saved = start.Snapshot
	r.hooks = r.opts.Hooks.ForAgent(r.owner, start.Identity)
	r.changes = trackChanges(r.opts.Workspace.NewCaller(acting), r.opts.Project, r.owner, r.hooks)
	r.changes.caller.SetTasks(start.Todo)
	r.changes.caller.WorkIn(start.Root)

	adopt := func(options *ral.Options) {
		r.changes.caller.Attach(options, acting)
		options.Env = r.Env()
		options.OnWorkerDone = r.workerEnded
		FitToWorld(options, r.world)
	}
	if start.Parent != nil {
		r.setShell(start.Parent.Fork(adopt))
		return
	}
	options := ral.Options{Dir: r.opts.Dir, OnBusy: r.opts.OnBusy}
	adopt(&options)
	r.setShell(r.opts.Library.NewShell(options))
}

func (r *Runner) setShell(shell *ral.Shell) {
	r.shell = shell
	r.published.Store(shell)
}

// Started reports whether Start has been called.
func (r *Runner) Started() bool { return r.shell != nil }

// Shell returns the model's shell. CancelWorkers and Confine replace it.
func (r *Runner) Shell() *ral.Shell { return r.shell }

// World returns the world that Start was given.
func (r *Runner) World() *guard.World { return r.world }

// Env returns the environment that programs get in the runner's world.
func (r *Runner) Env() []string { return r.world.Env(r.opts.Env) }

// ForgetInstructions has the instructions of deeper directories given again, since the model no longer has them.
func (r *Runner) ForgetInstructions() {
	if r.Started() {
		r.changes.caller.ForgetInstructions()
	}
}

// Workers returns the titles of the background workers that are running.
func (r *Runner) Workers() (titles []string) {
	for _, worker := range r.shell.Workers() {
		titles = append(titles, worker.Title)
	}
	return titles
}

// A Worker is one of a runner's background workers. Two are the same worker if their keys are equal.
type Worker struct {
	ral.Worker
	Key any
	// Stop returns when the worker has ended. It tells the model nothing.
	Stop func()
}

// Background returns the workers that are running.
func (r *Runner) Background() (workers []Worker) {
	shell := r.published.Load()
	if shell == nil {
		return nil
	}
	type key struct {
		shell *ral.Shell
		id    int
	}
	for _, worker := range shell.Workers() {
		stop := func() {
			shell.StopWorker(worker.ID)
			r.restIfIdle()
		}
		workers = append(workers, Worker{Worker: worker, Key: key{shell, worker.ID}, Stop: stop})
	}
	return workers
}

// CancelWorkers ends the background workers, and keeps all else in the shell. No call may be running.
func (r *Runner) CancelWorkers() { r.replaceShell() }

// Confine cancels the workers, and has later calls act in another world. No call may be running.
func (r *Runner) Confine(acting world.World) {
	r.replaceShell(func(options *ral.Options) { r.changes.caller.Attach(options, acting) })
}

func (r *Runner) replaceShell(changes ...func(*ral.Options)) {
	r.shell.Close()
	r.restIfIdle()
	r.working.Lock()
	defer r.working.Unlock()
	r.setShell(r.shell.Fork(changes...))
}

func (r *Runner) workerEnded(worker ral.Worker) {
	how := "has finished"
	if worker.Status != 0 {
		how = fmt.Sprintf("has failed with status %d", worker.Status)
	}
	if worker.Name != "" {
		how += "; `await $" + worker.Name + "` gives its result"
	}
	r.restIfIdle()
	title := r.opts.Log.Gate().Text(worker.Title) // before it is cut short
	r.owner.WorkerEnded(fmt.Sprintf("The worker %.80q %s.", title, how))
}
