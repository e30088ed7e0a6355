//go:build linux

package conformance

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/sandbox/world"
)

// A habit is a tool as a user has set it up, outside the sandbox. All of it works with no network.
type habit struct {
	files map[string]string // below home
	env   []string
	setUp string // run by the user, in the project
	// script is run by the user and then in each sandbox, and must print want last.
	script, want string
	// inside, if any, is also run in each sandbox, and then afterwards by the user.
	inside, afterwards string
	siblings           bool // the user is asked one question
}

const (
	tokenSettings = "[registries.own]\nindex = \"sparse+https://registry.test/\"\ntoken = \"" + secret + "\"\n"
	crate         = "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"
)

var habits = map[string]habit{
	"pre-commit": {
		files: map[string]string{
			"hooks/.pre-commit-hooks.yaml": "- {id: greet, name: greet, entry: greet, language: script, " +
				"always_run: true, verbose: true}\n",
			"hooks/greet": "#!/bin/sh\necho hello\n",
		},
		setUp: `cd ../hooks; chmod +x greet; git init -q; git add -A; git commit -qm hooks; git tag v1; cd "$PROJECT"
			echo "repos: [{repo: $HOME/hooks, rev: v1, hooks: [{id: greet}]}]" > .pre-commit-config.yaml
			git add -A; pre-commit install --install-hooks`,
		script: "git commit -q --allow-empty -m a",
		want:   "hello",
	},
	"ruff": {
		files:  map[string]string{".config/ruff/ruff.toml": "[format]\nquote-style = \"single\"\n"},
		script: `echo 'x = "a"' | ruff format -`,
		want:   "x = 'a'",
	},
	"python's search paths": {
		files:  map[string]string{"lib/one.py": "WORD = 'hel'"},
		env:    []string{"PYTHONPATH=$HOME/lib"},
		setUp:  `site=$(python3 -m site --user-site); mkdir -p $site; echo "WORD = 'lo'" > $site/two.py`,
		script: "python3 -c 'import one, two; print(one.WORD + two.WORD)'",
		want:   "hello",
	},
	"poetry": {
		files: map[string]string{"project/pyproject.toml": "[tool.poetry]\npackage-mode = false\n"},
		env:   []string{"POETRY_VIRTUALENVS_OPTIONS_NO_PIP=true", "POETRY_KEYRING_ENABLED=false"},
		setUp: `poetry env use python3
			for site in $HOME/.cache/pypoetry/virtualenvs/*/lib/*/site-packages; do
				echo "print('hello')" > $site/greet.py
			done`,
		script: "poetry run python -m greet",
		want:   "hello",
		inside: `cd $POETRY_CACHE_DIR/virtualenvs/*/lib/*/site-packages &&
			echo > added.py && ../../../bin/python -m added`,
		afterwards: "not $HOME/.cache/pypoetry/virtualenvs/*/bin/python -m added",
	},
	"playwright": {
		files: map[string]string{
			"project/browser.js": "console.log(require('playwright-core').chromium.executablePath())",
		},
		setUp: `browser=$(node browser.js); mkdir -p $(dirname $browser)
			printf '#!/bin/sh\necho hello' > $browser; chmod +x $browser`,
		script: "$(node browser.js)",
		want:   "hello",
	},
	"yarn, with a token in ~/.npmrc": {
		files: map[string]string{
			"project/package.json": `{"name": "app", "scripts": {"greet": "echo hello"}}`,
			"project/yarn.lock":    "",
		},
		script: "yarn --silent greet 2>/dev/null",
		want:   "hello",
		inside: "! yarn --offline config list | grep " + secret,
	},
	"pnpm, with the user's store": {
		files: map[string]string{
			"project/package.json":       `{"name": "app"}`,
			"project/one/package.json":   `{"name": "one", "version": "1.0.0"}`,
			"project/greet/package.json": `{"name": "greet", "version": "1.0.0"}`,
			"project/greet/index.js":     "console.log('hello')",
		},
		env:        []string{"npm_config_update_notifier=false"},
		setUp:      "pnpm add --offline file:one",
		script:     "pnpm add --offline file:greet >/dev/null && node -e 'require(\"greet\")'",
		want:       "hello",
		afterwards: "grep -q $HOME/.local/share/pnpm/store node_modules/.modules.yaml",
	},
	"cargo, with settings above the project": {
		files: map[string]string{
			"project/Cargo.toml": crate,
			"project/src/lib.rs": "",
			// A list that was read twice would not be a command.
			".cargo/config.toml": "[alias]\nwhere = [\"locate-project\", \"--message-format\", \"plain\"]\n",
		},
		script: "basename $(cargo where)",
		want:   "Cargo.toml",
	},
	"cargo, with a token in those settings": {
		files: map[string]string{
			"project/Cargo.toml":  crate,
			"project/src/main.rs": `fn main() { println!("{}", env!("WORD")) }`,
			".cargo/config.toml":  tokenSettings + "[env]\nWORD = \"hello\"\n[build]\ntarget-dir = \"builds\"\n",
		},
		script: "cargo run -q",
		want:   "hello",
		inside: "! grep -r " + secret + " $CARGO_HOME/config.toml $HOME/.cargo",
	},
	"cargo, with a git dependency that the user has fetched": {
		files: map[string]string{
			"greet/Cargo.toml":    strings.Replace(crate, "app", "greet", 1),
			"greet/src/lib.rs":    `pub const WORD: &str = "hello";`,
			"project/Cargo.toml":  crate,
			"project/src/main.rs": `fn main() { println!("{}", greet::WORD) }`,
		},
		setUp: `cd ../greet; git init -q; git add -A; git commit -qm greet; cd "$PROJECT"
			cargo add -q greet --git file://$HOME/greet; cargo fetch -q`,
		script: "cargo run -q --offline",
		want:   "hello",
	},
	"cargo, in a workspace above the project": {
		files: map[string]string{
			"team/Cargo.toml":       "[workspace]\nresolver = \"2\"\nmembers = [\"app\", \"greet\"]\n",
			"team/greet/Cargo.toml": strings.Replace(crate, "app", "greet", 1),
			"team/greet/src/lib.rs": `pub const WORD: &str = "hello";`,
			"team/app/Cargo.toml":   crate + "[dependencies]\ngreet = { path = \"../greet\" }\n",
			"team/app/src/main.rs":  `fn main() { println!("{}", greet::WORD) }`,
		},
		script:   "cargo run -q",
		want:     "hello",
		siblings: true,
	},
	"go, in a workspace above the project": {
		files: map[string]string{
			"team/go.work":        "go 1.24\nuse ./app\nuse ./greet\n",
			"team/greet/go.mod":   "module example.org/greet\ngo 1.24\n",
			"team/greet/greet.go": "package greet\n",
			"team/app/go.mod":     "module app\ngo 1.24\n",
			"team/app/main.go":    "package main\nimport _ \"example.org/greet\"\nfunc main() {}\n",
		},
		script:   "go list example.org/greet",
		want:     "example.org/greet",
		siblings: true,
	},
	"ruby's gems": {
		files: map[string]string{
			"project/lib/greet.rb": "puts 'hello'",
			"project/greet.gemspec": "Gem::Specification.new('greet', '1') { |s| s.summary = s.author = 'a'; " +
				"s.files = ['lib/greet.rb'] }",
		},
		env:        []string{"GEM_HOME=$HOME/gems"},
		setUp:      "gem build -q greet.gemspec; gem install -q --local -N greet-1.gem",
		script:     `ruby -e 'require "greet"'`,
		want:       "hello",
		inside:     "gem install -q --local -N greet-1.gem && test -d $GEM_HOME/gems/greet-1",
		afterwards: "test $(ls $GEM_HOME/gems) = greet-1",
	},
	"java's temporary files": {
		files: map[string]string{
			"project/A.java": `class A { public static void main(String[] a) throws Exception {
				java.io.File.createTempFile("abc", "").delete(); System.out.println("hello"); } }`,
		},
		setUp:  "javac A.java",
		script: "java A",
		want:   "hello",
	},
	"a C library in the user's prefix": {
		files: map[string]string{
			"prefix/include/greet.h": "void greet(void);",
			"prefix/greet.c":         "#include <stdio.h>\nvoid greet(void) { puts(\"hello\"); }",
			"project/app.c":          "#include <greet.h>\nint main(void) { greet(); }",
		},
		env: []string{
			"CPATH=$HOME/prefix/include", "LIBRARY_PATH=$HOME/prefix/lib", "LD_LIBRARY_PATH=$HOME/prefix/lib",
		},
		setUp:  "mkdir $LIBRARY_PATH; cc -shared -fPIC -o $LIBRARY_PATH/libgreet.so ../prefix/greet.c",
		script: "cc app.c -lgreet && ./a.out",
		want:   "hello",
	},
}

