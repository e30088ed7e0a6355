package testrun

import (
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
)

var (
	tapPointLine = lazy.Regexp(`^(not )?ok(?: +(\d+))?(?: +-)?(?: +([^\t].*)?)?$`)
	tapPlanLine  = lazy.Regexp(`^1\.\.(\d+) *(#.*)?$`)
	tapDirective = lazy.Regexp(`(?i)(?:^|\s)#\s*(skip\S*|todo\b|time=).*$`)
)

const (
	// maxParentName is the longest name of a group that is repeated in the names of its tests.
	maxParentName = 1000
	// maxTAPIndent is how far subtests may be indented.
	maxTAPIndent = 4 * 32
)

// A tapParser reads the Test Anything Protocol, up to version 14. A stream may hold several documents.
type tapParser struct {
	budget
	documents []*tapDocument
	open      *tapDocument
}

type tapDocument struct {
	points    []*tapPoint
	topLevel  int // how many points are not subtests
	versioned bool
	planned   bool
	plan      int
	bailedOut bool
	fromNode  bool // so node:test's reporter may have given the same results
	inYAML    bool
}

type tapPoint struct {
	indent  int
	name    string
	outcome Outcome
	notes   excerpt
}

func (p *tapParser) read(line string) {
	if p.exhausted() {
		return
	}
	text := strings.TrimLeft(line, " ")
	indent := len(line) - len(text)
	switch {
	case p.open != nil && p.open.inYAML && (indent > 0 || text == ""):
		// A diagnostic can quote anything, even more TAP.
		last := p.open.points[len(p.open.points)-1]
		p.open.inYAML = text != "..." || indent > last.indent+2
		p.open.fromNode = p.open.fromNode || strings.HasPrefix(text, "duration_ms: ")
		p.note(line)
	case strings.HasPrefix(line, "TAP version "):
		p.begin().versioned = true
	case strings.HasPrefix(line, "1.."):
		p.readPlan(line)
	case strings.HasPrefix(text, "ok"), strings.HasPrefix(text, "not ok"):
		p.readPoint(text, indent)
	case p.open == nil:
	case strings.HasPrefix(text, "Bail out!"):
		p.open.bailedOut = true
	case text == "---" && indent > 0 && len(p.open.points) > 0:
		p.open.inYAML = true
	case strings.HasPrefix(text, "#") && !strings.HasPrefix(text, "# Subtest"):
		p.note(line)
	}
}

func (p *tapParser) begin() *tapDocument {
	p.spend("")
	p.open = new(tapDocument)
	p.documents = append(p.documents, p.open)
	return p.open
}

// note adds a line to the text of the last point, if that failed.
func (p *tapParser) note(line string) {
	points := p.open.points
	if len(points) > 0 && points[len(points)-1].outcome == Failed {
		points[len(points)-1].notes.add(line, &p.budget)
	}
}

func (p *tapParser) readPlan(line string) {
	match := tapPlanLine().FindStringSubmatch(line)
	if match == nil {
		return
	}
	if p.open == nil || p.open.planned {
		p.begin()
	}
	p.open.planned = true
	p.open.inYAML = false
	p.open.plan, _ = strconv.Atoi(match[1])
}

func (p *tapParser) readPoint(text string, indent int) {
	match := tapPointLine().FindStringSubmatch(text)
	if match == nil || indent > maxTAPIndent || !p.spend(text) {
		return
	}
	number := match[2]
	isNext := p.open != nil && p.open.planned && p.open.topLevel >= p.open.plan && number == "1"
	if p.open == nil || isNext {
		p.begin()
	}

	point := &tapPoint{indent: indent, name: match[3], outcome: Passed}
	if match[1] != "" {
		point.outcome = Failed
	}
	if directive := tapDirective().FindStringSubmatch(point.name); directive != nil {
		point.name = strings.TrimSuffix(point.name, directive[0])
		word := strings.ToLower(directive[1])
		if word == "todo" || (word != "time=" && point.outcome == Passed) {
			point.outcome = Skipped
		}
	}
	point.name = strings.NewReplacer(`\#`, "#", `\\`, `\`).Replace(point.name)
	if point.name == "" {
		point.name = "test " + number
	}
	if indent == 0 {
		p.open.topLevel++
	}
	p.open.inYAML = false
	p.open.points = append(p.open.points, point)
}

func (p *tapParser) finish(report *Report) {
	p.check(report, "tap")
	hasNodeReport := slices.Contains(report.Runners, "node:test")
	for _, document := range p.documents {
		// Many a program prints "ok". Only a version or a plan shows that it means TAP.
		isTAP := document.versioned || document.planned || document.hasFailure()
		if isTAP && !(document.fromNode && hasNodeReport) {
			document.report(report)
		}
	}
}

func (d *tapDocument) hasFailure() bool {
	return slices.ContainsFunc(d.points, func(point *tapPoint) bool { return point.outcome == Failed })
}

func (d *tapDocument) report(report *Report) {
	report.addRunner("tap")
	switch {
	case d.bailedOut:
		report.addGap(EndedEarly, "tap", "the tests bailed out")
	case !d.planned || d.plan != d.topLevel:
		report.addGap(EndedEarly, "tap", "the number of tests is not the one that was planned")
	}

	// A subtest comes before the point that sums it up, so the names are built backwards.
	names := make([]string, len(d.points))
	var parents []int
	for i, point := range slices.Backward(d.points) {
		for len(parents) > 0 && d.points[parents[len(parents)-1]].indent >= point.indent {
			parents = parents[:len(parents)-1]
		}
		names[i] = point.name
		if len(parents) > 0 {
			// Each subtest repeats its parent's name, which must not multiply a huge one.
			parent := names[parents[len(parents)-1]]
			if len(parent) > maxParentName {
				parent = "…"
			}
			names[i] = parent + " > " + point.name
		}
		parents = append(parents, i)
	}
	for i, point := range d.points {
		report.addTest(Test{Name: names[i], Runner: "tap", Outcome: point.outcome, Failure: point.notes.String()})
	}
}
