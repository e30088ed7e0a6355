package exarch

import (
	"context"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/digest"
)

// A Report sums up the work of a session that is still in effect: what was asked, what changed, the evidence, what
// needs a look first, and the cost. Its Markdown method gives a page that can be a pull request's text, and
// docs/review.md lists its fields.
type Report = digest.Report

// These are the parts of a Report.
type (
	// A ReportedTask is what was asked, how it ended, and the model's own account.
	ReportedTask = digest.Task
	// A ReportedFile is one that was left changed.
	ReportedFile = digest.File
	// A ReportedRun is how a verify command last ended.
	ReportedRun = digest.Run
	// A Concern is some things of one kind that need a look, such as changed tests.
	Concern = digest.Concern
)

// Report sums up a stored session, of any project. It leaves out what was undone or rewound, and needs no trust.
func (s *Setup) Report(ctx context.Context, record *Record) (*Report, error) {
	report, err := s.inner.Digest(ctx, record.Events, s.recordGate(ctx))
	return report, s.redacted(err)
}

// Report sums up the session so far.
func (s *Session) Report(ctx context.Context) (*Report, error) {
	report, err := s.inner.Files.Digest(ctx, s.History())
	return report, s.setup.redacted(err)
}

// ReportOf sums up some events, such as one task's, and reads nothing else. So it does not know what has been
// undone since, how many lines changed, or which dependencies are new in a manifest.
func ReportOf(events []event.Event) *Report { return digest.Of(events, digest.Past{}) }

// ConcernsOf lists what needs a look in a verification.
func ConcernsOf(v event.Verification) []Concern { return digest.Concerns(v) }
