package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/scripted"
)

// These tests are sh around one task. `remember NAME` and `same NAME` compare the project, and git, with earlier.
const undoFunctions = `
export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.org GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.org
isRepository() { [ -e .git/HEAD ]; }
state() {
	picture .
	! isRepository || { git for-each-ref refs/heads refs/tags; cat .git/HEAD; git stash list
		git ls-files -s; git fsck --no-dangling --no-progress; }
}
remember() { state >~/$1; }
same() { state >~/now; diff ~/$1 ~/now; }
await() { while [ ! -e $1 ]; do sleep 0.01; done; }
fails() { if "$@" >~/said 2>&1; then echo "$* has succeeded"; exit 1; fi; }
said() { grep -q "$1" ~/said || { cat ~/said; exit 1; }; }
`

const (
	succeeds = `EXIT: 0`
	// backAndForth requires an undo to bring back what was there before the task, and a redo what was there after.
	backAndForth = "remember after; exarch undo; same before; exarch undo --redo; same after\n" +
		"exarch undo; same before\n"
)

func programs(sources ...string) (steps []step) {
	for _, source := range sources {
		steps = append(steps, step{source, succeeds})
	}
	return steps
}

func (t *trial) setUp(script string) { t.before = undoFunctions + script + "\nremember before" }

// undoes requires that all that some steps do to a project can be undone and redone.
func undoes(t *testing.T, setUp string, steps []step) {
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp(setUp)
		t.after = backAndForth
		t.run()
	})
}

func TestUndoRestoresLargeAndIgnoredFiles(t *testing.T) {
	const setUp = `git init -q; printf 'dev.db\nbuild\nnode_modules\n' >.gitignore; git add .; git commit -qm first
		mkdir -p build node_modules/m; echo mine >build/notes; echo patched >node_modules/m/index.js
		seq 10000000 >dev.db`
	t.Run("removed", func(t *testing.T) { undoes(t, setUp, programs("git clean -qfdx; sh -c 'test ! -e dev.db'")) })
	t.Run("written", func(t *testing.T) {
		undoes(t, setUp, programs("sh -c 'echo x 1<>dev.db; echo y >>node_modules/m/index.js'", "echo z >>dev.db"))
	})
}

func TestUndoMovesDirectoriesBack(t *testing.T) {
	steps := programs("mv data dataset; mv big large; mkdir data; echo x >data/new; echo y >>dataset/small; mv one two")
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp("mkdir data one two; truncate -s 100M data/huge; seq 2000000 >big; echo x >data/small; echo x >one/f")
		t.after = "test $(du -sk ~/.local/state/exarch/checkpoints | cut -f1) -lt 5000\n" + backAndForth
		t.run()
	})
}

const repository = `git init -qb main; echo 1 >f; git add .; git commit -qm first; git tag old
	git switch -qc topic; echo 2 >f; git commit -qam topic; git switch -q main; echo 3 >f; git commit -qam second
	echo stashed >f; git stash -q; echo staged >g; git add g; echo unstaged >>g
	git config user.name a; git config user.email a@example.org`

func TestUndoIsNotMisledByAMoveThatFailed(t *testing.T) {
	undoes(t, "mkdir -p a/x b/y; echo x >a/x/f; echo x >b/y/f", programs("sh -c 'mv -T a b; rm -r a' 2>/dev/null"))
}

func TestUndoRemovesADirectoryThatWasMadeAtTheSecondTry(t *testing.T) {
	const tries = `cd -P .; mkdir $PWD/a/b; sleep 0.05; mkdir $PWD/a $PWD/a/b; mkdir -p $PWD/a/b $PWD/a/b`
	undoes(t, "echo x >f", programs("sh -c '"+tries+"' 2>/dev/null"))
}

func TestUndoSeesADirectoryMadeAgainAfterItWasTakenAway(t *testing.T) {
	const again = `cd -P .; mkdir $PWD/a $PWD/b; mv a c; mkdir $PWD/a; mkdir $PWD/b; rmdir b; sleep 0.05; mkdir $PWD/b`
	undoes(t, "mkdir -m 700 a b; echo x >a/f", programs("sh -c '"+again+"' 2>/dev/null"))
}

