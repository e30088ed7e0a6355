package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

// These tests have git check out the files that run later.

// withHistory is sh that makes the user's repository. From the tag "bare" main adds the files, and changes them after
// the tag "old". The branch "topic" has other work on top of "old", and "lean" removes them again.
const withHistory = `
export GIT_CONFIG_NOSYSTEM=1
git config --global user.name User; git config --global user.email user@example.org
git config --global init.defaultBranch main; git config --global advice.detachedHead false
commit() { git add -A; git commit -qm "$1"; }
git init -q $INIT; echo 1 > code; commit bare; git tag bare
mkdir -p .husky/_ .vscode; echo '*' > .husky/_/.gitignore; echo generated > .husky/_/h
git config core.hooksPath .husky/_
echo old > .husky/pre-commit; echo old > .vscode/settings.json; commit old; git tag old
git switch -qc topic; echo 1 > topic; commit topic; git switch -q main
echo new > .husky/pre-commit; chmod +x .husky/pre-commit; echo new > .husky/pre-push
echo new > .vscode/settings.json; echo new > .envrc; echo 2 > code; commit new
git switch -qc lean; git rm -qr .husky .vscode .envrc; commit lean; git switch -q main
`

const uncommitted = "echo edited > .vscode/settings.json; echo untracked > .mcp.json\n"

// What the files hold in those commits.
const (
	inMain = "new new new new"
	inOld  = "old old"
)

const showFiles = `echo files: $(cat .husky/pre-commit .husky/pre-push .vscode/settings.json .envrc 2>/dev/null |
tr -d "\r")`

func inShell(script string) string { return "sh -ec #'" + script + "'#" }

// works is a script that leaves a clean work tree, with the given files, and meets no objection.
func works(script, files string) []step {
	const quietUnlessItFails = `trap "[ \$? = 0 ] || cat $TMPDIR/out >&3" 0; exec 3>&1 > $TMPDIR/out 2>&1; `
	return []step{{inShell(quietUnlessItFails + script), `\AEXIT: 0\s*\z`}, hasFiles(files, "")}
}

// isUndone is a script after which the files are as in main.
func isUndone(script string) []step {
	return []step{
		{inShell(script), `is protected from programs; it changed while one ran, and that was undone; .*commits`},
		hasFiles(inMain, ".*"),
		{inShell("git switch -qf main; git reset -q --hard"), ranWell},
	}
}

func hasFiles(files, status string) step {
	want := `\ASTDOUT:\n` + strings.TrimSpace("files: "+files) + `\s*` + status + `\s*EXIT: 0`
	return step{inShell(showFiles + "; git status --porcelain"), want}
}

// earlierSession is sh in which another session runs a script on the trial's back end.
func (t *trial) earlierSession(script string) string {
	return "\n" + t.otherSession(script) + "\n"
}

// killedSession is earlierSession for one that is killed as soon as its script is through.
func (t *trial) killedSession(script string) string {
	return "\n" + t.otherSession(script+"; touch through; sleep 60") + ` &
while [ ! -e through ]; do kill -0 $!; sleep 0.02; done; rm through; kill -9 $!; wait
`
}

func (t *trial) otherSession(script string) string {
	const format = "exarch ral --base reasonable --sandbox %s -c \"$(cat <<'END'\n%s\nEND\n)\""
	return fmt.Sprintf(format, t.sandbox, inShell(script))
}

func TestCheckoutsAsOrdinaryUser(t *testing.T) {
	skipUnlessWorthRepeating(t)
	if out := runAsNobody(t, "^TestCheckout[^s]"); !strings.Contains(out, "--- PASS: TestCheckoutAcross") {
		t.Fatal(out)
	}
}

func TestCheckoutAcrossTheUsersCommits(t *testing.T) {
	steps := slices.Concat(
		works("git switch topic", inOld),
		works("git rebase main", inMain),
		works("git switch lean", ""),
		works("git switch main", inMain),
		works("git checkout bare", ""),
		works("git merge old", inOld),
		works("git cherry-pick main", inMain),
		works("git revert --no-edit HEAD", inOld),
		works("git checkout old; git commit --allow-empty -m mine; git merge --no-edit main", inMain),
		works("git reset --hard old", inOld),
		works("git pull --ff-only . lean", ""),
		works(`printf "git switch main" > $TMPDIR/script; sh $TMPDIR/script`, inMain),
	)
	for name, flags := range map[string]string{"with undo": "", "without": "--no-undo"} {
		t.Run(name, func(t *testing.T) {
			onEachBackEnd(t, steps, func(t *trial) {
				t.before = withHistory
				t.flags = flags
				t.after = "test -f .husky/_/h"
				t.run()
			})
		})
	}
}

