package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// An approver answers from memory if it can, and otherwise asks, one question at a time.
type approver struct {
	asker   world.Asker // nil when unattended
	yes     bool        // the flag --yes
	report  func(world.Event)
	project string
	store   Answers
	turn    chan struct{} // a lock on asking, which a waiter can give up on

	mu      sync.Mutex
	session []Remembered // the answers that end with this session
}

func newApprover(options Options, frame grant.Frame) *approver {
	p := &approver{
		asker:   options.Asker,
		yes:     options.Yes,
		report:  options.Report,
		project: cmp.Or(options.Copy.Original, frame.Project, frame.Dir),
		store:   AnswersOf(frame),
		turn:    make(chan struct{}, 1),
	}
	if p.report == nil {
		p.report = func(world.Event) {}
	}
	return p
}

// Approved reads the store each time, so that a revocation holds at once.
func (p *approver) Approved(item world.Item) bool {
	covers := func(r Remembered) bool { return r.Covers(p.project, item) }
	p.mu.Lock()
	inSession := slices.ContainsFunc(p.session, covers)
	p.mu.Unlock()
	if inSession {
		return true
	}
	stored, _ := p.store.List()
	return slices.ContainsFunc(stored, covers)
}

// CanApprove reports whether anyone could say yes. The flag --yes does not answer what needs a person.
func (p *approver) CanApprove(byHand bool) bool { return p.asker != nil || (p.yes && !byHand) }

func (p *approver) Approve(ctx context.Context, question world.Question) bool {
	byHand := question.ByHand || question.EachTime
	if !p.CanApprove(byHand) {
		return false
	}
	if p.yes && !byHand {
		p.reportAnswer(question, world.Session, true)
		p.remember(question, world.Session)
		return true
	}

	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return false
	}
	if !question.EachTime {
		// The answer to the question before may have settled this one.
		question.Items = slices.DeleteFunc(slices.Clone(question.Items), p.Approved)
		if len(question.Items) == 0 {
			return true
		}
	}

	answer := p.asker.Ask(ctx, question)
	if question.EachTime {
		answer = min(answer, world.Once)
	}
	p.reportAnswer(question, answer, false)
	p.remember(question, answer)
	return answer != world.No
}

// reportAnswer reports one event for each item. Automatic says that --yes answered.
func (p *approver) reportAnswer(question world.Question, answer world.Answer, automatic bool) {
	who := "the user"
	if automatic {
		who = "--yes"
	}
	for _, item := range question.Items {
		p.report(world.Event{
			Kind:      world.Answered,
			Effect:    item.Effect,
			Message:   fmt.Sprintf("%s %s: %s said %s", item.Effect.Kind, item.Effect.Target, who, answer.Phrase()),
			Answer:    answer,
			Automatic: automatic,
		})
	}
}

// remember keeps a yes for as long as the answer says: in memory for the session, or else in the store.
func (p *approver) remember(question world.Question, answer world.Answer) {
	if answer < world.Session {
		return
	}
	var answers []Remembered
	for _, item := range question.Items {
		remembered := Remembered{
			Project: p.project,
			Effect:  item.Effect,
			By:      item.By,
			Given:   time.Now().UTC().Truncate(time.Second),
		}
		if answer == world.Everywhere && item.Effect.Kind == grant.Connect {
			remembered.Project = ""
		}
		answers = append(answers, remembered)
	}

	if answer >= world.Project {
		err := p.store.Add(answers...)
		if err == nil {
			return
		}
		p.report(world.Event{Kind: world.Notice, Message: "your answer holds for this session only: " + err.Error()})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.session = append(p.session, answers...)
}
