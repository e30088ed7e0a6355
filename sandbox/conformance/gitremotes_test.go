//go:build linux

package conformance

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
	"github.com/exarch-go/exarch/scripted"
)

// withEachForge runs a test over https and over ssh, on both back ends.
func withEachForge(t *testing.T, test func(g *forge)) {
	t.Parallel()
	for _, scheme := range []string{"https", "ssh"} {
		t.Run(scheme, func(t *testing.T) {
			if scheme == "ssh" && !full {
				t.Skip("set EXARCH_TEST_FULL=1 to start sshd")
			}
			onBothBackends(t, func(f *fixture) { test(newForge(f, scheme)) })
		})
	}
}

const (
	// theirCommit is a colleague's push.
	theirCommit = `git clone -q $FORGE/app.git $OUT/theirs
		(cd $OUT/theirs; echo theirs > theirs; git add .; git commit -qm theirs; git push -q); rm -rf $OUT/theirs; `
	empty = `git commit -q --allow-empty `
)

func TestRealFetching(t *testing.T) {
	withEachForge(t, func(g *forge) {
		g.write(g.project+"/.gitmodules", "[submodule \"lib\"]\npath = lib\nurl = ../lib.git\n")
		g.asUser(`git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git add .gitmodules
			git commit -qm lib; ` + theirCommit + `git config --global url.$BASE/.insteadOf short:
			git config credential.helper '!touch $OUT/ran'; git config core.sshCommand 'touch $OUT/ran'`)
		g.store("app", "lib")
		if g.base != g.web.URL {
			g.moveKeyToAgent()
		}
		g.open()
		g.unasked(`git pull -q --no-rebase --no-edit && git submodule -q update --init`)
		g.unasked(`git -c protocol.version=0 ls-remote short:app.git | grep -q refs/heads/main`)
		g.unasked(`git remote -v | grep -qF $BASE/app.git`)
		g.asUser(`test -f theirs; test -f lib/file; not test -e $OUT/ran; not grep -r exarch.invalid .git
			git log -1 | grep -qF "of $BASE/app"; test "$(git -C lib remote get-url origin)" = $BASE/lib.git`)
	})
}

func TestRealPushing(t *testing.T) {
	withEachForge(t, func(g *forge) {
		g.options.AllowPush = []string{"agent/*"}
		g.open()
		before := g.refs()
		r := g.asks(world.No, empty+`-m 'Mend the parser' && git push`,
			"push refs/heads/main", "/app.git", "adds 1 commit", "Mend the parser")
		if g.refs() != before || !strings.Contains(r.output, "rejected") || len(r.Notes) != 1 {
			g.Fatalf("after a no: %v", r)
		}
		g.asks(world.Session, `git push`, "Mend the parser")
		g.asUser(`test $(git rev-parse HEAD) = $(git -C $FORGE/app.git rev-parse main)`)

		g.unasked(`git push && git push --dry-run origin HEAD:other`)

		// The pack is over the size up to which git sends it in one piece.
		g.unasked(`git switch -qc agent/x && head -c 1500000 /dev/urandom > big && git add big && git commit -qm big &&
			git push -qu origin agent/x && ` + empty + `-m more && git push -q`)
		g.asUser(`git -C $FORGE/app.git cat-file -e agent/x:big; git config branch.agent/x.remote`)

		before = g.refs()
		g.asks(world.No, empty+`-m next && git push origin agent/x agent/x:main`, "refs/heads/main", "adds 3 commits")
		g.asks(world.No, `git tag -am one agent/tag && git push origin agent/tag`, "refs/tags/agent/tag", "next")
		g.asks(world.No, `git push -o merge`, "with the option merge")
		g.asks(world.No, `git push origin :agent/x`, "a deletion", "loses 2 commits")
		g.asks(world.No, `git reset -q --hard main && `+empty+`-m other && git push -f`, "forced", "loses 2 commits")

		// The remote's commit is made to look like an ancestor. Git believes each of these.
		const forge = `old=$(git rev-parse origin/agent/x); `
		g.asks(world.No, forge+`git replace --graft HEAD $old && git push`, "a forced push")
		g.asks(world.No, forge+`git replace -d HEAD; mkdir -p .git/info
			echo $(git rev-parse HEAD) $old > .git/info/grafts; git push`, "a forced push")
		g.asks(world.No, forge+`rm .git/info/grafts; file() { echo .git/objects/$(echo $1 | sed 's,..,&/,'); }
			middle=$(git rev-parse HEAD); `+empty+`-m top; cp $(file $middle) $TMPDIR/true
			cp -f $(file $(git commit-tree -p $old -m false HEAD^{tree})) $(file $middle)
			git push; status=$?; cp -f $TMPDIR/true $(file $middle); exit $status`, "a forced push")
		if g.refs() != before {
			g.Fatal("a ref has moved")
		}

		g.asks(world.Once, `git push -f`, "a forced push")
		g.asks(world.Once, `git push origin :agent/x`, "a deletion")
		g.asUser(`not git -C $FORGE/app.git rev-parse -q --verify agent/x`)

		child, err := g.authority.World.Under("a child", grant.Spec{MCP: &grant.NameSpec{}}, "")
		must(g, err)
		if r := g.runIn(g.Context(), child, "git", "push"); r.ok() || !strings.Contains(r.output, "a child") {
			g.Errorf("under a layer that does not pass pushing on: %v", r)
		}
	})
}

