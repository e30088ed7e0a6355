package tui

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/markup"
)

// defaultProfile is the profile that a newcomer gets, and so the one that the trust question explains.
const (
	defaultProfile        = "reasonable"
	defaultProfileSummary = "write here, run your tools, reach your package registries, and ask for any other host"
)

// A trustPrompt asks whether the user trusts the project, stores their answer, and opens the session again.
type trustPrompt struct {
	opener  *opener
	setup   *exarch.Setup
	options exarch.Options

	question *exarch.TrustQuestion
	profile  string
	sandbox  event.Sandbox
}

// prepareTrustQuestion is called in the background, with the error of Open. It returns the callback that asks.
func (o *opener) prepareTrustQuestion(ctx context.Context, s *exarch.Setup, opts exarch.Options, cause error) callback {
	question := s.TrustQuestion()
	if question == nil {
		return o.giveUp(cause)
	}
	profile, sandbox, err := s.TrySandbox(ctx)
	if err != nil {
		return o.giveUp(err)
	}
	p := &trustPrompt{opener: o, setup: s, options: opts, question: question, profile: profile, sandbox: sandbox}
	return p.ask
}

func (p *trustPrompt) ask() {
	refuse := p.opener.giveUp(errors.New(p.question.Root + " is not trusted, so nothing was run or sent"))
	readOnly := choice{
		key:      "r",
		lasting:  true,
		label:    "Read-only: no writes, and none of the project's config or skills",
		onChoose: func() { p.decide(exarch.Decision{Level: exarch.TrustReadOnly}) },
	}
	leave := choice{key: "n", label: "No, leave", onChoose: refuse}
	p.opener.showWelcome()
	p.opener.dialogs.push(&dialog{
		title:       "Trust this project?",
		body:        p.rows,
		choices:     slices.Concat(p.yesChoices(), p.moveChoices(), []choice{readOnly, leave}),
		onCancel:    refuse,
		unrequested: true,
	})
}

// yesChoices returns the ways to trust the project fully, which differ in the verify commands that they store.
func (p *trustPrompt) yesChoices() []choice {
	if p.question.Settled {
		trust := func() { p.decide(exarch.Decision{Level: exarch.TrustFull}) }
		return []choice{{key: "y", label: "Yes", lasting: true, onChoose: trust}}
	}

	proposed := p.question.Verify
	choices := []choice{
		{key: "y", label: "Yes", lasting: true, onChoose: func() { p.trustFully(proposed) }},
		{key: "e", label: "Yes, and edit the verify command", onChoose: p.editVerify},
	}
	if len(proposed) > 0 {
		skip := func() { p.trustFully(nil) }
		choices = append(choices, choice{key: "s", label: "Yes, and skip verification", lasting: true, onChoose: skip})
	}
	return choices
}

// moveChoices has the way to confirm a move, if the project seems to have made one.
func (p *trustPrompt) moveChoices() []choice {
	if p.question.MovedFrom == "" {
		return nil
	}
	from := p.setup.Place().Abbreviate(p.question.MovedFrom)
	label := "It has moved from " + from + ": bring its trust, notes, undo and sessions"
	return []choice{{key: "m", label: label, lasting: true, onChoose: p.followMove}}
}

func (p *trustPrompt) followMove() {
	p.opener.background.run(func() callback {
		left, err := p.setup.FollowMove(p.question.MovedFrom)
		if err != nil {
			return p.opener.giveUp(err)
		}
		showLeft := func() {
			for _, sentence := range left {
				p.opener.viewport.addNotice(sentence)
			}
		}
		return func() { p.opener.open(openRequest{options: p.options, onOpen: showLeft}) }
	})
}

func (p *trustPrompt) editVerify() {
	const explanation = "A task that changes files is not done until this command passes. " +
		"It is ral, and runs in the sandbox."
	edit := &dialog{
		title:    "Verify with",
		body:     textBody(explanation),
		onText:   func(command string) { p.trustFully([]string{command}) },
		onCancel: p.ask,
	}
	edit.input.Set(strings.Join(p.question.Verify, "; "))
	p.opener.dialogs.push(edit)
}

// trustFully stores exactly these verify commands, which may be none.
func (p *trustPrompt) trustFully(verify []string) {
	p.decide(exarch.Decision{Level: exarch.TrustFull, Verify: verify, NoVerify: len(verify) == 0})
}

func (p *trustPrompt) decide(decision exarch.Decision) {
	background := p.opener.background
	background.run(func() callback {
		if err := p.setup.Trust(background.ctx, decision); err != nil {
			return p.opener.giveUp(err)
		}
		return func() { p.opener.open(openRequest{options: p.options}) }
	})
}

// rows draws what a yes means.
func (p *trustPrompt) rows(width int) []paint.Row {
	project := paint.Line{paint.Plain.Bold(p.setup.Place().Abbreviate(p.question.Root))}
	fields := []field{
		{name: "project", value: project},
		{name: "grant", value: p.grantLine()},
		{name: "sandbox", value: p.sandboxLine()},
		{name: "verify", value: p.verifyLine()},
	}
	if remotes := strings.Join(p.question.Remotes, ", "); remotes != "" {
		line := paint.Line{paint.Plain.Of(remotes), paint.Faint.Of(": git fetches with your credentials; a push asks")}
		fields = append(fields, field{name: "remotes", value: line})
	}
	return append(fieldRows(width, fields...), p.configRows(width)...)
}

func (p *trustPrompt) grantLine() paint.Line {
	line := paint.Line{paint.Plain.Of(p.profile)}
	if p.profile == defaultProfile {
		line = append(line, paint.Faint.Of(": "+defaultProfileSummary))
	}
	return line
}

func (p *trustPrompt) sandboxLine() paint.Line {
	line := paint.Line{paint.Plain.Of(p.sandbox.Kind), paint.Faint.Of(": " + p.sandbox.Summary)}
	for _, gap := range p.sandbox.Gaps {
		line = append(line, paint.Warn.Of("\nnot enforced: "+gap))
	}
	return line
}

func (p *trustPrompt) verifyLine() paint.Line {
	if len(p.question.Verify) == 0 {
		return paint.Line{paint.Faint.Of("no test command was found")}
	}
	commands := strings.Join(p.question.Verify, "; ")
	return paint.Line{paint.Plain.Of(commands), paint.Faint.Of(" must pass before a task is done")}
}

// configRows shows the project's config, or how it has changed, if it has one.
func (p *trustPrompt) configRows(width int) []paint.Row {
	var heading string
	var config []paint.Row
	switch {
	case p.question.Change != "":
		heading = "Its " + exarch.ProjectConfig + " has changed since you accepted it:"
		config = markup.Diff(width, exarch.ProjectConfig, p.question.Change)
	case p.question.Config != "":
		heading = "Yes also accepts its " + exarch.ProjectConfig + ":"
		config = markup.Code(width, "ral", p.question.Config)
	default:
		return nil
	}
	rows := []paint.Row{{}}
	rows = append(rows, paint.Wrap(width, paint.Warn.Of(heading))...)
	return append(rows, config...)
}
