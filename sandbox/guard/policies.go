package guard

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// policies turns a world's grants into the form that a sandbox enforces.
type policies struct {
	options     *Options
	paths       *paths
	judge       *judge
	sparePlaces func() []string
	tracked     func() *trackedDenials

	// usual returns the policy of a program that has no yes of its own.
	usual func() *sandbox.Policy
	// widened is the last policy that was made for accepted offers.
	widened atomic.Pointer[widenedPolicy]
}

type widenedPolicy struct {
	accepted []grant.Offer
	version  int // of the stack
	policy   *sandbox.Policy
}

func newPolicies(judge *judge, sparePlaces func() []string) *policies {
	p := &policies{options: judge.options, paths: judge.paths, judge: judge, sparePlaces: sparePlaces}
	p.usual = oncePerVersion(judge.stack, func() *sandbox.Policy { return p.build(judge.regions()) })
	p.tracked = oncePerVersion(judge.stack, func() *trackedDenials {
		return newTrackedDenials(judge.regions(), judge.options)
	})
	return p
}

// accepting is usual, with some of the grant's offers accepted.
func (p *policies) accepting(offers []grant.Offer) *sandbox.Policy {
	if len(offers) == 0 {
		return p.usual()
	}
	last := p.widened.Load()
	version := p.judge.stack.Version()
	if last == nil || last.version != version || !slices.Equal(last.accepted, offers) {
		policy := p.build(p.judge.stack.Accepting(offers...).Regions())
		last = &widenedPolicy{accepted: offers, version: version, policy: policy}
		p.widened.Store(last)
	}
	return last.policy
}

// forProgram returns the policy for one program. The kernel cannot stop to ask,
// so where writing needs a yes, the question is whether this program may write there at all.
func (p *policies) forProgram(ctx context.Context, program string, accepted []grant.Offer) *sandbox.Policy {
	usual := p.accepting(accepted)
	approver := p.options.Approver
	items := p.writeQuestions(program)
	if len(items) == 0 || approver == nil {
		return usual
	}
	unanswered := slices.DeleteFunc(items, approver.Approved)
	if len(unanswered) > 0 && !approver.Approve(ctx, world.Question{Items: unanswered}) {
		return usual
	}

	regions := slices.Clone(usual.Regions)
	for i := range regions {
		if regions[i].Write == grant.Ask {
			regions[i].Write = grant.Allow
		}
	}
	return p.build(regions)
}

// writeQuestions returns an item for each outermost tree in which writing needs a yes.
func (p *policies) writeQuestions(program string) []world.Item {
	var items []world.Item
	regions := p.judge.regions()
	for i, region := range regions {
		if region.Write != grant.Ask || regions.Above(i).Write == grant.Ask {
			continue
		}
		request := grant.Request{Kind: grant.Write, Target: region.Path}
		item := itemFor(request, p.judge.stack.Decide(request))
		item.By = program
		items = append(items, item)
	}
	return items
}

func (p *policies) build(regions grant.Regions) *sandbox.Policy {
	stack := p.judge.stack
	policy := &sandbox.Policy{
		Regions:     regions,
		Project:     p.options.Frame.Project,
		Private:     p.paths.private,
		LocalPorts:  stack.LocalPorts(),
		OpenNetwork: !stack.Restricts(grant.Connect),
		Announce:    p.options.saver != nil && p.paths.sandbox.announces(),
	}
	if hasWritableExceptions(regions) && !p.paths.sandbox.hasMounts() && p.paths.sandbox.announces() {
		policy.Announce = true
		policy.Spares = p.sparePlaces()
	}
	if p.options.stage != nil {
		policy.Seal = p.options.stage.withheld
	}
	for _, socket := range p.options.Sockets {
		// Offline there are none, since what listens there could go online on the program's behalf.
		if regions.At(socket).Read == grant.Allow && !stack.Offline() {
			policy.Sockets = append(policy.Sockets, socket)
		}
	}
	policy.Key = fmt.Sprintf("%q %q %q %s %t",
		policy.Regions, policy.Private, policy.Sockets, stack.NetworkKey(), policy.Announce)
	return policy
}

// UnmadeExclusions lists the excluded paths in writable trees that do not exist.
// A kernel can only protect what exists, so these are looked for after each command.
func UnmadeExclusions(regions grant.Regions) (paths []string) {
	for i, region := range regions {
		if region.Write == grant.Allow || regions.Above(i).Write != grant.Allow {
			continue
		}
		if _, err := os.Lstat(region.Path); err != nil {
			paths = append(paths, region.Path)
		}
	}
	return paths
}
