package testrun

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"embed"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/guard"
)

//go:embed reporters/*.cjs reporters/*.rb reporters/*.awk reporters/python/*.py reporters/bin
var reporters embed.FS

const (
	// reportersDir is in the scratch directory. It outlasts a run, since a daemon that the command starts
	// keeps the environment that names it.
	reportersDir = "test-reporters"
	// reportsVariable names the directory for results. A runner takes it out of the environment
	// as it starts, so that a runner which the tests themselves start does not report.
	reportsVariable = "EXARCH_TEST_REPORTS"
)

// installReporters writes the reporters to the scratch directory, and mends any that has been changed.
func installReporters(scratch *os.Root) error {
	return fs.WalkDir(reporters, "reporters", func(source string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := reportersDir + strings.TrimPrefix(source, "reporters")
		if entry.IsDir() {
			return scratch.MkdirAll(target, 0o700)
		}
		want, err := reporters.ReadFile(source)
		if err != nil {
			return err
		}
		if got, err := readFile(scratch, target); err == nil && bytes.Equal(got, want) {
			return nil
		}
		// Another run may be loading the file.
		draft := target + "." + rand.Text()
		if err := scratch.WriteFile(draft, want, 0o700); err != nil {
			return err
		}
		return scratch.Rename(draft, target)
	})
}

// reportingEnv returns the environment that has runners load the reporters.
func reportingEnv(opts Options, project *project, reports string) []string {
	dir := filepath.Join(opts.Scratch, reportersDir)
	scripts := opts.Command + "\n" + project.scripts()
	env := guard.Setenv(opts.Env, reportsVariable, reports)
	prepend := func(name, addition, separator string) {
		value := cmp.Or(grant.Getenv(env, name), grant.Getenv(opts.Defaults, name))
		switch {
		case value != "":
			env = guard.Setenv(env, name, addition+separator+value)
		case !givesDefault(scripts, name):
			env = guard.Setenv(env, name, addition)
		}
	}

	listSeparator := string(filepath.ListSeparator)
	prepend("PYTHONPATH", filepath.Join(dir, "python"), listSeparator)
	prepend("NODE_OPTIONS", "--require "+quote(filepath.Join(dir, "node.cjs")), " ")
	prepend("SPEC_OPTS", "--require "+quote(filepath.Join(dir, "rspec.rb")), " ")
	if !opts.EveryTest {
		return env
	}
	// A script must not find a program that is not installed.
	for _, program := range []string{"go", "cargo"} {
		if isOnPath(program, grant.Getenv(env, "PATH")) {
			prepend("PATH", filepath.Join(dir, "bin", program), listSeparator)
		}
	}
	return env
}

// quote makes one word of a path, as Node and Ruby both read it.
func quote(file string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(file) + `"`
}

func isOnPath(program, searchPath string) bool {
	return slices.ContainsFunc(filepath.SplitList(searchPath), func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, program))
		return err == nil
	})
}

// givesDefault reports whether scripts set a variable only if it is unset, as `PYTHONPATH ?= src` does.
// Setting it would then change what the tests do, which is worse than not reading their results.
func givesDefault(scripts, name string) bool {
	if !strings.Contains(scripts, name) {
		return false
	}
	forms := []string{
		`\b` + name + `\s*\?=`,
		`\$\{` + name + `:?[-=][^}]`,
		`\b(ifndef|-z) +["${]*` + name + `\b`,
	}
	return regexp.MustCompile(strings.Join(forms, "|")).MatchString(scripts)
}

// scripts returns the text of the files that usually stand between a command and its runner.
func (p *project) scripts() string {
	var texts []string
	for _, dir := range []string{".", "scripts", "script"} {
		entries, _ := readDir(p.files, dir)
		for _, entry := range entries {
			name := strings.ToLower(entry.Name())
			isNamed := slices.Contains([]string{"makefile", "gnumakefile", "justfile", "package.json", "test"}, name)
			if isNamed || path.Ext(name) == ".sh" || path.Ext(name) == ".mk" {
				texts = append(texts, p.text(path.Join(dir, entry.Name())))
			}
		}
	}
	return strings.Join(texts, "\n")
}
