package tui

import (
	"context"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/markup"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// An asker puts a session's questions to the user as dialogs. It is called from the session's goroutines.
type asker struct {
	background *background
	connection *connection
	terminal   *terminal
	dialogs    *dialogStack
	// canPutOff says that the questions are a background task's, which outlive the terminal.
	canPutOff bool
	// shown, unless it is nil, is closed once the session is on screen. No question comes before that.
	shown <-chan struct{}
}

// An answerChoice is how one answer is offered.
type answerChoice struct {
	key    string
	label  string
	answer exarch.Answer
}

// Ask asks whether some effects may happen.
func (a asker) Ask(ctx context.Context, question exarch.Question) exarch.Answer {
	var offered []answerChoice
	for _, answer := range exarch.Allowances(question) {
		offered = append(offered, allowanceChoice(answer))
	}
	body := func(width int) []paint.Row { return questionRows(width, question) }
	return a.await(ctx, "Allow this?", body, offered)
}

func allowanceChoice(answer exarch.Answer) answerChoice {
	switch answer {
	case exarch.AllowInSession:
		return answerChoice{key: "s", label: "Yes, for this session", answer: answer}
	case exarch.AllowInProject:
		return answerChoice{key: "p", label: "Yes, always in this project", answer: answer}
	case exarch.AllowEverywhere:
		return answerChoice{key: "a", label: "Yes, in every project", answer: answer}
	}
	return answerChoice{key: "y", label: "Yes, once", answer: exarch.AllowOnce}
}

// confirm asks a question that is answered with yes or no.
func (a asker) confirm(ctx context.Context, question string) bool {
	yes := answerChoice{key: "y", label: "Yes", answer: exarch.AllowOnce}
	return a.await(ctx, "Go ahead?", textBody(question), []answerChoice{yes}) != exarch.Deny
}

// await shows a dialog with some answers and "No", and waits until the user gives one or ctx ends.
func (a asker) await(ctx context.Context, title string, body transcript.Drawing, offered []answerChoice) exarch.Answer {
	given := make(chan exarch.Answer, 1)
	deny := func() { given <- exarch.Deny }
	question := &dialog{title: title, body: body, unrequested: true, onCancel: deny}
	for _, offer := range offered {
		give := func() { given <- offer.answer }
		question.choices = append(question.choices, choice{
			key:      offer.key,
			label:    offer.label,
			lasting:  offer.answer != exarch.AllowOnce,
			onChoose: give,
		})
	}
	question.choices = append(question.choices, choice{key: "n", label: "No", onChoose: deny})
	if a.canPutOff {
		putOff := func() { a.dialogs.putOff = append(a.dialogs.putOff, question) }
		question.choices = append(question.choices, choice{key: "l", label: "Later; let it wait", onChoose: putOff})
		question.onLeave = putOff
	}

	if !a.show(ctx, question) {
		return exarch.Deny
	}
	select {
	case answer := <-given:
		return answer
	case <-ctx.Done():
		a.background.post(func() { a.dialogs.remove(question) })
		return exarch.Deny
	}
}

// show puts a dialog up, unless ctx ends first.
func (a asker) show(ctx context.Context, question *dialog) bool {
	// The user must see the call that is asking before they see its question.
	if a.shown != nil {
		select {
		case <-a.shown:
		case <-ctx.Done():
			return false
		}
	}
	a.connection.catchUp(ctx)
	a.background.post(func() {
		a.connection.nameTaskIn(question)
		a.dialogs.push(question)
		a.terminal.notify("It needs your answer.")
	})
	return true
}

// inquire puts an MCP server's question to the user.
func (a asker) inquire(ctx context.Context, asked exarch.Inquiry) (answer string, ok bool) {
	given := make(chan string, 1)
	give := func(answer string) { given <- answer }
	question := &dialog{
		title:       "The MCP server '" + asked.Server + "' asks",
		body:        textBody(asked.Text + "\n\nEsc declines."),
		unrequested: true,
		onCancel:    func() { close(given) },
	}
	for _, label := range asked.Choices {
		question.choices = append(question.choices, choice{label: label, onChoose: func() { give(label) }})
	}
	if len(asked.Choices) == 0 {
		question.onText = give
		question.takesEmpty = true
	}
	if !a.show(ctx, question) {
		return "", false
	}

	select {
	case answer, ok = <-given:
	case <-ctx.Done():
		a.background.post(func() { a.dialogs.remove(question) })
	}
	return answer, ok
}

// questionRows lists every effect before any diff, so that no effect is out of sight below a long one.
func questionRows(width int, question exarch.Question) (rows []paint.Row) {
	for _, item := range question.Items {
		effect := paint.Line{paint.Warn.Bold(item.Effect.Kind.String() + " "), paint.Plain.Bold(item.Effect.Target)}
		if item.By != "" {
			effect = append(effect, paint.Plain.Of(", by "+item.By))
		}
		rows = append(rows, paint.Break(width, effect...)...)
		rows = append(rows, paint.Wrap(width, paint.Faint.Of(item.Reason))...)
		for _, line := range item.Detail {
			rows = append(rows, paint.Break(width, paint.Plain.Of(line))...)
		}
	}

	for _, item := range question.Items {
		if item.Diff == "" {
			continue
		}
		rows = append(rows, paint.Row{})
		if len(question.Items) > 1 {
			rows = append(rows, paint.Break(width, markup.DiffHeading(item.Effect.Target, item.Diff)...)...)
		}
		rows = append(rows, markup.Diff(width, item.Effect.Target, item.Diff)...)
	}
	return rows
}
