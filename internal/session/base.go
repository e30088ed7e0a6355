package session

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/trust"
)

// A base is what calls need, whoever's model makes them: a grant, the project's files and a record.
// Session and Guest fill it in step by step.
type base struct {
	ID string
	// Place is where the work is done: the setup's place, or that in a worktree or a task's copy.
	Place     Place
	Log       *record.Log
	Authority *policy.Authority
	Files     *Files

	setup    *Setup
	settings *config.Config
	noUndo   bool // whatever the user has chosen
	isReview bool
	// isLanding says that a background task's work is being verified and committed.
	isLanding bool
	// requiredVerify is how many of the first verify commands came from flags.
	requiredVerify int
	stager         *ready.Stager
	trust          trust.Level
	recorder       recorder
	announcing     sync.WaitGroup // waits until the record says what the sandbox enforces

	// taskCopy is set in a background task. If that works in an overlay, so are the other two.
	taskCopy     policy.Copy
	taskSnapshot string
	checkMount   func()
	// copyLacks describes what could not be copied to the session's worktree, or to its task's copy.
	copyLacks string

	// closers undo the steps that have been taken, and are called last to first.
	closers []func() error
	closed  bool
}

func (b *base) reporter() reporter { return b.recorder.report }

func (b *base) onClose(closer func() error) { b.closers = append(b.closers, closer) }

// close ends every program that was started, and finishes the record. A second call does nothing.
func (b *base) close() (err error) {
	if b.closed {
		return nil
	}
	b.closed = true
	b.announcing.Wait()
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, closer())
	}
	if b.Log != nil {
		err = errors.Join(err, b.Log.Close())
	}
	return err
}

// authorityRequest returns the usual request for the grant, which a caller may adjust.
func (b *base) authorityRequest() authorityRequest {
	return authorityRequest{
		flags:    b.setup.authorityFlags(b.settings),
		settings: b.settings,
		dir:      b.Place.Dir,
		session:  b.ID,
		taskCopy: b.taskCopy,
		readOnly: b.trust == trust.ReadOnly,
		noWrites: b.isReview,
		report:   b.reporter(),
		forModel: true,
	}
}

// openGrant opens the grant, and the project's files under it.
func (b *base) openGrant(ctx context.Context, request authorityRequest, gate *record.Gate) (err error) {
	b.Authority, err = b.setup.openAuthority(ctx, request)
	if err != nil {
		return err
	}
	noUndo := b.noUndo || b.setup.NoUndo
	b.Files = openFiles(b.Place, b.Authority.World, b.trees(), gate, noUndo, b.reporter())
	// Programs end first, so that their last writes are saved.
	b.onClose(b.Files.close)
	b.onClose(b.Authority.Close)
	b.stager = ready.NewStager(ready.StagerOptions{
		Source:   b.Place.Root(),
		Setup:    b.settings.Setup,
		Cache:    b.Place.Cache,
		Tree:     b.Place.Copy,
		Snapshot: b.taskSnapshot,
	})
	b.onClose(b.stager.Close)
	return nil
}

// trees is where children's own copies of the project go.
func (b *base) trees() string { return childTrees(b.Authority.BuildCache(), b.ID) }

func childTrees(buildCache, session string) string {
	return filepath.Join(buildCache, "trees", session)
}

func (b *base) head() event.Session {
	head := event.Session{ID: b.ID, Version: b.setup.Version, Project: b.setup.Place.Project}
	if b.isReview {
		head.Purpose = event.PurposeReview
	}
	if b.isLanding {
		head.Purpose = event.PurposeLanding
	}
	if b.setup.Task != nil && !b.isReview {
		head.Purpose = event.PurposeTask
	}
	return head
}

func (b *base) recordDir() string { return b.setup.Place.Sessions().Dir(b.ID) }

// startRecord creates the record, unless an earlier one is open, and writes this run's settings to it.
func (b *base) startRecord(ctx context.Context, gate *record.Gate, model string) (err error) {
	// The gate's search ends early with ctx, and must not be relied on after that.
	gate.Prepare()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if b.Log == nil {
		b.Log, err = record.Create(b.recordDir(), b.head(), gate)
		if err != nil {
			return err
		}
	}
	b.Log.OnFullDisk(b.Authority.World.ReleaseReserve)

	run := &event.Run{
		Session:  b.ID,
		Version:  b.setup.Version,
		Revision: record.Revision,
		Project:  b.Place.Project,
		Dir:      b.Place.Dir,
		Model:    model,
		Trust:    string(b.trust),
		Profile:  b.Authority.Base,
		Offline:  b.setup.Model.Offline,
		Verify:   b.settings.Verify,

		VerifyRequired: b.requiredVerify,
	}
	for _, layer := range b.Authority.Terms().Layers {
		run.Layers = append(run.Layers, event.Layer{Name: layer.Name, Spec: layer.Spec, Base: layer.Base})
	}
	run.VerifyID, err = storeVerify(b.Log.Store(), b.settings.Verify)
	if err != nil {
		return err
	}
	if err := b.recorder.start(b.Log, run); err != nil {
		return err
	}

	// The sandbox is still starting, and the first request need not wait for it.
	b.announcing.Go(func() {
		level := b.Authority.Level()
		b.recorder.report(event.Root, &event.Sandbox{Kind: level.Name, Summary: level.Summary, Gaps: level.Gaps})
	})
	return nil
}

func (b *base) runnerOptions(library runner.Library) runner.Options {
	return runner.Options{
		Log:       b.Log,
		Workspace: b.Files.workspace,
		Library:   library,
		Env:       b.Authority.Env,
		Dir:       b.Place.Dir,
		Project:   b.Place.Project,
		Check:     b.settings.Check,
		OnBusy:    b.setup.OnBusy,
		Prepare:   b.prepareCall,
	}
}

// prepareCall waits for the set-up that ran beside the first request.
func (b *base) prepareCall(ctx context.Context) error {
	b.announcing.Wait()
	b.Files.awaitBackups()
	b.Authority.World.Stack().Refresh()
	if b.checkMount != nil {
		b.checkMount()
	}
	return context.Cause(ctx)
}
