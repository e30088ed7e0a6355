package tui

import (
	"context"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/markup"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Ask puts a question of the grant's to the user. It is called from the session's goroutines.
func (m *model) Ask(ctx context.Context, q world.Question) world.Answer {
	answers := []answer{{"y", "Yes, once", world.Once}}
	if !q.EachTime {
		answers = append(answers, answer{"s", "Yes, for this session", world.Session}, answer{"p", "Yes, always in this project", world.Project})
		if !slices.ContainsFunc(q.Items, func(item world.Item) bool { return item.Effect.Kind != grant.Connect }) {
			answers = append(answers, answer{"a", "Yes, in every project", world.Everywhere})
		}
	}
	return m.question(ctx, "Allow this?", answers, func(width int) (rows []paint.Row) {
		// Every effect comes before any diff, so that none is out of sight below one.
		for _, item := range q.Items {
			line := paint.Line{paint.Warn.Bold(item.Effect.Kind.String() + " "), paint.Plain.Bold(item.Effect.Target)}
			if item.By != "" {
				line = append(line, paint.Plain.Of(", by "+item.By))
			}
			rows = append(append(rows, paint.Break(width, line...)...), paint.Wrap(width, paint.Faint.Of(item.Reason))...)
		}
		for _, item := range q.Items {
			if item.Diff == "" {
				continue
			}
			rows = append(rows, paint.Row{})
			if len(q.Items) > 1 {
				rows = append(rows, paint.Break(width, markup.Heading(item.Effect.Target, item.Diff)...)...)
			}
			rows = append(rows, markup.Diff(width, item.Effect.Target, item.Diff)...)
		}
		return rows
	})
}

func (m *model) confirm(ctx context.Context, question string) bool {
	return m.question(ctx, "Go ahead?", []answer{{"y", "Yes", world.Once}}, words(question)) != world.No
}

type answer struct {
	key, label string
	value      world.Answer
}

// question waits for one of some answers, or for no.
func (m *model) question(ctx context.Context, title string, answers []answer, body func(int) []paint.Row) world.Answer {
	given := make(chan world.Answer, 1)
	d := &dialog{title: title, body: body, unbidden: true, decline: func() { given <- world.No }}
	for _, a := range append(answers, answer{"n", "No", world.No}) {
		d.choices = append(d.choices, choice{key: a.key, label: a.label, do: func() { given <- a.value }})
	}
	m.mail.post(func() {
		m.push(d)
		m.alert("It needs your answer.")
	})
	select {
	case a := <-given:
		return a
	case <-ctx.Done():
		m.mail.post(func() { m.drop(d) })
		return world.No
	}
}
