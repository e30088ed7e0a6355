package syntax

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// Usage shows how the form with the given keyword is written, or returns "" if there is none.
func Usage(keyword string) string {
	switch keyword {
	case "let":
		return "let NAME = COMMAND-OR-VALUE"
	case "return":
		return "return VALUE"
	case "if":
		return "if BOOL { … } elsif BOOL { … } else { … }"
	case "case":
		return "case VARIANT [`tag: { |payload| … }, `other: { |_| … }]"
	case "try":
		return "try { … } { |error| … }"
	case "guard":
		return "guard { ACQUIRE } { |resource| … } { |resource outcome| RELEASE }"
	case "audit", "gather":
		return keyword + " { … }"
	case "spawn":
		return "spawn [TITLE] { … }"
	case "use":
		return "use 'path/to/module.ral'"
	case "within":
		return "within [dir: PATH, env: [NAME: VALUE], " +
			"handlers: [:, NAME: { |argv| … }], handler: { |name argv| … }] { … }"
	case "grant":
		return "grant [exec: …, fs: …, net: …] { … }"
	}
	return ""
}

// form parses a form, or returns nil if none is next.
func (p *parser) form() Stmt {
	start := p.pos
	keyword := p.keyword()
	if Usage(keyword) == "" {
		return nil
	}
	p.eat(keyword)
	switch keyword {
	case "return":
		if !p.seesOperand() {
			return &Return{Span: p.since(start), Value: &Const{Span: p.since(start), Value: value.Unit{}}}
		}
		v := p.atom()
		return &Return{Span: p.since(start), Value: v}
	case "if":
		return p.ifForm(start)
	case "case":
		return p.caseForm(start)
	case "use":
		operand := p.operand(keyword)
		path, constant := usePath(operand)
		if !constant {
			panic(p.errorAt(operand, "`use` needs a constant path").
				WithHelp("a module is read and checked before the program runs"))
		}
		return &Use{Span: p.since(start), Path: path}
	case "within", "grant":
		options := p.options(keyword)
		body := p.operand(keyword)
		return &Scoped{Span: p.since(start), Keyword: keyword, Options: options, Body: body}
	}
	operands := []Expr{p.operand(keyword)}
	switch {
	case keyword == "try":
		operands = append(operands, p.handler())
	case keyword == "guard":
		operands = append(operands, p.operand(keyword), p.operand(keyword))
	case keyword == "spawn" && p.seesOperand():
		operands = append(operands, p.atom())
	}
	return &Form{Span: p.since(start), Keyword: keyword, Operands: operands}
}

// seesOperand moves to the form's next operand, if it has one.
func (p *parser) seesOperand() bool {
	start := p.pos
	if p.atStageEnd() || p.seesRedirect() {
		p.pos = start
		return false
	}
	return true
}

func (p *parser) operand(keyword string) Expr {
	if !p.seesOperand() {
		panic(p.expected("another operand of `"+keyword+"`").
			WithHelp("it is written `%s`, with each operand starting on the line where the last one ends",
				Usage(keyword)))
	}
	return p.atom()
}

// handler parses the second operand of try.
func (p *parser) handler() Expr {
	start := p.pos
	p.skipBlanks()
	if p.eatKeyword("catch") {
		panic(p.errorAt(p.since(start), "`try` has no `catch`").
			WithHelp("it is written `%s`", Usage("try")).
			WithFix(p.since(start), ""))
	}
	return p.operand("try")
}

// extraOperand explains a word that follows a complete form.
func (p *parser) extraOperand(form Stmt) *diag.Diagnostic {
	keyword := p.text[form.Where().Start:]
	keyword = keyword[:value.NameLength(keyword)]
	err := p.errorHere(diag.CodeSyntax, "`%s` has too many operands", keyword).
		WithHelp("it is written `%s`", Usage(keyword))
	if keyword == "return" || keyword == "spawn" {
		rest := p.since(form.Where().Start + len(keyword) + 1)
		for p.seesOperand() {
			p.argument()
		}
		rest.End = p.pos
		opener := "{ "
		if keyword == "return" {
			opener = "!{ "
		}
		err.WithFix(rest, opener+p.source.Slice(rest)+" }")
	}
	return err
}

// usePath returns the text of a constant path, which may start with ~.
func usePath(operand Expr) (string, bool) {
	if w, ok := operand.(*Word); ok && len(w.Parts) == 2 && w.Parts[1].Expr == nil {
		if _, ok := w.Parts[0].Expr.(*Home); ok {
			return "~" + w.Parts[1].Text, true
		}
	}
	return Literal(operand)
}

// options parses the record after within or grant. An empty list or Map stands for an empty one.
func (p *parser) options(keyword string) *Record {
	switch options := p.operand(keyword).(type) {
	case *Record:
		if options.Base == nil {
			return options
		}
	case *List:
		if len(options.Items) == 0 {
			return &Record{Span: options.Span}
		}
	case *MapLit:
		if len(options.Entries) == 0 {
			return &Record{Span: options.Span}
		}
	}
	panic(p.errorAt(p.here(), "the options of `%s` must be written in place", keyword).
		WithHelp("it is written `%s`", Usage(keyword)))
}

