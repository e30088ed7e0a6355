package gitundo

import (
	"os"
	"strings"
	"testing"
)

// busy gives a repository branches, tags, stashes and staged work.
const busy = `
	save a a1; save b b1
	git switch -qc side/one; save a a2; save c c1; git switch -q main
	save a a3
	git tag light; git tag -am note heavy side/one
	for n in 1 2 3; do echo $n > b; git stash -qm stash$n; done
`

const staged = busy + "echo staged > b; echo new > n; git add b n\n"

const withRemote = "git init -q --bare $FORMAT ../origin; git remote add origin ../origin; git push -qu origin main\n"

// roundTrips are tasks that are undone and redone whole. A blank line parts two bursts.
var roundTrips = []struct{ name, setUp, task string }{
	{"delete and collect", staged, `git branch -D side/one; git tag -d light heavy; git stash drop 'stash@{1}'
		git reset --hard HEAD~1; git reflog expire --expire-unreachable=now --all; git gc --prune=now`},
	{"commit and amend", staged, "save a x\n\ngit commit --amend -m other; git tag -am new new\n\nsave d y"},
	{"stash", staged, "git stash\n\ngit stash drop 'stash@{3}'\n\ngit stash pop 'stash@{1}'"},
	{"clear the stash", busy, "git pack-refs --all; git stash clear"},
	{"first stash", "save a 1; echo 2 > a; echo u > u", "git stash -u"},
	{"expire the stash", busy, "git reflog expire --expire=now --all"},
	{"rebase", busy, "git switch side/one\n\ngit rebase -X theirs main"},
	{"stopped rebase", busy, "git switch side/one\n\ngit rebase main || true"},
	{"conflict", busy, "git merge side/one || true"},
	{"resolved conflict", busy + "git merge side/one || true", "save a merged"},
	{"new branch", staged, "git switch -c feature/deep/er; save d x"},
	{"detach", busy, "git switch --detach side/one; save d x"},
	{"attach", busy + "git switch --detach; save d lonely", "git switch main"},
	{"first commit", "", "save a 1"},
	{"first commit of staged work", "echo 1 > a; git add a", "git commit -m first\n\nsave a 2"},
	{"orphan", busy, "git switch --orphan empty; git branch -D main"},
	{"packed", busy + "git pack-refs --all", "git tag -f light side/one; git tag -d heavy; git branch z; git gc"},
	{"file and directory", busy, `git branch -m side/one side; git branch -m main main/x
		git rm a; mkdir a; echo 1 > a/b; git add a`},
	{"soft reset", staged, "git reset --soft HEAD~2\n\ngit add -A; save a w"},
	{"flags", busy + "echo i > i; git add -N i; git update-index --skip-worktree a", `git add i
		git update-index --no-skip-worktree a; git update-index --assume-unchanged --chmod=+x b`},
	{"other refs", busy, "git notes add -m note; git symbolic-ref refs/heads/alias refs/heads/main"},
	{"odd names", `n=$(printf 'caf\351'); save "$n
		x" 1; git branch $n`, `git branch -D $(printf 'caf\351'); git rm 'caf*'`},
	{"sparse", "mkdir in out; save in/a 1; save out/b 2; git config core.splitIndex false\n" +
		"git sparse-checkout set --sparse-index in", "save in/a 3; git sparse-checkout disable"},
	{"pull", "save a 1; save a 2\n" + withRemote +
		"git reset --hard HEAD~1; git update-ref -d refs/remotes/origin/main", "git pull --ff-only; save b 1"},
	{"new work tree", busy, "git worktree add -b extra ../extra"},
	{"new repository in its place", staged, "rm -rf .git; git init $FORMAT; save z 1"},
}

// eachFormat runs a test on one format, chosen by a number, or with EXARCH_TEST_FULL on all of them.
func eachFormat(t *testing.T, all []format, number int, name string, test func(l *lab)) {
	if os.Getenv("EXARCH_TEST_FULL") == "" {
		all = all[number%len(all):][:1]
	}
	for _, f := range all {
		t.Run(name+"/"+f.name, func(t *testing.T) {
			t.Parallel()
			test(newLab(t, f))
		})
	}
}

