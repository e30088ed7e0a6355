package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
)

// checkScript is a test runner. Each file in tests/ is a test, which passes if it succeeds as a script.
const checkScript = `mkdir -p tests; cat > check <<'END'
echo "TAP version 13"; n=0; status=0
for test in tests/*; do
	n=$((n+1))
	if sh "$test" >&2; then echo "ok $n - $test"; else echo "not ok $n - $test"; status=1; fi
done
echo "1..$n"; exit $status
END
echo true > tests/first
`

const commitAsUser = "git init -q -b main; git config user.name A; git config user.email a@example.com; " +
	"git add -A; git commit -qm first"

// finished starts a task that runs a script, and waits for it to end with a status.
func (r *copyRig) finished(status int, script string, flags ...string) string {
	r.Helper()
	id := r.begin(script, flags...)
	r.exarch(status, "wait", id)
	return id
}

// land must exit with a status, and say some things.
func (r *copyRig) land(status int, args []string, says ...string) {
	r.Helper()
	stdout, stderr := r.exarch(status, append([]string{"land"}, args...)...)
	for _, text := range says {
		if !strings.Contains(stdout+stderr, text) {
			r.Fatalf("landing did not say %q:\n%s%s", text, stdout, stderr)
		}
	}
}

// prints runs a script of the user's, and compares what it prints, with spaces for line breaks.
func (r *copyRig) prints(script, want string) {
	r.Helper()
	if got := strings.Join(strings.Fields(r.user(script)), " "); got != want {
		r.Fatalf("%s\ngot  %s\nwant %s", script, got, want)
	}
}

func (r *copyRig) verifyByConfig() {
	r.configure(strings.NewReplacer("return [", "return [verify: ['sh check'], "))
}

func TestALandingFollowsRenamesOnBothSides(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user("seq 10 19 > mine; seq 20 29 > theirs; " + commitAsUser)
		id := r.finished(0, "sed -i s/10/task/ mine; mv theirs renamed")
		r.user("git mv mine moved; git commit -qm move; sed -i s/29/user/ theirs")
		r.land(0, []string{"--commit", id})
		r.prints("ls; head -1 moved; tail -1 renamed; git status --short", "moved renamed task user M renamed")
		r.prints("exarch undo >/dev/null 2>&1; ls; head -1 moved; git status --short", "moved theirs 10 M theirs")
	})
}

func TestTasksThatFailOnlyTogetherDoNotBothLand(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.verifyByConfig()
		r.user(checkScript + "echo 1 > limit; seq 9 > notes; " + commitAsUser)
		first := r.begin("echo 2 > limit; sed -i 1s/.*/task/ notes")
		second := r.begin("echo 'grep -q 1 limit' > tests/limit-is-one")
		r.exarch(0, "wait", first, second)
		r.user("echo mine >> notes; echo false > tests/mine")

		r.land(3, []string{first, second},
			"no new failures", "Merged with your own", "new failures:\n  tests/limit-is-one")
		r.prints("cat limit; sed -n '1p;$p' notes; ls tests", "2 task mine first mine")
		r.wantState(second, "done")
		if task := r.wantState(first, "landed"); task.Verification.Status != event.NoNewFailures {
			r.Errorf("it is listed as %+v", task)
		}
		if _, err := os.Lstat(r.tree(first)); err == nil {
			r.Error("its copy is still there")
		}
		r.prints("exarch audit "+first+" | grep -c 'landing of.*landed'", "1")
		r.prints("exarch audit "+second+" | grep -c 'new failures: tests/limit-is-one'", "1")
		r.land(0, []string{first}, "landed already")

		r.exarch(0, "undo")
		r.prints("cat limit; sed -n '1p;$p' notes; exarch diff "+first+" | git apply --check", "1 1 mine")
		r.exarch(0, "undo", "--redo")
		r.prints("cat limit", "2")
		r.exarch(0, "undo")
		r.exarch(2, "drop", first)
		r.land(0, []string{first}, "Landed 2 files")
		r.prints("exarch ps --json | grep -c undone || true", "0")
	})
}

func TestEveryKindOfChangeLandsAndIsUndoneWithoutGit(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		const list = "find . -mindepth 1 -printf '%p %y %m %l\n' -type f -exec cksum {} + | sort"
		const work = `rm -r gone dir file; echo 2 > dir; mkdir -p file new/deep; echo 2 > file/a; chmod +x mode; ` +
			`printf '\0\2' > 'new/deep/a b'; ln -s /etc/passwd link; printf 'a\r\nc' > crlf`
		r.user(`mkdir -p dir/sub gone/too; echo 1 | tee dir/sub/a gone/too/a file mode; printf 'a\r\nb' > crlf`)
		before := r.user(list)
		after := r.user("cp -r . ../by-hand; cd ../by-hand; " + work + "; " + list)
		id := r.finished(0, work)

		patched := r.user("exarch diff " + id + " > ../patch; cp -r . ../patched; cd ../patched; " +
			"git apply --whitespace=nowarn ../patch; rm ../patch; " + list)
		r.land(1, []string{"--commit", id}, "no git repository")
		r.land(0, []string{id}, "not verified")
		landed := r.user(list)
		r.exarch(0, "undo")
		undone := r.user(list)
		r.exarch(0, "undo", "--redo")
		if redone := r.user(list); patched != after || landed != after || undone != before || redone != after {
			r.Fatal(strings.Join([]string{after, patched, landed, redone, "and before", before, undone}, "\n\n"))
		}
	})
}

