// Package budget keeps spend under its limits. The most that a request can cost
// is reserved before it is sent, and settled to the real cost afterwards.
//
// Accounts form a chain: a sub-agent's share, its task, the session, and the day,
// which all of the user's processes share through a file. A request is judged
// against settled spend alone: what is left there sets its output cap, or refuses
// it. Other requests' reservations only make it wait, since most of what they
// hold will come back.
package budget

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/exarch-go/exarch/event"
)

// Limits are in dollars. Zero allows only what is free.
type Limits struct{ Task, Session, Day float64 }

// A Scope names one limit.
type Scope string

// These are the scopes, from the narrowest.
const (
	Agent   Scope = "agent"
	Task    Scope = "task"
	Session Scope = "session"
	Day     Scope = "day"
)

// Options configure a Governor.
type Options struct {
	Limits Limits
	// Dir holds the day's ledger. It is made on first need.
	Dir string
	// Spent is what a resumed session has cost so far.
	Spent float64
	// Warn, if set, is called once for each limit when 80% of it is spent.
	Warn func(scope Scope, spent, limit float64)
}

// A LimitError is a request that what is left under a limit cannot pay for.
type LimitError struct {
	Scope                Scope
	Limit, Spent, Needed float64
}

// Error says which limit it is, and how to raise it.
func (e *LimitError) Error() string {
	raise := fmt.Sprintf("Raise `limits: [%s: …]` in config.ral", e.Scope)
	switch e.Scope {
	case Agent:
		raise = "Start the agent with a larger budget"
	case Task:
		raise = "Raise it with --max-cost"
	}
	return fmt.Sprintf("the %s's spend limit of %s is reached: %s is spent, "+
		"and the next request could cost %s. %s to go on.",
		e.Scope, event.Dollars(e.Limit), event.Dollars(e.Spent), event.Dollars(e.Needed), raise)
}

// money counts billionths of a dollar, so that sums are exact.
type money int64

const (
	perDollar  = 1e9
	maxDollars = 1e9 // stands for no limit, and cannot overflow
)

func toMoney(dollars float64) money {
	dollars = min(max(dollars, 0), maxDollars)
	return money(math.Round(dollars * perDollar))
}

func (m money) dollars() float64 { return float64(m) / perDollar }

// A Governor holds one session's accounts. It is safe for concurrent use.
type Governor struct {
	warn   func(Scope, float64, float64)
	ledger *ledger

	mu        sync.Mutex
	taskLimit money
	task      *Account
	// pool is the ledger that ShareTasks has opened, and sharesTasks says whether new tasks use it.
	pool        *ledger
	sharesTasks bool
	session     *Account
	day         *Account      // a copy of the ledger's totals, as of the last look
	settled     chan struct{} // closed and replaced when money comes back
}

// New makes a session's governor. It touches no file.
func New(o Options) *Governor {
	g := &Governor{
		warn:      o.Warn,
		ledger:    &ledger{dir: o.Dir, now: time.Now},
		taskLimit: toMoney(o.Limits.Task),
		settled:   make(chan struct{}),
	}
	g.day = &Account{governor: g, scope: Day, ledger: g.ledger, limit: toMoney(o.Limits.Day)}
	g.session = &Account{
		governor: g,
		parent:   g.day,
		scope:    Session,
		limit:    toMoney(o.Limits.Session),
		spent:    toMoney(o.Spent),
	}
	return g
}

// StartTask opens the account of a new task.
func (g *Governor) StartTask() *Account {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.task = &Account{governor: g, parent: g.session, scope: Task, limit: g.taskLimit}
	if g.sharesTasks {
		g.task.ledger = g.pool
	}
	return g.task
}

// ShareTasks has later tasks count against one limit, together with those of every process that names the same
// directory. It may name only one in a governor's life. After StopSharing, each task has a limit of its own again.
func (g *Governor) ShareTasks(dir string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sharesTasks = true
	if g.pool == nil {
		// Its clock stands still, so that it does not start again at midnight.
		g.pool = &ledger{dir: dir, now: func() time.Time { return time.Time{} }}
	}
}

// StopSharing ends what ShareTasks began.
func (g *Governor) StopSharing() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sharesTasks = false
}

// Session is the account above every task.
func (g *Governor) Session() *Account { return g.session }

// SetLimit changes the limit of the day, the session, or this and later tasks.
func (g *Governor) SetLimit(scope Scope, dollars float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if scope == Task {
		g.taskLimit = toMoney(dollars)
	}
	for _, a := range []*Account{g.task, g.session, g.day} {
		if a != nil && a.scope == scope {
			a.limit = toMoney(dollars)
			a.warned = false
		}
	}
	g.wake()
}

// A Standing is what has been spent under one limit, in dollars.
type Standing struct {
	Scope        Scope
	Spent, Limit float64
}

// Standings returns the last task's, the session's and the day's.
func (g *Governor) Standings() ([]Standing, error) {
	_, err := g.Today() // brings the day's account up to date
	g.mu.Lock()
	defer g.mu.Unlock()
	task := Standing{Scope: Task, Limit: g.taskLimit.dollars()}
	if g.task != nil {
		task.Spent = g.task.spent.dollars()
	}
	return []Standing{task, g.session.standing(), g.day.standing()}, err
}

// Today returns what all processes have spent today.
func (g *Governor) Today() (float64, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.ledger.update(func(t *totals) { g.day.spent = t.Spent })
	return g.day.spent.dollars(), err
}

// Close lets go of the ledger. Whatever is still reserved counts as spent.
func (g *Governor) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pool == nil {
		return g.ledger.close()
	}
	return errors.Join(g.pool.close(), g.ledger.close())
}

// wake has the waiting requests try again.
func (g *Governor) wake() {
	close(g.settled)
	g.settled = make(chan struct{})
}
