package review

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	findingType = "[file: String, line: Int, severity: 'high' | 'medium' | 'low', title: String, detail: String, " +
		"last_line?: Int, fix?: String, program?: String]"
	maxTitle = 200
	// maxText limits a finding's detail, fix and program, which a person has to read.
	maxText = 8000
	// maxSpan is how many lines a finding may be about. A fix for more would say little of where the fault is.
	maxSpan = 50
)

// Functions returns those that the reviewer's shell gets.
func (r *Review) Functions(host Host) []ral.Function {
	r.host = host
	return []ral.Function{
		{Name: "review-files", Type: "[String]", Run: r.listFiles, Doc: "Lists the changed files."},
		{Name: "review-diff", Type: "String -> String", Run: r.showDiff, Doc: "Gives one changed file's diff."},
		{Name: "review-try", Type: findingType + " -> String", Run: r.try, Doc: "Tries a finding, and reports none."},
		{Name: "review-finding", Type: findingType + " -> String", Run: r.report, Doc: "Reports a finding."},
	}
}

func (r *Review) listFiles(*ral.Call, []value.Value) (value.Value, error) {
	return value.Strings(r.Files), nil
}

func (r *Review) showDiff(call *ral.Call, args []value.Value) (value.Value, error) {
	file, err := r.fileNamed(call, string(args[0].(value.String)))
	if err != nil {
		return nil, err
	}
	diff, err := r.diff(call.Context(), file)
	if err != nil {
		return nil, ral.Errorf("%s has no diff: %v", file, err)
	}
	r.noteShown(file)
	return value.String(diff), nil
}

// fileNamed returns a path from the project's root, if the caller may read what is there.
func (r *Review) fileNamed(call *ral.Call, name string) (string, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.opts.Root, name)
	}
	file, err := filepath.Rel(r.opts.Root, name)
	if err != nil || !filepath.IsLocal(file) {
		return "", ral.Errorf("%s is outside the project", name)
	}
	return filepath.ToSlash(file), call.World().Permits(world.Effect{Kind: world.Read, Target: name})
}

func (r *Review) try(call *ral.Call, args []value.Value) (value.Value, error) {
	finding, seen, err := r.examine(call, args[0].(*value.Map))
	if err != nil {
		return nil, err
	}
	if finding.Trial == nil {
		return nil, ral.Errorf("there is no program to try")
	}
	return value.String(seen.forModel()), nil
}

func (r *Review) report(call *ral.Call, args []value.Value) (value.Value, error) {
	finding, seen, err := r.examine(call, args[0].(*value.Map))
	if err != nil {
		return nil, err
	}
	if _, err := r.host.Log.Append(event.Root, finding); err != nil {
		return nil, err
	}
	if finding.Trial == nil {
		return value.String("Reported."), nil
	}
	return value.String("Reported; the same file, line and title would replace it.\n" + seen.forModel()), nil
}

// examine checks a finding, and tries its program if it has one.
func (r *Review) examine(call *ral.Call, fields *value.Map) (finding *event.Finding, seen outcome, err error) {
	text := func(name string) string { return string(value.Field[value.String](fields, name)) }
	finding = &event.Finding{
		Line:     int(value.Field[value.Int](fields, "line")),
		LastLine: int(value.Field[value.Int](fields, "last_line")),
		Severity: text("severity"),
		Title:    strings.Join(strings.Fields(text("title")), " "),
		Detail:   strings.TrimSpace(text("detail")),
	}
	if finding.LastLine == 0 {
		finding.LastLine = finding.Line
	}
	if _, hasFix := fields.Get("fix"); hasFix {
		finding.Fix = new(text("fix"))
	}
	finding.File, err = r.fileNamed(call, text("file"))
	if err != nil {
		return nil, seen, err
	}

	program := strings.TrimSpace(text("program"))
	switch {
	case finding.Title == "" || len(finding.Title) > maxTitle:
		return nil, seen, ral.Errorf("a title has 1 to %d bytes", maxTitle)
	case max(len(finding.Detail), len(program), len(text("fix"))) > maxText:
		return nil, seen, ral.Errorf("the detail, the fix and the program may each have %d bytes", maxText)
	}
	if err := r.checkLines(call.Context(), finding); err != nil || program == "" {
		return finding, seen, err
	}
	if call.Narrowed() {
		return nil, seen, ral.Errorf("a program cannot be tried inside a grant block")
	}

	tried := experimentOf(finding, program)
	seen, err = r.outcomeOf(call, tried)
	finding.Reproduced = seen.reproduced
	finding.Trial = &event.Trial{Program: program, Control: tried.control, Outcome: seen.words, Output: seen.output}
	return finding, seen, err
}

// checkLines refuses a finding whose place does not exist. A file that has no lines, or is not text, has line 1.
func (r *Review) checkLines(ctx context.Context, finding *event.Finding) error {
	text, err := r.textNow(ctx, finding.File)
	older, isChanged := r.changes[finding.File]
	if isChanged && errors.Is(err, fs.ErrNotExist) {
		text, err = r.textBefore(ctx, older)
	}
	if err != nil && !(isChanged && errors.Is(err, errNotText)) {
		return ral.Errorf("cannot read %s: %v", finding.File, err).WithHelp("give its path from the project's root")
	}

	count := max(1, len(slices.Collect(strings.Lines(text))))
	switch {
	case finding.Line < 1 || finding.Line > count:
		return ral.Errorf("%s has lines 1 to %d, and no line %d", finding.File, count, finding.Line)
	case finding.LastLine < finding.Line || finding.LastLine > min(count, finding.Line+maxSpan-1):
		return ral.Errorf("last_line must be from %d to %d", finding.Line, min(count, finding.Line+maxSpan-1))
	}
	return nil
}
