package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
)

// BenchmarkVerdict times a passing task from the model's last reply to its end, once the baseline is known.
// The suite takes a second. The model takes three over its last reply.
func BenchmarkVerdict(b *testing.B) {
	const ignored = "echo node_modules > .gitignore; for d in $(seq %d); do mkdir -p node_modules/$d; " +
		"(cd node_modules/$d; seq 100 | xargs touch); done"
	const addTest = `sed -i '$i is eight $(half 8) 4' test.sh`
	for _, c := range []struct {
		name, script string
		folders      int
	}{
		{"code", tap.fix(), 1},
		{"code-among-100000-files", tap.fix(), 1000},
		{"code-and-a-test", tap.fix() + "; " + addTest, 1},
		{"code-and-a-test-among-100000-files", tap.fix() + "; " + addTest, 1000},
	} {
		b.Run(c.name, func(b *testing.B) {
			project := tap.project + "\nsed -i '1i sleep 1' test.sh\n" + fmt.Sprintf(ignored, c.folders)
			j := newJudged(b, "namespaces", project, tap.command)
			j.think = func() { time.Sleep(3 * time.Second) }
			var waits []time.Duration
			for b.Loop() {
				j.expectOfCalls("0 passed.*", []string{"--prompt", "Go."}, inShell(c.script))
				waits = append(waits, waitForVerdict(j.events))
				j.sh(reset)
			}
			slices.Sort(waits)
			b.ReportMetric(float64((waits[len(waits)/2]-time.Second).Microseconds())/1000, "ms-over-the-suite")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func waitForVerdict(events []event.Event) time.Duration {
	var replied time.Time
	for _, e := range events {
		switch e.Data.(type) {
		case *event.Reply:
			replied = e.Time
		case *event.End:
			return e.Time.Sub(replied)
		}
	}
	return 0
}
