package tui

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// These commands are about tokens and money.

const (
	maxListedAgents = 20
	gaugeWidth      = 16
	// tinyLimit stands in for a limit of zero, to be divided by.
	tinyLimit = 1e-9
)

func gauge(name string, share float64, caption string) field {
	return field{name: name, value: captionedBar(gaugeWidth, share, caption)}
}

func (c *commands) context(string) {
	if c.connection.job != nil && !c.connection.isRunningTask() {
		c.prompt.hint = "not just now" // the job may be replacing the conversation
		return
	}
	c.connection.runBesideJob(func(_ context.Context, session session) (callback, error) {
		shares := session.Context()
		return func() { c.showContext(shares) }, nil
	})
}

func (c *commands) showContext(shares []exarch.Share) {
	window := max(c.connection.model.Window, 1)
	used := 0
	var gauges []field
	for _, share := range shares {
		used += share.Tokens
		if share.Tokens > 0 {
			gauges = append(gauges, gauge(share.What, float64(share.Tokens)/float64(window), tokenCount(share.Tokens)))
		}
	}
	title := fmt.Sprintf("About %s of %s tokens are in use", tokenCount(used), tokenCount(window))
	c.viewport.add(section(title, gauges...))
}

func (c *commands) cost(string) {
	usage := usageFields(c.viewport.transcript)
	c.connection.runBesideJob(func(_ context.Context, session session) (callback, error) {
		standings, err := session.Spend()
		var fields []field
		for _, standing := range standings {
			share := standing.Spent / max(standing.Limit, tinyLimit)
			caption := event.Dollars(standing.Spent) + " of " + event.Dollars(standing.Limit)
			fields = append(fields, gauge(string(standing.Scope), share, caption))
		}
		fields = append(fields, usage...)
		return func() { c.viewport.add(section("Spend", fields...)) }, err
	})
}

// usageFields lists the session's tokens, and what its sub-agents cost.
func usageFields(t *transcript.Transcript) []field {
	usage := t.Total.Usage
	tokens := fmt.Sprintf("%s in, of which %s cached; %s out",
		tokenCount(usage.Prompt()), tokenCount(usage.CacheRead), tokenCount(usage.Output))
	fields := []field{plainField("tokens", tokens)}
	if t.Total.Unpriced {
		warning := paint.Warn.Of("some requests had no known price, and count for nothing here")
		fields = append(fields, field{value: paint.Line{warning}})
	}

	children := t.Children()
	for _, child := range children[:min(len(children), maxListedAgents)] {
		fields = append(fields, plainField(path.Base(child.Name), event.Dollars(child.Cost)+" on "+child.Model))
	}
	return fields
}

func (c *commands) limit(arguments string) {
	if arguments == "" {
		c.cost("")
		return
	}
	scope, dollars, ok := parseLimit(arguments)
	if !ok {
		c.viewport.addError(errors.New("usage: /limit [task|session|day] DOLLARS"))
		return
	}
	c.connection.setLimit(scope, dollars)
}

// parseLimit reads arguments such as "5" or "day $20".
func parseLimit(arguments string) (scope event.Scope, dollars float64, ok bool) {
	var amount string
	switch words := strings.Fields(arguments); len(words) {
	case 1:
		scope = event.ScopeTask
		amount = words[0]
	case 2:
		scope = event.Scope(words[0])
		amount = words[1]
	}
	if !slices.Contains([]event.Scope{event.ScopeTask, event.ScopeSession, event.ScopeDay}, scope) {
		return "", 0, false
	}
	dollars, err := strconv.ParseFloat(strings.TrimPrefix(amount, "$"), 64)
	return scope, dollars, err == nil && dollars >= 0 && !math.IsInf(dollars, 0)
}