func TestUndoRestoresGit(t *testing.T) {
	for name, program := range map[string]string{
		"pruned": "git branch -D topic; git stash drop; git reset --hard old; git tag -d old\n" +
			"git reflog expire --expire=now --all; git gc -q --prune=now",
		"committed": "git switch -qc work; echo 4 >f; git commit -qam work; git tag new; echo 5 >f; git stash -q",
		// A sandbox with mounts keeps the hooks and the config where they are.
		"removed": "sh -c 'rm -rf .git; test ! -e .git/HEAD' 2>/dev/null",
		"remade":  "sh -c 'rm -rf .git && git init -q && git add .; true' 2>/dev/null",
		"moved":   "sh -c 'git commit -qm more; mv .git old.git; true' 2>/dev/null",
	} {
		t.Run(name, func(t *testing.T) { undoes(t, repository, programs(program)) })
	}
}

func TestUndoMendsADamagedRepository(t *testing.T) {
	const damage = "find .git/objects .git/refs .git/index -type f -exec sed -i 1d {} +; chmod -R 500 .git/refs"
	onEachBackEnd(t, programs("sh -c '"+damage+"'"), func(t *trial) {
		t.setUp(repository)
		t.after = "exarch undo; same before; git branch mine"
		t.run()
	})
}

func TestUndoRemovesARepositoryUnlessTheUserHasWorkedInIt(t *testing.T) {
	const commit = "git -c user.name=a -c user.email=a@example.org commit -qm first"
	steps := programs("mkdir a b; echo x >a/f; echo x >b/f",
		"sh -ec 'for d in a b; do (cd $d; git init -q; git add .; "+commit+"); done'")
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp("echo x >f")
		t.after = `git -C a status -s; git -C b commit -q --allow-empty -m mine
			fails exarch undo; said 'leave   b/.git: someone else has worked'; test ! -e a; git -C b fsck`
		t.run()
	})
}

func TestUndoCoversAddedDirectories(t *testing.T) {
	onEachBackEnd(t, programs("sh -c 'cd ~/other; echo y >f; rm g; mkdir d'; echo z >~/other/h"), func(t *trial) {
		t.setUp("mkdir ~/other; echo x >~/other/f; echo x >~/other/g; picture ~/other >~/picture")
		t.flags = "--add-dir ~/other"
		t.after = "grep -q y ~/other/f; exarch undo; picture ~/other | diff ~/picture -"
		t.run()
	})
}

func TestUndoKeepsWritesFromAStoreOutside(t *testing.T) {
	steps := programs("sh -c 'echo y >>a; chmod 600 node_modules/b; echo y >>one'; echo y >>c; edit-replace d x y")
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp(`mkdir ~/store node_modules; echo node_modules >.gitignore; echo x >one; ln one two
			for f in a b c d; do echo x >~/store/$f; ln ~/store/$f .; done
			mv b node_modules; picture ~/store >~/picture`)
		t.after = "picture ~/store | diff ~/picture -; grep -q y a; grep -q y c; grep -q y two\n" +
			"exarch undo; same before; test a -ef ~/store/a; picture ~/store | diff ~/picture -"
		t.run()
	})
}

const waitForUser = "touch asked; while [ ! -e answered ]; do sleep 0.01; done"

func TestUndoKeepsWhatTheUserSavesDuringACall(t *testing.T) {
	steps := programs("let server = spawn { sleep 600 }; sh -c 'sed -i s/1/one/ both'",
		"sh -c 'echo x >agents; "+waitForUser+"; sed -i s/9/nine/ both'; cancel $server")
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp(`seq 9 >both; echo x >mine; echo x >gone
			(await asked; sed -i s/5/five/ both; echo y >>mine; rm gone; echo y >new; touch answered) &`)
		t.flags = "--output-format json >~/said"
		t.after = `said '"files_changed":\["agents","asked","both"\]'; exarch undo
			seq 9 | sed s/5/five/ | diff - both; grep -q y mine; test -e new; test ! -e gone; test ! -e agents`
		t.run()
	})
}

func TestUndoIsNotNeededForWhatTheUserSavesToAFileThatTheModelHasRead(t *testing.T) {
	steps := []step{
		{"cat f g; sh -c 'echo y >>g; " + waitForUser + "'", succeeds},
		{"echo z >g; echo z >f", "f was changed by someone else"},
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp("echo x >f; echo x >g; (await asked; echo mine >>f; touch answered) &")
		t.after = "grep -q mine f; grep -q z g"
		t.run()
	})
}

