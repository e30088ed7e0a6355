//go:build linux

package conformance

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// bothLinuxBackends are namespaces and landlock, as this kernel gives them.
func bothLinuxBackends() []backend {
	return slices.DeleteFunc(backends(), func(b backend) bool { return b.landlock > 0 })
}

// install writes a program of the user's below home.
func (f *fixture) install(path string) {
	f.write(f.home+"/"+path, "#!/bin/sh\necho hello\n")
	must(f, os.Chmod(f.home+"/"+path, 0o755))
}

func (f *fixture) prints(script, want string) {
	f.Helper()
	if got := f.works(script); got != want {
		f.Errorf("%s printed %q, not %q", script, got, want)
	}
}

// hasNote fails unless the model is told something about a command.
func (f *fixture) hasNote(r result, text string) {
	f.Helper()
	if !strings.Contains(strings.Join(r.Notes, "\n"), text) {
		f.Errorf("no note has %q: %v", text, r)
	}
}

// suggests fails unless the user has been told of a flag.
func (f *fixture) suggests(name, value string) {
	f.Helper()
	notices := f.eventsOf(world.Notice)
	hasFlag := func(e world.Event) bool { return e.Flag == world.Flag{Name: name, Value: value} }
	if !slices.ContainsFunc(notices, hasFlag) {
		f.Errorf("%s %s was not suggested: %+v", name, value, notices)
	}
}

// withSibling has the project's go.mod name a folder beside it.
func (f *fixture) withSibling() (sibling string) {
	f.write(f.project+"/go.mod", "module app\nreplace example.org/lib => ../lib\n")
	f.install("lib/tool")
	f.write(f.home+"/lib/.env", "PASSWORD="+secret)
	return f.home + "/lib"
}

