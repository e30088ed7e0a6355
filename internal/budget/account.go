package budget

import (
	"cmp"
	"context"
	"iter"
	"time"
)

// An Account is spend under one limit, which also counts for those above it.
type Account struct {
	governor *Governor // whose lock guards the amounts
	parent   *Account
	scope    Scope
	// ledger is set if other processes share the account. Spent and held are then as of the last look at it.
	ledger *ledger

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

func (a *Account) standing() Standing {
	return Standing{Scope: a.scope, Spent: a.spent.dollars(), Limit: a.limit.dollars()}
}

// chain yields the account, and then each one above it.
func (a *Account) chain() iter.Seq[*Account] {
	return func(yield func(*Account) bool) {
		for account := a; account != nil; account = account.parent {
			if !yield(account) {
				return
			}
		}
	}
}

// A Quote is the most that a request can cost.
type Quote struct {
	Fixed    float64 // dollars, whatever the output
	PerToken float64 // dollars for a token of output
	// The output cap is MaxTokens if that can be paid for, and never below MinTokens.
	MinTokens, MaxTokens int
}

func (q Quote) cost(tokens int) money { return toMoney(q.Fixed + q.PerToken*float64(tokens)) }

// tokensFor returns the most output that an amount pays for.
func (q Quote) tokensFor(amount money) int {
	// The division may be off by one, so start above its result and check.
	tokens := int((amount.dollars()-q.Fixed)/q.PerToken) + 1
	for q.cost(tokens) > amount {
		tokens--
	}
	return tokens
}

// A Hold is money set aside for one request.
type Hold struct {
	Tokens int // the output cap that it pays for

	account *Account
	amount  money
}

// pollInterval is how often a waiting request looks for money that another process has given back.
const pollInterval = 25 * time.Millisecond

// Reserve sets money aside, waiting while other requests' reservations are in
// the way. The error is a *LimitError, ctx's cause, or a fault of the ledger.
// A nil account allows everything.
func (a *Account) Reserve(ctx context.Context, q Quote) (*Hold, error) {
	if a == nil || q.cost(q.MaxTokens) == 0 {
		return &Hold{Tokens: q.MaxTokens}, nil
	}
	g := a.governor
	for {
		g.mu.Lock()
		hold, err := a.tryReserve(q)
		settled := g.settled
		g.mu.Unlock()
		if hold != nil || err != nil {
			return hold, err
		}
		select {
		case <-settled:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// tryReserve returns a hold, an error, or neither if the request must wait. It needs the governor's lock.
func (a *Account) tryReserve(q Quote) (hold *Hold, refusal error) {
	err := a.withLedgers(nil, func(entries []entry) {
		hold, refusal = a.fit(q)
		if hold == nil {
			return
		}
		for _, e := range entries {
			e.Held[e.account.ledger.id] += hold.amount
		}
	})
	if err != nil {
		return nil, err
	}
	if hold != nil {
		for account := range a.chain() {
			account.held += hold.amount
		}
	}
	return hold, refusal
}

// An entry is a shared account with its ledger's totals, while no other process can change them.
type entry struct {
	*totals
	account *Account
}

// withLedgers calls change with the entries of the shared accounts from this one up, added to some others.
// It first brings those accounts up to date.
func (a *Account) withLedgers(entries []entry, change func([]entry)) error {
	if a == nil {
		change(entries)
		return nil
	}
	if a.ledger == nil {
		return a.parent.withLedgers(entries, change)
	}
	var errAbove error
	err := a.ledger.update(func(t *totals) {
		a.spent = t.Spent
		a.held = t.held()
		errAbove = a.parent.withLedgers(append(entries, entry{totals: t, account: a}), change)
	})
	return cmp.Or(errAbove, err)
}

// fit works out what tryReserve returns, and changes nothing.
func (a *Account) fit(q Quote) (*Hold, error) {
	tokens := q.MaxTokens
	leastCost := q.cost(min(q.MinTokens, q.MaxTokens))
	for account := range a.chain() {
		left := account.limit - account.spent
		if leastCost > left {
			return nil, &LimitError{
				Scope:  account.scope,
				Limit:  account.limit.dollars(),
				Spent:  account.spent.dollars(),
				Needed: leastCost.dollars(),
			}
		}
		if q.cost(tokens) > left {
			tokens = q.tokensFor(left)
		}
	}

	amount := q.cost(tokens)
	for account := range a.chain() {
		if account.spent+account.held+amount > account.limit {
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
	g.mu.Lock()
	err := h.charge(toMoney(dollars))
	warnings := h.account.takeWarnings()
	g.wake()
	g.mu.Unlock()

	if g.warn != nil {
		for _, warning := range warnings {
			g.warn(warning.Scope, warning.Spent, warning.Limit)
		}
	}
	return err
}

// charge replaces the hold with its cost, in every account and in the ledger.
func (h *Hold) charge(cost money) error {
	for account := range h.account.chain() {
		account.held -= h.amount
		account.spent += cost
	}
	return h.account.withLedgers(nil, func(entries []entry) {
		for _, e := range entries {
			// After Close the reservation is gone: it was charged in full.
			if id := e.account.ledger.id; e.Held[id] >= h.amount {
				e.Held[id] -= h.amount
				e.Spent += cost
			}
			e.account.spent = e.Spent
		}
	})
}

// takeWarnings returns, once for each limit, the accounts in the chain that have spent 80% of theirs.
func (a *Account) takeWarnings() (warnings []Standing) {
	for account := range a.chain() {
		threshold := account.limit / 5 * 4 // divided first, so that the largest limit cannot overflow
		if !account.warned && account.spent >= threshold {
			account.warned = true
			warnings = append(warnings, account.standing())
		}
	}
	return warnings
}
