//go:build linux

package conformance

import (
	"os/exec"
	"strings"
	"testing"
)

// onBothBackends runs a test, in parallel, on namespaces and on landlock as this kernel gives them.
func onBothBackends(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	for _, b := range bothLinuxBackends() {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, b)
			f.env = append(f.env, "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0")
			f.asUser(`git config --global protocol.file.allow always`)
			test(f)
		})
	}
}

// needsPrograms skips a test whose programs are missing, unless the whole suite is wanted.
func needsPrograms(t *testing.T, programs ...string) {
	for _, program := range programs {
		_, err := exec.LookPath(program)
		if err != nil && !full {
			t.Skip(err)
		}
		must(t, err)
	}
}

// worksQuietly is works for a script about which the model must be told nothing.
func (f *fixture) worksQuietly(script string) string {
	f.Helper()
	r := f.inside(script)
	if !r.ok() || len(r.Notes) > 0 || strings.Contains(r.output, "error:") {
		f.Fatalf("%s: %v", script, r)
	}
	return strings.TrimSpace(r.output)
}

func TestEverydayGit(t *testing.T) {
	onBothBackends(t, func(f *fixture) {
		f.options.AddDirs = []string{f.home + "/remotes"}
		f.asUser(commit + `; mkdir ~/remotes; git clone -q --bare . ~/remotes/up; git clone -q --bare . ~/remotes/lib
			git remote add origin ~/remotes/up; git config remote.origin.pushurl ~/remotes/up; git fetch -q
			git submodule -q add ~/remotes/lib lib; git submodule -q add ~/remotes/lib later; git commit -qm libs
			git submodule -q deinit later; rm -rf .git/modules/later; git config alias.mine '!echo mine'`)
		f.open()
		for _, step := range [][2]string{
			{`git push -qu origin main:topic`, `git config branch.main.merge | grep -q topic`},
			{`git branch -m trunk`, `git config branch.trunk.remote; not git config branch.main.remote`},
			{`git switch -q --track origin/main && git switch -q trunk`, `git config branch.main.remote`},
			{`git branch -qD main`, `not git config branch.main.remote`},
			{`git submodule -q update --init --recursive`, `test -f later/file; git config submodule.later.url`},
			{`git submodule -q sync && git submodule -q update --remote`, `test -f lib/file`},
			{`git submodule -q deinit lib`, `not test -e lib/.git; not git config submodule.lib.url`},
			{`git submodule -q update --init lib`, `git -C lib status`},
			{`git remote add fork ~/remotes/lib && git remote remove fork`, `not git config remote.fork.url`},
			{`git remote rename origin up`, `git config remote.up.pushurl`},
			{`git config user.name Other && git config pull.rebase true`, `git config user.name | grep -q Other`},
			{`git sparse-checkout set .vscode`, `not test -e src; git config core.sparsecheckout`},
			{`git sparse-checkout disable`, `test -e src/file`},
		} {
			f.worksQuietly(step[0])
			f.asUser(step[1] + `; git mine; not test -e .git/config.lock`)
		}
	})
}

func TestSettingsThatRunAProgramNeverTakeEffect(t *testing.T) {
	onBothBackends(t, func(f *fixture) {
		f.asUser(`git config core.hooksPath /dev/null; git remote add origin /first; git config commit.gpgsign true`)
		f.open()
		f.worksQuietly(`git config user.name Other`)
		before := f.read(f.project + "/.git/config")
		for _, change := range []string{
			"core.fsmonitor x", "core.sshCommand x", "credential.helper x", "alias.st '!x'", "include.path x",
			"filter.lfs.clean x", "filter.other.clean 'git-lfs clean -- %f'", "diff.a.textconv x", "gpg.program x",
			"submodule.a.update '!x'", "remote.a.url ext::x", "remote.origin.url /second", "remote.origin.pushurl /x",
			"remote.origin.mirror true", "remote.origin.uploadpack x", "url./x.insteadOf /first", "pager.log x",
			"lfs.customtransfer.a.path x", "commit.gpgsign false", "--unset core.hooksPath",
			"remote.origin.fetch '+refs/heads/*:refs/heads/*'",
		} {
			r := f.inside("git config " + change)
			if f.read(f.project+"/.git/config") != before || len(r.Notes) == 0 {
				f.Fatalf("git config %s: %v", change, r)
			}
		}
		if f.hasMounts() {
			// The mount has stayed on, so there is no moment at which the user's editor could find such a setting.
			f.works(`git config user.name B && ! (echo '[core] pager = x' >> .git/config) && ! git config core.pager`)
		}
	})
}

func TestHooksRunInALinkedWorkTree(t *testing.T) {
	onBothBackends(t, func(f *fixture) {
		f.asUser(commit + `; git worktree add -q ~/linked
			printf '#!/bin/sh\ntouch hooked' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
		f.dir = f.home + "/linked"
		f.open()
		f.worksQuietly(`git commit -q --allow-empty -m second && test -e hooked && git branch -m renamed`)
	})
}

func TestInstallingLFS(t *testing.T) {
	needsPrograms(t, "git-lfs")
	onBothBackends(t, func(f *fixture) {
		f.open()
		f.worksQuietly(`git lfs install --local`)
		f.asUser(`git config --local filter.lfs.process; grep -q 'git lfs pre-push' .git/hooks/pre-push`)
		installed := f.read(f.project + "/.git/hooks/pre-push")
		f.inside(`sed -i 's/This/$(touch ran)/' .git/hooks/pre-push; echo 'touch ran' >> .git/hooks/post-merge`)
		f.asUser(`not grep -r ran .git/hooks/p*`)
		if f.read(f.project+"/.git/hooks/pre-push") != installed {
			f.Error("the hook has changed")
		}
	})
}

// Husky and its like write the user's hooks again each time that packages are installed.
func TestHooksCanBeInstalledAgainAsTheyWere(t *testing.T) {
	onBothBackends(t, func(f *fixture) {
		const install = `git config core.hooksPath .husky/_; mkdir -p .husky/_
			: > .husky/_/h; rm .husky/_/h; echo mine > .husky/_/h; echo mine > .git/hooks/pre-push`
		f.asUser(install + `; echo mine > .husky/pre-commit; cp /bin/sh node`)
		f.open()
		f.worksQuietly(`./node -ec '` + install + `'`)
		f.inside(`./node -c 'for f in .husky/_/h .husky/pre-commit .git/hooks/pre-push; do
			echo other > $f; done'`)
		f.asUser(`not grep -r other .husky .git/hooks`)
	})
}