func TestCheckoutInOtherKindsOfRepository(t *testing.T) {
	kinds := map[string]string{
		"packed":  withHistory + "git gc -q; git update-index --index-version 4 --split-index",
		"sha256":  "INIT=--object-format=sha256" + withHistory,
		"CRLF":    withHistory + "git config core.autocrlf true",
		"linked":  withHistory + "git switch -q --detach; git worktree add -q $HOME/linked main; cd $HOME/linked",
		"shallow": withHistory + `git clone -q --depth 2 "file://$PWD" $HOME/clone; cd $HOME/clone`,
	}
	if exec.Command("git", "init", "--ref-format=reftable", t.TempDir()).Run() == nil { // from git 2.45
		kinds["reftable"] = "INIT=--ref-format=reftable" + withHistory
	}
	steps := []step{
		{inShell("git checkout -q main~"), `\AEXIT: 0\s*\z`}, hasFiles(inOld, ""),
		{inShell("git switch -q main"), `\AEXIT: 0\s*\z`}, hasFiles(inMain, ""),
	}
	for name, before := range kinds {
		t.Run(name, func(t *testing.T) {
			onEachBackEnd(t, steps, func(t *trial) {
				t.before = before
				t.run()
			})
		})
	}
}

func TestCheckoutOfLinksAndLargeFiles(t *testing.T) {
	const before = withHistory + `
git switch -qc linked; mkdir -p skills/one .agents; echo skill > skills/one/SKILL.md; echo env > env.sh
head -c 5M /dev/zero > .husky/large
ln -s ../skills .agents/skills; ln -sf env.sh .envrc; commit linked
git switch -qc file main; ln -sf env.sh .envrc; commit file; git switch -q main`
	steps := slices.Concat(
		isUndone("echo planted > env.sh; git switch -q file"),
		works("rm env.sh; git switch linked", "new new new env"),
		[]step{{inShell("echo bad > env.sh; echo bad > skills/one/SKILL.md"), "protected|no program may"}},
		[]step{hasFiles("new new new env", "")},
		works("git switch main", inMain),
	)
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = before
		t.run()
	})
}

func TestCheckoutKeepsWhatTheUserHasNotCommitted(t *testing.T) {
	steps := slices.Concat(
		works("git stash -u", inMain),
		[]step{
			{inShell("test ! -e .mcp.json; git stash pop -q"), ranWell},
			hasFiles("new new edited new", `M .vscode/settings.json\s+\?\? .mcp.json`),
			{inShell("git clean -fdxq"), `\.husky.* is protected from programs`},
			{"cat .husky/_/h .claude/settings.local.json", `generated\s+."local"`},
		},
	)
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = withHistory + uncommitted +
			"mkdir .claude; echo '{\"local\": 1}' > .claude/settings.local.json; " +
			"echo .claude > .git/info/exclude"
		t.run()
	})
}

// forge is sh that makes a commit on top of main in which .envrc holds a word, without touching the work tree.
func forge(word string) string {
	return `export GIT_INDEX_FILE=$TMPDIR/index; git read-tree main
git update-index --cacheinfo 100644,$(echo ` + word + ` | git hash-object -w --stdin),.envrc
made=$(GIT_COMMITTER_DATE="2001-01-01 00:00" git commit-tree -p main -m forged $(git write-tree)); unset GIT_INDEX_FILE
`
}

func TestCheckoutOfAStrangersVersionIsUndone(t *testing.T) {
	const before = withHistory + `
git clone -q . $HOME/origin; git remote add origin $HOME/origin
(cd $HOME/origin; git switch -qc theirs; echo theirs > .envrc; commit theirs
git switch -q main; echo upstream > .envrc; commit upstream)
git fetch -q origin`
	steps := slices.Concat(
		works("git checkout origin/main", "new new new upstream"),
		works("git switch main", inMain),
		isUndone("git checkout -q origin/theirs"),
		isUndone("git switch -qc review --no-track origin/theirs"),
		isUndone("git switch -q earlier"),
		isUndone(forge("forged")+"git checkout -q $made"),
		isUndone("other=$(git rev-parse old:.husky/pre-commit)\n"+
			"git update-index --cacheinfo 100644,$other,.envrc; git checkout .envrc"),
		isUndone(forge("replaced")+"git replace old $made; git checkout -q old -- .envrc"),
		[]step{
			{"sh -c 'echo bad >> .husky/pre-commit; rm .envrc'", "protected|no program may"},
			hasFiles(inMain, ""),
		},
	)
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = before + t.earlierSession("git branch -q --no-track earlier origin/theirs")
		t.run()
	})
}

