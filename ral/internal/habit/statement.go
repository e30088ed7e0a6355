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
		// A gather from the line of the first spawn takes the place of wait.
		firstSpawn := strings.Index(text, "spawn {")
		start := strings.LastIndex(text[:firstSpawn], "\n") + 1
		return []diag.Edit{replace(start, start, "gather { "), replace(base, d.Habit.End, "}")}
	}

	// The sh parser cannot read ral's let, so it starts after one.
	base += len(regexp.MustCompile(`^let [\w-]+ *= *`).FindString(text[base:]))
	t := &translation{text: text[base:]}
	root := firstStatement(t.text)
	if root == nil {
		return nil
	}
	sh.Walk(root, func(node sh.Node) bool {
		if stmt, ok := node.(*sh.Stmt); ok && t.edits == nil && stmt.Cmd != nil {
			t.statement(stmt, d.Span.Start-base)
		}
		return t.edits == nil
	})

	for i := range t.edits {
		t.edits[i].Start += base
		t.edits[i].End += base
	}
	return t.edits
}

// statement translates stmt if its &, its ! or its command is what starts at the offset at.
func (t *translation) statement(stmt *sh.Stmt, at int) {
	switch {
	case stmt.Background && offset(stmt.Semicolon) == at:
		separator := ";"
		if rest := strings.TrimLeft(t.text[at+1:], " "); rest == "" || rest[0] == '\n' {
			separator = ""
		}
		command := strings.TrimSpace(t.text[offset(stmt.Pos()):at])
		t.set(stmt.Pos(), stmt.End(), "spawn { %s }%s", command, separator)
	case stmt.Negated && offset(stmt.Pos()) == at:
		t.set(stmt.Pos(), stmt.Cmd.End(), "if !{succeeds { %s }} { fail 'it succeeded' }", t.source(stmt.Cmd))
	case offset(stmt.Cmd.Pos()) == at:
		t.command(stmt.Cmd)
	}
}

func offset(pos sh.Pos) int                           { return int(pos.Offset()) }
func (t *translation) source(node sh.Node) string     { return t.between(node.Pos(), node.End()) }
func (t *translation) between(from, to sh.Pos) string { return t.text[offset(from):offset(to)] }

// set replaces the text between two positions.
func (t *translation) set(from, to sh.Pos, format string, args ...any) {
	t.edits = append(t.edits, replace(offset(from), offset(to), fmt.Sprintf(format, args...)))
}

// keyword replaces the text from start through the word at pos. If that closes a block, a semicolon before it goes too.
func (t *translation) keyword(start, pos sh.Pos, word, with string) {
	from := offset(start)
	if before := strings.TrimRight(t.text[:from], " "); strings.HasSuffix(before, ";") && with[0] == '}' {
		from = len(before) - 1
		with = " " + with
	}
	t.edits = append(t.edits, replace(from, offset(pos)+len(word), with))
}

