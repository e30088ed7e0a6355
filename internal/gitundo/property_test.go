package gitundo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

// In these commands, N stands for a number that no other command has, and K for a small one that many share.
var (
	// anyCommands may change anything.
	anyCommands = []string{
		"save fK N", "echo N > fK; git add fK", "git rm -f fK", "git commit --amend -m N", "git branch bK",
		"git branch -D bK", "git branch -M bK bK/x", "git switch bK", "git switch -C bK", "git switch --detach",
		"git tag -fam N tK", "git tag -d tK", "echo N > fK; git stash -u", "git stash drop 'stash@{K}'",
		"git stash pop", "git reset --hard HEAD~1", "git reset --soft HEAD~1", "git merge bK", "git rebase bK",
		"git cherry-pick side/one", "git pack-refs --all", "git gc --prune=now",
	}
	// ownCommands change only what is named after the one who runs them, who is WHO.
	ownCommands = []string{
		"git branch -f WHO/K $(git commit-tree -m N main^{tree})", "git branch -D WHO/K", "git tag -fam N WHO-K",
		"git tag -d WHO-K", "echo N > WHO-K; git add WHO-K", "git rm -f WHO-K", "git pack-refs --all",
		"git stash store -m WHO-N $(git commit-tree -p main -p side/one -m N main^{tree})",
		`git stash drop "$(git stash list | grep WHO | cut -d: -f1 | tail -1 | grep . || echo none)"`,
	}
)

func randomScript(random *rand.Rand, commands []string, who string) string {
	var lines []string
	for range 1 + random.IntN(4) {
		// The spaces keep the letters of other words as they are.
		fill := strings.NewReplacer(
			"WHO", who,
			" N", fmt.Sprint(" ", random.Uint32()),
			"-N", fmt.Sprint("-", random.Uint32()),
			"K", fmt.Sprint(random.IntN(3)),
		)
		lines = append(lines, "("+fill.Replace(commands[random.IntN(len(commands))])+") || true")
	}
	return strings.Join(lines, "\n")
}

func eachSeed(t *testing.T, test func(l *lab, random *rand.Rand)) {
	seeds := 5
	if os.Getenv("EXARCH_TEST_FULL") != "" {
		seeds = 30
	}
	all := formats(t)
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			l := newLab(t, all[seed%len(all)])
			l.user(busy)
			test(l, rand.New(rand.NewPCG(uint64(seed), 0)))
		})
	}
}

func TestAnyTaskIsUndoneAndRedone(t *testing.T) {
	eachSeed(t, func(l *lab, random *rand.Rand) {
		l.user(randomScript(random, anyCommands, ""))
		before := l.state()
		for range 5 {
			script := randomScript(random, anyCommands, "")
			l.t.Log(script)
			l.task(script)
		}
		after := l.state()
		done := l.undo()
		l.expect("left by undo", reasons(done), "")
		l.expect("after undo", l.state(), before)
		l.collect()
		l.expect("left by redo", reasons(l.redo(done)), "")
		l.expect("after redo", l.state(), after)
		l.collect()
	})
}

func TestUndoLeavesTheUsersWorkAndNoneOfTheTasks(t *testing.T) {
	eachSeed(t, func(l *lab, random *rand.Rand) {
		// Numbers in the list of stashes shift, so only their order is compared.
		own := func(who string) string {
			const all = "(git show-ref; git ls-files -s; git stash list --format='%H %gs')"
			return l.user(all + " | grep " + who + " || true")
		}
		l.user(randomScript(random, ownCommands, "agent"))
		before := own("agent")
		for range 4 {
			l.task(randomScript(random, ownCommands, "agent"))
			l.user(randomScript(random, ownCommands, "person"))
		}
		users := own("person")
		l.expect("left", reasons(l.undo()), "")
		l.expect("the task's", own("agent"), before)
		l.expect("the user's", own("person"), users)
		l.collect()
	})
}
