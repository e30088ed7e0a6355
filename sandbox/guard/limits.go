package guard

import (
	"context"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proctree"
	"github.com/exarch-go/exarch/internal/watchdog"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Limits keep the machine safe from a runaway.
type Limits struct {
	// Memory is how many bytes the session's programs may hold together. Zero is most of the machine's.
	Memory int64
	// State, if set, is a directory on whose disk some room is held back. See [World.ReleaseReserve].
	State string
}

// A Leftover is what a command that has ended has left running.
type Leftover = watchdog.Leftover

func newWatchdog(options *Options) *watchdog.Watchdog {
	if options.Limits == nil {
		return nil
	}
	return watchdog.New(watchdog.Options{
		Memory:   options.Limits.Memory,
		State:    options.Limits.State,
		FreeRoom: func() bool { return options.FreeRoom != nil && options.FreeRoom() },
	})
}

// limits is the part of a world that hands what runs in it to the session's watchdog.
type limits struct {
	watchdog *watchdog.Watchdog // nil if the session has no Limits
	reporter reporter
	agent    agent
	stage    *stage                 // may be nil
	disks    func() []watchdog.Disk // those that the world may write to
}

func newLimits(dog *watchdog.Watchdog, judge *judge, reporter reporter, agent agent) *limits {
	disks := sync.OnceValue(func() []watchdog.Disk { return writableDisks(judge.regions(), judge.options.Frame) })
	return &limits{watchdog: dog, reporter: reporter, agent: agent, stage: judge.options.stage, disks: disks}
}

func writableDisks(regions grant.Regions, frame grant.Frame) []watchdog.Disk {
	writable := func(path string) bool { return regions.At(path).Write != grant.Deny }
	// A disk goes by the first path that is on it, so the one that the model knows best comes first.
	candidates := []string{frame.Dir, frame.Anchor("tempdir")}
	for _, region := range regions {
		candidates = append(candidates, region.Path)
	}
	var paths []string
	for _, path := range candidates {
		if writable(path) {
			paths = append(paths, path)
		}
	}
	return watchdog.DisksOf(paths, writable)
}

// A runFunc runs a command on a back end.
type runFunc func(ctx context.Context, command sandbox.Command) (world.Exit, error)

// run runs a command under the watchdog. The exit's notes say if it was stopped, or has left a disk nearly full.
func (l *limits) run(
	ctx context.Context, backend sandbox.Backend, command sandbox.Command, run runFunc,
) (world.Exit, error) {
	if l.watchdog == nil {
		// Nothing follows what the program leaves running, so a stage could not end that later.
		command.NoSurvivors = command.NoSurvivors || l.stage != nil
		return run(ctx, command)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	job := &watchdog.Job{
		Argv:   command.Argv,
		Agent:  l.agent.name,
		Mark:   proctree.NewMark(),
		Disks:  l.disks(),
		Cancel: func(string) { cancel() },
		Tell:   l.tell,
	}
	command.Mark = uint64(job.Mark)
	command.Started = job.Started
	if l.stage != nil && backend == (sandbox.Direct{}) {
		started := proctree.Tree{Mark: job.Mark}
		defer func() { l.stage.noteSurvivors(started) }()
		command.Started = func(pid int) {
			job.Started(pid)
			started.Root = pid
		}
	}

	l.watchdog.Begin(job)
	exit, err := run(ctx, command)
	// Direct cannot tell what a program has left.
	mayLinger := backend == sandbox.Direct{} || backend.Lingering()
	exit.Notes = l.watchdog.End(job, mayLinger)
	for _, note := range exit.Notes {
		l.reporter.report(world.Event{Kind: world.Notice, Message: note})
	}
	return exit, err
}

// tell passes on news of a program that had been left running.
func (l *limits) tell(news string) {
	news = "In the background, " + news + "."
	l.reporter.report(world.Event{Kind: world.Notice, Message: news})
	if onStop := l.agent.onStop.Load(); onStop != nil {
		(*onStop)(news)
	}
}

// OnStop has tell called when a program that this world's agent has left running is stopped for going past the limits.
func (w *World) OnStop(tell func(news string)) { w.agent.onStop.Store(&tell) }

// WatchWrites has stop called if work in this process is about to fill a disk, until done is called.
// Written returns how many bytes that work has written so far.
func (w *World) WatchWrites(written func() int64, stop func(reason string)) (done func()) {
	dog := w.session.watchdog
	if dog == nil {
		return func() {}
	}
	job := &watchdog.Job{Mark: proctree.NewMark(), Disks: w.limits.disks(), Written: written, Cancel: stop}
	dog.Begin(job)
	return func() { dog.End(job, false) }
}

// MemoryLimit is [Limits.Memory], or its default. It is zero without [Options.Limits].
func (w *World) MemoryLimit() int64 {
	if w.session.watchdog == nil {
		return 0
	}
	return w.session.watchdog.MemoryLimit()
}

// Leftovers lists what the session's commands have left running. It needs [Options.Limits].
func (w *World) Leftovers() []Leftover {
	if w.session.watchdog == nil {
		return nil
	}
	return w.session.watchdog.Leftovers()
}

// StopLeftover ends one that Leftovers has listed, and returns when it is gone.
func (w *World) StopLeftover(id int) {
	if w.session.watchdog != nil {
		w.session.watchdog.StopLeftover(id)
	}
}

// ReleaseReserve is for a write of so many bytes to [Limits.State] that has met a full disk. It gives up some of
// the room that was held back, and reports whether the write is worth trying again. It may be called under any lock.
func (w *World) ReleaseReserve(bytes int64) bool {
	return w.session.watchdog != nil && w.session.watchdog.ReleaseReserve(bytes)
}