func TestRealCredentialsServeNothingElse(t *testing.T) {
	withEachForge(t, func(g *forge) {
		g.serve("PORT", "tcp", "127.0.0.1:0")
		g.store("app", "renamed", "away", "parrot")
		g.open()
		g.refuses(`cat ~/.git-credentials || cat ~/.ssh/forge`, "denied")
		g.unasked(`GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git fetch; env`)
		g.refuses(`echo url=$WEB | GIT_TERMINAL_PROMPT=0 git credential fill`, "could not read")

		for _, script := range []string{
			`git ls-remote $BASE/private.git`,
			`git ls-remote $BASE/app.git/../private.git`,
			`git remote add other $BASE/private.git; git fetch other`,
			`git config -f .gitmodules submodule.p.url $BASE/lib.git; git clone $BASE/lib.git p`,
		} {
			g.refuses("export GIT_TERMINAL_PROMPT=0 GIT_SSH=false; "+script, "the user's credentials")
		}
		if g.base != g.web.URL {
			g.refuses(`export GIT_SSH=false; git fetch --upload-pack="touch $OUT/ran; git-upload-pack"`, "git's own")
			g.refuses(`export GIT_SSH=false; eval $GIT_SSH_COMMAND forge "'touch $OUT/ran'"`, "only git's own")
			g.unasked(`GIT_SSH_COMMAND="$GIT_SSH_COMMAND -o ProxyCommand='touch $OUT/ran'" git fetch`)
			g.asUser(`not test -e $OUT/ran; : > ~/.ssh/known_hosts`)
			g.refuses(`git fetch`, "accept the host's key")
			return
		}

		g.unasked(`git ls-remote $BASE/renamed.git`)
		g.refuses(`git ls-remote $BASE/away.git`, "credentials do not follow")
		g.refuses(`git ls-remote $BASE/parrot.git`, "you sent")
		// This stands in for git's transport, and so has the address at which the broker serves the repository.
		g.write(g.project+"/own/.gits-own/git-remote-https", `#!/bin/sh
			for path in ../private.git/HEAD %2e%2e/private.git/HEAD config info/refs?service=other; do
				curl -si --path-as-is $2/$path
			done
			curl -si -X DELETE $2/HEAD; curl -si -d 0000 $2/git-receive-pack; curl -si $2/HEAD`)
		output := g.unasked(`chmod +x own/.gits-own/*; helper=$GIT_EXEC_PATH/git-remote-https
			GIT_EXEC_PATH=$PWD/own $helper origin $BASE/app.git`)
		if strings.Count(output, " 403 Forbidden") != 6 || !strings.Contains(output, "ref: refs/heads/main") {
			g.Errorf("the broker answered:\n%s", output)
		}
		g.tokenWentOnlyTo("GET /app.git/info/refs", "POST /app.git/git-upload-pack", "GET /app.git/HEAD",
			"GET /renamed.git/", "GET /away.git/", "GET /parrot.git/")
		if g.visits.Load() > 0 {
			g.Error("another server was contacted")
		}

		g.asks(world.Project, `git fetch other`, "fetch "+g.base+"/private.git")
		g.unasked(`git fetch other`)
		g.asUser(`echo $WEB | sed s,//,//me:expired@, > ~/.git-credentials`)
		g.asks(world.Once, `git remote add lib $BASE/lib.git; ! git fetch lib 2> said && grep renew said`, "lib.git")
	})
}

