package guard

import (
	"context"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Ended describes a confined program that has ended.
type Ended struct {
	Argv []string
	// Output is how its outputs began and ended, unless they went straight to files.
	Output string
	Failed bool
}

// Advice tells of a way in which the sandbox changed what a program did, although nothing was refused it.
type Advice struct {
	Note string // for the model and the user
	// Remedy is for the user alone. Flag is set instead if the remedy is to start exarch with one.
	Remedy string
	Flag   world.Flag
}

// advise tells of the offers that a program went without, and of what [Options.Advise] has to say about it.
func (p *programs) advise(ctx context.Context, ended Ended, accepted []grant.Offer, notes *notes) {
	all := p.judge.offers.advice(ended, accepted)
	if p.options.Advise != nil && !p.paths.unrestricted {
		all = append(all, p.options.Advise(p.judge.stack, ended)...)
	}
	if p.options.Opener != nil {
		all = append(all, p.options.Opener.AfterProgram(ctx, p.options.Approver, ended)...)
	}
	for _, advice := range all {
		remedy := remedy{text: advice.Remedy}
		if advice.Flag.Name != "" {
			remedy = flagRemedy(advice.Flag.Name, advice.Flag.Value)
		}
		notes.add(advice.Note)
		p.reporter.report(world.Event{Kind: world.Notice, Message: advice.Note, Remedy: remedy.text, Flag: remedy.flag})
	}
}
