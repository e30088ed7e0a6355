package agent

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/record"
)

//go:embed summarize.md
var summarizePrompt string

// bytesPerToken errs towards too many tokens, even for code.
const bytesPerToken = 3

func tokens(messages ...*event.Message) int {
	size := 0
	for _, m := range messages {
		for _, p := range m.Parts {
			size += len(p.Text) + len(p.Arguments) + 24
			if p.Kind == event.ImagePart {
				size += 2000 * bytesPerToken
			}
		}
	}
	return size / bytesPerToken
}

// contextSize is the provider's last count, and an estimate of what came after.
func (a *Agent) contextSize() int {
	size := tokens(a.look().talk.Waiting...)
	for _, m := range slices.Backward(a.talk.Messages) {
		if m.Tokens > 0 {
			return size + m.Tokens
		}
		size += tokens(m)
	}
	return size + len(a.talk.System)/bytesPerToken
}

func (t *task) compactIfFull(ctx context.Context) error {
	window := t.model.Model().Window
	if reserve := min(max(window*15/100, 16_000), window/2); window-t.contextSize() >= reserve {
		return nil
	}
	// When the fixed prompt or the user's own words fill the window, a summary
	// frees too little to be worth a request at every step.
	plan := t.planCompaction(window, window/8)
	if plan.freed < window/8+summaryTokens(window) {
		return nil
	}
	return t.compact(ctx, plan)
}

// compactAfterOverflow trusts the refusal over the window that is on file. It
// keeps recent turns only if asked.
func (t *task) compactAfterOverflow(ctx context.Context, overflow error, keepRecent bool) error {
	window := min(t.model.Model().Window, t.contextSize())
	recent := 0
	if keepRecent {
		recent = min(window/8, tokens(t.talk.Messages...)/4)
	}
	plan := t.planCompaction(window, recent)
	if !slices.ContainsFunc(t.talk.Messages[:plan.cut], func(m *event.Message) bool { return m.Role == event.Assistant }) {
		return fmt.Errorf("%w\nThere is nothing left to summarise: shorten the prompt, or choose a model with a larger window", overflow)
	}
	return t.compact(ctx, plan)
}

func summaryTokens(window int) int { return min(max(window/16, 256), 4000) }

// A compaction replaces the messages before cut, but for the user's that it carries.
type compaction struct {
	cut    int
	carry  []int
	freed  int // tokens, before the summary is added
	window int
}

func (a *Agent) planCompaction(window, recent int) compaction {
	messages := a.talk.Messages
	plan := compaction{cut: len(messages), window: window}
	for i, m := range slices.Backward(messages) {
		recent -= tokens(m)
		if recent < 0 {
			break
		}
		if m.Role == event.Assistant { // so that no call is parted from its result
			plan.cut = i
		}
	}
	plan.freed = tokens(messages[:plan.cut]...)

	// The newest request is always carried. Then the first, and the rest from
	// newest to oldest, while they fit in a quarter of the window.
	said := slices.DeleteFunc(slices.Clone(a.look().talk.Said), func(s record.Said) bool { return !slices.Contains(messages[:plan.cut], s.Message) })
	slices.Reverse(said)
	if n := len(said); n > 2 {
		said = slices.Insert(said[:n-1], 1, said[n-1])
	}
	room := window / 4
	for i, s := range said {
		if size := tokens(s.Message); i == 0 || size <= room {
			plan.carry = append(plan.carry, s.Seq)
			plan.freed = plan.freed - size
			room = room - size
		}
	}
	slices.Sort(plan.carry)
	return plan
}

func (t *task) compact(ctx context.Context, plan compaction) error {
	summary, err := t.summarize(ctx, transcript(t.talk.Messages[:plan.cut]), summaryTokens(plan.window))
	if err != nil {
		return fmt.Errorf("cannot summarise the conversation to make room: %w", err)
	}
	text := "Earlier turns were replaced by this summary, to make room; exarch-transcript still has them whole. Go on with your task.\n\n" + t.admit(summary+t.facts())
	return t.append(&event.Epoch{
		Reason:  event.EpochCompaction,
		Carry:   plan.carry,
		Summary: hostPrompt("", text).Text,
		Keep:    [2]int{plan.cut, len(t.talk.Messages)},
	})
}

// facts are what the host knows better than a summary would.
func (a *Agent) facts() string {
	const most = 200
	var b strings.Builder
	list := func(title string, items []string) {
		if len(items) > most {
			items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
		}
		if len(items) > 0 {
			fmt.Fprintf(&b, "\n\n%s:\n%s", title, strings.Join(items, "\n"))
		}
	}
	a.mu.Lock()
	list("Files that you have written", a.changed)
	a.mu.Unlock()
	var todo []string
	for _, item := range event.Listed(a.todo) {
		todo = append(todo, item.String())
	}
	list("Your task list", todo)
	var children []string
	for _, child := range a.kids() {
		children = append(children, child.statusLine())
	}
	list("Your agents", children)
	if a.planning {
		b.WriteString("\n\nYou are in plan mode: change nothing, and reply with a plan.")
	}
	var bound []string
	for _, binding := range a.shell.Bindings() {
		bound = append(bound, binding.Name+" : "+binding.Type)
	}
	list("Still bound in your shell", bound)
	return b.String() + "\n\nYour shell is in " + a.shell.Dir()
}

// summarize reads text in pieces that fit the summariser, each with the summary so far.
func (t *task) summarize(ctx context.Context, text string, maxTokens int) (string, error) {
	const minPiece = 1000
	model, err := t.opts.Models.Role(ctx, workerRole)
	if err != nil {
		return "", err
	}
	summary := ""
	for size := max(model.Model().Window/2*bytesPerToken, minPiece); text != ""; {
		n := min(size, len(text))
		prompt := fmt.Sprintf("<summary-so-far>\n%s\n</summary-so-far>\n<transcript>\n%s\n</transcript>\nWrite the new summary, in at most %d words.",
			summary, strings.ToValidUTF8(text[:n], ""), maxTokens/2)
		request := provider.Request{
			System:   summarizePrompt,
			Messages: []*event.Message{event.UserText(prompt)},
			Effort:   provider.EffortLow,
		}
		reply, err := t.ask(ctx, model, event.EpochCompaction, func() provider.Request { return request })
		if errors.Is(err, provider.ErrOverflow) && n > minPiece {
			size = n / 2
			continue
		} else if err != nil {
			return "", err
		}
		summary = strings.TrimSpace(reply.Message.Text())
		if summary == "" {
			return "", errors.New("the model wrote no summary")
		}
		// A summary that runs on would undo the point of it.
		summary = strings.ToValidUTF8(summary[:min(len(summary), 2*maxTokens*bytesPerToken)], "")
		text = text[n:]
	}
	return summary, nil
}

// transcript writes messages as plain text, which any model can be sent.
func transcript(messages []*event.Message) string {
	var b strings.Builder
	for _, m := range messages {
		for _, p := range m.Parts {
			switch p.Kind {
			case event.TextPart:
				fmt.Fprintf(&b, "[%s]\n%s\n", m.Role, p.Text)
			case event.CallPart:
				args, _ := parseCall(p)
				fmt.Fprintf(&b, "[call]\n%s\n", args.Command)
			case event.ResultPart:
				fmt.Fprintf(&b, "[result]\n%s\n", p.Text)
			}
		}
	}
	return b.String()
}