func TestRealLargeFiles(t *testing.T) {
	needsPrograms(t, "git-lfs")
	withEachForge(t, func(g *forge) {
		g.options.AllowPush = []string{"agent/*"}
		g.open()
		g.unasked(`git lfs install --local && git lfs track '*.bin' &&
			echo large > a.bin && git add -A && git commit -qm a`)
		g.asks(world.No, `git push`, "refs/heads/main", "uploads 1 large file")
		if len(g.files) > 0 {
			g.Fatal("a file was uploaded after a no")
		}
		g.asUser(`rm ~/.netrc`) // of which the trace would complain
		g.unasked(`export GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1; git push origin HEAD:agent/x &&
			rm -r a.bin .git/lfs/objects && git checkout a.bin && rm -r .git/lfs/objects && git lfs fetch`)
		g.asUser(`grep -qx large a.bin; grep -rqx large .git/lfs/objects; not grep -r exarch.invalid .git/config`)
		g.refuses(`git lfs lock a.bin`, "only to fetch and push")
	})
}

func TestTokensInGitsConfig(t *testing.T) {
	header := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+secret))
	onBothBackends(t, func(f *fixture) {
		g := newForge(f, "https")
		g.asUser(fmt.Sprintf(`git config --global --unset credential.helper; git config --global include.path more
			git config -f ~/more http.$BASE/lib.git.extraHeader '%s'; git config -f ~/more alias.mine '!echo "mine"'
			git config --global url.$(cat ~/.git-credentials)/app.insteadOf $BASE/app`, header))
		g.store("app", "lib")
		g.open()
		g.unasked(`git fetch && git ls-remote $BASE/lib.git && git mine && ` + empty + `-m mine`)
		g.refuses(`cat ~/.gitconfig || cat ~/more`, "denied")
		output := g.unasked(`git config --list; git remote -v`)
		if strings.Contains(output, header) {
			g.Error("the header can be read")
		}
	})
}

