package agent

import "strings"

// How often the same call may fail before the model is warned, and before the task is stopped.
const (
	warnRepeats = 3
	stopRepeats = 5
)

// repeats counts each call's failures since the model last did something new
// or something that worked. Rerunning a failing test between edits is no loop.
type repeats struct{ failures map[string]int }

// count takes one more call, and returns how often it has now failed.
func (r *repeats) count(command string, failed bool) int {
	if !failed {
		r.failures = nil
		return 0
	}
	if r.failures == nil {
		r.failures = map[string]int{}
	}
	command = strings.TrimSpace(command)
	if _, seen := r.failures[command]; !seen {
		for other := range r.failures {
			r.failures[other] = 0
		}
	}
	r.failures[command]++
	return r.failures[command]
}
