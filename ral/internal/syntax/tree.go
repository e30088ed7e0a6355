package syntax

import (
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// Span is where a node is.
type Span = diag.Span

// A Node is any part of the tree.
type Node interface{ Where() Span }

// An Expr is a node that stands for a value.
type Expr interface {
	Node
	expr()
}

// A Stmt is a node that runs.
type Stmt interface {
	Node
	stmt()
}

type (
	// A Const is (), true, false, or a String that is known in advance.
	Const struct {
		Span
		Value value.Value
		// IsBoundName is set on a bare word that is also the name of a binding, and so may lack a $.
		IsBoundName bool
	}

	// A Numeral is a String or a number, as its use demands.
	Numeral struct {
		Span
		Text  string
		Value value.Value // decided
	}

	// A Word is touching text, strings and splices, which make one String.
	Word struct {
		Span
		Parts []Part
		// Habits are sh expansions inside double quotes: text, except in an argv.
		Habits []Span
		// Escapes is set if double quotes hold something that sh reads differently.
		Escapes bool
		// Glob is set by desugar on a word that expands to file names.
		Glob bool
	}

	// A Var is $name.
	Var struct {
		Span
		Name   string
		Symbol *Symbol
	}

	// An EnvVar reads the environment.
	EnvVar struct {
		Span
		Name string
	}

	// Home is ~.
	Home struct{ Span }

	// A Block is { |params| body }.
	Block struct {
		Span
		Params []*Pattern
		Body   *Seq
	}

	// A List is [a, ...b].
	List struct {
		Span
		Items []Expr
	}

	// A Record is [a: x], or with a Base the update [...base, a: x].
	Record struct {
		Span
		Base   Expr
		Fields []Field
	}

	// A MapLit is [:, k: v, ...m]. A spread's Key is nil.
	MapLit struct {
		Span
		Entries []Entry
	}

	// A Tag is `name payload.
	Tag struct {
		Span
		Name    string
		Payload Expr
	}

	// A Spread is ...list, in a list or an argv.
	Spread struct {
		Span
		List Expr
	}

	// An Index is target[key]. Its Key is a Const if it is a label or a position.
	Index struct {
		Span
		Target, Key Expr
	}

	// An Operation is an operator inside $[ ]. A unary one has no Left.
	// With no Op it is only the brackets round Right.
	Operation struct {
		Span
		Op          string
		Left, Right Expr
	}

	// A Force is !block (surface).
	Force struct {
		Span
		Block Expr
	}

	// A Run is a computation in the place of a value: the right side of a let,
	// a force, or $( ).
	Run struct {
		Span
		Body Stmt
		// Subshell marks $( ), which restores the directory and the environment.
		Subshell bool
		// OneWord is set by desugar where sh would split the value into arguments.
		OneWord bool
		// ForEcho is set if those are the arguments of echo.
		ForEcho bool
		Capture bool // decided: the value is Body's output
	}
)

// A Part of a Word is text, or a spliced Expr.
type Part struct {
	Text   string
	Expr   Expr
	Quoted bool
}

// A Field is label: value.
type Field struct {
	Span  // of the label
	Name  string
	Value Expr
}

// An Entry is key: value.
type Entry struct{ Key, Value Expr }

// A Pattern is _, a name, [a, ...rest] or [label: a].
type Pattern struct {
	Span
	Name   string
	Symbol *Symbol
	Label  string // the field that this pattern matches in the record round it
	Items  []*Pattern
	Rest   *Pattern
	IsList bool
}

// Names calls visit for each name that the pattern binds.
func (p *Pattern) Names(visit func(*Pattern)) {
	if p.Name != "" {
		visit(p)
	}
	for _, item := range p.Items {
		item.Names(visit)
	}
	if p.Rest != nil {
		p.Rest.Names(visit)
	}
}

// A Symbol is one binding of a name.
type Symbol struct {
	Name   string
	Origin Origin
	// IsBlock is set if the name is known, without its type, to be bound to a block.
	IsBlock bool
}

// Origin says where a name was bound.
type Origin int

const (
	Local   Origin = iota // by this program
	Session               // by an earlier one
	Builtin               // by the library or the host
)

type (
	// A Seq is statements in order, and the scope of their lets.
	Seq struct {
		Span
		Stmts []Stmt
	}

	// A Let is let pattern = value.
	Let struct {
		Span
		Pattern *Pattern
		Value   *Run
	}

	// A Rec is blocks that refer to one another.
	Rec struct {
		Span
		Names  []*Pattern
		Blocks []*Block
	}

	// A Command is a head and its arguments (surface).
	Command struct {
		Span
		Env      []Field // X=1 before the head
		External bool    // ^head
		Head     Expr    // nil if there are only redirects
		Args     []Expr
	}

	// An Apply runs a block, or applies a function.
	Apply struct {
		Span
		Fn   Expr
		Args []Expr
	}

	// An Exec runs a handler, echo or a program.
	Exec struct {
		Span
		Head     Expr
		External bool // never a handler or echo
		Args     []Expr
		// EchoFlags counts the leading arguments that are echo's flags.
		EchoFlags int
		// Escapes is set if sh would have read an argument differently.
		Escapes bool
	}

	// A Return yields a value.
	Return struct {
		Span
		Value Expr
	}

	// A Status is sh's true, which does nothing, or its false, which fails.
	Status struct {
		Span
		Fails bool
	}

	// An Export sets variables in the environment. A nil Value unsets one.
	Export struct {
		Span
		Vars []Field
	}

	// An Assigned is X=1 command. The command's arguments do not see the variables.
	Assigned struct {
		Span
		Vars []Field
		Body Stmt
	}

	// A Pipeline is a | b.
	Pipeline struct {
		Span
		Stages []Stmt
	}

	// A Chain is a && b || c. And[i] tells the operator after Operands[i].
	Chain struct {
		Span
		Operands []Stmt
		And      []bool
	}

	// A Fallback is a ? b.
	Fallback struct {
		Span
		Choices []Stmt
	}

	// A Redirected is a stage with its redirects, in the order written.
	Redirected struct {
		Span
		Body      Stmt
		Redirects []*Redirect
	}

	// An If has a condition for each arm, but for a last else.
	If struct {
		Span
		Conditions []Expr
		Arms       []Expr
		UnitArms   bool // decided: every arm gives ()
	}

	// A Case takes a variant apart. Each arm's Name is a tag.
	Case struct {
		Span
		Value Expr
		Arms  []Field
	}

	// A Form is try, guard, audit, gather or spawn, which run their operands.
	Form struct {
		Span
		Keyword  string
		Operands []Expr
	}

	// A Scoped is within or grant.
	Scoped struct {
		Span
		Keyword string
		Options *Record
		Body    Expr
	}

	// A Use evaluates a module. Desugar reads it and sets Source and Body,
	// whose last statement returns the record of its names.
	Use struct {
		Span
		Path   string
		Source *diag.Source
		Body   *Seq
	}
)

// A Redirect points one of a stage's streams elsewhere.
type Redirect struct {
	Span
	Stream int // Stdin, Stdout or Stderr
	Mode   RedirectMode
	Target Expr // nil for Merge
}

// The streams, numbered as in sh.
const (
	Stdin  = 0
	Stdout = 1
	Stderr = 2
)

// MergesStderr reports whether r is 2>&1.
func (r *Redirect) MergesStderr() bool { return r.Stream == Stderr && r.Mode == Merge }

// RedirectMode says what a redirect's target is, and how it is opened.
type RedirectMode int

const (
	Replace  RedirectMode = iota // > f
	Truncate                     // >~ f
	Append                       // >> f
	Merge                        // 2>&1, >&2
	FromFile                     // < f
	FromText                     // << s, which drops a leading newline
	FromLine                     // <<< s, which adds a newline
	Document                     // <<EOF
)

func (*Const) expr()     {}
func (*Numeral) expr()   {}
func (*Word) expr()      {}
func (*Var) expr()       {}
func (*EnvVar) expr()    {}
func (*Home) expr()      {}
func (*Block) expr()     {}
func (*List) expr()      {}
func (*Record) expr()    {}
func (*MapLit) expr()    {}
func (*Tag) expr()       {}
func (*Spread) expr()    {}
func (*Index) expr()     {}
func (*Operation) expr() {}
func (*Force) expr()     {}
func (*Run) expr()       {}

func (*Seq) stmt()        {}
func (*Let) stmt()        {}
func (*Rec) stmt()        {}
func (*Command) stmt()    {}
func (*Apply) stmt()      {}
func (*Exec) stmt()       {}
func (*Return) stmt()     {}
func (*Status) stmt()     {}
func (*Export) stmt()     {}
func (*Assigned) stmt()   {}
func (*Pipeline) stmt()   {}
func (*Chain) stmt()      {}
func (*Fallback) stmt()   {}
func (*Redirected) stmt() {}
func (*If) stmt()         {}
func (*Case) stmt()       {}
func (*Form) stmt()       {}
func (*Scoped) stmt()     {}
func (*Use) stmt()        {}

// Bare returns the text of a word that has no quotes, escapes or splices.
func Bare(e Expr) (string, bool) {
	if w, ok := e.(*Word); ok && len(w.Parts) == 1 && w.Parts[0].Expr == nil && !w.Parts[0].Quoted {
		return w.Parts[0].Text, true
	}
	return "", false
}

// Literal returns the text of a word without splices, or of a constant String.
func Literal(e Expr) (string, bool) {
	switch e := e.(type) {
	case *Const:
		s, ok := e.Value.(value.String)
		return string(s), ok
	case *Word:
		var text []byte
		for _, part := range e.Parts {
			if part.Expr != nil {
				return "", false
			}
			text = append(text, part.Text...)
		}
		return string(text), true
	}
	return "", false
}

// Text returns the constant String s.
func Text(span Span, s string) *Const { return &Const{Span: span, Value: value.String(s)} }

// BareWord returns a word of unquoted text.
func BareWord(span Span, text string) *Word { return &Word{Span: span, Parts: []Part{{Text: text}}} }

// BoundNames calls visit for each name that a statement binds.
func BoundNames(stmt Stmt, visit func(*Pattern)) {
	switch s := stmt.(type) {
	case *Let:
		s.Pattern.Names(visit)
	case *Rec:
		for _, name := range s.Names {
			visit(name)
		}
	}
}

// Last returns the last statement, or nil if there are none.
func (s *Seq) Last() Stmt {
	if len(s.Stmts) == 0 {
		return nil
	}
	return s.Stmts[len(s.Stmts)-1]
}

// Covering returns the span from the first of nodes to the last.
func Covering[N Node](nodes []N) Span { return nodes[0].Where().To(nodes[len(nodes)-1].Where()) }

// Before returns the empty span at the start of a node, for a fix that inserts.
func Before(node Node) Span { return diag.At(node.Where().Start, 0) }
