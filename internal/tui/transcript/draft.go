package transcript

import (
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/tui/markup"
)

// A draft is a reply that the model is still writing. Its prose is shown a finished paragraph at a time.
type draft struct {
	prose     strings.Builder
	reasoning strings.Builder
	size      int // in bytes, with its calls
	// block shows the finished paragraphs. It is nil until there is one.
	block *Block
}

func (a *Agent) applyDraft(piece *event.Draft) {
	a.draft.size += len(piece.Text) + piece.CallBytes
	switch {
	case piece.Restart:
		a.dropDraft()
	case piece.CallBytes > 0:
		a.beginPhase(AwaitingModel, "writing a call", a.Activity.Since)
	case piece.Reasoning:
		a.extendReasoning(piece.Text)
	default:
		a.extendProse(piece.Text)
	}
}

// extendReasoning puts the last finished line of the reasoning beside the waiting bar.
func (a *Agent) extendReasoning(text string) {
	a.draft.reasoning.WriteString(text)
	if a.Activity.Phase != Thinking {
		a.beginPhase(Thinking, "thinking", a.Activity.Since)
	}
	if !strings.Contains(text, "\n") {
		return // no paragraph has ended
	}
	finished := markup.FinishedParagraphs(a.draft.reasoning.String())
	lastLine := finished[strings.LastIndexByte(finished, '\n')+1:]
	if lastLine != "" {
		a.Activity.Label = "thinking: " + strings.Trim(lastLine, "*# ")
	}
}

func (a *Agent) extendProse(text string) {
	a.draft.prose.WriteString(text)
	if !strings.Contains(text, "\n") {
		a.beginPhase(AwaitingModel, "writing", a.Activity.Since)
		return
	}
	finished := markup.FinishedParagraphs(a.draft.prose.String())
	if finished == "" {
		return
	}
	if a.draft.block == nil {
		a.closeGroup()
		a.draft.block = a.insert(a.replyIndex(), &prose{text: finished})
		return
	}
	if shown := a.draft.block.content.(*prose); shown.text != finished {
		shown.text = finished
		a.draft.block.invalidate()
	}
}

func (a *Agent) dropDraft() {
	a.Remove(a.draft.block)
	a.draft = draft{}
}

// Streamed estimates how many tokens have come of the reply that the model is writing.
func (a *Agent) Streamed() int {
	const bytesPerToken = 4
	return a.draft.size / bytesPerToken
}
