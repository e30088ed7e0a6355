package exarch

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// waitingQuestions is the Asker of a background task. Each question waits until somebody attaches and answers it.
type waitingQuestions struct {
	// onChange is called with the questions, the oldest first, whenever they have changed. Calls do not overlap.
	onChange func([]waitingQuestion)

	mu      sync.Mutex
	lastID  int
	waiting []waitingQuestion
}

type waitingQuestion struct {
	ID       int
	Question Question

	answered chan Answer
}

// Ask implements Asker.
func (w *waitingQuestions) Ask(ctx context.Context, question Question) Answer {
	asked := w.add(question)
	select {
	case answer := <-asked.answered:
		return answer
	case <-ctx.Done():
		w.answer(asked.ID, Deny)
		return Deny
	}
}

func (w *waitingQuestions) add(question Question) waitingQuestion {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastID++
	asked := waitingQuestion{ID: w.lastID, Question: question, answered: make(chan Answer, 1)}
	w.waiting = append(w.waiting, asked)
	w.onChange(w.waiting)
	return asked
}

// list returns the questions that wait, the oldest first.
func (w *waitingQuestions) list() []waitingQuestion {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.waiting)
}

// answer does nothing if the question has been answered already. An answer that is not on offer is a no.
func (w *waitingQuestions) answer(id int, answer Answer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.waiting, func(q waitingQuestion) bool { return q.ID == id })
	if i < 0 {
		return
	}
	asked := w.waiting[i]
	if !slices.Contains(Allowances(asked.Question), answer) {
		answer = Deny
	}
	w.waiting = slices.Delete(w.waiting, i, i+1)
	w.onChange(w.waiting)
	asked.answered <- answer
}

// summary says what is asked, in a line.
func (q waitingQuestion) summary() string {
	items := q.Question.Items
	if len(items) == 0 {
		return "needs a yes"
	}
	summary := fmt.Sprintf("needs a yes: %s %s", items[0].Effect.Kind, items[0].Effect.Target)
	if len(items) > 1 {
		summary += fmt.Sprintf(", and %d more", len(items)-1)
	}
	return summary
}
