package testrun

import (
	"encoding/json"
	"path"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/exarch-go/exarch/internal/lazy"
)

var (
	goResultLine  = lazy.Regexp(`^ *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$`)
	goRunningLine = lazy.Regexp(`^=== (RUN|CONT|NAME) +(\S*)$`)
	goPackageLine = lazy.Regexp(`^(ok  |FAIL|\?   )\t(\S+)[\t ](\[.*|\(cached\).*|[\d.]+s.*)$`)
	goTestFunc    = lazy.Regexp(`(?m)^func ((?:Test|Fuzz|Example)[\pL\pN_]*)\(`)
	goOutcomes    = map[string]Outcome{"pass": Passed, "fail": Failed, "skip": Skipped}
)

// A goParser reads the output of go test: plain, with -v, or with -json.
//
// Plain output names only the tests that fail. It is all that there is if the command goes round Options.EveryTest.
type goParser struct {
	budget
	block    goPackage             // the text since the last package ended
	running  map[string]*goPackage // by -json
	finished []*goPackage
}

type goPackage struct {
	path     string
	fromJSON bool
	verbose  bool // every test is named
	tests    []*goTest
	latest   map[string]*goTest
	current  *goTest // whose output is being printed
	// closed says that the test program printed its last word, which it does not after a panic or an exit.
	closed   bool
	notBuilt bool
	outcome  Outcome // Skipped if it has no tests
}

type goTest struct {
	name    string
	outcome Outcome // empty while it runs
	output  excerpt
}

func (p *goParser) read(line string) {
	switch {
	case p.exhausted():
	case strings.HasPrefix(line, `{"Time":`), strings.HasPrefix(line, `{"Action":`):
		p.readEvent(line)
	case strings.HasPrefix(line, "ok  \t"), strings.HasPrefix(line, "FAIL\t"), strings.HasPrefix(line, "?   \t"):
		p.readPackageLine(line)
	default:
		p.readText(line)
	}
}

func (p *goParser) readText(line string) {
	block := &p.block
	if line == "PASS" || line == "FAIL" {
		block.closed = true
		block.current = nil
		return
	}
	if strings.HasPrefix(line, "=== ") {
		p.readRunningLine(line)
		return
	}
	if strings.Contains(line, "--- ") {
		if match := goResultLine().FindStringSubmatch(line); match != nil && p.spend(line) {
			block.current = block.end(match[2], goOutcomes[strings.ToLower(match[1])])
			return
		}
	}
	if block.current != nil {
		block.current.output.add(line, &p.budget)
	}
}

func (p *goParser) readRunningLine(line string) {
	match := goRunningLine().FindStringSubmatch(line)
	if match == nil || !p.spend(line) {
		return
	}
	if match[1] == "RUN" {
		p.block.verbose = true
		p.block.start(match[2])
	}
	p.block.current = p.block.latest[match[2]]
}

func (p *goParser) readPackageLine(line string) {
	match := goPackageLine().FindStringSubmatch(line)
	if match == nil || !p.spend(line) {
		return
	}
	ended := p.block
	p.block = goPackage{}
	ended.path = match[2]
	ended.notBuilt = isGoBuildFailure(line)
	ended.outcome = map[string]Outcome{"ok  ": Passed, "FAIL": Failed, "?   ": Skipped}[match[1]]
	if strings.HasSuffix(line, "[no tests to run]") {
		ended.outcome = Skipped
	}
	p.finished = append(p.finished, &ended)
}

func isGoBuildFailure(line string) bool {
	return strings.HasSuffix(line, " [build failed]") || strings.HasSuffix(line, " [setup failed]")
}

// readEvent reads a line of go test -json.
func (p *goParser) readEvent(line string) {
	var event struct{ Action, Package, Test, Output string }
	if json.Unmarshal([]byte(line), &event) != nil || event.Package == "" {
		return
	}
	if p.running == nil {
		p.running = map[string]*goPackage{}
	}
	pkg := p.running[event.Package]
	if pkg == nil {
		p.spend(line)
		pkg = &goPackage{path: event.Package, fromJSON: true, verbose: true}
		p.running[event.Package] = pkg
	}

	outcome, isResult := goOutcomes[event.Action]
	switch {
	case event.Action == "output":
		p.readOutput(pkg, event.Test, strings.TrimSuffix(event.Output, "\n"))
	case event.Action == "run" && p.spend(event.Test):
		pkg.start(event.Test)
	case isResult && event.Test != "" && p.spend(event.Test):
		pkg.end(event.Test, outcome)
	case isResult && event.Test == "":
		pkg.outcome = outcome
		p.finished = append(p.finished, pkg)
		delete(p.running, event.Package)
	}
}