func (p *parser) ifForm(start int) Stmt {
	form := &If{}
	for {
		condition, arm := p.branch(start)
		form.Conditions = append(form.Conditions, condition)
		form.Arms = append(form.Arms, arm)
		if p.ahead(func() bool { return p.eatKeyword("elsif") || p.eatKeyword("elif") }) {
			continue
		}
		if !p.ahead(func() bool { return p.eatKeyword("else") }) {
			break
		}
		p.skipLines()
		if !p.eatKeyword("if") {
			form.Arms = append(form.Arms, p.arm(p.operand("if")))
			break
		}
	}
	form.Span = p.since(start)
	return form
}

// branch parses a condition and its arm, in the if that starts at start.
func (p *parser) branch(start int) (condition, arm Expr) {
	headerStart := p.pos
	statement := p.statement
	err := p.attempt(func() {
		atoms := p.branchAtoms()
		last := len(atoms) - 1
		condition = conditionOf(atoms[:last])
		arm = p.arm(atoms[last])
	})
	if err != nil {
		p.statement = statement
		panic(p.explainBranch(err, start, headerStart))
	}
	return condition, arm
}

// branchAtoms parses the atoms of a condition, and then its arm, which may be on a later line.
func (p *parser) branchAtoms() []Expr {
	p.skipLines()
	atoms := []Expr{p.operand("if")}
	for p.seesOperand() && !slices.Contains([]string{"else", "elsif", "elif"}, p.keyword()) {
		atoms = append(atoms, p.atom())
	}
	_, endsInBlock := atoms[len(atoms)-1].(*Block)
	lacksArm := len(atoms) == 1 || !endsInBlock
	seesArm := func() bool { return p.peek() == '{' || (len(atoms) == 1 && p.peek() == '$') }
	if lacksArm && p.ahead(seesArm) {
		atoms = append(atoms, p.atom())
	}
	if len(atoms) == 1 {
		p.skipBlanks()
		panic(p.expected("a block").WithHelp("it is written `%s`; comparisons go in `$[ … ]`", Usage("if")))
	}
	return atoms
}

// conditionOf takes several atoms for a command, as if they stood in !{ }.
func conditionOf(atoms []Expr) Expr {
	if len(atoms) == 1 {
		return atoms[0]
	}
	span := Covering(atoms)
	return &Run{Span: span, Body: &Command{Span: span, Head: atoms[0], Args: atoms[1:]}}
}

// explainBranch improves the error in a branch that is sh's `if …; then`, or whose comparison lacks its $[ ].
// It looks at the header, which is the two lines after the keyword.
func (p *parser) explainBranch(err *diag.Diagnostic, start, headerStart int) *diag.Diagnostic {
	secondLine := min(p.lineEnd(headerStart)+1, len(p.text))
	header := p.text[headerStart:p.lineEnd(secondLine)]
	brace := strings.Index(header, " {")
	then := max(strings.Index(header, "; then"), strings.Index(header, ";then"), strings.Index(header, "\nthen"))
	if then >= 0 && (brace < 0 || then < brace) {
		return p.refuse(diag.At(start, len("if")), "`if …; then … fi`",
			"`if` takes a Bool and blocks; `succeeds { … }` turns a command into a Bool")
	}
	test := strings.TrimSpace(header[:max(brace, 0)])
	if test != "" && err.Fix == nil && err.Span.Start < headerStart+brace {
		err.WithFix(diag.At(headerStart, brace), " $["+test+"]")
	}
	return err
}

// arm returns e if it can be an arm of if or case.
func (p *parser) arm(e Expr) Expr {
	switch e.(type) {
	case *Block, *Var:
		return e
	}
	panic(p.errorAt(e, "an arm must be a block").WithHelp("it is written `%s`", Usage("if")))
}

func (p *parser) caseForm(start int) Stmt {
	p.skipLines()
	form := &Case{Value: p.operand("case")}
	p.skipLines()
	if p.keyword() == "in" {
		panic(p.refuse(diag.At(start, len("case")), "`case … in … esac`",
			"`case` takes a variant apart; for text, use `if` with `$[$a == b]` or `re-match`"))
	}
	if p.peek() != '[' {
		panic(p.expected("`[`").WithHelp("it is written `%s`", Usage("case")))
	}
	p.enclosed("[", ']', inBrackets, func() { form.Arms = p.caseArms() })
	form.Span = p.since(start)
	return form
}

// caseArms parses one arm or more. The commas between them may be left out.
func (p *parser) caseArms() (arms []Field) {
	seen := map[string]bool{}
	for {
		p.skipBlanks()
		if p.atEnd() || (p.peek() == ']' && len(arms) > 0) {
			return arms
		}
		arm := Field{Span: p.since(p.pos)}
		if p.eat("`") {
			arm.Name = p.name()
		}
		arm.End = p.pos
		p.skipBlanks()
		if arm.Name == "" || !p.eat(":") {
			panic(p.expected("a tag and `:`").WithHelp("it is written `%s`, and has no default arm", Usage("case")))
		}
		if seen[arm.Name] {
			panic(p.errorAt(arm, "`%s has two arms", arm.Name))
		}
		seen[arm.Name] = true

		p.skipBlanks()
		arm.Value = p.arm(p.atom())
		arms = append(arms, arm)
		p.skipBlanks()
		if !p.eat(",") && p.peek() != '`' {
			return arms
		}
	}
}