// environments are what a user has installed and configured. TestRealTools has the tools themselves.
var environments = map[string]func(f *fixture){
	"downloads run, and can be added to but not changed": func(f *fixture) {
		downloads := map[string]string{
			"$PLAYWRIGHT_BROWSERS_PATH/chromium-1200/chrome":        ".cache/ms-playwright/chromium-1200/chrome",
			"$XDG_CACHE_HOME/Cypress/15.0.0/Cypress/Cypress":        ".cache/Cypress/15.0.0/Cypress/Cypress",
			"$HOME/.cache/puppeteer/chrome/linux-1/chrome":          ".cache/puppeteer/chrome/linux-1/chrome",
			"$COREPACK_HOME/v1/pnpm/10.0.0/pnpm":                    ".cache/node/corepack/v1/pnpm/10.0.0/pnpm",
			"$PREK_HOME/hooks/python-a/ruff":                        ".cache/prek/hooks/python-a/ruff",
			"$UV_TOOL_DIR/ruff/bin/ruff":                            ".local/share/uv/tools/ruff/bin/ruff",
			"$GRADLE_USER_HOME/wrapper/dists/a/b/gradle-9.1/gradle": ".gradle/wrapper/dists/a/b/gradle-9.1/gradle",
			"$MAVEN_USER_HOME/wrapper/dists/a/b/mvn":                ".m2/wrapper/dists/a/b/mvn",
			"$GEM_HOME/bundler/gems/rake-abc/rake":                  ".gem/ruby/3.1.0/bundler/gems/rake-abc/rake",
		}
		for _, path := range downloads {
			f.install(path)
		}
		f.open()
		for path, users := range downloads {
			f.prints(path, "hello")
			f.fails("echo poison >> " + path)
			f.asUser("not grep poison $HOME/" + users)
		}
		f.works("mkdir $PLAYWRIGHT_BROWSERS_PATH/firefox-1 $COREPACK_HOME/v1/pnpm/11 $XDG_CACHE_HOME/Cypress/16")
		f.fails("touch $PLAYWRIGHT_BROWSERS_PATH/chromium-1200/new")
	},

	"what lies beside downloads stays private": func(f *fixture) {
		private := []string{
			".cache/pre-commit/patch1700000000-1", ".cache/ms-playwright/mcp-chrome-profile/Cookies",
			".cache/huggingface/token", ".gradle/gradle.properties", ".conan2/credentials.json",
			".gem/credentials", ".config/pypoetry/auth.toml",
			".cargo/git/db/a-1/FETCH_HEAD", ".local/share/keyrings/login.keyring", ".local/share/gem/credentials",
		}
		for _, path := range private {
			f.write(f.home+"/"+path, "password="+secret)
		}
		f.write(f.home+"/.bundle/config", "---\nBUNDLE_JOBS: \"4\"\nBUNDLE_GEMS__EXAMPLE__ORG: \"me:"+secret+"\"\n")
		f.write(f.project+"/conanfile.txt", "")
		f.env = append(f.env, "GEM_HOME="+f.home+"/.gem", "CMAKE_PREFIX_PATH="+f.home+"/.local")
		f.open()
		for _, path := range private {
			f.fails("cat $HOME/" + path)
		}
		f.works("grep -q BUNDLE_JOBS $BUNDLE_USER_HOME/config")
		f.fails("grep -R " + secret + " $XDG_CACHE_HOME/..")
	},

	"a download that the user removes leaves no link": func(f *fixture) {
		f.install(".cache/ms-playwright/chromium-1/chrome")
		f.open()
		f.works("test -L $PLAYWRIGHT_BROWSERS_PATH/chromium-1")
		f.asUser("rm -r $HOME/.cache/ms-playwright/chromium-1")
		f.open()
		f.works("mkdir $PLAYWRIGHT_BROWSERS_PATH/chromium-1")
	},

	"links in the cache do not lead exarch out of it": func(f *fixture) {
		f.write(f.home+"/.cache/pre-commit/db.db", "first")
		f.open()
		f.works(`cd $PRE_COMMIT_HOME/.. && rm -r pre-commit shared.json && ln -s $OUT pre-commit && mkfifo shared.json`)
		f.open()
		f.works("true")
		f.asUser("not test -e $OUT/db.db")
	},

	"settings are found, but for those with a credential": func(f *fixture) {
		f.write(f.home+"/dotfiles/ruff/ruff.toml", "line-length = 60")
		f.asUser("ln -s ../dotfiles/ruff $HOME/.config/ruff")
		f.write(f.home+"/.prettierrc.yaml", "semi: false")
		f.write(f.home+"/.config/rubocop/config.yml", "api_token: "+secret)
		f.open()
		f.prints("cat $XDG_CONFIG_HOME/ruff/ruff.toml", "line-length = 60")
		f.prints("cat $HOME/.prettierrc.yaml", "semi: false")
		f.fails("echo poison > $XDG_CONFIG_HOME/ruff/ruff.toml")
		f.fails("cat $XDG_CONFIG_HOME/rubocop/config.yml || cat $HOME/.config/rubocop/config.yml")
		f.hasNote(f.inside("rubocop"), "there is a credential among them")
	},

	"a tool that lacks the user's login is told of outside": func(f *fixture) {
		f.write(f.home+"/.config/gh/hosts.yml", "forge.test:\n  oauth_token: "+secret)
		f.install("project/gh")
		f.open()
		f.hasNote(f.inside("./gh pr list"), "write `outside gh …`")
		f.fails("cat ~/.config/gh/hosts.yml")
		denials := fmt.Sprint(f.eventsOf(world.Denied))
		if strings.Contains(denials, "--add-dir") || !strings.Contains(denials, "a login of yours") {
			f.Error(denials)
		}
		f.hasNote(f.inside("echo npm error code ENEEDAUTH; false"), "write `outside npm …`")
		f.hasNote(f.inside("echo ssh: Could not resolve hostname forge; false"), "write `outside ssh …`")
	},

	"a denied directory can be looked into, and a file in it is named as denied": func(f *fixture) {
		f.asUser(secrets + " && git init -q")
		f.write(f.outside+"/deny.ral", denyEnv)
		f.options.Restrict = []string{f.outside + "/deny.ral"}
		f.open()
		f.works(`find . >/dev/null && { stat private/conftest.py 2>&1 | grep -c 'No such file'; }`)
		f.works(`git add -A && test -z "$(git ls-files private src/.env)"`)
		f.hasNote(f.inside("git add --force src/.env"), "git cannot read the denied")
		r := f.inside("cat private/key; echo \"ERROR: Permission denied: '/var/tmp/pro...\"; false")
		notes := strings.Join(r.Notes, "\n")
		if strings.Contains(notes, "writing") || !strings.Contains(notes, "reading '"+f.project+"/private/key") {
			f.Error(r)
		}
		if f.hasMounts() {
			f.works(`test "$(ls private)" = denied-by-exarch && ! touch private/new && git clean -fdq private`)
		}
	},

	"git works around denied files that it tracks": func(f *fixture) {
		const commit = "git -c user.name=a -c user.email=a@example.com commit -q"
		f.asUser(secrets + " && git init -q")
		f.write(f.outside+"/deny.ral", denyEnv)
		f.options.Restrict = []string{f.outside + "/deny.ral"}
		f.open()
		f.works("true")

		f.asUser("git add -A && " + commit + "m start")
		f.works(`test -z "$(git status --porcelain 2>&1)" && echo more >> file && ` +
			"git -c user.name=a -c user.email=a@example.com stash -q && git checkout -q . && git stash pop -q && " +
			commit + `am more && test "$(git show --format= --name-only)" = file`)
		for _, try := range []string{
			"cat private/key", "cat src/.env", "cp src/.env copy", "exec 3<private && cat /proc/self/fd/3/key",
			"ln private/key copy", "echo x >> private/key", "rm private/key", "chmod 777 src/.env",
		} {
			f.fails(try)
		}

		// A change to such a file is never hidden, not even one that keeps its size.
		f.asUser("tr a-z A-Z < $OUT/file > private/key; git commit -q --dry-run >/dev/null || true")
		f.inside("git status")
		f.asUser(`test "$(git status --porcelain)" = " M private/key" && git fsck --no-progress`)

		f.asUser("rm private/key")
		f.hasNote(f.inside("git checkout -q ."), "git cannot change the denied 'private'")
		_, err := f.authority.World.Run(f.Context(), world.Command{
			Argv: strings.Fields(commit + "am gone"), Dir: f.project, Env: f.authority.Env,
		})
		if err == nil || !strings.Contains(err.Error(), "which is missing") {
			f.Errorf("the commit got %v", err)
		}
	},

	"a hook that a pull brings is shown to the user, and stays only with their yes": func(f *fixture) {
		f.asUser(`commit() { git add -A; git -c user.name=a -c user.email=a@example.com commit -qm hooks; }
			git init -q; mkdir .husky; echo old > .husky/pre-commit; echo old > .husky/gone; commit; git tag old
			git switch -q --detach; echo new > .husky/pre-commit; chmod +x .husky/pre-commit; rm .husky/gone
			echo {} > .mcp.json; commit; git tag theirs; git switch -q -`)
		user := f.lend(world.No, world.Once)
		f.open()
		f.hasNote(f.inside("git merge -q --ff-only theirs"), "was undone")
		f.asUser("grep -q old .husky/pre-commit && not test -e .mcp.json")

		typed := func(line string) error {
			command := world.Command{Argv: strings.Fields(line), Dir: f.project, Env: f.authority.Env, ByShell: true}
			_, err := f.authority.World.Run(f.Context(), command)
			return err
		}
		for _, line := range []string{
			"git commit -qam back", "git add -A", "git add .husky/pre-commit", "git add .husky/gone",
			"git add .mcp.json",
		} {
			if err := typed(line); err == nil || !strings.Contains(err.Error(), "it would stage the old") {
				f.Errorf("%s got %v", line, err)
			}
		}
		if err := typed("git add -A -- . :!.husky :!.mcp.json"); err != nil {
			f.Error(err)
		}

		f.works("git reset -q --hard old")
		if err := typed("git add -A"); err != nil {
			f.Error(err)
		}
		f.worksQuietly("git merge -q --ff-only theirs")
		f.worksQuietly(`test -z "$(git status --porcelain)"`)
		if len(user.asked) != 2 || len(user.asked[1].Items) != 3 || !user.asked[1].EachTime ||
			!strings.Contains(fmt.Sprint(user.asked[1]), "-old\n+new") {
			f.Error(user.asked)
		}

		// What no commit has is not worth a question.
		f.inside("echo bad >> .husky/pre-commit")
		f.asUser("not grep bad .husky/pre-commit")
		if len(user.asked) != 2 {
			f.Error(user.asked)
		}
	},

	"a named pipe can be made beside a denied path": func(f *fixture) {
		f.asUser(secrets)
		f.write(f.outside+"/deny.ral", denyEnv)
		f.options.Restrict = []string{f.outside + "/deny.ral"}
		f.open()
		f.works("mkfifo fifo && test -p fifo && rm fifo")
	},

	"an unknown tool's settings are named, and the flag that is suggested works": func(f *fixture) {
		f.write(f.home+"/.config/tidy/settings", "width = 60")
		f.install("project/tidy")
		f.open()
		f.hasNote(f.inside("./tidy"), "tidy ran without the user's settings in '"+f.home+"/.config/tidy'")
		f.suggests("--add-dir", f.home+"/.config/tidy:ro")
		if again := f.inside("./tidy"); len(again.Notes) > 0 {
			f.Errorf("it was said twice: %v", again)
		}

		f.works("mkdir $XDG_CONFIG_HOME/tidy") // as a tool does that finds none
		f.options.AddDirs = []string{f.home + "/.config/tidy:ro"}
		f.open()
		if r := f.inside("./tidy && cat $XDG_CONFIG_HOME/tidy/settings"); !r.ok() || len(r.Notes) > 0 {
			f.Error(r)
		}
	},

	"settings above the project are read, and nothing else there": func(f *fixture) {
		f.dir = f.outside + "/team/app"
		f.write(f.dir+"/file", "")
		names := []string{".editorconfig", "team/rustfmt.toml", "team/.tool-versions", ".cargo/config.toml"}
		for _, name := range names {
			f.write(f.outside+"/"+name, "# "+name)
		}
		f.write(f.outside+"/team/.npmrc", "//registry.test/:_authToken="+secret)
		f.asUser("ln -s $HOME/.ssh/id_ed25519 ../.prettierrc; ln -s $HOME/.aws ../node_modules")
		f.open()
		f.works("cat ../../.editorconfig ../rustfmt.toml ../.tool-versions ../../.cargo/config.toml")
		f.fails("cat ../.npmrc || cat ../.prettierrc || cat ../node_modules/credentials || cat ../../file")
		f.fails("echo poison >> ../rustfmt.toml")
	},

	"search paths are followed": func(f *fixture) {
		names := []string{"PYTHONPATH", "NODE_PATH", "CLASSPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "CMAKE_PREFIX_PATH"}
		for _, name := range names {
			f.install(name + "/tool")
			f.env = append(f.env, name+"="+f.home+"/"+name)
		}
		f.write(f.home+"/PYTHONPATH/.env", "PASSWORD="+secret)
		f.write(f.home+"/prefix/include/a.h", "")
		f.write(f.home+"/prefix/lib/pkgconfig/a.pc", "")
		f.write(f.home+"/.local/lib/python3.12/site-packages/a.py", "")
		f.asUser("ln -s $OUT planted; git init -q ../other; ln -s $OUT ../other/src")
		f.env = append(f.env, "PERL5LIB="+f.home+"/other/src")
		f.env = append(f.env, "PKG_CONFIG_PATH="+f.home+"/prefix/lib/pkgconfig")
		f.env = append(f.env, "RUBYLIB="+f.home+":"+f.project+"/planted")
		f.open()
		for _, name := range names {
			f.prints("$"+name+"/tool", "hello")
			f.fails("touch $" + name + "/new")
		}
		f.works("cat $PKG_CONFIG_PATH/a.pc $HOME/prefix/include/a.h $HOME/.local/lib/python3.12/site-packages/a.py")
		f.fails("cat $PYTHONPATH/.env || cat $HOME/.bashrc || cat $OUT/file")
	},

	"a module that is installed from a hidden folder is named": func(f *fixture) {
		f.write(f.home+"/.pyenv/versions/3.12.0/lib/python3.12/site-packages/greet.pth", f.outside+"/dir\n")
		f.write(f.outside+"/dir/greet/__init__.py", "")
		f.open()
		const python = `echo "ModuleNotFoundError: No module named '%s'"; exit 1`
		f.hasNote(f.fails(fmt.Sprintf(python, "greet")), "installed the module greet from '"+f.outside+"/dir'")
		f.suggests("--add-dir", f.outside+"/dir:ro")
		if other := f.fails(fmt.Sprintf(python, "other")); len(other.Notes) > 0 {
			f.Error(other)
		}
	},

	"a repository's borrowed objects are asked about": func(f *fixture) {
		f.asUser(commit + "; git clone -q --shared . ../clone")
		f.dir = f.home + "/clone"
		f.options.Asker = &scriptedUser{answers: []world.Answer{world.Session}}
		f.open()
		f.prints("git show HEAD:file", "hello")
		f.fails("cat ../project/file")
	},

	"the Go tools that a Makefile names are there, and can be installed again": func(f *fixture) {
		f.install("go/bin/linter")
		f.write(f.project+"/Makefile", "lint:\n\t$(shell go env GOPATH)/bin/linter\n")
		f.open()
		f.prints("$GOPATH/bin/linter", "hello")
		f.works("echo newer > $GOPATH/bin/linter")
		f.asUser("not grep newer $HOME/go/bin/linter")
	},

	"a separate git directory is explained, and the remedy works": func(f *fixture) {
		f.asUser("git init -q --separate-git-dir $OUT/repository")
		f.open()
		f.hasNote(f.fails("git status"), "leads to '"+f.outside+"/repository'")
		f.asUser(`git config core.worktree "$PWD"`)
		f.open()
		f.works("git status")
	},

	"options in ~/.mavenrc join the sandbox's": func(f *fixture) {
		f.write(f.home+"/.mavenrc", "export MAVEN_OPTS=\"-Xmx2g\"\n")
		f.open()
		const asMavenDoes = `[ -n "$MAVEN_SKIP_RC" ] || . $HOME/.mavenrc; `
		f.works(asMavenDoes + `echo "$MAVEN_OPTS" | grep -e '-Xmx2g .*maven.repo.local'`)
	},

	"directories for output can be written": func(f *fixture) {
		f.env = append(f.env, "CARGO_TARGET_DIR="+f.outside, "XDG_RUNTIME_DIR="+f.outside, "GOTMPDIR="+f.outside)
		f.open()
		f.works("touch $CARGO_TARGET_DIR/new $XDG_RUNTIME_DIR/new $GOTMPDIR/new")
		f.asUser("not test -e $OUT/new")
	},

	"the user's hooks for every repository run": func(f *fixture) {
		f.install("dotfiles/check")
		f.asUser("mkdir $HOME/hooks; ln -s ../dotfiles/check $HOME/hooks/pre-commit")
		f.asUser("git config --global core.hooksPath '~/hooks'; git config --global commit.gpgsign false")
		f.open()
		f.prints("git commit -q --allow-empty -m a", "hello")
		f.fails("echo poison >> $HOME/hooks/pre-commit")
	},

	"a work tree's hook runs the pre-commit that installed it": func(f *fixture) {
		f.install("project/.venv/bin/python")
		f.write(f.project+"/.venv/pyvenv.cfg", "")
		f.write(f.project+"/.venv/lib/python3.12/site-packages/pre_commit/main.py", "")
		f.asUser(commit + "; git worktree add -q ../tree; git config --global commit.gpgsign false")
		hook := f.project + "/.git/hooks/pre-commit"
		f.write(hook, "#!/bin/sh\nINSTALL_PYTHON="+f.project+"/.venv/bin/python\nexec $INSTALL_PYTHON\n")
		must(f, os.Chmod(hook, 0o755))
		f.dir = f.home + "/tree"
		f.open()
		f.prints("git commit -q --allow-empty -m a", "hello")
		f.fails("cat ../project/file")
	},

	"the minimal profile gets nothing of the user's": func(f *fixture) {
		f.write(f.home+"/.config/ruff/ruff.toml", secret)
		f.write(f.home+"/.cache/pre-commit/db.db", secret)
		f.withSibling()
		user := &scriptedUser{answers: []world.Answer{world.Session}}
		f.options.Asker = user
		f.options.Base = "minimal"
		f.open()
		f.fails("cat $XDG_CONFIG_HOME/ruff/ruff.toml || cat $PRE_COMMIT_HOME/db.db || cat ../lib/tool")
		if len(user.asked) > 0 {
			f.Errorf("%+v", user.asked)
		}
	},

	"a sibling folder takes one question, which is remembered": func(f *fixture) {
		sibling := f.withSibling()
		user := &scriptedUser{answers: []world.Answer{world.Project}}
		f.options.Asker = user
		for range 2 {
			f.open()
			f.prints("../lib/tool", "hello")
			f.fails("touch ../lib/new || cat ../lib/.env")
		}
		want := world.Effect{Kind: grant.Read, Target: sibling}
		if len(user.asked) != 1 || user.asked[0].Items[0].Effect != want {
			f.Errorf("%+v", user.asked)
		}

		narrowed := f.narrow(grant.Spec{FS: &grant.FSSpec{Read: project(".")}})
		if r := f.runIn(f.Context(), narrowed, "cat", "../lib/tool"); r.ok() {
			f.Errorf("the yes passed a narrower grant: %v", r)
		}
	},

	"a builtin's read asks about a sibling folder": func(f *fixture) {
		sibling := f.withSibling()
		f.options.Asker = &scriptedUser{answers: []world.Answer{world.Once}}
		f.open()
		file, err := f.authority.World.Open(f.Context(), sibling+"/tool")
		must(f, err)
		defer file.Close()
		if text, _ := io.ReadAll(file); !strings.Contains(string(text), "hello") {
			f.Errorf("it holds %q", text)
		}
		if _, err := f.authority.World.Open(f.Context(), sibling+"/tool"); err == nil {
			f.Error("a yes for once held twice")
		}
	},

	"a no to a sibling folder holds, and --yes is no answer": func(f *fixture) {
		sibling := f.withSibling()
		user := &scriptedUser{answers: []world.Answer{world.No, world.Session}}
		f.options.Asker = user
		f.options.Yes = true
		f.open()
		f.hasNote(f.fails("../lib/tool"), "go.mod names '"+sibling+"'")
		f.fails("cat ../lib/tool")
		f.suggests("--add-dir", sibling+":ro")
		if len(user.asked) != 1 {
			f.Errorf("%+v", user.asked)
		}
	},
}

func TestTheUsersEnvironment(t *testing.T) {
	eachLinuxBackend(t, environments)
}
