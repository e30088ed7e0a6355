package packages

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// files maps paths to their text. Text that starts with "-> " makes a link.
type files map[string]string

func (f files) write(t testing.TB) string {
	root := t.TempDir()
	for name, text := range f {
		file := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func (f files) with(more files) files {
	both := maps.Clone(f)
	maps.Copy(both, more)
	return both
}

func in(dir, command string) string { return "within [dir: '" + dir + "'] { " + command + " }" }

func node(name, test string) string {
	return fmt.Sprintf(`{"name":%q,"workspaces":["packages/*"],"scripts":{"test":%q}}`, name, test)
}

func TestDetect(t *testing.T) {
	const goTest, pytest = "go test ./...", "python3 -m pytest -q"
	const usesPytest = "[tool.pytest.ini_options]\n"
	members := files{"packages/a/package.json": node("a", "jest"), "tool/package.json": node("tool", "mocha")}
	both := []string{"npm test", in("packages/a", "npm test"), in("tool", "npm test")}
	crates := files{"crates/a/Cargo.toml": "[package]\nname = 'a'", "stray/Cargo.toml": "[package]\nname = 's'"}
	python := files{"libs/a/pyproject.toml": "", "libs/a/tests/test_a.py": "", "libs/untested/setup.py": ""}

	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"a manifest before make": {files{"go.mod": "", "Makefile": "test:\n"}, []string{goTest}},
		"two languages": {
			files{"package.json": "\uFEFF" + node("", "vitest"), "pnpm-lock.yaml": "", "Cargo.toml": ""},
			[]string{"cargo test", "pnpm test"},
		},
		"npm's placeholder": {files{"package.json": node("", `echo "Error: no test specified" && exit 1`)}, nil},
		"uv":                {files{"pyproject.toml": usesPytest, "uv.lock": ""}, []string{"uv run pytest -q"}},
		"make":              {files{"Makefile": "test := 1\r\ncheck:\r\n"}, []string{"make check"}},
		"make names one package": {
			members.with(files{"Makefile": "test:\n\tcd tool && npm test\n"}),
			[]string{"make test", in("packages/a", "npm test")},
		},
		"go.work": {
			files{
				"go.work": "use ./a\nuse ./tools\n", "a/go.mod": "", "a/x/x_test.go": "",
				"b/go.mod": "", "b/b_test.go": "", "tools/go.mod": "",
			},
			[]string{in("a", goTest), in("b", "GOWORK=off "+goTest)},
		},
		"members with no root script": {
			members.with(files{"package.json": node("", ""), "yarn.lock": "", "tool/package-lock.json": ""}),
			[]string{in("packages/a", "yarn test"), in("tool", "npm test")},
		},
		"a root that fans out": {
			members.with(files{"package.json": node("", "npm test --workspaces")}),
			[]string{"npm test", in("tool", "npm test")},
		},
		"pnpm fans out": {
			members.with(files{"package.json": node("", "pnpm -r test"), "pnpm-workspace.yaml": "packages: [tool]"}),
			[]string{"pnpm test"},
		},
		"a root that searches": {
			members.with(files{"package.json": node("", "jest --ci")}), []string{"npm test", in("tool", "npm test")},
		},
		"a root that filters":   {members.with(files{"package.json": node("", "turbo test --filter=b")}), both},
		"a root with own tests": {members.with(files{"package.json": node("", "jest test/")}), both},
		"a root that only builds them": {
			members.with(files{"package.json": node("", "npm run build --workspaces && mocha test")}), both,
		},
		"a narrowed search": {
			members.with(files{"package.json": node("", "jest"), "jest.config.js": "roots: ['src']"}), both,
		},
		"a virtual workspace": {
			crates.with(files{"Cargo.toml": "[workspace]\nmembers = ['crates/*']\nexclude = ['stray']"}),
			[]string{"cargo test", in("stray", "cargo test")},
		},
		"a root crate": {
			crates.with(files{"Cargo.toml": "[package]\nname = 'r'\n[workspace]\nmembers = ['crates/*']"}),
			[]string{"cargo test", in("crates/a", "cargo test")},
		},
		"pytest collects all": {python.with(files{"pyproject.toml": usesPytest}), []string{pytest}},
		"testpaths has it":    {python.with(files{"pytest.ini": "testpaths =\n  tests\n  libs\n"}), []string{pytest}},
		"testpaths lacks it": {
			python.with(files{"pyproject.toml": usesPytest + "testpaths = ['tests']", ".venv/pyvenv.cfg": ""}),
			[]string{".venv/bin/python -m pytest -q", in("libs/a", "../../.venv/bin/python -m pytest -q")},
		},
		"modules of a build": {
			files{
				"j/pom.xml": "<module>m</module>", "j/m/pom.xml": "",
				"k/settings.gradle": "", "k/gradlew": "", "k/app/build.gradle": "",
			},
			[]string{in("j", "mvn -q test"), in("k", "./gradlew test")},
		},
		"not the project's own": {
			files{
				".git/HEAD": "", ".gitignore": "out/\n", "out/mix.exs": "", "examples/a/mix.exs": "",
				"vendor/a/mix.exs": "", "tests/case/mix.exs": "", "sub/.git": "", "sub/mix.exs": "",
				".cache/mix.exs": "", "link": "-> out",
			},
			nil,
		},
	} {
		if got := Detect(c.files.write(t)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAManifestCannotLinkOutside(t *testing.T) {
	outside := files{"package.json": node("", "jest")}.write(t)
	root := files{"a/package.json": "-> " + filepath.Join(outside, "package.json"), "b": "-> " + outside}.write(t)
	if got := Detect(root); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestAFoldersNameStaysText(t *testing.T) {
	own := guard.Own(nil)
	defer own.Close()
	for _, name := range []string{"a b", "~", "-", "$HOME", "'] { touch x }; '#", "!{touch x}", "a\nb", "\x1b[2J\"$x"} {
		root := files{name + "/pom.xml": "", name + "/mvnw": "#!/bin/sh\n: > ran\n"}.write(t)
		if err := os.Chmod(filepath.Join(root, name, "mvnw"), 0o755); err != nil {
			t.Fatal(err)
		}
		shell := ral.New(ral.Options{World: own, Dir: root})
		shell.Run(context.Background(), ral.Unit{Name: "verify.ral", Source: Detect(root)[0]})
		shell.Close()
		if _, err := os.Stat(filepath.Join(root, name, "ran")); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestSelect(t *testing.T) {
	base := files{
		"package.json":                node("", ""),
		"packages/base/package.json":  node("@x/base", "node --test"),
		"packages/base/index.js":      "",
		"packages/mid/package.json":   `{"name":"middle","dependencies":{"@x/base":"*"}}`,
		"packages/top/package.json":   node("top", "node --test"),
		"packages/top/index.js":       "require('middle/lib')",
		"packages/lone/package.json":  node("lone", "node --test"),
		"packages/lone/tsconfig.json": `{"extends": "../../tsconfig.json"}`,
		"packages/lone/README.md":     "See ../base",
		"packages/lone/src/x.js":      "import '../y.js' // the base case",
		"util/a.js":                   "import './b.js'",
		"util/b.ts":                   "import '@x/base'",
		"util/c.js":                   "",
		"svc/go.mod":                  "module example.com/service",
		"svc/s_test.go":               "",
		"py/pyproject.toml":           "[project]\nname = 'My_Lib'\n[tool.pytest]",
		"py/src/mylib/test_it.py":     "",
	}
	const inBase = "packages/base/index.js"
	loneHas := func(name, text string) files { return files{"packages/lone/" + name: text} }

	for name, c := range map[string]struct {
		changed string
		more    files
		dropped string // the last names of the folders
	}{
		"through a package with no tests": {inBase, nil, "lone py svc"},
		"not backwards":                   {"packages/top/index.js", nil, "base lone py svc"},
		"a removed file":                  {"svc/gone.go", nil, "base lone top py"},
		"a root file":                     {"tsconfig.json", nil, ""},
		"a shared folder":                 {"packages/shared.js", nil, ""},
		"a manifest":                      {"svc/go.mod", nil, ""},
		"a path outside":                  {"../svc/x.go", nil, ""},
		"a damaged manifest":              {inBase, files{"other/package.json": "{"}, ""},
		"nothing would run":               {"new/x.js", files{"new/package.json": "{}"}, ""},
		"a relative import":               {inBase, loneHas("src/z.js", "import '../../base/index.js'"), "py svc"},
		"a test reads a file":             {inBase, loneHas("test/z.js", "read('../base/x.json')"), "py svc"},
		"a joined path":                   {inBase, loneHas("z.js", "join(up, 'base')"), "py svc"},
		"an alias":                        {inBase, loneHas("z.js", "import '@lib/base'"), "py svc"},
		"a link":                          {inBase, loneHas("z.js", "-> ../base/index.js"), "py svc"},
		"shared code":                     {inBase, loneHas("z.js", "import '../../util/a'"), "py svc"},
		"harmless shared code":            {inBase, loneHas("z.js", "import '../../util/c'"), "lone py svc"},
		"a folder of packages": {
			"packages/top/x.js", loneHas("z.js", "list('../../packages')"), "base py svc",
		},
		"an import under go.work": {
			"svc/s.go", loneHas("z.go", `import "example.com/service/api"`), "base top py",
		},
		"a Python import":      {"py/src/mylib/a.py", loneHas("z.py", "from mylib.a import b"), "base top svc"},
		"a Python requirement": {"py/src/mylib/a.py", loneHas("requirements.txt", "my-lib>=1"), "base top svc"},
	} {
		root := base.with(c.more).write(t)
		commands := Detect(root)
		run, unaffected := Select(root, commands, []string{c.changed})
		var dropped []string
		for _, command := range unaffected {
			dropped = append(dropped, filepath.Base(strings.Split(command, "'")[1]))
		}
		if got := strings.Join(dropped, " "); got != c.dropped || len(run)+len(dropped) != len(commands) {
			t.Errorf("%s: dropped %q, want %q; runs %q", name, got, c.dropped, run)
		}
	}

	own := []string{in("packages/base", "npm test"), in("svc", "go test -race ./..."), "make lint"}
	if run, _ := Select(base.write(t), own, []string{inBase}); !slices.Equal(run, own) {
		t.Errorf("of the user's own commands, only %q run", run)
	}
}
