package verdict

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/verdict/past"
)

// A baseline is how the verify commands end on the files as some work found them. It learns that from memory, from a
// sealed copy in the background, or from a copy under the whole grant, in that order of preference.
type baseline struct {
	judge *Judge
	past  past.Past

	recalling *job
	sealed    *job

	mu   sync.Mutex
	key  string // under which it is remembered; empty if it cannot be
	runs map[string]*run
	// cannotSeal says that a sealed copy could not be made, and that another try would fare no better.
	cannotSeal bool
}

func (j *Judge) newBaseline() *baseline { return &baseline{judge: j, runs: map[string]*run{}} }

// recall looks the present files up in memory, in the background. Call the result before anything changes them.
func (b *baseline) recall() (wait func()) {
	j := b.judge
	version := j.version()
	remembering := j.remembering
	b.recalling = startJob(func(ctx context.Context) {
		remembering.wait(ctx)
		began := time.Now()
		key := j.opts.Memory.key(ctx, j.opts.Root, nil)
		j.isSlowToStamp.Store(time.Since(began) > stampPatience)
		if key == "" || j.version() != version {
			return
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.key = key
		b.runs = j.opts.Memory.load(key, j.opts.Commands)
	})
	return sync.OnceFunc(func() { b.recalling.waitAtMost(stampPatience) })
}

// startSealed starts to learn of some commands, or of those that the changes so far call for.
func (b *baseline) startSealed(commands []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	hasRun := commands == nil && len(b.runs) > 0
	if hasRun || b.cannotSeal || b.past == nil || b.sealed.isRunning() {
		return
	}
	b.sealed = startJob(func(ctx context.Context) {
		err := b.learnSealed(ctx, commands)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.cannotSeal = err != nil && !errors.Is(err, errKeptChanging)
	})
}

func (b *baseline) learnSealed(ctx context.Context, commands []string) error {
	j := b.judge
	if !j.opts.Stager.CanSeal(j.runner.World()) {
		return errors.ErrUnsupported
	}
	b.recalling.wait(ctx)
	if commands == nil {
		differences, _ := b.past(ctx)
		commands = j.chooseCommands(differences).usual
	}
	return b.learn(ctx, b.lacking(commands, false), true)
}

// awaitSealed learns what can be learnt of some commands at no risk.
func (b *baseline) awaitSealed(ctx context.Context, commands []string) error {
	if err := errors.Join(b.recalling.wait(ctx), b.sealed.wait(ctx)); err != nil {
		return err
	}
	if len(b.lacking(commands, false)) > 0 {
		b.startSealed(commands)
	}
	return b.sealed.wait(ctx)
}

// establish learns of some commands for certain, or says why it cannot. The run may have effects outside its copy.
func (b *baseline) establish(ctx context.Context, commands []string) error {
	if b.past == nil {
		return errors.New("there is no earlier state of the project to compare with")
	}
	if err := b.learn(ctx, b.lacking(commands, true), false); err != nil {
		return err
	}
	for _, command := range commands {
		if handicap := b.of(command).handicap; handicap != "" {
			return fmt.Errorf("the baseline cannot be trusted, since %s", handicap)
		}
	}
	return nil
}

// lacking returns those of some commands that have not run. With forCertain, a sealed run that was cut off is no run.
func (b *baseline) lacking(commands []string, forCertain bool) []string {
	isKnown := func(command string) bool {
		known := b.of(command)
		return known != nil && !(forCertain && known.wasSealed && known.handicap != "")
	}
	// A command may need what those before it build.
	for len(commands) > 0 && isKnown(commands[len(commands)-1]) {
		commands = commands[:len(commands)-1]
	}
	return slices.Clone(commands)
}

func (b *baseline) learn(ctx context.Context, commands []string, isSealed bool) error {
	if len(commands) == 0 {
		return nil
	}
	j := b.judge
	request := j.request()
	request.Sealed = isSealed
	stage, err := j.openPast(ctx, request, b.past)
	if err != nil {
		return err
	}
	defer stage.Close()
	trial := runner.Trial{Verify: event.Verify{Extra: event.Baseline}, Stage: stage, InBackground: isSealed}
	runs, err := j.runAll(ctx, trial, commands, nil)

	b.mu.Lock()
	defer b.mu.Unlock()
	for command, finished := range runs {
		finished.wasSealed = isSealed
		b.runs[command] = finished
	}
	j.opts.Memory.store(b.key, b.runs)
	return err
}

// of returns nil for a command that has not run.
func (b *baseline) of(command string) *run {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.runs[command]
}

func (b *baseline) stop() {
	b.sealed.finishWithin(0)
	b.recalling.finishWithin(0)
}
