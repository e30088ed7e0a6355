package wire

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/secret"
)

const (
	// defaultCap leaves room for long reasoning without reserving a model's whole maximum.
	defaultCap = 64_000
	// usefulCap is the least output that is worth asking for.
	usefulCap = 2048
	// searchTokens is what one search's results are taken to add to the prompt.
	searchTokens = 10_000
	// bytesPerOutputToken is used to estimate output that the provider did not report. It errs towards a higher cost.
	bytesPerOutputToken = 3
)

// An exchange is one request, through all its attempts.
type exchange struct {
	*Client
	call    Call
	prompt  promptSize
	account *budget.Account
	observe func(provider.Event)
	key     secret.Value
}

func (c *Client) newExchange(req *provider.Request, observe func(provider.Event)) *exchange {
	turns, prompt := c.encodeHistory(req)
	return &exchange{
		Client:  c,
		prompt:  prompt,
		account: req.Budget,
		observe: observe,
		call: Call{
			Model:     c.Info,
			System:    validUTF8(req.System),
			Tools:     req.Tools,
			Turns:     turns,
			MaxTokens: c.outputCap(req, prompt),
			Effort:    cmp.Or(req.Effort, c.Effort),
			Search:    req.Search && c.Info.Searches,
			CacheKey:  req.CacheKey,
		},
	}
}

// outputCap returns the most tokens that the reply may have, or 0 to leave that to the server.
func (c *Client) outputCap(req *provider.Request, prompt promptSize) int {
	if c.Uncapped {
		return 0
	}
	chosen := cmp.Or(req.MaxTokens, c.MaxTokens)
	if !c.Info.Listed {
		// The model's limits are only guesses, so they are used only when a spend limit needs some cap.
		if chosen != 0 || c.Info.Price == nil {
			return chosen
		}
	}

	// Many servers count the cap against the window.
	promptWithMargin := prompt.likely + prompt.likely/10
	room := max(c.Info.Window-promptWithMargin, usefulCap)
	return min(cmp.Or(chosen, defaultCap), c.Info.MaxOutput, room)
}

// fetchKey sets the key for the next attempt. refused is a key that the server has turned down, if there is one.
func (x *exchange) fetchKey(ctx context.Context, refused secret.Value) (err error) {
	if x.Key == nil {
		return nil
	}
	x.key, err = x.Key(ctx, refused)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}

	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	if strings.ContainsFunc(x.key.Reveal(), unprintable) {
		return &provider.Error{
			Provider: x.Info.Provider,
			Kind:     provider.ErrAuth,
			Message:  "the key holds a character that no key has",
			Hint:     x.KeyHint,
		}
	}
	return nil
}

// A budgetError is a failure to reserve an attempt's cost. It is not the provider's, so the caller gets it unchanged.
type budgetError struct{ error }

// attempt reserves the cost of the request, sends it, reads the reply and pays for what was used.
func (x *exchange) attempt(ctx context.Context) (*provider.Reply, error) {
	hold, err := x.account.Reserve(ctx, x.quote())
	if err != nil {
		return nil, budgetError{err}
	}
	call := x.call
	if call.MaxTokens > 0 {
		call.MaxTokens = hold.Tokens
	}

	draft := &Draft{observe: x.observe}
	delivered, err := x.send(ctx, &call, draft)
	if delivered {
		x.estimateMissingUsage(draft, hold.Tokens, err)
	}

	charge := x.charge(draft)
	// A reply that is paid for is worth keeping. If the ledger is broken, the next reservation says so.
	_ = hold.Settle(charge.Cost)
	usedTokens := draft.Usage != event.Usage{}
	if x.observe != nil && (err == nil || usedTokens) {
		x.observe(charge)
	}
	if err != nil {
		return nil, err
	}
	return x.finishReply(draft), nil
}

// quote returns the most that an attempt can cost: with no cache hit, and output up to the cap.
func (x *exchange) quote() budget.Quote {
	quote := budget.Quote{MinTokens: usefulCap, MaxTokens: x.call.MaxTokens}
	if x.Info.Price == nil {
		return quote
	}
	if x.Uncapped {
		quote.MinTokens = x.Info.MaxOutput
		quote.MaxTokens = x.Info.MaxOutput
	}

	prompt := x.prompt.most
	if x.Info.Listed {
		prompt = min(prompt, x.Info.Window)
	}
	if x.call.Search {
		// The prompt is read again after each search, longer each time.
		averageLength := prompt + MaxSearches*searchTokens/2
		prompt = (MaxSearches + 1) * averageLength
		quote.Fixed = MaxSearches * x.Info.Price.Search
	}

	rate := x.Info.Price.For(prompt)
	dearestInput := max(rate.Input, rate.CacheWrite, rate.CacheRead)
	quote.Fixed += float64(prompt) * dearestInput / provider.TokensPerPrice
	quote.PerToken = rate.Output / provider.TokensPerPrice
	return quote
}

// estimateMissingUsage fills in the usage that the provider did not get to report. A request that it rejected before
// any output is taken to be free. An outputCap of 0 means none.
func (x *exchange) estimateMissingUsage(draft *Draft, outputCap int, failure error) {
	_, rejected := errors.AsType[*Fault](failure)
	if rejected && draft.streamed == 0 {
		return
	}
	usage := &draft.Usage
	if usage.Prompt() == 0 {
		usage.Input = x.prompt.likely
	}
	if failure == nil && usage.Output != 0 {
		return
	}

	estimate := (draft.streamed + bytesPerOutputToken - 1) / bytesPerOutputToken // rounded up
	if outputCap != 0 {
		estimate = min(estimate, outputCap)
	}
	usage.Output = max(usage.Output, estimate)
}

// charge prices an attempt, by the provider's own figure if it gave one.
func (x *exchange) charge(draft *Draft) provider.Event {
	charge := provider.Event{Kind: provider.Charged, Usage: draft.Usage, Cost: draft.Cost, Priced: draft.Cost > 0}
	if !charge.Priced && x.Info.Price != nil {
		charge.Cost = x.Info.Price.Cost(draft.Usage)
		charge.Priced = true
	}
	return charge
}

// finishReply notes in the reply's message which model wrote it, and how long the conversation now is.
func (x *exchange) finishReply(draft *Draft) *provider.Reply {
	reply := draft.Reply()
	usage := reply.Usage
	prompt := usage.Prompt()
	if usage.Searches > 0 {
		// The provider counted the prompt once for each search.
		prompt = min(prompt, x.prompt.most+usage.Searches*searchTokens)
	}

	reply.Message.Origin = x.Info.Name()
	reply.Message.Tokens = prompt + usage.Output
	if reply.Stop == event.FinishRefused {
		reply.Message.Parts = nil
	}
	return reply
}
