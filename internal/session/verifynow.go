package session

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/verdict"
)

// This file verifies the project at the user's request, with no model.

// ErrNoVerify is for a verification in a project that has no verify commands.
var ErrNoVerify = errors.New("there are no verify commands; give one with --verify or in your config, " +
	"or run 'exarch trust' to have them detected")

// VerifyNow judges the project's files against a revision, by default the last commit. No task may be running.
// It returns the End that a task would have had, though none is recorded.
func (s *Session) VerifyNow(ctx context.Context, revision string) (*event.End, error) {
	if s.Tasks.Agent().Planning() {
		return nil, errors.New("the verify commands may write, so they do not run in plan mode")
	}
	return s.verifyNow(ctx, revision, s.Tasks.Agent().VerifySince)
}

// VerifyNow is that of a Session, in a project that is trusted. It leaves no record: watch gets each event.
func (setup *Setup) VerifyNow(ctx context.Context, revision string, watch func(event.Event)) (*event.End, error) {
	b := &base{ID: record.NewID(), Place: setup.Place, setup: setup, noUndo: true}
	defer os.RemoveAll(b.recordDir())
	judge, err := b.openJudge(ctx)
	if err != nil {
		return nil, errors.Join(err, b.close())
	}
	var showing sync.WaitGroup
	defer showing.Wait()
	showing.Go(func() { follow(b.Log, watch) })
	end, err := b.verifyNow(ctx, revision, judge.VerifySince)
	return end, errors.Join(err, b.close())
}

// openJudge opens as much of a session as verifying needs.
func (b *base) openJudge(ctx context.Context) (*verdict.Judge, error) {
	setup := b.setup
	trusted, err := setup.TrustInEffect()
	if err != nil {
		return nil, err
	}
	b.trust = trusted.Level
	b.settings, _, err = setup.settle(ctx, setup.Model, trusted, setup.report)
	if err != nil {
		return nil, err
	}
	if err := b.chooseVerify(trusted, nil); err != nil {
		return nil, err
	}

	gate := setup.ProjectGate(ctx, b.Place)
	request := b.authorityRequest()
	request.before = setup.Before
	request.asker = setup.asker(gate, nil)
	if err := b.openGrant(ctx, request, gate); err != nil {
		return nil, err
	}
	library := setup.library(b.Files.workspace, nil)
	if err := b.checkCommands(ctx, library); err != nil {
		return nil, err
	}
	if err := b.startRecord(ctx, gate, ""); err != nil {
		return nil, err
	}

	r := runner.New(b.runnerOptions(library), &guestNews{log: b.Log})
	r.Start(runner.Start{World: b.Authority.World, Root: b.Place.Root()})
	judge := verdict.New(b.verdictOptions(), r)
	b.onClose(func() error {
		judge.Close()
		r.Shell().Close()
		return nil
	})
	return judge, nil
}

type verifyFunc func(ctx context.Context, revision string) (*verdict.Result, error)

func (b *base) verifyNow(ctx context.Context, revision string, verify verifyFunc) (*event.End, error) {
	if len(b.settings.Verify) == 0 {
		return nil, ErrNoVerify
	}
	if err := b.prepareCall(ctx); err != nil {
		return nil, err
	}
	result, err := verify(ctx, revision)
	if err != nil {
		return nil, err
	}

	end := &event.End{Stop: event.StopDone, Verification: result.Verification}
	if result.Status == event.Failed {
		end.Stop = event.StopUnverified
		end.Error = "verification failed: " + result.Failure.Command
	} else if !result.Accepted {
		end.Stop = event.StopNeedsReview
		end.Error = result.Reason()
	}
	return b.Log.Gate().Body(end).(*event.End), nil
}

// follow shows each event of a log, until that is closed.
func follow(log *record.Log, show func(event.Event)) {
	reader := log.Follow(0)
	defer reader.Close()
	for {
		e, err := reader.Next(context.Background())
		if err != nil {
			return
		}
		show(e)
	}
}
