package agent

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/runner"
)

//go:embed summarize.md
var summarizePrompt string

// Compact summarises the conversation now, however much room is left.
func (a *Agent) Compact(ctx context.Context, account *budget.Account) error {
	if len(a.journal.now().talk.Messages) == 0 {
		return errors.New("there is nothing to summarise yet")
	}
	if err := a.journal.closeCalls(); err != nil {
		return err
	}
	plan := planCompaction(a.journal.now().talk, a.team.opts.Model().Model().Window, 0)
	asker := &modelAsker{agent: a, account: account, byUser: true}
	return asker.compact(ctx, plan)
}

// compactIfFull makes room once less is left than the next reply and its results may need.
func (m *modelAsker) compactIfFull(ctx context.Context) error {
	talk := m.agent.journal.now().talk
	window := m.agent.model.Model().Window
	reserve := min(max(window*15/100, 16_000), window/2)
	if window-contextSize(talk) >= reserve {
		return nil
	}
	// When the fixed prompt or the user's own words fill the window, a summary
	// frees too little to be worth a request at every step.
	plan := planCompaction(talk, window, window/8)
	if plan.freed < window/8+summaryTokens(window) {
		return nil
	}
	return m.compact(ctx, plan)
}

// compactAfterOverflow believes the provider's refusal over the window that the catalogue gives.
func (m *modelAsker) compactAfterOverflow(ctx context.Context, overflow error, keepRecent bool) error {
	talk := m.agent.journal.now().talk
	window := min(m.agent.model.Model().Window, contextSize(talk))
	recent := 0
	if keepRecent {
		recent = min(window/8, estimateTokens(talk.Messages...)/4)
	}
	plan := planCompaction(talk, window, recent)
	isReply := func(message *event.Message) bool { return message.Role == event.Assistant }
	if !slices.ContainsFunc(talk.Messages[:plan.cut], isReply) {
		return fmt.Errorf("%w\nThere is nothing left to summarise: "+
			"shorten the prompt, or choose a model with a larger window", overflow)
	}
	return m.compact(ctx, plan)
}

func summaryTokens(window int) int { return min(max(window/16, 256), 4000) }

// A compaction replaces the messages before cut with a summary, but for the user's that it carries over.
type compaction struct {
	cut    int
	carry  []int // by Seq
	freed  int   // tokens, before the summary is added
	window int
}

// planCompaction keeps as many of the newest messages as fit in recent tokens.
func planCompaction(talk record.Conversation, window, recent int) compaction {
	plan := compaction{cut: len(talk.Messages), window: window}
	for i, message := range slices.Backward(talk.Messages) {
		recent -= estimateTokens(message)
		if recent < 0 {
			break
		}
		// Cutting only before a reply keeps each call with its result.
		if message.Role == event.Assistant {
			plan.cut = i
		}
	}
	replaced := talk.Messages[:plan.cut]
	plan.freed = estimateTokens(replaced...)

	// The most important request is always carried, and the others while they fit in a quarter of the window.
	room := window / 4
	for i, said := range byImportance(talk.Said, replaced) {
		size := estimateTokens(said.Message)
		if i == 0 || size <= room {
			plan.carry = append(plan.carry, said.Seq)
			plan.freed -= size
			room -= size
		}
	}
	slices.Sort(plan.carry)
	return plan
}

// byImportance orders the user's requests among some messages: the newest, the first, then from newer to older.
func byImportance(said []record.Said, among []*event.Message) []record.Said {
	var ordered []record.Said
	for _, request := range slices.Backward(said) {
		if slices.Contains(among, request.Message) {
			ordered = append(ordered, request)
		}
	}
	if len(ordered) <= 2 {
		return ordered
	}
	last := len(ordered) - 1
	return slices.Insert(ordered[:last], 1, ordered[last])
}

