package habit

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

// A translation changes the keywords of one construct of sh, and leaves what
// is between them for later rounds.
type translation struct {
	text  string // from the start of the statement
	edits []diag.Edit
}

// rewriteStatement mends the construct that the error points at. It returns nil if it cannot.
func rewriteStatement(text string, d *diag.Diagnostic) []diag.Edit {
	base := d.Habit.Start
	if strings.HasPrefix(text[base:], "wait") && strings.Contains(text[:base], "spawn {") {
		start := strings.LastIndex(text[:strings.Index(text, "spawn {")], "\n") + 1
		return []diag.Edit{replace(start, start, "gather { "), replace(base, d.Habit.End, "}")}
	}
	if let := regexp.MustCompile(`^let [\w-]+ *= *`).FindString(text[base:]); let != "" {
		base += len(let)
	}
	t, at := &translation{text: text[base:]}, d.Span.Start-base
	root := firstStatement(t.text)
	if root == nil {
		return nil
	}
	sh.Walk(root, func(node sh.Node) bool {
		stmt, ok := node.(*sh.Stmt)
		switch {
		case !ok || t.edits != nil || stmt.Cmd == nil:
		case stmt.Background && offset(stmt.Semicolon) == at:
			separator := ";"
			if rest := strings.TrimLeft(t.text[at+1:], " "); rest == "" || rest[0] == '\n' {
				separator = ""
			}
			t.set(stmt.Pos(), stmt.End(), "spawn { %s }%s", strings.TrimSpace(t.text[offset(stmt.Pos()):at]), separator)
		case stmt.Negated && offset(stmt.Pos()) == at:
			t.set(stmt.Pos(), stmt.Cmd.End(), "if !{succeeds { %s }} { fail 'it succeeded' }", t.source(stmt.Cmd))
		case offset(stmt.Cmd.Pos()) == at:
			t.command(stmt.Cmd)
		}
		return t.edits == nil
	})
	for i := range t.edits {
		t.edits[i].Start += base
		t.edits[i].End += base
	}
	return t.edits
}

func offset(pos sh.Pos) int { return int(pos.Offset()) }

func (t *translation) source(node sh.Node) string {
	return t.text[offset(node.Pos()):offset(node.End())]
}

func (t *translation) set(from, to sh.Pos, format string, args ...any) {
	t.edits = append(t.edits, replace(offset(from), offset(to), fmt.Sprintf(format, args...)))
}

// keyword replaces from an offset through the keyword at pos. A semicolon before it goes too.
func (t *translation) keyword(from int, pos sh.Pos, word, with string) {
	if before := strings.TrimRight(t.text[:from], " "); strings.HasSuffix(before, ";") && with[0] == '}' {
		from, with = len(before)-1, " "+with
	}
	t.edits = append(t.edits, replace(from, offset(pos)+len(word), with))
}

func (t *translation) command(cmd sh.Command) {
	switch c := cmd.(type) {
	case *sh.ForClause:
		if loop, ok := c.Loop.(*sh.WordIter); ok && !c.Select && !carriesState(c.Do) {
			t.keyword(offset(c.Pos()), c.DoPos, "do", fmt.Sprintf("for %s { |%s|", t.list(loop.Items), loop.Name.Value))
			t.keyword(offset(c.DonePos), c.DonePos, "done", "}")
		}
	case *sh.WhileClause:
		t.while(c)
	case *sh.IfClause:
		opener := "if"
		for clause := c; clause != nil; clause, opener = clause.Else, "} elsif" {
			if clause.ThenPos.IsValid() {
				t.keyword(offset(clause.Position), clause.ThenPos, "then", opener+" "+t.condition(clause.Cond, false)+" {")
			} else {
				t.keyword(offset(clause.Position), clause.Position, "else", "} else {")
			}
		}
		t.keyword(offset(c.FiPos), c.FiPos, "fi", "}")
	case *sh.Subshell:
		if !strings.Contains(t.source(c), "export ") {
			t.keyword(offset(c.Lparen), c.Lparen, "(", "within [dir: .] { ")
			t.keyword(offset(c.Rparen), c.Rparen, ")", " }")
		}
	case *sh.FuncDecl:
		t.function(c)
	case *sh.TestClause:
		if inside := strings.Trim(t.source(c), "[] "); !strings.ContainsAny(inside, "*?~&|<>(") {
			t.set(c.Pos(), c.End(), "test %s", inside)
		}
	case *sh.DeclClause:
		if c.Variant.Value != "export" {
			t.assignments(c, c.Args)
		}
	case *sh.CallExpr:
		if len(c.Args) == 0 {
			t.assignments(c, c.Assigns)
		} else {
			t.builtin(c)
		}
	}
}

