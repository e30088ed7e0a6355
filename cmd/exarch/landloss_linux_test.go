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
		r.user("echo '*.log' > .gitignore; echo 1 > file; " + commitAsUser + "; echo 0 > file; git stash -q; git tag old")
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
