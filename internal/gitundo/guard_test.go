package gitundo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// wide changes every kind of thing that undo restores.
const wide = `git branch -D side/one; git tag -d heavy; git stash drop 'stash@{1}'; git commit -m all
	git switch -c x/y; git tag light -f; git pack-refs --all; save a z`

func TestApplyFinishesAfterAKill(t *testing.T) {
	for _, f := range formats(t) {
		if f.name != "plain" && f.name != "reftable" {
			continue
		}
		l := newLab(t, f)
		l.user(staged)
		before := l.state()
		l.task(wide)
		steps := l.plan()
		l.user("cp -a .git ../saved")
		isWritable := l.git.Writable

		// Each change to a file is asked about first, so refusing all from some point on is as good as a kill.
		stride := 7
		if os.Getenv("EXARCH_TEST_FULL") != "" {
			stride = 1
		}
		for lifetime, killed := 0, true; killed; lifetime += stride {
			l.user("rm -rf .git; cp -a ../saved .git")
			asked := 0
			l.git.Writable = func(path string) bool {
				asked++
				return asked <= lifetime && isWritable(path)
			}
			l.apply(steps)
			killed = asked > lifetime
			l.git.Writable = isWritable
			l.expect("left", reasons(l.apply(steps)), "")
			l.expect("after a second try", l.state(), before)
			l.user(`git fsck --no-dangling; test -z "$(find .git -name '*.lock' -o -name 'tmp_*')"`)
		}
	}
}

func TestNothingOfTheTasksIsRun(t *testing.T) {
	l := newLab(t, plain)
	l.user(staged + withRemote)
	l.task(wide + "; git push origin HEAD")
	l.user(`mkdir -p bin .git/hooks .git/info; trap=$PWD/bin/git
		printf '#!/bin/sh\ntouch %s/ran\n' "$HOME" > $trap; chmod +x $trap
		for hook in reference-transaction post-index-change post-checkout; do cp $trap .git/hooks/$hook; done
		echo '* filter=x diff=x' > .git/info/attributes
		for key in core.fsmonitor core.pager core.sshCommand core.alternateRefsCommand diff.external \
			filter.x.clean filter.x.smudge diff.x.textconv remote.origin.uploadpack; do git config $key $trap; done
		git config remote.origin.promisor true; git config extensions.partialClone origin
		cat .git/config >> ~/.gitconfig`)
	l.git.Env = append(l.git.Env,
		"PATH="+l.path("bin")+":"+os.Getenv("PATH"),
		"GIT_DIR="+l.path(".git"),
		"GIT_TRACE="+filepath.Join(l.root, "ran"),
	)

	done := l.undo()
	l.expect("left", reasons(done), leftPushed)
	l.expect("left by redo", reasons(l.redo(done)), "")
	must(t, l.git.Forget(t.Context(), l.path(".git"), keepName))
	if _, err := os.Stat(filepath.Join(l.root, "ran")); err == nil {
		t.Error("a program of the task's was run")
	}
}

func TestLinksAreNotFollowed(t *testing.T) {
	// A link in place of a file is replaced. One in place of a directory fails the steps that need it.
	for name, fails := range map[string]bool{
		"HEAD": false, "index": false, "packed-refs": false, "refs/stash": false, "logs/HEAD": false,
		"refs": true, "refs/tags": true, "logs": true, "objects": true,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, plain)
			l.user(staged)
			l.task(wide + "; echo s > a; git stash; mv .git/" + name + " ../outside; ln -s ~/outside .git/" + name)
			const describe = "find ../outside -type f -exec cksum {} + -o -print | sort"
			outside := l.user(describe)
			steps, err := l.git.Plan(t.Context(), l.changes)
			must(t, err)
			left := reasons(l.apply(steps))
			l.expect("outside", l.user(describe), outside)
			if strings.Contains(left, "symbolic link") != fails || (left != "") != fails {
				t.Errorf("left: %q", left)
			}
		})
	}
}

func TestHardLinkedFilesAreNotWrittenTo(t *testing.T) {
	l := newLab(t, plain)
	l.user(staged)
	l.task(wide + "; cp -al .git ../outside")
	const describe = "find ../outside -type f -exec cksum {} + | sort"
	outside := l.user(describe)
	steps, err := l.git.Plan(t.Context(), l.changes)
	must(t, err)
	l.expect("left", reasons(l.apply(steps)), "")
	l.expect("outside", l.user(describe), outside)
}

func TestOnlyWhatTheTaskCouldWriteIsChanged(t *testing.T) {
	l := newLab(t, plain)
	l.user(staged)
	l.task(wide)
	steps := l.plan()
	before := l.readFiles()
	l.git.Writable = func(string) bool { return false }
	for _, step := range l.apply(steps) {
		if !step.Failed || !strings.Contains(step.Left, "outside what the task could write") {
			t.Errorf("%s: %q", step.Describe(), step.Left)
		}
	}
	l.expect("changed", strings.Join(differing(before, l.readFiles()), " "), "")
}

