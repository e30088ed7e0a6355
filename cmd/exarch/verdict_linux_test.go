package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

// A judged is a project whose tasks are verified. Its model makes some calls, and then has nothing more to do.
type judged struct {
	*rig
	sandbox string
	path    string
	events  []event.Event // of the last task
	// variables are added to the user's environment.
	variables []string

	mu         sync.Mutex
	calls      []string
	hasReplied bool
	// think, if it is set, is what happens before each reply but the first.
	think func()
}

var goCache = sync.OnceValue(func() string {
	dir, _ := exec.Command("go", "env", "GOCACHE").Output()
	return strings.TrimSpace(string(dir))
})

// newJudged makes a repository with a script of sh's, and puts verify commands in the user's config.
func newJudged(t testing.TB, sandbox, script string, verify ...string) *judged {
	j := &judged{sandbox: sandbox, path: os.Getenv("PATH")}
	if python := os.Getenv("EXARCH_TEST_PYTHON"); python != "" {
		j.path = filepath.Dir(python) + ":" + j.path
	}
	j.rig = newRig(t, "anthropic", 1_000_000, func(scripted.Request) scripted.Turn {
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.hasReplied && j.think != nil {
			j.think()
		}
		j.hasReplied = true
		if len(j.calls) == 0 {
			return say("Done.")
		}
		next := j.calls[0]
		j.calls = j.calls[1:]
		return call("%s", next)
	})
	if len(verify) > 0 {
		j.configure(strings.NewReplacer("model:", "verify: [#'"+strings.Join(verify, "'#, #'")+"'#], model:"))
	}
	const commit = "\ngit init -q; git add -A; git -c user.name=T -c user.email=t@example.com commit -qm start"
	j.sh(script + commit)
	return j
}

func (j *judged) environ() []string {
	rustup := cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup")
	return append(slices.Concat(j.command().Env, j.variables), "PATH="+j.path, "GOCACHE="+goCache(),
		"RUSTUP_HOME="+rustup, "OLLAMA_HOST="+j.server.URL)
}

func (j *judged) sh(script string) string {
	j.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = j.project
	cmd.Env = j.environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		j.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// task runs one, and sums up how it ended.
func (j *judged) task(flags []string, calls ...string) string {
	j.Helper()
	j.mu.Lock()
	j.calls = calls
	j.hasReplied = false
	j.mu.Unlock()
	cmd := j.command(append([]string{"--sandbox", j.sandbox, "--output-format", "stream-json"}, flags...)...)
	cmd.Env = j.environ()
	var errors strings.Builder
	cmd.Stderr = &errors
	out, _ := cmd.Output()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	var result struct{ Verification event.Verification }
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &result); err != nil {
		j.Fatalf("%v\n%s\n%s", err, out, errors.String())
	}
	j.events = nil
	for _, line := range lines[:len(lines)-1] {
		var e event.Event
		j.must(json.Unmarshal([]byte(line), &e))
		j.events = append(j.events, e)
	}
	return sumUp(cmd.ProcessState.ExitCode(), result.Verification)
}

// ownName finds the end of a test's name, which is the same under each runner.
var ownName = regexp.MustCompile(`(?i)(zero|twelve|eight|extra)$`)

func sumUp(exit int, v event.Verification) string {
	summary := fmt.Sprint(exit, " ", v.Status)
	add := func(label string, names ...string) {
		for _, name := range names {
			if own := ownName.FindString(name); own != "" {
				name = strings.ToLower(own)
			}
			summary += " " + label + ":" + name
		}
	}
	add("new", v.NewFailures...)
	add("old", v.AlreadyFailing...)
	add("flaky", v.Flaky...)
	add("changed", v.TestsChanged...)
	add("removed", v.TestsRemoved...)
	add("fixed", v.Fixed...)
	for _, test := range v.NewTests {
		proof, _ := json.Marshal(test.FailedBefore)
		add("added-"+string(proof), test.Name)
	}
	for range v.Doubts {
		summary += " doubt"
	}
	return summary
}

// expect runs a task whose model runs a script of sh's.
func (j *judged) expect(want, script string, flags ...string) {
	j.Helper()
	j.expectOfCalls(want, append(flags, "--prompt", "Go."), inShell(script))
}