func TestUndoAndRedo(t *testing.T) {
	all := formats(t)
	for i, test := range roundTrips {
		eachFormat(t, all, i, test.name, func(l *lab) {
			l.user(test.setUp)
			before := l.state()
			for script := range strings.SplitSeq(test.task, "\n\n") {
				l.task(script)
			}
			after := l.state()

			steps := l.plan()
			done := l.apply(steps)
			if len(done) == 0 {
				l.t.Fatal("there were no steps")
			}
			l.expect("left by undo", reasons(done), "")
			l.expect("left by a second try", reasons(l.apply(steps)), "")
			l.expect("after undo", l.state(), before)
			l.collect()
			l.expect("left by redo", reasons(l.redo(done)), "")
			l.expect("after redo", l.state(), after)
			l.user("git fsck --strict --no-dangling")
		})
	}
}

// sharing has tasks that meet the user's own work. Scripts are the task's and the user's in turn. Check must print
// want once the task has been undone.
var sharing = []struct {
	name, setUp       string
	scripts           []string
	left, check, want string
}{
	{
		name: "user commits on top", setUp: "save a 1",
		scripts: []string{"save a 2; save t 3; git tag v", "save b 4"},
		left:    leftMoved,
		check:   "git log --format=%s; git tag; git diff --cached --name-only", want: "4 3 2 1",
	},
	{
		name: "user commits in between", setUp: "save a 1",
		scripts: []string{"save a 2", "save b 3", "save a 4"},
		left:    leftMoved,
		check:   "git log --format=%s; git diff --cached --name-only", want: "3 2 1",
	},
	{
		name: "user commits what the task staged", setUp: "save a 1",
		scripts: []string{"echo 2 > a; git add a", "git commit -m 2"},
		check:   "git log --format=%s; git diff --cached --name-only", want: "2 1",
	},
	{
		name: "user's staging outlives a reset and a commit", setUp: "save a 1; echo 2 > a; git add a",
		scripts: []string{"git reset --hard", "save b 3"},
		check:   "git log --format=%s; git show :a", want: "3 1 2",
	},
	{
		name: "user stages", setUp: "save a 1; save b 1",
		scripts: []string{"echo 2 | tee a b; git add a b", "echo 3 | tee b c; git add b c", "echo 4 > c; git add c"},
		left:    leftMoved,
		check:   "git show :a :b :c", want: "1 3 3",
	},
	{
		name: "user stages below a file that the task removed", setUp: "save a 1; save b 1",
		scripts: []string{"git rm a b", "mkdir a; echo 2 > a/x; git add a"},
		left:    leftClash,
		check:   "git ls-files", want: "a/x b",
	},
	{
		name: "user stashes", setUp: busy,
		scripts: []string{"git stash drop 'stash@{1}'; echo t > a; git stash -m task", "echo u > a; git stash -m user"},
		check:   "git stash list --format=%gs | cut -d: -f2", want: "user stash3 stash2 stash1",
	},
	{
		name: "user commits on the task's branch", setUp: "save a 1",
		scripts: []string{"git switch -c work; save a 2", "save b 3"},
		left:    leftMoved + "; " + leftCommitted,
		check:   "git branch --show-current; git log --format=%s; git diff --cached --name-only", want: "work 3 2 1",
	},
	{
		name: "user checks out the task's branch", setUp: "save a 1",
		scripts: []string{"git branch x; git branch y; git branch z", "git switch x; git worktree add ../y y"},
		left:    leftCheckedOut,
		check:   "git branch --format='%(refname:short)'", want: "main x y",
	},
	{
		name: "user removes the branch that HEAD came from", setUp: "save a 1; git branch x",
		scripts: []string{"git switch x", "git branch -D main"},
		left:    leftBranchGone,
		check:   "git branch --show-current", want: "x",
	},
	{
		name: "user takes a name", setUp: "save a 1; git branch x; git branch y/z; git branch w",
		scripts: []string{"git branch -D x y/z w", "git branch x/1; git branch y; git pack-refs --all"},
		left:    leftClash,
		check:   "git branch --format='%(refname:short)'", want: "main w x/1 y",
	},
	{
		name: "task's branch has come and gone", setUp: "save a 1",
		scripts: []string{"git branch x", "", "git branch -D x"},
		check:   "git branch x/y; git reflog x/y | wc -l", want: "1",
	},
	{
		name: "deleted branch has its log", setUp: "save a 1; git branch x; save a 2; git branch -f x",
		scripts: []string{"git branch -D x"},
		check:   "git log -g --format=%s x", want: "2 2 1",
	},
	{
		name: "user collects what the task dropped", setUp: staged,
		scripts: []string{
			"git branch -D side/one; git tag -d heavy light; git stash drop; git reset --hard",
			"git -c gc.reflogExpire=now gc --prune=now",
		},
		left:  "!" + errObjects.Error(),
		check: "git branch --format='%(refname:short)'; git tag; git stash list | wc -l", want: "main light 2",
	},
	{
		name: "task pushes", setUp: "save a 1\n" + withRemote,
		scripts: []string{"save a 2; git push; save a 3"},
		left:    leftPushed,
		check:   "git log --format=%s; git show origin/main:a; git diff --cached --name-only", want: "2 1 2",
	},
	{
		name: "user pushes", setUp: "save a 1\n" + withRemote,
		scripts: []string{"git commit --amend -m 2", "git push -f origin HEAD:other"},
		left:    leftPushed,
		check:   "git log --format=%s", want: "2",
	},
	{
		name: "task pushes its own branch", setUp: "save a 1\n" + withRemote,
		scripts: []string{"git switch -c work; save a 2; git push origin work; git branch -f main work"},
		left:    leftPushed,
		check:   "git log --format=%s; git show work:a origin/work:a; git status --porcelain", want: "1 2 2",
	},
	{
		name: "linked work tree", setUp: "save a 1; git worktree add -b x ../x; cd ../x; echo 2 > a; git add a",
		scripts: []string{"cd ../x; save a 3; git switch -c y; save a 4", "save b 5"},
		check:   "git show :b; cd ../x; git branch --show-current; git log --format=%s; git show :a; git branch -l y",
		want:    "5 x 1 2",
	},
	{
		name: "removed work tree", setUp: "save a 1; git worktree add -b x ../x; cd ../x; echo 2 > a; git add a",
		scripts: []string{"git worktree remove -f ../x; git branch -D x"},
		check:   "cd ../x; git branch --show-current; git status --porcelain; git show :a", want: "x M a 2",
	},
	{
		name:    "submodule",
		setUp:   "git init $FORMAT ../lib; (cd ../lib; save l 1); git submodule add ../lib deps/lib; git commit -m 1",
		scripts: []string{"(cd deps/lib; save l 2); git commit -am 2"},
		check:   "git log --format=%s; git -C deps/lib log --format=%s; git status --porcelain", want: "1 1",
	},
	{
		name: "bare repository", setUp: "save a 1; git clone --bare . ../bare",
		scripts: []string{"git -C ../bare branch -m main other"},
		check:   "git -C ../bare branch --format='%(refname:short)'; git -C ../bare show HEAD:a", want: "main 1",
	},
	{
		name: "shallow clone", setUp: "save a 1; save a 2; git clone --depth 1 file://$PWD ../s",
		scripts: []string{"cd ../s; git remote remove origin; git commit --amend -m 3"},
		check:   "git -C ../s log --format=%s", want: "2",
	},
	{
		name: "partial clone",
		setUp: "save a 1; save a 2; git config uploadpack.allowFilter true\n" +
			"git clone --filter=blob:none file://$PWD ../p; git -C ../p update-ref -d refs/remotes/origin/main",
		scripts: []string{"cd ../p; save a 3; git read-tree --empty"},
		check:   "git -C ../p log --format=%s; git -C ../p ls-files", want: "2 1 a",
	},
	{
		name: "repository of the task's own", setUp: "save a 1",
		scripts: []string{"git init $FORMAT ../own; cd ../own; save a 2"},
		check:   "find ../own -name index | wc -l; grep -r exarch/undo ../own -l | wc -l", want: "1 0",
	},
	{
		name: "no git directory", setUp: staged,
		scripts: []string{"rm -rf .git"},
		check:   "git log --format=%s; git tag; git show :b; git stash list | wc -l",
		want:    "a3 b1 a1 heavy light staged 3",
	},
	{
		name: "damage", setUp: staged + "git pack-refs --all",
		scripts: []string{`for f in .git/HEAD .git/index .git/packed-refs .git/reftable/*.ref; do
			if test -f $f; then echo rubbish > $f; fi; done`},
		check: "git log --format=%s; git tag; git show :b; git stash list | wc -l",
		want:  "a3 b1 a1 heavy light staged 3",
	},
}

func TestUndoKeepsWhatIsTheUsers(t *testing.T) {
	all := formats(t)
	for i, test := range sharing {
		eachFormat(t, all, i, test.name, func(l *lab) {
			l.user(test.setUp)
			for turn, script := range test.scripts {
				if turn%2 == 0 {
					l.task(script)
				} else {
					l.user(script)
				}
			}
			l.expect("left", reasons(l.undo()), test.left)
			l.expect(test.check, strings.Join(strings.Fields(l.user(test.check)), " "), test.want)
			l.collect()
		})
	}
}
