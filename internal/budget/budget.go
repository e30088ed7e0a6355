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
	"context"
	"fmt"
	"math"
	"sync"
	"time"
)

// Limits are in dollars. Zero allows only what is free.
type Limits struct{ Task, Session, Day float64 }

// A Scope names one limit.
type Scope string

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

func (e *LimitError) Error() string {
	raise := fmt.Sprintf("Raise `limits: [%s: …]` in config.ral", e.Scope)
	switch e.Scope {
	case Agent:
		raise = "Start the agent with a larger budget"
	case Task:
		raise = "Raise it with --max-cost"
	}
	return fmt.Sprintf("the %s's spend limit of %s is reached: %s is spent, and the next request could cost %s. %s to go on.",
		e.Scope, Dollars(e.Limit), Dollars(e.Spent), Dollars(e.Needed), raise)
}

// Dollars writes an amount with enough digits to tell a small one from nothing.
func Dollars(amount float64) string {
	if cents := amount * 100; amount < 1 && math.Abs(cents-math.Round(cents)) > 0.005 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// money counts billionths of a dollar, so that sums are exact.
type money int64

// toMoney caps at a billion dollars, which stands for no limit and cannot overflow.
func toMoney(dollars float64) money { return money(math.Round(min(max(dollars, 0), 1e9) * 1e9)) }

func (m money) dollars() float64 { return float64(m) / 1e9 }

// A Governor holds one session's accounts. It is safe for concurrent use.
type Governor struct {
	warn   func(Scope, float64, float64)
	ledger *ledger

	mu        sync.Mutex
	taskLimit money
	task      *Account
	session   *Account
	day       *Account      // a copy of the ledger's totals, as of the last look
	settled   chan struct{} // closed and replaced when money comes back
}

// New makes a session's governor. It touches no file.
func New(o Options) *Governor {
	g := &Governor{
		warn:      o.Warn,
		ledger:    &ledger{dir: o.Dir, now: time.Now},
		taskLimit: toMoney(o.Limits.Task),
		settled:   make(chan struct{}),
	}
	g.day = &Account{governor: g, scope: Day, limit: toMoney(o.Limits.Day)}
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
	return g.task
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

// Standings gives the last task's, the session's and the day's.
func (g *Governor) Standings() ([]Standing, error) {
	today, err := g.Today()
	g.mu.Lock()
	defer g.mu.Unlock()
	task := Standing{Scope: Task, Limit: g.taskLimit.dollars()}
	if g.task != nil {
		task.Spent = g.task.spent.dollars()
	}
	return []Standing{task, {Session, g.session.spent.dollars(), g.session.limit.dollars()}, {Day, today, g.day.limit.dollars()}}, err
}

// Today returns what all processes have spent today.
func (g *Governor) Today() (float64, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.ledger.update(func(p *page) { g.day.spent = p.Spent })
	return g.day.spent.dollars(), err
}

// Close lets go of the ledger. Whatever is still reserved counts as spent.
func (g *Governor) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.ledger.close()
}

func (g *Governor) wake() {
	close(g.settled)
	g.settled = make(chan struct{})
}

// An Account is spend under one limit, which also counts for those above it.
type Account struct {
	governor *Governor
	parent   *Account
	scope    Scope

	limit, spent, held money
	warned             bool
}

// Carve opens an account for a sub-agent, inside this one.
func (a *Account) Carve(dollars float64) *Account {
	return &Account{governor: a.governor, parent: a, scope: Agent, limit: toMoney(dollars)}
}

// Spent returns the settled spend and the limit, in dollars.
func (a *Account) Spent() (spent, limit float64) {
	a.governor.mu.Lock()
	defer a.governor.mu.Unlock()
	return a.spent.dollars(), a.limit.dollars()
}

// A Quote is the most that a request can cost.
type Quote struct {
	Fixed    float64 // dollars, whatever the output
	PerToken float64 // dollars for a token of output
	// The output cap is MaxTokens if that can be paid for, and never below MinTokens.
	MinTokens, MaxTokens int
}

func (q Quote) cost(tokens int) money { return toMoney(q.Fixed + q.PerToken*float64(tokens)) }

// A Hold is money set aside for one request.
type Hold struct {
	Tokens int // the output cap that it pays for

	account *Account
	amount  money
}

// otherProcesses is how often a waiting request looks for money that another
// process has given back.
const otherProcesses = 25 * time.Millisecond

// Reserve sets money aside, waiting while other requests' reservations are in
// the way. The error is a *LimitError, ctx's cause, or a fault of the ledger.
// A nil account allows everything.
func (a *Account) Reserve(ctx context.Context, q Quote) (*Hold, error) {
	if a == nil || q.cost(q.MaxTokens) == 0 {
		return &Hold{Tokens: q.MaxTokens}, nil
	}
	g := a.governor
	for {
		var hold *Hold
		var refusal error
		g.mu.Lock()
		err := g.ledger.update(func(p *page) {
			g.day.spent = p.Spent
			g.day.held = p.held()
			hold, refusal = a.fit(q)
			if hold != nil {
				p.Held[g.ledger.id] += hold.amount
			}
		})
		if err == nil && hold != nil {
			for up := a; up != nil; up = up.parent {
				up.held += hold.amount
			}
		}
		settled := g.settled
		g.mu.Unlock()
		if err != nil {
			return nil, err
		}
		if hold != nil || refusal != nil {
			return hold, refusal
		}
		select {
		case <-settled:
		case <-time.After(otherProcesses):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// fit returns a hold, a refusal, or neither if the request must wait.
func (a *Account) fit(q Quote) (*Hold, error) {
	tokens, least := q.MaxTokens, min(q.MinTokens, q.MaxTokens)
	for up := a; up != nil; up = up.parent {
		left := up.limit - up.spent
		if q.cost(least) > left {
			return nil, &LimitError{up.scope, up.limit.dollars(), up.spent.dollars(), q.cost(least).dollars()}
		}
		if q.cost(tokens) > left {
			tokens = int((left.dollars()-q.Fixed)/q.PerToken) + 1
			for q.cost(tokens) > left {
				tokens--
			}
		}
	}
	amount := q.cost(tokens)
	for up := a; up != nil; up = up.parent {
		if up.spent+up.held+amount > up.limit {
			return nil, nil
		}
	}
	return &Hold{Tokens: tokens, account: a, amount: amount}, nil
}

// Settle ends a hold with what the request really cost. Call it once.
func (h *Hold) Settle(dollars float64) error {
	if h.account == nil {
		return nil
	}
	g := h.account.governor
	cost := toMoney(dollars)
	g.mu.Lock()
	for up := h.account; up != nil; up = up.parent {
		up.held -= h.amount
		up.spent += cost
	}
	err := g.ledger.update(func(p *page) {
		// After Close the reservation is gone: it was charged in full.
		if p.Held[g.ledger.id] >= h.amount {
			p.Held[g.ledger.id] -= h.amount
			p.Spent += cost
		}
		g.day.spent = p.Spent
	})
	var near []Account
	for up := h.account; up != nil; up = up.parent {
		if !up.warned && up.spent >= up.limit/5*4 {
			up.warned = true
			near = append(near, *up)
		}
	}
	g.wake()
	g.mu.Unlock()
	if g.warn != nil {
		for _, a := range near {
			g.warn(a.scope, a.spent.dollars(), a.limit.dollars())
		}
	}
	return err
}
