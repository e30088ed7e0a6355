package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/agent"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// guideName is the function that teaches ral to a model that has not had exarch's system prompt.
const guideName = "guide"

// A Guest is the ral tool for a model that some other program runs. It has the
// same grant, redaction, checkpoints and record as exarch's own agent, and starts no sub-agents.
type Guest struct {
	base
	runner *runner.Runner
	news   guestNews

	mu    sync.Mutex // held for a whole call
	calls int
}

// guestNews keeps what exarch has to tell the other program's model, until a result can carry it.
type guestNews struct {
	log *record.Log

	mu      sync.Mutex
	waiting string
}

// OpenGuest needs no trust, because it evaluates nothing of the project's and asks no model.
func (setup *Setup) OpenGuest(ctx context.Context) (*Guest, error) {
	g := &Guest{base: base{ID: record.NewID(), Place: setup.Place, setup: setup}}
	if err := g.open(ctx); err != nil {
		return nil, errors.Join(err, g.close())
	}
	return g, nil
}

func (g *Guest) open(ctx context.Context) (err error) {
	g.settings, _, err = g.setup.UserSettings(ctx)
	if err != nil {
		return err
	}
	g.settings.Verify = nil
	g.settings.Check = nil
	g.setup.withholdKeys(g.settings)

	gate := g.setup.ProjectGate(ctx, g.Place)
	request := g.authorityRequest()
	request.asker = g.setup.asker(gate, nil)
	if err := g.openGrant(ctx, request, gate); err != nil {
		return err
	}
	if err := g.startRecord(ctx, gate, ""); err != nil {
		return err
	}

	g.news.log = g.Log
	g.runner = runner.New(g.runnerOptions(g.setup.library(g.Files.workspace, nil)), &g.news)
	g.runner.Start(runner.Start{World: g.Authority.World, Root: g.Place.Root()})
	g.runner.Shell().DefineSection("Shell", ral.Function{
		Name: guideName,
		Type: "String",
		Doc:  "How to write ral.",
		Run:  func(*ral.Call, []value.Value) (value.Value, error) { return value.String(agent.GuestGuide()), nil },
	})
	g.onClose(func() error {
		g.runner.Shell().Close()
		return nil
	})
	return nil
}

// Tool describes the tool to the other program's model.
func (g *Guest) Tool() event.Tool { return agent.GuestTool(g.Place.Dir) }

// Call runs the tool on its arguments, given as JSON. Calls run one at a time, and each is a task for `exarch undo`.
func (g *Guest) Call(ctx context.Context, arguments string) (*event.Result, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	args, err := runner.ParseCall(event.Part{Name: runner.ToolName, Arguments: arguments})
	if err != nil {
		return runner.Refusal("", err), nil
	}
	if _, err := g.Files.beginTask(cmp.Or(args.Description, args.Command)); err != nil {
		return nil, err
	}

	g.calls++
	result, err := g.runner.Call(ctx, fmt.Sprint("call_", g.calls), args)
	if err != nil {
		return nil, err
	}
	recorded, err := g.Log.Append(event.Root, result)
	if err != nil {
		return nil, err
	}
	answer := *recorded.Data.(*event.Result)
	answer.Text += g.news.take()
	return &answer, nil
}

// Close ends every program that the calls started.
func (g *Guest) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.Files.checkHistory()
	return g.close()
}

func (n *guestNews) Record(body event.Body) error {
	_, err := n.log.Append(event.Root, body)
	return err
}

func (n *guestNews) Tell(news string) {
	prompt := record.HostPrompt(event.FromNews, n.log.Sanitize(news))
	n.Record(prompt) // if this fails, so does the next call
	n.mu.Lock()
	defer n.mu.Unlock()
	n.waiting += "\n" + prompt.Text
}

func (n *guestNews) WorkerEnded(news string) { n.Tell(news) }

func (n *guestNews) take() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	waiting := n.waiting
	n.waiting = ""
	return waiting
}
