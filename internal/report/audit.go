package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/screen"
)

type node struct {
	text     string
	children []*node
}

func (n *node) add(format string, args ...any) *node {
	child := &node{text: fmt.Sprintf(format, args...)}
	n.children = append(n.children, child)
	return child
}

func (n *node) write(w *bufio.Writer, first, rest string) {
	more := rest + "   "
	if len(n.children) > 0 {
		more = rest + "│  "
	}
	w.WriteString(first + strings.ReplaceAll(screen.ForTerminal(n.text), "\n", "\n"+more) + "\n")
	for i, child := range n.children {
		if i < len(n.children)-1 {
			child.write(w, rest+"├─ ", rest+"│  ")
		} else {
			child.write(w, rest+"└─ ", rest+"   ")
		}
	}
}

// A branch is where one agent's events go in the tree.
type branch struct {
	top, task, request, command *node
	started                     time.Time
}

// open gives the innermost node that has not ended.
func (b *branch) open() *node { return cmp.Or(b.command, b.task, b.top) }

// Audit writes every request, cost, command and decision as a tree.
func Audit(out io.Writer, rec *exarch.Record) error {
	root := &node{text: "session " + rec.Session.ID}
	agents := map[string]*branch{event.Root: {top: root}}
	var tally event.Tally
	for _, e := range rec.Events {
		tally.Apply(e)
		b := agents[e.Agent]
		if _, spawned := e.Data.(*event.Spawn); spawned || b == nil {
			b = &branch{top: cmp.Or(agents[event.Parent(e.Agent)], agents[event.Root]).open().add("agent %s", e.Agent)}
			agents[e.Agent] = b
		}
		switch body := e.Data.(type) {
		case *event.Run:
			*b = branch{top: root.add("run at %s · exarch %s · trust %s\n%s",
				e.Time.Local().Format(time.DateTime), body.Version, body.Trust, terms(body))}
		case *event.Sandbox:
			b.top.text += "\n" + enforcement(body)
		case *event.Spawn:
			b.top.text += spawnTerms(body)
		case *event.Answer:
			b.open().add("replied %s", firstLine(body.Preview))
		case *event.Plan:
			b.open().add("plan mode: %v", body.On)
		case *event.Rewind:
			b.open().add("rewound to before event %d", body.To)
		case *event.Task:
			b.task = b.top.add("task, from event %d", e.Seq)
			b.command = nil
		case *event.Prompt:
			b.open().add("%s: %s", body.From, firstLine(body.Said()))
		case *event.Request:
			b.request = b.open().add("%s", strings.TrimSpace("request to "+body.Model+" "+body.Purpose))
		case *event.Charge:
			price := "cost unknown"
			if body.Cost != nil {
				price = event.Dollars(*body.Cost)
			}
			cmp.Or(b.request, b.top).text += fmt.Sprintf(" · %d tokens in, %d out · %s", body.Usage.Prompt(), body.Usage.Output, price)
		case *event.Call:
			b.command = cmp.Or(b.task, b.top).add("call: %s", strings.TrimSpace(body.Command))
			b.started = e.Time
		case *event.Verify:
			b.open().add("%s: %s", Verb(*body), body.Command)
		case *event.Verdict:
			b.open().add("%s exit %d", Verb(body.Verify), body.Status)
		case *event.Result:
			if body.Refused {
				b.open().add("refused: %s", firstLine(body.Text))
			} else {
				b.open().add("exit %d after %s", body.Status, span(b.started, e.Time))
			}
			b.command = nil
		case *event.Decision:
			n := b.open().add("%s", Decision(body))
			if body.Rule != "" {
				n.text += fmt.Sprintf("\nrule %s, of %s", body.Rule, body.Layer)
			}
		case *event.Change:
			if body.Reverted {
				b.open().add("put back %s", body.Path)
			} else {
				b.open().add("wrote %s%s", body.Path, diffSize(body.Diff))
			}
		case *event.Epoch:
			if body.Reason != event.EpochStart {
				b.open().add("context rewritten: %s", body.Reason)
			}
		case *event.Notice:
			b.open().add("notice: %s", body.Text)
		case *event.End:
			n := b.open().add("ended: %s", body.Stop)
			if e.Agent == event.Root {
				n.text += " · verification " + body.Verification.Status
			}
			n.text = strings.TrimSpace(n.text + "\n" + body.Error)
			b.task = nil
		}
	}
	root.text += fmt.Sprintf(" · %s · %s", totals(&tally), Count(len(tally.Denials), "denial"))
	w := bufio.NewWriter(out)
	root.write(w, "", "")
	return w.Flush()
}

func spawnTerms(s *event.Spawn) string {
	text := " · " + s.Model
	if n := len(s.Blocks) + len(s.Layers); n > 0 {
		text += " · under " + Count(n, "more layer")
	}
	if s.Budget != nil {
		text += " · budget " + event.Dollars(*s.Budget)
	}
	if s.Tree != "" {
		text += " · in " + s.Tree
	}
	return text
}