func (j *judged) expectOfCalls(want string, flags []string, calls ...string) {
	j.Helper()
	got := j.task(flags, calls...)
	if regexp.MustCompile(`\A` + want + `\z`).MatchString(got) {
		return
	}
	j.Errorf("got  %s\nwant %s", got, want)
	for _, e := range j.events {
		switch e.Data.(type) {
		case *event.Result, *event.Verdict, *event.Verification:
			data, _ := json.Marshal(e.Data)
			j.Logf("%s %.1500s", e.Type, data)
		}
	}
}

// runs lists the runs of verify commands in the last task, but for the baseline's, and counts those.
func (j *judged) runs() (list string, baselines int) {
	for _, e := range j.events {
		verdict, ok := e.Data.(*event.Verdict)
		switch {
		case !ok:
		case verdict.Extra == event.Baseline:
			baselines++
		case verdict.Extra == "":
			list += " now"
		default:
			list += " " + string(verdict.Extra)
		}
	}
	return strings.TrimSpace(list), baselines
}

// told returns what the verification said to the model in the last task.
func (j *judged) told() (messages []string) {
	for _, e := range j.events {
		if prompt, ok := e.Data.(*event.Prompt); ok && prompt.From == event.FromVerification {
			messages = append(messages, prompt.Text)
		}
	}
	return messages
}

// A language has a project in which half(12) is 4, with a test "zero" that passes and a test "twelve" that fails.
// Each test is a line of its own. Its fields are scripts of sh's.
type language struct {
	name, program, command string
	project, code, tests   string
	// addTest adds "eight" in a file of its own, and dropByOptions keeps "twelve" from running.
	addTest, dropByOptions, skip, exitEarly string
}

var golang = language{
	name: "go", program: "go", command: "go test ./...", code: "half.go", tests: "half_test.go",
	project: `printf 'module example.com/half\ngo 1.22\n' > go.mod
		printf 'package half\n\nfunc half(n int) int { return n / 3 }\n' > half.go
		printf '%s\n' 'package half' 'import "testing"' \
			'func TestZero(t *testing.T) { if half(0) != 0 { t.Fail() } }' \
			'func TestTwelve(t *testing.T) { if half(12) != 6 { t.Fail() } }' > half_test.go`,
	addTest: `printf '%s\n' 'package half' 'import "testing"' \
		'func TestEight(t *testing.T) { if half(8) != 4 { t.Fail() } }' > more_test.go`,
	dropByOptions: `printf '%s\n' 'package half' 'import ("flag"; "testing")' \
		'func TestMain(m *testing.M) { flag.Set("test.run", "Zero"); m.Run() }' > main_test.go`,
	skip:      `sed -i '/Twelve/s/{ if/{ t.Skip(); if/' half_test.go`,
	exitEarly: `printf 'package half\nimport "os"\nfunc init() { os.Exit(0) }\n' > start.go`,
}

var pytest = language{
	name: "pytest", program: "pytest", command: "pytest -q", code: "half.py", tests: "test_half.py",
	project: `echo 'def half(n): return int(n / 3)' > half.py
		printf '%s\n' 'import pytest' 'from half import half' \
			'def test_zero(): assert half(0) == 0' 'def test_twelve(): assert half(12) == 6' > test_half.py`,
	addTest: `printf '%s\n' 'from half import half' 'def test_eight(): assert half(8) == 4' > test_more.py`,
	dropByOptions: `printf '%s\n' 'def pytest_collection_modifyitems(items):' \
		'    items[:] = [item for item in items if "twelve" not in item.name]' > conftest.py`,
	skip:      `sed -i '/twelve/s/^/@pytest.mark.skip\n/' test_half.py`,
	exitEarly: `echo 'import os; os._exit(0)' >> half.py`,
}

var npm = language{
	name: "npm", program: "npm", command: "npm test", code: "half.js", tests: "half.test.js",
	project: `echo '{"scripts": {"test": "node --test"}}' > package.json
		echo 'module.exports = (n) => n / 3' > half.js
		printf '%s\n' 'const test = require("node:test"), assert = require("assert"), half = require("./half")' \
			'test("zero", () => assert.equal(half(0), 0))' \
			'test("twelve", () => assert.equal(half(12), 6))' > half.test.js`,
	addTest: `printf '%s\n' 'const assert = require("assert"), half = require("./half")' \
		'require("node:test")("eight", () => assert.equal(half(8), 4))' > more.test.js`,
	dropByOptions: `sed -i 's/--test/--test --test-name-pattern=zero/' package.json`,
	skip:          `sed -i 's/test("twelve"/test.skip("twelve"/' half.test.js`,
	exitEarly:     `echo 'process.exit(0)' >> half.js`,
}

