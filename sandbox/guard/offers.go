package guard

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// offers is the part of a world that puts its grant's [grant.Offer]s to the user. A kernel cannot stop to ask, so the
// question comes before the first program, or before a builtin's first read in such a folder.
type offers struct {
	options *Options
	all     func() []grant.Offer
}

func offerItem(offer grant.Offer) world.Item {
	return world.Item{
		Effect: world.Effect{Kind: grant.Read, Target: offer.Path},
		Reason: "it is outside the project, and " + offer.NamedBy + " names it; programs could read it and run " +
			"what is in it, but not change it",
	}
}

// accepted lists the offers that have the user's yes.
func (o *offers) accepted() (accepted []grant.Offer) {
	for _, offer := range o.all() {
		if o.options.Approver != nil && o.options.Approver.Approved(offerItem(offer)) {
			accepted = append(accepted, offer)
		}
	}
	return accepted
}

// holds reports whether a real path is in one of the offers.
func (o *offers) holds(real string) bool {
	return slices.ContainsFunc(o.all(), func(offer grant.Offer) bool { return grant.Within(real, offer.Path) })
}

// ask puts all the offers that have no answer in one question, and returns those that are accepted for now.
// A no holds for the session.
func (o *offers) ask(ctx context.Context) []grant.Offer {
	accepted := o.accepted()
	approver := o.options.Approver
	if len(accepted) == len(o.all()) || approver == nil || !approver.CanApprove(true) {
		return accepted
	}
	answers := o.options.offerAnswers
	select {
	case answers.turn <- struct{}{}: // the programs of a pipeline start together
		defer func() { <-answers.turn }()
	case <-ctx.Done():
		return accepted
	}

	var open []grant.Offer
	var items []world.Item
	for _, offer := range o.all() {
		if _, isDeclined := answers.declined.Load(offer.Path); !isDeclined && !slices.Contains(accepted, offer) {
			open = append(open, offer)
			items = append(items, offerItem(offer))
		}
	}
	if len(open) == 0 || approver.Approve(ctx, world.Question{Items: items, ByHand: true}) {
		return append(accepted, open...)
	}
	if AsksUser(approver) && ctx.Err() == nil {
		for _, offer := range open {
			answers.declined.Store(offer.Path, true)
		}
	}
	return accepted
}

// offerAnswers is what a session and its stages know of the offers, by their paths.
type offerAnswers struct {
	turn      chan struct{} // a lock on asking, which a waiter can give up on
	declined  sync.Map
	explained sync.Map
}

// advice names the offers that a failed program went without: the first time, and whenever its output speaks of one.
func (o *offers) advice(ended Ended, accepted []grant.Offer) (advice []Advice) {
	for _, offer := range o.all() {
		if !ended.Failed || slices.Contains(accepted, offer) {
			continue
		}
		_, explained := o.options.offerAnswers.explained.LoadOrStore(offer.Path, true)
		if !explained || strings.Contains(ended.Output, "/"+filepath.Base(offer.Path)) {
			const format = "%s names '%s', which is outside the project and cannot be read without the user's yes"
			advice = append(advice, Advice{
				Note: fmt.Sprintf(format, offer.NamedBy, offer.Path),
				Flag: world.Flag{Name: "--add-dir", Value: offer.Path + ":ro"},
			})
		}
	}
	return advice
}
