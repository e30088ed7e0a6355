package session

import (
	"context"
	"sync"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/route"
)

// A ModelError says that a session could not start for want of a model that works.
type ModelError struct{ error }

// Unwrap returns the cause.
func (e ModelError) Unwrap() error { return e.error }

// Models knows the providers, and which model the root agent talks to. It is safe for concurrent use.
type Models struct {
	Router *route.Router
	report reporter

	mu      sync.Mutex
	current provider.Client
}

// Current describes the root agent's model.
func (m *Models) Current() provider.Model { return m.client().Model() }

func (m *Models) client() provider.Client {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.current
}

// Switch has another model take over the conversation from its next task.
func (m *Models) Switch(ctx context.Context, name string) error {
	client, err := m.Router.Switch(ctx, name)
	if err != nil {
		return err
	}
	m.mu.Lock()
	m.current = client
	m.mu.Unlock()
	m.report.notef("the model is now %s", client.Model().Name())
	return nil
}

// SetEffort changes how hard the model thinks from its next task.
func (m *Models) SetEffort(ctx context.Context, level string) error {
	effort, err := provider.ParseEffort(level)
	if err != nil {
		return err
	}
	client, err := m.Router.SetEffort(ctx, effort)
	if err != nil {
		return err
	}
	m.mu.Lock()
	m.current = client
	m.mu.Unlock()
	m.report.notef("the effort is now %s", effort)
	if model := client.Model(); !model.Reasons && effort != provider.EffortAuto {
		m.report.warnf("%s does not reason, so the effort changes nothing until you choose another model", model.Name())
	}
	return nil
}
