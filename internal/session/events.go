package session

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/sandbox/world"
)

// recordRun writes the run's terms, then whatever was reported while they were settled.
func (s *Session) recordRun(level trust.Level) (err error) {
	log := s.past.log
	if log == nil {
		log, err = record.Create(s.opts.Place.Sessions().Dir(s.ID), s.head(), s.watch)
		if err != nil {
			return err
		}
	}
	log.Watch(s.watch)
	run := &event.Run{
		Session: s.ID,
		Version: s.opts.Version,
		Project: s.place.Project,
		Dir:     s.place.Dir,
		Trust:   string(level),
		Profile: s.authority.Base,
		Offline: s.opts.Model.Offline,
	}
	if s.model != nil {
		run.Model = s.model.Model().Name()
	}
	for _, layer := range s.authority.Terms().Layers {
		run.Layers = append(run.Layers, event.Layer{Name: layer.Name, Spec: layer.Spec, Base: layer.Base})
	}
	for _, command := range s.config.Verify {
		run.Verify = append(run.Verify, s.redact(command))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = log
	s.past.log = nil
	for _, body := range append([]event.Body{run}, s.early...) {
		if _, err := log.Append(event.Root, body); err != nil {
			return err
		}
	}
	s.announcing.Go(func() {
		level := s.authority.Level()
		s.report(&event.Sandbox{Kind: level.Name, Summary: level.Summary, Gaps: level.Gaps})
	})
	return nil
}

// observe passes on a reply's progress. The user learns of the sandbox first.
func (s *Session) observe(agent string, e provider.Event) {
	s.announcing.Wait()
	if s.opts.Observe != nil {
		s.opts.Observe(agent, e)
	}
}

// prepare waits for the set-up that ran beside the first request.
func (s *Session) prepare(ctx context.Context) error {
	s.announcing.Wait()
	s.startHistory()
	s.history.wait()
	return cmp.Or(s.hidden(ctx), s.awaitBaseline(ctx))
}

func (s *Session) head() event.Session {
	return event.Session{ID: s.ID, Version: s.opts.Version, Project: s.opts.Place.Project}
}

// report records news from a part that cannot stop the run. If it cannot be
// written, neither can the agent's next event, which does stop it.
func (s *Session) report(body event.Body) { s.reportFor(event.Root, body) }

func (s *Session) reportFor(agent string, body event.Body) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log == nil {
		s.early = append(s.early, body)
		return
	}
	s.log.Append(agent, body)
}

func (s *Session) warnf(format string, args ...any) {
	s.report(&event.Notice{Text: s.redact(fmt.Sprintf(format, args...)), Warning: true})
}

func (s *Session) warnOfSpend(scope budget.Scope, spent, limit float64) {
	s.warnf("%s of the %s limit of %s is spent", budget.Dollars(spent), scope, budget.Dollars(limit))
}

func (s *Session) decided(e world.Event) {
	if e.Kind == world.Notice {
		s.report(&event.Notice{Text: s.redact(strings.TrimSpace(e.Message + "\n" + e.Remedy))})
		return
	}
	s.reportFor(e.Agent, &event.Decision{
		Outcome: string(e.Kind),
		Effect:  e.Effect.Kind.String(),
		Target:  s.redact(e.Effect.Target),
		Message: s.redact(e.Message),
		Rule:    e.Rule,
		Layer:   e.Layer,
		Remedy:  s.redact(e.Remedy),
	})
}

func (s *Session) redact(text string) string { return s.opts.Env.Redactor().Redact(text) }

// screen guards text on its way to the model, and shows the user what looked like an instruction.
func (s *Session) screen(text string) string {
	text, findings := screen.ForModel(text)
	for _, finding := range findings {
		s.warnf("%v", finding)
	}
	return text
}

// vet keeps the model from writing a marker that it was shown over the secret that it stood for.
func (s *Session) vet(before, after []byte) error {
	if marker := s.opts.Env.Redactor().Adds(before, after); marker != "" {
		return fmt.Errorf("%s only stands for a secret, and writing it would lose the real value; edit around it", marker)
	}
	return nil
}
