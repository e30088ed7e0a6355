package agent

import (
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
)

// A child's states, as its parent is told them.
const (
	stateRunning     = "running"
	stateReplied     = "replied"
	stateFailed      = "failed"
	stateCancelled   = "cancelled"
	stateInterrupted = "interrupted"
)

// A childStatus says where a child stands.
type childStatus struct {
	name    string
	state   string
	failure string // why it failed, if it did
}

func statusOf(child *Agent) childStatus {
	status := childStatus{name: child.node.shortName(), state: stateRunning}
	if child.node.currentRun() != nil {
		return status
	}
	now := child.journal.now()
	switch {
	case now.wasCutShort():
		status.state = stateInterrupted
	case now.endedWell():
		status.state = stateReplied
	case now.end.Stop == event.StopCancelled:
		status.state = stateCancelled
	default:
		status.state = stateFailed
		status.failure = now.end.Error
	}
	return status
}

// String words the status for the parent's model.
func (s childStatus) String() string {
	switch s.state {
	case stateReplied:
		return fmt.Sprintf("The agent %q has replied.", s.name)
	case stateRunning:
		return fmt.Sprintf("The agent %q is running.", s.name)
	case stateFailed:
		return fmt.Sprintf("The agent %q has failed: %.300s", s.name, strings.Join(strings.Fields(s.failure), " "))
	default:
		return fmt.Sprintf("The agent %q was %s.", s.name, s.state)
	}
}

func statusLines(children []*Agent) (lines []string) {
	for _, child := range children {
		lines = append(lines, statusOf(child).String())
	}
	return lines
}
