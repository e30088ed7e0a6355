//go:build unix

package exarch_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

const halfFinding = `review-finding [file: half.sh, line: 1, severity: high, title: 'a third', detail: '', program: %s]`

// breakHalf commits a script, and then breaks it.
func breakHalf(t *testing.T, dir string) {
	cmd := exec.Command("sh", "-ec", `git init -q; echo 'echo $(($1 / 2))' > half.sh; git add .
		git -c user.name=t -c user.email=t@example.com commit -qm first; echo 'echo $(($1 / 3))' > half.sh`)
	cmd.Dir = dir
	must(t, cmd.Run())
}

func findingWith(program string) scripted.Turn {
	return call(strings.Replace(halfFinding, "%s", "#'"+program+"'#", 1))
}

func review(t *testing.T, options exarch.Options) *exarch.Review {
	t.Helper()
	setup, err := exarch.Resolve(t.Context(), options)
	must(t, err)
	done, err := setup.Review(t.Context(), exarch.ReviewOptions{})
	must(t, err)
	if done.Stop != event.StopDone || len(done.Findings) != 1 {
		t.Fatalf("got %+v", done)
	}
	return done
}

func TestAReviewWritesNothingUnderAnyGrant(t *testing.T) {
	const secret = "sk-live-4f9a8b7c6d5e4f3a2b1c"
	for _, base := range []string{"reasonable", "dangerous"} {
		added := t.TempDir()
		write := "touch " + added + "/x || true; touch x || true"
		options, model := project(t, scripted.Turns(
			call(write), findingWith(write+"; cat .env; test $(sh half.sh 12) = 6"), say("Done.")))
		options.Authority = exarch.Authority{Base: base, AddDirs: []string{added}}
		must(t, os.WriteFile(filepath.Join(options.Dir, ".env"), []byte("API_KEY="+secret+"\n"), 0o600))
		breakHalf(t, options.Dir)
		must(t, os.WriteFile(filepath.Join(options.Dir, "new.txt"), []byte(secret), 0o600))

		done := review(t, options)
		if !done.Findings[0].Reproduced {
			t.Errorf("%s: got %+v", base, done.Findings[0].Trial)
		}
		for _, dir := range []string{added, options.Dir} {
			if _, err := os.Stat(filepath.Join(dir, "x")); err == nil {
				t.Errorf("%s: the review wrote in %s", base, dir)
			}
		}
		shown, err := json.Marshal(done)
		must(t, err)
		if strings.Contains(string(shown)+string(model.Requests()[2].Body), secret) {
			t.Errorf("%s: a secret got out", base)
		}
	}
}

func TestAFailureThatDoesNotRecurIsNotReproduced(t *testing.T) {
	// The build cache is the one place that outlasts a copy.
	const failsOnce = `sh -c 'm=$XDG_CACHE_HOME/ran; test -e $m || { mkdir -p $m; exit 1; }'`
	options, _ := project(t, scripted.Turns(findingWith(failsOnce), say("Done.")))
	breakHalf(t, options.Dir)
	finding := review(t, options).Findings[0]
	if finding.Reproduced || !strings.Contains(finding.Trial.Outcome, "not a second time") {
		t.Errorf("got %+v", finding.Trial)
	}
}

func TestASessionIsVerifiedReviewedAndReported(t *testing.T) {
	const check = "test $(sh half.sh 12) = 6"
	options, model := project(t, scripted.Turns(
		say("Hello."), findingWith(check), say("Reviewed."), call("echo 'echo 6' > half.sh"), say("Mended.")))
	options.Verify = []string{check}
	options.Worktree = true
	breakHalf(t, options.Dir)
	session := open(t, options)
	run(t, session, "Remember the word walrus.")

	end, err := session.Verify(t.Context(), "")
	must(t, err)
	if end.Stop != event.StopUnverified {
		t.Errorf("got %+v", end)
	}
	done, err := session.Review(t.Context(), exarch.ReviewOptions{})
	must(t, err)
	if len(done.Findings) != 1 || !done.Findings[0].Reproduced {
		t.Fatalf("got %+v", done)
	}
	run(t, session, "Mend that.")
	requests := model.Requests()
	if strings.Contains(string(requests[1].Body), "walrus") || !strings.Contains(string(requests[3].Body), "a third") {
		t.Error("the reviewer must start afresh, and the session's model must hear the findings")
	}

	report, err := session.Report(t.Context())
	must(t, err)
	if report.Verification.Status != event.Passed || !strings.Contains(report.Markdown(), "`half.sh` +1 −1") {
		t.Error(report.Markdown())
	}
}
