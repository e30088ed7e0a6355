package session

import (
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
)

// Spending holds a session to its spending limits. It is safe for concurrent use.
type Spending struct {
	governor *budget.Governor
	report   reporter
}

// Standings says what the last task, the session and the day have spent.
func (s *Spending) Standings() ([]budget.Standing, error) { return s.governor.Standings() }

// SetLimit changes a limit until the session is closed.
func (s *Spending) SetLimit(scope budget.Scope, dollars float64) {
	s.governor.SetLimit(scope, dollars)
	s.report.notef("the %s limit is now %s", scope, event.Dollars(dollars))
}

// ShareTasks has later tasks count against one limit with those of every session that names the same directory.
func (s *Spending) ShareTasks(dir string) { s.governor.ShareTasks(dir) }

// StopSharing gives each later task a limit of its own again.
func (s *Spending) StopSharing() { s.governor.StopSharing() }

func (s *Spending) warn(scope budget.Scope, spent, limit float64) {
	s.report.warnf("%s of the %s limit of %s is spent", event.Dollars(spent), scope, event.Dollars(limit))
}
