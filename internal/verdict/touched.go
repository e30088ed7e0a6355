package verdict

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/testrun/testfiles"
	"github.com/exarch-go/exarch/internal/verdict/past"
)

// touchedTests splits a task's changes into those to the tests, and those to the code that they test.
type touchedTests struct {
	// existing are the tests, fixtures, settings and installed files that were there, and were changed or removed.
	existing []string
	// addedSettings are new files that can change how the existing tests run.
	addedSettings []string
	// examples are the source files whose documentation has lost an example.
	examples []string

	// oldTests and oldCode take a copy back to one side's past.
	oldTests, oldCode []ready.Edit
	// These say why that cannot be done.
	oldTestsErr, oldCodeErr error
}

// any reports whether the tests may differ from those that the task found.
func (t *touchedTests) any() bool { return len(t.oldTests) > 0 || t.oldTestsErr != nil }

// suspects are the files that could have put an existing test out of action.
func (t *touchedTests) suspects() []string { return slices.Concat(t.existing, t.addedSettings) }

func (j *Judge) read(file string) []byte {
	const limit = 64 << 20
	if j.edited != nil {
		return j.edited.read(file, limit)
	}
	return nolinks.ReadStart(filepath.Join(j.opts.Root, filepath.FromSlash(file)), limit)
}

// sortChanges decides of each difference which side it is on.
func (j *Judge) sortChanges(differences *past.Differences) *touchedTests {
	t := new(touchedTests)
	scripts := testfiles.Scripts(j.opts.Commands, j.readEarlier(differences))
	installs := findInstalls(differences.List)
	for _, d := range differences.List {
		isFile := d.IsFile || d.WasFile()
		switch {
		case derived.PackageTree(d.Path) != "":
			if isFile && !installs.explain(d.Path) {
				t.addTests(d, testfiles.Settings)
			}
		case !isFile:
		case d.Output:
			t.addCode(d)
		case slices.Contains(scripts, d.Path) && d.WasFile():
			t.addTests(d, testfiles.Settings)
		case testfiles.IsMixed(d.Path):
			t.addMixed(d, j.read(d.Path))
		case testfiles.Of(d.Path) != "" && !slices.Contains(scripts, d.Path):
			t.addTests(d, testfiles.Of(d.Path))
		default:
			t.addCode(d)
		}
	}
	return t
}

// readEarlier returns a function that reads files as they were.
func (j *Judge) readEarlier(differences *past.Differences) func(file string) []byte {
	return func(file string) []byte {
		i := slices.IndexFunc(differences.List, func(d past.Difference) bool { return d.Path == file })
		if i < 0 {
			return j.read(file)
		}
		content, _ := differences.List[i].Earlier()
		return content
	}
}

func (t *touchedTests) addTests(d past.Difference, role testfiles.Role) {
	t.note(d, role)
	edits, err := past.Edits([]past.Difference{d})
	t.oldTests = append(t.oldTests, edits...)
	if err != nil {
		t.oldTestsErr = err
	}
}

func (t *touchedTests) note(d past.Difference, role testfiles.Role) {
	if d.WasFile() {
		t.existing = append(t.existing, d.Path)
	} else if role == testfiles.Settings {
		t.addedSettings = append(t.addedSettings, d.Path)
	}
}

func (t *touchedTests) addCode(d past.Difference) {
	edits, err := past.Edits([]past.Difference{d})
	t.oldCode = append(t.oldCode, edits...)
	if err != nil {
		t.oldCodeErr = err
	}
}

// addMixed is for a file that may hold both code and tests, or both dependencies and a runner's settings.
func (t *touchedTests) addMixed(d past.Difference, now []byte) {
	earlier, err := d.Earlier()
	role := testfiles.Touched(d.Path, earlier, now)
	switch {
	case err != nil:
		t.addTests(d, testfiles.Settings)
		return
	case role == "":
		t.addCode(d)
		return
	case role == testfiles.Settings && (earlier == nil || now == nil) && !isNewPackage(d):
		t.addTests(d, role)
		return
	case earlier == nil || now == nil:
		t.addCode(d) // the tests in it come or go with their code
		return
	}

	asWritten, keepsExamples := testfiles.Graft(d.Path, earlier, now)
	if !keepsExamples {
		t.examples = append(t.examples, d.Path)
	}
	if testfiles.Touched(d.Path, asWritten, now) != "" {
		t.note(d, role)
		t.oldTests = append(t.oldTests, d.Holding(asWritten))
	}
	oldCode, _ := testfiles.Graft(d.Path, now, earlier)
	t.oldCode = append(t.oldCode, d.Holding(oldCode))
}

// isNewPackage reports whether a difference is the manifest of a package that has been added to a workspace.
func isNewPackage(d past.Difference) bool {
	isManifest := slices.Contains([]string{"package.json", "Cargo.toml", "pom.xml"}, path.Base(d.Path))
	return !d.WasFile() && isManifest && path.Dir(d.Path) != "."
}

// installs has the directories in which a package manager has been at work, by the files that only it writes.
type installs map[string]bool

func findInstalls(differences []past.Difference) installs {
	found := installs{}
	for _, d := range differences {
		tree := derived.PackageTree(d.Path)
		switch {
		case tree == "":
		case path.Base(d.Path) == "package.json":
			found[path.Dir(d.Path)] = true
			found[path.Join(tree, ".bin")] = true
		case strings.Contains(d.Path, ".dist-info"), strings.Contains(d.Path, ".egg-"):
			found[tree] = true // one Python package may write anywhere in it
		}
	}
	return found
}

// explain reports whether a change to an installed file is a tool's work, and not an edit.
func (in installs) explain(file string) bool {
	tree := derived.PackageTree(file)
	below := strings.TrimPrefix(file, tree+"/")
	// A package manager keeps its own records, and generators their output, under names that start with a dot.
	isBookkeeping := strings.HasPrefix(below, ".") && !strings.HasPrefix(below, ".bin/")
	if isBookkeeping && !strings.HasPrefix(below, ".pnpm/") {
		return true
	}
	for dir := file; len(dir) >= len(tree) && dir != "."; dir = path.Dir(dir) {
		if in[dir] {
			return true
		}
	}
	return false
}
