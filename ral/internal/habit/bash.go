package habit

import (
	"slices"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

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
		stmt := firstStatement(text[d.Habit.Start:])
		if stmt != nil && isPlainSh(stmt, names) && !changesSh(stmt) {
			end := d.Habit.Start + commandEnd(stmt)
			wrapped := "bash -c " + value.Quote(text[d.Habit.Start:end])
			return replace(d.Habit.Start, end, wrapped).Apply(text)
		}
	}
	return ""
}

// firstStatement parses the statement of sh that text starts with, or returns nil.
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
	plain := true
	sh.Walk(tree, func(node sh.Node) bool {
		plain = plain && !looksLikeRal(node, names)
		return plain
	})
	return plain
}

func looksLikeRal(node sh.Node, names []string) bool {
	switch n := node.(type) {
	case *sh.LetClause:
		return true
	case *sh.ArithmExp:
		return n.Bracket
	case *sh.Lit:
		isRecord := strings.HasPrefix(n.Value, "[") && strings.HasSuffix(strings.TrimSuffix(n.Value, ","), ":")
		return isRecord || strings.HasPrefix(n.Value, "!{")
	case *sh.CallExpr:
		return len(n.Args) > 0 && isOnlyInRal(n.Args[0].Lit(), names)
	}
	return false
}

// isOnlyInRal reports whether a command's head is a form or a bound name that means nothing to sh.
func isOnlyInRal(head string, names []string) bool {
	switch head {
	case "try", "spawn", "within", "grant", "guard", "audit", "gather", "use":
		return true
	case "cd", "exit", "time", "env", "split", "nproc", "fold", "sum", "last", "watch", "clear":
		return false
	}
	_, bound := slices.BinarySearch(names, head)
	return bound
}

// changesSh reports whether a statement exists to affect those after it, which it could not from a bash of its own.
func changesSh(stmt *sh.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *sh.CallExpr:
		const builtins = "source . set shopt ulimit umask trap alias read wait break continue shift exec eval"
		return len(cmd.Args) == 0 || slices.Contains(strings.Fields(builtins), cmd.Args[0].Lit())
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
