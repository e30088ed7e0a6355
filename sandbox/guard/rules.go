package guard

import (
	"context"
	"sync"

	"github.com/exarch-go/exarch/grant"
)

// An Opener asks the user to open what a layer of [grant.Rules] keeps closed. The approver may be nil.
type Opener interface {
	// BeforeRead is for a real path that the shell wants, and that is [grant.Closed].
	BeforeRead(ctx context.Context, approver Approver, real string)
	// AfterProgram is for a confined program that may have missed something.
	AfterProgram(ctx context.Context, approver Approver, ended Ended) []Advice
}

// UnderRules returns this world under one more layer, which has nothing but rules.
func (w *World) UnderRules(name string, rules grant.Rules) *World {
	return w.newWorld(w.Stack().Meet(grant.NewRuleLayer(name, rules)), w.agent)
}

// oncePerVersion is [sync.OnceValue] for a value that follows from a stack's regions, which its rules may change.
func oncePerVersion[T any](stack grant.Stack, compute func() T) func() T {
	var mu sync.Mutex
	var value T
	computed := -1
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		if version := stack.Version(); version != computed {
			value = compute()
			computed = version
		}
		return value
	}
}