func (m *modelAsker) compact(ctx context.Context, plan compaction) error {
	hooks := m.agent.runner.Hooks()
	hooks.Compacting(ctx, m.byUser)
	messages := m.agent.journal.now().talk.Messages
	summary, err := m.summarize(ctx, plainTranscript(messages[:plan.cut]), summaryTokens(plan.window))
	if err != nil {
		return fmt.Errorf("cannot summarise the conversation to make room: %w", err)
	}
	words := "Earlier turns were replaced by this summary, to make room; exarch-transcript still has them whole. " +
		"Go on with your task.\n\n" + m.agent.team.log.Sanitize(summary+knownFacts(m.agent))
	err = m.agent.beginEpoch(&event.Epoch{
		Reason:  event.EpochCompaction,
		Carry:   plan.carry,
		Summary: record.HostText(words),
		Words:   words,
		Keep:    [2]int{plan.cut, len(messages)},
	})
	if err == nil {
		hooks.Compacted(ctx, m.agent.team.opts.Model().Model().Name())
	}
	return err
}

// knownFacts lists what exarch knows better than a summary would.
func knownFacts(a *Agent) string {
	now := a.journal.now()
	var todo []string
	for _, item := range event.Listed(now.todo) {
		todo = append(todo, item.String())
	}
	var bound []string
	for _, binding := range a.runner.Shell().Bindings() {
		bound = append(bound, binding.Name+" : "+binding.Type)
	}

	facts := factList("Files that you have written", a.journal.changedFiles())
	facts += factList("Your task list", todo)
	facts += factList("Your agents", statusLines(a.node.childList()))
	if now.planning {
		facts += "\n\nYou are in plan mode: change nothing, and reply with a plan."
	}
	facts += factList("Still bound in your shell", bound)
	return facts + "\n\nYour shell is in " + a.runner.Shell().Dir()
}

func factList(title string, items []string) string {
	const most = 200
	if len(items) == 0 {
		return ""
	}
	list := "\n\n" + title + ":\n" + strings.Join(items[:min(len(items), most)], "\n")
	if len(items) > most {
		list += fmt.Sprintf("\nand %d more", len(items)-most)
	}
	return list
}

// summarize reads text in pieces that fit the summarising model, each with the summary so far.
func (m *modelAsker) summarize(ctx context.Context, text string, maxTokens int) (summary string, err error) {
	const minPiece = 1000
	model, err := m.agent.team.opts.Models.Role(ctx, workerRole)
	if err != nil {
		return "", err
	}
	pieceSize := max(model.Model().Window/2*bytesPerToken, minPiece)
	for text != "" {
		piece := text[:min(pieceSize, len(text))]
		build := func() provider.Request { return summaryRequest(summary, piece, maxTokens) }
		reply, err := m.ask(ctx, model, event.EpochCompaction, build)
		if errors.Is(err, provider.ErrOverflow) && len(piece) > minPiece {
			pieceSize = len(piece) / 2
			continue
		}
		if err != nil {
			return "", err
		}

		summary = strings.TrimSpace(reply.Message.Text())
		if summary == "" {
			return "", errors.New("the model wrote no summary")
		}
		// A summary that runs on would undo the point of it.
		longest := 2 * maxTokens * bytesPerToken
		summary = strings.ToValidUTF8(summary[:min(len(summary), longest)], "")
		text = text[len(piece):]
	}
	return summary, nil
}

func summaryRequest(summary, piece string, maxTokens int) provider.Request {
	prompt := fmt.Sprintf("<summary-so-far>\n%s\n</summary-so-far>\n<transcript>\n%s\n</transcript>\n"+
		"Write the new summary, in at most %d words.", summary, strings.ToValidUTF8(piece, ""), maxTokens/2)
	return provider.Request{
		System:   summarizePrompt,
		Messages: []*event.Message{event.UserText(prompt)},
		Effort:   provider.EffortLow,
	}
}

// plainTranscript writes messages as plain text, which any model can be sent.
func plainTranscript(messages []*event.Message) string {
	var text strings.Builder
	for _, message := range messages {
		for _, part := range message.Parts {
			switch part.Kind {
			case event.TextPart:
				fmt.Fprintf(&text, "[%s]\n%s\n", message.Role, part.Text)
			case event.CallPart:
				args, _ := runner.ParseCall(part)
				fmt.Fprintf(&text, "[call]\n%s\n", args.Command)
			case event.ResultPart:
				fmt.Fprintf(&text, "[result]\n%s\n", part.Text)
			}
		}
	}
	return text.String()
}
