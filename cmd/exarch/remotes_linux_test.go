package main

import (
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// standInGH notes what it was given. It fails while ~/down exists.
const standInGH = `mkdir ~/bin; cat > ~/bin/gh <<'END'
#!/bin/sh
if test -e ~/down; then echo 'the forge is down' >&2; exit 1; fi
printf '%s\n' "$PWD" "$@" > ~/arguments; cat > ~/text; echo https://forge.test/pull/7
END
chmod +x ~/bin/gh
`

// useRemote commits the file a, and pushes it to a server that wants the user's password. It returns that host:port.
func (r *copyRig) useRemote() string {
	env := []string{"GIT_PROJECT_ROOT=" + r.home + "/forge", "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}
	backend := &cgi.Handler{Path: "/usr/bin/git", Args: []string{"http-backend"}, Env: env, Stderr: io.Discard}
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "open-sesame" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, request)
	}))
	r.Cleanup(forge.Close)
	host := forge.Listener.Addr().String()
	r.user("echo 1 > a; " + commitAsUser + `; git clone -q --bare . ~/forge/team/app.git
		echo http://me:open-sesame@` + host + ` > ~/.git-credentials; git config --global credential.helper store
		git remote add origin ` + forge.URL + `/team/app.git; git push -qu origin main`)
	return host
}

func TestCopiesOfAProjectUseItsRemoteAndSign(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.useRemote()
		r.user(`ssh-keygen -qt ed25519 -N '' -f ~/key; git config --global gpg.format ssh
			git config --global user.signingKey ~/key; git config commit.gpgSign true`)
		work := func(branch string) string {
			return "git pull origin main && git branch -m " + branch + " && " +
				"git commit --allow-empty -m x && git push -u origin HEAD"
		}
		r.finished(0, work("task"), "--allow-push", "task")
		r.prints("git config branch.main.merge", "refs/heads/main")
		session := []string{"--trust", "--sandbox", r.sandbox, "--no-verify", "--allow-push", "*"}
		r.exarch(0, append(session, "--worktree", "--prompt", "run: "+inShell(work("tree")))...)
		r.user("cd ~/forge/team/app.git; for b in task tree; do git cat-file commit $b | grep ^gpgsig; done")

		r.exarch(0, append(session, "--prompt", "run: git branch -m here")...)
		r.prints("git status -sb", "## here...origin/main")
		r.exarch(0, "undo")
		r.prints("git status -sb", "## main...origin/main")
	})
}

func TestALandingBecomesAPullRequest(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		host := r.useRemote()
		r.user(standInGH + "git push -q origin main:release; git branch -qu origin/release; " +
			"git commit -q --allow-empty -m 'not pushed'")
		id := r.finished(0, "echo 2 > a", "--offline")
		const title = "--web $(touch ran) `touch ran`"
		land := func(flags, want string) {
			r.Helper()
			said := r.user("PATH=~/bin:$PATH exarch land --pr " + flags + " " + id + " 2>&1 || echo failed")
			if !strings.Contains(said, want) {
				r.Fatalf("landing did not say %q:\n%s", want, said)
			}
		}

		land("--branch release", "needs a new branch")
		r.user("git remote set-url origin http://" + host + "/app.git")
		land("--branch fix", "does not end in OWNER/NAME; land with --branch")
		r.user("git remote set-url origin http://" + host + "/team/app.git")
		r.prints("cat a; touch ~/down", "1")
		land("--branch fix -m '"+title+"'", "the forge is down")
		r.prints("git -C ~/forge/team/app.git show fix:a release:a; git status -sb", "2 1 ## fix...origin/fix")
		r.user("rm ~/down")
		land("", "https://forge.test/pull/7")
		land("", "landed already")

		arguments, _ := os.ReadFile(r.home + "/arguments")
		want := "/\npr\ncreate\n--repo=" + host + "/team/app\n--head=fix\n--title=" + title +
			"\n--body-file=-\n--base=release\n"
		if string(arguments) != want {
			r.Errorf("gh was given:\n%s\nand not:\n%s", arguments, want)
		}
		r.user("exarch report " + id + " | cmp - ~/text; test ! -e ran; exarch audit " + id + " | grep -q pull/7")
	})
}
