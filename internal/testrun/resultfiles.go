package testrun

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// maxSearched is how many directories are searched for files of results, the shallowest first.
const maxSearched = 20_000

// unsearched are the directories that are large, and hold no results.
var unsearched = []string{
	".git", ".hg", ".jj", ".gradle", ".venv", "venv", ".tox", ".cache", "__pycache__", "site-packages",
	"node_modules", "vendor", "classes", "test-classes", "incremental", ".fingerprint", "deps",
	// These may hold samples of results, which a build copies.
	"testdata", "fixtures", "resources",
}

// readResultFiles reads the JUnit XML and the TAP files that the run wrote in the project.
func (r *Run) readResultFiles(report *Report, ending Ending) {
	onlyJVM := len(report.Runners) > 0
	modules := 0
	queue := []string{"."}
	for i := 0; i < len(queue) && i < maxSearched; i++ {
		dir := queue[i]
		runner, _ := jvmRunner(dir)
		entries, _ := readDir(r.project.files, dir)
		hasBuildFile := false
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			switch {
			case entry.IsDir() && !slices.Contains(unsearched, entry.Name()):
				queue = append(queue, name)
			case slices.Contains(jvmBuildFiles, entry.Name()):
				hasBuildFile = true
			case onlyJVM && runner == "":
			case r.isResultOfThisRun(name, entry):
				r.readResultFile(report, name)
			}
		}
		if hasBuildFile {
			modules++
		}
	}
	if len(queue) > maxSearched && len(report.Runners) > 0 {
		report.addGap(Unreadable, "", "the project has too many directories to search them all for results")
	}
	r.jvm.finish(report, r.opts.Command, modules, ending)
}

// isResultOfThisRun leaves out what an earlier run left, which says nothing of the code as it is now.
func (r *Run) isResultOfThisRun(name string, entry fs.DirEntry) bool {
	if !entry.Type().IsRegular() || (path.Ext(name) != ".xml" && path.Ext(name) != ".tap") {
		return false
	}
	if r.jvm.upToDate[path.Dir(name)] {
		return true
	}
	info, err := r.project.files.Lstat(name)
	return err == nil && !info.ModTime().Before(r.started) && info.ModTime().Before(time.Now().Add(time.Second))
}

func (r *Run) readResultFile(report *Report, name string) {
	data, err := readFile(r.project.files, name)
	if err != nil {
		report.addGap(Unreadable, name, err.Error())
		return
	}
	if path.Ext(name) == ".tap" {
		var tap tapParser
		lines := lineWriter{read: tap.read}
		lines.Write(data)
		lines.flush()
		tap.finish(report)
		return
	}

	tests, err := parseJUnit(data)
	if errors.Is(err, errNotJUnit) {
		return
	}
	if err != nil {
		report.addGap(Unreadable, name, err.Error())
	}
	runner, module := jvmRunner(path.Dir(name))
	source := ""
	if runner != "" {
		source = r.project.jvmTestFile(module, name)
	}
	runner = cmp.Or(runner, "junit")
	report.addRunner(runner)
	for _, test := range tests {
		test.Name = strings.TrimSpace(module + " " + test.Name)
		test.Runner = runner
		test.File = cmp.Or(r.project.relative(test.File), source)
		report.addTest(test)
	}
}