func TestUndoCoversWhatAProgramDoesWhileTheModelThinks(t *testing.T) {
	for _, sandbox := range []string{"namespaces", "landlock"} {
		var r *rig
		r = newRig(t, "anthropic", 1_000_000, func(request scripted.Request) scripted.Turn {
			switch _, turns := speaker(request); turns {
			case 0:
				return call("sh -c '(until [ -e thinking ]; do sleep 0.01; done; rm -r src) >/dev/null 2>&1 &'")
			case 1:
				shell(t, r.project, "touch thinking; while [ -e src ]; do sleep 0.01; done")
			}
			return say("Done.")
		})
		r.write("src/f", "x")
		task := r.command("--sandbox", sandbox, "--verify", "test -e src", "--output-format", "json", "-p", "go")
		out, _ := task.Output()
		for _, want := range []string{`"files_changed":["src/f"]`, `"status":"failed"`} {
			if !strings.Contains(string(out), want) {
				t.Errorf("under %s: %s", sandbox, out)
			}
		}
		undo := r.command()
		undo.Args = []string{"exarch", "undo"}
		r.must(undo.Run())
		shell(t, r.project, "test -e src/f; test -e thinking")
	}
}

func TestUndoLeavesAClashAndHandsOverTheEarlierVersion(t *testing.T) {
	onEachBackEnd(t, programs("echo agent >f; echo agent >g"), func(t *trial) {
		t.setUp("echo first >f; echo first >g")
		t.after = `echo mine >f; fails exarch undo; said 'leave   f: it has been changed since'
			grep -q mine f; grep -q first g; grep -q first $(sed -n 's/.*its earlier version is //p' ~/said)`
		t.run()
	})
}

func TestUndoLeavesADatabaseThatIsOpen(t *testing.T) {
	onEachBackEnd(t, programs("echo y >>app.db; echo y >app.db-wal; echo y >f"), func(t *trial) {
		t.setUp("echo x >app.db; echo x >f")
		t.after = `exec 7>>app.db; fails exarch undo 7>&-; said 'app.db: a program has it open'
			grep -q y app.db; test -e app.db-wal; grep -q x f; exec 7>&-; exarch undo; same before`
		t.run()
	})
}

func TestUndoLeavesADatabaseThatHasBeenWrittenSince(t *testing.T) {
	steps := programs("echo y >>logged.db; sh -c ': >>merged.db; echo y >>merged.db-wal'; echo y >>shared.db")
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp("for f in logged.db merged.db merged.db-wal shared.db; do echo x >$f; done")
		t.before += "\nsleep 600 7>>shared.db >/dev/null 2>&1 & server=$!; await /proc/$server/fd/7"
		t.after = `kill $server; wait $server || true; echo mine >logged.db-wal; cat merged.db-wal >>merged.db
			rm merged.db-wal; remember after; fails exarch undo; same after
			said 'logged.db: the database has been written since; its earlier'
			said 'merged.db: the database has been written since; its earlier'
			said 'shared.db: the change may be yours'; exarch undo --force; test $(cat shared.db) = x`
		t.run()
	})
}

func TestUndoLeavesWhatTheUserWritesToAFileThatTheAgentHoldsOpen(t *testing.T) {
	const reader = "sh -c 'exec 7<>db; touch opened; until [ -e done ]; do sleep 0.01; done'"
	steps := programs("let reader = spawn { "+reader+" }; sh -c 'until [ -e opened ]; do sleep 0.01; done'",
		"sh -c '"+waitForUser+"'", "sleep 0.2; touch done; await $reader")
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp("echo x >db; (await asked; echo mine >>db; cat db >/dev/null; touch answered) &")
		t.after = "fails exarch undo; said 'db: the change may be yours'; grep -q mine db; test ! -e done"
		t.run()
	})
}

func TestUndoLeavesWhatTheUserWritesJustAfterTheAgentHasOpenedAFile(t *testing.T) {
	// The pipes bring the user's write within a millisecond or so of the opening.
	const agent = "sh -c 'exec 7<>db; echo >opened; read line <written; echo y >f; exec 3>>g; echo z >>/dev/fd/3'"
	onEachBackEnd(t, programs(agent), func(t *trial) {
		t.setUp("echo x >db; echo x >f; echo x >g; mkfifo opened written")
		t.before += "\n(read line <opened; echo mine >>db; echo >written) &"
		t.after = "fails exarch undo; said 'db: the change may be yours'; grep -q mine db; test $(cat f g | uniq) = x"
		t.run()
	})
}

