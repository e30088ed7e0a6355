package report

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/screen"
)

// Markdown writes the conversation for people to read. Only the user's and the
// model's prose is markdown; all else is fenced, so that it stays text.
func Markdown(out io.Writer, record *exarch.Record) error {
	page := markdownPage{out: bufio.NewWriter(out)}
	page.block("# Session " + record.Session.ID)

	// The root's events come first, and then each child's together.
	events := event.InEffect(record.Events)
	slices.SortStableFunc(events, func(a, b event.Event) int { return strings.Compare(a.Agent, b.Agent) })
	for _, e := range events {
		page.apply(e)
	}

	page.out.WriteString("---\n" + totals(TallyOf(record.Events)) + "\n")
	return page.out.Flush()
}

// A markdownPage writes blocks, under a heading for each change of speaker.
type markdownPage struct {
	out     *bufio.Writer
	speaker string
}

func (p *markdownPage) block(text string) {
	text = strings.TrimSpace(text)
	if text != "" {
		p.out.WriteString(screen.ForTerminal(text) + "\n\n")
	}
}

func (p *markdownPage) say(speaker, text string) {
	if speaker != p.speaker {
		p.block("## " + speaker)
		p.speaker = speaker
	}
	p.block(text)
}

// note writes exarch's own words.
func (p *markdownPage) note(text string) { p.say("exarch", screen.Fenced("", text)) }

func (p *markdownPage) apply(e event.Event) {
	agent := strings.TrimSpace("Agent " + e.Agent)
	switch body := e.Data.(type) {
	case *event.Run:
		p.block(screen.Fenced("", body.Model+"\n"+terms(body)))
	case *event.Prompt:
		p.prompt(e.Agent, body)
	case *event.Reply:
		p.say(agent, body.Message.Text())
	case *event.Call:
		p.say(agent, screen.Fenced("ral", body.Command))
	case *event.Result:
		p.say(agent, screen.Fenced("", body.Text))
	case *event.Verdict:
		p.verdict(body)
	case *event.Epoch:
		if body.Summary != "" {
			p.note(body.Words)
		}
	case *event.End:
		if body.Error != "" {
			p.note(body.Error)
		}
	}
}

func (p *markdownPage) verdict(verdict *event.Verdict) {
	switch {
	case verdict.Check:
	case verdict.Extra != "":
		p.note(Comparison(verdict))
	default:
		p.note("verify: " + verdict.Command + "\n" + cmp.Or(verdict.Output, Outcome(verdict)))
	}
}

func (p *markdownPage) prompt(agent string, prompt *event.Prompt) {
	switch prompt.From {
	case event.FromUser:
		p.say("User", prompt.Text) // with what they attached
	case event.FromParent:
		p.say("To agent "+agent, prompt.Said())
	case event.FromVerification:
		// The Verdict has said it already.
	default:
		p.note(prompt.Said())
	}
}