func TestAConflictIsTheAgentsToResolve(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(`echo 1 | tee text other removed; printf '\0' > binary; ` + commitAsUser)
		id := r.finished(0, `echo task > text; printf '\0task' > binary; echo task > new`)
		r.user(`echo user | tee text other; printf '\0user' > binary; rm removed`)
		r.land(1, []string{id}, "in:\n  binary\n  text\n", "--resolve")

		// The model answers that it is done, and does nothing.
		r.land(1, []string{"--resolve", id}, "not resolved its conflicts in:\n  binary.task-version\n  text\n")
		r.prints("cat text; ls", "user binary other text")
		r.continues(id, "cat other text; test ! -e removed; echo both > text; rm *.task-*", `(?s)user\n<<<.*task\n>>>`)
		r.prints("exarch diff "+id+" | grep '^[-+]'", "--- /dev/null +++ b/new +task --- a/text +++ b/text -user +both")
		r.land(0, []string{id})
		r.prints("cat text other new; ls", "both user task binary new other text")
	})
}

func TestIgnoredFilesNeverLand(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(checkScript + "printf '.env\nnode_modules\n' > .gitignore; echo A=mine > .env; " +
			"echo {} > package.json; mkdir -p node_modules/old; echo 1 > node_modules/old/index.js; " + commitAsUser)
		id := r.finished(0, "echo node_modules > .gitignore; echo A=theirs > .env; mkdir node_modules/new; "+
			`touch node_modules/new/package.json; echo '{"dependencies":{"new":"1"}}' > package.json; `+
			"echo 'ls node_modules/new node_modules/old' > tests/new", "--verify", "sh check")
		patch, note := r.exarch(0, "diff", id)
		if strings.Contains(patch, "A=") || !strings.Contains(note, "  .env\n  node_modules\n") {
			r.Fatal(patch, note)
		}
		r.land(0, []string{id}, "verified with", "  .env\n  node_modules\n", "Install your dependencies again")
		r.prints("cat .env; ls node_modules", "A=mine old")
		r.prints("cat ~/.local/state/exarch/tasks/*/*/landing/ignored/.env", "A=theirs")

		const isUndone = "exarch ps | grep -c 'was undone' || true"
		r.exarch(0, "undo")
		r.prints(isUndone, "1")
		r.land(3, []string{id}, "tests/new", "exarch undo --redo")
		r.keeps(id, "has not landed", ".env")
		r.exarch(0, "undo", "--redo")
		r.prints(isUndone, "0")
	})
}

func TestHiddenFilesNeitherLandNorSeemRemoved(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user("mkdir private; echo 1 | tee private/a file; " + commitAsUser +
			"; echo 'return [fs: [deny: [`project private]]]' > ~/deny.ral")
		id := r.finished(0, "echo task > file", "--restrict", r.home+"/deny.ral")
		r.user("echo user | tee file private/a private/b")
		r.land(1, []string{"--resolve", id}, "not resolved")
		r.continues(id, "echo both > file; echo seen: $(cat private/* 2>&-).", `seen: ?\.`)
		r.land(0, []string{id}, "Landed 1 file")
		r.prints("cat file private/*; find "+r.tree(id)+" 2>&- || true", "both user user")
	})
}

func TestLandingAsks(t *testing.T) {
	t.Parallel()
	r := &copyRig{taskRig: newTaskRig(t), sandbox: "namespaces"}
	r.user(checkScript + "echo 1 > limit; echo 'grep -q 1 limit' > tests/test_limit.sh; " + commitAsUser)
	weakened := r.finished(5, "echo 2 > limit; echo true > tests/test_limit.sh", "--verify", "sh check")
	r.land(5, []string{weakened}, "needs review", "tests/test_limit.sh", "--force")
	r.prints("exarch land "+weakened+" 2>&1 | grep -c '^@@' || true", "0")
	r.land(0, []string{"--force", weakened}, "though it needs review")

	// A sandbox would have undone this, or asked.
	id := r.finished(0, "echo 3 > limit")
	r.must(os.WriteFile(filepath.Join(r.tree(id), ".envrc"), []byte("echo \x1b[8mhidden\x00\n"), 0o644))
	r.land(5, []string{"--force", id}, "runs later", ".envrc", "[8mhidden")
	c := &console{rig: r.rig}
	for answer, status := range []int{5, 0} {
		r.prints("cat limit; ls -A", "2 .git check limit tests")
		c.window(100, 30).start(r.subcommand("land", "--force", id))
		c.await("[8mhidden", "Land it?")
		c.Type([]string{"n\r", "y\r"}[answer])
		if got := c.exit(); got != status {
			t.Fatalf("it exited with %d", got)
		}
	}
	r.exarch(0, "undo")
	r.prints("cat limit; ls -A", "2 .git check limit tests")
}

