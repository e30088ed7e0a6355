package tui

import (
	"context"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// These commands judge the project's changes since a revision, whoever made them.

func (c *commands) verify(revision string) {
	c.connection.startJob("verifying", func(ctx context.Context, session session) (callback, error) {
		end, err := session.Verify(ctx, revision)
		return func() { c.showVerification(end.Verification) }, err
	})
}

func (c *commands) showVerification(verification event.Verification) {
	for _, point := range report.PointsOf(verification) {
		c.viewport.add(transcript.Point(point))
	}
	status := report.Status(verification.Status)
	switch verification.Status {
	case event.Passed:
		c.viewport.addNotice(status)
	case event.Failed:
		c.viewport.add(transcript.Problem(status))
	default:
		c.viewport.add(transcript.Warning(status))
	}
	c.terminal.notify(status)
}

func (c *commands) review(revision string) {
	watch := func(e event.Event) { c.connection.background.post(func() { c.showReviewStep(e) }) }
	c.connection.startJob("reviewing", func(ctx context.Context, session session) (callback, error) {
		review, err := session.Review(ctx, exarch.ReviewOptions{Revision: revision, Watch: watch})
		return func() { c.showReview(review) }, err
	})
}

// showReviewStep says beside the waiting bar what the reviewer is doing. Its record is not the session's.
func (c *commands) showReviewStep(e event.Event) {
	switch body := e.Data.(type) {
	case *event.Call:
		if job := c.connection.job; job != nil {
			job.label = "reviewing: " + report.Summary(body)
		}
	case *event.Notice:
		if body.Warning {
			c.viewport.add(transcript.Warning(body.Text))
		}
	case *event.Decision:
		if body.Outcome == event.Denied {
			c.viewport.add(transcript.Warning("to the reviewer, " + report.Decision(body)))
		}
	}
}

func (c *commands) showReview(review *exarch.Review) {
	c.viewport.add(transcript.Drawing(func(width int) []paint.Row { return report.ReviewRows(width, review) }))
	if review.Error != "" {
		c.viewport.add(transcript.Problem(review.Error))
	}
	c.terminal.notify("The review has ended.")
}
