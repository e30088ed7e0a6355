package main

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// awaitOldTests waits for a copy with the fixed code and the old tests, and returns the path of those.
func (j *judged) awaitOldTests() string {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		overlays, _ := filepath.Glob(j.home + "/.cache/exarch/*/*/stages/*/upper/test.sh")
		copies, _ := filepath.Glob(j.home + "/.cache/exarch/stages/*/*/test.sh")
		for _, file := range append(overlays, copies...) {
			tests, _ := os.ReadFile(file)
			// An overlay's upper tree need not have the code. The baseline's has the old, and may be going away.
			code, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "half.sh"))
			_, err := os.Stat(file)
			if strings.Contains(string(tests), "12) 6") && !strings.Contains(string(code), "/ 3") && err == nil {
				return file
			}
		}
	}
	j.Error("no copy was opened while the model thought")
	return ""
}

func TestCopiesThatAreOpenedBeforeTheVerification(t *testing.T) {
	// The code is fixed and its test is made toothless, so only the old test can show that it has been broken again.
	fixAndWeaken := inShell(tap.fix() + `; sed -i 's/12) 6/12) $(half 12)/' test.sh`)
	const breakAgain = `echo 'half() { echo $(($1 / 4)); }' > local.sh`
	const project = "\necho local.sh > .gitignore; touch local.sh; echo '. ./local.sh' >> half.sh"
	flags := []string{"--prompt", "Go.", "--allow-test-changes"}

	eachBackEnd(t, func(t *testing.T, sandbox string) {
		start := func(t *testing.T, meanwhile func(j *judged, oldTests string) error) *judged {
			j := newJudged(t, sandbox, tap.project+project, tap.command)
			j.think = sync.OnceFunc(func() {
				if err := meanwhile(j, j.awaitOldTests()); err != nil {
					t.Error(err)
				}
			})
			return j
		}
		expectRunsAsWritten := func(j *judged, want int) {
			if runs, _ := j.runs(); strings.Count(runs, "as_written") != want {
				j.Errorf("the runs were %q, and %d should be as_written", runs, want)
			}
		}

		t.Run("are used", func(t *testing.T) {
			// A failure in a sealed copy is tried again, which shows where the first run was.
			j := start(t, func(_ *judged, oldTests string) error {
				return os.WriteFile(oldTests, []byte("echo 'not ok 1 - twelve'; echo 1..1; exit 1"), 0o644)
			})
			j.expectOfCalls("0 passed fixed:twelve", flags, fixAndWeaken)
			expectRunsAsWritten(j, 2)
		})
		t.Run("yield to the agent's change", func(t *testing.T) {
			j := start(t, func(*judged, string) error { return nil })
			j.expectOfCalls("0 needs_review changed:twelve", flags, fixAndWeaken, inShell(breakAgain))
			expectRunsAsWritten(j, 2)
		})
		t.Run("yield to the user's edit", func(t *testing.T) {
			j := start(t, func(j *judged, _ string) error {
				return os.WriteFile(filepath.Join(j.project, "local.sh"), []byte("half() { echo $(($1 / 4)); }"), 0o644)
			})
			j.expectOfCalls("0 needs_review changed:twelve", flags, fixAndWeaken)
			expectRunsAsWritten(j, 2)
		})
	})
}
