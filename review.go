package exarch

import (
	"context"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/session"
)

// ReviewOptions say which changes to review.
type ReviewOptions struct {
	// Revision is a git revision. The changes are all that the work tree has gained since HEAD parted from it,
	// untracked files included. If it is empty, they are the uncommitted ones.
	Revision string
	// Watch, which may be nil, is called as by Session.Watch with the events of the review's own record.
	Watch func(event.Event)
}

// A Review is what a fresh agent, which can write nothing, made of some changes. Its lists are never nil.
type Review struct {
	// Base is the id of the commit that the files were compared with.
	Base string `json:"base"`
	// Files are those that had changed. If there are none, no model was asked and there is no session.
	Files []string `json:"files"`
	// Unread are those of them whose diffs the model was never given.
	Unread []string `json:"unread"`
	// Findings has the gravest first.
	Findings []event.Finding `json:"findings"`
	// Account is the model's own last word.
	Account string `json:"model_account"`

	// Stop is event.StopDone if the review came to its end. Otherwise Error says why not, and it may have missed more.
	Stop  event.Stop `json:"stop_reason"`
	Error string     `json:"error,omitempty"`
	// Session names the review's record.
	Session string      `json:"session_id"`
	Usage   event.Usage `json:"usage"`
	// Cost is in dollars, and is nil if a request had no known price.
	Cost *float64 `json:"total_cost_usd"`
}

// Review has changes reviewed, under the same trust, grant and limits as a task but with no leave to write.
// The error is for a review that could not start.
func (s *Setup) Review(ctx context.Context, o ReviewOptions) (*Review, error) {
	if !initWasCalled.Load() {
		return nil, errNoInit
	}
	done, err := s.inner.Review(ctx, o.Revision, orIgnore(o.Watch))
	return s.reviewOf(done), s.redacted(err)
}

// Review is Setup.Review with the session's model, and within its spending limits. The reviewer has nothing of the
// conversation. The session's own model is told the findings. It needs the agent to itself.
func (s *Session) Review(ctx context.Context, o ReviewOptions) (*Review, error) {
	var done *session.Review
	err := s.exclusively(ctx, func(ctx context.Context) (err error) {
		done, err = s.inner.Review(ctx, o.Revision, orIgnore(o.Watch))
		return err
	})
	return s.setup.reviewOf(done), err
}

func orIgnore(watch func(event.Event)) func(event.Event) {
	if watch == nil {
		return func(event.Event) {}
	}
	return watch
}

func (s *Setup) reviewOf(done *session.Review) *Review {
	if done == nil {
		return nil
	}
	review := &Review{
		Base:     done.Base,
		Files:    s.redactAll(done.Files),
		Unread:   s.redactAll(done.Unread),
		Findings: done.Findings,
		Stop:     event.StopDone,
		Session:  done.ID,
		Usage:    done.Tally.Usage,
	}
	if end := done.Tally.End; end != nil {
		review.Account = end.Result
		review.Stop = end.Stop
		review.Error = end.Error
	}
	if !done.Tally.Unpriced {
		review.Cost = &done.Tally.Cost
	}
	return review
}

func (s *Setup) redactAll(texts []string) []string {
	redacted := make([]string, len(texts))
	for i, text := range texts {
		redacted[i] = s.Redact(text)
	}
	return redacted
}
