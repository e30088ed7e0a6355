package testrun

import (
	"path"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
)

var (
	jvmBuildFiles  = []string{"pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
	gradleTaskLine = lazy.Regexp(`^> Task ((?::[^: ]+)+)(?: ([A-Z-]+))?$`)
	keepsGoing     = lazy.Regexp(`--continue\b|--fail-never\b|\s-fn\b|maven\.test\.failure\.ignore`)
)

// A jvmParser reads from the output of Maven and Gradle what their XML leaves out.
type jvmParser struct {
	budget
	seen     bool
	notBuilt bool
	crashed  bool
	// upToDate has the directories of the results that Gradle kept, since nothing that the tests depend on changed.
	upToDate map[string]bool
}

func (p *jvmParser) read(line string) {
	isMavenError := strings.HasPrefix(line, "[ERROR] ")
	switch {
	case strings.HasPrefix(line, "> Task :"):
		p.readTask(line)
	case strings.HasPrefix(line, "[INFO] BUILD "), strings.HasPrefix(line, "BUILD SUCCESSFUL in "):
		p.seen = true
	case isMavenError && strings.Contains(line, "COMPILATION ERROR"), strings.HasPrefix(line, "> Compilation failed"):
		p.notBuilt = true
	case isMavenError && strings.Contains(line, "The forked VM terminated"),
		strings.Contains(line, "Process 'Gradle Test Executor"):
		p.crashed = true
	}
}

func (p *jvmParser) readTask(line string) {
	match := gradleTaskLine().FindStringSubmatch(line)
	if match == nil {
		return
	}
	p.seen = true
	module, task := path.Split(strings.ReplaceAll(match[1][1:], ":", "/"))
	switch {
	case match[2] == "FAILED" && strings.HasPrefix(task, "compile"):
		p.notBuilt = true
	case match[2] == "UP-TO-DATE" && p.spend(line):
		if p.upToDate == nil {
			p.upToDate = map[string]bool{}
		}
		p.upToDate[path.Join(module, "build/test-results", task)] = true
	}
}

// finish adds the gaps. A build of several modules ends at the first that fails, unless it is told to go on.
func (p *jvmParser) finish(report *Report, command string, modules int, ending Ending) {
	ran := slices.Contains(report.Runners, "maven") || slices.Contains(report.Runners, "gradle")
	switch {
	case p.notBuilt:
		report.addGap(NotBuilt, "", "the code or its tests did not compile")
	case p.crashed:
		report.addGap(EndedEarly, "", "the tests' virtual machine crashed or exited")
	case ran && ending.Status != 0 && modules > 1 && !keepsGoing().MatchString(command):
		report.addGap(EndedEarly, "", "the build stops at the first module that fails")
	}
}

// jvmRunner says whose results a directory holds, and of which module. The runner is "" if it is neither tool's.
func jvmRunner(dir string) (runner, module string) {
	places := []struct{ runner, dir string }{
		{"maven", "/target/surefire-reports/"},
		{"maven", "/target/failsafe-reports/"},
		{"gradle", "/build/test-results/"},
	}
	for _, place := range places {
		if module, _, found := strings.Cut("/"+dir+"/", place.dir); found {
			return place.runner, strings.TrimPrefix(module, "/")
		}
	}
	return "", ""
}

// jvmTestFile returns the source of the class that a file of results is named for, if it is in the usual place.
func (p *project) jvmTestFile(module, results string) string {
	class := strings.TrimPrefix(strings.TrimSuffix(path.Base(results), ".xml"), "TEST-")
	class, _, _ = strings.Cut(class, "$")
	extensions := [][2]string{{"java", ".java"}, {"kotlin", ".kt"}, {"groovy", ".groovy"}, {"scala", ".scala"}}
	for _, language := range extensions {
		file := path.Join(module, "src/test", language[0], strings.ReplaceAll(class, ".", "/")+language[1])
		if p.hasAny([]string{file}) {
			return file
		}
	}
	return ""
}
