package tui

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/report"
)

// An importPrompt offers other agents' settings before a project's first session, and then opens that.
type importPrompt struct {
	opener  *opener
	setup   *exarch.Setup
	request openRequest
	plan    exarch.ImportPlan

	accepted []exarch.ImportItem
}

func (p *importPrompt) ask() {
	var shown []string
	for _, item := range p.plan.Items {
		shown = append(shown, report.ImportItem(item))
	}
	acceptAll := func() {
		p.accepted = p.plan.Items
		p.finish()
	}
	p.opener.showWelcome()
	p.opener.dialogs.push(&dialog{
		title: "Import " + phrase.Count(len(shown), "setting") + " from Claude Code or Codex?",
		body:  textBody(strings.TrimSpace(strings.Join(shown, "\n"))),
		choices: []choice{
			{key: "c", label: "Choose among them", onChoose: func() { p.askAbout(0) }},
			{key: "y", label: "Yes, all of them", lasting: true, onChoose: acceptAll},
			{key: "n", label: "Not now", detail: "'exarch import' asks again", onChoose: p.finish},
		},
		onCancel:    p.finish,
		unrequested: true,
	})
}

// askAbout goes through the items from the one at an index.
func (p *importPrompt) askAbout(index int) {
	if index == len(p.plan.Items) {
		p.finish()
		return
	}
	accept := func(items ...exarch.ImportItem) func() {
		return func() {
			p.accepted = append(p.accepted, items...)
			p.askAbout(index + 1)
		}
	}
	item := p.plan.Items[index]
	choices := []choice{{key: "y", label: "Yes", onChoose: accept(item)}, {key: "n", label: "No", onChoose: accept()}}
	if outside, ok := item.Outside(); ok {
		choices = append(choices, choice{key: "o", label: "Yes, outside the sandbox", onChoose: accept(outside)})
	}
	p.opener.dialogs.push(&dialog{
		title:    fmt.Sprintf("Import this? (%d of %d)", index+1, len(p.plan.Items)),
		body:     textBody(strings.TrimSpace(report.ImportItem(item))),
		choices:  choices,
		onCancel: p.finish,
	})
}

// finish saves what has been accepted. The session opens even if that fails.
func (p *importPrompt) finish() {
	o := p.opener
	o.background.run(func() callback {
		err := p.setup.Import(o.background.ctx, p.accepted...)
		request := p.request
		request.onOpen = func() {
			o.viewport.addError(err)
			if err == nil && len(p.accepted) > 0 {
				p.showOutcome()
			}
			if p.request.onOpen != nil {
				p.request.onOpen()
			}
		}
		return func() { o.open(request) }
	})
}

func (p *importPrompt) showOutcome() {
	place := p.setup.Place()
	added := fmt.Sprintf("Added %s to %s.\n",
		phrase.Count(len(p.accepted), "setting"), place.Abbreviate(place.ConfigFile()))
	text := strings.TrimSpace(added + report.ImportOmissions(p.plan.Omissions))
	p.opener.viewport.add(paragraph(paint.Faint.Of(text)))
}
