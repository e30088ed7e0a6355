// Package testfiles says which of a project's files decide what its tests check, so that a verdict can tell when a
// task has touched them. It goes by the runners' conventions. In doubt it counts a file in, which costs only a
// second look.
package testfiles

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/derived"
)

// A Role is what a file is to the tests.
type Role string

// The roles. The zero Role is that of the code under test, and of every other file.
const (
	Test     Role = "test"     // holds tests, or their helpers
	Fixture  Role = "fixture"  // is data that tests read, such as a snapshot
	Settings Role = "settings" // says which tests run, and how
)

var (
	settingsNames = []string{
		"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml",
		"noxfile.py", ".coveragerc", "sitecustomize.py", "usercustomize.py", "*.pth",
		"jest.config.*", "jest.*.config.*", "jest.setup.*", "jest-setup.*", "jest-preset.*", "setupTests.*",
		"vitest.*", "vite.config.*", ".mocharc*", "ava.config.*", ".taprc", "karma.conf.*", "playwright.config.*",
		"node.config.json", ".npmrc", "bunfig.toml",
		".rspec", ".rspec-local", "spec_helper.rb", "rails_helper.rb", "test_helper.*", ".proverc",
		"junit-platform.properties", "testng.xml", "gradle.properties", "mvnw", "gradlew", "phpunit.xml*",
		"go.work", "nextest.toml",
		"test.sh", "tests.sh", "run[-_]test*", "runtests*",
	}
	settingsDirs = []string{".mvn", ".cargo", "buildSrc"}
	// shadows are what `python -m` would run in place of the runner, if they were in the project's root.
	shadows = []string{"pytest.py", "pytest", "_pytest", "unittest.py", "unittest"}

	fixtureNames = []string{"*.snap", "*.ambr", "*.golden", "*.snapshot", "*.approved.*"}
	fixtureDirs  = []string{
		"testdata", "test-data", "test_data", "fixtures", "__fixtures__", "testFixtures",
		"snapshots", "__snapshots__", "__mocks__", "cassettes", "golden",
	}

	testNames = []string{
		"*_test.*", "test_*.*", "*_spec.rb", "*.test.*", "*.spec.*", "*.test-d.ts", "*-test.*", "test-*.*js",
		"test.*js", "test.*ts", "test.py", "tests.py", "tests.rs", "*_tests.rs", "*.t", "*.bats",
		"*Test.java", "*Tests.java", "*IT.java", "*Test.kt",
	}
	testDirs = []string{
		"test", "tests", "__tests__", "spec", "t", "e2e", "integrationTest", "androidTest",
		"testutil", "testutils", "test_utils", "test-utils", "testhelper", "testhelpers",
	}

	codeExtensions = strings.Fields(`.go .py .js .cjs .mjs .jsx .ts .cts .mts .tsx .rs .java .kt .groovy .scala .rb
		.ex .exs .php .c .cc .cpp .h .cs .swift .sh .bats .t .pl`)
)

// Of returns the role that a file has by its path alone, which is from the project's root and has slashes.
// A file that is only partly about tests, such as package.json, has none: see Touched.
func Of(file string) Role {
	dir, name := path.Split(file)
	dirs := strings.Split(dir, "/")
	top, _, _ := strings.Cut(file, "/")
	switch {
	case derived.InCache(file):
		return ""
	case matches(name, settingsNames), hasAny(dirs, settingsDirs), slices.Contains(shadows, top):
		return Settings
	case file == "script/test" || file == "scripts/test":
		return Settings
	case matches(name, fixtureNames), hasAny(dirs, fixtureDirs):
		return Fixture
	case !matches(name, testNames) && !hasAny(dirs, testDirs):
		return ""
	case slices.Contains(codeExtensions, path.Ext(name)):
		return Test
	}
	return Fixture
}

// IsSnapshot reports whether a file records what a test expects, in a form that a runner can also write.
func IsSnapshot(file string) bool { return matches(path.Base(file), fixtureNames) }

// Touched returns the role of what differs between two versions of a file. A version that does not exist is nil.
// In a file that is only partly about tests, a change to the other parts has no role.
func Touched(file string, before, after []byte) Role {
	if bytes.Equal(before, after) && (before == nil) == (after == nil) {
		return ""
	}
	if role := Of(file); role != "" {
		return role
	}
	role, testPart := mixedFile(path.Base(file))
	if testPart == nil || testPart(decode(before)) == testPart(decode(after)) {
		return ""
	}
	return role
}

// IsMixed reports whether a file may be partly about tests, so that only Touched can tell its role.
func IsMixed(file string) bool {
	_, testPart := mixedFile(path.Base(file))
	return testPart != nil && Of(file) == ""
}

func matches(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func hasAny(dirs, names []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return slices.Contains(names, dir) })
}
