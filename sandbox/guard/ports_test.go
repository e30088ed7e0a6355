package guard

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAConnectionWaitsForAnAnswerOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan bool)
		q := askAboutPort(t.Context(), "a server", func(context.Context) bool { return <-answer })
		start := time.Now()
		for range 3 { // as a test that polls the port does
			if q.wait(t.Context()) || time.Since(start) != portPatience {
				t.Fatalf("it waited for %s", time.Since(start))
			}
		}
		answer <- true
		synctest.Wait()
		if !q.wait(t.Context()) || !q.yes {
			t.Error("a late answer was lost")
		}
	})
}
