package main

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// Whatever the agent has done, the block of baseline must see the files that the task found.
func TestABaselineIsWhatTheTaskFound(t *testing.T) {
	const listing = `find . -path ./.git -prune -o -type f -printf "%p %m " -exec cksum {} ";" -o -printf "%p %y %l\n" |
		LC_ALL=C sort`
	eachSeed(t, 6, func(t *testing.T, seed int) {
		sandbox := []string{"namespaces", "landlock"}[seed%2]
		j := newJudged(t, sandbox, undoFunctions+randomProject+"; mkdir -p build/d; echo built > build/d/a")
		want := j.sh(listing)

		agent := &randomTask{random: rand.New(rand.NewPCG(uint64(seed), 16))}
		agent.dirs = []string{"", "", "d/", "d/e/", "n/", "build/", "build/d/"}
		var calls []string
		for agent.turn = range randomTurns {
			calls = append(calls, agent.agentsProgram())
		}
		j.task([]string{"--prompt", "Go."}, append(calls, "baseline { "+inShell(listing)+" }")...)
		requests := j.server.Requests()
		if got := requests[len(requests)-1].Last(); !strings.HasPrefix(got, "STDOUT:\n"+want+"\nEXIT: 0") {
			t.Errorf("after\n%s\nthe block saw\n%s\nin place of\n%s", strings.Join(calls, "\n"), got, want)
		}
	})
}