// carriesState reports whether a loop's body updates a variable, which a block's `let` could not do.
func carriesState(body []*sh.Stmt) (carries bool) {
	for _, stmt := range body {
		sh.Walk(stmt, func(node sh.Node) bool {
			if assign, ok := node.(*sh.Assign); ok && assign.Name != nil {
				sh.Walk(assign, func(node sh.Node) bool {
					lit, ok := node.(*sh.Lit)
					carries = carries || assign.Append || ok && lit != assign.Name && lit.Value == assign.Name.Value
					return true
				})
			}
			return true
		})
	}
	return carries
}

// list turns the words of a for loop into a list.
func (t *translation) list(words []*sh.Word) string {
	var items []string
	for _, word := range words {
		source := t.source(word)
		_, isCommand := word.Parts[0].(*sh.CmdSubst)
		numbers := regexp.MustCompile(`^(?:\{(\d|[1-9]\d+)\.\.(\d+)\}|\$\(seq (\d+) (\d+)\))$`).FindStringSubmatch(source)
		switch {
		case numbers != nil:
			last, _ := strconv.Atoi(numbers[2] + numbers[4])
			items = append(items, fmt.Sprintf("...!{range %s %d}", numbers[1]+numbers[3], last+1))
		case isCommand && len(word.Parts) == 1:
			items = append(items, "...!{words "+source+"}")
		case strings.ContainsAny(source, "*?") && !strings.Contains(source, "'") && word.Lit() != "":
			items = append(items, "...!{glob "+value.Quote(source)+"}")
		case len(words) == 1 && regexp.MustCompile(`^(\$[a-z_]\w*|"\$\{\w+\[@\]\}")$`).MatchString(source):
			return "$" + strings.Trim(source, `"${}[@]`)
		default:
			items = append(items, syntax.ExpandBraces(source)...)
		}
	}
	if len(items) == 1 && strings.HasPrefix(items[0], "...") {
		return items[0][3:]
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (t *translation) while(c *sh.WhileClause) {
	if len(c.Cond) == 0 || carriesState(c.Do) {
		return
	}
	opener := "let again = { if " + t.condition(c.Cond, c.Until) + " {"
	closer := "again } }; again"
	if read := regexp.MustCompile(`^(?:IFS= +)?read +(?:-r +)?(\w+);?$`).FindStringSubmatch(t.source(c.Cond[0])); read != nil {
		opener, closer = "each-line { |"+read[1]+"|", "}"
	}
	t.keyword(offset(c.Pos()), c.DoPos, "do", opener)
	t.keyword(offset(c.DonePos), c.DonePos, "done", closer)
}

// condition turns the commands after if or while into a Bool.
func (t *translation) condition(stmts []*sh.Stmt, negated bool) string {
	if len(stmts) == 0 || stmts[0].Cmd == nil {
		return "true"
	}
	start := stmts[0].Pos()
	if stmts[0].Negated && len(stmts) == 1 {
		start = stmts[0].Cmd.Pos()
		negated = !negated
	}
	commands := strings.TrimSpace(t.text[offset(start):commandEnd(stmts[len(stmts)-1])])
	test := "!{succeeds { " + commands + " }}"
	if file := regexp.MustCompile(`^\[\[? +(! +)?-([fde]) +(\S+) +\]\]?$`).FindStringSubmatch(commands); file != nil {
		test = "!{" + map[string]string{"f": "is-file", "d": "is-dir", "e": "exists"}[file[2]] + " " + file[3] + "}"
		negated = negated != (file[1] != "")
	} else if commands == "true" || commands == ":" {
		test = "true"
	}
	if negated {
		return "$[not " + test + "]"
	}
	return test
}

func (t *translation) function(c *sh.FuncDecl) {
	body, ok := c.Body.Cmd.(*sh.Block)
	if !ok || c.Name == nil {
		return
	}
	count := 0
	sh.Walk(body, func(node sh.Node) bool {
		if p, ok := node.(*sh.ParamExp); ok && p.Param != nil && len(strings.Trim(t.source(p), "${}")) == 1 {
			if n, _ := strconv.Atoi(p.Param.Value); n > 0 {
				t.set(p.Pos(), p.End(), "${arg%d}", n)
				count = max(count, n)
			}
		}
		return true
	})
	var params []string
	for n := range count {
		params = append(params, fmt.Sprint("arg", n+1))
	}
	header := "let " + c.Name.Value + " = {"
	if params != nil {
		header += " |" + strings.Join(params, " ") + "|"
	}
	t.keyword(offset(c.Pos()), body.Lbrace, "{", header)
}

func (t *translation) assignments(cmd sh.Command, assigns []*sh.Assign) {
	var lets []string
	for _, assign := range assigns {
		source := "''"
		switch {
		case assign.Naked || assign.Append || assign.Index != nil:
			return
		case assign.Array != nil:
			var words []*sh.Word
			for _, element := range assign.Array.Elems {
				if element.Value != nil {
					words = append(words, element.Value)
				}
			}
			source = t.list(words)
		case assign.Value != nil:
			source = t.source(assign.Value)
			if literal := assign.Value.Lit(); literal != "" && value.ParseNumeral(literal) == nil && !strings.ContainsAny(literal, `\~`) {
				source = value.Quote(literal)
			} else if len(assign.Value.Parts) > 1 && !strings.ContainsAny(source, `"'~`) {
				source = `"` + source + `"`
			}
		}
		lets = append(lets, "let "+assign.Name.Value+" = "+source)
	}
	t.set(cmd.Pos(), cmd.End(), "%s", strings.Join(lets, "; "))
}

// builtin replaces one of sh's own commands, where ral has a plain equal.
func (t *translation) builtin(c *sh.CallExpr) {
	name := t.source(c.Args[0])
	rest := ""
	if len(c.Args) > 1 {
		rest = t.text[offset(c.Args[1].Pos()):offset(c.Args[len(c.Args)-1].End())]
	}
	with := ""
	switch bin, isVirtualenv := strings.CutSuffix(rest, "/activate"); {
	case name == "[":
		for i, arg := range c.Args {
			if arg.Lit() == "]" {
				t.set(c.Args[0].Pos(), arg.End(), "test%s", t.text[offset(c.Args[0].End()):offset(c.Args[i-1].End())])
				return
			}
		}
	case (name == "source" || name == ".") && isVirtualenv && !strings.Contains(bin, " "):
		if !strings.ContainsAny(bin[:min(len(bin), 1)], "/~$") {
			bin = "$PWD/" + strings.TrimPrefix(bin, "./")
		}
		with = "export PATH=" + bin + ":$PATH"
	case name == "command" && strings.HasPrefix(rest, "-v "), name == "type", name == "hash":
		with = "which " + t.source(c.Args[len(c.Args)-1])
	case (name == "command" || name == "exec") && rest != "" && rest[0] != '-':
		with = "^" + rest
	case name == "pushd" && rest != "":
		with = "cd " + rest
	case name == "popd":
		with = "cd -"
	case name == "set" && strings.HasPrefix(rest, "-") && !strings.HasPrefix(rest, "--"):
		with = "set -e"
	}
	if with != "" {
		t.set(c.Pos(), c.End(), "%s", with)
	}
}
