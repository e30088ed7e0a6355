package main

import (
	"strings"
	"testing"
)

// keeps checks that dropping a task is refused, and that some things are named.
func (r *copyRig) keeps(id string, names ...string) {
	r.Helper()
	_, stderr := r.exarch(2, "drop", id)
	for _, name := range names {
		if !strings.Contains(stderr, name) {
			r.Fatalf("dropping did not name %q:\n%s", name, stderr)
		}
	}
}

func TestWorkThatDoesNotLandIsNotRemovedUnasked(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user("echo '*.log' > .gitignore; echo 1 > file; " + commitAsUser +
			"; echo 0 > file; git stash -q; git tag old")
		id := r.finished(0, "git checkout -qb idea; echo idea > file; git commit -qam idea; "+
			"git checkout -q --detach main; echo loose > file; git commit -qam loose; git checkout -q main; "+
			"echo older > file; git stash -q; echo newer > file; git stash -q; git tag v1; echo notes > notes.log")
		names := []string{"branch idea", "tag v1", "  stash ", "  commit ", "notes.log"}
		r.keeps(id, names...)
		r.land(0, []string{id}, append(names, "git fetch")...)
		r.keeps(id, names...)

		r.prints("git fetch -q "+r.tree(id)+" idea:refs/heads/idea tag v1; "+
			"for id in $(exarch drop "+id+" 2>&1 | grep -Eo '[0-9a-f]{40}$'); do "+
			"git fetch -q "+r.tree(id)+" $id:refs/heads/from-$id; git show $id:file; done", "newer older loose")
		r.keeps(id, "1 ignored file", "notes.log")
		r.user("echo notes > notes.log")
		r.exarch(0, "drop", id)

		id = r.finished(0, "git checkout -qb topic; echo 2 > file; git commit -qam two; git branch same; "+
			"git update-ref refs/remotes/origin/new $(git commit-tree -m fetched HEAD^{tree})")
		r.land(0, []string{id})
		r.prints("find "+r.tree(id)+" 2>&- || true", "")
		r.exarch(0, "drop", id)
	})
}

func TestALandingDoesNotDiscardUncommittedChangesUnasked(t *testing.T) {
	t.Parallel()
	r := &copyRig{taskRig: newTaskRig(t), sandbox: "namespaces"}
	r.user("seq 9 > file; " + commitAsUser + "; echo mine >> file; echo 1 > draft; echo 2 > junk")
	stashed := r.begin("git stash -qu; sed -i 1s/1/task/ file")
	reverted := r.begin("git checkout .")
	ordinary := r.begin("git stash -q; git stash pop; sed -i 2s/2/task/ file; mv draft final; rm junk")
	r.exarch(0, "wait", stashed, reverted, ordinary)

	r.land(5, []string{stashed}, "lose them in:\n  draft\n  file\n  junk\n")
	r.user("sed -i 5s/5/later/ file")
	r.land(5, []string{reverted}, "lose them in:\n  file\n")
	r.land(0, []string{ordinary}, "  draft (removed)\n  junk (removed)\n  file\n  final\n")
	r.land(0, []string{"--force", reverted}, "are gone")
	r.prints("grep '[a-z]' file", "task later")
}

func TestACacheAmongPackagesIsNoChange(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user("mkdir -p node_modules/old; touch node_modules/old/index.js")
		id := r.finished(0, "for dir in node_modules/.cache/nyc node_modules/.vitest web/node_modules/.vite; do "+
			"mkdir -p $dir; touch $dir/data; done; touch file")
		r.prints("{ exarch diff "+id+"; exarch land "+id+"; } 2>&1 | grep -e node_modules -e Landed | cut -d, -f1 | "+
			"sed 's/.*: //'", "Landed 1 file")
	})
}

func TestTheBaselineDoesNotExcuseATestThatTheTaskBroke(t *testing.T) {
	t.Parallel()
	r := &copyRig{taskRig: newTaskRig(t), sandbox: "namespaces"}
	r.verifyByConfig()
	r.user(checkScript + "echo 1 | tee limit port; echo 'grep -q 1 limit && grep -q 1 port' > tests/limit")
	id := r.finished(3, "echo 2 > limit")
	r.user("echo taken > port")
	r.land(5, []string{id}, "newly failed when the task ended", "  tests/limit")
	r.land(0, []string{"--force", id}, "own verification had failed")
}
