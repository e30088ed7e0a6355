package hook

// These are the events of the session as a whole.

import (
	"context"
	"errors"
	"strings"
	"time"
)

// Start runs the SessionStart hooks if they are due, and returns their context for the model.
func (s *Set) Start(ctx context.Context, model string) (news []string) {
	if s == nil {
		return nil
	}
	s.stopIdling()
	s.mu.Lock()
	source := s.source
	s.source = ""
	s.hasStarted = true
	s.mu.Unlock()
	if source == "" {
		return nil
	}
	news = s.inform(ctx, startOccasion(source, model))
	if ctx.Err() != nil {
		s.startAgain(source)
		return nil
	}
	return news
}

func startOccasion(source, model string) occasion {
	return occasion{event: SessionStart, subject: source, fields: map[string]any{"source": source, "model": model}}
}

// Cleared says that the model has forgotten the conversation, so the SessionStart hooks are due again.
func (s *Set) Cleared() {
	if s != nil {
		s.startAgain("clear")
	}
}

func (s *Set) startAgain(source string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.source = source
}

// Prompt shows the hooks what the user has said. It returns their context, or why the model may not be sent it.
// tell is for the context of async hooks.
func (s *Set) Prompt(ctx context.Context, words string, tell func(string)) (news []string, err error) {
	if s == nil {
		return nil, nil
	}
	replies := s.fire(ctx, occasion{event: UserPromptSubmit, fields: map[string]any{"prompt": words}, tell: tell})
	if objections := objectionsOf(replies); objections != "" {
		return nil, errors.New("the prompt was not sent: " + s.Redact(objections))
	}
	s.transcript.add("user", s.Redact(words))
	return contexts(replies), nil
}

func objectionsOf(replies []reply) string {
	var all []string
	for _, r := range replies {
		if objection := r.objection(); objection != "" {
			all = append(all, objection)
		}
	}
	return strings.Join(all, "\n")
}

// Idle tells the hooks that a task has ended, unless the user starts another within some time.
func (s *Set) Idle(after time.Duration) {
	if s == nil {
		return
	}
	notify := func() { s.notify("idle_prompt", "exarch is waiting for your input") }
	if after == 0 {
		notify()
		return
	}
	s.stopIdling()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = time.AfterFunc(after, notify)
}

func (s *Set) stopIdling() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle != nil {
		s.idle.Stop()
	}
}

func (s *Set) notify(kind, message string) {
	fields := map[string]any{"notification_type": kind, "title": "exarch", "message": message}
	s.fire(s.lifetime, occasion{event: Notification, subject: kind, fields: fields})
}
