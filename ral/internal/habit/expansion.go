package habit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// rewriteExpansion mends a habit that is part of a word. It returns nil if the error is not one.
func rewriteExpansion(text string, d *diag.Diagnostic) []diag.Edit {
	at, marked := d.Span.Start, text[d.Span.Start:d.Span.End]
	rest := text[at:]
	switch {
	case strings.Contains(marked, "`"):
		return backticks(text, d)
	case marked == "$((":
		return arithmetic(text, at)
	case marked == "${":
		return parameter(rest, at)
	case marked == "$'":
		quoted := regexp.MustCompile(`^\$'((?:[^'\\]|\\.)*)'`).FindStringSubmatch(rest)
		if quoted == nil {
			break
		}
		if decoded, err := strconv.Unquote(`"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`, `\e`, `\x1b`).Replace(quoted[1]) + `"`); err == nil {
			return []diag.Edit{replace(at, at+len(quoted[0]), `"`+strings.Trim(strconv.Quote(decoded), `"`)+`"`)}
		}
	case marked == "$?":
		return status(text, d)
	case len(marked) == 2 && marked[0] == '$' && marked != "$$" && strings.Count(text[d.Habit.Start:at], `"`)%2 == 1,
		len(marked) == 2 && marked[0] == '$' && strings.Contains(text[d.Habit.Start:at], "<<"):
		return []diag.Edit{replace(at, at, `\`)}
	case marked == "<(":
		if end := closer(text, at+1); end > 0 {
			return []diag.Edit{replace(at, end, "!{ let f = temp-file; !{ "+text[at+2:end-1]+" } > $f; return $f }")}
		}
	case strings.Contains(d.Message, "brace expansion"):
		return braces(text, at)
	}
	return nil
}

// closer returns the offset after the ) that matches the ( at open, or 0.
func closer(text string, open int) int {
	for i, depth := open, 0; i < len(text); i++ {
		switch text[i] {
		case '(':
			depth++
		case ')':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// backticks tells a command from the code quotes of a message or a docstring, which are far more common inside text.
func backticks(text string, d *diag.Diagnostic) []diag.Edit {
	start := d.Habit.Start
	for _, pair := range regexp.MustCompile("(?s)\\\\.|`[^`]*`").FindAllStringIndex(text[start:], -1) {
		open, end := start+pair[0], start+pair[1]
		if text[open] != '`' || end < d.Span.End {
			continue
		}
		command := text[open+1 : end-1]
		head, _, _ := strings.Cut(command, " ")
		usual := slices.Contains(strings.Fields("pwd date whoami hostname nproc uname which cat git ls find dirname basename id seq wc mktemp"), head)
		if usual || !strings.ContainsAny(text[start:open], "\"\n") {
			return []diag.Edit{replace(open, end, "$("+command+")")}
		}
		break
	}
	var edits []diag.Edit
	for at := d.Span.End - 1; at < len(text) && text[at] != '\n' && (text[at] != '"' || text[at-1] == '\\'); at++ {
		if text[at] == '`' && at > 0 && text[at-1] != '\\' {
			edits = append(edits, replace(at, at, `\`))
		}
	}
	return edits
}

func arithmetic(text string, at int) []diag.Edit {
	end := closer(text, at+1)
	if end < at+5 {
		return nil
	}
	spaced := regexp.MustCompile(`\s*([-+*/%]|[<>=!]=|[<>])\s*`).ReplaceAllString(strings.TrimSpace(text[at+3:end-2]), " $1 ")
	named := regexp.MustCompile(`\$?\b([A-Za-z_]\w*)`).ReplaceAllString(spaced, "$$$1")
	return []diag.Edit{replace(at, end, "$["+strings.TrimSpace(named)+"]")}
}

func parameter(rest string, at int) []diag.Edit {
	parts := regexp.MustCompile(`^\$\{(#?)([A-Za-z_]\w*)(:?-|\[[@*]\]|)([^}$"'\\]*)\}`).FindStringSubmatch(rest)
	if parts == nil {
		return nil
	}
	name, rewritten := parts[2], ""
	switch {
	case parts[1] == "#" && parts[4] == "":
		rewritten = "!{length $" + name + "}"
	case strings.HasSuffix(parts[3], "-") && name == strings.ToUpper(name):
		rewritten = "!{get !{env} " + name + " " + value.Quote(parts[4]) + "}"
	default:
		return nil
	}
	return []diag.Edit{replace(at, at+len(parts[0]), rewritten)}
}

// status has the statement before $? bind its status instead of stopping the program.
func status(text string, d *diag.Diagnostic) []diag.Edit {
	if strings.ContainsAny(text[d.Habit.Start:d.Span.Start], "|&") {
		return nil
	}
	before, _ := syntax.Parse(&diag.Source{Text: text[:d.Habit.Start]})
	if before == nil || len(before.Stmts) == 0 {
		return nil
	}
	previous := before.Stmts[len(before.Stmts)-1].Where()
	return []diag.Edit{
		replace(previous.Start, previous.Start, "let status = try { "),
		replace(previous.End, previous.End, "; return 0 } { |e| $e[status] }"),
		replace(d.Span.Start, d.Span.End, "${status}"),
	}
}

func braces(text string, at int) []diag.Edit {
	start := strings.LastIndexAny(text[:at], " \t\n") + 1
	length := strings.IndexAny(text[start:]+" ", " \t\n;|&<>")
	words := syntax.ExpandBraces(text[start : start+length])
	if len(words) < 2 {
		return nil
	}
	return []diag.Edit{replace(start, start+length, strings.Join(words, " "))}
}