// Each step is a session of the real binary.
func TestRealTrustStoresTheRemotes(t *testing.T) {
	onBothBackends(t, func(f *fixture) {
		// Being able to reach the host gives no credentials.
		allowHost := "--allow-host=" + newForge(f, "https").web.Listener.Addr().String()
		session := func(script string, flags ...string) (told string) {
			call := scripted.Ral("sh -c '" + script + "'")
			turns := []scripted.Turn{{Calls: []scripted.Call{call}}, {Text: "done"}}
			_, output, model := f.task(turns, append(flags, "--yes", allowHost)...)
			if len(model.Requests()) != 2 {
				f.Fatal(output)
			}
			return string(model.Requests()[1].Body)
		}
		const token = "q7Zx9Lm2Vb8Nc4Kd1Rt6"
		const try = `for name in app lib private; do git ls-remote $BASE/$name.git >&2 && echo $name; done > reached`
		reaches := func(want string, flags ...string) {
			f.Helper()
			session(try, flags...)
			if got := strings.Join(strings.Fields(f.read(f.project+"/reached")), " "); got != want {
				f.Fatalf("with %q, the agent reached %q, and not %q", flags, got, want)
			}
		}

		f.asUser(`git config -f .gitmodules submodule.lib.url ../lib.git; git add .; git commit -qm lib
			git config remote.origin.url $(cat ~/.git-credentials)/app.git
			git config http.https://elsewhere.test/.extraHeader 'Private: ` + token + `'`)
		told := session(`cat .git/config; git remote add other $BASE/private.git; `+empty+`-m x; git push origin @:a`,
			"--trust", "--allow-push", "a")
		if strings.Contains(told, token) || !strings.Contains(told, "elsewhere.test") {
			f.Error("the model was shown the token in git's config")
		}
		f.asUser(`git -C $FORGE/app.git rev-parse a; git config remote.other.url`)
		reaches("app lib", "--trust")
		session(`git config -f .gitmodules submodule.p.url ../private.git; git commit -qam p`, "--trust")
		reaches("app", "--trust")

		f.asUser(`exarch trust --full | grep -qF $BASE/app.git; not grep -r ` + secret + ` ~/.local/state/exarch/trust
			git remote add lib $BASE/lib.git`)
		reaches("app")
		f.asUser(`exarch trust --full`)
		reaches("app lib")
		reaches("", "--offline")
	})
}

func TestRealSigning(t *testing.T) {
	t.Parallel()
	setUp := map[string]string{
		"ssh-keygen": `ssh-keygen -qt ed25519 -N '' -f ~/.ssh/signing
			echo "* $(cat ~/.ssh/signing.pub)" > ~/.ssh/signers
			git config -f ~/work gpg.format ssh; git config -f ~/work user.signingKey '~/.ssh/signing'
			git config -f ~/work gpg.ssh.allowedSignersFile '~/.ssh/signers'`,
		"gpg": `gpg -q --batch --passphrase '' --quick-generate-key 'Test <test@example.org>' ed25519`,
	}
	for program, script := range setUp {
		t.Run(program, func(t *testing.T) {
			needsPrograms(t, program)
			onBothBackends(t, func(f *fixture) {
				f.Cleanup(func() { f.command("gpgconf", "--kill", "gpg-agent").Run() })
				f.asUser(script + `; git config --global includeIf.gitdir:$PROJECT/.path work
					git config -f ~/work commit.gpgSign true; git config --global tag.gpgSign true
					printf '#!/bin/sh\ntouch $OUT/ran' > planted; chmod +x planted`)
				f.asUser(`git config gpg.program $PWD/planted; git config gpg.ssh.program $PWD/planted`)
				f.options.Offline = program == "gpg"
				f.open()
				f.worksQuietly(`git add file && git commit -qm one --author 'Else <a@b>' && git tag -m v1 v1`)
				f.worksQuietly(`cd $TMPDIR && git init -q && git -c user.email=a@b commit -q --allow-empty -m x`)
				f.asUser(`git config --unset gpg.program; git config --unset gpg.ssh.program
					git verify-commit HEAD; git verify-tag v1; not test -e $OUT/ran`)

				for script, want := range map[string]string{
					`git -c user.email=a@b commit --allow-empty -m two`:         "signs only what Test",
					`echo text | $(git config gpg.x509.program) -bsau k`:        "only commits and tags",
					`$(git config gpg.ssh.program) -Y sign -n file -f key file`: "only commits and tags",
					`cat ~/.ssh/signing || ls ~/.gnupg/private-keys-v1.d`:       "denied",
				} {
					if r := f.fails(script); !strings.Contains(r.String(), want) {
						f.Errorf("%s: %v", script, r)
					}
				}
				f.asUser(`rm -rf ~/.ssh/signing ~/.gnupg/private-keys-v1.d/*`)
				if r := f.fails(empty + `-m three`); !strings.Contains(r.String(), "unlock their key") {
					f.Errorf("with no key: %v", r)
				}
			})
		})
	}
}
