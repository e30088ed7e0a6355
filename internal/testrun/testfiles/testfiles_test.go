package testfiles

import (
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	files := map[Role]string{
		Test: `half_test.go a/test_half.py tests/helpers.py src/half.test.tsx src/__tests__/half.js test.mjs
			tests/it.rs m/src/test/java/Half.java spec/half_spec.rb t/half.t`,
		Fixture: `a/testdata/x.go src/__snapshots__/half.test.js.snap tests/expected.json src/test/resources/a.xml
			src/__mocks__/fs.js out.golden`,
		Settings: `conftest.py tests/conftest.py pytest.ini jest.config.ts web/vitest.config.mts .rspec pytest.py
			unittest/__main__.py spec/spec_helper.rb .mvn/maven.config .cargo/config.toml scripts/test .npmrc`,
		"": `half.go src/contest.py src/latest.js NOTES package.json src/lib.rs attest/x.go src/pytest.py
			.pytest_cache/v/cache/lastfailed tests/__pycache__/test_half.pyc`,
	}
	for want, names := range files {
		for _, name := range strings.Fields(names) {
			if got := Of(name); got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
	}
}

const (
	manifest = `{"version": "1", "jest": {"roots": ["src"]}, "scripts": {"test": "npm run unit && run-s check:*",
		"unit": "node --test", "preunit": "tsc", "check:a": "eslint", "start": "serve"}}`
	pyproject = "[project]\ndependencies = [\n'a',\n]\n[tool.pytest.ini_options]\naddopts = '-q'\n[tool.ruff]\nx = 1\n"
	cargo     = "[package]\nversion = '1'\n[lib]\npath = 'a.rs'\n[dependencies]\nlibc = '2'\n"
	pom       = "<project><version>1</version><dependencies></dependencies><properties></properties></project>"
	rust      = "\n/// ```\n/// half(2);\n/// ```\nfn half() { n / 3 }\n\n#[test]\nfn works() { check(6) }\n"
	python    = "def half(n):\n    '''\n    >>> half(12)\n    6\n    '''\n    return n // 3\n"
)

func TestTouched(t *testing.T) {
	cases := []struct {
		file, text, old, new string
		want                 Role
	}{
		{"package.json", manifest, "npm run unit", "true", Settings},
		{"package.json", manifest, "node --test", "true", Settings},
		{"package.json", manifest, "tsc", "true", Settings},
		{"package.json", manifest, "eslint", "true", Settings},
		{"package.json", manifest, `"src"`, `"none"`, Settings},
		{"package.json", manifest, "}}", "", Settings},
		{"package.json", manifest, "serve", "vite", ""},
		{"package.json", manifest, `{"version": "1"`, "\uFEFF{\r\n\"version\":\"2\"", ""},
		{"pyproject.toml", pyproject, "-q", "-k none", Settings},
		{"pyproject.toml", pyproject, "[project]", "tool.pytest.addopts = '--co'\n[project]", Settings},
		{"pyproject.toml", pyproject, "'a',", "'a', 'b',", ""},
		{"pyproject.toml", pyproject, "x = 1", "x = 2", ""},
		{"Cargo.toml", cargo, "path", "harness = false\npath", Settings},
		{"Cargo.toml", cargo, "version", "autotests = false\nversion", Settings},
		{"Cargo.toml", cargo, "'2'", "'3'", ""},
		{"pom.xml", pom, "<properties>", "<properties><skipTests>true</skipTests>", Settings},
		{"pom.xml", pom, "<dependencies>", "<dependencies><dependency>a</dependency>", ""},
		{"build.gradle", "version = 1\n", "\n", "\ntest.enabled = false\n", Settings},
		{"build.gradle", "version = 1\n", "1", "2", ""},
		{"Makefile", "test:\n\tpytest\n", "pytest", "-pytest", Settings},
		{"src/lib.rs", rust, "check(6)", "check(4)", Test},
		{"src/lib.rs", rust, "#[test]", "#[ignore]\n#[test]", Test},
		{"src/lib.rs", rust, "half(2);", "", Test},
		{"src/lib.rs", rust, "n / 3", "n / 2", ""},
		{"half.py", python, "6", "4", Test},
		{"half.py", python, "// 3", "// 2", ""},
		{"half_test.go", "6", "6", "4", Test},
		{"half_test.go", "6", "6", "6", ""},
		{"half.go", "3", "3", "2", ""},
	}
	for _, c := range cases {
		after := strings.Replace(c.text, c.old, c.new, 1)
		if got := Touched(c.file, []byte(c.text), []byte(after)); got != c.want {
			t.Errorf("%s, with %q for %q: got %q, want %q", c.file, c.new, c.old, got, c.want)
		}
	}
	if got := Touched("conftest.py", nil, []byte{}); got != Settings {
		t.Errorf("a new, empty conftest.py is %q", got)
	}
	if !IsMixed("web/package.json") || IsMixed("tests/it.rs") || IsMixed("half.go") {
		t.Error("IsMixed is wrong")
	}
}

func FuzzTouched(f *testing.F) {
	for _, seed := range []string{manifest, pyproject, cargo, pom, rust, python} {
		f.Add([]byte(seed), []byte(seed[:len(seed)/2]))
	}
	f.Fuzz(func(t *testing.T, a, b []byte) {
		for _, file := range []string{"package.json", "pyproject.toml", "Cargo.toml", "pom.xml", "a.rs", "a.py"} {
			if Touched(file, a, b) != Touched(file, b, a) {
				t.Errorf("%s: the role depends on the direction of the change", file)
			}
		}
	})
}
