package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// NewGuest returns an agent with no model, whose calls come from another program's. It starts no children.
func NewGuest(opts Options) *Agent {
	a := New(opts)
	a.shell = ral.New(ral.Options{
		World:        a.views.World(),
		Caller:       a.views,
		Dir:          opts.Dir,
		Env:          a.world.Env(opts.Env),
		OnWorkerDone: a.workerDone,
	})
	a.define(a.shell)
	a.shell.DefineSection("Shell", ral.Function{Name: "guide", Type: "String", Doc: "How to write ral.",
		Run: func(*ral.Call, []value.Value) (value.Value, error) { return value.String(languageGuide()), nil }})
	return a
}

// languageGuide is the part of the prompt that teaches ral.
func languageGuide() (guide string) {
	_, language, _ := strings.Cut(basePrompt, "\n# ral\n")
	for i, section := range strings.Split(language, "\n## ") {
		if !strings.Contains(section, "exarch-agents") {
			guide += "\n## "[:4*min(i, 1)] + section
		}
	}
	return strings.Replace(guide, "Your one tool", "This tool", 1)
}

// GuestTool describes the tool briefly, since other agents cut long descriptions short.
func GuestTool(s Setting) event.Tool {
	tool := tools()[0]
	basics, _, _ := strings.Cut(languageGuide(), "\n## ")
	tool.Description = basics + "\nRun `guide` first: it teaches values, blocks, search and edits. The shell starts in " + s.Dir + ", in a sandbox."
	return tool
}

// Answer runs one call, given its arguments as JSON. begin is told of it first.
func (a *Agent) Answer(ctx context.Context, arguments string, begin func(title string) error) (*event.Result, error) {
	args, err := parseCall(event.Part{Name: toolName, Arguments: arguments})
	if err != nil {
		return &event.Result{Text: "Nothing ran: " + err.Error() + ".", Status: 1, Refused: true}, nil
	}
	if err := begin(cmp.Or(args.Description, args.Command)); err != nil {
		return nil, err
	}
	a.guestCalls++
	result, err := (&task{Agent: a, ctx: ctx}).runCall(ctx, fmt.Sprint("call_", a.guestCalls), args)
	if err != nil {
		return nil, err
	}
	if err := a.append(result); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	shown := *result
	for _, news := range a.talk.Waiting {
		shown.Text += "\n" + news.Text()
	}
	a.talk.Waiting = nil
	return &shown, nil
}