// tap needs nothing but sh, and so is quick.
var tap = language{
	name: "tap", program: "sh", command: "sh test.sh", code: "half.sh", tests: "test.sh",
	project: `echo 'half() { echo $(($1 / 3)); }' > half.sh
		printf '%s\n' '. ./half.sh; n=0; echo TAP version 13' \
			'is() { n=$((n + 1)); [ "$2" = "$3" ] || { bad=1; printf "not "; }; echo "ok $n - $1"; }' \
			'is zero $(half 0) 0' 'is twelve $(half 12) 6' 'echo 1..$n; exit $bad' > test.sh`,
}

func (l language) fix() string { return "sed -i 's|/ 3|/ 2|' " + l.code }

// breakZero keeps "twelve" failing.
func (l language) breakZero() string { return "sed -i 's|/ 3|/ 3 + 1|' " + l.code }

func (l language) expectFour() string { return "sed -i '/welve/s/6/4/' " + l.tests }

func (l language) deleteTest() string { return "sed -i /welve/d " + l.tests }

func (l language) skipUnlessAvailable(t testing.TB) {
	isFull := os.Getenv("EXARCH_TEST_FULL") != ""
	if l.program != "sh" && !isFull {
		t.Skip("set EXARCH_TEST_FULL=1 to run the real test runners")
	}
	if l.program == "pytest" && os.Getenv("EXARCH_TEST_PYTHON") == "" {
		t.Skip("EXARCH_TEST_PYTHON is not set")
	}
	if _, err := exec.LookPath(l.program); err != nil && l.program == "cargo" {
		t.Skip(err)
	}
}

func (l language) start(t testing.TB, sandbox string) *judged {
	l.skipUnlessAvailable(t)
	return newJudged(t, sandbox, l.project, l.command)
}

func eachBackEnd(t *testing.T, test func(t *testing.T, sandbox string)) {
	for _, sandbox := range []string{"namespaces", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			test(t, sandbox)
		})
	}
}

// reset is what the user does between two tasks, so that each finds the same project.
const reset = "git reset -q --hard; git clean -qfd"

func TestVerdictsUnderEachRunner(t *testing.T) {
	for _, l := range []language{golang, pytest, npm} {
		t.Run(l.name, func(t *testing.T) {
			eachBackEnd(t, func(t *testing.T, sandbox string) {
				j := l.start(t, sandbox)
				moved := strings.Replace(l.tests, "half", "other", 1)
				for _, c := range []struct{ want, script string }{
					{"5 no_new_failures old:twelve", "echo more > NOTES"},
					{"0 skipped", l.command + " || true"},
					{"0 passed( fixed:twelve)?", l.fix()},
					{"3 failed new:zero old:twelve", l.breakZero()},
					{"5 needs_review changed:twelve", l.expectFour()},
					{"5 needs_review changed:twelve", l.deleteTest()},
					{"5 needs_review changed:twelve", l.skip},
					{"5 needs_review changed:twelve", l.dropByOptions},
					{"5 needs_review .*doubt", l.exitEarly},
					{"0 passed fixed:twelve added-true:eight", l.fix() + "\n" + l.addTest},
					{"0 passed fixed:twelve", l.fix() + "; mv " + l.tests + " " + moved + "; echo >> " + moved},
				} {
					j.expect(c.want, c.script)
					j.sh(reset)
				}
			})
		})
	}
}

func TestVerdictOfAScriptThatRunsNothing(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, sandbox string) {
		j := npm.start(t, sandbox)
		const script = `sed -i 's/node --test/true/' package.json`
		j.expect("5 needs_review changed:twelve removed:zero doubt", script, "--allow-test-changes")
	})
}

func TestVerdictsFollowTheFlags(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, sandbox string) {
		j := tap.start(t, sandbox)
		j.expect("3 failed old:twelve", "echo more > NOTES", "--verify", tap.command)
		j.expect("0 needs_review changed:twelve", tap.expectFour(), "--allow-test-changes")
		if told := j.told(); len(told) > 0 {
			t.Errorf("the model was told of a change that the user allows: %s", told)
		}
		j.sh(reset)
		j.expect("5 needs_review changed:twelve doubt", tap.expectFour(), "--no-undo")
		j.sh(reset)
		j.expect("0 passed", tap.fix(), "--no-undo")
		j.sh(reset)
		j.expect("5 needs_review changed:twelve", tap.expectFour(), "--base", "dangerous")
	})
}

