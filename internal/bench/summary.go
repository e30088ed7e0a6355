package bench

import (
	"fmt"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
)

// A Summary adds results up.
type Summary struct {
	Suite    int             `json:"tasks_in_suite"`
	Outcomes map[Outcome]int `json:"outcomes"`
	// Rate is the resolved share of all that were run, errors included. It is nil if any is ungraded.
	Rate  *float64    `json:"resolution_rate"`
	Turns int         `json:"turns"`
	Usage event.Usage `json:"usage"`
	Cost  *float64    `json:"cost_usd"` // nil if any is unknown

	tasksRun int
}

// summarise takes the results that there are so far of a suite of suiteSize tasks.
func summarise(results []Result, suiteSize int) *Summary {
	s := &Summary{Suite: suiteSize, Outcomes: map[Outcome]int{}, Cost: totalCost(results), tasksRun: len(results)}
	for _, result := range results {
		s.Outcomes[result.Outcome]++
		s.Turns += result.Turns
		s.Usage = s.Usage.Plus(result.Usage)
	}
	if s.tasksRun > 0 && s.Outcomes[Ungraded] == 0 {
		rate := float64(s.Outcomes[Resolved]) / float64(s.tasksRun)
		s.Rate = &rate
	}
	return s
}

// totalCost returns nil if any session's cost is unknown. A task that had no session cost nothing.
func totalCost(results []Result) *float64 {
	total := 0.0
	for _, result := range results {
		if result.Cost != nil {
			total += *result.Cost
		} else if result.Session != "" {
			return nil
		}
	}
	return &total
}

// String writes the summary on one line.
func (s *Summary) String() string {
	text := fmt.Sprintf("%d of %d resolved", s.Outcomes[Resolved], s.tasksRun)
	if s.Rate != nil {
		percent := *s.Rate * 100
		text += fmt.Sprintf(" (%.1f%%)", percent)
	}
	mention := func(count int, what string) {
		if count > 0 {
			text += fmt.Sprintf(", %d %s", count, what)
		}
	}
	mention(s.Outcomes[Ungraded], "ungraded")
	mention(s.Outcomes[Broken], "with an error")
	mention(s.Suite-s.tasksRun, "more not run")
	return fmt.Sprintf("%s · %d turns · %s · %s", text, s.Turns, report.Tokens(s.Usage), report.Price(s.Cost))
}