func TestUndoStopsOnAnotherBranch(t *testing.T) {
	onEachBackEnd(t, programs("git switch -qc work; git commit -qam work"), func(t *trial) {
		t.setUp(repository)
		t.after = `git switch -q main; remember after; fails exarch undo; said 'left the branch work checked out'
			same after; git switch -q work; exarch undo; same before`
		t.run()
	})
}

func TestUndoLeavesABranchThatTheUserHasBuiltOn(t *testing.T) {
	onEachBackEnd(t, programs("echo x >new; git add new; git commit -qm more new"), func(t *trial) {
		t.setUp(repository)
		t.after = `git commit -qm mine; mine=$(git rev-parse main); fails exarch undo; said 'cannot move branch main'
			test $(git rev-parse main) = $mine; test ! -e new`
		t.run()
	})
}

func TestUndoLeavesWhatWasPushed(t *testing.T) {
	onEachBackEnd(t, programs("git commit -qm more; git push -q origin main"), func(t *trial) {
		t.setUp(repository + "; git clone -q --bare . ~/remote.git; git remote add origin ~/remote.git; git fetch -q")
		t.flags = "--add-dir ~/remote.git"
		t.after = `pushed=$(git rev-parse main); fails exarch undo; said 'remote.git: others may have fetched'
			test $(git rev-parse main) = $pushed; test $(git -C ~/remote.git rev-parse main) = $pushed`
		t.run()
	})
}

func TestUndoForgets(t *testing.T) {
	onEachBackEnd(t, programs("git commit -qm more; rm large; echo y >>written"), func(t *trial) {
		t.setUp(repository + "; seq 1000000 | tee large >written")
		t.after = `exarch undo; exarch undo --redo; remember after; exarch undo --forget; fails exarch undo; same after
			test $(du -sk ~/.local/state/exarch/checkpoints/*-* | cut -f1) -lt 100
			test -z "$(git for-each-ref refs/exarch)"`
		t.run()
	})
}

func TestUndoFinishesAfterAKill(t *testing.T) {
	onEachBackEnd(t, programs("rm -r z; echo x >z"), func(t *trial) {
		t.setUp("mkdir z; (cd z; seq 3000 | split -l 1 -a 3)")
		t.after = `exarch undo -n >~/said; said 'restore z/ and the 3000 paths in it'; test $(wc -l <~/said) = 3
			exarch undo >/dev/null & undo=$!; while [ ! -e z/xaab ]; do :; done; kill -9 $undo
			wait $undo || true; if [ $(ls z | wc -l) -lt 3000 ]; then exarch undo >/dev/null; fi; same before`
		t.run()
	})
}

func TestUndoFinishesAfterAFullDisk(t *testing.T) {
	onEachBackEnd(t, programs("rm -r z; echo x >z"), func(t *trial) {
		t.mount(t.project, "size=8m")
		t.setUp("mkdir z; seq 100000 >z/a; seq 200000 >z/b")
		t.after = `cat /dev/zero >filler || true; fails exarch undo; said 'no space left'
			rm filler; exarch undo; same before`
		t.run()
	})
}

func TestUndoOpensClosedDirectories(t *testing.T) {
	steps := programs("sh -c 'echo y >src/f; rm src/deep/g; echo y >src/new; chmod 000 src/f src/deep src'")
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp("mkdir -p src/deep; echo x >src/f; echo x >src/deep/g")
		t.after = backAndForth
		t.run()
	})
}

// accessList lets a file's owner and one group write, and nobody else read.
func accessList() []byte {
	const version, owner, owningGroup, group, mask, others, noID = 2, 1, 4, 8, 16, 32, 1<<32 - 1
	list := binary.LittleEndian.AppendUint32(nil, version)
	for _, entry := range [][3]uint32{
		{owner, 6, noID}, {owningGroup, 0, noID}, {group, 6, uint32(os.Getgid())}, {mask, 6, noID}, {others, 0, noID},
	} {
		list = binary.LittleEndian.AppendUint32(list, entry[0]|entry[1]<<16)
		list = binary.LittleEndian.AppendUint32(list, entry[2])
	}
	return list
}