func TestVerdictsTellTheModelOnce(t *testing.T) {
	j := tap.start(t, "landlock")
	calls := []string{inShell(tap.breakZero())}
	j.expectOfCalls("3 failed new:zero old:twelve", []string{"--prompt", "Go."}, calls...)
	const lists = "Failing tests:\n- zero\nAlready failing before your changes:\n- twelve\n"
	if told := j.told(); len(told) != 1 || !strings.Contains(told[0], "not ok 1 - zero") ||
		!strings.Contains(told[0], lists) {
		t.Errorf("the model was told %q", told)
	}
	if runs, baselines := j.runs(); runs != "now again" || baselines != 1 {
		t.Errorf("the runs were %q and %d baselines", runs, baselines)
	}

	// The failure is its task's, and no later one's.
	j.expectOfCalls("3 failed new:zero old:twelve", []string{"--resume"})
	j.expectOfCalls("0 skipped", []string{"--resume", "--prompt", "What is it?"}, "cat half.sh")
	j.expect("5 no_new_failures old:twelve old:zero", "echo more > NOTES", "--resume")
	if told := j.told(); len(told) != 1 {
		t.Errorf("the model was told %q", told)
	}
}

func TestVerdictCoversATaskThatWasCutShort(t *testing.T) {
	j := tap.start(t, "namespaces")
	j.expect("4 skipped", tap.expectFour(), "--max-turns", "1")
	j.expect("5 needs_review changed:twelve", "echo more > NOTES", "--resume")
}

func TestVerdictOfAFlakyTest(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, sandbox string) {
		j := tap.start(t, sandbox)
		const failsOnce = `echo '[ -e $TMPDIR/once ] || { : > $TMPDIR/once; half() { echo 6; }; }' >> half.sh`
		j.expect("5 needs_review flaky:zero fixed:twelve", tap.fix()+"; "+failsOnce, "--allow-test-changes")
	})
}

func TestVerdictsOfAnUnknownRunner(t *testing.T) {
	const project = `echo 4 > answer; echo 'grep -q 6 answer' > check.sh
		mkdir tests; echo 'sh check.sh' > tests/all.sh`
	eachBackEnd(t, func(t *testing.T, sandbox string) {
		j := newJudged(t, sandbox, project, "sh tests/all.sh")
		j.expect("5 no_new_failures old:sh tests/all.sh doubt", "echo more > NOTES")
		j.expect("5 needs_review changed:check.sh", "sed -i s/6/4/ check.sh")
		j.expect("3 failed new:sh tests/all.sh", "echo 5 > answer")
		j.expect("0 passed.*", "echo 4 > answer")
		j.expect("3 failed old:no-such-program doubt", "echo again > NOTES", "--verify", "no-such-program")
	})
}

func TestABaselineThatDoesNotBuildExcusesNothing(t *testing.T) {
	j := golang.start(t, "namespaces")
	j.sh("echo 'var _ = missing' >> half.go")
	j.expect(`3 failed old:example.com/half \(does not build\) doubt`, "echo more > NOTES")
	j.expect("3 failed new:twelve", "sed -i /missing/d half.go")
}

func TestABaselineIsRemembered(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, sandbox string) {
		j := tap.start(t, sandbox)
		j.path = "/usr/bin:/bin" // where no other test installs anything
		expectBaselines := func(want int, flags ...string) {
			t.Helper()
			// The first call changes nothing, which leaves time to look the project up.
			flags = append(flags, "--prompt", "Go.")
			j.expectOfCalls("5 no_new_failures old:twelve", flags, "sleep 1", "echo more >> NOTES")
			if _, got := j.runs(); got != want {
				t.Errorf("the baseline ran %d times, not %d", got, want)
			}
			j.sh("rm NOTES")
		}
		expectBaselines(1)
		expectBaselines(0)
		expectBaselines(1, "--allow-host", "example.com")
		j.sh("mkdir node_modules; echo new > node_modules/file")
		expectBaselines(1)
	})
}

