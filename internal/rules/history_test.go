package rules

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

func TestWhatGitWouldPrintFromItsHistory(t *testing.T) {
	o := newHome(t, ".git/HEAD", "app/secrets/key", "../copy/.git/HEAD")
	set := denying(t, o, "Read(secrets/**)")
	tracked := func() []string { return set.Paths() }
	isDenied := func(path string) bool {
		_, ok := set.files[0].match(set.subjectOf(path))
		return ok
	}
	for line, want := range map[string]bool{
		"sh -c git show HEAD~:app/secrets/key | head":  true,
		"git -C ../copy cat-file -p :app/secrets/key":  true,
		"git -C app/secrets blame HEAD key":            true,
		"git annotate " + o.Project + "/secrets/gone":  true,
		"git log -L1,5:app/secrets/key":                true,
		"git diff A:app B:app":                         true,
		"git grep -ia word HEAD":                       true,
		"git show --text":                              true,
		"git stash show -p -a":                         true,
		"git fast-export --all":                        true,
		"git log -pa -- *.json":                        true,
		"git show HEAD:README HEAD:app":                false,
		"git show --text --stat":                       false,
		"git log -p -Sapple":                           false,
		"git log -a":                                   false,
		"git grep -a word":                             false,
		"git stash -a":                                 false,
		"git blame README":                             false,
		"git diff A B :!app/secrets":                   false,
		"git diff --text A B -- . :(exclude)app/":      false,
		"git -C app diff --text A B -- ../README main": false,
	} {
		shown := History{Project: o.Project, Home: o.Home}.Shown(command(line).Args, o.Project, tracked)
		if got := slices.ContainsFunc(shown, isDenied); got != want {
			t.Errorf("%s shows %q", line, shown)
		}
	}
}

func TestMarksStartAtTheWorkTree(t *testing.T) {
	o := newHome(t)
	o.Open = []string{"yarn.lock", ".env"}
	set := denying(t, o, "Read(~/*/sub/key)", "Read(//**/.env)", "Read(~/.aws)", "Edit(a)")
	const want = "[{/key true} {/**/.env true} {/key/** true} {/**/.env/** true}]"
	if got := fmt.Sprint(set.Marks(filepath.Join(o.Project, "sub"))); got != want {
		t.Errorf("got %s", got)
	}
	marks := set.Marks(o.Project)
	if !slices.Contains(marks, Mark{Pattern: "/yarn.lock"}) || slices.Contains(marks, Mark{Pattern: "/.env"}) {
		t.Errorf("got %v", marks)
	}
}

func TestWhatGitWouldStage(t *testing.T) {
	o := newHome(t, ".git/HEAD", ".husky/hook", "app/main")
	for line, want := range map[string]bool{
		"git add -u":                          true,
		"sh -c git add . && git commit -m x":  true,
		"git -C app add ../.husky":            true,
		"git -C app commit -nam x":            true,
		"git commit -m x .":                   true,
		"git -C app add .":                    false,
		"git add -A -- . :!.husky":            false,
		"git commit --allow-empty -mall":      false,
		"git commit --amend -m fix:it -- app": false,
		"git status":                          false,
	} {
		history := History{Project: o.Project, Home: o.Home}
		if got := history.Stages(command(line).Args, o.Project, o.Project+"/.husky/hook"); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}