func (p *goParser) readOutput(pkg *goPackage, name, text string) {
	test := pkg.latest[name]
	switch {
	case name == "":
		pkg.closed = pkg.closed || text == "PASS" || text == "FAIL"
		pkg.notBuilt = pkg.notBuilt || isGoBuildFailure(text)
	case test != nil && !strings.HasPrefix(text, "=== ") && !goResultLine().MatchString(text):
		test.output.add(text, &p.budget)
	}
}

func (pkg *goPackage) start(name string) *goTest {
	if pkg.latest == nil {
		pkg.latest = map[string]*goTest{}
	}
	test := &goTest{name: name}
	pkg.latest[name] = test
	pkg.tests = append(pkg.tests, test)
	return test
}

func (pkg *goPackage) end(name string, outcome Outcome) *goTest {
	test := pkg.latest[name]
	if test == nil || test.outcome != "" {
		test = pkg.start(name)
	}
	test.outcome = outcome
	if outcome != Failed {
		test.output = excerpt{full: true}
	}
	pkg.closed = false
	return test
}

func (p *goParser) finish(report *Report, project *project) {
	p.check(report, "go")
	// With Options.EveryTest, a package is reported both as JSON and as text.
	inJSON := map[string]bool{}
	for _, pkg := range p.finished {
		inJSON[pkg.path] = inJSON[pkg.path] || pkg.fromJSON
	}
	for _, pkg := range p.finished {
		if pkg.fromJSON || !inJSON[pkg.path] {
			pkg.report(report, project)
		}
	}
	for _, pkg := range p.running {
		pkg.report(report, project)
	}
	if len(p.block.tests) > 0 {
		report.addGap(EndedEarly, "go", "the output ends in the middle of a package")
	}
}

func (pkg *goPackage) report(report *Report, project *project) {
	report.addRunner("go")
	switch {
	case pkg.notBuilt:
		report.addGap(NotBuilt, pkg.path, "the package or its tests did not build")
		return
	case pkg.outcome == Skipped:
		return
	case pkg.outcome == Passed && !pkg.verbose:
		report.OmitsPasses = true
		report.PassedPackages++
		return
	case !pkg.closed || pkg.outcome == "":
		report.addGap(EndedEarly, pkg.path, "the tests panicked, timed out or exited")
	}
	report.OmitsPasses = report.OmitsPasses || !pkg.verbose

	files := project.goTestFiles(pkg.path)
	anyFailed := false
	for _, test := range pkg.tests {
		outcome := test.outcome
		if outcome == "" && pkg.closed {
			continue // a benchmark has no result
		}
		if outcome == "" {
			outcome = Failed // it was running when the program died
		}
		anyFailed = anyFailed || outcome == Failed
		function, _, _ := strings.Cut(test.name, "/")
		report.addTest(Test{
			Name:    pkg.path + "." + test.name,
			Runner:  "go",
			File:    files[function],
			Outcome: outcome,
			Failure: test.output.String(),
		})
	}
	if pkg.outcome == Failed && pkg.closed && !anyFailed {
		report.addGap(Unexplained, pkg.path, "the package failed, though none of its tests did")
	}
}

// goTestFiles gives the file of each test function in a package of the project's root module.
func (p *project) goTestFiles(importPath string) map[string]string {
	module := modfile.ModulePath([]byte(p.text("go.mod")))
	below, isOurs := strings.CutPrefix(importPath+"/", module+"/")
	if !isOurs {
		return nil
	}
	files := map[string]string{}
	entries, _ := readDir(p.files, path.Clean(below))
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		file := path.Join(below, entry.Name())
		for _, match := range goTestFunc().FindAllStringSubmatch(p.text(file), -1) {
			function := strings.Clone(match[1])
			if _, repeated := files[function]; repeated {
				files[function] = "" // build tags choose between the files
			} else {
				files[function] = file
			}
		}
	}
	return files
}
