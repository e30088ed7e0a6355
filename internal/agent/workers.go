package agent

import (
	"cmp"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/runner"
)

// Workers returns the background workers of every agent that has any, by the agent's name.
func (a *Agent) Workers() map[string][]runner.Worker {
	workers := map[string][]runner.Worker{}
	for _, agent := range a.team.family.all() {
		if running := agent.runner.Background(); len(running) > 0 {
			workers[agent.name] = running
		}
	}
	return workers
}

// TellAgent is Tell for the agent of that name. If that is no longer at work, its nearest ancestor that is hears.
func (a *Agent) TellAgent(name, news string) {
	agent := cmp.Or(a.team.family.find(name), a.team.family.find(event.Root))
	for !agent.isRoot() && agent.node.currentRun() == nil {
		agent = agent.node.parent
	}
	agent.Tell(news)
}