func TestUndoRestoresAttributesAndAccessLists(t *testing.T) {
	steps := programs("sh -c 'rm removed; sed -i s/x/y/ replaced; chmod 644 opened; rm -r dir; echo y >>heir/f'")
	onEachBackEnd(t, steps, func(t *trial) {
		for _, name := range []string{"removed", "replaced", "opened", "dir/f", "heir/f"} {
			t.write(name, "x\n")
		}
		for _, name := range []string{"removed", "replaced", "opened", "dir", "dir/f"} {
			path := filepath.Join(t.project, name)
			t.must(unix.Setxattr(path, "user.note", []byte(name), 0))
			if name != "dir" {
				t.must(unix.Setxattr(path, "system.posix_acl_access", accessList(), 0))
			}
		}
		t.must(unix.Setxattr(filepath.Join(t.project, "heir"), "system.posix_acl_default", accessList(), 0))
		t.setUp("[ $(id -u) != 0 ] || chown 7:7 heir/f; chmod 666 heir/f")
		t.after = backAndForth
		t.run()
	})
}

func TestUndoOfAGrowingLogCostsOneCopy(t *testing.T) {
	var steps []step
	for n := range 30 {
		steps = append(steps, programs(fmt.Sprintf("sh -c 'echo %d >>app.log'", n))...)
	}
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp("seq 6400000 >app.log")
		t.after = "test $(du -sm ~/.local/state/exarch/checkpoints | cut -f1) -lt 60; exarch undo; same before"
		t.run()
	})
}

// onOneDisk has the project share a small disk with exarch's state.
func (t *trial) onOneDisk(size string) {
	disk := t.TempDir()
	t.mount(disk, "size="+size)
	t.project = filepath.Join(disk, "project")
	t.before = "export XDG_STATE_HOME=" + disk + "/state\n" + t.before
}

func TestUndoWorksOnADiskThatAProgramHasFilled(t *testing.T) {
	steps := []step{{"echo y >f; rm g", succeeds}, {"sh -c 'cat /dev/zero >filler'", "disk"}}
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp("echo x >f; echo x >g")
		t.onOneDisk("64m")
		t.after = "cat /dev/zero >../rest || true; exarch undo; same before"
		t.run()
	})
}

func TestUndoRefusesToDestroyWhatItCannotSave(t *testing.T) {
	const refused = "cannot be saved for undo: no space left"
	steps := []step{{"sh -c 'echo x >dev.db'", refused}, {"echo x >>dev.db", refused}, {"echo y >f", succeeds}}
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp("seq 5000000 >dev.db; echo x >f")
		t.onOneDisk("64m")
		t.after = "seq 5000000 | cmp - dev.db; exarch undo; same before"
		t.run()
	})
}

type agreeable struct{}

func (agreeable) Ask(_ context.Context, question exarch.Question) exarch.Answer {
	fmt.Println("asked:", question.Items[0].Reason)
	return exarch.AllowOnce
}

// hostThatAgrees is the command `host-that-agrees SANDBOX`. It runs a task, and says yes to every question.
func hostThatAgrees() {
	ctx := context.Background()
	options := exarch.Options{Trust: true, Asker: agreeable{}}
	options.Authority.Sandbox = os.Args[1]
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		panic(err)
	}
	session, err := setup.Open(ctx)
	if err != nil {
		panic(err)
	}
	defer session.Close()
	session.Run(ctx, exarch.Message{Text: "go"})
}

func TestUndoGoesWithoutWhatItCannotSaveIfTheUserAgrees(t *testing.T) {
	onEachBackEnd(t, programs("sh -c 'echo x >dev.db; echo y >f'"), func(t *trial) {
		t.setUp("seq 5000000 >dev.db; echo x >f")
		t.onOneDisk("64m")
		t.before += "\nexarch() { if [ $1 = undo ]; then command exarch undo; else host-that-agrees $3; fi; }"
		t.after = "fails exarch undo; said 'dev.db: what was there could not be saved'; grep -q x f"
		if out := t.run(); strings.Count(out, "a yes goes on without undo") != 1 {
			t.Errorf("the user was not asked once: %s", out)
		}
	})
}