func TestALandingVerifiesAgainIfTheTreeChanges(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		shared := r.TempDir()
		hold := filepath.Join(shared, "hold")
		r.user(checkScript + "echo 1 > limit; echo 'while [ -e " + hold + " ]; do sleep 0.01; done' > tests/held")
		id := r.finished(0, "echo 2 > limit", "--verify", "sh check", "--add-dir", shared)
		r.must(os.WriteFile(hold, nil, 0o644))
		land := r.subcommand("land", id)
		progress, err := land.StderrPipe()
		r.must(err)
		r.must(land.Start())
		lines := bufio.NewScanner(progress)
		for lines.Scan() && !strings.Contains(lines.Text(), "sh check") {
		}

		r.user("echo 'grep -q 1 limit' > tests/late; rm " + hold)
		rest, _ := io.ReadAll(progress)
		land.Wait()
		if land.ProcessState.ExitCode() != 3 || !strings.Contains(string(rest), "new failures:\n  tests/late") {
			r.Fatalf("%v\n%s", land.ProcessState, rest)
		}
		r.prints("cat limit", "1")
	})
}

func TestACommitHasOnlyTheTasksWork(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user("seq 9 > shared; echo : | tee staged removed lint; echo sh lint > hook; chmod +x hook\n" +
			commitAsUser + `
			ln -s ../../hook .git/hooks/pre-commit
			printf '#!/bin/sh\necho Hooked: yes >> "$1"' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg
			ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "a@example.com $(cat ~/key.pub)" > ~/signers
			git config --global gpg.format ssh; git config --global user.signingKey ~/key
			git config --global commit.gpgSign true; git config gpg.ssh.allowedSignersFile ~/signers
			sed -i 5s/5/staged/ shared; echo 2 > staged; git add -u; echo unstaged >> shared; echo 1 > untracked`)
		hook := "touch ~/escaped || true; sed -i s/task/formatted/ new; git add new"
		id := r.finished(0, "sed -i 1s/1/task/ shared; rm removed; echo task > new; echo '"+hook+"' > lint")
		status := r.user("git status --short")

		r.land(0, []string{id, "--branch", "topic", "-m", "Do it"}, "on topic")
		r.prints("git show --name-status --format='%s %b %G?'; git rev-list --count main",
			"Do it Hooked: yes G M lint A new D removed M shared 1")
		r.prints("git show HEAD:shared :shared | grep '[a-z]'; grep '[a-z]' shared; cat new; ls ~/escaped 2>&- || true",
			"task task staged task staged unstaged formatted")
		r.prints("git fsck --no-dangling; git branch --show-current; git status --short",
			"topic "+strings.Join(strings.Fields(status), " "))
		r.exarch(0, "undo")
		r.prints("git branch; git status --short", "* main "+strings.Join(strings.Fields(status), " "))
	})
}

func TestACommitThatCannotBeMadeChangesNothing(t *testing.T) {
	t.Parallel()
	r := &copyRig{taskRig: newTaskRig(t), sandbox: "namespaces"}
	r.user("echo 1 > file; " + commitAsUser + "; git branch taken; echo 1 | tee untracked mine")
	id := r.finished(0, "echo 2 | tee file untracked")
	r.land(1, []string{id, "--commit"}, "not committed", "  untracked")
	r.user("git add untracked; git commit -qm second")
	r.land(1, []string{id, "--branch", "taken"}, "exists already")
	for hook, says := range map[string]string{"echo not so >&2; exit 1": "not so", "git add -A": `"mine"`} {
		r.user("printf '#!/bin/sh\n" + hook + "' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
		r.land(3, []string{id, "--commit"}, says)
	}
	r.prints("rm .git/hooks/pre-commit; git status --short; git rev-list --count HEAD", "?? mine 2")
	r.land(0, []string{id, "--commit"}, "on main")
	r.prints("git status --short; git rev-list --count HEAD; git reflog | grep -c 'exarch land'", "?? mine 3 1")
}

func TestATasksVerdictIsAboutAllItsWork(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.verifyByConfig()
		r.user(checkScript + "echo 1 > limit; echo 'grep -q 1 limit' > tests/limit; " + commitAsUser)
		id := r.finished(5, "echo 2 > limit; echo true > tests/limit")
		for _, step := range []struct {
			message string
			status  int
		}{
			{"What did you do?", 5},
			{"run: echo more > notes", 5},
			{"run: git checkout tests", 3},
			{"run: echo again > notes", 3},
			{"Is that so?", 3},
			{"run: echo 1 2 > limit", 0},
			{"Thanks.", 0},
		} {
			r.exarch(0, "send", id, step.message)
			r.exarch(step.status, "wait", id)
		}
		if task := r.task(id); task.Verification.Status != event.Passed {
			r.Errorf("it is listed as %+v", task.Verification)
		}
	})
}