// command translates one command, or makes no edit if ral has no plain equal.
func (t *translation) command(cmd sh.Command) {
	switch c := cmd.(type) {
	case *sh.ForClause:
		if loop, ok := c.Loop.(*sh.WordIter); ok && !c.Select && !carriesState(c.Do) {
			t.keyword(c.Pos(), c.DoPos, "do", fmt.Sprintf("for %s { |%s|", t.list(loop.Items), loop.Name.Value))
			t.keyword(c.DonePos, c.DonePos, "done", "}")
		}
	case *sh.WhileClause:
		t.while(c)
	case *sh.IfClause:
		t.ifClause(c)
	case *sh.Subshell:
		if !strings.Contains(t.source(c), "export ") {
			t.keyword(c.Lparen, c.Lparen, "(", "within [dir: .] { ")
			t.keyword(c.Rparen, c.Rparen, ")", " }")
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

func (t *translation) ifClause(c *sh.IfClause) {
	opener := "if"
	for clause := c; clause != nil; clause = clause.Else {
		if clause.ThenPos.IsValid() {
			t.keyword(clause.Position, clause.ThenPos, "then", opener+" "+t.condition(clause.Cond, false)+" {")
		} else {
			t.keyword(clause.Position, clause.Position, "else", "} else {")
		}
		opener = "} elsif"
	}
	t.keyword(c.FiPos, c.FiPos, "fi", "}")
}

// carriesState reports whether a loop's body updates a variable, which a block's `let` could not do.
func carriesState(body []*sh.Stmt) (carries bool) {
	for _, stmt := range body {
		sh.Walk(stmt, func(node sh.Node) bool {
			if assign, ok := node.(*sh.Assign); ok && assign.Name != nil && usesOldValue(assign) {
				carries = true
			}
			return true
		})
	}
	return carries
}

// usesOldValue reports whether an assignment appends, or mentions its own name.
func usesOldValue(assign *sh.Assign) bool {
	uses := assign.Append
	sh.Walk(assign, func(node sh.Node) bool {
		if lit, ok := node.(*sh.Lit); ok && lit != assign.Name && lit.Value == assign.Name.Value {
			uses = true
		}
		return true
	})
	return uses
}

// list turns the words of a for loop into a list.
func (t *translation) list(words []*sh.Word) string {
	// Of {1..3} and $(seq 1 3) only one matches, and the other's two groups are empty.
	numberRange := regexp.MustCompile(`^(?:\{(\d|[1-9]\d+)\.\.(\d+)\}|\$\(seq (\d+) (\d+)\))$`)
	wholeVariable := regexp.MustCompile(`^(\$[a-z_]\w*|"\$\{\w+\[@\]\}")$`)
	var items []string
	for _, word := range words {
		source := t.source(word)
		_, isCommand := word.Parts[0].(*sh.CmdSubst)
		numbers := numberRange.FindStringSubmatch(source)
		switch {
		case numbers != nil:
			last, _ := strconv.Atoi(numbers[2] + numbers[4])
			items = append(items, fmt.Sprintf("...!{range %s %d}", numbers[1]+numbers[3], last+1))
		case isCommand && len(word.Parts) == 1:
			items = append(items, "...!{words "+source+"}")
		case strings.ContainsAny(source, "*?") && !strings.Contains(source, "'") && word.Lit() != "":
			items = append(items, "...!{glob "+value.Quote(source)+"}")
		case len(words) == 1 && wholeVariable.MatchString(source):
			return "$" + strings.Trim(source, `"${}[@]`)
		default:
			items = append(items, syntax.ExpandBraces(source)...)
		}
	}
	if len(items) == 1 && strings.HasPrefix(items[0], "...") {
		return strings.TrimPrefix(items[0], "...")
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// while turns a loop that reads lines into each-line, and any other into a block that calls itself.
func (t *translation) while(c *sh.WhileClause) {
	if len(c.Cond) == 0 || carriesState(c.Do) {
		return
	}
	opener := "let again = { if " + t.condition(c.Cond, c.Until) + " {"
	closer := "again } }; again"
	readCommand := regexp.MustCompile(`^(?:IFS= +)?read +(?:-r +)?(\w+);?$`)
	if read := readCommand.FindStringSubmatch(t.source(c.Cond[0])); read != nil {
		opener = "each-line { |" + read[1] + "|"
		closer = "}"
	}
	t.keyword(c.Pos(), c.DoPos, "do", opener)
	t.keyword(c.DonePos, c.DonePos, "done", closer)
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
	fileTest := regexp.MustCompile(`^\[\[? +(! +)?-([fde]) +(\S+) +\]\]?$`)
	if file := fileTest.FindStringSubmatch(commands); file != nil {
		functions := map[string]string{"f": "is-file", "d": "is-dir", "e": "exists"}
		test = "!{" + functions[file[2]] + " " + file[3] + "}"
		if file[1] != "" {
			negated = !negated
		}
	} else if commands == "true" || commands == ":" {
		test = "true"
	}
	if negated {
		return "$[not " + test + "]"
	}
	return test
}

// function turns a function into a block, with a parameter for each of $1 to $9 that it uses.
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
	t.keyword(c.Pos(), body.Lbrace, "{", header)
}

// assignments turns name=value into let.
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
			source = t.assignedValue(assign.Value)
		}
		lets = append(lets, "let "+assign.Name.Value+" = "+source)
	}
	t.set(cmd.Pos(), cmd.End(), "%s", strings.Join(lets, "; "))
}

// assignedValue quotes the value of an assignment where `let` would otherwise take it for a command.
func (t *translation) assignedValue(word *sh.Word) string {
	literal := word.Lit()
	if literal != "" && value.ParseNumeral(literal) == nil && !strings.ContainsAny(literal, `\~`) {
		return value.Quote(literal)
	}
	source := t.source(word)
	if len(word.Parts) > 1 && !strings.ContainsAny(source, `"'~`) {
		return `"` + source + `"`
	}
	return source
}

// builtin replaces one of sh's own commands, where ral has a plain equal.
func (t *translation) builtin(c *sh.CallExpr) {
	name := t.source(c.Args[0])
	rest := ""
	if len(c.Args) > 1 {
		rest = t.between(c.Args[1].Pos(), c.Args[len(c.Args)-1].End())
	}
	with := ""
	bin, isVirtualenv := strings.CutSuffix(rest, "/activate")
	switch {
	case name == "[":
		for i, arg := range c.Args {
			if arg.Lit() == "]" {
				t.set(c.Args[0].Pos(), arg.End(), "test%s", t.between(c.Args[0].End(), c.Args[i-1].End()))
				return
			}
		}
	case (name == "source" || name == ".") && isVirtualenv && !strings.Contains(bin, " "):
		isRelative := strings.IndexAny(bin, "/~$") != 0
		if isRelative {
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
