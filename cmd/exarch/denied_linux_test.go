package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
)

// denySecrets writes a restriction that denies a directory and a file in the project, and returns its flag.
func denySecrets(r *rig) []string {
	r.write("../deny.ral", "return [fs: [deny: [`project secrets, `project .env.example]]]")
	return []string{"--restrict", filepath.Join(r.project, "../deny.ral")}
}

// makeSecrets makes them old, which spares a session the wait for the end of the second in which they were written.
const makeSecrets = "mkdir secrets; echo hush > secrets/key; echo A=1 > .env.example; " +
	"touch -d yesterday secrets/key .env.example\n"

func TestATestThatTripsOverADeniedFileIsNotBlamedOnTheTask(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, sandbox string) {
		const readsAll = `sed -i '$i is extra "$(find . -name key -exec cat {} + 2>&1 | grep -c denied)" 0' test.sh`
		j := newJudged(t, sandbox, makeSecrets+tap.project+"\n"+readsAll, tap.command)
		j.expect("5 no_new_failures old:extra fixed:twelve", tap.fix(), denySecrets(j.rig)...)
	})
}

func TestATaskNeitherCommitsNorLandsTheLackOfADeniedFile(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(makeSecrets + "echo 1 > a; " + commitAsUser)
		const work = "echo 2 > a; git commit -qam work; git show --format= --name-status; test ! -e secrets/key"
		id := r.begin(work, denySecrets(r.rig)...)
		r.expect(id, `STDOUT:\nM\ta\nEXIT: 0`)
		r.land(0, []string{id})
		r.prints("git status --porcelain; cat secrets/key", "M a hush")
	})
}

func TestSkippedTestsAreLinkedToAWithheldVariable(t *testing.T) {
	t.Parallel()
	const needsDatabase = `sed -i '$i [ -n "$DATABASE_URL" ] || { n=3; echo "ok 3 - extra # SKIP"; }' test.sh`
	j := newJudged(t, "namespaces", tap.project+"\n"+tap.fix()+"\n"+needsDatabase, tap.command)
	j.variables = []string{"DATABASE_URL=postgres://app:Hw72nqLx0s@localhost/app"}
	j.expect("0 passed doubt", "sh test.sh; echo > notes")
	for _, e := range j.events {
		result, ok := e.Data.(*event.Result)
		if ok && !strings.Contains(result.Text, "without the user's DATABASE_URL") {
			t.Errorf("the model was told:\n%s", result.Text)
		}
	}
}

func TestATaskWhoseCopyLacksSomethingSaysSo(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user("echo data > .gitignore; truncate -s 9G data; echo 'test -e data' > check; " + commitAsUser)
		if r.user("cp --reflink=always data ../clone 2>/dev/null || echo no") == "" {
			r.Skip("a copy lacks nothing where files can be cloned")
		}
		r.verifyByConfig()
		stdout, stderr := r.exarch(3, "wait", r.begin("echo 1 > a"))
		said := stdout + stderr
		if !strings.Contains(said, `lacks "data"`) || strings.Contains(said, "Already failing") {
			r.Error(said)
		}
		if prompt := r.server.Requests()[0].System; !strings.Contains(prompt, `without "data"`) {
			r.Error(prompt)
		}
	})
}

func TestGitWorksBesideADeniedFileInANewWorktree(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(makeSecrets + "echo 1 > a; " + commitAsUser + "; echo unsaid | tee secrets/key secrets/new own.key")
		r.write("../key.ral", "return [fs: [deny: [`absolute '"+r.project+"/own.key']]]")
		flags := append(denySecrets(r.rig), "--restrict", r.project+"/../key.ral")
		flags = append(flags, "--trust", "--sandbox", r.sandbox, "--no-verify", "--worktree")
		r.exarch(0, append(flags, "--prompt", "run: "+inShell("echo 2 > a; git commit -qam work"))...)
		r.prints("git log -1 --all --grep=work --format= --name-status", "M a")

		// Neither the repository nor the worktree has got what was denied.
		r.prints("git cat-file --batch-all-objects --batch | grep -a unsaid || true", "")
		r.prints("cd ~/.local/share/exarch/worktrees; grep -r -e unsaid -e hush . || true", "")
	})
}
