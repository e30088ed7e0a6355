// Package habit turns a refused program into one that passes, so that its
// author needs only one more try.
//
// It applies the first error's fix, checks again, and repeats. Where an error
// is sh syntax, the fix is a translation of that one construct. If that leads
// nowhere and the program is plain sh, the answer is to hand it to bash.
package habit

import (
	"slices"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// Correcting takes a check for each fix, so its total is bounded in bytes.
const (
	maxFixes   = 60
	maxChecked = 2 << 20
	// The sh parser has no limit on nesting, so only its input's size keeps it on the stack.
	maxSh = 128 << 10
)

// Correct sets Corrected on the first of a program's errors, if it finds a
// correction. names are those that ral has bound, in order. check returns nil for a program that passes.
func Correct(refused diag.List, names []string, check func(source string) diag.List) {
	first := refused[0]
	text, firstFix := first.Source.Text, ""
	for d, fixes := first, 1; fixes <= maxFixes && fixes*len(text) < maxChecked && d.Source.Name == first.Source.Name; fixes++ {
		next := fix(text, d)
		if next == "" || next == text {
			break
		}
		text = next
		if fixes == 1 {
			firstFix = next
		}
		again := check(text)
		if again == nil {
			first.Corrected = text
			return
		}
		if len(again) == 0 {
			return
		}
		d = again[0]
		if fixes == 1 && d.Span.Start <= first.Span.End && d.Habit == nil {
			firstFix = "" // it only moved the error
		}
	}
	if wrapped := inBash(first, names); wrapped != "" && check(wrapped) == nil {
		first.Corrected = wrapped
	} else if first.Habit == nil {
		first.Corrected = firstFix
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

// inBash hands bash the whole program, or else the refused statement, if that is plain sh.
func inBash(d *diag.Diagnostic, names []string) string {
	text := d.Source.Text
	if d.Code == diag.CodeUnknownName || len(text) > maxSh { // bash would read an unknown name as nothing
		return ""
	}
	if file, err := sh.NewParser().Parse(strings.NewReader(text), ""); err == nil && isPlainSh(file, names) {
		return "bash -c " + value.Quote(strings.TrimSpace(text))
	}
	if d.Habit != nil {
		if stmt := firstStatement(text[d.Habit.Start:]); stmt != nil && isPlainSh(stmt, names) && !changesSh(stmt) {
			end := d.Habit.Start + commandEnd(stmt)
			return replace(d.Habit.Start, end, "bash -c "+value.Quote(text[d.Habit.Start:end])).Apply(text)
		}
	}
	return ""
}

func firstStatement(text string) (first *sh.Stmt) {
	called := false
	// Not a range loop: the parser reports an error even after it is told to stop.
	sh.NewParser().StmtsSeq(strings.NewReader(text))(func(stmt *sh.Stmt, err error) bool {
		if !called && err == nil {
			first = stmt
		}
		called = true
		return false
	})
	return first
}

// isPlainSh reports whether nothing in a tree that sh could parse looks like ral.
func isPlainSh(tree sh.Node, names []string) bool {
	shared := []string{"cd", "exit", "time", "env", "split", "nproc", "fold", "sum", "last", "watch", "clear"}
	plain := true
	sh.Walk(tree, func(node sh.Node) bool {
		switch n := node.(type) {
		case *sh.LetClause:
			plain = false
		case *sh.ArithmExp:
			plain = plain && !n.Bracket
		case *sh.Lit:
			isRecord := strings.HasPrefix(n.Value, "[") && strings.HasSuffix(strings.TrimSuffix(n.Value, ","), ":")
			plain = plain && !isRecord && !strings.HasPrefix(n.Value, "!{")
		case *sh.CallExpr:
			if len(n.Args) > 0 {
				head := n.Args[0].Lit()
				_, bound := slices.BinarySearch(names, head)
				isForm := slices.Contains([]string{"try", "spawn", "within", "grant", "guard", "audit", "gather", "use"}, head)
				plain = plain && !isForm && (!bound || slices.Contains(shared, head))
			}
		}
		return plain
	})
	return plain
}

// changesSh reports whether a statement exists to affect those after it, which it could not from a bash of its own.
func changesSh(stmt *sh.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *sh.CallExpr:
		return len(cmd.Args) == 0 || slices.Contains(strings.Fields("source . set shopt ulimit umask trap alias read wait break continue shift exec eval"), cmd.Args[0].Lit())
	case *sh.FuncDecl, *sh.DeclClause:
		return true
	}
	return false
}

// commandEnd is the end of a statement, without its semicolon.
func commandEnd(stmt *sh.Stmt) int {
	if stmt.Semicolon.IsValid() && !stmt.Background {
		return int(stmt.Semicolon.Offset())
	}
	return int(stmt.End().Offset())
}
