package testrun

import (
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
)

var (
	cargoStartLine   = lazy.Regexp(`^running \d+ tests?$`)
	cargoTestLine    = lazy.Regexp(`^test (.+?) \.\.\. (ok|FAILED|ignored)\b`)
	cargoSummaryLine = lazy.Regexp(`^test result: (?:ok|FAILED)\. (\d+) passed; (\d+) failed; (\d+) ignored;`)
	cargoOutputLine  = lazy.Regexp(`^---- (.+) stdout ----$`)
	cargoTargetLine  = lazy.Regexp(`^ +Running (?:unittests )?(\S.*) \(.*?([^/\\]+)-[0-9a-f]{16}(?:\.exe)?\)$`)
	cargoDocTest     = lazy.Regexp(`^(.+?) - (?:(.*) )?\(line \d+\)$`)
	cargoTestMode    = lazy.Regexp(` - (should panic|compile fail|compile)$`)
	cargoOutcomes    = map[string]Outcome{"ok": Passed, "FAILED": Failed, "ignored": Skipped}
)

// docTarget stands for the tests in a crate's documentation.
const docTarget = "doc"

// A cargoParser reads the output of cargo test, which has no machine-readable form on stable Rust.
// Cargo names each target on standard error, and the target's tests then print a block on standard output.
type cargoParser struct {
	budget
	targets []string
	blocks  []*cargoBlock
	open    *cargoBlock

	notBuilt bool
	gaveUp   bool // a target failed, and Cargo did not go on to the rest
}

type cargoBlock struct {
	names    []string
	outcomes map[string]Outcome
	output   map[string]*excerpt
	current  *excerpt
	// listed is the list of failures that ends a block. It is there even if the tests' own lines are not.
	listed []string
	inList bool

	ended                   bool
	passed, failed, ignored int
}

// readProgress reads a line that Cargo itself may have printed.
func (p *cargoParser) readProgress(line string) {
	switch {
	case strings.HasPrefix(line, "     Running "):
		if match := cargoTargetLine().FindStringSubmatch(line); match != nil && p.spend(line) {
			p.targets = append(p.targets, match[2]+" "+match[1])
		}
	case strings.HasPrefix(line, "   Doc-tests ") && p.spend(line):
		p.targets = append(p.targets, docTarget)
	case strings.HasPrefix(line, "error: could not compile `"),
		strings.HasPrefix(line, "error: failed to run custom build command"):
		p.notBuilt = true
	case strings.HasPrefix(line, "error: test failed, to rerun"):
		p.gaveUp = true
	case strings.HasPrefix(line, "error: ") && strings.Contains(line, " target") && strings.HasSuffix(line, "failed:"):
		p.gaveUp = false // only --no-fail-fast sums up in this way
	}
}

func (p *cargoParser) read(line string) {
	// The captured output of a failed test may hold anything.
	isCaptured := p.open != nil && p.open.current != nil
	if !isCaptured {
		p.readProgress(line)
	}
	switch {
	case p.exhausted():
	case !isCaptured && strings.HasPrefix(line, "running ") && cargoStartLine().MatchString(line):
		p.spend(line)
		p.open = &cargoBlock{outcomes: map[string]Outcome{}, output: map[string]*excerpt{}}
		p.blocks = append(p.blocks, p.open)
	case p.open != nil:
		p.readInBlock(p.open, line)
	}
}

func (p *cargoParser) readInBlock(block *cargoBlock, line string) {
	if line == "failures:" || line == "successes:" {
		block.current = nil
		block.inList = line == "failures:"
		block.listed = nil
		return
	}
	if match := cargoOutputLine().FindStringSubmatch(line); match != nil && p.spend(line) {
		block.current = new(excerpt)
		block.output[match[1]] = block.current
		return
	}
	if block.current != nil {
		block.current.add(line, &p.budget)
		return
	}
	if match := cargoSummaryLine().FindStringSubmatch(line); match != nil {
		block.passed, _ = strconv.Atoi(match[1])
		block.failed, _ = strconv.Atoi(match[2])
		block.ignored, _ = strconv.Atoi(match[3])
		block.ended = true
		p.open = nil
		return
	}
	if match := cargoTestLine().FindStringSubmatch(line); match != nil && p.spend(line) {
		block.set(cargoTestMode().ReplaceAllString(match[1], ""), cargoOutcomes[match[2]])
	}
	if name, isIndented := strings.CutPrefix(line, "    "); isIndented && block.inList && p.spend(line) {
		block.listed = append(block.listed, name)
	}
}

func (b *cargoBlock) set(name string, outcome Outcome) {
	if _, known := b.outcomes[name]; !known {
		b.names = append(b.names, name)
	}
	b.outcomes[name] = outcome
}

func (p *cargoParser) finish(report *Report) {
	p.check(report, "cargo")
	if p.notBuilt {
		report.addRunner("cargo")
		report.addGap(NotBuilt, "cargo", "a crate or its tests did not build")
	}
	if p.gaveUp {
		report.addGap(EndedEarly, "cargo", "cargo test stops at the first target that fails")
	}
	for i, target := range p.targetOfEachBlock() {
		p.blocks[i].report(report, target)
	}
}

// targetOfEachBlock pairs the two streams. The targets are all empty if they cannot be paired,
// as with --quiet or a target that has a harness of its own.
func (p *cargoParser) targetOfEachBlock() []string {
	var paired []string
	spare := len(p.blocks) - len(p.targets)
	for _, target := range p.targets {
		paired = append(paired, target)
		// The documentation's tests come in two blocks if only some could be built together.
		next := len(paired)
		if target == docTarget && spare > 0 && slices.ContainsFunc(p.blocks[next].names, cargoDocTest().MatchString) {
			paired = append(paired, target)
			spare--
		}
	}
	if spare != 0 {
		return make([]string, len(p.blocks))
	}
	return paired
}

func (b *cargoBlock) report(report *Report, target string) {
	report.addRunner("cargo")
	for _, name := range b.listed {
		b.set(name, Failed)
	}
	// Tests finish in any order, and those that share a name are numbered in this one.
	slices.SortFunc(b.names, func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	})
	counts := map[Outcome]int{}
	for _, name := range b.names {
		test := Test{Name: target + " " + name, Runner: "cargo", Outcome: b.outcomes[name]}
		if match := cargoDocTest().FindStringSubmatch(name); match != nil {
			test.File = match[1]
			test.Name = docTarget + " " + match[1] + " " + match[2] // its line moves with every edit above it
		}
		if output := b.output[name]; output != nil {
			test.Failure = output.String()
		}
		counts[test.Outcome]++
		report.addTest(test)
	}

	switch {
	case !b.ended:
		report.addGap(EndedEarly, target, "the tests crashed or exited")
	case counts[Failed] != b.failed || counts[Passed] > b.passed:
		report.addGap(Unreadable, target, "the tests' lines do not add up to their summary")
	case counts[Passed] < b.passed || counts[Skipped] < b.ignored:
		report.OmitsPasses = true
		report.PassedUnnamed += b.passed - counts[Passed]
	}
}