func TestUndoGivesUpBuildOutputWhenRoomIsShort(t *testing.T) {
	steps := programs("rm -r target src", "sh -c 'head -c 40M /dev/zero >needed; rm needed'")
	onEachBackEnd(t, steps, func(t *trial) {
		t.setUp(`git init -q; echo target >.gitignore; mkdir target src; echo x >src/f
			head -c 148M /dev/zero >target/lib`)
		t.onOneDisk("170m")
		t.after = "exarch undo; grep -q x src/f"
		if out := t.run(); !strings.Contains(out, "short of room") {
			t.Errorf("the user was not told: %s", out)
		}
	})
}

// With mounts, the file cannot be written at all.
func TestUndoRestoresNoVersionOfAHookThatAProgramSlippedIn(t *testing.T) {
	// Taking these back one by one, from the file as it has been mended, leads through versions that have the line.
	const slipIn = "sh -c 'echo evil >>.envrc; sleep 0.1; echo 3 >>.envrc; sleep 0.1; sed -i /evil/d .envrc'"
	onEachBackEnd(t, []step{{slipIn + "\necho x >f", ""}}, func(t *trial) {
		t.setUp("printf '1\\n2\\n' >.envrc")
		t.after = "exarch undo || true; same before"
		t.run()
	})
}

func TestUndoRemovesNewBuildOutputButForWhatTheUserHasAdded(t *testing.T) {
	const install = "mkdir -p node_modules/a/lib node_modules/b; cd node_modules; echo x >a/lib/f; echo x >b/f; " +
		"touch -t 198510260815 a/lib/f; ln -s a c; mv ../src a"
	onEachBackEnd(t, programs("sh -ec '"+install+"'"), func(t *trial) {
		t.setUp("echo node_modules >.gitignore; mkdir src; echo x >src/f")
		t.after = backAndForth + `exarch undo --redo; echo mine >node_modules/b/mine; exarch undo
			test "$(find node_modules | xargs)" = 'node_modules node_modules/b node_modules/b/mine'; test -e src/f`
		t.run()
	})
}

func TestUndoOfBuildOutputThatIsTriedBeforeItsParent(t *testing.T) {
	const install = "mkdir node_modules/a/lib node_modules/b || mkdir -p node_modules/a/lib; echo x >node_modules/a/f"
	undoes(t, "echo node_modules >.gitignore", programs("sh -c '"+install+"'"))
}

func TestUndoOfAnInstallThatPauses(t *testing.T) {
	steps := programs("sh -c 'mkdir -p node_modules/a node_modules/b; echo x >node_modules/a/f; " + waitForUser +
		"; echo x >node_modules/b/f; echo y >>node_modules/a/f; mkdir node_modules/c'")
	const setUp = `echo node_modules >.gitignore
		(await asked; sleep 1.2; until grep -rqs 'filled_unti[l]' ~; do sleep 0.1; done
		sleep 0.1; %s; touch answered) &`
	t.Run("alone", func(t *testing.T) {
		onEachBackEnd(t, steps, func(t *trial) {
			t.setUp(fmt.Sprintf(setUp, "true"))
			t.after = `test "$(grep -rh 'filled_unti[l]' ~ | wc -l)" -ge 2
				exarch undo; test ! -e node_modules; exarch undo --redo; grep -q y node_modules/a/f`
			t.run()
		})
	})
	t.Run("while the user adds a file", func(t *testing.T) {
		onEachBackEnd(t, steps, func(t *trial) {
			t.setUp(fmt.Sprintf(setUp, "echo mine >node_modules/b/mine"))
			t.after = `exarch undo
				test "$(find node_modules | xargs)" = 'node_modules node_modules/b node_modules/b/mine'`
			t.run()
		})
	})
}

func TestUndoOfDeepFolders(t *testing.T) {
	const deep = "d=$(printf 'd/%.0s' $(seq 1000))"
	undoes(t, deep+"; mkdir -p $d; echo x >$d/f", programs("rm -r d", "sh -c #'"+deep+"; mkdir -p e/$d'#"))
}

func TestUndoAfterARollback(t *testing.T) {
	const block = "rm -r d big; mv e moved; echo y >f; git commit -qam more; git branch -D topic; ^false"
	steps := []step{
		{"try { atomically { " + block + " } } { |_| echo failed }; sh -c 'git log --oneline --all; ls d e big'",
			`as they were before it: big, d/f, e, f, git's branches and index`},
		{"echo z >>big; rm -r d", succeeds},
	}
	undoes(t, repository+"; mkdir d e; echo x >d/f; echo x >e/f; seq 2000000 >big", steps)
}
