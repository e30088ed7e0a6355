package policy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral"
)

// withHistory makes a project in which each denied file has had two versions. One of them exists no more.
func withHistory(t *testing.T) (home string) {
	home = newHome(t)
	cmd := exec.Command("sh", "-ec", `
		git config --global user.name test; git config --global user.email test@example.org
		git config --global core.excludesFile '~/ignore'; echo '*.bak' > ~/ignore
		mkdir -p ~/.config/git 'my [keys]' app; echo 'mine -diff' > ~/.config/git/attributes
		git init -q; echo .claude > .gitignore
		for n in 1 2; do
			for file in 'my [keys]/a.py' old.pem mine; do echo "SECRET $n" > "$file"; done
			echo "plain $n" > app/main.py; echo "public $n" > public.pem
			touch -t 202001010000 'my [keys]/a.py'; git add .; git commit -qm "version $n"
		done
		rm old.pem; git commit -qam gone; touch notes.bak 'my [keys]/untracked'`)
	cmd.Dir = filepath.Join(home, "project")
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	return home
}

// printed returns all that a program writes, and then its error.
func printed(t *testing.T, a *Authority, source string) string {
	shell := ral.New(ral.Options{World: a.World, Dir: a.Project, Env: a.Env})
	defer shell.Close()
	os.Remove(a.World.TempDir() + "/output")
	unit := ral.Unit{Name: "test.ral", Source: source + " > " + a.World.TempDir() + "/output 2>&1"}
	err := shell.Run(t.Context(), unit).Err
	output, _ := os.ReadFile(a.World.TempDir() + "/output")
	if err != nil {
		return string(output) + "error: " + err.Error()
	}
	return string(output)
}

func TestGitPrintsNoDeniedFileFromItsHistory(t *testing.T) {
	home := withHistory(t)
	const deny = `{"deny": ["Read(my*/**)", "Read(*.pem)", "Read(!public.pem)", "Read(.env)"]}`
	a := open(t, home, "project", withRules(t, home, deny, &user{}))
	check := func(source, want string) {
		t.Helper()
		if got := printed(t, a, source); strings.Contains(got, "SECRET") || !strings.Contains(got, want) {
			t.Errorf("%s printed %s", source, got)
		}
	}
	check("git log -p", "+public 2")
	check("git -C app show 'HEAD~'", "+plain 2")
	check("git grep 2 'HEAD~'", "plain 2")
	check("git archive HEAD app 'my [keys]'", "plain 2")
	check("sh -c 'git clone -q . $TMPDIR/clone; git -C $TMPDIR/clone diff HEAD~2 HEAD~'", "+plain 2")
	check("git blame 'HEAD~' -- old.pem", "excluded by Read(*.pem)")
	check("git log -p --text", "excluded by Read(my*/**)")
	check("git log -p --text -- app", "+plain 2")

	const work = `echo 3 > app/main.py; touch new; git stash -qu; git stash pop -q; git add -A; git commit -qm three
		git rebase -qf HEAD~; git show --name-only --format=%s; git status --short; echo end`
	check("sh -ec '"+work+"'", "three\n\napp/main.py\nnew\nend")

	// A repository's own attributes outrank those that git is given.
	os.WriteFile(a.Project+"/.gitattributes", []byte("*.py text diff=python\n"), 0o644)
	check("git log -p", "excluded by")
	check("git log -p -- . ':!my [keys]'", "+plain 2")
}

func TestAProfileKeepsADeniedFileOutOfGitsOutputToo(t *testing.T) {
	home := withHistory(t)
	const profile = "return [fs: [read: [`absolute /], write: [`project ''], " +
		"deny: [`project 'my [keys]', `project old.pem]]]"
	os.WriteFile(home+"/profile.ral", []byte(profile), 0o644)
	a := open(t, home, "project", Options{Flags: Flags{Restrict: []string{home + "/profile.ral"}}})
	for source, want := range map[string]string{"git log -p": "+plain 2", "git show 'HEAD~:old.pem'": "excluded by"} {
		if got := printed(t, a, source); strings.Contains(got, "SECRET") || !strings.Contains(got, want) {
			t.Errorf("%s printed %s", source, got)
		}
	}
}
