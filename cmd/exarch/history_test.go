package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// With no sandbox, nothing announces what programs do to the repository.
func TestDeletedHistoryCanBeBroughtBack(t *testing.T) {
	u := newUser(t, "")
	u.withModel(obliging)
	sh := func(script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = u.project
		cmd.Env = u.env
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
		return string(output)
	}
	task := func(program string) (warnings string, copies []string) {
		output, _ := u.command("--trust", "--base", "dangerous", "--prompt", program).CombinedOutput()
		copies, _ = filepath.Glob(u.home + "/.local/state/exarch/*/*/*/HEAD")
		return strings.Join(regexp.MustCompile(`warning.*`).FindAllString(string(output), -1), "\n"), copies
	}
	sh(`git init -q; git config user.name a; git config user.email a
		echo 1 > a; git add a; git commit -qm packed; git gc -q
		git checkout -qb side; echo 2 > a; git commit -qam loose`)

	warnings, copies := task("echo 3 > a; git commit -qam more; git gc -q --prune=now")
	if warnings != "" || copies != nil {
		t.Errorf("after a repack: %s %v", warnings, copies)
	}
	before := sh("git log --all --decorate; git status --short")
	warnings, copies = task("rm -rf .git || true; git init -q || true")
	if len(copies) != 1 || !strings.Contains(warnings, filepath.Dir(copies[0])) {
		t.Fatalf("after rm: %s %v", warnings, copies)
	}
	sh("rm -rf ~/.local/state/exarch/history") // the user clears their prompts
	if _, later := task("true"); len(later) != 1 {
		t.Fatalf("a later session left %v", later)
	}
	sh("cp -Rf " + filepath.Dir(copies[0]) + "/. .git")
	after := sh("git fsck --no-progress --no-dangling; git log --all --decorate; git status --short")
	if after != before {
		t.Errorf("got\n%s\nwant\n%s", after, before)
	}
	if _, copies := task("true"); copies != nil {
		t.Errorf("once restored, %v is left", copies)
	}
}