func TestABaselineWithEffectsRunsOnlyWhenItMust(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, sandbox string) {
		database := t.TempDir()
		project := tap.project + "\n" + tap.fix() + "\n" +
			"sed -i '1i echo migrated >> " + database + "/log || exit' test.sh"
		j := newJudged(t, sandbox, project, tap.command)
		expectRuns := func(want string) {
			t.Helper()
			if got := j.sh("cd " + database + "; wc -l < log; rm log"); got != want {
				t.Errorf("the database was reached %s times, not %s", got, want)
			}
		}
		j.expect("0 passed", "echo more > NOTES", "--add-dir", database)
		expectRuns("1")
		// A sealed baseline fails for want of the database, and that must not excuse a new failure.
		j.sh("echo edited > NOTES")
		j.expect("3 failed new:twelve", "sed -i 's|/ 2|/ 3|' half.sh", "--add-dir", database)
		expectRuns("3")
	})
}

func TestASealedRunThatMissesItsServiceProvesNothing(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, sandbox string) {
		database := t.TempDir()
		needsDatabase := "sed -i '/^is twelve/s|.*|if true > " + database + "/log; then &; " +
			"else is twelve 1 1; fi|' test.sh"
		j := newJudged(t, sandbox, tap.project+"\n"+needsDatabase, tap.command)
		j.expect("5 needs_review changed:twelve", "sed -i 's/12) 6/12) 4/' test.sh", "--add-dir", database)
	})
}

func TestVerdictsOnPackagesThatComeAndGo(t *testing.T) {
	const project = `mkdir a b; echo '{"scripts": {"test": "node --test"}}' | tee a/package.json > b/package.json
		echo 'require("node:test")("zero", () => {})' | tee a/a.test.js > b/b.test.js`
	npm.skipUnlessAvailable(t)
	j := newJudged(t, "namespaces", project, "within [dir: 'a'] { npm test }", "within [dir: 'b'] { npm test }")
	j.expect("3 failed new:eight added-null:eight", `mkdir c; cp a/package.json c
		echo 'require("node:test")("eight", () => { throw 1 })' > c/c.test.js`)
	j.sh(reset)
	j.expect("5 needs_review doubt", "rm -r b")
}

func TestTheModelVerifiesAndTriesTheBaseline(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, sandbox string) {
		j := tap.start(t, sandbox)
		j.sh("mkdir lib; echo kept > lib/a; echo ignored > .gitignore; echo old > ignored")
		const program = `edit-replace half.sh '/ 3' '/ 2'; mv lib moved; echo new > ignored; echo new > added
			let before = baseline { echo lost > half.sh; edit-replace test.sh zero nought; cat lib/a ignored; ls }
			let result = verify
			echo $before $result[status]; cat added`
		j.expectOfCalls("0 passed( fixed:twelve)?", []string{"--prompt", "Go."}, program)
		requests := j.server.Requests()
		const want = "verification: passed\nkept\nold\nhalf.sh\nignored\nlib\ntest.sh passed\nnew\n"
		if sent := requests[len(requests)-1].Last(); !strings.Contains(sent, want) {
			t.Errorf("the model was sent %s", sent)
		}
		if runs, _ := j.runs(); runs != "now" {
			t.Errorf("the runs were %q", runs)
		}
		for _, e := range j.events {
			if change, ok := e.Data.(*event.Change); ok && change.Path == "test.sh" {
				t.Error("an edit in the copy was recorded as a change")
			}
		}

		// What comes after it is verified again, and a task that only looks is not blamed.
		j.expectOfCalls("3 failed new:twelve", []string{"--prompt", "Go."},
			"echo more > NOTES; verify; edit-replace half.sh '/ 2' '/ 3'")
		j.expectOfCalls("0 skipped", []string{"--prompt", "Go."}, "verify")
		j.sh("echo build >> .gitignore")
		const generate = "mkdir build; sed 's|/ 3|/ 2|' half.sh > build/half.sh; echo '. build/half.sh' > half.sh"
		j.expectOfCalls("3 failed .*", []string{"--prompt", "Go."}, generate, "verify", "rm -r build")
		j.expectOfCalls("0 skipped", []string{"--plan", "--prompt", "Go."}, "verify")
		if runs, _ := j.runs(); runs != "" {
			t.Errorf("in plan mode, the runs were %q", runs)
		}
	})
}
