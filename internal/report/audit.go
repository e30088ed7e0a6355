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

// A node is one entry in the audit's tree.
type node struct {
	text     string
	children []*node
}

// add gives the node another child, and returns that.
func (n *node) add(format string, args ...any) *node {
	child := &node{text: fmt.Sprintf(format, args...)}
	n.children = append(n.children, child)
	return child
}

// write draws the node after firstPrefix, and its further lines and its children after prefix.
func (n *node) write(w *bufio.Writer, firstPrefix, prefix string) {
	textPrefix := prefix + "   "
	if len(n.children) > 0 {
		textPrefix = prefix + "│  "
	}
	text := strings.ReplaceAll(screen.ForTerminal(n.text), "\n", "\n"+textPrefix)
	w.WriteString(firstPrefix + text + "\n")

	for i, child := range n.children {
		if i < len(n.children)-1 {
			child.write(w, prefix+"├─ ", prefix+"│  ")
		} else {
			child.write(w, prefix+"└─ ", prefix+"   ")
		}
	}
}

// A subtree is where one agent's events go in the tree. Any node but top may be nil.
type subtree struct {
	top     *node // the agent or, for the root agent, the run
	task    *node
	request *node // the last one
	call    *node

	callStarted time.Time
}

// current returns the innermost node that has not ended.
func (s *subtree) current() *node { return cmp.Or(s.call, s.task, s.top) }

// An auditTree folds events into nodes.
type auditTree struct {
	root     *node
	subtrees map[string]*subtree // by agent
}

// Audit writes every request, cost, command and decision as a tree.
func Audit(out io.Writer, record *exarch.Record) error {
	root := &node{text: "session " + record.Session.ID}
	tree := auditTree{root: root, subtrees: map[string]*subtree{event.Root: {top: root}}}
	for _, e := range record.Events {
		tree.apply(e)
	}
	tally := TallyOf(record.Events)
	root.text += fmt.Sprintf(" · %s · %s", totals(tally), Count(len(tally.Denials), "denial"))

	w := bufio.NewWriter(out)
	root.write(w, "", "")
	return w.Flush()
}

// subtreeFor starts a subtree if the event is an agent's first. A name may be used again by a later Spawn.
func (t *auditTree) subtreeFor(e event.Event) *subtree {
	_, isSpawn := e.Data.(*event.Spawn)
	if existing := t.subtrees[e.Agent]; existing != nil && !isSpawn {
		return existing
	}
	parent := cmp.Or(t.subtrees[event.Parent(e.Agent)], t.subtrees[event.Root])
	started := &subtree{top: parent.current().add("agent %s", e.Agent)}
	t.subtrees[e.Agent] = started
	return started
}

// apply handles the events that open, extend or close a node. Any other is at most a leaf.
func (t *auditTree) apply(e event.Event) {
	s := t.subtreeFor(e)
	switch body := e.Data.(type) {
	case *event.Run:
		when := e.Time.Local().Format(time.DateTime)
		run := t.root.add("run at %s · exarch %s · trust %s\n%s", when, body.Version, body.Trust, terms(body))
		*s = subtree{top: run}
	case *event.Sandbox:
		s.top.text += "\n" + enforcement(body)
	case *event.Spawn:
		s.top.text += spawnTerms(body)
	case *event.Task:
		s.task = s.top.add("task, from event %d", e.Seq)
		s.call = nil
	case *event.Request:
		s.request = s.current().add("%s", strings.TrimSpace("request to "+body.Model+" "+body.Purpose))
	case *event.Charge:
		charged := cmp.Or(s.request, s.top)
		charged.text += " · " + Tokens(body.Usage) + " · " + Price(body.Cost)
	case *event.Call:
		parent := cmp.Or(s.task, s.top)
		s.call = parent.add("call: %s", strings.TrimSpace(body.Command))
		s.callStarted = e.Time
	case *event.Result:
		if body.Refused {
			s.current().add("refused: %s", firstLine(body.Text))
		} else {
			s.current().add("exit %d after %s", body.Status, elapsed(s.callStarted, e.Time))
		}
		s.call = nil
	case *event.End:
		s.current().add("%s", ending(e.Agent, body))
		s.task = nil
	default:
		if text := leafText(body); text != "" {
			s.current().add("%s", text)
		}
	}
}

// leafText returns "" for an event that the audit leaves out.
func leafText(body event.Body) string {
	switch body := body.(type) {
	case *event.Answer:
		return "replied " + firstLine(body.Preview)
	case *event.Plan:
		return fmt.Sprintf("plan mode: %v", body.On)
	case *event.Rewind:
		return fmt.Sprintf("rewound to before event %d", body.To)
	case *event.Prompt:
		return body.From + ": " + firstLine(body.Said())
	case *event.Verify:
		return Verb(*body) + ": " + body.Command
	case *event.Verdict:
		if body.Extra != "" {
			return Comparison(body)
		}
		return fmt.Sprintf("%s exit %d", Verb(body.Verify), body.Status)
	case *event.Verification:
		return Status(body.Status)
	case *event.Finding:
		return fmt.Sprintf("finding at %s · %s · %s\n%s", Place(body), body.Severity, standing(body), body.Title)
	case *event.Landing:
		return landingText(body)
	case *event.Decision:
		if body.Rule == "" {
			return Decision(body)
		}
		return fmt.Sprintf("%s\nrule %s, of %s", Decision(body), body.Rule, body.Layer)
	case *event.Change:
		if body.Reverted {
			return "put back " + body.Path
		}
		return "wrote " + body.Path + diffSize(body.Diff)
	case *event.Epoch:
		if body.Reason != event.EpochStart {
			return "context rewritten: " + body.Reason
		}
	case *event.Notice:
		return "notice: " + body.Text
	}
	return ""
}

func ending(agent string, end *event.End) string {
	text := "ended: " + string(end.Stop)
	if agent == event.Root {
		text += " · " + Status(end.Verification.Status)
	}
	return strings.TrimSpace(text + "\n" + end.Error)
}

// spawnTerms says what a sub-agent was started with.
func spawnTerms(spawn *event.Spawn) string {
	text := " · " + spawn.Model
	if layers := len(spawn.Blocks) + len(spawn.Layers); layers > 0 {
		text += " · under " + Count(layers, "more layer")
	}
	if spawn.Budget != nil {
		text += " · budget " + event.Dollars(*spawn.Budget)
	}
	if spawn.Tree != "" {
		text += " · in " + spawn.Tree
	}
	return text
}
