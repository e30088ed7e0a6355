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
	at := d.Span.Start
	marked := text[at:d.Span.End]
	switch {
	case strings.Contains(marked, "`"):
		return backticks(text, d)
	case marked == "$((":
		return arithmetic(text, at)
	case marked == "${":
		return parameter(text, at)
	case marked == "$'":
		return escapedString(text, at)
	case marked == "$?":
		return status(text, d)
	case len(marked) == 2 && marked[0] == '$' && isMeantAsText(marked, text[d.Habit.Start:at]):
		return oneEdit(at, at, `\`)
	case marked == "<(":
		return processSubstitution(text, at)
	case d.Code == diag.CodeBraceExpansion:
		return braces(text, at)
	}
	return nil
}

// isMeantAsText guesses from the statement before it whether a parameter such as $1 is for another program, like awk.
func isMeantAsText(parameter, before string) bool {
	inQuotes := strings.Count(before, `"`)%2 == 1
	inDocument := strings.Contains(before, "<<")
	return (inQuotes && parameter != "$$") || inDocument
}

// escapedString turns $'…' into "…".
func escapedString(text string, at int) []diag.Edit {
	match := regexp.MustCompile(`^\$'((?:[^'\\]|\\.)*)'`).FindStringSubmatch(text[at:])
	if match == nil {
		return nil
	}
	asGo := strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`, `\e`, `\x1b`).Replace(match[1])
	decoded, err := strconv.Unquote(`"` + asGo + `"`)
	if err != nil {
		return nil
	}
	escaped := strings.Trim(strconv.Quote(decoded), `"`)
	return oneEdit(at, at+len(match[0]), `"`+escaped+`"`)
}

// processSubstitution turns <(command) into a temporary file that holds the command's output.
func processSubstitution(text string, at int) []diag.Edit {
	end := closer(text, at+1)
	if end == 0 {
		return nil
	}
	command := text[at+len("<(") : end-1]
	return oneEdit(at, end, "!{ let f = temp-file; !{ "+command+" } > $f; return $f }")
}

// closer returns the offset after the ) that matches the ( at open, or 0.
func closer(text string, open int) int {
	depth := 0
	for i := open; i < len(text); i++ {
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

// backticks turns `command` into $(command). Inside text, the code quotes of a message or a docstring are far more
// common than a command, so there it escapes the backticks instead, unless the command is a usual one.
func backticks(text string, d *diag.Diagnostic) []diag.Edit {
	const usualCommands = "pwd date whoami hostname nproc uname which cat git ls find dirname basename id seq wc mktemp"
	escapeOrPair := regexp.MustCompile("(?s)\\\\.|`[^`]*`")
	start := d.Habit.Start
	for _, match := range escapeOrPair.FindAllStringIndex(text[start:], -1) {
		open := start + match[0]
		end := start + match[1]
		if text[open] != '`' || end < d.Span.End {
			continue
		}
		command := text[open+1 : end-1]
		head, _, _ := strings.Cut(command, " ")
		insideText := strings.ContainsAny(text[start:open], "\"\n")
		if !insideText || slices.Contains(strings.Fields(usualCommands), head) {
			return oneEdit(open, end, "$("+command+")")
		}
		break
	}
	return escapeBackticks(text, d.Span.End-1)
}

// escapeBackticks escapes each backtick from an offset to the end of its line or its string.
func escapeBackticks(text string, from int) (edits []diag.Edit) {
	for at := from; at < len(text); at++ {
		escaped := at == 0 || text[at-1] == '\\'
		if text[at] == '\n' || (text[at] == '"' && !escaped) {
			break
		}
		if text[at] == '`' && !escaped {
			edits = append(edits, replace(at, at, `\`))
		}
	}
	return edits
}

// arithmetic turns $((a+1)) into $[$a + 1].
func arithmetic(text string, at int) []diag.Edit {
	end := closer(text, at+1)
	if end < at+len("$(())") {
		return nil
	}
	operator := regexp.MustCompile(`\s*([-+*/%]|[<>=!]=|[<>])\s*`)
	variable := regexp.MustCompile(`\$?\b([A-Za-z_]\w*)`)
	inside := strings.TrimSpace(text[at+len("$((") : end-len("))")])
	inside = operator.ReplaceAllString(inside, " $1 ")
	inside = variable.ReplaceAllString(inside, "$$$1")
	return oneEdit(at, end, "$["+strings.TrimSpace(inside)+"]")
}

// parameter rewrites ${#name}, which is a length, and ${NAME:-default}.
func parameter(text string, at int) []diag.Edit {
	pattern := regexp.MustCompile(`^\$\{(#?)([A-Za-z_]\w*)(:?-|\[[@*]\]|)([^}$"'\\]*)\}`)
	match := pattern.FindStringSubmatch(text[at:])
	if match == nil {
		return nil
	}
	end := at + len(match[0])
	isLength := match[1] == "#"
	name := match[2]
	hasDefault := strings.HasSuffix(match[3], "-")
	operand := match[4]
	switch {
	case isLength && operand == "":
		return oneEdit(at, end, "!{length $"+name+"}")
	case hasDefault && name == strings.ToUpper(name):
		return oneEdit(at, end, "!{get !{env} "+name+" "+value.Quote(operand)+"}")
	}
	return nil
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
	previous := before.Last().Where()
	return []diag.Edit{
		replace(previous.Start, previous.Start, "let status = try { "),
		replace(previous.End, previous.End, "; return 0 } { |e| $e[status] }"),
		replace(d.Span.Start, d.Span.End, "${status}"),
	}
}

// braces writes out the words that the word at an offset expands to.
func braces(text string, at int) []diag.Edit {
	start := strings.LastIndexAny(text[:at], " \t\n") + 1
	length := strings.IndexAny(text[start:]+" ", " \t\n;|&<>")
	words := syntax.ExpandBraces(text[start : start+length])
	if len(words) < 2 {
		return nil
	}
	return oneEdit(start, start+length, strings.Join(words, " "))
}
