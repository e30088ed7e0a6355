// Package habit turns a refused program into one that passes, so that its author needs only one more try.
//
// Correct works on text, in rounds. It mends the first error, has the result checked again, and repeats until the
// program passes. An error is mended in one of three ways:
//
//   - The pass that found it has attached a Fix, which is applied as it is.
//   - It is a habit from sh inside a word, such as $(( … )) or {a,b}, which is rewritten (expansion.go).
//   - It is a statement of sh, such as a for loop. A real sh parser reads it, and only its keywords are
//     translated. What stands between them is left to later rounds (statement.go).
//
// If that leads nowhere and the program is plain sh, the correction is to hand it to bash (bash.go).
// A correction is only ever shown. Nothing here runs a program.
package habit

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
)

// Correcting takes a check for each fix, so its total is bounded in bytes.
const (
	maxFixes   = 60
	maxChecked = 2 << 20
	// The sh parser has no limit on nesting, so only its input's size keeps it on the stack.
	maxSh = 128 << 10
)

// Correct sets Corrected on the first of a program's errors, if it finds a correction. names are those that ral
// has bound, in order. check returns nil for a program that passes, and an empty list to make Correct give up.
func Correct(refused diag.List, names []string, check func(source string) diag.List) {
	first := refused[0]
	d := first
	text := first.Source.Text
	afterFirstFix := ""
	for round := 1; round <= maxFixes && round*len(text) < maxChecked; round++ {
		if d.Source.Name != first.Source.Name {
			break // the error is in a module
		}
		next := fix(text, d)
		if next == "" || next == text {
			break
		}
		text = next
		again := check(text)
		if again == nil {
			first.Corrected = text
			return
		}
		if len(again) == 0 {
			return
		}
		d = again[0]
		onlyMovedTheError := d.Span.Start <= first.Span.End && d.Habit == nil
		if round == 1 && !onlyMovedTheError {
			afterFirstFix = text
		}
	}
	if wrapped := inBash(first, names); wrapped != "" && check(wrapped) == nil {
		first.Corrected = wrapped
	} else if first.Habit == nil {
		first.Corrected = afterFirstFix
	}
}

// fix returns the text with one error mended, or "".
func fix(text string, d *diag.Diagnostic) string {
	switch {
	case d.Fix != nil:
		return d.Fix.Apply(text)
	case d.Habit == nil || len(text) > maxSh:
		return ""
	}
	if edits := rewriteExpansion(text, d); edits != nil {
		return apply(text, edits)
	}
	return apply(text, rewriteStatement(text, d))
}

// apply returns text after the edits, or "" if they overlap.
func apply(text string, edits []diag.Edit) string {
	slices.SortStableFunc(edits, func(a, b diag.Edit) int { return a.Start - b.Start })
	var b strings.Builder
	end := 0
	for _, e := range edits {
		if e.Start < end || e.End < e.Start || e.End > len(text) {
			return ""
		}
		b.WriteString(text[end:e.Start] + e.Text)
		end = e.End
	}
	return b.String() + text[end:]
}

func replace(start, end int, text string) diag.Edit {
	return diag.Edit{Span: diag.Span{Start: start, End: end}, Text: text}
}

// oneEdit is replace, for a rewrite that needs nothing else.
func oneEdit(start, end int, text string) []diag.Edit { return []diag.Edit{replace(start, end, text)} }
