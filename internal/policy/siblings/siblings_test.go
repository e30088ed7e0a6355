package siblings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
)

// find makes a home with files, in which HOME stands for its path, and returns the offers of work/app below it.
// A content that starts with an arrow makes a link.
func find(t testing.TB, files map[string]string, env ...string) (paths []string) {
	home := grant.RealPath(t.TempDir())
	for _, dir := range []string{"work/app/.git", "work/lib/src", "work/other", ".ssh", "opt/python/bin"} {
		os.MkdirAll(filepath.Join(home, dir), 0o755)
	}
	os.WriteFile(home+"/work/app/.git/HEAD", nil, 0o644)
	for name, content := range files {
		path := filepath.Join(home, "work/app", name)
		content = strings.ReplaceAll(content, "HOME", home)
		os.MkdirAll(filepath.Dir(path), 0o755)
		var err error
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for i := range env {
		env[i] = strings.ReplaceAll(env[i], "HOME", home)
	}
	for _, offer := range Find(grant.NewFrame(home+"/work/app", append(env, "HOME="+home))) {
		paths = append(paths, strings.TrimPrefix(offer.Path, home+"/"))
	}
	return paths
}

const site = ".venv/lib/python3.12/site-packages/"

var namingLib = [][2]string{
	{"go.mod", "module app\r\nreplace example.org/lib => ../lib\r\nreplace a.org/b => a.org/c v1.0.0\r\n"},
	{"go.work", "go 1.24\nuse (\n\t.\n\t\"../lib\"\n)\n"},
	{"../go.work", "go 1.24\nuse ./app\nuse ./lib\n"},
	{"server/go.mod", "\ufeffmodule app\nreplace example.org/lib => ../../lib\n"},
	{"Cargo.toml", "[target.'cfg(unix)'.dev-dependencies]\nlib = { path = \"../lib\" }\n"},
	{"Cargo.toml", "[patch.crates-io.lib]\npath = \"HOME/work/lib\"\n"},
	{".cargo/config.toml", "[patch.crates-io]\nlib = { path = \"../lib\" }\n"},
	{"package.json", `{"dependencies": {"lib": "file:../lib", "a": "^1"}}`},
	{"package.json", `{"devDependencies": {"lib": "../lib"}}`},
	{"package.json", `{"pnpm": {"overrides": {"lib": "link:../lib"}}}`},
	{"pnpm-workspace.yaml", "packages:\n  - ../l*\n"},
	{"node_modules/@own/lib", "-> ../../../lib"},
	{"pyproject.toml", "[tool.uv.sources]\nlib = { path = \"../lib\", editable = true }\n"},
	{"pyproject.toml", "[project]\ndependencies = [\"six\", \"lib @ file://HOME/work/lib\"]\n"},
	{"requirements-dev.txt", "six==1.0\n-e ../lib[test] # ours\n"},
	{site + "lib.pth", "import os\nHOME/work/lib\n"},
	{site + "__editable___lib_finder.py", "MAPPING = {'lib': 'HOME/work/lib'}\n"},
	{"Gemfile", "gem 'lib', path: '../lib'\n# gem 'other', path: '../other'\n"},
	{"Gemfile", "gem \"lib\", :path => \"~/work/lib\"\n"},
	{"settings.gradle.kts", "includeBuild(\"../lib\")\n"},
	{"pom.xml", "<project><parent><relativePath>../lib/pom.xml</relativePath></parent></project>"},
	{"CMakeLists.txt", "add_subdirectory(${CMAKE_CURRENT_SOURCE_DIR}/../lib lib)\n"},
	{".git/objects/info/alternates", "HOME/work/lib\n"},
	{".git/config", "[core]\n\thooksPath = ../lib\n"},
	{".git/hooks/pre-commit", "-> ../../../lib/check"},
}

func TestEachKindOfManifestIsRead(t *testing.T) {
	for _, file := range namingLib {
		if got := find(t, map[string]string{file[0]: file[1]}); !slices.Equal(got, []string{"work/lib"}) {
			t.Errorf("%s with %q offers %q", file[0], file[1], got)
		}
	}
}

func TestWhatIsOffered(t *testing.T) {
	cargoPath := func(path string) string { return "[dependencies]\nx = { path = \"" + path + "\" }\n" }
	for name, c := range map[string]struct {
		files map[string]string
		env   []string
		want  string
	}{
		"a sibling's sibling": {
			files: map[string]string{"Cargo.toml": cargoPath("../lib"), "../lib/Cargo.toml": cargoPath("../other")},
			want:  "work/lib work/other",
		},
		"a member's sibling": {
			files: map[string]string{
				"Cargo.toml":          "[workspace]\nmembers = [\"crates/*\"]\n",
				"crates/a/Cargo.toml": cargoPath("../../../lib"),
			},
			want: "work/lib",
		},
		"a workspace above": {
			files: map[string]string{"../Cargo.toml": "[workspace]\nmembers = [\"*\"]\n"},
			want:  "work",
		},
		"a workspace of others": {files: map[string]string{"../Cargo.toml": "[workspace]\nmembers = [\"lib\"]\n"}},
		"an interpreter": {
			files: map[string]string{".venv/pyvenv.cfg": "home = HOME/opt/python/bin\n"},
			want:  "opt/python",
		},
		"a search path above the project": {env: []string{"PYTHONPATH=HOME/work"}, want: "work"},
		"a relative search path":          {env: []string{"NODE_PATH=.:../lib"}, want: "work/lib"},
		"the project's own folder":        {files: map[string]string{"Cargo.toml": cargoPath("a"), "a/f": ""}},
		"a missing folder":                {files: map[string]string{"Cargo.toml": cargoPath("../missing")}},
		"home":                            {files: map[string]string{"Cargo.toml": cargoPath("../..")}},
		"keys":                            {files: map[string]string{"Cargo.toml": cargoPath("~/.ssh")}},
		"keys, by a link": {
			files: map[string]string{"Cargo.toml": cargoPath("a"), "a": "-> HOME/.ssh"},
		},
		"a file": {files: map[string]string{"Cargo.toml": cargoPath("../f"), "../f": ""}},
	} {
		if got := strings.Join(find(t, c.files, c.env...), " "); got != c.want {
			t.Errorf("%s: the offers are %q, not %q", name, got, c.want)
		}
	}
}

func FuzzManifests(f *testing.F) {
	for _, file := range namingLib {
		f.Add(filepath.Base(file[0]), file[1])
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		if read := readerFor(name); read != nil && !slices.Equal(read(text), read(text)) {
			t.Errorf("%s gives different paths each time", name)
		}
	})
}
