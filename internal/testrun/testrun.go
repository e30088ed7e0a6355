// Package testrun reads each test's result from a command that it does not change, and may not understand.
//
// Prepare returns an environment in which runners report, however deep behind npm, make or a script they start.
// The caller runs the command, copies its output to the Run, and calls Finish for the Report. Results come by
// three routes:
//
//   - pytest, unittest, Jest, Vitest, Mocha, node:test and RSpec load a small reporter from the folder reporters.
//     It is added beside the user's own, and prints nothing.
//   - Go, Cargo and TAP are read from the command's output.
//   - JUnit XML, as Maven and Gradle write it, is read from the files that the run wrote in the project.
//
// The code under test runs in the reporter's process, so a report is no proof against code that sets out to forge one.
// Package testfiles says which files belong to the tests.
package testrun

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/nolinks"
)

// Options describe one run of one command.
type Options struct {
	// Command is the command's text. It is only searched for hints.
	Command string
	// Root is the project's root, as the command sees it.
	Root string
	// HostRoot is where this process finds the same files, if that is not Root.
	HostRoot string
	// Scratch is the real path of a directory outside the project. The command must be able to write it there.
	Scratch string
	Env     []string
	// Defaults are the variables that the command gets if Env leaves them unset, as from a container's image.
	Defaults []string
	// EveryTest has `go test` name the tests that pass, and `cargo test` go on after a target fails, as a
	// comparison of two runs needs. It has a price: Go caches such results apart from those of a plain
	// `go test`, and testing.Verbose is true. The command must be allowed to run scripts in Scratch.
	EveryTest bool
}

// A Run gathers the results of one command. Several may share a Scratch at once.
type Run struct {
	opts    Options
	env     []string
	scratch *os.Root
	project *project
	reports string    // the directory in scratch that the reporters write to
	started time.Time // by the clock that stamps files

	mu     sync.Mutex // guards the rest
	stdout lineWriter
	stderr lineWriter
	golang goParser
	cargo  cargoParser
	tap    tapParser
	jvm    jvmParser
}

// Prepare sets a run up. Call Finish when the command has ended.
func Prepare(opts Options) (*Run, error) {
	scratch, err := nolinks.OpenDir(opts.Scratch)
	if err != nil {
		return nil, fmt.Errorf("cannot open the directory for test results: %w", err)
	}
	run := &Run{opts: opts, scratch: scratch, reports: "test-results-" + rand.Text()}
	if err := run.setUp(); err != nil {
		scratch.Close()
		return nil, fmt.Errorf("cannot prepare to read test results: %w", err)
	}
	run.stdout.read = run.readStdout
	run.stderr.read = run.cargo.readProgress
	return run, nil
}

func (r *Run) setUp() error {
	if err := installReporters(r.scratch); err != nil {
		return err
	}
	if err := r.scratch.Mkdir(r.reports, 0o700); err != nil {
		return err
	}
	info, err := r.scratch.Stat(r.reports)
	if err != nil {
		return err
	}
	r.started = info.ModTime()
	r.project, err = openProject(r.opts.Root, r.opts.HostRoot)
	if err != nil {
		return err
	}
	r.env = reportingEnv(r.opts, r.project, filepath.Join(r.opts.Scratch, r.reports))
	return nil
}

// Env returns the environment to run the command in.
func (r *Run) Env() []string { return r.env }

// Stdout returns the writer that must get a copy of the command's standard output. It never fails.
func (r *Run) Stdout() io.Writer { return lockedWriter{&r.mu, &r.stdout} }

// Stderr is Stdout for standard error.
func (r *Run) Stderr() io.Writer { return lockedWriter{&r.mu, &r.stderr} }

type lockedWriter struct {
	mu *sync.Mutex
	to io.Writer
}

func (w lockedWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(data)
}

func (r *Run) readStdout(line string) {
	r.golang.read(line)
	r.cargo.read(line)
	r.tap.read(line)
	r.jvm.read(line)
}

// An Ending says how the command ended.
type Ending struct {
	Status int
	// Stopped says that the command was cut off, as by a time limit.
	Stopped bool
}

// Finish returns the results, and removes the files that held them. Call it once.
func (r *Run) Finish(ending Ending) *Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.scratch.Close()
	defer r.scratch.RemoveAll(r.reports)
	defer r.project.files.Close()
	r.stdout.flush()
	r.stderr.flush()

	report := new(Report)
	r.readReporters(report)
	r.golang.finish(report, r.project)
	r.cargo.finish(report)
	r.tap.finish(report)
	// A runner that has reported may have written the same results as XML too, and the search takes time.
	if len(report.Runners) == 0 || r.jvm.seen || r.project.hasAny(jvmBuildFiles) {
		r.readResultFiles(report, ending)
	}
	if ending.Stopped {
		report.addGap(EndedEarly, "", "the command was stopped")
	}
	report.checkStatus(ending.Status)
	report.settleNames(r.project)
	return report
}