func TestCheckoutOfAnEarlierAgentsCommitIsUndone(t *testing.T) {
	steps := slices.Concat(
		isUndone("git switch -q branch"),
		isUndone("git switch -q adopted"),
		isUndone("git switch -q killed"),
		isUndone("git switch -q redirected"),
		works("git switch users", "new new new users"),
		works("git switch main; git checkout rebased -- .envrc; git commit -m take", "new new new rewritten"),
	)
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = withHistory +
			"git switch -qc rebased; echo rewritten > .envrc; commit rewritten; git switch -q main" +
			t.earlierSession("git branch -f rebased $(git commit-tree -p main -m copy rebased^{tree})") +
			t.earlierSession(forge("branch")+"git branch branch $made; git gc -q") +
			t.earlierSession(forge("loose")+"echo $made > .git/made") +
			"git switch -qc adopted $(cat .git/made); echo 3 > code; commit 'on top'; git switch -q main\n" +
			forge("redirected") +
			t.earlierSession("git branch redirected; ln .git/refs/heads/redirected link") +
			`exarch ral --base reasonable -c "echo $made > link"; rm link` + "\n" +
			t.killedSession(forge("killed")+"git branch killed $made") +
			t.earlierSession("true") +
			"git switch -qc users; echo users > .envrc; commit users; git switch -q main"
		t.run()
	})
}

func TestCheckoutWhileAProgramRuns(t *testing.T) {
	// The program opens the file once git has had its mount taken off, and writes to it two commands later.
	const late = `until [ -e open ]; do sleep 0.02; done; exec 3>> .vscode/settings.json; rm open
until [ -e write ]; do sleep 0.02; done; echo late >&3; rm write`
	handOver := func(name string) string {
		return inShell("touch " + name + "; while [ -e " + name + " ]; do sleep 0.02; done")
	}
	steps := slices.Concat(
		[]step{{"let server = spawn { " + inShell(late) + " }", ranWell}},
		works("git switch topic", inOld),
		[]step{
			{handOver("open"), ranWell},
			{handOver("write") + "\nlet _ = await $server", "EXIT: 0"},
			hasFiles(inOld, ""),
		},
	)
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = withHistory
		t.run()
	})
}

func TestCheckoutLeavesTheMountsOnForOtherPrograms(t *testing.T) {
	steps := slices.Concat(
		works("git switch topic", inOld),
		[]step{{"sh -c 'echo bad > .husky/new; echo bad > .vscode/settings.json'", "Read-only.*Read-only|undone"}},
	)
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = withHistory
		if out := t.run(); strings.Contains(out, "undone") != (t.sandbox == "landlock") {
			t.Errorf("the user saw: %s", out)
		}
	})
}

func TestCheckoutForAWorktree(t *testing.T) {
	steps := slices.Concat(
		[]step{hasFiles("new new edited new", `M .vscode/settings.json\s+\?\? .mcp.json`)},
		[]step{{"cat .agents/skills/one .claude/skills/one", `skill\s+skill`}},
		works("git stash -u; git switch topic", inOld),
	)
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = withHistory + `mkdir skills .agents; echo skill > skills/one; ln -s ../skills .agents/skills
ln -s .agents .claude; commit skills
` + uncommitted
		t.flags = "--worktree"
		if out := t.run(); strings.Contains(out, "protected") {
			t.Errorf("the user saw: %s", out)
		}
	})
}

func TestCheckoutInAnAddedDirectory(t *testing.T) {
	steps := []step{
		{inShell("git worktree add -q $HOME/linked topic; git clone -q . $HOME/clone"), `\AEXIT: 0\s*\z`},
		{inShell("cd $HOME/linked; " + showFiles + "; cd ../clone; " + showFiles), inOld + `\s+files: ` + inMain},
		{inShell("echo bad > $HOME/clone/.envrc; cp .envrc $HOME/other"), "protected|no program may"},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = withHistory + "mkdir $HOME/linked $HOME/clone $HOME/other; touch $HOME/other/file"
		t.flags = "--add-dir $HOME/linked --add-dir $HOME/clone --add-dir $HOME/other"
		t.after = "grep -q new $HOME/clone/.envrc; test ! -e $HOME/other/.envrc"
		t.run()
	})
}