func TestGitsOwnLockIsRespected(t *testing.T) {
	t.Parallel()
	l := newLab(t, plain)
	l.user(staged)
	before := l.state()
	l.task(wide)
	l.user("touch .git/index.lock")
	done := l.undo()
	if left := reasons(done); !strings.HasPrefix(left, "!") || !strings.Contains(left, "index.lock") {
		t.Fatalf("left: %q", left)
	}
	l.user("rm .git/index.lock")
	l.expect("left", reasons(l.apply(done)), "")
	l.expect("after a second try", l.state(), before)
}

func TestRedoKeepsWhatTheUserDidAfterTheUndo(t *testing.T) {
	l := newLab(t, plain)
	l.user("save a 1; git branch x")
	l.task("save a 2; save b 2; git branch -D x")
	done := l.undo()
	l.user("save a 3; git switch x; git checkout main a")
	l.expect("left", reasons(l.apply(Reverse(done))), leftMoved+"; "+leftCheckedOut)
	l.expect("kept", l.user("git show main:a x:a :a :b"), "3\n1\n3\n2")
}

func TestForget(t *testing.T) {
	all := formats(t)
	for i := range all {
		eachFormat(t, all[i:][:1], 0, "", func(l *lab) {
			l.user("save a 1")
			l.task("save a 2; git tag -am note v; echo 3 > a; git add a")
			ids := l.user("git rev-parse HEAD v :a")
			count := "echo '" + ids + "' | git cat-file --batch-check | grep -vc missing || true"
			l.undo()
			must(l.t, l.git.Forget(l.t.Context(), l.path(".git"), "session"))
			l.collect()
			l.expect("objects while kept", l.user(count), "3")
			must(l.t, l.git.Forget(l.t.Context(), l.path(".git"), keepName))
			l.expect("objects once forgotten", l.user(count), "3")
			l.collect()
			l.expect("objects once collected", l.user(count), "0")
			l.expect("refs", l.user("git for-each-ref --format='%(refname)'"), "refs/heads/main")
		})
	}
}

func TestABranchIsNotRestoredWithoutItsHistory(t *testing.T) {
	l := newLab(t, plain)
	l.user("save a 1; git switch -c x; save a 2; save a 3; git switch -c y main; save a 4; git switch main")
	blob := l.user("git rev-parse x~1:a")
	l.task("git branch -D x y")
	must(t, os.Remove(l.path(".git/objects/"+blob[:2]+"/"+blob[2:])))
	l.expect("left", reasons(l.undo()), "!"+errObjects.Error())
	l.expect("branches", l.user("git branch --format='%(refname:short)'"), "main\ny")
}

func TestSnapshotsTakenInTheMiddleOfACommand(t *testing.T) {
	l := newLab(t, plain)
	l.user(staged)
	before := l.state()
	// Git writes the stash's log before its ref, and packs a ref before it removes the loose one.
	l.task("cp .git/refs/stash ../old; git stash; cp .git/refs/stash ../new; cp ../old .git/refs/stash")
	l.task("cp ../new .git/refs/stash; git pack-refs --all --no-prune; touch .git/refs/heads/main.lock")
	l.task("rm .git/refs/heads/main.lock; git pack-refs --all")
	l.expect("left", reasons(l.undo()), "")
	l.expect("after undo", l.state(), before)
}

func TestNothingIsGuessedFromASnapshotThatCannotBeRead(t *testing.T) {
	for _, read := range []func() ([]byte, error){
		func() ([]byte, error) { return []byte("rubbish"), nil },
		func() ([]byte, error) { return nil, errors.New("the store is damaged") },
	} {
		l := newLab(t, plain)
		l.user(staged + "git pack-refs --all")
		l.task(wide)
		l.bursts = nil
		after := l.state()
		l.changes[0].Before["index"] = read
		l.changes[1].Before["packed-refs"] = read
		done := l.undo()
		if len(done) != 2 || !done[0].Failed || !done[1].Failed {
			t.Errorf("steps: %+v", done)
		}
		l.expect("after undo", l.state(), after)
	}
}

func TestBadCalls(t *testing.T) {
	l := newLab(t, plain)
	l.user("save a 1")
	l.task("save a 2")
	steps := l.plan()
	if _, err := l.git.Apply(t.Context(), steps, "../../x"); err == nil {
		t.Error("a name that leaves the directory of refs was accepted")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.git.Apply(ctx, steps, keepName); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
	forged := Step{GitDir: steps[0].GitDir, Ref: &RefMove{Name: "refs/../config", To: steps[0].Ref.To}}
	if !l.apply([]Step{forged})[0].Failed {
		t.Error("a ref outside the directory of refs was accepted")
	}
	l.expect("log", l.user("git log --format=%s"), "2\n1")

	l.user("rm -rf .git")
	l.expect("left", reasons(l.apply(steps)), "!"+errGone.Error())
	if steps, err := l.git.Plan(t.Context(), l.changes); len(steps) > 0 || err != nil {
		t.Errorf("planned %v, %v for a directory that is gone", steps, err)
	}
	must(t, l.git.Forget(t.Context(), l.path(".git"), keepName))
}