// TestRealTools has each tool give the same result on both back ends as it gives the user.
func TestRealTools(t *testing.T) {
	python, npm := os.Getenv("EXARCH_TEST_PYTHON"), os.Getenv("EXARCH_TEST_NPM")
	if !full || python == "" || npm == "" {
		t.Skip("it needs EXARCH_TEST_FULL, EXARCH_TEST_PYTHON and EXARCH_TEST_NPM")
	}
	realHome, _ := os.UserHomeDir()
	installed := []string{
		"PATH=" + filepath.Dir(python) + ":" + npm + "/node_modules/.bin:" + os.Getenv("PATH"),
		"NODE_PATH=" + npm + "/node_modules",
		"RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), realHome+"/.rustup"),
	}
	sandboxes := bothLinuxBackends()
	for name, habit := range habits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, sandboxes[0])
			f.patience = 5 * time.Minute
			f.env = append(f.env, installed...)
			habit.prepare(f)
			for _, f.backend = range sandboxes {
				habit.tryInside(f)
			}
		})
	}
}

func (h habit) prepare(f *fixture) {
	f.write(f.home+"/.gitconfig", "[user]\n\tname = Test\n\temail = test@example.org\n")
	for path, content := range h.files {
		f.write(f.home+"/"+path, content)
	}
	for _, pair := range h.env {
		f.env = append(f.env, f.expand(pair))
	}
	if h.siblings {
		f.dir = f.home + "/team/app"
	}
	if output := f.asUser(h.setUp + "\n" + h.script); !strings.HasSuffix(output, h.want) {
		f.Fatalf("outside the sandbox, it printed %q", output)
	}
}

func (h habit) tryInside(f *fixture) {
	user := &scriptedUser{answers: []world.Answer{world.Session}}
	f.options.Asker = user
	f.options.Offline = true
	f.open()
	if r := f.inside(h.script); !r.ok() || !strings.HasSuffix(strings.TrimSpace(r.output), h.want) || len(r.Notes) > 0 {
		f.Fatalf("under %s: %v", f.backend, r)
	}
	f.works(h.inside)
	f.asUser(cmp.Or(h.afterwards, "true"))
	if (len(user.asked) == 1) != h.siblings {
		f.Errorf("under %s, the user was asked %+v", f.backend, user.asked)
	}
	must(f, f.authority.Close())
	f.asUser("rm -rf $HOME/.cache/exarch") // so that the next back end finds nothing built
}