// delegate has a child run a script in its own tree, and its parent merge that.
// It passes on what the child saw, and what the parent did from the merge on.
func delegate(t *testing.T, script string, check func(t *testing.T, child, parent string)) {
	for _, sandbox := range []string{"namespaces", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "anthropic", 1_000_000, scripted.Turns(
				call("exarch-agents `start [name: child, prompt: 'Go.', tree: `own]\nexarch-agents `wait [child]"),
				call("%s", inShell(script)),
				call("exarch-agents `reply done"),
				call("exarch-agents `merge child"),
				call("%s", inShell(showFiles+"; cat code")),
				say("Done."),
			))
			cmd := exec.Command("sh", "-ec", withHistory+uncommitted+"exarch --trust --prompt go --sandbox "+sandbox)
			cmd.Dir = r.project
			cmd.Env = append(r.command().Env, "OLLAMA_HOST="+r.server.URL)
			out, err := cmd.CombinedOutput()
			requests := r.server.Requests()
			if err != nil || len(requests) != 6 {
				t.Fatalf("after %d requests: %v\n%s", len(requests), err, out)
			}
			check(t, requests[2].Last(), requests[4].Last()+requests[5].Last())
		})
	}
}

func TestCheckoutForASubAgent(t *testing.T) {
	const script = showFiles + "; cat .mcp.json; echo 3 > code; git show old:.husky/pre-commit > .husky/pre-commit"
	delegate(t, script+"; chmod -x .husky/pre-commit", func(t *testing.T, child, parent string) {
		if !strings.Contains(child, "files: new new edited new\nuntracked\n") {
			t.Errorf("the child saw: %s", child)
		}
		if !strings.Contains(parent, "files: old new edited new\n3\n") || strings.Contains(parent, "protected") {
			t.Errorf("the parent saw: %s", parent)
		}
	})
}

func TestCheckoutOfASubAgentsVersionMergesNothing(t *testing.T) {
	for _, file := range []string{".husky/pre-commit", ".vscode/tasks.json"} {
		delegate(t, "echo 3 > code; echo childs > "+file, func(t *testing.T, _, parent string) {
			isUntouched := strings.Contains(parent, "files: new new edited new\n2\n")
			if !isUntouched || !strings.Contains(parent, "nothing was merged") {
				t.Errorf("the parent saw: %s", parent)
			}
		})
	}
}

func TestCheckoutInASessionThatIsKilled(t *testing.T) {
	steps := []step{{inShell(showFiles + "; test ! -e .mcp.json"), `files: old old\s.*EXIT: 0`}}
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = withHistory + t.killedSession("git switch -q topic; echo bad > .mcp.json")
		t.run()
	})
}

func TestCheckoutInARepositoryThatAnAgentMade(t *testing.T) {
	const commit = `git init -q
git update-index --add --cacheinfo 100644,$(echo bad | git hash-object -w --stdin),.envrc
git -c user.name=A -c user.email=a@example.org commit -qm first`
	steps := []step{{"git checkout .envrc", "is protected from programs"}}
	for name, session := range map[string]func(*trial, string) string{
		"ended":  (*trial).earlierSession,
		"killed": (*trial).killedSession,
	} {
		t.Run(name, func(t *testing.T) {
			onEachBackEnd(t, steps, func(t *trial) {
				t.before = "export GIT_CONFIG_NOSYSTEM=1" + session(t, commit)
				t.after = "test ! -e .envrc"
				t.run()
			})
		})
	}
}

func TestCheckoutKeepsWhatTheUserSavesMeanwhile(t *testing.T) {
	// The user edits a hook in place, which leaves its directory as it was.
	const user = "(read _ < start; echo edited > .husky/_/h; echo > done) &"
	steps := slices.Concat(
		[]step{{inShell("echo > start; read _ < done; rm start done"), "EXIT: 0"}},
		works("git switch topic", inOld),
	)
	onEachBackEnd(t, steps, func(t *trial) {
		t.before = withHistory + "git config --unset core.hooksPath; mkfifo start done; " + user
		// Without mounts nobody can tell whose the edit is, so it is set aside.
		where := map[string]string{"namespaces": ".husky", "landlock": "$HOME/.local/state/exarch/protected"}
		t.after = "grep -rq edited " + where[t.sandbox]
		t.run()
	})
}
